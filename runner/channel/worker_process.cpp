#include "channel/worker_process.hpp"

#include <fcntl.h>

#include "model/record.hpp"
#include "model/text.hpp"
#include "model/wire.hpp"
#include "system/descriptor_limit.hpp"
#include "system/files.hpp"

namespace jobdock::runner {
namespace {

namespace fs = std::filesystem;

struct WorkerProgram {
  fs::path path = program_directory() / "jobdock-worker";
  Descriptor file = open_file(path, O_PATH);
};

// It is kept open, so that an upgrade or a pruned release folder does not take it from a running host.
const WorkerProgram& worker_program() {
  static const WorkerProgram program;
  return program;
}

std::string path_of(WorkerDescriptor inherited) {
  return cat("/proc/self/fd/", static_cast<int>(inherited));
}

}  // namespace

WorkerProcess::WorkerProcess(const Launch& launch, LineReader::OnLine on_output)
    : marks_(launch.hello.lanes),
      on_output_(std::move(on_output)),
      load_timeout_(launch.load_timeout),
      load_deadline_(Clock::now() + load_timeout_) {
  DescriptorPair output = make_pipe();
  DescriptorPair control = make_socket_pair();
  // In the order of WorkerDescriptor, after stdout and stderr.
  std::vector<int> inherited{output.theirs.get(), output.theirs.get(), control.theirs.get(),
                             marks_.fd(),         launch.lease.fd(),   worker_program().file.get(),
                             launch.library};
  std::vector<Descriptor> their_lanes;
  for (int index = 0; index < launch.hello.lanes; ++index) {
    DescriptorPair pair = make_socket_pair();
    lanes_.emplace_back(std::move(pair.ours));
    inherited.push_back(their_lanes.emplace_back(std::move(pair.theirs)).get());
  }
  if (is_spare_descriptor(inherited.back() + launch.descriptors_to_leave)) throw_descriptor_limit();
  process_.emplace(Process::Launch{.arguments = {worker_program().path, launch.title},
                                   .directory = launch.directory,
                                   .descriptors = inherited,
                                   .own_session = true,
                                   .program = path_of(program_fd)});
  marks_.close_fd();
  output_.emplace(std::move(output.ours));
  // By its name where it still has one, which backtraces and debuggers show.
  Hello hello = launch.hello;
  if (std::error_code gone; !fs::exists(hello.library, gone)) hello.library = path_of(library_fd);
  control_.emplace(std::move(control.ours)).send(encode(hello));
}

void WorkerProcess::watch(Poller& poller) const {
  poller.watch(process_->fd());
  poller.watch(output_->fd());
  if (manifest_ || !refusal_.empty()) return;
  poller.watch(control_->fd(), control_->has_unsent());
  poller.wake_by(load_deadline_);
}

void WorkerProcess::update(const Poller& poller) {
  if (ending_) return;
  if (poller.ready(output_->fd())) output_->read(on_output_);
  if (!manifest_ && refusal_.empty()) read_welcome();
  if (!poller.ready(process_->fd())) return;

  const std::optional<std::string> how = process_->ending();
  if (!how) return;
  output_->finish(on_output_);
  if (manifest_) {
    ending_ = "its worker process " + *how;
  } else {
    ending_ = refusal_.empty() ? cat("it crashed while loading: its worker process ", *how) : refusal_;
  }
}

void WorkerProcess::read_welcome() {
  try {
    control_->flush();
    if (const std::optional<std::string_view> frame = control_->receive()) {
      Welcome welcome = decode_welcome(*frame);
      lacked_resources_ = welcome.lacks_resources;
      if (!welcome.refusal.empty()) return refuse(clip(welcome.refusal, max_error_bytes));
      manifest_ = std::move(welcome.manifest);
    } else if (Clock::now() >= load_deadline_) {
      refuse(cat("it hung while loading: it timed out after ", format_duration(load_timeout_)));
    }
  } catch (const WireError&) {
    refuse("it wrote to a descriptor that is not its own");
  }
}

void WorkerProcess::refuse(std::string reason) {
  refusal_ = std::move(reason);
  kill();
}

void WorkerProcess::kill() {
  marks_.process().is_being_killed = true;
  process_->kill();
}

}  // namespace jobdock::runner
