#include "store/deploys.hpp"

#include "store/scripts.hpp"

namespace jobdock::runner {

void Mailbox::post(const std::string& text) const {
  static const Script script("post", Script::Access::consume);
  redis_.run(script, {name_, text});
}

std::optional<std::string> Mailbox::take(const std::stop_token& stop) const {
  const Reply reply = redis_.command({"BLPOP", redis_.key(name_), "1"}, stop);
  if (reply.list.empty()) return std::nullopt;
  return reply[1].text;
}

Rejections read_rejections(Redis& redis) {
  const Reply reply = redis.command({"HGETALL", redis.key("rejected")});
  Rejections rejections;
  for (size_t at = 0; at + 1 < reply.list.size(); at += 2) rejections[reply[at].text] = reply[at + 1].text;
  return rejections;
}

void reject_plugin(Redis& redis, const std::string& sha256, const std::string& reason) {
  static const Script script("reject_plugin", Script::Access::consume);
  redis.run(script, {sha256, reason});
}

}  // namespace jobdock::runner
