#include "deploy/known_decisions.hpp"

#include <nlohmann/json.hpp>

#include "model/json.hpp"
#include "redis/redis.hpp"
#include "system/files.hpp"

namespace jobdock::runner {
namespace {

// Of bans and removals, which go on mattering when a host no longer has the build.
constexpr size_t past_decisions_kept = 32;

// Ranks mean nothing in another namespace. Redis has the rest, so a file that is missing or damaged is none.
Decisions load_decisions(const std::filesystem::path& file, const std::string& name_space) try {
  const Json saved = Json::parse(read_file(file, size_t{64} << 20));
  if (saved.at("namespace") != name_space) return {};
  Decisions decisions;
  for (const auto& [subject, entry] : saved.at("decisions").items()) {
    decisions[subject] = Decision::decode(entry.at("decision").get<std::string>());
    decisions[subject].is_new = entry.at("new");
  }
  return decisions;
} catch (const std::exception&) {
  return {};
}

}  // namespace

KnownDecisions::KnownDecisions(Redis& redis, std::filesystem::path file)
    : redis_(redis), file_(std::move(file)), decisions_(load_decisions(file_, redis.key(""))) {}

Decision KnownDecisions::on(const std::string& subject) const {
  const std::scoped_lock lock(mutex_);
  const auto found = decisions_.find(subject);
  return found == decisions_.end() ? Decision() : found->second;
}

void KnownDecisions::watch(const std::string& subject) {
  const std::scoped_lock lock(mutex_);
  decisions_.try_emplace(subject);
}

void KnownDecisions::propose(const std::string& subject, Decision decision) {
  const std::scoped_lock lock(mutex_);
  Decision& known = decisions_[subject];
  if (known.state == Decision::State::none) known = std::move(decision);
}

void KnownDecisions::decide(const std::string& subject, Decision decision) {
  decision.is_new = true;
  const std::scoped_lock lock(mutex_);
  decisions_[subject] = std::move(decision);
}

void KnownDecisions::share() {
  const std::scoped_lock turn(sharing_);
  std::unique_lock lock(mutex_);
  std::vector<std::pair<std::string, Decision>> offers(decisions_.begin(), decisions_.end());
  lock.unlock();
  Decisions standing = share_decisions(redis_, offers);

  lock.lock();
  for (const auto& [subject, offer] : offers) {
    const auto known = decisions_.find(subject);
    if (known != decisions_.end() && known->second == offer) known->second = std::move(standing[subject]);
  }
}

void KnownDecisions::keep_only(const Names& subjects) {
  const std::scoped_lock lock(mutex_);
  std::multimap<int64_t, std::string, std::greater<>> past;
  std::erase_if(decisions_, [&](const auto& entry) {
    const auto& [subject, decision] = entry;
    if (subjects.contains(subject) || decision.is_new) return false;
    const bool is_ban =
        decision.state == Decision::State::banned || decision.state == Decision::State::allowed;
    if (!is_ban && !subject.starts_with(removal_subject(""))) return true;
    past.emplace(decision.rank, subject);
    return false;
  });
  for (size_t count = 0; const auto& [rank, subject] : past) {
    if (++count > past_decisions_kept) decisions_.erase(subject);
  }
}

void KnownDecisions::save() {
  Json entries = Json::object();
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [subject, decision] : decisions_)
      entries[subject] = {{"decision", decision.encode()}, {"new", decision.is_new}};
  }
  std::string text = dump({{"namespace", redis_.key("")}, {"decisions", entries}});
  if (text == saved_) return;
  replace_file(file_, text);
  saved_ = std::move(text);
}

}  // namespace jobdock::runner
