// When to make, publish, use and drop certificates, so that no request fails. A state machine with
// no I/O: what the Secret holds and the time go in, and what it should hold comes out.
//
// A CA is replaced in three steps: publish both, sign with the new one, drop the old one. The step
// is in the Secret, so any replica can take the next. One thread at a time.
#pragma once

#include <string>

#include "rootward/certificates/options.hpp"
#include "rootward/http/tls.hpp"
#include "rootward/kube/json.hpp"

namespace rootward::certificates {

enum class Server { Webhook, Metrics };

constexpr std::string_view to_string(Server server) {
  return server == Server::Webhook ? "webhook" : "metrics";
}

// The Secret's key that scrapers take the CAs from.
inline constexpr const char* kBundleKey = "ca-bundle.crt";

// What the Secret holds.
struct Keyring {
  http::KeyPair authority{};
  http::KeyPair next{};    // published, but not yet in use
  std::string previous{};  // CAs that are no longer in use, but trusted until `previous_until`
  Time previous_until{};
  http::KeyPair serving{};  // the webhooks'
  http::KeyPair metrics{};
  std::string for_scrapers{};  // a copy of bundle(), once there is a pair for metrics
  std::string request{};       // the last value of rootward.io/rotate that we acted on

  std::string bundle() const { return previous + authority.certificate_pem + next.certificate_pem; }

  // To and from a Secret's `data`. What is absent is null, as a merge patch wants it.
  Json data() const;
  static Keyring from(const Json& data);
};

// How long the configurations have held a CA bundle, by our own clock.
class Publication {
 public:
  void saw(const std::string& bundle, Time now);  // empty: they do not all hold ours
  bool has_lasted(const std::string& bundle, Duration time, Time now) const;

 private:
  std::string bundle_;
  Time since_{};
};

// What is wrong with a pair, apart from its dates; empty if nothing.
std::string pair_problem(const http::KeyPair& pair);

class Rotation {
 public:
  explicit Rotation(Options options, Server server = Server::Webhook)
      : options_(std::move(options)), server_(server) {}

  // `stored` may be empty or damaged. A `request` unlike the last asks for a new CA. Only our
  // own server's pair is renewed.
  Keyring advance(Keyring stored, const std::string& host, const std::string& request,
                  Time now) const;

  // Records what the Secret now holds, from which advance() restores it if it is deleted.
  void adopt(Keyring stored) { adopted_ = std::move(stored); }
  const Keyring& adopted() const { return adopted_; }

  Publication publication;

 private:
  http::KeyPair new_authority(Time now) const;
  void rotate_authority(Keyring& ring, bool asked, Time now) const;
  std::string issuers(const Keyring& ring, Time now) const;
  void renew(Keyring& ring, const std::string& host, Time now) const;

  Options options_;
  Server server_;
  Keyring adopted_;
};

}  // namespace rootward::certificates
