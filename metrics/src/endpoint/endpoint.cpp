#include "rootward/metrics/endpoint.hpp"

#include <prometheus/text_serializer.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "authorizer.hpp"
#include "gauges/families.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/certificates/source.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/http/gzip.hpp"
#include "rootward/kube/log.hpp"

namespace rootward::metrics {
namespace {

// The format allows each name once, and an author may register one of ours, such as process_*.
Families without_repeats(Families families) {
  Families kept;
  for (prometheus::MetricFamily& family : families) {
    const auto same_name = std::ranges::find(kept, family.name, &prometheus::MetricFamily::name);
    if (same_name == kept.end()) {
      kept.push_back(std::move(family));
      continue;
    }
    if (same_name->type != family.type) continue;
    for (prometheus::ClientMetric& sample : family.metric) {
      const auto same = [&](const auto& other) { return other.label == sample.label; };
      if (std::ranges::none_of(same_name->metric, same)) {
        same_name->metric.push_back(std::move(sample));
      }
    }
  }
  return kept;
}

http::ServerResponse error_response(AuthResult result) {
  switch (result) {
    case AuthResult::Unauthenticated:
      return {.status = 401,
              .body = "Send a bearer token that the API server accepts\n",
              .headers = {{"WWW-Authenticate", "Bearer"}}};
    case AuthResult::Forbidden:
      return {.status = 403,
              .body = fmt::format("Bind your account to a ClusterRole with the rule "
                                  "{{nonResourceURLs: [{}], verbs: [{}]}}\n",
                                  kScrapePath, kScrapeVerb)};
    case AuthResult::Busy:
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

  // The server waits for its handlers, which may be waiting for reviews.
  ~Impl() {
    if (authorizer_) authorizer_->stop();
  }

  void add(CollectablePtr collectable) {
    if (!collectable) throw bad_input("cannot serve a null Collectable");
    const std::lock_guard lock(mutex_);
    collectables_.push_back(std::move(collectable));
  }

  int port() const { return server_.port(); }
  const std::shared_ptr<certificates::Source>& certificate() const { return certificate_; }

 private:
  http::ServerOptions prepare(const EndpointOptions& options) {
    http::ServerOptions server{.address = http::Address::parse(options.bind_address),
                               .max_connections = 64,
                               .max_active = 16};
    if (!options.secure) {
      if (options.cert_path.empty()) return server;
      throw bad_input("--metrics-cert-path needs --metrics-secure");
    }
    if (!options.client) {
      throw bad_input("secure metrics need EndpointOptions::client, to check scrapers");
    }
    certificate_ = std::make_shared<certificates::Source>(
        certificates::Options{.path = options.cert_path}, certificates::Server::Metrics);
    if (!certificate_->mounted()) self_signed_ = certificates::self_signed();
    server.tls = [this] {
      certificate_->poll_files();
      const auto context = certificate_->tls();
      return context ? *context : self_signed_.value();
    };
    server.handler_threads += Authorizer::kMostNewTokens;  // so that new tokens never hold them all
    authorizer_.emplace(*options.client);
    return server;
  }

  http::ServerResponse answer(const http::ServerRequest& request) {
    if (request.path != kScrapePath) return {.status = 404, .body = "Metrics are at /metrics\n"};
    if (request.method != "GET" && request.method != "HEAD") {
      return {.status = 405, .body = "Use GET\n", .headers = {{"Allow", "GET, HEAD"}}};
    }
    if (authorizer_) {
      const AuthResult result = authorizer_->admit(http::header(request.headers, "Authorization"));
      if (result != AuthResult::Allowed) return error_response(result);
      certificate_->poll_files();  // a scraper keeps its connection, so handshakes are rare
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
    if (certificate_) {
      add_sample(add_family(families, certificates::kErrorsMetric, certificates::kErrorsHelp,
                            prometheus::MetricType::Counter),
                 {{"server", "metrics"}}, static_cast<double>(certificate_->reload_errors()));
    }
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
  std::shared_ptr<certificates::Source> certificate_;
  std::optional<http::TlsContext> self_signed_;  // until a ServiceKeeper has issued a better one
  std::optional<Authorizer> authorizer_;
  http::Server server_;
};

Endpoint::Endpoint(const EndpointOptions& options) try : impl_(std::make_unique<Impl>(options)) {
} catch (const http::Failure& failure) {
  throw bad_input("cannot serve metrics on {}: {}. Choose another --metrics-bind-address",
                  detail::in_quotes(options.bind_address), failure.what());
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

std::shared_ptr<certificates::Source> Endpoint::certificate_to_issue() const {
  const auto& source = impl_->certificate();
  return source && !source->mounted() ? source : nullptr;
}

}  // namespace rootward::metrics
