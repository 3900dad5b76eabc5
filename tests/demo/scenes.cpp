// The scenes of the tour.
#include <algorithm>
#include <array>
#include <iostream>

#include "demo/tour.hpp"

namespace demo {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

void print_times(const Times& times) {
  std::cout << "\n    " << times.size() << " payments, answered in: " << summarize(times) << "\n";
}

void make_services_slow(RunningShop& shop) {
  shop.sms().behave({.delay = 1000ms});
  shop.erp().behave({.delay = 1500ms});
}

void make_services_fast(RunningShop& shop) {
  shop.sms().behave({});
  shop.erp().behave({});
}

void pay_in_line(RunningShop& shop) {
  std::cout
      << "The SMS gateway takes 1 s and the ERP 1.5 s. The pay endpoint commits the payment, then calls\n"
         "both and updates the statistics, while the customer waits.\n";
  make_services_slow(shop);
  print_times(shop.pay(shop.place_orders(8), "pay-in-line").finish());
}

void pay_through_jobdock(RunningShop& shop) {
  std::cout
      << "The services are just as slow. Now the endpoint commits the payment, announces OrderPaid and\n"
         "answers. Three plugins do the rest. Customers pay 50 orders a second.\n";
  make_services_slow(shop);
  print_times(shop.pay(shop.place_orders(400)).finish());

  std::cout << "\nThe slow work waits in its queues:\n";
  shop.installation().show({"queue", "list"});
  std::cout << "To spare you the wait, the services now answer at once.\n";
  make_services_fast(shop);
  shop.installation().wait_until_idle();
}

void hang_the_erp(RunningShop& shop) {
  constexpr int orders = 20;
  Installation& installation = shop.installation();
  std::cout << "The ERP takes requests and never answers. " << orders << " customers pay.\n";
  shop.sms().behave({});
  shop.erp().behave({.delay = 1h});
  const size_t messages_before = shop.sms().accepted().size();
  const size_t sales_before = shop.erp().accepted().size();

  shop.pay(shop.place_orders(orders)).finish();
  installation.wait_until("every SMS is sent while the ERP hangs", [&] {
    return shop.sms().accepted().size() >= messages_before + orders && shop.erp().waiting() > 0;
  });
  std::cout << "\n    The gateway has sent " << shop.sms().accepted().size() - messages_before
            << " messages. The ERP has answered " << shop.erp().accepted().size() - sales_before << ".\n";

  std::cout << "\nEach queue has its own workers, so only \"erp\" is stuck:\n";
  installation.show({"queue", "list"});
  shop.erp().behave({});
  installation.wait_until_idle();
  std::cout << "The ERP recovers, and gets its " << shop.erp().accepted().size() - sales_before
            << " orders.\n";
}

void retry_by_hand(RunningShop& shop) {
  Installation& installation = shop.installation();
  std::cout
      << "The ERP refuses an order with 422. Trying again would not help, so the job fails at once, and is\n"
         "kept in SQL with its data and its error:\n";
  shop.sms().behave({});
  shop.erp().behave({.status = 422});
  const std::vector<int64_t> order_ids = shop.place_orders(1);
  shop.pay(order_ids).finish();
  nlohmann::json failed;
  installation.wait_until("the job has failed", [&] {
    failed = nlohmann::json::parse(installation.jobdock({"failed", "list", "--json"}));
    return !failed.empty();
  });
  installation.show({"failed", "list"});

  std::cout << "Someone repairs the ERP, and retries the job:\n";
  shop.erp().behave({});
  const size_t sales_before = shop.erp().accepted().size();
  installation.show({"failed", "retry", failed.at(0).at("id").dump()});
  installation.wait_until("the ERP has the order",
                          [&] { return shop.erp().accepted().size() > sales_before; });
  installation.wait_until_idle();
  std::cout << "The ERP has order " << order_ids.front() << " now.\n";
}

void print_sales_by_version(const std::vector<HttpRequest>& sales, size_t first) {
  const auto by_new_version = std::count_if(
      sales.begin() + static_cast<ptrdiff_t>(first), sales.end(),
      [](const HttpRequest& sale) { return nlohmann::json::parse(sale.body).contains("currency"); });
  std::cout << "    The ERP got " << sales.size() - first - by_new_version
            << " orders from the old version, and " << by_new_version << " from the new.\n";
}

void reload_under_load(RunningShop& shop) {
  constexpr int orders = 200;
  Installation& installation = shop.installation();
  const fs::path next_version = shop.project() / "build/demo/push_erp_next.so";
  const fs::path installed = installation.plugin_folder() / "push_erp.so";
  make_services_fast(shop);
  shop.erp().behave({.delay = 60ms});  // keeps most of its queue's workers busy
  const size_t sales_before = shop.erp().accepted().size();
  const auto wait_for_sales = [&](size_t count) {
    installation.wait_until("the ERP has more orders",
                            [&] { return shop.erp().accepted().size() >= sales_before + count; });
  };

  std::cout
      << "While customers pay 50 orders a second, a team ships a PushErp that also sends the currency.\n"
         "The upload breaks off half way. The host refuses the file, and the old version goes on:\n";
  Load payments = shop.pay(shop.place_orders(orders));
  wait_for_sales(orders / 4);
  fs::copy_file(next_version, installed, fs::copy_options::overwrite_existing);
  fs::resize_file(installed, fs::file_size(installed) / 2);
  installation.show({"reload"}, 1);

  std::cout << "They upload it again. Running jobs finish on the old code, and the next start on the new:\n";
  wait_for_sales(orders / 2);
  fs::copy_file(next_version, installed, fs::copy_options::overwrite_existing);
  installation.show({"reload"});
  const Times times = payments.finish();
  installation.wait_until_idle();

  std::cout << "Nothing was restarted but that plugin:\n";
  installation.show({"plugin", "list"});
  print_sales_by_version(shop.erp().accepted(), sales_before);
  print_times(times);
}

}  // namespace

std::span<const Scene> scenes() {
  static constexpr auto all = std::to_array<Scene>({
      {"Paying without jobdock", pay_in_line},
      {"Paying through jobdock", pay_through_jobdock},
      {"A hung ERP delays no SMS", hang_the_erp},
      {"A job fails, and is retried by hand", retry_by_hand},
      {"A new version goes live under load", reload_under_load},
  });
  return all;
}

}  // namespace demo
