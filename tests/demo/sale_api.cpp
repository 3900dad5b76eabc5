#include "demo/sale_api.hpp"

#include <charconv>

#include "demo/catalog.hpp"

namespace demo {
namespace {

using nlohmann::json;

constexpr const char* sale_name = "teapots";

// The USER of "/buyers/USER/order", or 0.
int64_t user_in(std::string_view path) {
  constexpr std::string_view prefix = "/buyers/";
  if (!path.starts_with(prefix)) return 0;
  const char* const end = path.data() + path.size();
  int64_t user_id = 0;
  const std::string_view rest(std::from_chars(path.data() + prefix.size(), end, user_id).ptr, end);
  return rest == "/order" ? user_id : 0;
}

// The buyer's view of the listener CreateOrder.
json progress_of(const json& listener) {
  const json& state = listener.at("state");
  if (state == "done") return {{"state", "created"}};
  if (state == "discarded") return {{"state", "failed"}};
  // A job that has failed may have committed all the same, so its buyer waits for RestoreStock's verdict.
  const bool in_line = state == "waiting" || state == "delayed";
  return {{"state", "queued"}, {"place", in_line ? listener.at("position").get<int64_t>() + 1 : 1}};
}

}  // namespace

SaleApi::SaleApi(const std::string& redis, int64_t units, std::vector<std::string> hosts)
    : redis_(redis),
      sale_(redis_, sale_name),
      hosts_(std::move(hosts)),
      server_([this](const HttpRequest& request) { return route(request); }) {
  sale_.open(units);
}

JsonReply SaleApi::route(const HttpRequest& request) {
  const int64_t user_id = user_in(request.target);
  if (user_id > 0 && request.method == "POST") return place(user_id);
  if (user_id > 0 && request.method == "GET") return {200, status(user_id)};
  return problem(404, "use POST or GET /buyers/USER/order");
}

JsonReply SaleApi::place(int64_t user_id) {
  const int64_t order_id = ++last_order_id_;
  const json item = {{"product_id", products.front().id}, {"quantity", 1}};
  const json data = {
      {"order_id", order_id}, {"user_id", user_id}, {"items", json::array({item})}, {"sale", sale_name}};
  const json message = {{"event", "OrderPlaced"}, {"id", order_id}, {"data", data}};

  const std::optional<int64_t> reserved = sale_.reserve(user_id, order_id, message.dump());
  if (!reserved) return {410, {{"state", "sold out"}}};
  if (reserved != order_id) return {409, {{"state", "ordered before"}, {"order_id", *reserved}}};
  return {202, {{"state", "queued"}, {"order_id", order_id}}};
}

json SaleApi::status(int64_t user_id) const {
  const shop::Sale::Standing standing = sale_.look_up(user_id);
  if (!standing.order_id) return {{"state", standing.stock > 0 ? "on sale" : "sold out"}};

  json answer;
  if (standing.verdict) {
    answer = {{"state", standing.verdict == shop::Sale::Verdict::created ? "created" : "failed"}};
  } else if (const JsonReply event =
                 ask_a_host("/v1/events/OrderPlaced/" + std::to_string(*standing.order_id));
             event.status == 200) {
    answer = progress_of(event.body.at("listeners").at("CreateOrder"));
  } else {
    // The event is still in the inbox, or its `track` is over.
    answer = {{"state", standing.inbox_is_empty ? "forgotten" : "queued"}};
  }
  answer["order_id"] = *standing.order_id;
  return answer;
}

// Returns a 200 or a 404.
JsonReply SaleApi::ask_a_host(const std::string& path) const {
  std::string problems;
  for (const std::string& host : hosts_) {
    try {
      JsonReply reply = JsonClient(host).send({"GET", path});
      if (reply.status == 200 || reply.status == 404) return reply;
      problems += "; " + host + " answered " + std::to_string(reply.status);
    } catch (const test::NoHttpReply& error) {
      problems += std::string("; ") + error.what();
    }
  }
  throw std::runtime_error("no host knows the order's status" + problems);
}

}  // namespace demo
