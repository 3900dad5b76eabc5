// The demo shop. scripts/demo builds and runs it, and explains its options.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "demo/flash_sale.hpp"
#include "demo/tour.hpp"
#include "demo/waiting.hpp"

int main(int argc, char** argv) try {
  std::string project;
  bool once = false;
  demo::SaleOptions options;

  CLI::App app("", "shop-demo");
  app.add_option("--project", project)->required()->check(CLI::ExistingDirectory);
  app.add_flag("--once", once);
  CLI::App& sale = *app.add_subcommand("flash-sale")->fallthrough();
  sale.add_option("--attempts", options.attempts)->check(CLI::Range(1, 1'000'000));
  sale.add_option("--units", options.units)->check(CLI::Range(1, 500'000));
  sale.add_option("--rate", options.attempts_per_second)->check(CLI::Range(1, 100'000));
  sale.add_option("--doubles", options.doubles_percent)->check(CLI::Range(0, 50));
  sale.add_option("--dirty", options.dirty_percent)->check(CLI::Range(0, 50));
  sale.add_flag("--mariadb", options.mariadb);
  sale.add_flag("!--no-kill", options.kill_host);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::cerr << "shop-demo: " << error.what() << "; see scripts/demo --help\n";
    return 2;
  }

  demo::defer_interrupts();
  std::cout << std::unitbuf;
  if (sale.parsed()) {
    demo::play_flash_sale(std::filesystem::canonical(project), options);
  } else {
    demo::play_tour(std::filesystem::canonical(project), !once && isatty(STDOUT_FILENO) == 1);
  }
  return 0;
} catch (const demo::Interrupted& interrupted) {
  return 128 + interrupted.signal();
} catch (const std::exception& error) {
  std::cerr << "shop-demo: " << error.what() << "\n";
  return 1;
}
