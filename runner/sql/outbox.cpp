#include "sql/outbox.hpp"

#include <algorithm>

#include "model/text.hpp"
#include "sql/page.hpp"

namespace jobdock::runner {
namespace {

constexpr std::string_view outbox_marker_prefix = "outbox:";

// The column is random. The id tells rows apart even if a producer has copied it from one to another.
std::string marker_of(int64_t id, std::string_view column) {
  return cat(outbox_marker_prefix, id, ":", column.substr(0, 64));
}

int64_t id_of(std::string_view marker) {
  marker.remove_prefix(outbox_marker_prefix.size());
  return to_integer(marker.substr(0, marker.find(':')));
}

}  // namespace

Outbox::Outbox(ServerAddress address) : database_(std::move(address), outbox_table) {}

std::vector<std::string> Outbox::take(const HandOver& hand_over, const std::stop_token& stop) {
  PageQuery query;
  for (const char* name : {"marker", "event", "event_id", "trace_id"}) {
    query.columns.push_back(database_.dialect().column(name));
  }

  std::vector<int64_t> ids;
  std::vector<std::string> keys;
  std::vector<std::string> markers;
  const auto convert = [&](std::vector<PageRow>& page) {
    std::vector<OutboxRow> rows;
    for (PageRow& row : page) {
      ids.push_back(row.id);
      keys.push_back(row.columns[0]);
      markers.push_back(marker_of(row.id, row.columns[0]));
      rows.push_back({row.id, markers.back(), std::move(row.columns[1]), std::move(row.columns[2]),
                      std::move(row.columns[3]), std::move(row.data), row.data_bytes});
    }
    hand_over(rows);
  };
  read_page(database_, query, convert, stop);
  database_.remove(ids, "marker", std::move(keys), stop);
  return markers;
}

std::vector<std::string> Outbox::markers_without_rows(const std::vector<std::string>& markers,
                                                      const std::stop_token& stop) {
  std::vector<int64_t> ids(markers.size());
  std::ranges::transform(markers, ids.begin(), id_of);
  const Sql sql{cat("SELECT ", database_.dialect().columns({"id", "marker"}), " FROM jobdock_outbox WHERE ",
                    id_in(ids))};
  std::vector<std::string> rest = markers;
  for (const SqlRow& row : database_.query(sql, 2, stop))
    std::erase(rest, marker_of(to_integer(row[0]), row[1]));
  return rest;
}

}  // namespace jobdock::runner
