#include "mounted.hpp"

#include <unistd.h>

#include <utility>

#include "rootward/http/failure.hpp"
#include "rootward/http/pki.hpp"
#include "rootward/kube/detail/environment.hpp"
#include "rootward/kube/detail/strings.hpp"

namespace rootward::admission::detail {

using rootward::detail::concat;
using rootward::detail::in_quotes;

MountedCertificates::MountedCertificates(CertificateOptions options, Time now)
    : options_(std::move(options)), seen_(text_now()), current_(checked("", now)) {}

MountedCertificates::Files MountedCertificates::read() const {
  const auto file = [&](std::string_view name, std::string_view what) {
    return rootward::detail::read_file(concat(options_.path, '/', name), what);
  };
  const bool has_ca = access(concat(options_.path, "/ca.crt").c_str(), F_OK) == 0;
  return {{file("tls.crt", "the webhook certificate"), file("tls.key", "the webhook key")},
          has_ca ? file("ca.crt", "the webhook CA") : ""};
}

std::string MountedCertificates::text_now() const try {
  return read().text();
} catch (const Error&) {
  return {};
}

bool MountedCertificates::changed() const {
  return text_now() != seen_;
}

MountedCertificates::Files MountedCertificates::checked(const std::string& host, Time now) const {
  Files files = read();
  const std::string& certificate = files.pair.certificate_pem;
  std::string fault = fault_of(files.pair);
  if (fault.empty()) {
    try {
      if (rootward::detail::trimmed(files.ca).empty()) {
        files.ca = http::is_self_signed(certificate) ? certificate : "";
      }
      // With no CA to go by, this still checks the dates.
      fault = http::distrust(certificate, files.ca.empty() ? certificate : files.ca, now);
      if (!fault.empty()) fault = "the API server would refuse tls.crt: " + fault;
      if (fault.empty() && !host.empty() && !http::serves_host(certificate, host)) {
        fault = "tls.crt lacks the subject alternative name " + in_quotes(host);
      }
    } catch (const http::Failure& failure) {
      fault = failure.what();
    }
  }
  if (!fault.empty()) {
    throw Error(ErrorCode::BadInput, concat("cannot use the webhook certificate in ",
                                            in_quotes(options_.path), ": ", fault));
  }
  if (!files.ca.empty() && !files.ca.ends_with('\n')) files.ca += '\n';
  return files;
}

std::string MountedCertificates::reload(const std::string& host, Time now) {
  std::string problem;
  seen_ = text_now();
  try {
    Files files = checked(host, now);
    if (files.ca == current_.ca || files.ca.empty() || current_.ca.empty()) {
      current_ = std::move(files);
      incoming_.reset();
    } else {
      if (!incoming_) incoming_since_ = now;
      incoming_ = std::move(files);
    }
  } catch (const Error& error) {
    problem = concat(error.what(), ". The last pair stays in use");
  }

  if (now >= previous_until_) previous_.clear();
  // If we may not publish, whoever does has had the overlap to do it in.
  if (incoming_ && (publication.has_lasted(bundle(), options_.propagation, now) ||
                    now >= incoming_since_ + options_.overlap ||
                    now >= http::subject_of(current_.pair.certificate_pem).not_after)) {
    previous_ += current_.ca;
    previous_until_ = now + options_.overlap;
    current_ = *std::exchange(incoming_, std::nullopt);
  }
  return problem;
}

std::string MountedCertificates::bundle() const {
  if (current_.ca.empty()) return {};
  return concat(previous_, current_.ca, incoming_ ? incoming_->ca : "");
}

}  // namespace rootward::admission::detail
