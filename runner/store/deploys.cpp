#include "store/deploys.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "model/json.hpp"
#include "model/text.hpp"
#include "store/scripts.hpp"

namespace jobdock::runner {
namespace {

std::vector<std::string> first_lines(const std::vector<std::string>& lines) {
  constexpr size_t max_lines = 20;
  constexpr size_t max_line_bytes = 1000;
  std::vector<std::string> kept;
  for (size_t at = 0; at < std::min(lines.size(), max_lines); ++at)
    kept.push_back(clip(lines[at], max_line_bytes));
  if (lines.size() > max_lines)
    kept.push_back(cat("and ", lines.size() - max_lines, " more, in the host's log"));
  return kept;
}

std::string encode_report(const HostReport& report) {
  const DeployReport lines = report.shortened();
  return dump({{"changes", lines.changes},
               {"refusals", lines.refusals},
               {"notes", lines.notes},
               {"answered", report.answered}});
}

DeployRecord decode_deploy(const Reply& hash) {
  constexpr std::string_view host_field = "host ";
  DeployRecord record;
  for (size_t at = 0; at + 1 < hash.list.size(); at += 2) {
    const std::string& field = hash[at].text;
    const Json value = Json::parse(hash[at + 1].text);
    if (field == "id") record.id = value;
    if (field == "at") record.at_ms = value;
    if (field == "head")
      record.cause = {"", value.at("action"), value.at("who"), value.at("reason"), value.at("change")};
    if (!field.starts_with(host_field)) continue;
    record.hosts.push_back({{value.at("changes"), value.at("refusals"), value.at("notes")},
                            field.substr(host_field.size()),
                            value.at("answered")});
  }
  std::ranges::sort(record.hosts, {}, &HostReport::host);
  return record;
}

}  // namespace

void Mailbox::post(const std::string& text) const {
  static const Script script("post", Script::Access::consume);
  redis_.run(script, {name_, text});
}

std::optional<std::string> Mailbox::take(const std::stop_token& stop) const {
  const Reply reply = redis_.command({"BLPOP", redis_.key(name_), "1"}, stop);
  if (reply.list.empty()) return std::nullopt;
  return reply[1].text;
}

DeployReport DeployReport::shortened() const {
  return {first_lines(changes), first_lines(refusals), first_lines(notes)};
}

RecordReceipt record_deploy(Redis& redis, const DeployCause& cause, const std::vector<RecordEntry>& entries,
                            const std::string& command) {
  static const Script script("record_deploy", Script::Access::consume);
  const Json head{
      {"action", cause.action}, {"who", cause.who}, {"reason", cause.reason}, {"change", cause.change}};
  Words arguments{cause.key, dump(head), command};
  for (const auto& [report, lease] : entries)
    arguments.insert(arguments.end(), {report.host, encode_report(report), lease});
  const Reply reply = redis.run(script, std::move(arguments));
  return {reply[0].integer, reply[1].integer};
}

std::vector<std::string> DeployRecord::changes() const {
  std::vector<std::string> lines;
  if (!cause.change.empty()) lines.push_back(cause.change);
  for (const HostReport& host : hosts) {
    for (const std::string& line : host.changes) {
      if (std::ranges::count(lines, line) == 0) lines.push_back(line);
    }
  }
  return lines;
}

std::vector<DeployRecord> read_deploys(Redis& redis, int64_t limit) {
  static const Script script("read_deploy", Script::Access::read);
  std::vector<Redis::Call> calls;
  for (const Reply& key : redis.command({"LRANGE", redis.key("deploys"), "0", cat(limit - 1)}).list)
    calls.push_back({script, {key.text}});
  std::vector<DeployRecord> records;
  for (const Reply& hash : redis.run_all(std::move(calls))) {
    if (!hash.list.empty()) records.push_back(decode_deploy(hash));
  }
  return records;
}

int64_t count_deploys(Redis& redis) {
  return parse_integer(redis.command({"HGET", redis.key("deploys:count"), "opened"}).text).value_or(0);
}

}  // namespace jobdock::runner
