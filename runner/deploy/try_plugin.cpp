#include "deploy/try_plugin.hpp"

#include <fcntl.h>

#include "channel/worker_process.hpp"
#include "model/errors.hpp"
#include "model/ids.hpp"
#include "model/message.hpp"
#include "model/record.hpp"
#include "model/text.hpp"
#include "pool/plugin_set.hpp"
#include "system/files.hpp"

namespace jobdock::runner {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const TryRequest& request, std::string_view reason) {
  throw BadInput(cat("cannot use ", request.file.string(), ": ", reason));
}

void wait(WorkerProcess& process) {
  Poller poller;
  process.prepare_wait(poller);
  poller.add(process.worker(0).fd(), process.worker(0).has_unsent());
  poller.wait();
  process.worker(0).flush();
  process.update(poller);
}

size_t find_handler(const TryRequest& request, const Manifest& manifest) {
  std::vector<std::string_view> jobs;
  for (const Manifest::Handler& handler : manifest.handlers) {
    if (handler.job == request.job) {
      if (request.shadow && !handler.supports_shadow)
        refuse(request, "its handler does not declare supports_shadow");
      return jobs.size();
    }
    jobs.emplace_back(handler.job);
  }
  refuse(request, unknown_name("job", request.job, jobs));
}

Outcome run(const TryRequest& request, WorkerProcess& process) {
  IdSource ids;
  const std::string id = ids.id();
  const std::string trace_id = ids.trace_id();
  const std::string record = encode_record(
      {.shadow = request.shadow, .id = id, .job = request.job, .trace_id = trace_id, .data = request.data});
  FrameSocket& worker = process.worker(0);
  worker.send(encode(Assignment{.jobs{{find_handler(request, *process.manifest()), "", record}}}));
  // The process then ends after this job, and so all that it prints is seen.
  bool hung_up = false;

  std::optional<Outcome> outcome;
  while (!process.ending()) {
    if (!worker.has_unsent() && !std::exchange(hung_up, true)) worker.hang_up();
    wait(process);
    while (const std::optional<std::string_view> frame = worker.receive()) {
      Report report = decode_report(*frame);
      if (report.kind == Report::Kind::log) request.on_log(report.severity, report.outcome.text);
      const std::string& name = report.outcome.text;
      if (report.kind == Report::Kind::count)
        request.on_log(Severity::debug, cat("it counted ", quote(name), ": ", report.amount));
      if (report.kind == Report::Kind::timing)
        request.on_log(Severity::debug, cat("it timed ", quote(name), ": ",
                                            decimal(static_cast<double>(report.amount) / 1e6, 3), " ms"));
      if (report.kind == Report::Kind::outcome) outcome = std::move(report.outcome);
    }
  }
  if (process.shared().worker(0).jobs[0].state == SharedJob::done) return {};
  return outcome.value_or(Outcome{Outcome::Kind::retry, *process.ending()});
}

}  // namespace

Outcome try_plugin(const TryRequest& request) {
  check_message({.job = request.job, .queue = "trial", .data = request.data});
  // The copy only checks the file. The file itself is loaded, so that a debugger finds its symbols.
  try {
    const ScratchFolder scratch;
    CopyFolder(scratch.path()).copy(request.file);
  } catch (const std::runtime_error& error) {
    refuse(request, error.what());
  }

  const LeaseDeadline no_lease(never);
  const Descriptor library = open_file(request.file, O_RDONLY);
  WorkerProcess process(
      {.load{fs::canonical(request.file), 1, {{request.job, request.settings, request.job}}},
       .library = library.get(),
       .directory = fs::current_path(),
       .title = "trying " + request.job,
       .lease = no_lease,
       .load_timeout = max_duration},
      request.on_output);
  while (!process.manifest() && !process.ending()) wait(process);
  if (!process.manifest()) refuse(request, *process.ending());
  return run(request, process);
}

}  // namespace jobdock::runner
