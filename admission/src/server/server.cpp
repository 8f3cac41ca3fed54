#include "rootward/admission/server.hpp"

#include <algorithm>
#include <atomic>

#include "dispatcher.hpp"
#include "memory_budget.hpp"
#include "registration/registrar.hpp"
#include "rootward/admission/detail/conversion_config.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/process_limits.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/ownerref/detail/pod_identity.hpp"

namespace rootward::admission {

using detail::Hook;
using detail::require;
using rootward::detail::in_quotes;

namespace {

std::string checked_url(const std::string& text) try {
  const http::Url url = http::Url::parse(text);
  require(text.starts_with("https://") && url.path.empty(),
          fmt::format("the webhook URL {} is not https://HOST:PORT", in_quotes(text)));
  return fmt::format("https://{}", url.address.text());
} catch (const http::Failure& failure) {
  throw bad_input("the webhook URL {} is not https://HOST:PORT: {}", in_quotes(text),
                  failure.what());
}

// The author's, and last of all the one for the reachability check.
std::vector<Hook> all_hooks(const std::vector<Webhook>& webhooks, const ServingOptions& serving) {
  std::vector<Hook> hooks = detail::distinct_hooks(webhooks);
  if (auto check = detail::reachability_hook(hooks, serving)) hooks.push_back(std::move(*check));
  return hooks;
}

ServerOptions checked(ServerOptions options, const std::vector<Hook>& hooks) {
  using namespace std::chrono_literals;
  ServingOptions& serving = options.serving;
  const CertificateOptions& certificates = serving.certificates;
  const bool in_pod = ownerref::pod_identity().has_value();
  for (const std::string& ns : options.namespaces) check_namespace(ns);
  if (serving.bind_address.empty()) serving.bind_address = in_pod ? ":9443" : "127.0.0.1:9443";
  if (!serving.url.empty()) serving.url = checked_url(serving.url);
  if (serving.register_webhooks) {
    require(in_pod || !serving.url.empty(),
            "outside a Pod there is no Service for the webhooks: give --webhook-url");
    require(in_pod || !options.name.empty(), "outside a Pod the webhooks need --name");
  } else {
    require(!certificates.path.empty(),
            "webhooks that we do not register need --webhook-cert-path");
  }
  for (const Conversion& conversion : options.conversions) {
    require(conversion.convert && !conversion.crd.empty(),
            "a conversion needs a function, and the name of its CustomResourceDefinition");
  }
  require(serving.recheck > 0s, "the webhooks' recheck period must be more than zero");
  require(serving.max_review_bytes > 0, "max_review_bytes must be more than zero");
  require(serving.drain >= 0s && serving.drain <= 10min,
          "the webhooks' drain must be from zero to ten minutes");
  if (serving.memory_budget == 0) {
    serving.memory_budget = detail::default_budget(hooks, rootward::detail::memory_limit(), in_pod,
                                                   !options.conversions.empty());
  }
  require(serving.memory_budget >= detail::kLeastBudget,
          fmt::format("serving webhooks needs a --memory-budget of at least {}Mi",
                      detail::kLeastBudget >> 20));
  if (!in_pod || !serving.url.empty()) serving.drain = 0s;  // no Service sends us anything
  require(certificates.propagation >= 0s && certificates.overlap >= 0s &&
              std::max({certificates.lifetime, certificates.ca_lifetime, certificates.overlap,
                        certificates.propagation}) <= std::chrono::years(100),
          "the certificates' periods must be from zero to 100 years");
  require(certificates.lifetime / 3 > serving.recheck &&
              certificates.ca_lifetime / 3 > certificates.propagation + 3 * serving.recheck,
          "the certificates' lifetimes are too short to renew them in their last third");
  return options;
}

}  // namespace

class Server::Impl {
 public:
  Impl(const Client& client, const std::vector<Webhook>& webhooks, ServerOptions given)
      : hooks(all_hooks(webhooks, given.serving)),
        options(checked(std::move(given), hooks)),
        registrar(client, hooks, options),
        dispatcher(hooks, options),
        server(listen()) {
    registrar.start(server.port());
  }
  ~Impl() {
    drain();
    dispatcher.stop();
  }

  void drain() {
    draining = true;
    registrar.stop();
    server.drain(options.serving.drain, std::chrono::seconds(10));
  }

  const std::vector<Hook> hooks;
  const ServerOptions options;
  std::atomic<bool> draining = false;
  std::map<http::Shed, std::chrono::steady_clock::time_point> next_warning;  // the I/O thread's
  detail::Registrar registrar;
  detail::Dispatcher dispatcher;
  http::Server server;

 private:
  void report_shed(http::Shed what, std::size_t largest) {
    const bool too_large = what == http::Shed::TooLarge;
    if (options.on_shed) options.on_shed(too_large ? "too_large" : "connection");
    const auto now = std::chrono::steady_clock::now();
    if (now < next_warning[what]) return;
    next_warning[what] = now + std::chrono::minutes(1);
    log::warning(
        too_large
            ? fmt::format(
                  "rejected a review of over {} bytes. A larger --memory-budget admits larger ones",
                  largest)
            : "closing idle and slow webhook connections, to make room for others",
        {{"memory_budget", options.serving.memory_budget}});
  }

  http::Server listen() try {
    http::ServerOptions how =
        detail::server_limits(hooks, options, rootward::detail::descriptor_limit());
    how.address = http::Address::parse(options.serving.bind_address);
    how.tls = [this] { return registrar.certificate().tls().value(); };
    how.request_timeout = std::chrono::seconds(30);
    how.on_shed = [this, largest = how.max_body_bytes](http::Shed what) {
      report_shed(what, largest);
    };
    return {[this](http::ServerRequest& request) { return dispatcher.answer(request); },
            std::move(how)};
  } catch (const http::Failure& failure) {
    throw bad_input("cannot serve webhooks on {}: {}. Choose another --webhook-bind-address",
                    in_quotes(options.serving.bind_address), failure.what());
  }
};

Server::Server(const Client& client, const std::vector<Webhook>& webhooks, ServerOptions options)
    : impl_(std::make_unique<Impl>(client, webhooks, std::move(options))) {}
Server::Server(Server&&) noexcept = default;
Server& Server::operator=(Server&&) noexcept = default;
Server::~Server() = default;

void Server::drain() {
  impl_->drain();
}

int Server::port() const {
  return impl_->server.port();
}

std::vector<std::string> Server::paths() const {
  std::vector<std::string> all;
  for (const Hook& hook : impl_->hooks) {
    if (!hook.internal) all.push_back(hook.path);
  }
  if (!impl_->options.conversions.empty()) all.emplace_back(detail::kConversionPath);
  return all;
}

bool Server::ready() const {
  const auto fails_open = [](const Hook& hook) { return hook.options.fail_open; };
  return !impl_->draining && impl_->registrar.status().tried &&
         (certificate_expiry() ||
          (impl_->options.conversions.empty() && std::ranges::all_of(impl_->hooks, fails_open)));
}

bool Server::registered() const {
  return impl_->registrar.status().registered;
}
std::vector<std::string> Server::problems() const {
  return impl_->registrar.status().problems;
}
std::optional<bool> Server::reachable() const {
  return impl_->registrar.status().reachable;
}
std::optional<Time> Server::certificate_expiry() const {
  return impl_->registrar.certificate().expiry();
}
std::uint64_t Server::certificate_reload_errors() const {
  return impl_->registrar.certificate().reload_errors();
}

}  // namespace rootward::admission
