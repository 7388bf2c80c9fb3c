# The installed CMake package: find_package(prim) gives prim::rules, and with COMPONENTS checker the other layers.
include(CMakePackageConfigHelpers)

set(destination ${CMAKE_INSTALL_LIBDIR}/cmake/prim)
install(EXPORT prim_rules NAMESPACE prim:: DESTINATION ${destination})
if(NOT PRIM_RULES_ONLY)
  install(EXPORT prim_checker NAMESPACE prim:: DESTINATION ${destination})
endif()

configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/primConfig.cmake.in primConfig.cmake
  INSTALL_DESTINATION ${destination})
write_basic_package_version_file(primConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/primConfig.cmake ${PROJECT_BINARY_DIR}/primConfigVersion.cmake
  DESTINATION ${destination})
