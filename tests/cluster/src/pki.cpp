#include "pki.hpp"

#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <cstdint>
#include <memory>

#include "rootward/kube/detail/strings.hpp"
#include "rootward/kube/error.hpp"

namespace rootward::testing {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

void check(bool succeeded) {
  if (succeeded) return;
  throw Error(ErrorCode::BadInput, "cannot make a certificate: " + http::take_tls_error());
}

template <class T>
Owned<T> own(T* pointer, void (*release)(T*)) {
  check(pointer != nullptr);
  return {pointer, release};
}

Owned<BIO> reader(const std::string& pem) {
  return own(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free_all);
}

Owned<EVP_PKEY> read_key(const std::string& pem) {
  return own(PEM_read_bio_PrivateKey(reader(pem).get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
}

template <class Write>
std::string to_pem(const Write& write) {
  const auto out = own(BIO_new(BIO_s_mem()), BIO_free_all);
  check(write(out.get()) == 1);
  char* data = nullptr;
  const auto size = BIO_get_mem_data(out.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

std::uint64_t random_number() {
  std::uint64_t number = 0;
  check(RAND_bytes(reinterpret_cast<unsigned char*>(&number), sizeof number) == 1);
  return number;
}

// Without an issuer, it makes a root.
http::KeyPair make_certificate(std::string_view name, const http::KeyPair* issuer) {
  constexpr long kDay = 86400;
  const auto key_pem = new_private_key();
  const auto made = own(X509_new(), X509_free);
  X509* const certificate = made.get();
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), random_number());
  X509_gmtime_adj(X509_getm_notBefore(certificate), -kDay);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 365 * kDay);
  check(X509_set_pubkey(certificate, read_key(key_pem).get()) == 1);
  check(X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_UTF8,
                                   reinterpret_cast<const unsigned char*>(name.data()),
                                   static_cast<int>(name.size()), -1, 0) == 1);

  Owned<X509> root(nullptr, X509_free);
  if (issuer != nullptr) {
    root = own(PEM_read_bio_X509(reader(issuer->certificate_pem).get(), nullptr, nullptr, nullptr),
               X509_free);
  }
  X509* const signer = root ? root.get() : certificate;
  X509_set_issuer_name(certificate, X509_get_subject_name(signer));

  X509V3_CTX context{};
  X509V3_set_ctx(&context, signer, certificate, nullptr, nullptr, 0);
  const auto extend = [&](int nid, const char* value) {
    const auto extension =
        own(X509V3_EXT_conf_nid(nullptr, &context, nid, value), X509_EXTENSION_free);
    check(X509_add_ext(certificate, extension.get(), -1) == 1);
  };
  extend(NID_subject_key_identifier, "hash");
  extend(NID_basic_constraints, root ? "critical,CA:FALSE" : "critical,CA:TRUE");
  extend(NID_key_usage, root ? "critical,digitalSignature" : "critical,keyCertSign");
  if (root) {
    extend(NID_authority_key_identifier, "keyid");
    extend(NID_ext_key_usage, "serverAuth,clientAuth");
    extend(NID_subject_alt_name, "IP:127.0.0.1,DNS:localhost,DNS:kubernetes.default.svc");
  }
  const auto signing_key = read_key(issuer != nullptr ? issuer->key_pem : key_pem);
  check(X509_sign(certificate, signing_key.get(), EVP_sha256()) > 0);
  return {to_pem([&](BIO* out) { return PEM_write_bio_X509(out, certificate); }), key_pem};
}

}  // namespace

std::string new_private_key() {
  const auto key = own(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  // The API server cannot take a public key from PKCS #8.
  return to_pem([&](BIO* out) {
    return PEM_write_bio_PrivateKey_traditional(out, key.get(), nullptr, nullptr, 0, nullptr,
                                                nullptr);
  });
}

std::string random_token() {
  return detail::hex(random_number()) + detail::hex(random_number());
}

Authority::Authority() : root_(make_certificate("rootward local cluster", nullptr)) {}

http::KeyPair Authority::issue(std::string_view name) const {
  return make_certificate(name, &root_);
}

}  // namespace rootward::testing
