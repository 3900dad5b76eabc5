# The install rules, and the package that find_package(jobdock) reads. The installed tree holds no
# absolute path to itself, so it can be moved. The build folder is laid out as a package too.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME sdk)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/jobdock")
set(built_package "${PROJECT_BINARY_DIR}/${package_folder}")

set_target_properties(jobdock_sdk PROPERTIES EXPORT_NAME sdk)
set_target_properties(jobdock_sdk_sql PROPERTIES EXPORT_NAME sql)
set_target_properties(jobdock_sdk_http PROPERTIES EXPORT_NAME http)
install(TARGETS jobdock_sdk jobdock_sdk_sql jobdock_sdk_http EXPORT jobdock
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
set_target_properties(jobdock-client PROPERTIES EXPORT_NAME client)
install(TARGETS jobdock-client EXPORT jobdock LIBRARY COMPONENT client NAMELINK_COMPONENT sdk)
install(TARGETS jobdock jobdock-worker COMPONENT host)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/sdk/include/jobdock" TYPE INCLUDE)

foreach(file jobdock-config.cmake jobdock_add_plugin.cmake)
  configure_file("${CMAKE_CURRENT_LIST_DIR}/${file}" "${built_package}/${file}" COPYONLY)
  install(FILES "${built_package}/${file}" DESTINATION "${package_folder}")
endforeach()
write_basic_package_version_file("${built_package}/jobdock-config-version.cmake" COMPATIBILITY SameMajorVersion)
install(FILES "${built_package}/jobdock-config-version.cmake" DESTINATION "${package_folder}")

export(EXPORT jobdock NAMESPACE jobdock:: FILE "${built_package}/jobdock-targets.cmake")
install(EXPORT jobdock NAMESPACE jobdock:: FILE jobdock-targets.cmake DESTINATION "${package_folder}")
