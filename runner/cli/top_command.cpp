#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <thread>
#include <tuple>

#include "admin/rates.hpp"
#include "cli/commands.hpp"
#include "cli/servers.hpp"
#include "cli/terminal.hpp"
#include "model/text.hpp"
#include "monitor/codec.hpp"

namespace jobdock::runner {
namespace {

using enum TextTable::Align;

constexpr std::string_view clear_screen = "\x1b[H\x1b[J";
// Two titles, the summary, three blank lines, what was left out, and the cursor's line.
constexpr size_t frame_lines = 8;

struct Snapshot {
  Rates rates;
  std::vector<Incident> incidents;
};

std::string per_second(double rate) {
  return decimal(rate, rate < 100 ? 1 : 0);
}

std::string percent(double share) {
  return share == 0 ? "" : decimal(share * 100, 1) + "%";
}

std::string mean_time(double millis) {
  return millis < 10 ? decimal(millis, 3) + "ms" : rough_duration(std::llround(millis));
}

std::string time_to_drain(const QueueRates& queue) {
  using enum QueueRates::Trend;
  switch (queue.trend()) {
    case paused: return "paused";
    case no_host: return "no host";
    case draining: return rough_duration(queue.drain_ms().value_or(0));
    case steady:
    case growing: return "not shrinking";
    case keeping_up: break;
  }
  return "";
}

// Counts rows against the lines that there are for them.
struct Room {
  bool take() {
    const bool fits = lines > 0;
    if (fits) --lines;
    if (!fits) ++left_out;
    return fits;
  }

  size_t lines;
  size_t left_out = 0;
};

void print_queues(const std::vector<QueueRates>& queues, Room& room) {
  TextTable table({{"QUEUE"},
                   {"DEPTH", right},
                   {"RUNNING", right},
                   {"WORKERS", right},
                   {"IN/S", right},
                   {"OUT/S", right},
                   {"RETRYING", right},
                   {"FAILING", right},
                   {"OLDEST", right},
                   {"DRAINS IN"}});
  for (const QueueRates& queue : queues) {
    if (!room.take()) continue;
    const QueueFigures& figures = queue.figures;
    table.add({figures.name, cat(figures.depth()), cat(figures.running), cat(queue.workers),
               per_second(queue.throughput.rate_in()), per_second(queue.throughput.rate_out()),
               cat(figures.retrying), percent(queue.throughput.failure_rate()),
               figures.oldest_ms == 0 ? "" : rough_duration(figures.oldest_ms), time_to_drain(queue)});
  }
  print_line("");
  table.flush();
}

void print_jobs(const std::vector<QueueRates>& queues, Room& room) {
  TextTable table({{"JOB"},
                   {"QUEUE"},
                   {"ATTEMPTS/S", right},
                   {"FAILING", right},
                   {"MEAN WAIT", right},
                   {"MEAN RUN", right}});
  for (const QueueRates& queue : queues) {
    for (const auto& [name, job] : queue.jobs) {
      if (!room.take()) continue;
      table.add({name, queue.figures.name, per_second(job.attempts), percent(job.failure_rate()),
                 mean_time(job.mean_wait_ms()), mean_time(job.mean_run_ms())});
    }
  }
  print_line("");
  table.flush();
}

void print_snapshot(Snapshot snapshot, size_t lines) {
  Room room{lines};
  Rates& rates = snapshot.rates;
  print_line(cat(plural(rates.hosts, "host"), "; inbox: ", plural(rates.inbox.figures.depth(), "message"),
                 ", ", per_second(rates.inbox.throughput.rate_in()), "/s in"));
  for (const Incident& incident : snapshot.incidents) {
    if (room.take()) print_line(printable(cat("ALERT ", incident.rule, ": ", incident.text)));
  }
  size_t jobs = 0;
  for (const QueueRates& queue : rates.queues) jobs += queue.jobs.size();
  const size_t kept_for_jobs = std::min(jobs, room.lines / 3);
  room.lines -= kept_for_jobs;
  // Rows that keep their place are easier to follow, so the busiest come first only if not all fit.
  if (rates.queues.size() > room.lines) {
    std::ranges::stable_sort(rates.queues, std::greater(), [](const QueueRates& queue) {
      return std::tuple(queue.figures.depth(), queue.figures.retrying, queue.throughput.ended);
    });
  }
  print_queues(rates.queues, room);
  room.lines += kept_for_jobs;
  if (jobs > 0) print_jobs(rates.queues, room);
  if (room.left_out > 0) print_line(cat("and ", room.left_out, " more; `jobdock top | cat` shows all"));
}

size_t lines_for_rows() {
  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return std::max<size_t>(size.ws_row == 0 ? 24 : size.ws_row, frame_lines + 1) - frame_lines;
}

Snapshot take_snapshot(Servers& servers) {
  return {read_rates(servers.redis(), servers.routes()), open_incidents(servers.redis())};
}

ExitCode show_top(const Arguments& arguments) {
  Servers servers(arguments);
  if (arguments.json()) {
    print_line(to_json(read_rates(servers.redis(), servers.routes())));
    return ExitCode::success;
  }
  if (isatty(STDOUT_FILENO) == 0) {
    print_snapshot(take_snapshot(servers), std::numeric_limits<size_t>::max());
    return ExitCode::success;
  }
  // It changes no mode of the terminal, so Ctrl-C may simply end the process.
  for (;; std::this_thread::sleep_for(std::chrono::seconds(1))) {
    try {
      Snapshot snapshot = take_snapshot(servers);
      print(clear_screen);
      print_snapshot(std::move(snapshot), lines_for_rows());
    } catch (const Outage& error) {
      print_line(cat(clear_screen, printable_lines(error.what(), ""), "\ntrying again each second"));
    }
  }
}

}  // namespace

Command top_command() {
  return {"top",
          "Show the queues' and jobs' rates, live on a terminal and once in a pipe",
          {},
          {"jobdock top", "jobdock top --json"},
          show_top};
}

}  // namespace jobdock::runner
