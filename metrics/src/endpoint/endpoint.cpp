#include "rootward/metrics/endpoint.hpp"

#include <fmt/core.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "authorizer.hpp"
#include "endpoint_tls.hpp"
#include "families.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/http/gzip.hpp"
#include "rootward/kube/log.hpp"

namespace rootward::metrics {
namespace {

// The format allows each name once, and an author may register one of ours, such as process_*.
Families without_repeats(Families families) {
  Families kept;
  for (prometheus::MetricFamily& family : families) {
    const auto twin = std::find_if(kept.begin(), kept.end(),
                                   [&](const auto& other) { return other.name == family.name; });
    if (twin == kept.end()) {
      kept.push_back(std::move(family));
      continue;
    }
    if (twin->type != family.type) continue;
    for (prometheus::ClientMetric& sample : family.metric) {
      const auto same = [&](const auto& other) { return other.label == sample.label; };
      if (std::none_of(twin->metric.begin(), twin->metric.end(), same)) {
        twin->metric.push_back(std::move(sample));
      }
    }
  }
  return kept;
}

http::ServerResponse turn_away(Entry entry) {
  switch (entry) {
    case Entry::Unauthenticated:
      return {.status = 401,
              .body = "Send a bearer token that the API server accepts\n",
              .headers = {{"WWW-Authenticate", "Bearer"}}};
    case Entry::Forbidden:
      return {.status = 403,
              .body =
                  "Bind your account to a ClusterRole with the rule {nonResourceURLs: [/metrics], "
                  "verbs: [get]}\n"};
    case Entry::Busy:
      return {.status = 429,
              .body = "Too many new tokens are being checked\n",
              .headers = {{"Retry-After", "1"}}};
    default:
      return {.status = 503,
              .body = "The API server could not check your token. Our log says why\n"};
  }
}

}  // namespace

class Endpoint::Impl {
 public:
  explicit Impl(const EndpointOptions& options)
      : server_([this](const http::ServerRequest& request) { return answer(request); },
                prepare(options)) {}
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  // The server waits for its handlers, which may be waiting for reviews.
  ~Impl() {
    if (authorizer_) authorizer_->stop();
  }

  void add(CollectablePtr collectable) {
    if (!collectable) throw Error(ErrorCode::BadInput, "cannot serve a null Collectable");
    const std::lock_guard lock(mutex_);
    collectables_.push_back(std::move(collectable));
  }

  int port() const { return server_.port(); }
  const EndpointTls* tls() const { return tls_.get(); }

 private:
  http::ServerOptions prepare(const EndpointOptions& options) {
    http::ServerOptions server{.address = http::Address::parse(options.bind_address),
                               .max_connections = 64,
                               .max_active = 16};
    if (!options.secure) {
      if (options.cert_path.empty()) return server;
      throw Error(ErrorCode::BadInput, "--metrics-cert-path needs --metrics-secure");
    }
    if (!options.client) {
      throw Error(ErrorCode::BadInput,
                  "secure metrics need EndpointOptions::client, to check scrapers");
    }
    tls_ = std::make_shared<EndpointTls>(options.cert_path);
    collectables_.push_back(tls_);
    server.tls = [this] { return tls_->current(); };
    server.handler_threads += Authorizer::kMostStrangers;  // so that strangers never hold them all
    authorizer_.emplace(*options.client);
    return server;
  }

  http::ServerResponse answer(const http::ServerRequest& request) {
    if (request.path != "/metrics") return {.status = 404, .body = "Metrics are at /metrics\n"};
    if (request.method != "GET" && request.method != "HEAD") {
      return {.status = 405, .body = "Use GET\n", .headers = {{"Allow", "GET, HEAD"}}};
    }
    if (authorizer_) {
      const Entry entry = authorizer_->admit(http::header(request.headers, "Authorization"));
      if (entry != Entry::Allowed) return turn_away(entry);
      tls_->reload();  // a scraper keeps its connection, and should hear of bad files too
    }
    http::ServerResponse response{.content_type = "text/plain; version=0.0.4; charset=utf-8",
                                  .stream = scrape()};
    if (http::accepts_gzip(http::header(request.headers, "Accept-Encoding"))) {
      response.headers.emplace_back("Content-Encoding", "gzip");
      response.stream = http::gzip(std::move(response.stream));
    }
    return response;
  }

  http::BodyStream scrape() {
    std::unique_lock lock(mutex_);
    const std::vector<CollectablePtr> collectables = collectables_;
    lock.unlock();

    Families families;
    std::vector<http::BodyStream> streams;
    for (const CollectablePtr& collectable : collectables) {
      try {
        if (const auto* streamable = dynamic_cast<const Streamable*>(collectable.get())) {
          streams.push_back(streamable->stream(families));
        } else {
          for (auto& family : collectable->Collect()) families.push_back(std::move(family));
        }
      } catch (const std::exception& error) {
        if (!warned_.exchange(true))
          log::error(fmt::format("leaving metrics out of scrapes: {}", error.what()));
      }
    }
    std::string text = prometheus::TextSerializer().Serialize(without_repeats(std::move(families)));
    return [text = std::move(text), streams = std::move(streams)](std::string& out) mutable {
      out += std::exchange(text, "");
      if (!streams.empty() && !streams.back()(out)) streams.pop_back();
      return !streams.empty();
    };
  }

  std::mutex mutex_;
  std::vector<CollectablePtr> collectables_;
  std::atomic<bool> warned_ = false;
  std::shared_ptr<EndpointTls> tls_;
  std::optional<Authorizer> authorizer_;
  http::Server server_;
};

Endpoint::Endpoint(const EndpointOptions& options) try : impl_(std::make_unique<Impl>(options)) {
} catch (const http::Failure& failure) {
  throw Error(ErrorCode::BadInput,
              fmt::format("cannot serve metrics on {}: {}. Choose another --metrics-bind-address",
                          detail::in_quotes(options.bind_address), failure.what()));
}
Endpoint::Endpoint(Endpoint&&) noexcept = default;
Endpoint& Endpoint::operator=(Endpoint&&) noexcept = default;
Endpoint::~Endpoint() = default;

void Endpoint::add(CollectablePtr collectable) {
  impl_->add(std::move(collectable));
}
int Endpoint::port() const {
  return impl_->port();
}

std::shared_ptr<certificates::Source> EndpointTls::source_to_keep(const Endpoint& endpoint) {
  const EndpointTls* tls = endpoint.impl_->tls();
  return tls != nullptr && !tls->source_->mounted() ? tls->source_ : nullptr;
}

}  // namespace rootward::metrics
