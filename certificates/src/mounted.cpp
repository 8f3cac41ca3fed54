#include "rootward/certificates/mounted.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "rootward/base/environment.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/http/pki.hpp"

namespace rootward::certificates {

using rootward::detail::in_quotes;

MountedCertificates::MountedCertificates(Options options, Time now)
    : options_(std::move(options)),
      seen_(text_now()),
      current_(
          checked("", options_.server == Server::Webhook ? std::optional(now) : std::nullopt)) {}

MountedCertificates::Files MountedCertificates::read() const {
  const auto file = [&](std::string_view name, std::string_view what) {
    return rootward::detail::read_file(fmt::format("{}/{}", options_.path, name),
                                       fmt::format("the {} {}", to_string(options_.server), what));
  };
  // Scrapers get their CA from elsewhere.
  const bool has_ca = options_.server == Server::Webhook &&
                      access(fmt::format("{}/ca.crt", options_.path).c_str(), F_OK) == 0;
  return {{file("tls.crt", "certificate"), file("tls.key", "key")},
          has_ca ? file("ca.crt", "CA") : ""};
}

std::string MountedCertificates::text_now() const try {
  return read().text();
} catch (const Error&) {
  return {};
}

bool MountedCertificates::changed() const {
  return text_now() != seen_;
}

// Why clients would refuse a pair that is sound in itself. A self-signed one becomes its own CA.
std::string MountedCertificates::unfit(Files& files, const std::string& host, Time now) const try {
  const std::string& certificate = files.pair.certificate_pem;
  if (options_.server == Server::Metrics) {
    const http::Subject subject = http::subject_of(certificate);
    const bool in_date = subject.not_before <= now && now <= subject.not_after;
    return in_date ? "" : "it has expired, or is not valid yet";
  }
  if (rootward::detail::trimmed(files.ca).empty()) {
    files.ca = http::is_self_signed(certificate) ? certificate : "";
  }
  // With no CA to go by, this still checks the dates.
  const std::string fault =
      http::distrust(certificate, files.ca.empty() ? certificate : files.ca, now);
  if (!fault.empty()) return "the API server would refuse tls.crt: " + fault;
  if (host.empty() || http::serves_host(certificate, host)) return {};
  return "tls.crt lacks the subject alternative name " + in_quotes(host);
} catch (const http::Failure& failure) {
  return failure.what();
}

// With no time given, only the pair as such is checked.
MountedCertificates::Files MountedCertificates::checked(const std::string& host,
                                                        std::optional<Time> now) const {
  Files files = read();
  std::string fault = fault_of(files.pair);
  if (fault.empty() && now) fault = unfit(files, host, *now);
  if (!fault.empty()) {
    throw Error(ErrorCode::BadInput,
                fmt::format("cannot use the {} certificate in {}: {}", to_string(options_.server),
                            in_quotes(options_.path), fault));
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
    problem = fmt::format("{}. The last pair stays in use", error.what());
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
  return fmt::format("{}{}{}", previous_, current_.ca, incoming_ ? incoming_->ca : "");
}

}  // namespace rootward::certificates
