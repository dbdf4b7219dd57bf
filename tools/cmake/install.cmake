# Installs the headers with a CMake package and a pkg-config file, and lets CPack archive them.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/exportserde)
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(TARGETS exportserde EXPORT exportserde)
install(EXPORT exportserde NAMESPACE exportserde:: FILE exportserde-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(exportserde-config-version.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES tools/cmake/exportserde-config.cmake tools/cmake/find_boost.cmake tools/cmake/compiled.cmake
              ${PROJECT_BINARY_DIR}/exportserde-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_pc ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(tools/cmake/exportserde.pc.in exportserde.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/exportserde.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)

if(TARGET exportserde-cli)
  install(TARGETS exportserde-cli OPTIONAL)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  include(CPack)
endif()
