#include "sql/markers.hpp"

#include "model/text.hpp"
#include "sql/page.hpp"
#include "store/scripts.hpp"
#include "system/machine.hpp"

namespace jobdock::runner {
namespace {

constexpr std::chrono::seconds marker_check_interval{5};

// Hosts may share Redis and yet each have a database of their own, even at the same address. Only those
// that have the same one can tell whether a row is gone.
std::string list_name_of(const Database& database) {
  const ServerAddress& address = database.address();
  const bool is_local = !address.file.empty() || address.host == "localhost" || address.host == "::1" ||
                        address.host.starts_with("127.");
  const std::string process = host_name();
  const std::string machine = is_local ? process.substr(0, process.rfind(':')) : "";
  const std::string place = cat(machine, "\n", address.describe(), "\n", address.database);
  return cat("markers:", database.table(), ":", sha1_hex(place).substr(0, 12));
}

}  // namespace

Markers::Markers(Redis& redis, const Database& database)
    : redis_(redis), list_name_(list_name_of(database)) {}

void Markers::list(Words markers) const {
  if (markers.empty()) return;
  markers.insert(markers.begin(), {"SADD", redis_.key(list_name_)});
  redis_.command(std::move(markers));
}

void Markers::expire(Words markers) const {
  static const Script script("expire_markers", Script::Access::consume);
  if (markers.empty()) return;
  markers.insert(markers.begin(), list_name_);
  redis_.run(script, std::move(markers));
}

void Markers::sweep(const WithoutRows& without_rows) {
  if (Clock::now() < next_sweep_) return;
  // At random, so that those whose rows stay cannot hide the others.
  Words listed;
  for (Reply& marker : redis_.command({"SRANDMEMBER", redis_.key(list_name_), cat(max_page_rows)}).list) {
    listed.push_back(std::move(marker.text));
  }
  if (!listed.empty()) expire(without_rows(listed));
  next_sweep_ = Clock::now() + marker_check_interval;
}

}  // namespace jobdock::runner
