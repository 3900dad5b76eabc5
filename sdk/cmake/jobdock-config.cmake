# find_package(jobdock) gives:
#
#   jobdock_add_plugin(NAME SOURCE...)   builds NAME.so
#   jobdock::sdk                         the headers, for plugins and their tests
#   jobdock::sql                         with the libraries behind sql.hpp and database.hpp
#   jobdock::http                        with the libraries behind http.hpp
#   jobdock::client                      the library behind client.hpp, for producers
include(CMakeFindDependencyMacro)
find_dependency(nlohmann_json 3.11)

include("${CMAKE_CURRENT_LIST_DIR}/jobdock-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/jobdock_add_plugin.cmake")
