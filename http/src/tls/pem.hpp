// Reading PEM text. Thread-safe. Each throws Failure (BadSetting) that starts with `what`.
#pragma once

#include <openssl/x509.h>

#include <memory>
#include <string>
#include <vector>

namespace rootward::http {

using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using PrivateKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

std::vector<Certificate> read_certificates(const std::string& pem, const std::string& what);
PrivateKey read_key(const std::string& pem, const std::string& what);

}  // namespace rootward::http
