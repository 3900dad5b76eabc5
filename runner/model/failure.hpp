// A final failure, on its way from the dead list in Redis to its row in SQL.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace jobdock::runner {

// Of a failure's data: half of MariaDB's default max_allowed_packet, and eight times the largest valid data.
inline constexpr size_t max_kept_bytes = size_t{8} << 20;

struct Failure {
  std::string key;  // names this one failure, so that recording it twice makes one row
  int64_t failed_at_ms = 0;
  std::string job_id;  // empty for a message that never became a job
  std::string job;
  std::string queue;
  std::string event;
  std::string event_id;
  std::string listener;
  std::string trace_id;
  std::string plugin_version;
  std::string error;
  std::string data;  // the whole message, if that could not be read
  int attempts = 0;
  bool compensated = false;
  bool dead_letter = false;
  std::string undone_error;  // a dead letter's: that of the job which it was to undo
};

// Names the failure's row in Redis. The key, unlike the row's id, is unique over all databases, and stays if
// the same failure gets a row again.
inline constexpr std::string_view failed_marker_prefix = "failed:";
std::string marker_of(const Failure& failure);

// The id of a job's on_failure job, and back. It follows from the job's, so a job that is retried by force
// and fails again brings the same on_failure job, which a handler can recognize.
std::string compensation_id(std::string_view job_id);
std::string_view undone_job_id(std::string_view compensation_id);

// The dead list and the table have one field for errors. In it, this heading and the undone error follow
// the failure's own.
inline constexpr std::string_view undone_heading = "\n\nIt was to undo a job that failed with:\n";
std::string join_errors(std::string own, std::string_view undone);
void split_errors(std::string_view joined, Failure& failure);

// Leaves at most `limit` bytes of data, and says so in the error. What is left ends in a way that no message
// can, so that nothing takes it for whole.
void cut_data(Failure& failure, size_t limit);
bool is_cut(const Failure& failure);

// The failure of bytes that are neither a message nor a record.
Failure unreadable(std::string_view bytes, std::string_view error);

// All but the version and the time, which a script puts in front.
std::string encode_body(const Failure& failure);

// Throws WireError if the bytes are no entry of a known version.
Failure decode_failure(std::string_view bytes);

}  // namespace jobdock::runner
