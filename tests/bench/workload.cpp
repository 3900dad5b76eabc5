#include "workload.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <system_error>

namespace jobdock::bench {

std::string payload(int index) {
  std::array<char, 128> text{};
  std::snprintf(text.data(), text.size(), R"({"order_id":%lld,"sku_id":%d,"user_id":%d,"trace_id":"%032x"})",
                static_cast<long long>(first_order_id) + index, 500'000 + index % 1000,
                7'000'000 + index % 50'000, index);
  return text.data();
}

double now_us() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration<double, std::micro>(now).count();
}

// All zeros at first. The file is sparse, so stamps that are never written take no memory.
struct JobCounters::Layout {
  std::atomic<int> handlers;
  std::atomic<int64_t> calls;
  std::atomic<size_t> stamp_count;
  std::array<std::pair<int64_t, double>, 1 << 22> stamps;
};

JobCounters::JobCounters(const std::filesystem::path& file) {
  const int descriptor = open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  void* memory = MAP_FAILED;
  if (descriptor >= 0 && ftruncate(descriptor, sizeof(Layout)) == 0) {
    memory = mmap(nullptr, sizeof(Layout), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  }
  const int error = errno;
  if (descriptor >= 0) close(descriptor);
  if (memory == MAP_FAILED) throw std::system_error(error, std::generic_category(), file);
  shared_ = static_cast<Layout*>(memory);
}

JobCounters::~JobCounters() {
  munmap(shared_, sizeof(Layout));
}

void JobCounters::count_handlers(int change) {
  shared_->handlers += change;
}

void JobCounters::count_call() {
  ++shared_->calls;
}

void JobCounters::stamp(int64_t job, double time_us) {
  shared_->stamps.at(shared_->stamp_count++) = {job, time_us};
}

int JobCounters::handlers() const {
  return shared_->handlers;
}

int64_t JobCounters::calls() const {
  return shared_->calls;
}

std::vector<std::pair<int64_t, double>> JobCounters::stamps() const {
  const size_t count = std::min(shared_->stamp_count.load(), shared_->stamps.size());
  return {shared_->stamps.begin(), shared_->stamps.begin() + count};
}

}  // namespace jobdock::bench
