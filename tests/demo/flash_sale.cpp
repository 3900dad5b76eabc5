#include "demo/flash_sale.hpp"

#include <Poco/UUIDGenerator.h>

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <map>
#include <optional>

#include "demo/catalog.hpp"
#include "demo/installation.hpp"
#include "demo/load.hpp"
#include "demo/report.hpp"
#include "demo/sale_api.hpp"
#include "support/mariadb.hpp"
#include "support/redis.hpp"

namespace demo {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using nlohmann::json;
using Orders = std::multiset<std::pair<int64_t, int64_t>>;      // each an order's id and its user's
using States = std::multiset<std::pair<int64_t, std::string>>;  // each a user's id and their status

constexpr auto count_interval = 100ms;
constexpr auto line_interval = 1s;
constexpr auto longest_standstill = 1min;
constexpr size_t refused_buyers_asked = 1000;
constexpr int questions_per_second = 10'000;

// One press of the button, by the buyer's own count.
struct BuyAttempt {
  int64_t user_id = 0;
  bool dirty = false;    // the database does not know the user
  int status = 0;        // of the answer
  int64_t order_id = 0;  // if it was accepted
};

// True for `percent` of the numbers from 1 on, evenly spread.
bool is_in_share(int64_t number, int percent) {
  return number * percent / 100 != (number - 1) * percent / 100;
}

std::vector<BuyAttempt> plan_attempts(const SaleOptions& options) {
  std::vector<BuyAttempt> attempts;
  int64_t user_id = 0;
  for (int number = 1; number <= options.attempts; ++number) {
    if (!is_in_share(number, options.doubles_percent)) ++user_id;
    attempts.push_back({.user_id = user_id, .dirty = is_in_share(user_id, options.dirty_percent)});
  }
  return attempts;
}

std::vector<int64_t> known_users(const std::vector<BuyAttempt>& attempts) {
  std::vector<int64_t> user_ids;
  for (const BuyAttempt& attempt : attempts) {
    if (!attempt.dirty && (user_ids.empty() || user_ids.back() != attempt.user_id))
      user_ids.push_back(attempt.user_id);
  }
  return user_ids;
}

std::string path_of(int64_t user_id) {
  return "/buyers/" + std::to_string(user_id) + "/order";
}

void place_order(JsonClient& client, BuyAttempt& attempt) {
  const JsonReply reply = client.send({"POST", path_of(attempt.user_id)});
  if (!reply.body.contains("state"))
    throw std::runtime_error("the shop refused a buyer: " + reply.body.dump());
  attempt.status = reply.status;
  if (reply.status == 202) attempt.order_id = reply.body.at("order_id");
}

// How many orders the database had, and when.
struct OrderCount {
  Seconds time;
  int64_t orders = 0;
};

// Prints a line each second until the sale is over, and kills a host on the way if it is to.
class SaleMonitor {
 public:
  SaleMonitor(const SaleOptions& options, const SaleApi& api, shop::Database& database,
              Installation& installation)
      : options_(options), api_(&api), database_(&database), installation_(&installation) {}

  std::vector<OrderCount> follow(const Load& load, const std::vector<int64_t>& buyers) {
    const int64_t winners = std::min<int64_t>(options_.units, std::ssize(buyers));
    const int64_t buyer = buyers.at(winners * 9 / 10);  // one who is far back in line
    std::cout << "\n     time  answered  in stock    orders  the status of buyer " << buyer << "\n";
    const Clock::time_point start = Clock::now();
    Clock::time_point last_progress = start;
    Seconds next_line = line_interval;
    std::vector<OrderCount> counts{{}};
    for (bool over = false; !over; test::sleep_or_throw(count_interval)) {
      installation_->check_hosts();
      over = load.over() && installation_->idle();
      const int64_t orders = database_->query("SELECT COUNT(*) FROM shop_orders").at(0).integer(0);
      if (orders != counts.back().orders || !load.over()) last_progress = Clock::now();
      if (Clock::now() > last_progress + longest_standstill) {
        throw test::WaitTimeout("the sale stands still. The host's log ends:\n" +
                                installation_->end_of_log());
      }
      counts.push_back({Clock::now() - start, orders});

      if (over || counts.back().time >= next_line) {
        print_line(counts.back(), load.answered(), buyer);
        next_line += line_interval;
      }
      if (options_.kill_host && orders >= winners / 3) kill_a_host();
    }
    return counts;
  }

