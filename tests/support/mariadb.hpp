#pragma once

#include <cstdint>
#include <optional>

#include "support/child_process.hpp"
#include "support/files.hpp"
#include "support/reserved_port.hpp"

namespace jobdock::test {

// A real MariaDB on a loopback port of its own. It answers by the time the constructor returns.
class MariaDbServer {
 public:
  enum class Mode : uint8_t {
    // It starts at once and syncs nothing, and root needs no password. It is Oracle's MySQL instead if
    // scripts/test-servers has named an installation.
    quick,
    // As installed: it syncs every commit, and its port admits only the accounts that an --init-file creates.
    standard,
  };

  // `options` go on its command line.
  explicit MariaDbServer(Mode mode, const Arguments& options = {});

  const ReservedPort& port() const { return port_; }
  const ChildProcess& process() const { return *process_; }

  // Sends the signal, and waits for the exit.
  void end(int signal) const;
  // Starts it again, with the same port and data.
  void start();

 private:
  TempFolder folder_;
  ReservedPort port_;
  Arguments command_;
  std::optional<ChildProcess> process_;
};

}  // namespace jobdock::test
