#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <vector>

#include "demo/json_http.hpp"

namespace demo {

// Plays an outside service, the SMS gateway or the ERP, as slow or as broken as it is told to be.
//
//   POST /behaviour {"delay_ms": 0, "status": 200}   changes how it answers
//   GET  /                                           counts what it has accepted, and shows the last
//   POST anything else                               a request to the service
class StandInService {
 public:
  struct Behaviour {
    std::chrono::milliseconds delay{0};
    int status = 200;
  };

  StandInService();
  StandInService(const StandInService&) = delete;
  StandInService& operator=(const StandInService&) = delete;
  ~StandInService();

  std::string origin() const { return server_.url(); }

  // Also applies to the requests that are waiting now.
  void behave(Behaviour behaviour);

  // The requests that it answered with a 2xx, repeats included.
  std::vector<HttpRequest> accepted() const;
  // How many requests are waiting for their answer.
  int waiting() const;
  // Those that it has refused so far.
  int refused() const;

 private:
  JsonReply route(const HttpRequest& request);
  JsonReply serve(const HttpRequest& request);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Behaviour behaviour_;
  std::vector<HttpRequest> accepted_;
  int waiting_ = 0;
  int refused_ = 0;
  JsonServer server_;  // last, as its threads use all of the above
};

}  // namespace demo
