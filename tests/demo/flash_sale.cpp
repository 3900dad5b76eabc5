#include "demo/flash_sale.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>

#include "demo/catalog.hpp"
#include "demo/load.hpp"
#include "demo/report.hpp"
#include "demo/sale_books.hpp"
#include "demo/servers.hpp"
#include "demo/waiting.hpp"

namespace demo {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using nlohmann::json;

constexpr auto count_interval = 100ms;
constexpr auto line_interval = 1s;
constexpr auto longest_standstill = 1min;

// True for `percent` of the numbers from 1 on, evenly spread.
bool is_in_share(int64_t number, int percent) {
  return number * percent / 100 != (number - 1) * percent / 100;
}

std::vector<Attempt> plan_attempts(const SaleOptions& options) {
  std::vector<Attempt> attempts;
  int64_t user_id = 0;
  for (int number = 1; number <= options.attempts; ++number) {
    if (!is_in_share(number, options.doubles_percent)) ++user_id;
    attempts.push_back({.user_id = user_id, .dirty = is_in_share(user_id, options.dirty_percent)});
  }
  return attempts;
}

std::vector<int64_t> known_users(const std::vector<Attempt>& attempts) {
  std::vector<int64_t> user_ids;
  for (const Attempt& attempt : attempts) {
    if (!attempt.dirty && (user_ids.empty() || user_ids.back() != attempt.user_id))
      user_ids.push_back(attempt.user_id);
  }
  return user_ids;
}

std::string path_of(int64_t user_id) {
  return "/buyers/" + std::to_string(user_id) + "/order";
}

void place_order(Client& client, Attempt& attempt) {
  const Reply reply = client.send({.path = path_of(attempt.user_id)});
  if (!reply.body.contains("state"))
    throw std::runtime_error("the shop refused a buyer: " + reply.body.dump());
  attempt.status = reply.status;
  if (reply.status == 202) attempt.order_id = reply.body.at("order_id");
}

// How many orders the database had, and when.
struct Count {
  Seconds time;
  int64_t orders = 0;
};

// Prints a line each second until the sale is over, and kills a host on the way if it is to.
class Commentary {
 public:
  Commentary(const SaleOptions& options, const SaleApi& api, shop::Database& database,
             Installation& installation)
      : options_(options), api_(&api), database_(&database), installation_(&installation) {}

  std::vector<Count> follow(const Load& load, const std::vector<int64_t>& buyers) {
    const int64_t winners = std::min<int64_t>(options_.units, std::ssize(buyers));
    const int64_t buyer = buyers.at(winners * 9 / 10);  // one who is far back in line
    std::cout << "\n     time  answered  in stock    orders  the status of buyer " << buyer << "\n";
    const Clock::time_point start = Clock::now();
    Clock::time_point last_progress = start;
    Seconds next_line = line_interval;
    std::vector<Count> counts{{}};
    for (bool over = false; !over; pause(count_interval)) {
      installation_->check_hosts();
      over = load.over() && installation_->idle();
      const int64_t orders = database_->query("SELECT COUNT(*) FROM shop_orders").at(0).integer(0);
      if (orders != counts.back().orders || !load.over()) last_progress = Clock::now();
      if (Clock::now() > last_progress + longest_standstill) {
        throw GaveUp("the sale stands still. The host's log ends:\n" +
                     end_of_file(installation_->log_file()));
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
  void print_line(const Count& count, size_t answered, int64_t buyer) const {
    const json status = Client(api_->origin()).call({.method = "GET", .path = path_of(buyer)});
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

void print_answers(const std::vector<Attempt>& attempts, const Times& times) {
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
void print_insert_rate(const std::vector<Count>& counts) {
  constexpr auto window = 5s;
  const auto reaching = [&](int64_t orders) {
    return std::ranges::lower_bound(counts, orders, {}, &Count::orders);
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
    rates.push_back(rate(from, std::ranges::lower_bound(counts, from->time + window, {}, &Count::time)));
  }
  if (!rates.empty()) {
    std::cout << ": " << std::ranges::min(rates) << " in its slowest 5 s, and " << std::ranges::max(rates)
              << " in its fastest";
  }
  std::cout << ".\n";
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
  const Workspace workspace;
  const RedisServer redis(workspace);  // a private one would end with its host
  std::optional<MariaDbServer> mariadb;
  const std::string url =
      options.mariadb ? mariadb.emplace(workspace).url() : "sqlite:" + (workspace / "shop.db").string();

  std::vector<Attempt> attempts = plan_attempts(options);
  shop::Database database(url);
  const std::vector<int64_t> user_ids = known_users(attempts);
  open_shop(database, project, user_ids);
  Installation installation(project, workspace,
                            {{"JOBDOCK_REDIS", redis.url()},
                             {"JOBDOCK_DATABASE", url},
                             {"JOBDOCK_LEASE", "5s"},
                             {"SHOP_REDIS", redis.url()},
                             {"SHOP_DATABASE", url}});
  installation.start_host();
  installation.start_host();
  const SaleApi api(redis.url(), options.units, installation.origins());

  print_heading("The sale");
  Load load(api.origin(), attempts.size(), options.attempts_per_second,
            [&](Client& client, size_t number) { place_order(client, attempts[number]); });
  const std::vector<Count> counts = Commentary(options, api, database, installation).follow(load, user_ids);
  const Times times = load.finish();

  print_heading("The figures");
  print_answers(attempts, times);
  print_insert_rate(counts);

  print_heading("The books");
  std::cout << "Everyone's records, against what the buyers were told:\n\n";
  check_sale_books(options.units, attempts, api, database, installation);
  std::cout << "\nEvery unit is sold once, or back in stock.\n";
}

}  // namespace demo
