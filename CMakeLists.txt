cmake_minimum_required(VERSION 3.21)

file(STRINGS include/mopla/status.h version_lines REGEX "define MOPLA_VERSION_")
string(REGEX MATCHALL "[0-9]+" version "${version_lines}")
list(JOIN version . version)
project(mopla VERSION ${version} DESCRIPTION "Linear algebra on compressed storage, in FP64 arithmetic" LANGUAGES C)

option(MOPLA_BUILD_COMMAND "Build the mopla command (needs Jansson)" ${PROJECT_IS_TOP_LEVEL})
option(MOPLA_BUILD_CUDA "Build the CUDA module, if the CUDA Toolkit is found" ON)
option(MOPLA_BUILD_MPI "Build libmopla_mpi and mopla-mpi (needs MPI 3)" OFF)
option(MOPLA_BUILD_PETSC "Build the plug-in for PETSc, if that is found" ${PROJECT_IS_TOP_LEVEL})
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

# libmopla hides its private functions. The unit tests reach them by linking these objects in its place.
add_library(mopla_objects OBJECT)
mopla_settings(mopla_objects)
target_link_libraries(mopla_objects PUBLIC OpenMP::OpenMP_C ZLIB::ZLIB LAPACK::LAPACK ${NLOPT_LIBRARY} ${CSV_LIBRARY}
    ${YAML_LIBRARY} ${KLU_LIBRARY} ${CMAKE_DL_LIBS} m)
target_include_directories(mopla_objects SYSTEM PRIVATE ${NLOPT_INCLUDE_DIR} ${CSV_INCLUDE_DIR} ${YAML_INCLUDE_DIR}
    ${KLU_INCLUDE_DIR})
foreach(folder core accessor dense sparse solvers io cpu)
    add_subdirectory(${folder})
endforeach()

add_library(mopla SHARED)
add_library(mopla::mopla ALIAS mopla)
mopla_settings(mopla)
target_include_directories(mopla PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(mopla PRIVATE $<BUILD_INTERFACE:mopla_objects> PUBLIC m)
if(NOT SKBUILD) # a wheel cannot hold links
    set_target_properties(mopla PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()

if(MOPLA_HAS_CUDA)
    add_subdirectory(cuda)
endif()

if(MOPLA_BUILD_MPI)
    find_package(MPI 3 REQUIRED COMPONENTS C)
    add_subdirectory(mpi)
endif()

if(MOPLA_BUILD_COMMAND)
    add_subdirectory(cli)
endif()

if(MOPLA_BUILD_PETSC)
    include(cmake/Petsc.cmake)
endif()
if(TARGET mopla_petsc_itself)
    add_subdirectory(bindings/petsc/plugin)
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
