// TLS settings, built once and shared by connections. Immutable, so safe on any thread.
#pragma once

#include <memory>
#include <string>

struct ssl_ctx_st;

namespace rootward::http {

struct KeyPair {
  std::string certificate_pem{};  // the leaf first, then any intermediates
  std::string key_pem{};

  bool operator==(const KeyPair&) const = default;
};

struct ClientTlsOptions {
  std::string ca_pem{};  // empty: the system's roots
  KeyPair identity{};    // empty: no client certificate
  bool verify = true;
};

class TlsContext {
 public:
  static TlsContext client(const ClientTlsOptions& options);
  static TlsContext server(const KeyPair& identity);

  ssl_ctx_st* native() const { return context_.get(); }

 private:
  explicit TlsContext(std::shared_ptr<ssl_ctx_st> context) : context_(std::move(context)) {}
  std::shared_ptr<ssl_ctx_st> context_;
};

// Empties this thread's OpenSSL error queue and returns its first reason.
std::string take_tls_error();

}  // namespace rootward::http