 private:
  void print_line(const OrderCount& count, size_t answered, int64_t buyer) const {
    const json status = JsonClient(api_->origin()).call({"GET", path_of(buyer)});
    std::cout << std::fixed << std::setprecision(1) << std::setw(7) << count.time.count() << " s"
              << std::setw(10) << answered << std::setw(10) << api_->stock() << std::setw(10) << count.orders
              << "  " << status.at("state").get<std::string>()
              << (status.contains("place") ? ", place " + status.at("place").dump() : "") << "\n";
  }

  void kill_a_host() {
    installation_->kill_first_host();
    options_.kill_host = false;
    std::cout << "           One of the hosts gets kill -9.\n";
  }

  SaleOptions options_;
  const SaleApi* api_;
  shop::Database* database_;
  Installation* installation_;
};

void print_answers(const std::vector<BuyAttempt>& attempts, const Times& times) {
  const auto print = [&](const char* what, int status) {
    Times some;
    for (size_t number = 0; number < attempts.size(); ++number) {
      if (status == 0 || attempts[number].status == status) some.push_back(times[number]);
    }
    if (some.empty()) return;
    std::cout << std::setw(11) << some.size() << " " << std::left << std::setw(16) << what << std::right
              << summarize(some) << "\n";
  };
  std::cout << "How long buyers waited for their answer, from the moment that each was due to ask:\n\n";
  print("attempts", 0);
  print("queued", 202);
  print("ordered before", 409);
  print("sold out", 410);
}

// Leaves out the first and the last tenth of the orders, when the queue is filling or running dry.
void print_insert_rate(const std::vector<OrderCount>& counts) {
  constexpr auto window = 5s;
  const auto reaching = [&](int64_t orders) {
    return std::ranges::lower_bound(counts, orders, {}, &OrderCount::orders);
  };
  const auto rate = [](auto from, auto to) {
    return std::lround(static_cast<double>(to->orders - from->orders) / (to->time - from->time).count());
  };
  const auto first = reaching(counts.back().orders / 10);
  const auto last = reaching(counts.back().orders * 9 / 10);
  if (first == last) return;
  std::cout << "\nThe database took " << rate(first, last) << " orders a second";

  std::vector<int64_t> rates;
  for (auto from = first; last->time - from->time >= window; ++from) {
    rates.push_back(rate(from, std::ranges::lower_bound(counts, from->time + window, {}, &OrderCount::time)));
  }
  if (!rates.empty()) {
    std::cout << ": " << std::ranges::min(rates) << " in its slowest 5 s, and " << std::ranges::max(rates)
              << " in its fastest";
  }
  std::cout << ".\n";
}

Orders select_orders(shop::Database& database) {
  Orders orders;
  for (const shop::Row& row :
       database.query("SELECT id, user_id FROM shop_orders JOIN shop_order_items ON order_id = id")) {
    orders.emplace(row.integer(0), row.integer(1));
  }
  return orders;
}

// The failed store's rows, once it has all of the failures that the queues have counted.
json failed_rows(Installation& installation) {
  size_t failures = 0;
  for (const json& queue : json::parse(installation.jobdock({"queue", "list", "--json"}))) {
    failures += queue.at("failed").get<size_t>();
  }
  json rows;
  installation.wait_until("the failed jobs are in SQL", [&] {
    rows = json::parse(
        installation.jobdock({"failed", "list", "--json", "--limit", std::to_string(failures + 1)}));
    return rows.size() >= failures;
  });
  return rows;
}

Orders compensated_orders(const json& rows) {
  Orders orders;
  for (const json& row : rows) {
    if (row.at("job") != "CreateOrder" || row.at("compensated") != true) continue;
    orders.emplace(row.at("data").at("order_id").get<int64_t>(), row.at("data").at("user_id").get<int64_t>());
  }
  return orders;
}

// Of every buyer who got an order, and of some who did not.
States expected_states(const std::vector<BuyAttempt>& attempts, int64_t stock) {
  std::map<int64_t, std::string> states;
  for (const BuyAttempt& attempt : attempts) {
    if (attempt.order_id != 0) states[attempt.user_id] = attempt.dirty ? "failed" : "created";
  }
  const size_t wanted = states.size() + refused_buyers_asked;
  for (const BuyAttempt& attempt : attempts) {
    if (states.size() < wanted) states.try_emplace(attempt.user_id, stock > 0 ? "on sale" : "sold out");
  }
  return {states.begin(), states.end()};
}

States ask_for_states(const SaleApi& api, const States& expected) {
  std::vector<States::value_type> states(expected.begin(), expected.end());
  Load(api.origin(), states.size(), questions_per_second, [&](JsonClient& client, size_t number) {
    auto& [user_id, state] = states[number];
    state = client.call({"GET", path_of(user_id)}).at("state");
  }).finish();
  return {states.begin(), states.end()};
}

// Compares the database, the stock, the failed store and the status endpoint with what the buyers were
// told, and prints each figure. Throws if any is off.
void compare_sale_records(int64_t units, const std::vector<BuyAttempt>& attempts, const SaleApi& api,
                          shop::Database& database, Installation& installation) {
  Orders clean;
  Orders dirty;
  for (const BuyAttempt& attempt : attempts) {
    if (attempt.order_id != 0) (attempt.dirty ? dirty : clean).emplace(attempt.order_id, attempt.user_id);
  }
  const shop::Row counts = database.query("SELECT COUNT(*), COUNT(DISTINCT user_id) FROM shop_orders").at(0);
  const int64_t created = counts.integer(0);
  const int64_t stock = api.stock();
  const json failed = failed_rows(installation);
  const Orders compensated = compensated_orders(failed);
  const States states = expected_states(attempts, stock);

  RecordComparison compare;
  compare.entries("orders created, with their items", select_orders(database), clean);
  compare.figure("plus " + std::to_string(stock) + " units left in stock", created + stock, units);
  compare.figure("units oversold", std::max<int64_t>(0, created - units), 0);
  compare.figure("second orders of one buyer", created - counts.integer(1), 0);
  compare.entries("dirty orders, failed and compensated", compensated, dirty);
  compare.figure("other failed jobs", std::ssize(failed) - std::ssize(compensated), 0);
  compare.entries("buyers who are told the right status", ask_for_states(api, states), states);
  compare.require_agreement();
}

// Starts a server with an empty database, and returns its URL.
std::string start_mariadb(std::optional<test::MariaDbServer>& server, const test::TempFolder& folder) {
  // Other users of this machine can reach the port too.
  const std::string password = Poco::UUIDGenerator().createRandom().toString();
  const std::string statements = folder / "mariadb.sql";
  test::write_file(
      statements,
      "CREATE DATABASE shop;\nGRANT ALL ON shop.* TO shop@'127.0.0.1' IDENTIFIED BY '" + password + "';\n");
  server.emplace(test::MariaDbServer::Mode::standard, test::Arguments{"--init-file=" + statements});
  return "mysql://shop:" + password + "@" + server->port().address() + "/shop";
}

void introduce(const SaleOptions& options) {
  std::cout << "A flash sale: " << options.attempts << " attempts to buy " << options.units << " units, at "
            << options.attempts_per_second << " a second. " << options.doubles_percent
            << "% are double submits,\nand " << options.dirty_percent
            << "% of the buyers are unknown to the database, so their orders will fail.\n"
               "One Lua script reserves a unit and queues the order. Two hosts insert the orders into "
            << (options.mariadb ? "MariaDB" : "SQLite")
            << ",\nin batches and at the rate of etc/events.json, and return the units of those that fail.\n";
}

}  // namespace

