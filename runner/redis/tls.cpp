#include "redis/tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <cerrno>
#include <system_error>

#include "model/text.hpp"

namespace jobdock::runner {
namespace {

// Of this thread's oldest error, which is the cause of the others.
std::string take_reason() {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return std::generic_category().message(ERR_GET_REASON(error));
  const char* reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "unknown error";
}

void check_file(int result, std::string_view option, const std::filesystem::path& file) {
  if (result != 1)
    throw TlsError(cat("the ", option, " ", file.string(), " cannot be used: ", take_reason()));
}

SSL* new_session(const TlsFiles& files) {
  ERR_clear_error();
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> owner(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX* context = owner.get();
  if (context == nullptr) throw TlsError(take_reason());
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  // Redis's replies say where they end, so a cut one shows anyway.
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
  // For an encrypted key, OpenSSL would ask on the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  if (files.ca.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else {
    check_file(SSL_CTX_load_verify_file(context, files.ca.c_str()), "ca", files.ca);
  }
  if (!files.cert.empty()) {
    check_file(SSL_CTX_use_certificate_chain_file(context, files.cert.c_str()), "cert", files.cert);
    check_file(SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM), "key", files.key);
  }
  SSL* session = SSL_new(context);
  if (session == nullptr) throw TlsError(take_reason());
  return session;
}

std::string explain(SSL* session, int error, int system_error) {
  if (const long verdict = SSL_get_verify_result(session); verdict != X509_V_OK) {
    ERR_clear_error();
    return cat(
        "its certificate is refused: ", X509_verify_cert_error_string(verdict),
        "; the URL needs a host that the certificate names, and ?ca=FILE for an authority of your own");
  }
  if (error == SSL_ERROR_SSL) return "TLS failed: " + take_reason();
  if (error == SSL_ERROR_ZERO_RETURN || system_error == 0) return "the TLS connection was closed";
  if (system_error != EAGAIN) return std::generic_category().message(system_error);
  return SSL_is_init_finished(session) == 1 ? "Timeout"
                                            : "Timeout in the TLS handshake; is this its TLS port?";
}

// Repeats a call that a signal interrupts.
template <class Call>
void complete(SSL* session, Call call) {
  while (true) {
    ERR_clear_error();
    errno = 0;
    const int result = call();
    if (result == 1) return;
    const int system_error = errno;
    const int error = SSL_get_error(session, result);
    if (system_error == EINTR && (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE)) continue;
    throw TlsError(explain(session, error, system_error));
  }
}

}  // namespace

Tls::Tls(int socket, const std::string& host, const TlsFiles& files)
    : session_(new_session(files), SSL_free) {
  SSL* session = session_.get();
  // An address is checked against the certificate's addresses, and may not be sent as the server's name.
  const bool is_named =
      X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) == 1 ||
      (SSL_set1_host(session, host.c_str()) == 1 && SSL_set_tlsext_host_name(session, host.c_str()) == 1);
  if (!is_named || SSL_set_fd(session, socket) != 1) throw TlsError(take_reason());
  complete(session, [&] { return SSL_connect(session); });
}

// Writing to a closed socket raises SIGPIPE, which Poco's library blocks as it loads.
void Tls::send(std::string_view bytes) {
  size_t sent = 0;
  complete(session_.get(), [&] { return SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &sent); });
}

size_t Tls::receive(char* buffer, size_t size) {
  size_t received = 0;
  complete(session_.get(), [&] { return SSL_read_ex(session_.get(), buffer, size, &received); });
  return received;
}

bool Tls::has_buffered_input() const {
  return SSL_pending(session_.get()) > 0;
}

}  // namespace jobdock::runner
