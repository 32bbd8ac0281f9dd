target_sources(mopla_test_cases PRIVATE agreement.c caller.c)
target_include_directories(mopla_test_cases SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(mopla_tests PRIVATE CUDA::cudart_static)

set(suites kernels dense properties host data convergence command gpu)
if(TARGET mopla_cuda)
    foreach(suite ${suites})
        mopla_test(cuda-${suite} mopla_tests ${suite} cuda)
    endforeach()
    mopla_test(cuda-ptx ${CMAKE_CURRENT_SOURCE_DIR}/ptx.sh ${CMAKE_CUDA_COMPILER} ${PROJECT_BINARY_DIR}/cuda/kept)
    mopla_test(cuda-occupancy ${CMAKE_CURRENT_SOURCE_DIR}/occupancy.sh ${CMAKE_CUDA_COMPILER} ${PROJECT_BINARY_DIR}/cuda/kept)
endif()

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    mopla_skip(emulated "the emulator needs g++")
    return()
endif()
add_subdirectory(../emulator emulator)

add_executable(mopla_tests_emulated ../main.c dense_counts.c emulated.c sparse_counts.c)
mopla_settings(mopla_tests_emulated)
target_compile_definitions(mopla_tests_emulated PRIVATE WITH_EMULATOR)
target_link_libraries(mopla_tests_emulated PRIVATE mopla_test_cases cuda_emulator)

function(mopla_emulated_test name order)
    mopla_test(emulated-${name}-${order} ${ARGN})
    set(settings MOPLA_CUDA_MODULE=$<TARGET_FILE:mopla_cuda_emulated> EMULATED_ORDER=${order} MOPLA_TEST_SMALL=1
        OMP_WAIT_POLICY=passive)
    set_tests_properties(emulated-${name}-${order} PROPERTIES ENVIRONMENT "${settings}")
endfunction()

# The sanitizers see only the module's host code, which the short suites cover.
if(CMAKE_C_FLAGS MATCHES "-fsanitize")
    foreach(suite gpu emulated)
        mopla_emulated_test(${suite} forward mopla_tests_emulated ${suite} cuda)
    endforeach()
    foreach(file faults resident)
        mopla_emulated_test(${file} forward env CK_RUN_CASE=${file} $<TARGET_FILE:mopla_tests_emulated> kernels cuda)
    endforeach()
    return()
endif()

add_executable(cuda_solve_emulated ../../examples/cuda_solve.cu)
mopla_emulate(cuda_solve_emulated)
target_link_libraries(cuda_solve_emulated PRIVATE mopla)

add_library(planned_gpu_emulated OBJECT ../../examples/planned_gpu.cu)
mopla_emulate(planned_gpu_emulated)
add_executable(planned_emulated ../../examples/planned.c)
mopla_settings(planned_emulated)
target_compile_definitions(planned_emulated PRIVATE WITH_GPU)
target_compile_options(planned_emulated PRIVATE -Og) # its CPU kernels are slow to optimise, and are tested in `planned`
target_link_libraries(planned_emulated PRIVATE planned_gpu_emulated mopla OpenMP::OpenMP_C)

foreach(order forward reverse)
    mopla_emulated_test(planned ${order} ${planned_test} $<TARGET_FILE:planned_emulated> cuda
        ${PROJECT_SOURCE_DIR}/examples/planned.yaml)
    mopla_emulated_test(planted ${order} planted_bugs)
    foreach(suite kernels gpu emulated)
        mopla_emulated_test(${suite} ${order} mopla_tests_emulated ${suite} cuda)
    endforeach()
    mopla_emulated_test(example ${order} cuda_solve_emulated)
    set_tests_properties(emulated-example-${order} PROPERTIES
        PASS_REGULAR_EXPRESSION "^heat 1.000000, with a variance of 30.0000\n$")
endforeach()
# Once, to save time. All but the first two add inputs, and no kernel.
foreach(suite dense counts properties host data convergence command)
    mopla_emulated_test(${suite} forward mopla_tests_emulated ${suite} cuda)
endforeach()
