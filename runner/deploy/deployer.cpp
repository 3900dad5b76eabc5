#include "deploy/deployer.hpp"

#include <algorithm>

#include "config/loader.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"
#include "store/queues.hpp"

namespace jobdock::runner {
namespace {

constexpr Millis sync_interval = std::chrono::seconds(1);
constexpr Millis longest_retry_pause = std::chrono::seconds(10);

void extend(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  lines.insert(lines.end(), more.begin(), more.end());
}

std::string refusal_line(const std::string& plugin, const std::string& reason) {
  return cat("plugin ", quote(plugin), ": ", reason);
}

}  // namespace

Deployer::Deployer(const Config& config, Redis& redis, PlanSwitcher& switcher, RoutesPublisher& publisher,
                   PluginFaults& rollbacks, const Log& log)
    : config_(config),
      redis_(redis),
      switcher_(switcher),
      publisher_(publisher),
      rollbacks_(rollbacks),
      log_(log),
      catalog_(config.setup.data / "plugins"),
      plugin_folders_(config.setup.plugins) {}

void Deployer::start() {
  const auto turn = take_turn();
  sync_rejections();
  const Scan scan = catalog_.scan(plugin_folders_);
  PluginSet last;
  try {
    last = catalog_.restore();
  } catch (const BadInput& error) {
    log_.warn("the last good plugins are not known", {{"error", error.what()}});
  }
  if (scan.errors.empty())
    std::erase_if(last, [&](const auto& entry) { return !scan.files.contains(entry.first); });
  for (const auto& [name, file] : scan.files) {
    if (file.is_hosts_fault && !last.contains(name)) throw Outage(refusal_line(name, file.error));
  }
  const WorkFolder folder(config_.source, config_.setup.folder);
  refresh_manifests(last, {config_.bindings, folder.path(), [this] { return stopping_.load(); }});
  switcher_.recall(std::move(last));

  DeployReport report;
  const ChangeResult result = make({.bindings = std::make_shared<const Bindings>(config_.bindings),
                                    .edit = edit_for(scan, 0, report),
                                    .folder = folder});
  note_refusals(scan, result, report);
  for (const std::string& error : scan.errors) log_.error("plugins are missing", {{"error", error}});
  for (const std::string& need : result.unmet) log_.error("some jobs cannot run here", {{"error", need}});
  for (const std::string& note : report.notes) log_.warn(note);
  for (const auto& [name, deployed] : switcher_.plan().plugins) {
    log_.info("plugin loaded", {{"plugin", name},
                                {"version", deployed.active->label()},
                                {"jobs", join(deployed.active->jobs(), ",")}});
  }
  follow_removed_queues();
  warn_of_unserved_queues();
}

DeployReport Deployer::reload(int canary_percent) {
  const auto turn = take_turn();
  try {
    sync_rejections();
  } catch (const Outage&) {
    // The files can be loaded without Redis, and maintain() follows the rollbacks that were missed.
  }

  DeployReport report;
  try {
    switch_to_files(canary_percent, report);
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception& error) {
    log_.error("reload refused", {{"error", error.what()}});
    report.refusals.emplace_back(error.what());
  }
  log_report("reloaded", report);
  const std::scoped_lock lock(mutex_);
  recent_.reload = {std::chrono::system_clock::now(), report};
  return report;
}

void Deployer::switch_to_files(int canary_percent, DeployReport& report) {
  const PoolPlan plan = switcher_.plan();
  const std::shared_ptr<const Bindings>& current = plan.bindings;
  const std::optional<WorkFolder> folder = read_setup_file(report);
  const std::shared_ptr<const Bindings> next = read_bindings_files(report);
  const Scan scan = catalog_.scan(plugin_folders_);
  extend(report.refusals, scan.errors);
  const auto edit = edit_for(scan, canary_percent, report);

  ChangeResult result;
  ByName<QueueConfig> removed = current->queues;
  if (next) {
    removed.insert(plan.removed_queues.begin(), plan.removed_queues.end());
    std::erase_if(removed, [&](const auto& queue) { return next->queues.contains(queue.first); });
    result = make(
        {.bindings = next, .edit = edit, .all_needs_met = true, .folder = folder, .removed_queues = removed});
  }
  if (result.committed) {
    publisher_.adopt(next->routes);
    for (const auto& [queue, config] : removed) removed_queues_[queue] = config;
    next_sync_ = Clock::now();
    report.changes = describe_changes(*current, *next);
  } else {
    for (const std::string& need : result.unmet) report.refusals.push_back("the bindings: " + need);
    // The plugins can change without them.
    ByName<std::string> first_refusals = std::move(result.refusals);
    result = make({current, edit});
    for (const auto& [name, reason] : first_refusals) {
      if (!result.refusals.contains(name))
        report.notes.push_back("with the new bindings, " + refusal_line(name, reason));
    }
  }
  extend(report.changes, result.changes);
  for (const std::string& refusal : report.refusals) log_.error("reload refused", {{"error", refusal}});
  note_refusals(scan, result, report);
}

// Returns where the config folder is now, unless the file is refused.
std::optional<WorkFolder> Deployer::read_setup_file(DeployReport& report) {
  Problems problems;
  const Setup setup = read_setup(config_.source, Reader::host, problems);
  extend(report.refusals, problems);
  if (!problems.empty()) return std::nullopt;

  if (setup.folder != config_.setup.folder && setup.data != config_.setup.data) {
    report.notes.push_back(
        cat("this release has another data folder than ", config_.setup.data.string(),
            ", which this host uses; keep that one, and name it as \"data\" in jobdock.json, ",
            "or what is stored there is lost with the old release"));
  } else {
    for (const std::string& key : changed_keys(config_.setup, setup))
      report.notes.push_back(cat(quote(key), " in jobdock.json has changed; restart the host to apply it"));
  }
  const std::scoped_lock lock(mutex_);
  plugin_folders_ = setup.plugins;
  return WorkFolder(config_.source, setup.folder);
}

// Returns the new bindings, unless they are refused.
std::shared_ptr<const Bindings> Deployer::read_bindings_files(DeployReport& report) {
  Problems problems;
  auto next = std::make_shared<const Bindings>(read_bindings(config_.source, Reader::host, problems));
  if (problems.empty()) problems = stranded_queues(*next);
  for (const std::string& problem : problems) report.refusals.push_back("the bindings: " + problem);
  return problems.empty() ? next : nullptr;
}

std::vector<std::string> Deployer::stranded_queues(const Bindings& next) try {
  Names removed = switcher_.plan().bindings->routes.queues;
  std::erase_if(removed, [&](const std::string& queue) { return next.queues.contains(queue); });
  if (removed.empty()) return {};

  std::vector<std::string> problems;
  for (const QueueFigures& queue : queue_figures(redis_, removed)) {
    if (!removed.contains(queue.name) || queue.unfinished() == 0) continue;
    problems.push_back(cat("queue ", quote(queue.name), " is removed, but still holds ",
                           plural(queue.unfinished(), "job"),
                           "; let it drain, or use `jobdock queue move` or `jobdock queue clear`"));
  }
  return problems;
} catch (const Outage& error) {
  return {cat("a queue is removed, and may still hold jobs: ", error.what())};
}

// Returns whether that changed the queues that are served.
bool Deployer::follow_removed_queues() {
  const PoolPlan plan = switcher_.plan();
  const auto is_declared = [&](const auto& queue) { return plan.bindings->queues.contains(queue.first); };
  std::erase_if(removed_queues_, is_declared);
  ByName<QueueConfig> with_jobs = removed_queues_with_jobs(redis_, removed_queues_);
  std::erase_if(with_jobs, is_declared);
  removed_queues_.insert(with_jobs.begin(), with_jobs.end());
  if (names_of(with_jobs) == names_of(plan.removed_queues)) return false;

  make({.bindings = plan.bindings, .edit = [](Proposal& /*unchanged*/) {}, .removed_queues = with_jobs});
  for (const auto& [queue, config] : with_jobs) {
    if (!plan.removed_queues.contains(queue))
      log_.info("a removed queue holds jobs, and is served until it is empty", {{"queue", queue}});
  }
  return true;
}

// No reload has checked a queue that left the files while the hosts were down.
void Deployer::warn_of_unserved_queues() {
  const PoolPlan plan = switcher_.plan();
  for (const QueueFigures& queue : queue_figures(redis_, {})) {
    if (plan.bindings->queues.contains(queue.name) || plan.removed_queues.contains(queue.name)) continue;
    log_.warn(
        "a queue that holds jobs is not in the bindings; if no host serves it, declare it or use `jobdock "
        "queue move`",
        {{"queue", queue.name}, {"jobs", queue.unfinished()}});
  }
}

// Makes the plugins follow the files, but for those that were rolled back.
std::function<void(Proposal&)> Deployer::edit_for(const Scan& scan, int canary_percent,
                                                  DeployReport& report) const {
  const PluginSet plugins = switcher_.plan().plugins;
  PluginFiles files;
  for (const auto& [name, file] : scan.files) {
    const auto rejection = file.copy ? rejections_.find(file.copy->sha256) : rejections_.end();
    if (rejection == rejections_.end()) {
      files[name] = file;
      continue;
    }
    const std::string reason = cat("its file was rolled back (", rejection->second,
                                   "), and is not loaded again; build a new version");
    if (plugins.contains(name)) {
      report.notes.push_back(refusal_line(name, reason));
    } else {
      files[name] = {.error = reason};
    }
  }

  return [this, &scan, plugins, files, canary_percent](Proposal& proposal) {
    for (const auto& [name, deployed] : plugins) {
      const VersionPtr latest = deployed.latest_change();
      if (latest && rejections_.contains(latest->copy->sha256)) proposal.change(name, deployed.rolled_back());
      if (scan.errors.empty() && !scan.files.contains(name)) proposal.remove(name);
    }
    proposal.add_files(files, canary_percent);
  };
}

ChangeResult Deployer::make(PlanChange change) {
  if (!change.is_cancelled) change.is_cancelled = [this] { return stopping_.load(); };
  ChangeResult result = switcher_.make(change);
  are_plugins_saved_ &= result.changes.empty();
  save_plugins();
  return result;
}

void Deployer::save_plugins() try {
  if (!are_plugins_saved_) catalog_.save(switcher_.plan().plugins);
  are_plugins_saved_ = true;
  saving_.succeeded();
} catch (const std::system_error& error) {
  saving_.failed(error.what());
}

void Deployer::note_refusals(const Scan& scan, const ChangeResult& result, DeployReport& report) {
  ByName<Refusal> refused;
  for (const auto& [name, reason] : result.refusals) {
    log_.error("plugin refused", {{"plugin", name}, {"error", reason}});
    report.refusals.push_back(refusal_line(name, reason));
    refused[name] = {scan.files.contains(name) ? scan.files.at(name).copy : nullptr, reason};
  }
  retry_pause_ = Millis(500);
  next_retry_ = Clock::now() + retry_pause_;
  const std::scoped_lock lock(mutex_);
  refused_ = std::move(refused);
}

DeployReport Deployer::promote(const std::string& plugin) {
  const auto turn = take_turn();
  const PoolPlan plan = switcher_.plan();
  const auto found = plan.plugins.find(plugin);
  if (found == plan.plugins.end()) return {.notes{unknown_name("plugin", plugin, names_of(plan.plugins))}};
  if (!found->second.canary) return {.notes{cat("plugin ", quote(plugin), " has no canary")}};
  if (const auto fault = rollback_reason(found->second.canary->stats, found->second.active->stats)) {
    return {.refusals{refusal_line(plugin, "its canary is being rolled back: " + *fault)}};
  }

  const ChangeResult result =
      make({plan.bindings, [&](Proposal& proposal) { proposal.change(plugin, found->second.promoted()); }});
  DeployReport report{.changes = result.changes};
  for (const auto& [name, reason] : result.refusals) report.refusals.push_back(refusal_line(name, reason));
  log_report("canary promoted", report);
  return report;
}

DeployReport Deployer::roll_back(const std::string& plugin) {
  const auto turn = take_turn();
  DeployReport report = undo(plugin, "by `jobdock plugin rollback`");
  if (!report.changes.empty()) log_report("plugin rolled back", report);
  try {
    for (const auto& [sha256, reason] : unshared_) reject_plugin(redis_, sha256, reason);
  } catch (const Outage&) {
    // maintain() sends them again.
  }
  return report;
}

DeployReport Deployer::undo(const std::string& plugin, const std::string& reason) {
  const PoolPlan plan = switcher_.plan();
  const auto found = plan.plugins.find(plugin);
  if (found == plan.plugins.end()) return {.notes{unknown_name("plugin", plugin, names_of(plan.plugins))}};
  const VersionPtr latest = found->second.latest_change();
  if (!latest) return {.notes{cat("plugin ", quote(plugin), " has no earlier version to roll back to")}};

  const ChangeResult result =
      make({.bindings = plan.bindings,
            .edit = [&](Proposal& proposal) { proposal.change(plugin, found->second.rolled_back()); },
            .may_drop_jobs = true});
  DeployReport report{.changes = result.changes, .notes = result.unmet};
  for (const auto& [name, cause] : result.refusals) {
    log_.error("rollback refused", {{"plugin", name}, {"error", cause}});
    report.refusals.push_back(refusal_line(name, "its earlier version cannot serve: " + cause));
  }
  if (report.refusals.empty() && rejections_.emplace(latest->copy->sha256, reason).second) {
    unshared_.emplace(latest->copy->sha256, reason);
  }
  RecentDeploys::Entry entry{std::chrono::system_clock::now(), report};
  if (report.refusals.empty()) {
    const std::string& why = rejections_.at(latest->copy->sha256);
    entry.report.notes.push_back("why: " + why);
    rollbacks_.add(plugin, why);
  }
  const std::scoped_lock lock(mutex_);
  recent_.rollback = std::move(entry);
  return report;
}

bool Deployer::maintain() {
  const std::unique_lock turn(turn_, std::try_to_lock);
  if (!turn) return false;
  bool changed = false;
  for (const auto& [name, deployed] : switcher_.plan().plugins) {
    const auto fault =
        deployed.canary ? rollback_reason(deployed.canary->stats, deployed.active->stats) : std::nullopt;
    if (!fault || undo(name, *fault).changes.empty()) continue;
    log_.error("canary rolled back",
               {{"plugin", name}, {"version", deployed.canary->label()}, {"error", *fault}});
    changed = true;
  }
  if (Clock::now() >= next_retry_) changed |= retry_refused();
  if (!changed && Clock::now() < next_sync_) return false;

  next_sync_ = Clock::now() + sync_interval;
  catalog_.sweep();
  save_plugins();
  changed |= follow_removed_queues();
  if (!sync_rejections()) return changed;
  for (const auto& [name, deployed] : switcher_.plan().plugins) {
    const VersionPtr latest = deployed.latest_change();
    if (!latest || !rejections_.contains(latest->copy->sha256)) continue;
    log_report("plugin rolled back, as on another host", undo(name, ""));
    changed = true;
  }
  return changed;
}

// Returns whether Redis knew of one that this host did not.
bool Deployer::sync_rejections() {
  for (const auto& [sha256, reason] : unshared_) reject_plugin(redis_, sha256, reason);
  unshared_.clear();
  const size_t known = rejections_.size();
  rejections_.merge(read_rejections(redis_));
  return rejections_.size() > known;
}

// A plugin may have failed only because its database was not up yet. The bytes that were refused are tried
// again, and not the file, so that nothing is deployed without a reload.
bool Deployer::retry_refused() {
  const PoolPlan plan = switcher_.plan();
  PluginFiles files;
  for (const auto& [name, refusal] : refused_) {
    if (refusal.copy && !plan.plugins.contains(name) && !rejections_.contains(refusal.copy->sha256))
      files[name] = {refusal.copy};
  }
  ChangeResult result;
  try {
    if (files.empty()) return false;
    result = make({.bindings = plan.bindings,
                   .edit = [&](Proposal& proposal) { proposal.add_files(files, 0); },
                   .is_cancelled = [this] { return stopping_ || waiting_ > 0; }});
  } catch (const Cancelled&) {
    // A command must not wait for a plugin that hangs.
  }
  retry_pause_ = std::min(retry_pause_ * 2, longest_retry_pause);
  next_retry_ = Clock::now() + retry_pause_;
  if (result.changes.empty()) return false;

  log_report("plugin loaded after all", {.changes = result.changes});
  const std::scoped_lock lock(mutex_);
  std::erase_if(refused_, [&](const auto& entry) {
    return files.contains(entry.first) && !result.refusals.contains(entry.first);
  });
  return true;
}

std::unique_lock<std::mutex> Deployer::take_turn() {
  ++waiting_;
  std::unique_lock turn(turn_);
  --waiting_;
  if (stopping_) throw Cancelled();
  return turn;
}

void Deployer::log_report(std::string_view message, const DeployReport& report) const {
  for (const std::string& note : report.notes) log_.warn(note);
  log_.info(message, {{"changes", report.changes.empty() ? "none" : join(report.changes, "; ")}});
}

ByName<Deployer::Refusal> Deployer::refused() const {
  const std::scoped_lock lock(mutex_);
  return refused_;
}

RecentDeploys Deployer::recent() const {
  const std::scoped_lock lock(mutex_);
  return recent_;
}

std::vector<std::filesystem::path> Deployer::plugin_folders() const {
  const std::scoped_lock lock(mutex_);
  return plugin_folders_;
}

}  // namespace jobdock::runner
