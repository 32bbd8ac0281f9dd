# Compiled modules suit only one compiler, so each project makes its own, once it links mopla::fortran or
# mopla::fortran_mpi. This file serves the build tree and the installed package alike.
get_property(mopla_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if(NOT Fortran IN_LIST mopla_languages OR TARGET mopla::fortran)
    return()
endif()

function(mopla_fortran_library name dependency)
    list(TRANSFORM ARGN PREPEND ${mopla_BINDINGS_DIR}/fortran/)
    add_library(mopla_${name} STATIC EXCLUDE_FROM_ALL ${ARGN})
    add_library(mopla::${name} ALIAS mopla_${name})
    set(modules ${CMAKE_CURRENT_BINARY_DIR}/mopla_${name}_modules)
    set_target_properties(mopla_${name} PROPERTIES Fortran_MODULE_DIRECTORY ${modules} POSITION_INDEPENDENT_CODE ON)
    target_include_directories(mopla_${name} INTERFACE ${modules})
    target_link_libraries(mopla_${name} PUBLIC ${dependency})
endfunction()

mopla_fortran_library(fortran mopla::mopla mopla_c.f90 mopla_calls.f90 mopla_sparse.f90 mopla_preconditioners.f90 mopla.f90)
if(TARGET mopla::mpi)
    mopla_fortran_library(fortran_mpi "mopla::fortran;mopla::mpi" mopla_mpi.f90)
endif()
