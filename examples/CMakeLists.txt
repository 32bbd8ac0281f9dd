# Also a project of its own, against an installed Mopla:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.21)
project(mopla_examples LANGUAGES C)

if(NOT TARGET mopla::mopla)
    find_package(mopla 0.1 REQUIRED)
endif()

foreach(name csr_solve matrix_free)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE mopla::mopla)
    if(COMMAND mopla_settings)
        mopla_settings(${name})
    endif()
endforeach()
