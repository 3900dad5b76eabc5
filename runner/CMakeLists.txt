find_package(absl REQUIRED)
find_package(Boost 1.74 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(SQLite3 REQUIRED)
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js DOC "Chart.js 3, as one script" REQUIRED)
find_path(MARIADB_INCLUDE_DIR mysql.h PATH_SUFFIXES mariadb REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
include(embed.cmake)

# Each folder is a static library, which may use only the folders before it.
function(jobdock_layer name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(jobdock_${name} STATIC ${sources})
  target_include_directories(jobdock_${name} PUBLIC .)
  target_link_libraries(jobdock_${name} PUBLIC ${ARGN})
  jobdock_compile_in_groups(jobdock_${name})
endfunction()

jobdock_layer(model nlohmann_json::nlohmann_json)
jobdock_layer(system jobdock_model Threads::Threads)
jobdock_layer(config jobdock_system Poco::Foundation)
jobdock_layer(channel jobdock_system)
jobdock_layer(worker jobdock_channel jobdock::sdk Boost::headers ${CMAKE_DL_LIBS})
jobdock_layer(store jobdock_config Poco::Redis Poco::Net OpenSSL::SSL)
jobdock_layer(archive jobdock_store Poco::DataMySQL Poco::DataSQLite MySQL::client SQLite::SQLite3)
jobdock_layer(catalog jobdock_config jobdock_channel)
jobdock_layer(pool jobdock_catalog jobdock_store)
jobdock_layer(intake jobdock_archive)
jobdock_layer(monitor jobdock_archive Poco::NetSSL)
jobdock_layer(admin jobdock_intake jobdock_monitor)
jobdock_layer(http jobdock_admin Poco::Net)
jobdock_layer(host jobdock_http jobdock_pool Poco::Util)
jobdock_layer(cli jobdock_host CLI11::CLI11)

target_link_libraries(jobdock_config PRIVATE absl::time)
target_include_directories(jobdock_model SYSTEM PRIVATE "${RAPIDJSON_INCLUDE_DIR}")
target_include_directories(jobdock_archive SYSTEM PRIVATE "${MARIADB_INCLUDE_DIR}")
target_compile_definitions(jobdock_worker PRIVATE BOOST_DLL_USE_STD_FS)
# A plugin's static constructor can throw through dlopen, which is declared not to. The exception gets out only
# while the call is not inlined among destructors.
set_source_files_properties(worker/library.cpp PROPERTIES COMPILE_OPTIONS -fno-inline)
jobdock_embed(jobdock_store script_files "${CMAKE_CURRENT_SOURCE_DIR}/store/scripts")
target_compile_definitions(jobdock_monitor PRIVATE JOBDOCK_VERSION="${PROJECT_VERSION}")
jobdock_embed(jobdock_http document_files "${CMAKE_CURRENT_SOURCE_DIR}/http/dashboard" "${CHART_JS}"
              "${PROJECT_SOURCE_DIR}/docs/openapi.yaml")
target_compile_definitions(jobdock_host PUBLIC JOBDOCK_VERSION="${PROJECT_VERSION}")
jobdock_embed(jobdock_cli template_files "${PROJECT_SOURCE_DIR}/sdk/template")

add_library(jobdock_runner INTERFACE)
target_link_libraries(jobdock_runner INTERFACE jobdock_cli jobdock_worker)

add_executable(jobdock cli/main.cpp)
target_link_libraries(jobdock PRIVATE jobdock_cli)
add_dependencies(jobdock jobdock-worker)

# It links no Poco, so that a plugin may bring any library at any version.
add_executable(jobdock-worker worker/main.cpp)
target_link_libraries(jobdock-worker PRIVATE jobdock_worker)
# A shared libstdc++ would replace half of the exception machinery of a plugin built on libc++, which then
# corrupts its heap. The sanitizers need the shared one.
if(NOT JOBDOCK_SANITIZE)
  target_link_options(jobdock-worker PRIVATE -static-libstdc++)
endif()

# Producers link this. It exports only client.hpp, and takes from the layers only what that calls, so it
# needs no SQL library. For that, the files that it calls are kept out of their layers' groups.
add_library(jobdock-client SHARED client/client.cpp)
set_source_files_properties(config/address.cpp config/routes_codec.cpp config/url.cpp intake/producer.cpp
                            intake/routing.cpp intake/sampling.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_library(jobdock::client ALIAS jobdock-client)
target_link_libraries(jobdock-client PUBLIC jobdock::sdk PRIVATE jobdock_intake)
target_link_options(jobdock-client PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL)
set_target_properties(jobdock-client PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                                LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
