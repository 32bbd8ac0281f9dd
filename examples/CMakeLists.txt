# Also a project of its own, against an installed Mopla:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.21)
project(mopla_examples LANGUAGES C)

if(NOT TARGET mopla::mopla)
    find_package(mopla 0.1 REQUIRED)
endif()

set(sources accuracy_study.c astrometry.c csr_solve.c dense_solve.c lu_solve.c matrix_free.c pagerank.c transport.c)
if(NOT DEFINED MOPLA_HAS_CUDA)
    include(CheckLanguage)
    check_language(CUDA)
    set(MOPLA_HAS_CUDA ${CMAKE_CUDA_COMPILER})
endif()
if(MOPLA_HAS_CUDA)
    enable_language(CUDA)
    list(APPEND sources cuda_solve.cu)
endif()

foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE mopla::mopla)
    if(COMMAND mopla_settings)
        mopla_settings(${name})
    endif()
endforeach()
