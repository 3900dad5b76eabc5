#pragma once

#include <iostream>
#include <list>
#include <nlohmann/json.hpp>

#include "support/assertions.hpp"
#include "support/deployment.hpp"

namespace jobdock::test {

// For hosts that another program starts, to give them limits or streams of their own.
class WrappedHosts : public Deployment {
 protected:
  ~WrappedHosts() override {
    if (!HasFailure()) return;
    for (const Host& host : hosts_) {
      const std::string log = host.log();
      std::cout << log.substr(log.size() - std::min<size_t>(log.size(), 10000));
    }
  }

  // `wrapper` gets the host's command line as its last arguments.
  const Host& launch_under(const Arguments& wrapper) {
    Command host = command({"run"});
    host.arguments.insert(host.arguments.begin(), wrapper.begin(), wrapper.end());
    return hosts_.emplace_back(host);
  }

  // `script` has the host's command line in "$@".
  const Host& launch_in_shell(const std::string& script) {
    return launch_under({"bash", "-c", script, "bash"});
  }

  static void wait_until_ready(const Host& host) {
    wait_until("the host is ready", [&] { return host.get("/readyz").status == 200; });
  }

  static void wait_until_unready(const Host& host, const Words& cause) {
    wait_until("the host is unready, and mentions " + nlohmann::json(cause).dump(),
               [&] { return is_problem(host.get("/readyz"), 503, cause); });
  }

 private:
  std::list<Host> hosts_;
};

}  // namespace jobdock::test
