#include "redis/pipeline.hpp"

#include "model/text.hpp"

namespace jobdock::runner {

void Pipeline::prepare_wait(Poller& poller) const {
  if (!link_) return;
  poller.add(link_->connection->fd(), link_->connection->has_unsent());
  if (!unanswered_.empty()) poller.wake_by(deadline_);
}

void Pipeline::receive(const Poller& poller) {
  if (connecting_.valid() && connecting_.wait_for(Millis(0)) == std::future_status::ready)
    finish_connecting();
  if (generation_ && *generation_ != redis_.generation()) throw Relocated();
  if (!link_) return;

  Connection& connection = *link_->connection;
  if (!poller.ready(connection.fd())) {
    if (!unanswered_.empty() && Clock::now() >= deadline_ && !connection.has_input())
      throw Outage(cat("cannot reach Redis at ", link_->name, ": Timeout"));
  } else if (unanswered_.empty() && !on_message_) {
    // Redis has closed an idle connection, and no call is in doubt.
    link_.reset();
  } else {
    deadline_ = Clock::now() + Connection::timeout;
    while (std::optional<Reply> reply = connection.try_receive()) {
      deliver(std::move(*reply));
      if (!connection.has_buffered_input()) break;
    }
  }
}

void Pipeline::deliver(Reply reply) {
  if (on_message_ && reply.list.size() == 3 && reply[0].text == "message") return on_message_(reply[1].text);
  if (unanswered_.empty()) throw Outage(cat("Redis at ", link_->name, " has answered unasked: ", reply.text));
  Call call = std::move(unanswered_.front());
  unanswered_.pop_front();

  if (call.script != nullptr && is_error(reply, "NOSCRIPT")) {
    std::exchange(call.script, nullptr)->include_in(call.words);
    return post(std::move(call));
  }
  // Connecting anew finds the node, and starts a new generation.
  if (is_error(reply, "MOVED")) throw Relocated();
  if (is_error(reply, "READONLY")) {
    redis_.next_generation();
    accept(reply);
  }
  call.on_reply(std::move(reply));
}

void Pipeline::flush() {
  if (!link_) {
    if (!unsent_.empty() && !connecting_.valid()) start_connecting();
    return;
  }
  for (; !unsent_.empty(); unsent_.pop_front()) {
    Call& call = unsent_.front();
    if (call.script != nullptr) call.words = redis_.command_for(*link_, *call.script, std::move(call.words));
    post(std::move(call));
  }
  link_->connection->flush();
}

void Pipeline::post(Call call) {
  if (unanswered_.empty()) deadline_ = Clock::now() + Connection::timeout;
  link_->connection->post(call.words);
  unanswered_.push_back(std::move(call));
}

void Pipeline::start_connecting() {
  const auto task = std::make_shared<std::packaged_task<Link()>>([this] { return redis_.connect(); });
  const auto connect = [this, task] {
    (*task)();
    wakeup_.notify();
  };
  std::future<Link> result = task->get_future();
  try {
    connector_ = std::jthread(connect);
  } catch (const std::system_error&) {
    // No thread is to be had, and outcomes must still get through.
    connect();
  }
  connecting_ = std::move(result);
}

void Pipeline::finish_connecting() {
  connector_ = {};
  link_ = connecting_.get();
  if (!generation_) generation_ = link_->generation;
}

void Pipeline::close() {
  unsent_.clear();
  unanswered_.clear();
  link_.reset();
  generation_.reset();
}

}  // namespace jobdock::runner
