// What a host gives its pools to work with.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "catalog/lineup.hpp"
#include "pool/lease.hpp"
#include "pool/work_folder.hpp"
#include "system/log.hpp"

namespace jobdock::runner {

class Counters;
class Redis;

// What a reload can change.
struct PoolPlan {
  std::shared_ptr<const Bindings> bindings;
  Lineup lineup;
  WorkFolder folder;
  ByName<QueueConfig> removed_queues;  // no longer in the bindings, and served until they are empty

  const QueueConfig& queue(const std::string& name) const {
    return bindings->queues.contains(name) ? bindings->queues.at(name) : removed_queues.at(name);
  }
};

// What stays for the life of a pool.
struct PoolSite {
  Redis& redis;
  const Lease& lease;
  const Log& log;
  Counters& counters;
  // How many the host has. A descriptor is left free for each, since all may call Redis at once.
  const std::atomic<int>& pools;
  std::string queue;
};

}  // namespace jobdock::runner
