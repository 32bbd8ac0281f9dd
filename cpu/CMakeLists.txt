set(host_sources choose.c dense/batch.c dense/factor.c memory.c)
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM kernel_sources ${host_sources})
target_sources(mopla_objects PRIVATE ${host_sources})

# Otherwise GCC keeps the branch on a sink, and leaves the loop over the nodes scalar.
set_source_files_properties(solvers/pagerank.c PROPERTIES COMPILE_OPTIONS -fno-trapping-math)

# On Arm, GCC would hoist the micro-kernel's loads until its sums spill.
set_source_files_properties(dense/gemm.c dense/dots.c PROPERTIES COMPILE_OPTIONS $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)

set(MOPLA_SANITIZED_KERNELS "" CACHE STRING "To save time, the one instruction set whose kernels get the sanitizers; of the others only portable is built")

# The same kernel files, once for each instruction set. cpu/choose.c picks among them at run time.
function(mopla_kernels isa)
    if(MOPLA_SANITIZED_KERNELS AND NOT isa MATCHES "^(portable|${MOPLA_SANITIZED_KERNELS})$")
        return()
    endif()
    add_library(mopla_${isa} OBJECT ${kernel_sources})
    mopla_settings(mopla_${isa})
    string(TOUPPER ${isa} upper)
    target_compile_definitions(mopla_${isa} PRIVATE ISA=${isa} ISA_${upper})
    target_compile_options(mopla_${isa} PRIVATE -fopenmp-simd ${ARGN})
    if(MOPLA_SANITIZED_KERNELS)
        target_compile_definitions(mopla_${isa} PRIVATE FEWER_FORMATS)
    endif()
    if(MOPLA_SANITIZED_KERNELS AND NOT isa STREQUAL MOPLA_SANITIZED_KERNELS)
        target_compile_options(mopla_${isa} PRIVATE -fno-sanitize=all -g0)
    elseif(CMAKE_C_FLAGS MATCHES "-fsanitize=address")
        # It would keep every inlined vector in memory, which takes minutes to compile.
        target_compile_options(mopla_${isa} PRIVATE -fno-sanitize-address-use-after-scope)
    endif()
    target_sources(mopla_objects INTERFACE $<TARGET_OBJECTS:mopla_${isa}>)
endfunction()

mopla_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    # GCC 12 may move a reduction through an MMX register and leave it in use, which makes later long doubles NaN.
    target_compile_options(mopla_portable PRIVATE $<$<C_COMPILER_ID:GNU>:-mno-mmx>)
    mopla_kernels(avx2 -mavx2 -mfma -mf16c)
    mopla_kernels(avx512 -mavx512f -mavx2 -mfma -mf16c)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    mopla_kernels(neon)
endif()
