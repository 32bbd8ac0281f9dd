add_executable(mopla_tests_mpi dense.c failures.c files.c forms.c geo.c graphs.c lsqr.c main.c meshes.c multigrid.c
    shares.c sparse.c ../solvers/geostat/reference.c)
# meshes.c tests a private function, which the library does not export.
foreach(private sparse/csr/remote_rows core/distributed/comm_pattern core/distributed/distribution core/memory core/message core/parallel)
    target_sources(mopla_tests_mpi PRIVATE ${PROJECT_SOURCE_DIR}/${private}.c)
endforeach()
mopla_settings(mopla_tests_mpi)
target_link_libraries(mopla_tests_mpi PRIVATE mopla_test_support mopla_mpi OpenMP::OpenMP_C)

# hwloc's plugins leak in MPI_Init.
function(mopla_mpi_test name)
    mopla_test(mpi-${name} ${ARGN})
    set_tests_properties(mpi-${name} PROPERTIES PROCESSORS 2 TIMEOUT 300 ENVIRONMENT HWLOC_PLUGINS_PATH=/nonexistent)
endfunction()

set(launch ${MPIEXEC_EXECUTABLE} ${MPIEXEC_PREFLAGS} ${MPIEXEC_NUMPROC_FLAG})
set(grids 1x1 1x2 2x1 1x3 2x2)
if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize")
    list(APPEND grids 4x1 2x3)
endif()
foreach(grid ${grids})
    string(REPLACE x * product ${grid})
    string(REPLACE x ";" sides ${grid})
    math(EXPR ranks ${product})
    mopla_mpi_test(${grid} ${launch} ${ranks} $<TARGET_FILE:mopla_tests_mpi> ${sides} cpu)
    if(ranks EQUAL 2 AND TARGET mopla_cuda_emulated AND NOT CMAKE_C_FLAGS MATCHES "-fsanitize")
        mopla_mpi_test(emulated-${grid} env MOPLA_TEST_SMALL=1 MOPLA_CUDA_MODULE=$<TARGET_FILE:mopla_cuda_emulated>
            ${launch} 2 $<TARGET_FILE:mopla_tests_mpi> ${sides} cuda)
    endif()
endforeach()

if(MOPLA_BUILD_COMMAND)
    mopla_mpi_test(command ${CMAKE_CURRENT_SOURCE_DIR}/command.sh ${PROJECT_BINARY_DIR}/bin ${launch})
    find_package(Python 3.10 REQUIRED)
    mopla_mpi_test(model ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/benchmarks/mpi_model.py ${PROJECT_BINARY_DIR}/bin ${launch})
endif()
if(MOPLA_BUILD_EXAMPLES)
    mopla_mpi_test(example ${launch} 3 $<TARGET_FILE:mpi_rows>)
endif()
