find_package(SQLite3 REQUIRED)
find_path(MARIADB_INCLUDE_DIR mysql.h PATH_SUFFIXES mariadb REQUIRED)
# Debian installs the server outside an ordinary user's PATH.
find_program(MARIADB_SERVER mariadbd PATHS /usr/sbin)

add_library(jobdock_test_support STATIC
  assertions.cpp
  child_process.cpp
  database.cpp
  deployment.cpp
  files.cpp
  host.cpp
  http.cpp
  probe.cpp
  redis.cpp
  reserved_port.cpp
  sanitizers.cpp
  tcp_proxy.cpp)
jobdock_compile_in_groups(jobdock_test_support)
target_include_directories(jobdock_test_support PUBLIC ..)
target_include_directories(jobdock_test_support SYSTEM PRIVATE "${MARIADB_INCLUDE_DIR}")
target_compile_definitions(jobdock_test_support PRIVATE
  SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" BUILD_FOLDER="${PROJECT_BINARY_DIR}")
set_source_files_properties(database.cpp PROPERTIES COMPILE_DEFINITIONS MARIADB_SERVER="${MARIADB_SERVER}")
target_link_libraries(jobdock_test_support
  PUBLIC GTest::gmock nlohmann_json::nlohmann_json
  PRIVATE Poco::Net Poco::Redis MySQL::client SQLite::SQLite3 Threads::Threads)
