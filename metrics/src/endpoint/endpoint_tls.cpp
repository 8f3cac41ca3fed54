#include "endpoint_tls.hpp"

#include <utility>

#include "rootward/kube/log.hpp"

namespace rootward::metrics {

EndpointTls::EndpointTls(const std::string& folder)
    : source_(std::make_shared<certificates::Source>(
          certificates::Options{.path = folder, .server = certificates::Server::Metrics})),
      fallback_(folder.empty() ? std::optional(certificates::self_signed()) : std::nullopt) {}

http::TlsContext EndpointTls::current() {
  reload();
  auto context = source_->tls();
  return context ? *std::move(context) : fallback_.value();
}

void EndpointTls::reload() {
  if (!source_->mounted()) return;
  const std::lock_guard lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (now < next_look_) return;
  next_look_ = now + std::chrono::seconds(1);
  const std::string last = std::exchange(problem_, source_->reload_files(""));
  if (!problem_.empty() && problem_ != last) log::warning(problem_);
}

Families EndpointTls::Collect() const {
  Families families;
  add_sample(add_family(families, certificates::kErrorsMetric, certificates::kErrorsHelp,
                        prometheus::MetricType::Counter),
             {{"server", "metrics"}}, static_cast<double>(source_->reload_errors()));
  return families;
}

}  // namespace rootward::metrics
