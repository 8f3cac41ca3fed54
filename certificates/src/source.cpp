#include "rootward/certificates/source.hpp"

#include <fmt/core.h>
#include "rootward/http/pki.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/managed/ownership.hpp"

namespace rootward::certificates {
namespace {

using managed::kSecretKind;

constexpr std::string_view kRotateAnnotation = "rootward.io/rotate";

Time current_time() {
  return std::chrono::system_clock::now();
}

std::string_view describe_change(const Keyring& before, const Keyring& after) {
  if (before.authority.key_pem != after.authority.key_pem) return "signing with a new CA";
  if (before.next.key_pem != after.next.key_pem) return "publishing the next CA";
  if (before.serving.key_pem != after.serving.key_pem) return "renewed the webhook certificate";
  if (before.metrics.key_pem != after.metrics.key_pem) return "renewed the metrics certificate";
  return before.previous != after.previous ? "dropped the previous CA" : "repaired the Secret";
}

}  // namespace

detail::Right secret_right(const managed::Installation& installation) {
  return managed::write_right("", "secrets", installation.key(kSecretKind).name);
}

Source::Source(const Options& options, Server server)
    : server_(server), rotation_(options, server) {
  if (options.path.empty()) return;
  mounted_.emplace(options, current_time(), server);
  serve(mounted_->serving());
}

std::optional<http::TlsContext> Source::tls() const {
  const std::lock_guard lock(mutex_);
  return tls_;
}

std::optional<Time> Source::expiry() const {
  const std::lock_guard lock(mutex_);
  return expiry_;
}

std::string Source::reload_files(const std::string& host) {
  if (!mounted_) return {};
  std::string problem = mounted_->reload(host, current_time());
  if (!problem.empty()) ++reload_errors_;
  serve(mounted_->serving());
  return problem;
}

void Source::poll_files() {
  if (!mounted_) return;
  const std::lock_guard lock(poll_mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (now < next_poll_) return;
  next_poll_ = now + std::chrono::seconds(1);
  const std::string last = std::exchange(logged_problem_, reload_files(""));
  if (!logged_problem_.empty() && logged_problem_ != last) log::warning(logged_problem_);
}

bool Source::sync_secret(managed::Syncer& syncer, const std::string& ns, const std::string& host) {
  if (mounted_) return true;
  bool filled = false;
  syncer.attempt([&] { filled = fill_secret(syncer, ns, host); });
  if (!filled) ++reload_errors_;
  return filled;
}

std::string Source::bundle() const {
  return mounted_ ? mounted_->bundle() : rotation_.adopted().bundle();
}

void Source::published(const std::string& bundle) {
  (mounted_ ? mounted_->publication : rotation_.publication).saw(bundle, current_time());
}

// The Secret is made empty, and filled under its resourceVersion. So replicas that start together
// agree on one CA, and RBAC can name it, as it could not for a plain `create`.
std::optional<Object> Source::secret_to_fill(managed::Syncer& syncer, const std::string& ns) {
  const managed::Installation ours{syncer.name().value().text(), ns};
  auto live = syncer.waiter().get_and_follow(kSecretKind, ours.key(kSecretKind));
  const auto& chain = syncer.chain();
  std::optional<OwnerReference> owner;
  if (chain) {
    owner = managed::claim(syncer.client(), *chain, live,
                           {.labels = managed::managed_labels(ours.name), .serves_us = true});
  }
  if (live && (chain ? !owner : !syncer.has_our_labels(*live))) {
    syncer.report_foreign(*live);
    return {};
  }
  if (live && !chain) return live;
  return syncer.sync(secret_, live, {ours.empty_object(kSecretKind), owner}).object;
}

bool Source::fill_secret(managed::Syncer& syncer, const std::string& ns, const std::string& host) {
  std::optional<Object> secret = secret_to_fill(syncer, ns);
  if (!secret) return false;
  const Keyring stored = Keyring::from((*secret)["data"]);
  Keyring wanted = rotation_.advance(
      stored, host, secret->annotation(kRotateAnnotation).value_or(""), current_time());
  if (wanted.data() != stored.data()) {
    secret = syncer.client().patch(
        kSecretKind, secret->key(),
        {{"metadata", {{"resourceVersion", secret->resource_version()}}}, {"data", wanted.data()}});
    log::info(describe_change(stored, wanted), {{"secret", secret->key().text()}});
  }
  syncer.waiter().follow(kSecretKind, secret->key(), secret->resource_version());
  serve(server_ == Server::Webhook ? wanted.serving : wanted.metrics);
  rotation_.adopt(std::move(wanted));
  return true;
}

void Source::serve(const http::KeyPair& pair) {
  if (pair.certificate_pem == served_) return;
  http::TlsContext context = http::TlsContext::server(pair);
  const Time end = http::subject_of(pair.certificate_pem).not_after;
  served_ = pair.certificate_pem;
  log::info(fmt::format("serving a new {} certificate", to_string(server_)),
            {{"expires", format_time(end)}});
  const std::lock_guard lock(mutex_);
  tls_ = std::move(context);
  expiry_ = end;
}

http::TlsContext self_signed() {
  http::Subject subject{.name = "rootward self-signed CA",
                        .not_before = current_time() - std::chrono::hours(24),
                        .not_after = current_time() + std::chrono::years(10)};
  const http::KeyPair authority = http::make_authority(subject);
  subject.name = "rootward self-signed";
  subject.hosts = {"localhost", "127.0.0.1", "::1"};
  return http::TlsContext::server(http::issue(subject, authority));
}

}  // namespace rootward::certificates
