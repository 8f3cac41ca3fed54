#include "rootward/certificates/mounted.hpp"

#include <unistd.h>

#include <utility>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/environment.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/http/pki.hpp"

namespace rootward::certificates {

using rootward::detail::in_quotes;

MountedCertificates::MountedCertificates(Options options, Time now, Server server)
    : options_(std::move(options)),
      server_(server),
      seen_(current_text()),
      current_(checked("", server_ == Server::Webhook ? std::optional(now) : std::nullopt)) {}

MountedCertificates::Files MountedCertificates::read() const {
  const auto file = [&](std::string_view name, std::string_view what) {
    return rootward::detail::read_file(fmt::format("{}/{}", options_.path, name),
                                       fmt::format("the {} {}", to_string(server_), what));
  };
  // Scrapers get their CA from elsewhere.
  const bool has_ca = server_ == Server::Webhook &&
                      access(fmt::format("{}/ca.crt", options_.path).c_str(), F_OK) == 0;
  return {{file("tls.crt", "certificate"), file("tls.key", "key")},
          has_ca ? file("ca.crt", "CA") : ""};
}

std::string MountedCertificates::current_text() const try {
  return read().text();
} catch (const Error&) {
  return {};
}

bool MountedCertificates::changed() const {
  return current_text() != seen_;
}

// Why clients would reject a well-formed pair. A self-signed one becomes its own CA.
std::string MountedCertificates::verification_problem(Files& files, const std::string& host,
                                                      Time now) const try {
  const std::string& certificate = files.pair.certificate_pem;
  if (server_ == Server::Metrics) {
    const http::Subject subject = http::subject_of(certificate);
    const bool in_date = subject.not_before <= now && now <= subject.not_after;
    return in_date ? "" : "it has expired, or is not valid yet";
  }
  if (rootward::detail::trimmed(files.ca).empty()) {
    files.ca = http::is_self_signed(certificate) ? certificate : "";
  }
  // With no CA to go by, this still checks the dates.
  const std::string fault =
      http::verification_error(certificate, files.ca.empty() ? certificate : files.ca, now);
  if (!fault.empty()) return "the API server would reject tls.crt: " + fault;
  if (host.empty() || http::serves_host(certificate, host)) return {};
  return "tls.crt lacks the subject alternative name " + in_quotes(host);
} catch (const http::Failure& failure) {
  return failure.what();
}

// With no time given, it checks only that the pair is well-formed.
MountedCertificates::Files MountedCertificates::checked(const std::string& host,
                                                        std::optional<Time> now) const {
  Files files = read();
  std::string fault = pair_problem(files.pair);
  if (fault.empty() && now) fault = verification_problem(files, host, *now);
  if (!fault.empty()) {
    throw bad_input("cannot use the {} certificate in {}: {}", to_string(server_),
                    in_quotes(options_.path), fault);
  }
  if (!files.ca.empty() && !files.ca.ends_with('\n')) files.ca += '\n';
  return files;
}

std::string MountedCertificates::reload(const std::string& host, Time now) {
  std::string problem;
  seen_ = current_text();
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
  // If someone else publishes the CA, we wait for the length of the overlap.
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
