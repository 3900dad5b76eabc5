#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <vector>

#include "demo/http.hpp"

namespace demo {

// Plays an outside service, the SMS gateway or the ERP, as slow or as broken as it is told to be.
//
//   POST /behaviour {"delay_ms": 0, "status": 200}   changes how it answers
//   GET  /                                           counts what it has accepted, and shows the last
//   POST anything else                               a request to the service
class StandIn {
 public:
  struct Behaviour {
    std::chrono::milliseconds delay{0};
    int status = 200;
  };

  StandIn();
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn();

  std::string origin() const { return server_.origin(); }

  // Also applies to the requests that are waiting now.
  void behave(Behaviour behaviour);

  // The requests that it answered with a 2xx, repeats included.
  std::vector<Request> accepted() const;
  // How many requests are waiting for their answer.
  int waiting() const;

 private:
  Reply route(const Request& request);
  Reply serve(const Request& request);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Behaviour behaviour_;
  std::vector<Request> accepted_;
  int waiting_ = 0;
  Server server_;  // last, as its threads use all of the above
};

}  // namespace demo
