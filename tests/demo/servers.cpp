#include "demo/servers.hpp"

#include <Poco/Net/ServerSocket.h>
#include <Poco/UUIDGenerator.h>
#include <unistd.h>

#include <fstream>

#include "demo/waiting.hpp"

namespace demo {
namespace {

namespace fs = std::filesystem;

void wait_until_ready(const std::string& server, Process& process, const fs::path& log,
                      const std::string& words) {
  wait_until(server + " is ready", [&] {
    if (!process.running()) {
      throw std::runtime_error(server + " exited with code " + std::to_string(process.wait()) + ":\n" +
                               end_of_file(log));
    }
    return read_file(log).find(words) != std::string::npos;
  });
}

}  // namespace

RedisServer::RedisServer(const Workspace& workspace)
    : socket_(workspace / "redis.sock"),
      process_({"redis-server", "--port", "0", "--unixsocket", socket_, "--dir", socket_.parent_path(),
                "--save", "", "--appendonly", "yes"},
               workspace / "redis.log") {
  wait_until_ready("redis-server", process_, workspace / "redis.log", "eady to accept connections");
}

MariaDbServer::MariaDbServer(const Workspace& workspace) {
  const fs::path log = workspace / "mariadb.log";
  const fs::path temporary = workspace / "mariadb-tmp";
  const std::string folder = "--datadir=" + (workspace / "mariadb").string();
  const std::string temporary_folder = "--tmpdir=" + temporary.string();
  fs::create_directory(temporary);
  if (Process({"mariadb-install-db", "--no-defaults", folder, temporary_folder, "--skip-test-db"}, log)
          .wait() != 0) {
    throw std::runtime_error("mariadb-install-db failed; is mariadb-server-core installed?\n" +
                             end_of_file(log));
  }

  // Other users of this machine can reach the port too.
  const std::string password = Poco::UUIDGenerator().createRandom().toString();
  const fs::path first_statements = workspace / "mariadb.sql";
  std::ofstream(first_statements) << "CREATE DATABASE shop;\n"
                                  << "GRANT ALL ON shop.* TO shop@'127.0.0.1' IDENTIFIED BY '" << password
                                  << "';\n";

  // A port that is bound but not listened on goes to nobody else, while the server can still take it.
  Poco::Net::ServerSocket reserved;
  reserved.bind(Poco::Net::SocketAddress("127.0.0.1", 0), true, false);
  const std::string port = std::to_string(reserved.address().port());
  url_ = "mysql://shop:" + password + "@127.0.0.1:" + port + "/shop";

  std::vector<std::string> command{
      "/usr/sbin/mariadbd", "--no-defaults",       folder,
      temporary_folder,     "--socket=socket",     "--bind-address=127.0.0.1",
      "--port=" + port,     "--skip-name-resolve", "--init-file=" + first_statements.string()};
  if (geteuid() == 0) command.emplace_back("--user=root");
  wait_until_ready("MariaDB", process_.emplace(command, log), log, "ready for connections");
}

}  // namespace demo
