# Stands in for the CUDA runtime and libraries. Nothing here is installed.
add_library(cuda_emulator SHARED checker.cc counters.cc cublas.cc cusolver.cc cusparse.cc devices.cc
    graphs.cc hooks.cc memory.cc streams.cc threads.cc)
mopla_settings(cuda_emulator)
target_include_directories(cuda_emulator SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(cuda_emulator PRIVATE -O2 -fno-semantic-interposition -fcf-protection=none)
target_link_libraries(cuda_emulator PRIVATE LAPACK::LAPACK)
target_link_options(cuda_emulator PRIVATE LINKER:-z,defs LINKER:-Bsymbolic-functions)
mopla_as_one_unit(cuda_emulator) # which also inlines the checker, as it runs at every access

# Compile a target's .cu files with g++, instrumented for the checker. libtsan is not linked.
function(mopla_emulate target)
    mopla_settings(${target})
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS ON)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cu$")
    set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX)
    target_compile_options(${target} PRIVATE -include ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/device.h -O1 -fno-tree-sink
        -fno-plt -U_FORTIFY_SOURCE -fsanitize=thread --param=tsan-instrument-func-entry-exit=0 -Wno-unknown-pragmas)
    target_link_libraries(${target} PRIVATE cuda_emulator m)
endfunction()

add_library(mopla_cuda_emulated MODULE ${mopla_cuda_kernel_sources} $<TARGET_OBJECTS:mopla_cuda_host>)
mopla_emulate(mopla_cuda_emulated)
if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize") # whose library is the program's to bring
    target_link_options(mopla_cuda_emulated PRIVATE LINKER:-z,defs)
endif()

add_executable(planted_bugs planted.cu)
mopla_emulate(planted_bugs)
