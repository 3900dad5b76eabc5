#include "webhook/signer.hpp"

#include <Poco/Base64Decoder.h>
#include <Poco/Base64Encoder.h>
#include <Poco/StreamCopier.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <jobdock/settings.hpp>
#include <sstream>
#include <stdexcept>
#include <string_view>

namespace webhook {
namespace {

constexpr std::string_view secret_prefix = "whsec_";
constexpr size_t min_key_bytes = 24;

std::string to_base64(const std::string& bytes) {
  std::ostringstream out;
  Poco::Base64Encoder encoder(out);
  encoder.rdbuf()->setLineLength(0);
  encoder << bytes;
  encoder.close();
  return out.str();
}

// Stops at the first byte that is not Base64.
std::string from_base64(const std::string& text) {
  std::istringstream in(text);
  Poco::Base64Decoder decoder(in);
  std::string bytes;
  Poco::StreamCopier::copyToString(decoder, bytes);
  return bytes;
}

}  // namespace

Signer::Signer(const std::string& secret) {
  const std::string encoded = secret.starts_with(secret_prefix) ? secret.substr(secret_prefix.size()) : "";
  key_ = from_base64(encoded);
  if (key_.size() < min_key_bytes || to_base64(key_) != encoded) {
    throw jobdock::BadSetting("secret", R"(must be "whsec_" and at least 24 bytes in Base64; make one with )"
                                        "`echo whsec_$(openssl rand -base64 32)`");
  }
}

std::string Signer::sign(const std::string& id, const std::string& timestamp, const std::string& body) const {
  const std::string content = id + "." + timestamp + "." + body;
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  if (HMAC(EVP_sha256(), key_.data(), static_cast<int>(key_.size()),
           reinterpret_cast<const unsigned char*>(content.data()), content.size(),
           reinterpret_cast<unsigned char*>(digest.data()), nullptr) == nullptr) {
    throw std::runtime_error("OpenSSL cannot sign the request");
  }
  return "v1," + to_base64(digest);
}

}  // namespace webhook
