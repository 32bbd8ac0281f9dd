cmake_minimum_required(VERSION 3.21)

file(STRINGS include/mopla/status.h version_lines REGEX "define MOPLA_VERSION_")
string(REGEX MATCHALL "[0-9]+" version "${version_lines}")
list(JOIN version . version)
project(mopla VERSION ${version} DESCRIPTION "Linear algebra on compressed storage, in FP64 arithmetic" LANGUAGES C)

option(MOPLA_BUILD_COMMAND "Build the mopla command (needs Jansson)" ${PROJECT_IS_TOP_LEVEL})
option(MOPLA_BUILD_CUDA "Build the CUDA module, if the CUDA Toolkit is found" ON)
option(MOPLA_BUILD_MPI "Build libmopla_mpi and mopla-mpi (needs MPI 3)" OFF)
option(MOPLA_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(MOPLA_BUILD_TESTS "Build the tests (needs Check)" OFF)
option(MOPLA_BUILD_BENCHMARKS "Build the benchmarks (needs Google Benchmark)" OFF)
option(MOPLA_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/Settings.cmake)
include(cmake/Cuda.cmake)

find_package(OpenMP REQUIRED COMPONENTS C)
find_package(ZLIB REQUIRED)
include(cmake/Dependencies.cmake)

add_library(mopla SHARED
    core/callback.c core/communicator.c core/context.c core/ghosts.c core/halo.c core/memory.c core/message.c core/module.c
    core/operator.c core/parallel.c core/route.c core/sized.c core/spread.c core/status.c core/transpose.c
    accessor/array.c accessor/buffer.c accessor/choice.c accessor/format.c accessor/plan.c accessor/ranges.c accessor/survey.c
    dense/appraisal.c dense/blas.c dense/cholesky.c dense/factor.c dense/given.c dense/precision.c dense/substitute.c
    dense/finish.c dense/general.c dense/plan.c dense/row.c dense/symmetric.c dense/tiling.c dense/triangle.c dense/update.c dense/vector.c
    dense/low_rank/compress.c dense/low_rank/gram.c dense/low_rank/pair.c dense/low_rank/update.c
    dense/lu/elimination.c dense/lu/exchange.c dense/lu/lu.c dense/lu/share.c dense/lu/storage.c
    dense/lu/substitution.c dense/lu/update.c
    sparse/as_dense.c sparse/border.c sparse/builder.c sparse/bundles.c sparse/import.c sparse/jacobi.c sparse/matrix.c sparse/mirror.c
    sparse/panel.c sparse/partition.c sparse/pattern.c sparse/relaxation.c sparse/replace.c sparse/resident.c sparse/row_sums.c
    sparse/rows.c sparse/run_matrix.c sparse/shape.c sparse/smoother.c sparse/split.c
    sparse/symmetry.c sparse/values.c sparse/wrapped.c
    graph/arcs.c graph/deal.c graph/graph.c graph/order.c graph/placing.c
    solvers/basis.c solvers/bicgstab.c solvers/cg.c solvers/check.c solvers/gmres.c solvers/lanczos.c
    solvers/linpack.c solvers/methods.c solvers/pagerank.c solvers/refine.c solvers/relax.c solvers/solver.c solvers/tune.c
    solvers/lsqr/errors.c solvers/lsqr/iteration.c solvers/lsqr/lsqr.c solvers/lsqr/steering.c
    solvers/geostat/correlation.c solvers/geostat/covariance.c solvers/geostat/fit.c solvers/geostat/geo.c
    solvers/geostat/information.c solvers/geostat/kriging.c solvers/geostat/regression.c solvers/geostat/simulation.c
    solvers/geostat/sites.c solvers/geostat/subsample.c
    io/cells.c io/checkpoint.c io/edge_columns.c io/edge_list.c io/fields.c io/gaia.c io/grids.c io/labels.c io/matrix_market.c
    io/neighbours.c io/node_values.c io/output.c io/owned_csr.c io/owned_edges.c io/plain_lines.c io/plan_file.c io/problems.c
    io/records.c io/rmat.c io/table.c io/text.c io/unstructured.c io/vector_file.c io/write.c
    cpu/blas.c cpu/choose.c cpu/memory.c)
add_library(mopla::mopla ALIAS mopla)
mopla_settings(mopla)
target_include_directories(mopla PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(mopla PRIVATE OpenMP::OpenMP_C ZLIB::ZLIB LAPACK::LAPACK ${NLOPT_LIBRARY} ${CSV_LIBRARY}
    ${YAML_LIBRARY} ${CMAKE_DL_LIBS} PUBLIC m)
target_include_directories(mopla SYSTEM PRIVATE ${NLOPT_INCLUDE_DIR} ${CSV_INCLUDE_DIR} ${YAML_INCLUDE_DIR})
if(NOT SKBUILD) # a wheel cannot hold links
    set_target_properties(mopla PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()

set(MOPLA_SANITIZED_KERNELS "" CACHE STRING "To save time, the one instruction set whose kernels get the sanitizers")

# The same kernel files, once for each instruction set. cpu/choose.c picks among them at run time.
function(mopla_kernels isa)
    add_library(mopla_${isa} OBJECT
        cpu/basis.c cpu/block_apply.c cpu/block_setup.c cpu/csr.c cpu/gemv.c cpu/graph.c cpu/multiply.c cpu/relax.c
        cpu/sweep.c cpu/sweep_csr.c cpu/sweep_runs.c cpu/sweep_slices.c cpu/table.c cpu/tile.c cpu/tile_rows.c cpu/vector.c)
    mopla_settings(mopla_${isa})
    string(TOUPPER ${isa} upper)
    target_compile_definitions(mopla_${isa} PRIVATE ISA=${isa} ISA_${upper})
    target_compile_options(mopla_${isa} PRIVATE -fopenmp-simd ${ARGN})
    if(MOPLA_SANITIZED_KERNELS AND NOT isa STREQUAL MOPLA_SANITIZED_KERNELS)
        target_compile_options(mopla_${isa} PRIVATE -fno-sanitize=all -g0)
    elseif(CMAKE_C_FLAGS MATCHES "-fsanitize=address")
        # It would keep every inlined vector in memory, which takes minutes to compile.
        target_compile_options(mopla_${isa} PRIVATE -fno-sanitize-address-use-after-scope)
    endif()
    target_sources(mopla PRIVATE $<TARGET_OBJECTS:mopla_${isa}>)
endfunction()

mopla_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    mopla_kernels(avx2 -mavx2 -mfma -mf16c)
    mopla_kernels(avx512 -mavx512f -mavx2 -mfma -mf16c)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    mopla_kernels(neon)
endif()

if(MOPLA_HAS_CUDA)
    add_subdirectory(cuda)
endif()

if(MOPLA_BUILD_MPI)
    find_package(MPI 3 REQUIRED COMPONENTS C)
    add_subdirectory(mpi)
endif()

if(MOPLA_BUILD_COMMAND)
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.13)
    add_library(mopla_command_code OBJECT
        cli/csv.c cli/factor_report.c cli/files.c cli/flags.c cli/generate.c cli/geo.c cli/geo_columns.c cli/geo_input.c
        cli/geo_model.c cli/geo_output.c cli/geo_report.c cli/hpl_input.c cli/info.c cli/linpack.c cli/lu.c cli/lsqr.c cli/lsqr_report.c
        cli/pagerank.c cli/pagerank_report.c cli/plot.c cli/plot_convergence.c cli/plot_maps.c cli/print.c cli/solve.c
        cli/solve_dense.c cli/solve_report.c cli/tune.c cli/tune_report.c cli/vectors.c cli/watch.c)
    mopla_settings(mopla_command_code)
    target_link_libraries(mopla_command_code PUBLIC mopla PkgConfig::JANSSON ZLIB::ZLIB ${CSV_LIBRARY})
    target_include_directories(mopla_command_code SYSTEM PRIVATE ${CSV_INCLUDE_DIR})

    function(mopla_command target name source)
        add_executable(${target} cli/main.c ${source})
        mopla_settings(${target})
        target_link_libraries(${target} PRIVATE mopla_command_code ${ARGN})
        file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
        set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} INSTALL_RPATH $ORIGIN/${bin_to_lib})
        install(TARGETS ${target})
    endfunction()

    mopla_command(mopla_command mopla cli/ranks_one.c)
    if(MOPLA_BUILD_MPI)
        mopla_command(mopla_mpi_command mopla-mpi cli/ranks_mpi.c mopla_mpi)
    endif()
endif()

if(MOPLA_BUILD_TESTS OR MOPLA_BUILD_BENCHMARKS)
    include(cmake/Petsc.cmake)
endif()
if(MOPLA_BUILD_TESTS AND NOT CMAKE_C_FLAGS MATCHES "-fsanitize")
    include(CheckLanguage)
    check_language(Fortran)
    if(CMAKE_Fortran_COMPILER)
        enable_language(Fortran)
    endif()
    if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
        string(APPEND CMAKE_Fortran_FLAGS " -std=f2008 -Wall -Wextra -fcheck=bounds,pointer")
        add_compile_options($<$<AND:$<COMPILE_LANGUAGE:Fortran>,$<BOOL:${MOPLA_WARNINGS_AS_ERRORS}>>:-Werror>)
    endif()
endif()
set(mopla_BINDINGS_DIR ${PROJECT_SOURCE_DIR}/bindings CACHE INTERNAL "The sources for Fortran and PETSc")
include(cmake/Fortran.cmake)

if(MOPLA_BUILD_EXAMPLES)
    add_subdirectory(examples)
endif()
if(MOPLA_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
if(MOPLA_BUILD_BENCHMARKS)
    add_subdirectory(benchmarks)
endif()

include(cmake/Install.cmake)
