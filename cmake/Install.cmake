# Everything that is installed finds the rest by relative paths, so the installed tree can be moved.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/mopla)

install(TARGETS mopla EXPORT mopla)
install(DIRECTORY include/mopla TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT mopla NAMESPACE mopla:: FILE moplaConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(moplaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/moplaConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/mopla.pc.in mopla.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/mopla.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(MOPLA_BUILD_COMMAND)
    file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(mopla_command PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
    install(TARGETS mopla_command)
endif()