void play_flash_sale(const std::filesystem::path& project, const SaleOptions& options) {
  introduce(options);
  const test::TempFolder workspace;
  // A private Redis would end with its host. This one has the same append-only file, and no port either.
  const std::string socket = workspace / "redis.sock";
  const test::RedisServer redis({"--port", "0", "--unixsocket", socket, "--appendonly", "yes"});
  const std::string redis_url = "unix:" + socket;
  std::optional<test::MariaDbServer> mariadb;
  const std::string url =
      options.mariadb ? start_mariadb(mariadb, workspace) : "sqlite:" + (workspace / "shop.db").string();

  std::vector<BuyAttempt> attempts = plan_attempts(options);
  shop::Database database(url);
  const std::vector<int64_t> user_ids = known_users(attempts);
  open_shop(database, project, user_ids);
  Installation installation(project, workspace,
                            {{"JOBDOCK_REDIS", redis_url},
                             {"JOBDOCK_DATABASE", url},
                             {"JOBDOCK_LEASE", "5s"},
                             {"SHOP_REDIS", redis_url},
                             {"SHOP_DATABASE", url}});
  installation.start_host();
  installation.start_host();
  const SaleApi api(redis_url, options.units, installation.origins());

  print_heading("The sale");
  Load load(api.origin(), attempts.size(), options.attempts_per_second,
            [&](JsonClient& client, size_t number) { place_order(client, attempts[number]); });
  const std::vector<OrderCount> counts =
      SaleMonitor(options, api, database, installation).follow(load, user_ids);
  const Times times = load.finish();

  print_heading("The figures");
  print_answers(attempts, times);
  print_insert_rate(counts);

  print_heading("The books");
  std::cout << "Everyone's records, against what the buyers were told:\n\n";
  compare_sale_records(options.units, attempts, api, database, installation);
  std::cout << "\nEvery unit is sold once, or back in stock.\n";
}

}  // namespace demo
