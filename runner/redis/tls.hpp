#pragma once

#include <openssl/types.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "config/address.hpp"

namespace jobdock::runner {

struct TlsError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The client's end of TLS 1.2 or later, over a blocking socket that outlives it. Calls throw TlsError.
class Tls {
 public:
  // Shakes hands, and accepts only a trusted certificate for `host`. Each session reads the files anew, so
  // that they can be replaced while the program runs.
  Tls(int socket, const std::string& host, const TlsFiles& files);

  void send(std::string_view bytes);
  size_t receive(char* buffer, size_t size);
  bool has_buffered_input() const;

 private:
  std::unique_ptr<SSL, void (*)(SSL*)> session_;
};

}  // namespace jobdock::runner
