#include "store/acks.hpp"

#include "model/wire.hpp"

namespace jobdock::runner {

void AckList::add(const Ack& ack) {
  ++count_;
  const Record record = ack.record != nullptr ? *ack.record : Record();
  if (ack.kind != Ack::Kind::done || !ack.emitted.empty()) {
    record_bytes_ += record.data.size();
    add_other(ack);
  } else if (record.track > Millis(0) || !ack.key.empty()) {
    add_done(ack, record);
  } else {
    WireWriter(simply_done_).put<6>(ack.token);
  }
}

void AckList::add_done(const Ack& ack, const Record& record) {
  ++detailed_count_;
  WireWriter out(done_);
  out.put<6>(ack.token).put_text<2>(ack.key).put<6>(ack.keep_key.count());
  out.put_text<1>(record.event).put_text<1>(record.event_id).put_text<1>(record.listener);
  out.put<6>(record.track.count()).put<2>(record.attempts + (ack.ran ? 1 : 0)).put_text<4>(ack.detail);
}

void AckList::add_other(const Ack& ack) {
  ++detailed_count_;
  WireWriter out(others_);
  out.put<1>(static_cast<char>(ack.kind)).put<6>(ack.token).put<1>(ack.ran).put<6>(ack.delay.count());
  out.put_text<2>(ack.key).put<6>(ack.keep_key.count());
  out.put_text<4>(ack.payload).put_text<4>(ack.detail);
  out.put_text<1>(ack.follow_up_queue).put_text<4>(ack.follow_up).put<4>(ack.emitted.size());
  for (const std::string& message : ack.emitted) out.put_text<4>(message);
}

}  // namespace jobdock::runner
