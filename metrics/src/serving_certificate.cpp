#include "serving_certificate.hpp"

#include <utility>

#include "rootward/http/failure.hpp"
#include "rootward/http/pki.hpp"
#include "rootward/kube/detail/environment.hpp"
#include "rootward/kube/detail/strings.hpp"
#include "rootward/kube/error.hpp"
#include "rootward/kube/log.hpp"

namespace rootward::metrics {
namespace {

using rootward::detail::concat;

http::KeyPair self_signed() {
  const Time now = std::chrono::system_clock::now();
  http::Subject subject{.name = "rootward metrics CA",
                        .not_before = now - std::chrono::hours(24),
                        .not_after = now + std::chrono::years(10)};
  const http::KeyPair authority = http::make_authority(subject);
  subject.name = "rootward metrics";
  subject.hosts = {"localhost", "127.0.0.1", "::1"};
  return http::issue(subject, authority);
}

}  // namespace

ServingCertificate::ServingCertificate(std::string folder) : folder_(std::move(folder)) {
  if (folder_.empty()) {
    context_ = http::TlsContext::server(self_signed());
  } else {
    load();
  }
}

void ServingCertificate::load() try {
  http::KeyPair pair{rootward::detail::read_file(folder_ + "/tls.crt", "the metrics certificate"),
                     rootward::detail::read_file(folder_ + "/tls.key", "the metrics key")};
  if (context_ && pair.certificate_pem == pair_.certificate_pem && pair.key_pem == pair_.key_pem)
    return;
  http::TlsContext context = http::TlsContext::server(pair);
  if (context_) {
    const http::Subject subject = http::subject_of(pair.certificate_pem);
    const Time now = std::chrono::system_clock::now();
    if (now < subject.not_before || now > subject.not_after) {
      throw http::Failure(http::Failure::Type::BadSetting, "it has expired, or is not valid yet");
    }
    log::info("serving metrics with a new certificate",
              {{"expires", format_time(subject.not_after)}});
  }
  context_ = std::move(context);
  pair_ = std::move(pair);
} catch (const http::Failure& failure) {
  throw Error(ErrorCode::BadInput,
              concat("cannot use the metrics certificate in ", rootward::detail::in_quotes(folder_),
                     ": ", failure.what()));
}

const http::TlsContext& ServingCertificate::current() {
  const auto now = std::chrono::steady_clock::now();
  if (folder_.empty() || now < next_look_) return context_.value();
  next_look_ = now + std::chrono::seconds(1);
  try {
    load();
    problem_.clear();
  } catch (const Error& error) {
    if (std::exchange(problem_, error.what()) != error.what())
      log::warning(problem_ + ". The last pair stays in use");
  }
  return context_.value();
}

}  // namespace rootward::metrics
