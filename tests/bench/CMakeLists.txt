add_library(bench_tally STATIC tally.cpp)

jobdock_add_plugin(bench-plugin plugin.cpp)
target_link_libraries(bench-plugin PRIVATE bench_tally)
set_target_properties(bench-plugin PROPERTIES OUTPUT_NAME bench)

add_library(bench_host STATIC bench_host.cpp)
target_link_libraries(bench_host PUBLIC bench_tally jobdock::client Poco::Foundation)
target_compile_definitions(bench_host PRIVATE
  JOBDOCK_PROGRAM="$<TARGET_FILE:jobdock>" BENCH_PLUGIN="$<TARGET_FILE:bench-plugin>")
add_dependencies(bench_host bench-plugin jobdock jobdock-worker)

add_executable(bench-adapter adapter.cpp)
target_link_libraries(bench-adapter PRIVATE bench_host)
target_compile_definitions(bench-adapter PRIVATE JOBDOCK_VERSION="${PROJECT_VERSION}")

# These start their servers as the tests do.
if(JOBDOCK_BUILD_TESTS)
  jobdock_add_plugin(bench-batch-plugin batch_plugin.cpp)
  target_link_libraries(bench-batch-plugin PRIVATE bench_tally)
  set_target_properties(bench-batch-plugin PROPERTIES OUTPUT_NAME bench_batch)

  add_executable(bench-paths paths.cpp bounds.cpp dashboard.cpp pollers.cpp site.cpp throughput.cpp)
  target_link_libraries(bench-paths PRIVATE bench_host jobdock_test_support Poco::Net)
  set_source_files_properties(site.cpp PROPERTIES COMPILE_DEFINITIONS
    PLUGIN_FOLDER="$<TARGET_FILE_DIR:bench-plugin>")
  jobdock_compile_in_groups(bench-paths)
  add_dependencies(bench-paths bench-batch-plugin)

  add_executable(bench-delays delays.cpp)
  target_link_libraries(bench-delays PRIVATE bench_host jobdock_test_support)
endif()
