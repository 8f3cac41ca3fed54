#include "rootward/certificates/source.hpp"

#include <fmt/core.h>
#include "rootward/http/pki.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/managed/names.hpp"
#include "rootward/managed/ownership.hpp"

namespace rootward::certificates {
namespace {

const Kind kSecretKind("v1", "Secret");
constexpr std::string_view kRotateNote = "rootward.io/rotate";

Time current_time() {
  return std::chrono::system_clock::now();
}

std::string_view news(const Keyring& before, const Keyring& after) {
  if (before.authority.key_pem != after.authority.key_pem) return "signing with a new CA";
  if (before.next.key_pem != after.next.key_pem) return "publishing the next CA";
  if (before.serving.key_pem != after.serving.key_pem) return "renewed the webhook certificate";
  if (before.metrics.key_pem != after.metrics.key_pem) return "renewed the metrics certificate";
  return before.previous != after.previous ? "dropped the previous CA" : "mended the Secret";
}

void follow(const Source::Keeper& keeper, const Key& key, const std::optional<Object>& secret) {
  keeper.waiter.follow(kSecretKind, key, secret ? secret->resource_version() : "");
}

std::optional<Object> fetch(const Source::Keeper& keeper, const Key& key) try {
  auto live = keeper.client.get(kSecretKind, key);
  follow(keeper, key, live);
  return live;
} catch (const Error& error) {
  if (is_refusal(error)) keeper.waiter.forget(kSecretKind);  // or its watch would report the same
  throw;
}

}  // namespace

const char* const kErrorsMetric = "rootward_certificate_reload_errors_total";
const char* const kErrorsHelp = "Attempts to reload a server's certificate that failed.";

Key secret_key(std::string_view ns, std::string_view name) {
  return {std::string(ns), managed::service_name(name, "webhook")};
}

Source::Source(const Options& options) : server_(options.server), rotation_(options) {
  if (options.path.empty()) return;
  mounted_.emplace(options, current_time());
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

bool Source::keep_secret(const Keeper& keeper, const std::string& host) {
  if (mounted_) return true;
  bool filled = false;
  keeper.syncer.attempt([&] { filled = fill_secret(keeper, host); });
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
std::optional<Object> Source::secret_to_fill(const Keeper& keeper) {
  const std::string name = keeper.syncer.name().value().text();
  const Key key = secret_key(keeper.ns, name);
  auto live = fetch(keeper, key);
  const auto& chain = keeper.syncer.chain();
  const Labels ours = managed::marks(name);
  std::optional<OwnerReference> owner;
  if (chain) {
    owner = managed::claim(keeper.client, *chain, live, {.marks = ours, .serves_us = true});
  }
  if (live && (chain ? !owner : !managed::has_labels(live->labels(), ours))) {
    keeper.syncer.note(
        fmt::format("{}. Choose another --name, or delete it", managed::clash(*live, ours)));
    return {};
  }
  if (live && !chain) return live;
  const Json metadata{
      {"name", key.name}, {"labels", managed::webhook_labels(name, key.ns)}, {"namespace", key.ns}};
  const Object bare(Json{{"apiVersion", "v1"}, {"kind", "Secret"}, {"metadata", metadata}});
  return keeper.syncer.sync(secret_, live, {bare, owner}).object;
}

bool Source::fill_secret(const Keeper& keeper, const std::string& host) {
  std::optional<Object> secret = secret_to_fill(keeper);
  if (!secret) return false;
  const Keyring stored = Keyring::from((*secret)["data"]);
  Keyring wanted =
      rotation_.advance(stored, host, secret->annotation(kRotateNote).value_or(""), current_time());
  if (wanted.data() != stored.data()) {
    secret = keeper.client.patch(
        kSecretKind, secret->key(),
        {{"metadata", {{"resourceVersion", secret->resource_version()}}}, {"data", wanted.data()}});
    log::info(news(stored, wanted), {{"secret", secret->key().text()}});
  }
  follow(keeper, secret->key(), secret);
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
