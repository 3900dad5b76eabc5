#include "demo/stand_in_service.hpp"

namespace demo {

StandInService::StandInService() : server_([this](const HttpRequest& request) { return route(request); }) {}

StandInService::~StandInService() {
  behave({.status = 503});  // lets go of the server's threads
}

void StandInService::behave(Behaviour behaviour) {
  const std::scoped_lock lock(mutex_);
  behaviour_ = behaviour;
  changed_.notify_all();
}

std::vector<HttpRequest> StandInService::accepted() const {
  const std::scoped_lock lock(mutex_);
  return accepted_;
}

int StandInService::waiting() const {
  const std::scoped_lock lock(mutex_);
  return waiting_;
}

int StandInService::refused() const {
  const std::scoped_lock lock(mutex_);
  return refused_;
}

JsonReply StandInService::route(const HttpRequest& request) {
  if (request.method == "GET") {
    const std::scoped_lock lock(mutex_);
    const std::string last = accepted_.empty() ? "null" : accepted_.back().body;
    return {200, {{"accepted", accepted_.size()}, {"last", nlohmann::json::parse(last)}}};
  }

  const auto body = nlohmann::json::parse(request.body);
  if (request.target != "/behaviour") return serve(request);

  const int delay_ms = body.value("delay_ms", 0);
  const int status = body.value("status", 200);
  if (delay_ms < 0 || status < 200 || status > 599) {
    return problem(400, "delay_ms must be 0 or more, and status from 200 to 599");
  }
  behave({std::chrono::milliseconds(delay_ms), status});
  return {200, {{"delay_ms", delay_ms}, {"status", status}}};
}

JsonReply StandInService::serve(const HttpRequest& request) {
  const auto arrival = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  ++waiting_;
  while (std::chrono::steady_clock::now() < arrival + behaviour_.delay) {
    changed_.wait_until(lock, arrival + behaviour_.delay);
  }
  --waiting_;
  if (behaviour_.status / 100 != 2) {
    ++refused_;
    return problem(behaviour_.status, "told to refuse");
  }
  accepted_.push_back(request);
  return {behaviour_.status, {{"accepted", true}}};
}

}  // namespace demo
