#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "demo/json_http.hpp"
#include "shop/redis.hpp"
#include "shop/sale.hpp"

namespace demo {

// The shop's application during a flash sale. It never touches SQL.
//
//   POST /buyers/USER/order   202 {"state": "queued", "order_id"}
//                             409 {"state": "ordered before", "order_id"}
//                             410 {"state": "sold out"}
//   GET  /buyers/USER/order   200 {"state": "queued", "order_id", "place"} (no place while in the inbox)
//                             200 {"state": "created" | "failed" | "forgotten", "order_id"}
//                             200 {"state": "sold out" | "on sale"}, for a buyer who has no order
class SaleApi {
 public:
  // Opens the sale. `hosts` are the origins of jobdock's hosts, of which any can tell an order's status.
  SaleApi(const std::string& redis, int64_t units, std::vector<std::string> hosts);

  std::string origin() const { return server_.url(); }
  int64_t stock() const { return sale_.stock(); }

 private:
  JsonReply route(const HttpRequest& request);
  JsonReply place(int64_t user_id);
  nlohmann::json status(int64_t user_id) const;
  JsonReply ask_a_host(const std::string& path) const;

  shop::Redis redis_;
  shop::Sale sale_;
  std::vector<std::string> hosts_;
  std::atomic<int64_t> last_order_id_ = 0;
  JsonServer server_;  // last, as its threads use all of the above
};

}  // namespace demo
