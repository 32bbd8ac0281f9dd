if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# What every target of this project is built with.
function(mopla_settings target)
    set_target_properties(${target} PROPERTIES
        C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF CXX_STANDARD 17 CUDA_STANDARD 17
        C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON
        RUNTIME_OUTPUT_DIRECTORY ${mopla_BINARY_DIR}/bin LIBRARY_OUTPUT_DIRECTORY ${mopla_BINARY_DIR}/lib)
    target_include_directories(${target} PRIVATE ${mopla_SOURCE_DIR} ${mopla_SOURCE_DIR}/include)
    target_compile_definitions(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
    # Without contraction an FMA happens only where a kernel asks for one, so the compiler does not decide the bits.
    set(gcc_options -ffp-contract=off -fno-math-errno -Wall -Wextra -Wpedantic -Wshadow -Wvla)
    set(nvcc_options --fmad=false -Wno-deprecated-gpu-targets -Xcompiler=-Wall -Xcompiler=-Wextra)
    if(NOT CMAKE_C_FLAGS MATCHES "(^| )-O")
        list(APPEND gcc_options $<$<CONFIG:>:-O3>) # inside a project that names no build type
    endif()
    if(MOPLA_WARNINGS_AS_ERRORS)
        list(APPEND gcc_options -Werror)
        list(APPEND nvcc_options --Werror=all-warnings)
    endif()
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>
        "$<IF:$<COMPILE_LANGUAGE:CUDA>,${nvcc_options},${gcc_options}>")
    # clang-tidy cannot follow nvcc's commands. It sees those sources as the emulator compiles them.
    get_target_property(sources ${target} SOURCES)
    if(sources MATCHES "\\.cu(;|$)")
        set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
endfunction()

# Compile a C++ target's files together: the standard headers take longer to compile and to lint than each file does.
function(mopla_as_one_unit target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()
