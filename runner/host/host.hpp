// The parts of a host, wired together. The members' order is that of their starting.
#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <optional>
#include <string>

#include "archive/archiver.hpp"
#include "archive/failed_jobs.hpp"
#include "archive/sweeper.hpp"
#include "host/deployer.hpp"
#include "host/file_watch.hpp"
#include "host/lease_keeper.hpp"
#include "host/private_redis.hpp"
#include "host/run.hpp"
#include "http/server.hpp"
#include "intake/importers.hpp"
#include "intake/inbox.hpp"
#include "intake/outbox_relay.hpp"
#include "intake/scheduler.hpp"
#include "monitor/monitor.hpp"
#include "store/redis.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {

// It goes on starting after its constructor has returned, since Redis may be down for any length of time.
class Host {
 public:
  Host(Config config, const HostOptions& options);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host();

  // Readable once the start has failed for good; throw_failure() then says why.
  int failure_fd() const { return failed_.fd(); }
  [[noreturn]] void throw_failure();

  // Neither waits. A second drain leaves the running jobs no more time.
  void reload();
  void drain();
  bool is_drained() const { return draining_ && pools_.are_drained(); }

 private:
  void steer(const std::stop_token& stop);
  void fail_to_start();
  void start(const std::stop_token& stop);
  void tend(const std::stop_token& stop);
  void answer_a_command(const std::stop_token& stop);
  std::shared_ptr<const Bindings> bindings() const;
  std::string describe() const;
  std::string why_not_ready() const;

  const Config config_;
  const Log log_;
  const int64_t started_at_ms_;
  std::optional<FileWatch> watch_;
  std::optional<PrivateRedis> private_redis_;
  Redis redis_;
  FailedJobs failed_jobs_;
  Lease lease_;
  Publisher publisher_;
  Counters counters_;
  Pools pools_;
  Stage stage_;
  Deployer deployer_;

  std::atomic<bool> started_ = false;
  std::atomic<bool> draining_ = false;
  std::atomic<bool> reload_wanted_ = false;
  Doorbell doorbell_;
  Doorbell failed_;
  std::exception_ptr failure_;
  mutable std::mutex mutex_;
  std::string start_error_;  // why the last try failed

  std::optional<Monitor> monitor_;
  std::optional<HttpServer> http_;
  std::string url_;
  // The steering thread starts these.
  std::optional<Archiver> archiver_;
  std::optional<LeaseKeeper> keeper_;
  std::optional<InboxRouter> inbox_;
  std::optional<OutboxRelay> outbox_;
  std::optional<Importers> importers_;
  std::optional<Scheduler> scheduler_;
  std::optional<Sweeper> sweeper_;
  std::optional<Loop> commands_;
  std::optional<Loop> steering_;
};

}  // namespace jobdock::runner
