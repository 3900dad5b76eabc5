# Tests in JavaScript, of the dashboard and of the OpenAPI document. scripts/test installs their packages.
add_executable(list-routes list_routes.cpp)
target_link_libraries(list-routes PRIVATE jobdock_http)

file(GLOB scripts CONFIGURE_DEPENDS *_test.js)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  add_test(NAME Browser.${name} COMMAND node "${script}")
  set_tests_properties(Browser.${name} PROPERTIES LABELS browser TIMEOUT 1800
                                                  ENVIRONMENT "JOBDOCK_BUILD=${PROJECT_BINARY_DIR}")
endforeach()
