#pragma once

#include <string>

namespace webhook {

// Signs requests as the Standard Webhooks specification says, with HMAC-SHA256.
class Signer {
 public:
  // `secret` is "whsec_" and the key in Base64. Throws jobdock::BadSetting.
  explicit Signer(const std::string& secret);

  // The value of the webhook-signature header.
  std::string sign(const std::string& id, const std::string& timestamp, const std::string& body) const;

 private:
  std::string key_;
};

}  // namespace webhook
