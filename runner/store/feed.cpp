#include "store/feed.hpp"

#include "model/text.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {

int64_t Feed::depth() const {
  return redis_.command({"LLEN", redis_.key(name_)}).integer;
}

FeedHead Feed::peek(int limit, const std::stop_token& stop) const {
  static const Script script("peek", Script::Access::read);
  Reply reply = redis_.run(script, {name_, cat(limit), cat(cut_at_)});
  FeedHead head{.digest = reply[0].text};
  for (Reply& entry : reply[1].list) head.entries.push_back(std::move(entry.text));
  if (head.entries.empty()) wait(stop);
  return head;
}

void Feed::remove(const FeedHead& head) const {
  static const Script script("trim", Script::Access::consume);
  redis_.run(script, {name_, cat(head.entries.size()), head.digest});
}

void Feed::wait(const std::stop_token& stop) const {
  // Moving a list's head onto its head changes nothing, but blocks until there is one.
  const std::string key = redis_.key(name_);
  try {
    redis_.command({"BLMOVE", key, key, "LEFT", "LEFT", "3"}, stop);
  } catch (const RedisFull&) {
    rest(stop, Millis(50));
  }
}

}  // namespace jobdock::runner
