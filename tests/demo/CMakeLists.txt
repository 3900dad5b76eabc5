# The version of a plugin that the demo ships into its running host.
jobdock_add_plugin(push_erp_next push_erp_next.cpp)
target_link_libraries(push_erp_next PRIVATE shop_service)
set_target_properties(push_erp_next PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/demo")

find_package(CLI11 REQUIRED)
add_executable(shop-demo
  books.cpp
  catalog.cpp
  flash_sale.cpp
  http.cpp
  installation.cpp
  load.cpp
  main.cpp
  order_api.cpp
  process.cpp
  report.cpp
  sale_api.cpp
  sale_books.cpp
  scenes.cpp
  servers.cpp
  stage.cpp
  stand_in.cpp
  tour.cpp
  traffic.cpp
  waiting.cpp
  workspace.cpp)
target_link_libraries(shop-demo PRIVATE shop_sale jobdock::client CLI11::CLI11 Poco::Net Threads::Threads)
jobdock_compile_in_groups(shop-demo)
# It spends its time in system calls and libraries, so it is built for a short compile.
target_compile_options(shop-demo PRIVATE -Og)
add_dependencies(shop-demo shop-plugins push_erp_next jobdock jobdock-worker)
