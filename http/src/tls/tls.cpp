#include "rootward/http/tls.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <vector>

#include "pem.hpp"
#include "rootward/http/failure.hpp"

namespace rootward::http {
namespace {

[[noreturn]] void reject_tls(const std::string& why) {
  ERR_clear_error();
  throw bad_setting(why);
}

auto reader_of(const std::string& pem) {
  return std::unique_ptr<BIO, decltype(&BIO_free)>(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
}

// Without it, OpenSSL would prompt on the terminal.
int no_password(char*, int, int, void*) {
  return -1;
}

void use_identity(SSL_CTX* context, const KeyPair& identity, const std::string& owner) {
  const auto chain = read_certificates(identity.certificate_pem, "the " + owner + " certificate");
  if (SSL_CTX_use_certificate(context, chain.front().get()) != 1) {
    reject_tls("the " + owner + " certificate cannot be used: " + take_tls_error());
  }
  for (std::size_t i = 1; i < chain.size(); ++i) SSL_CTX_add1_chain_cert(context, chain[i].get());

  const PrivateKey key = read_key(identity.key_pem, "the " + owner + " key");
  if (SSL_CTX_use_PrivateKey(context, key.get()) != 1 || SSL_CTX_check_private_key(context) != 1) {
    reject_tls("the " + owner + " key does not belong to its certificate");
  }
}

std::shared_ptr<SSL_CTX> new_context(const SSL_METHOD* method) {
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(method), SSL_CTX_free);
  if (!context) reject_tls("cannot set up TLS: " + take_tls_error());
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  return context;
}

}  // namespace

std::vector<Certificate> read_certificates(const std::string& pem, const std::string& what) {
  const auto reader = reader_of(pem);
  std::vector<Certificate> all;
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, no_password, nullptr)) {
    all.emplace_back(next, X509_free);
  }
  if (all.empty()) reject_tls(what + " holds no PEM certificate");
  ERR_clear_error();  // the end of the text counts as one
  return all;
}

PrivateKey read_key(const std::string& pem, const std::string& what) {
  PrivateKey key(PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, no_password, nullptr),
                 EVP_PKEY_free);
  if (!key) reject_tls(what + " is not an unencrypted PEM private key");
  return key;
}

TlsContext TlsContext::client(const ClientTlsOptions& options) {
  auto context = new_context(TLS_client_method());
  SSL_CTX_set_read_ahead(context.get(), 1);  // one system call a record instead of two
  SSL_CTX_set_default_read_buffer_len(context.get(), std::size_t{64} << 10);
  // HTTP's own framing shows a cut-off answer.
  SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_verify(context.get(), options.verify ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
  X509_STORE* trusted = SSL_CTX_get_cert_store(context.get());
  if (!options.ca_pem.empty()) {
    for (const Certificate& authority : read_certificates(options.ca_pem, "the CA bundle")) {
      // OpenSSL parses extensions on first use. Do it now, before handshakes share the certificate.
      X509_check_purpose(authority.get(), -1, 0);
      X509_STORE_add_cert(trusted, authority.get());
    }
    // Like Go, trust a bundle that lacks the root.
    X509_STORE_set_flags(trusted, X509_V_FLAG_PARTIAL_CHAIN);
  } else if (options.verify) {
    SSL_CTX_set_default_verify_paths(context.get());
  }
  if (!options.identity.certificate_pem.empty()) {
    use_identity(context.get(), options.identity, "client");
  }
  return TlsContext(std::move(context));
}

TlsContext TlsContext::server(const KeyPair& identity) {
  auto context = new_context(TLS_server_method());
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  use_identity(context.get(), identity, "serving");
  return TlsContext(std::move(context));
}

std::string take_tls_error() {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown TLS error";
}

}  // namespace rootward::http
