enable_language(CXX)
find_package(benchmark REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_executable(mopla_benchmarks
    cg.cc cholesky.cc common.cc covariance.cc dense.cc gaia.cc low_rank.cc lsqr.cc lu.cc machine.cc main.cc meshes.cc pagerank.cc
    peer.cc product.cc reading.cc widening.cc)
mopla_settings(mopla_benchmarks)
mopla_as_one_unit(mopla_benchmarks)
target_link_libraries(mopla_benchmarks PRIVATE mopla benchmark::benchmark OpenMP::OpenMP_CXX LAPACK::LAPACK)
target_compile_definitions(mopla_benchmarks PRIVATE
    SCIPY_LSQR="${CMAKE_CURRENT_SOURCE_DIR}/scipy_lsqr.py" MOPLA_LIBRARY="$<TARGET_FILE:mopla>")
# The baselines get all that this machine has. The library itself is built as it is for users.
target_compile_options(mopla_benchmarks PRIVATE -march=native -ffp-contract=fast)

# GSL and igraph are GPL, and serve only as baselines here. This program is never installed.
find_package(GSL QUIET)
if(GSL_FOUND)
    target_link_libraries(mopla_benchmarks PRIVATE GSL::gsl)
    target_compile_definitions(mopla_benchmarks PRIVATE WITH_GSL)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(IGRAPH QUIET IMPORTED_TARGET igraph>=0.10 igraph<1)
if(IGRAPH_FOUND)
    target_link_libraries(mopla_benchmarks PRIVATE PkgConfig::IGRAPH)
    target_compile_definitions(mopla_benchmarks PRIVATE WITH_IGRAPH)
endif()

if(MOPLA_BUILD_MPI)
    add_executable(mpi_read mpi_read.c)
    mopla_settings(mpi_read)
    target_link_libraries(mpi_read PRIVATE mopla_mpi)
endif()

pkg_check_modules(SCALAPACK QUIET IMPORTED_TARGET scalapack-mpich)
if(MOPLA_BUILD_MPI AND SCALAPACK_FOUND)
    add_executable(mpi_dense mpi_dense.c)
    mopla_settings(mpi_dense)
    target_link_libraries(mpi_dense PRIVATE mopla_mpi PkgConfig::SCALAPACK LAPACK::LAPACK)
else()
    message(STATUS "mpi_dense is left out: it needs MOPLA_BUILD_MPI, and ScaLAPACK for MPICH")
endif()

if(MOPLA_BUILD_TESTS AND MOPLA_PYTEST AND MOPLA_BUILD_COMMAND)
    mopla_test(report env MOPLA_BUILD=${PROJECT_BINARY_DIR} PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR} PYTHONDONTWRITEBYTECODE=1
        OMP_WAIT_POLICY=passive ${MOPLA_PYTEST} -q -rs -p no:cacheprovider ${PROJECT_SOURCE_DIR}/tests/benchmarks)
endif()

# The GPU benchmarks are host code. The emulated copy lets the tests run them.
function(mopla_gpu_benchmarks target)
    add_executable(${target} $<TARGET_OBJECTS:mopla_gpu_benchmark_code>)
    mopla_settings(${target})
    target_link_libraries(${target} PRIVATE mopla benchmark::benchmark OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS} ${ARGN})
endfunction()

if(TARGET mopla_cuda AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.4)
    add_library(mopla_gpu_benchmark_code OBJECT
        common.cc covariance.cc gaia.cc gpu/arrays.cc gpu/cg.cc gpu/cholesky.cc gpu/common.cc gpu/energy.cc
        gpu/lsqr.cc gpu/lu.cc gpu/main.cc gpu/pagerank.cc gpu/sparse.cc gpu/sweeps.cc gpu/targets.cc gpu/vendor.cc widening.cc)
    mopla_settings(mopla_gpu_benchmark_code)
    mopla_as_one_unit(mopla_gpu_benchmark_code)
    target_include_directories(mopla_gpu_benchmark_code SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
    target_link_libraries(mopla_gpu_benchmark_code PRIVATE benchmark::benchmark OpenMP::OpenMP_CXX)
    mopla_gpu_benchmarks(mopla_gpu_benchmarks CUDA::cudart_static CUDA::cublas CUDA::cusolver CUDA::cusparse)
    if(TARGET cuda_emulator)
        mopla_gpu_benchmarks(mopla_gpu_benchmarks_emulated cuda_emulator)
        mopla_emulated_test(benchmarks forward ${PROJECT_SOURCE_DIR}/tests/cuda/targets.sh
            $<TARGET_FILE:mopla_gpu_benchmarks_emulated>)
    endif()
else()
    message(STATUS "The GPU benchmarks are left out: they need CUDA 12.4 or later")
endif()

# The peers' options are those of a recent PETSc.
if(MOPLA_PETSC_VERSION VERSION_GREATER_EQUAL 3.22)
    target_compile_definitions(mopla_benchmarks PRIVATE PETSC_MPIEXEC="${PETSC_MPIEXEC}" PEER_FOLDER="$<TARGET_FILE_DIR:petsc_cg>")
    foreach(peer petsc_amg petsc_cg petsc_lsqr)
        add_executable(${peer} ${peer}.c)
        mopla_settings(${peer})
        target_link_libraries(${peer} PRIVATE mopla mopla_petsc_itself)
        add_dependencies(mopla_benchmarks ${peer})
    endforeach()
    target_sources(petsc_amg PRIVATE petsc_solve.c)
    target_compile_definitions(petsc_amg PRIVATE MOPLA_PLUGIN="$<TARGET_FILE:mopla_petsc>")
    add_dependencies(petsc_amg mopla_petsc)
    target_sources(petsc_cg PRIVATE petsc_solve.c)
endif()
