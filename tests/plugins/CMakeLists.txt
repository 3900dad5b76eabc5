# Each source file is one plugin, built to build/tests/plugins/NAME.so.
add_custom_target(test-plugins)
file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  jobdock_add_plugin(test-plugin-${name} ${source})
  set_target_properties(test-plugin-${name} PROPERTIES OUTPUT_NAME ${name}
                                                       LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  add_dependencies(test-plugins test-plugin-${name})
endforeach()
target_link_libraries(test-plugin-deposit PRIVATE jobdock::sql)
target_link_options(test-plugin-missing_symbol PRIVATE LINKER:-z,undefs)

# A plugin that needs a library which is on no search path.
add_library(test-absent-library SHARED no_entry.c)
jobdock_add_plugin(test-plugin-missing_dependency newer_abi.c)
target_link_libraries(test-plugin-missing_dependency PRIVATE -Wl,--no-as-needed test-absent-library)
set_target_properties(test-plugin-missing_dependency PROPERTIES OUTPUT_NAME missing_dependency SKIP_BUILD_RPATH ON)
add_dependencies(test-plugins test-plugin-missing_dependency)
