#include "rootward/certificates/rotation.hpp"

#include <fmt/core.h>
#include <utility>

#include "rootward/base/strings.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/http/pki.hpp"

namespace rootward::certificates {
namespace {

constexpr auto kClockSkew = std::chrono::hours(1);
constexpr std::size_t kMostHosts = 16;

Time expiry(const http::KeyPair& pair) {
  return http::subject_of(pair.certificate_pem).not_after;
}

bool is_authority(const http::KeyPair& pair, Time now) {
  if (!pair_problem(pair).empty() || expiry(pair) <= now) return false;
  // A serving certificate may be put here by mistake, and could sign nothing.
  return http::is_self_signed(pair.certificate_pem);
}

bool is_bundle(const std::string& pem) try {
  http::subject_of(pem);
  return true;
} catch (const http::Failure&) {
  return false;
}

}  // namespace

Json Keyring::data() const {
  const auto encoded = [](const std::string& text) {
    return text.empty() ? Json(nullptr) : Json(rootward::detail::base64_encode(text));
  };
  return {{"ca.crt", encoded(authority.certificate_pem)},
          {"ca.key", encoded(authority.key_pem)},
          {"next-ca.crt", encoded(next.certificate_pem)},
          {"next-ca.key", encoded(next.key_pem)},
          {"previous-ca.crt", encoded(previous)},
          {"previous-ca-until", encoded(previous.empty() ? "" : format_time(previous_until))},
          {"tls.crt", encoded(serving.certificate_pem)},
          {"tls.key", encoded(serving.key_pem)},
          {"metrics.crt", encoded(metrics.certificate_pem)},
          {"metrics.key", encoded(metrics.key_pem)},
          {kBundleKey, encoded(for_scrapers)},
          {"last-rotate-request", encoded(request)}};
}

Keyring Keyring::from(const Json& data) {
  const auto text = [&](std::string_view key) {
    return rootward::detail::base64_decode(data[key].string_or(""));
  };
  return {.authority = {text("ca.crt"), text("ca.key")},
          .next = {text("next-ca.crt"), text("next-ca.key")},
          .previous = text("previous-ca.crt"),
          .previous_until = parse_time(text("previous-ca-until")).value_or(Time()),
          .serving = {text("tls.crt"), text("tls.key")},
          .metrics = {text("metrics.crt"), text("metrics.key")},
          .for_scrapers = text(kBundleKey),
          .request = text("last-rotate-request")};
}

void Publication::saw(const std::string& bundle, Time now) {
  if (std::exchange(bundle_, bundle) != bundle) since_ = now;
}

bool Publication::has_lasted(const std::string& bundle, Duration time, Time now) const {
  return !bundle.empty() && bundle == bundle_ && now - since_ >= time;
}

std::string pair_problem(const http::KeyPair& pair) try {
  http::TlsContext::server(pair);
  return {};
} catch (const http::Failure& failure) {
  return failure.what();
}

Keyring Rotation::advance(Keyring stored, const std::string& host, const std::string& request,
                          Time now) const {
  Keyring ring = std::move(stored);
  bool lost = false;
  if (!is_authority(ring.next, now)) ring.next = {};
  if (!is_authority(ring.authority, now)) {
    if (is_authority(adopted_.authority, now)) {
      // Deleting the Secret is the usual way to ask for new certificates, and must not fail
      // requests.
      ring = adopted_;
      lost = true;
    } else {
      // Nothing works now, so there is nothing to wait for.
      ring.authority =
          ring.next.key_pem.empty() ? new_authority(now) : std::exchange(ring.next, {});
      ring.request = request;
    }
  }
  if (now >= ring.previous_until || !is_bundle(ring.previous)) ring.previous.clear();

  // A request that comes in the middle of a rotation waits for its end.
  const bool asked = !request.empty() && request != ring.request && ring.next.key_pem.empty();
  if (asked) ring.request = request;
  rotate_authority(ring, asked || lost, now);
  renew(ring, host, now);
  ring.for_scrapers = ring.metrics.key_pem.empty() ? "" : ring.bundle();
  return ring;
}

http::KeyPair Rotation::new_authority(Time now) const {
  return http::make_authority({.name = "rootward CA " + format_micro_time(now),
                               .not_before = now - kClockSkew,
                               .not_after = now + options_.ca_lifetime});
}

void Rotation::rotate_authority(Keyring& ring, bool asked, Time now) const {
  if (ring.next.key_pem.empty()) {
    if (asked || expiry(ring.authority) - now < options_.ca_lifetime / 3) {
      ring.next = new_authority(now);
    }
  } else if (publication.has_lasted(ring.bundle(), options_.propagation, now)) {
    ring.previous += ring.authority.certificate_pem;
    ring.previous_until = std::chrono::ceil<std::chrono::seconds>(now + options_.overlap);
    ring.authority = std::exchange(ring.next, {});
  }
}

// The CAs whose certificates need no replacing. An API server learns a new CA in a moment, but
// Prometheus only through its operator and a mounted volume, so metrics keep to the previous one
// for half of the time that it is still trusted.
std::string Rotation::issuers(const Keyring& ring, Time now) const {
  const bool waits = server_ == Server::Metrics && ring.previous_until - now > options_.overlap / 2;
  return (waits ? ring.previous : "") + ring.authority.certificate_pem;
}

void Rotation::renew(Keyring& ring, const std::string& host, Time now) const {
  http::KeyPair& pair = server_ == Server::Webhook ? ring.serving : ring.metrics;
  const std::string& certificate = pair.certificate_pem;
  std::vector<std::string> hosts;
  if (pair_problem(pair).empty()) {
    const http::Subject subject = http::subject_of(certificate);
    const bool covers = http::serves_host(certificate, host);
    if (covers && subject.not_after - now >= options_.lifetime / 3 &&
        http::verification_error(certificate, issuers(ring, now), now).empty()) {
      return;
    }
    // Replicas that are reached by other names must not keep replacing it.
    hosts = subject.hosts;
    if (!covers) hosts.insert(hosts.begin(), host);
    if (hosts.size() > kMostHosts) hosts.resize(kMostHosts);
  } else {
    hosts = {host};
    if (server_ == Server::Metrics) hosts.emplace_back("localhost");  // for a port-forward
  }
  pair = http::issue({.name = fmt::format("rootward {}", to_string(server_)),
                      .not_before = now - kClockSkew,
                      .not_after = now + options_.lifetime,
                      .hosts = std::move(hosts)},
                     ring.authority);
}

}  // namespace rootward::certificates
