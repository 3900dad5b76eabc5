#include "catalog/trial.hpp"

#include <fcntl.h>

#include "catalog/lineup.hpp"
#include "channel/worker_process.hpp"
#include "model/errors.hpp"
#include "model/ids.hpp"
#include "model/message.hpp"
#include "model/record.hpp"
#include "model/text.hpp"
#include "system/files.hpp"

namespace jobdock::runner {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const Trial& trial, std::string_view reason) {
  throw BadInput(cat("cannot use ", trial.file.string(), ": ", reason));
}

void wait(WorkerProcess& process) {
  Poller poller;
  process.watch(poller);
  poller.watch(process.lane(0).fd(), process.lane(0).has_unsent());
  poller.wait();
  process.lane(0).flush();
  process.update(poller);
}

size_t find_handler(const Trial& trial, const Manifest& manifest) {
  std::vector<std::string_view> jobs;
  for (const Manifest::Handler& handler : manifest.handlers) {
    if (handler.job == trial.job) {
      if (trial.shadow && !handler.supports_shadow)
        refuse(trial, "its handler does not declare supports_shadow");
      return jobs.size();
    }
    jobs.emplace_back(handler.job);
  }
  refuse(trial, unknown_name("job", trial.job, jobs));
}

Outcome run(const Trial& trial, WorkerProcess& process) {
  IdSource ids;
  const std::string id = ids.id();
  const std::string trace_id = ids.trace_id();
  const std::string record = encode_record(
      {.shadow = trial.shadow, .id = id, .job = trial.job, .trace_id = trace_id, .data = trial.data});
  FrameSocket& lane = process.lane(0);
  lane.send(encode(Run{.jobs{{find_handler(trial, *process.manifest()), "", record}}}));
  // The process then ends after this job, and so all that it prints is seen.
  bool hung_up = false;

  std::optional<Outcome> outcome;
  while (!process.ending()) {
    if (!lane.has_unsent() && !std::exchange(hung_up, true)) lane.hang_up();
    wait(process);
    while (const std::optional<std::string_view> frame = lane.receive()) {
      Report report = decode_report(*frame);
      if (report.kind == Report::Kind::log) trial.on_log(report.severity, report.outcome.text);
      if (report.kind == Report::Kind::outcome) outcome = std::move(report.outcome);
    }
  }
  if (process.marks().lane(0).jobs[0].state == Mark::done) return {};
  return outcome.value_or(Outcome{Outcome::Kind::retry, *process.ending()});
}

}  // namespace

Outcome try_plugin(const Trial& trial) {
  check_message({.job = trial.job, .queue = "trial", .data = trial.data});
  // The copy only checks the file. The file itself is loaded, so that a debugger finds its symbols.
  try {
    const ScratchFolder scratch;
    CopyFolder(scratch.path()).copy(trial.file);
  } catch (const std::runtime_error& error) {
    refuse(trial, error.what());
  }

  const LeaseDeadline no_lease(never);
  const Descriptor library = open_file(trial.file, O_RDONLY);
  WorkerProcess process({.hello{fs::canonical(trial.file), 1, {{trial.job, trial.settings}}},
                         .library = library.get(),
                         .directory = fs::current_path(),
                         .title = "trying " + trial.job,
                         .lease = no_lease,
                         .load_timeout = max_duration},
                        trial.on_output);
  while (!process.manifest() && !process.ending()) wait(process);
  if (!process.manifest()) refuse(trial, *process.ending());
  return run(trial, process);
}

}  // namespace jobdock::runner
