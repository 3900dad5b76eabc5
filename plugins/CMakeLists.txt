# The code that the plugins share: all have settings, most use the database, some an HTTP service, and one the
# flash sale.
add_library(shop_settings STATIC shop/settings.cpp)
target_include_directories(shop_settings PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(shop_settings PUBLIC jobdock::sdk)

add_library(shop_orders STATIC shop/database.cpp shop/order_desk.cpp shop/order_job.cpp shop/orders.cpp)
target_link_libraries(shop_orders PUBLIC shop_settings Poco::DataMySQL Poco::DataSQLite)
jobdock_compile_in_groups(shop_orders)

find_package(OpenSSL REQUIRED)
add_library(shop_http STATIC shop/http_client.cpp shop/secrets.cpp shop/service.cpp shop/template.cpp)
target_link_libraries(shop_http PUBLIC shop_settings PRIVATE Poco::NetSSL OpenSSL::SSL Threads::Threads)

add_library(shop_service INTERFACE)
target_link_libraries(shop_service INTERFACE shop_orders shop_http)

add_library(shop_sale STATIC shop/redis.cpp shop/sale.cpp)
target_link_libraries(shop_sale PUBLIC shop_orders PRIVATE Poco::Redis Poco::Net)

add_custom_target(shop-plugins)
function(add_shop_plugin name library)
  jobdock_add_plugin(${name} ${name}/${name}.cpp)
  target_link_libraries(${name} PRIVATE ${library})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/plugins")
  add_dependencies(shop-plugins ${name})
endfunction()

add_shop_plugin(send_sms shop_service)
add_shop_plugin(push_erp shop_service)
add_shop_plugin(update_stat shop_orders)
add_shop_plugin(create_order shop_orders)
add_shop_plugin(restore_stock shop_sale)

# Of use to any application: it knows nothing of the shop's database.
add_shop_plugin(webhook shop_http)
target_sources(webhook PRIVATE webhook/signer.cpp)
target_link_libraries(webhook PRIVATE Poco::Foundation OpenSSL::Crypto)

add_subdirectory(demo)
