#include "store/work_list.hpp"

#include "model/text.hpp"
#include "store/scripts.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {

int64_t WorkList::depth() const {
  return redis_.command({"LLEN", redis_.key(name_)}).integer;
}

ListHead WorkList::peek(int limit, const std::stop_token& stop) const {
  static const Script script("peek", Script::Access::read);
  Reply reply = redis_.run(script, {name_, cat(limit), cat(cut_at_)});
  ListHead head{.digest = reply[0].text};
  for (Reply& entry : reply[1].list) head.entries.push_back(std::move(entry.text));
  if (head.entries.empty()) wait(stop);
  return head;
}

void WorkList::remove(const ListHead& head) const {
  static const Script script("trim", Script::Access::consume);
  redis_.run(script, {name_, cat(head.entries.size()), head.digest});
}

void WorkList::wait(const std::stop_token& stop) const {
  // Moving a list's head onto its head changes nothing, but blocks until there is one.
  const std::string key = redis_.key(name_);
  try {
    redis_.command({"BLMOVE", key, key, "LEFT", "LEFT", "3"}, stop);
  } catch (const RedisFull&) {
    sleep_for(stop, Millis(50));
  }
}

}  // namespace jobdock::runner
