#include "support/mariadb.hpp"

#include <unistd.h>

#include <cstdlib>
#include <sstream>
#include <stdexcept>

namespace jobdock::test {
namespace {

namespace fs = std::filesystem;

// Looked up at run time, as the demo may install it after the build. Debian puts it outside a user's PATH.
fs::path find_mariadbd() {
  const char* path = std::getenv("PATH");
  std::istringstream folders(std::string(path != nullptr ? path : "") + ":/usr/sbin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access((folder + "/mariadbd").c_str(), X_OK) == 0) return folder + "/mariadbd";
  }
  throw std::runtime_error("found no mariadbd; is mariadb-server-core installed?");
}

// A server deletes the temporary tables that it finds at start, so each has a folder of its own for them.
Arguments standard_command(const std::string& program, const fs::path& folder) {
  return {program, "--no-defaults", "--datadir=" + (folder / "data").string(), "--tmpdir=" + folder.string(),
          "--skip-name-resolve"};
}

Arguments unsynced_command(const std::string& program, const fs::path& folder) {
  Arguments arguments = standard_command(program, folder);
  arguments.insert(arguments.end(), {"--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=2"});
  return arguments;
}

Arguments quick_mariadb_command(const std::string& program, const fs::path& folder) {
  Arguments arguments = unsynced_command(program, folder);
  arguments.insert(arguments.end(), {"--debug-no-sync", "--innodb-log-file-size=16M"});
  return arguments;
}

void install_data(Arguments command) {
  command.emplace_back("--skip-test-db");
  const Exit install = run({.arguments = command}, 4 * patience);
  if (install.code != 0) throw std::runtime_error("mariadb-install-db failed: " + install.out + install.err);
}

// Making a data folder costs more than most tests do, so it is made once for each build of the server.
fs::path shared_fresh_data(const fs::path& server) {
  const auto built_at = last_write_time(server).time_since_epoch().count();
  const fs::path folder = build_folder() / "tests" / ("mariadb" + std::to_string(built_at));
  if (exists(folder)) return folder / "data";

  const fs::path draft = folder.string() + "." + std::to_string(getpid());
  remove_all(draft);
  create_directories(draft);
  Arguments command = quick_mariadb_command("mariadb-install-db", draft);
  command.emplace_back("--auth-root-authentication-method=normal");
  install_data(command);
  std::error_code another_was_first;
  rename(draft, folder, another_was_first);
  remove_all(draft);
  return folder / "data";
}

// Fills the data folder, and returns the server's command.
Arguments prepare_server(MariaDbServer::Mode mode, const fs::path& folder) {
  if (mode == MariaDbServer::Mode::standard) {
    const fs::path server = find_mariadbd();
    install_data(standard_command("mariadb-install-db", folder));
    return standard_command(server, folder);
  }
  if (const char* mysql = std::getenv("JOBDOCK_TEST_MYSQL")) {
    copy(fs::path(mysql) / "fresh-data", folder / "data", fs::copy_options::recursive);
    Arguments command = unsynced_command(fs::path(mysql) / "bin/mysqld", folder);
    // With "loose", MySQL 5.7 passes over the options that it lacks.
    command.insert(command.end(), {"--loose-mysqlx=OFF", "--loose-innodb-redo-log-capacity=16M",
                                   "--sync-binlog=0", "--performance-schema=OFF"});
    return command;
  }
  const fs::path server = find_mariadbd();
  copy(shared_fresh_data(server), folder / "data", fs::copy_options::recursive);
  return quick_mariadb_command(server, folder);
}

}  // namespace

MariaDbServer::MariaDbServer(Mode mode, const Arguments& options)
    : command_(prepare_server(mode, folder_.path())) {
  command_.insert(command_.end(), {"--bind-address=127.0.0.1", "--port=" + std::to_string(port_.number()),
                                   "--socket=socket"});
  if (geteuid() == 0) command_.emplace_back("--user=root");
  command_.insert(command_.end(), options.begin(), options.end());
  start();
}

void MariaDbServer::end(int signal) const {
  process_->signal(signal);
  process_->wait();
}

void MariaDbServer::start() {
  const ChildProcess& server = process_.emplace(Command{.arguments = command_});
  wait_until("MariaDB is ready", [&] {
    if (!server.running()) throw std::runtime_error("MariaDB did not start: " + server.err());
    return server.err().find("ready for connections") != std::string::npos;
  });
}

}  // namespace jobdock::test
