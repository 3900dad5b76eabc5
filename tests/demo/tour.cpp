#include "demo/tour.hpp"

#include <iostream>

#include "demo/books.hpp"
#include "demo/report.hpp"
#include "demo/scenes.hpp"
#include "demo/traffic.hpp"
#include "demo/waiting.hpp"

namespace demo {
namespace {

using namespace std::chrono_literals;

void print_things_to_try(Stage& stage) {
  const std::string shop = stage.shop_origin();
  print_heading("Your turn");
  std::cout << "Customers keep ordering until you press Ctrl-C. Watch them on the dashboard:\n\n"
            << "    " << stage.installation().origins().front() << "/\n\n"
            << "And in another terminal:\n\n"
            << "    source " << stage.installation().variables_file() << "\n\n"
            << "    # Make the ERP refuse, then place an order and pay it.\n"
            << "    curl " << stage.erp().origin() << R"(/behaviour -d '{"status": 422, "delay_ms": 500}')"
            << "\n"
            << "    order=$(curl -s " << shop
            << R"(/orders -d '{"user_id": 1, "items": [{"product_id": 2, "quantity": 3}]}' | jq .order_id))"
            << "\n"
            << "    sleep 1; curl -X POST " << shop << "/orders/$order/pay\n\n"
            << "    # See what came of it.\n"
            << "    curl " << stage.sms().origin() << "\n"
            << "    jobdock queue list\n"
            << "    jobdock failed list\n"
            << "    tail " << stage.installation().log_file() << "\n\n"
            << "    # Repair the ERP, and retry.\n"
            << "    curl " << stage.erp().origin() << R"(/behaviour -d '{"status": 200}')"
            << "\n"
            << "    jobdock failed retry --all\n";
}

void stay_until_interrupted(Stage& stage) {
  try {
    for (Traffic traffic(stage);; pause(1s)) {
      stage.installation().check_hosts();
      traffic.step();
    }
  } catch (const Interrupted&) {
    std::cout << "\nStopping, and removing the demo's files.\n";
  }
}

}  // namespace

void play_tour(const std::filesystem::path& project, bool stay) {
  std::cout
      << "A small shop takes orders and payments. Each payment needs an SMS to the customer, a call to the\n"
         "ERP and an update of the day's statistics. The gateway and the ERP are stand-ins; jobdock, its\n"
         "Redis and the plugins are real, and run on the config in etc/.\n";
  Stage stage(project);
  std::cout << "\nThe dashboard is at " << stage.installation().origins().front() << "/\n";
  int number = 0;
  for (const Scene& scene : scenes()) {
    print_heading(std::to_string(++number) + ". " + scene.title);
    scene.play(stage);
  }

  print_heading("The books");
  std::cout << "Everyone's records, against what the customers ordered and paid:\n\n";
  check_books(stage);
  std::cout << "\nNothing was lost, and nothing happened twice.\n";

  if (stay) {
    print_things_to_try(stage);
    stay_until_interrupted(stage);
  }
}

}  // namespace demo
