// The OpenSSL calls that the client, the server and pki.cpp share. Thread-safe.
#pragma once

#include <openssl/x509.h>

#include <cerrno>
#include <memory>
#include <string>
#include <vector>

namespace rootward::http {

using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using PrivateKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

// Each reads PEM text, and throws a Failure (BadSetting) that starts with `what`.
std::vector<Certificate> read_certificates(const std::string& pem, const std::string& what);
PrivateKey read_key(const std::string& pem, const std::string& what);

// Has a TLS session read and write `socket`, which must outlive it. Throws Failure.
void attach_socket(SSL* session, const int* socket);

inline bool would_block() {
  return errno == EAGAIN || errno == EINTR;
}

}  // namespace rootward::http
