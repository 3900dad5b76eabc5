// Prints the server's table of routes as JSON, for openapi_test.js to compare with the document.
#include <iostream>

#include "http/routes.hpp"

int main() try {
  using namespace jobdock::runner;
  std::cout << json_array(api_routes(), [](const HttpRoute& route) {
    return JsonObject()
        .text("method", route.method)
        .json("pattern", json_array(route.pattern, json_string))
        .json("query", json_array(route.query_keys, json_string))
        .take();
  });
  return 0;
} catch (const std::exception& error) {
  std::cerr << "list-routes: " << error.what() << '\n';
  return 1;
}
