#include "rootward/http/pki.hpp"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "pem.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/http/url.hpp"

namespace rootward::http {
namespace {

using WallClock = std::chrono::system_clock;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

void check(bool succeeded) {
  if (!succeeded) throw bad_setting("cannot make a certificate: " + take_tls_error());
}

template <class T>
Owned<T> own(T* pointer, void (*release)(T*)) {
  check(pointer != nullptr);
  return {pointer, release};
}

template <class Write>
std::string to_pem(const Write& write) {
  const auto out = own(BIO_new(BIO_s_mem()), BIO_free_all);
  check(write(out.get()) == 1);
  char* data = nullptr;
  const auto size = BIO_get_mem_data(out.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

Certificate first_of(const std::string& pem) {
  return std::move(read_certificates(pem, "the certificate").front());
}

void add_hosts(X509* certificate, const std::vector<std::string>& hosts) {
  const auto names = own(GENERAL_NAMES_new(), GENERAL_NAMES_free);
  for (const std::string& host : hosts) {
    GENERAL_NAME* name = a2i_GENERAL_NAME(
        nullptr, nullptr, nullptr, Address{host}.is_ip() ? GEN_IPADD : GEN_DNS, host.c_str(), 0);
    check(name != nullptr && sk_GENERAL_NAME_push(names.get(), name) > 0);
  }
  check(X509_add1_ext_i2d(certificate, NID_subject_alt_name, names.get(), 0, 0) == 1);
}

// Without an issuer, it makes a root.
KeyPair make_certificate(const Subject& subject, const KeyPair* issuer) {
  constexpr std::size_t kLongestName = 64;
  const std::string key_pem = new_private_key();
  const auto made = own(X509_new(), X509_free);
  X509* const certificate = made.get();
  std::uint64_t serial = 0;
  check(RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1);
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1U);
  ASN1_TIME_set(X509_getm_notBefore(certificate), WallClock::to_time_t(subject.not_before));
  ASN1_TIME_set(X509_getm_notAfter(certificate), WallClock::to_time_t(subject.not_after));
  check(X509_set_pubkey(certificate, read_key(key_pem, "the new key").get()) == 1);
  check(X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_UTF8,
                                   reinterpret_cast<const unsigned char*>(subject.name.data()),
                                   static_cast<int>(std::min(subject.name.size(), kLongestName)),
                                   -1, 0) == 1);

  const Certificate root =
      issuer != nullptr ? first_of(issuer->certificate_pem) : Certificate(nullptr, X509_free);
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
  extend(NID_basic_constraints, root ? "critical,CA:FALSE" : "critical,CA:TRUE,pathlen:0");
  extend(NID_key_usage, root ? "critical,digitalSignature" : "critical,keyCertSign");
  if (root) {
    extend(NID_authority_key_identifier, "keyid");
    extend(NID_ext_key_usage, subject.client ? "serverAuth,clientAuth" : "serverAuth");
  }
  if (!subject.hosts.empty()) add_hosts(certificate, subject.hosts);
  const auto signing_key = read_key(issuer != nullptr ? issuer->key_pem : key_pem, "the CA's key");
  check(X509_sign(certificate, signing_key.get(), EVP_sha256()) > 0);
  return {to_pem([&](BIO* out) { return PEM_write_bio_X509(out, certificate); }), key_pem};
}

// The year 9999, which stands for "never", is past what the clock can hold.
Instant instant_of(const ASN1_TIME* time) {
  constexpr std::time_t kYear2150 = 5'680'281'600;
  std::tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  return WallClock::from_time_t(std::clamp<std::time_t>(timegm(&parts), 0, kYear2150));
}

std::string host_in(const GENERAL_NAME& name) {
  if (name.type != GEN_DNS && name.type != GEN_IPADD) return {};
  const ASN1_STRING* value = name.type == GEN_DNS ? name.d.dNSName : name.d.iPAddress;
  const unsigned char* bytes = ASN1_STRING_get0_data(value);
  const int size = ASN1_STRING_length(value);
  if (name.type == GEN_DNS) return {bytes, bytes + size};
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (size == 4 || size == 16) {
    inet_ntop(size == 4 ? AF_INET : AF_INET6, bytes, text.data(), text.size());
  }
  return text.data();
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

KeyPair make_authority(const Subject& subject) {
  return make_certificate(subject, nullptr);
}

KeyPair issue(const Subject& subject, const KeyPair& authority) {
  return make_certificate(subject, &authority);
}

Subject subject_of(const std::string& pem) {
  const Certificate certificate = first_of(pem);
  Subject subject{.not_before = instant_of(X509_get0_notBefore(certificate.get())),
                  .not_after = instant_of(X509_get0_notAfter(certificate.get()))};
  const Owned<GENERAL_NAMES> names(static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(
                                       certificate.get(), NID_subject_alt_name, nullptr, nullptr)),
                                   GENERAL_NAMES_free);
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    std::string host = host_in(*sk_GENERAL_NAME_value(names.get(), i));
    if (!host.empty()) subject.hosts.push_back(std::move(host));
  }
  return subject;
}

bool is_self_signed(const std::string& pem) {
  const bool signs_itself = X509_self_signed(first_of(pem).get(), 1) == 1;
  ERR_clear_error();
  return signs_itself;
}

bool serves_host(const std::string& pem, const std::string& host) {
  const Certificate certificate = first_of(pem);
  // Like Go, ignore the common name.
  return (Address{host}.is_ip()
              ? X509_check_ip_asc(certificate.get(), host.c_str(), 0)
              : X509_check_host(certificate.get(), host.data(), host.size(),
                                X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, nullptr)) == 1;
}

std::string verification_error(const std::string& chain, const std::string& bundle, Instant now) {
  const auto presented = read_certificates(chain, "the certificate");
  const auto trusted = own(X509_STORE_new(), X509_STORE_free);
  for (const Certificate& authority : read_certificates(bundle, "the CA bundle")) {
    X509_STORE_add_cert(trusted.get(), authority.get());
  }
  const auto others =
      own<STACK_OF(X509)>(sk_X509_new_null(), [](STACK_OF(X509) * stack) { sk_X509_free(stack); });
  for (const Certificate& certificate : presented) sk_X509_push(others.get(), certificate.get());

  const auto context = own(X509_STORE_CTX_new(), X509_STORE_CTX_free);
  check(X509_STORE_CTX_init(context.get(), trusted.get(), presented[0].get(), others.get()) == 1);
  X509_STORE_CTX_set_flags(context.get(), X509_V_FLAG_PARTIAL_CHAIN);
  X509_STORE_CTX_set_time(context.get(), 0, WallClock::to_time_t(now));
  const bool good = X509_verify_cert(context.get()) == 1;
  ERR_clear_error();
  return good ? "" : X509_verify_cert_error_string(X509_STORE_CTX_get_error(context.get()));
}

}  // namespace rootward::http
