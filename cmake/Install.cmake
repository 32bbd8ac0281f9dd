# Everything that is installed finds the rest by relative paths, so the installed tree can be moved.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/mopla)

install(TARGETS mopla EXPORT mopla)
install(DIRECTORY include/mopla TYPE INCLUDE PATTERN mpi.h EXCLUDE)
if(MOPLA_BUILD_MPI)
    install(TARGETS mopla_mpi EXPORT mopla)
    install(FILES include/mopla/mpi.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/mopla)
endif()
install(FILES LICENSE TYPE DOC)
install(DIRECTORY bindings/fortran bindings/petsc DESTINATION ${CMAKE_INSTALL_DATADIR}/mopla PATTERN plugin EXCLUDE)

install(EXPORT mopla NAMESPACE mopla:: FILE moplaTargets.cmake DESTINATION ${package_dir})
file(RELATIVE_PATH package_to_bindings ${CMAKE_INSTALL_FULL_LIBDIR}/cmake/mopla ${CMAKE_INSTALL_FULL_DATADIR}/mopla)
configure_file(cmake/moplaConfig.cmake.in package/moplaConfig.cmake @ONLY)
write_basic_package_version_file(moplaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/moplaConfig.cmake ${PROJECT_BINARY_DIR}/moplaConfigVersion.cmake
    cmake/Fortran.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH lib_to_bindings ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_DATADIR}/mopla)
configure_file(cmake/mopla.pc.in mopla.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/mopla.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
