#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/record.hpp"
#include "model/severity.hpp"

namespace jobdock::runner {

// Names a claimed job within its lease and queue. Tokens rise in the order of claiming.
using Token = uint64_t;

// An acknowledgement: what becomes of a held job.
struct Ack {
  // acknowledge.lua knows these letters.
  enum class Kind : char {
    done = 'd',
    discarded = 'x',
    failed = 'f',   // payload: the failure
    later = 'l',    // payload: the record's new body
    back = 'b',     // to the front of its queue
    parked = 'p',   // payload: the job's name
    running = 'r',  // no end: only its status changes
  };

  Kind kind = Kind::done;
  Token token = 0;
  bool ran = false;                // an attempt was made
  const Record* record = nullptr;  // if it is at hand; without it, a job that is done keeps its status
  Millis delay{0};
  std::string payload;
  std::string detail;  // the result or the reason, for its status
  std::string key;     // the idempotency key that it holds
  Millis keep_key{0};  // 0 releases the key
  std::string follow_up_queue;
  std::string follow_up;  // a record's body
  std::vector<std::string> emitted;

  // Its line in the log, with the error that `detail` holds; none if the message is empty.
  std::string_view message;
  Severity severity = Severity::info;
};

// The acks of one call of acknowledge.lua, encoded.
class AckList {
 public:
  void add(const Ack& ack);

  bool empty() const { return count_ == 0; }
  // Whether the script's work has reached its bound.
  bool full() const { return count_ >= 2000 || detailed_count_ >= 250 || bytes() >= (512U << 10); }

 private:
  friend class QueueSession;

  size_t bytes() const { return done_.size() + others_.size() + record_bytes_; }

  void add_done(const Ack& ack, const Record& record);
  void add_other(const Ack& ack);

  std::string simply_done_;
  std::string done_;  // with a status or a key
  std::string others_;
  size_t count_ = 0;
  size_t detailed_count_ = 0;
  size_t record_bytes_ = 0;  // that the script will read
};

}  // namespace jobdock::runner
