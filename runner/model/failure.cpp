#include "model/failure.hpp"

#include <array>

#include "model/ids.hpp"
#include "model/record.hpp"
#include "model/text.hpp"
#include "model/wire.hpp"

namespace jobdock::runner {
namespace {

constexpr uint64_t failure_version = 1;
constexpr std::string_view compensation_suffix = "-f";
constexpr std::string_view cut_mark = "\n[the rest was cut off]";

// In their stored order.
constexpr std::array short_fields{&Failure::key,      &Failure::job_id,   &Failure::job,
                                  &Failure::queue,    &Failure::event,    &Failure::event_id,
                                  &Failure::listener, &Failure::trace_id, &Failure::plugin_version};

}  // namespace

std::string marker_of(const Failure& failure) {
  return cat(failed_marker_prefix, failure.key);
}

std::string compensation_id(std::string_view job_id) {
  return cat(job_id, compensation_suffix);
}

std::string_view undone_job_id(std::string_view compensation_id) {
  if (compensation_id.ends_with(compensation_suffix))
    compensation_id.remove_suffix(compensation_suffix.size());
  return compensation_id;
}

std::string join_errors(std::string own, std::string_view undone) {
  const size_t own_bytes = own.size();
  if (!undone.empty()) own.append(undone_heading).append(undone);
  // An error that quotes the heading must not end there.
  for (size_t at = own.find(undone_heading); at < own_bytes; at = own.find(undone_heading, at)) own[at] = ' ';
  return own;
}

void split_errors(std::string_view joined, Failure& failure) {
  const size_t at = joined.find(undone_heading);
  failure.error = joined.substr(0, at);
  if (at != std::string_view::npos) failure.undone_error = joined.substr(at + undone_heading.size());
}

void cut_data(Failure& failure, size_t limit) {
  const size_t kept = limit - cut_mark.size();
  const std::string note = cat("\nOnly the first ", kept, " of its ", failure.data.size(),
                               " bytes of data are kept: the database's max_allowed_packet takes no more.");
  failure.error = clip(failure.error, max_error_bytes - note.size()) + note;
  failure.data.erase(kept).append(cut_mark);
}

bool is_cut(const Failure& failure) {
  return failure.data.ends_with(cut_mark);
}

Failure unreadable(std::string_view bytes, std::string_view error) {
  const std::string_view note = bytes.size() > max_kept_bytes ? "; only its first 8 MiB are kept" : "";
  return {.key = IdSource().id(),
          .error = clip(cat(error, note), max_error_bytes),
          .data = std::string(bytes.substr(0, max_kept_bytes))};
}

std::string encode_body(const Failure& failure) {
  std::string bytes;
  WireWriter out(bytes);
  for (const auto field : short_fields) out.put_text<1>(failure.*field);
  out.put<2>(failure.attempts).put<1>(failure.compensated).put<1>(failure.dead_letter);
  out.put_text<2>(join_errors(failure.error, failure.undone_error)).put_rest(failure.data);
  return bytes;
}

Failure decode_failure(std::string_view bytes) {
  WireReader in(bytes);
  if (const uint64_t version = in.get<1>(); version != failure_version) {
    throw WireError(cat("its version, ", version, ", is unknown"));
  }
  Failure failure;
  failure.failed_at_ms = in.get<6, int64_t>();
  for (const auto field : short_fields) failure.*field = in.get_text<1>();
  failure.attempts = in.get<2, int>();
  failure.compensated = in.get<1, bool>();
  failure.dead_letter = in.get<1, bool>();
  split_errors(in.get_text<2>(), failure);
  failure.data = in.get_rest();
  return failure;
}

}  // namespace jobdock::runner
