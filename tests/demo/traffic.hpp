#pragma once

#include <cstdint>
#include <deque>
#include <random>

#include "demo/stage.hpp"

namespace demo {

// Customers who keep coming, in waves, so that the dashboard has something to show. They put up with
// whatever is done to the queues meanwhile.
class Traffic {
 public:
  // Makes the stand-ins about as slow as real services.
  explicit Traffic(Stage& stage);

  // A second's worth of customers place orders, and those whose orders exist by now pay.
  void step();

 private:
  Client shop_;
  std::minstd_rand random_{std::random_device()()};
  int64_t seconds_ = 0;
  std::deque<int64_t> unpaid_;
};

}  // namespace demo
