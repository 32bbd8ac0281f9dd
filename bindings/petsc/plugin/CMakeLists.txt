# libmopla_petsc has the sources of libmopla_mpi in it, compiled for PETSc's MPI.
file(GLOB mpi_sources CONFIGURE_DEPENDS ${mopla_SOURCE_DIR}/mpi/*.c)
add_library(mopla_petsc MODULE ksp.c pc.c register.c rows.c system.c ${mpi_sources}
    ../../../core/memory.c ../../../core/message.c ../../../core/sized.c)
mopla_settings(mopla_petsc)
target_link_libraries(mopla_petsc PRIVATE mopla mopla_petsc_itself OpenMP::OpenMP_C)
# PetscFinalize closes it, while OpenMP's threads live on.
target_link_options(mopla_petsc PRIVATE LINKER:-z,defs,-z,nodelete,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(mopla_petsc PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS mopla_petsc DESTINATION ${CMAKE_INSTALL_LIBDIR})
