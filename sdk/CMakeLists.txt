find_package(nlohmann_json 3.11 REQUIRED)

add_library(jobdock_sdk INTERFACE)
add_library(jobdock::sdk ALIAS jobdock_sdk)
target_include_directories(jobdock_sdk INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(jobdock_sdk INTERFACE cxx_std_17)
target_link_libraries(jobdock_sdk INTERFACE nlohmann_json::nlohmann_json)

# They name Poco's libraries plainly, so that a plugin which uses neither needs no Poco. Debian's own CMake
# package for it lacks a target that it refers to.
add_library(jobdock_sdk_sql INTERFACE)
add_library(jobdock::sql ALIAS jobdock_sdk_sql)
target_link_libraries(jobdock_sdk_sql INTERFACE jobdock_sdk PocoDataMySQL PocoDataSQLite PocoData PocoFoundation
                                                mariadb sqlite3)

add_library(jobdock_sdk_http INTERFACE)
add_library(jobdock::http ALIAS jobdock_sdk_http)
target_link_libraries(jobdock_sdk_http INTERFACE jobdock_sdk PocoNetSSL PocoNet PocoFoundation ssl crypto)

include(cmake/jobdock_add_plugin.cmake)
