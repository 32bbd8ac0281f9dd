target_sources(mopla_test_cases PRIVATE agreement.c caller.c)
target_include_directories(mopla_test_cases SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(mopla_test_cases PUBLIC WITH_CUDA)
target_link_libraries(mopla_tests PRIVATE CUDA::cudart_static)

set(suites kernels host data command gpu)
if(TARGET mopla_cuda)
    foreach(suite ${suites} convergence)
        mopla_test(cuda-${suite} mopla_tests ${suite} cuda)
    endforeach()
    mopla_test(cuda-ptx ${CMAKE_CURRENT_SOURCE_DIR}/ptx.sh ${CMAKE_CUDA_COMPILER} ${PROJECT_BINARY_DIR}/cuda/kept)
endif()

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    mopla_skip(emulated "the emulator needs g++")
    return()
endif()
add_subdirectory(../emulator emulator)

add_executable(mopla_tests_emulated ../main.c emulated.c)
mopla_settings(mopla_tests_emulated)
target_compile_definitions(mopla_tests_emulated PRIVATE WITH_EMULATOR)
target_link_libraries(mopla_tests_emulated PRIVATE mopla_test_cases cuda_emulator)

add_executable(cuda_solve_emulated ../../examples/cuda_solve.cu)
mopla_emulate(cuda_solve_emulated)
target_link_libraries(cuda_solve_emulated PRIVATE mopla)

function(mopla_emulated_test name order)
    mopla_test(emulated-${name}-${order} ${ARGN})
    set_tests_properties(emulated-${name}-${order} PROPERTIES ENVIRONMENT
        "MOPLA_CUDA_MODULE=$<TARGET_FILE:mopla_cuda_emulated>;EMULATED_ORDER=${order};OMP_WAIT_POLICY=passive")
endfunction()

foreach(order forward reverse)
    mopla_emulated_test(planted ${order} planted_bugs)
    foreach(suite ${suites} emulated)
        mopla_emulated_test(${suite} ${order} mopla_tests_emulated ${suite} cuda)
    endforeach()
    mopla_emulated_test(example ${order} cuda_solve_emulated)
    set_tests_properties(emulated-example-${order} PROPERTIES
        PASS_REGULAR_EXPRESSION "^heat 1.000000, with a variance of 30.0000\n$")
endforeach()
