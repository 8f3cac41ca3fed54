#include "service_sync.hpp"

#include <fmt/core.h>
#include <utility>

#include "rootward/kube/log.hpp"
#include "rootward/managed/names.hpp"
#include "rootward/managed/ownership.hpp"
#include "rootward/ownerref/detail/workload.hpp"
#include "service_objects.hpp"

namespace rootward::metrics {

using managed::ObjectWriter;

namespace {

SyncState state_of(ObjectWriter::State state) {
  switch (state) {
    case ObjectWriter::State::InSync:
      return SyncState::InSync;
    case ObjectWriter::State::Superseded:
      return SyncState::Superseded;
    case ObjectWriter::State::OwnerGoing:
      return SyncState::OwnerGoing;
    default:
      return SyncState::Failed;
  }
}

std::string version_of(const std::optional<Object>& object) {
  return object ? object->resource_version() : "";
}

}  // namespace

ServiceSync::ServiceSync(Client client, ServiceOptions options, bool owners_only, Walk walk)
    : client_(std::move(client)),
      options_(std::move(options)),
      owners_only_(owners_only),
      syncer_(client_, options_.name, options_.stop_at_kind, std::move(walk)) {
  if (!owners_only_) check_options(options_);
}

void ServiceSync::keep_certificate(std::shared_ptr<certificates::Source> source,
                                   managed::ChangeWaiter& waiter, bool replaces_ca) {
  certificate_ = std::move(source);
  waiter_ = &waiter;
  replaces_ca_ = replaces_ca;
}

ServiceSync::Report ServiceSync::run() {
  Report report;
  ServiceResult& result = report.result;
  syncer_.begin();
  const auto attempt = [&](const std::function<SyncState()>& step) {
    SyncState state = SyncState::Failed;
    syncer_.attempt([&] { state = step(); });
    return state;
  };

  result.state_ = attempt([&] {
    find_owners(report);
    const bool going = ownerref::detail::is_going(*chain());
    if (certificate_ && !going) keep_secret();
    if (owners_only_) return SyncState::Skipped;
    return going ? SyncState::OwnerGoing : keep_service(report);
  });
  if (options_.monitor && result.owner_ &&
      (result.state_ == SyncState::InSync || result.state_ == SyncState::Failed)) {
    result.monitor_state_ = attempt([&] { return keep_monitor(report); });
  }
  report.interrupted = syncer_.interrupted();
  const Json fields = result.key().name.empty() ? Json() : Json{{"service", result.key().text()}};
  result.problems_ = syncer_.finish(fields);
  if (!client_.stop_token().stop_requested()) log_news(report, fields);
  return report;
}

void ServiceSync::find_owners(Report& report) {
  const std::string last_root = chain() ? chain()->root().uid() : "";
  syncer_.find_owners();
  if (chain()->root().uid() != last_root) {
    log::info("found our root owner",
              {{"pod", chain()->start().name()}, {"root", chain()->root().text()}});
  }
  syncer_.note(chain()->message());
  if (!owners_only_) report.result.key_ = service_key(chain()->start().ns(), name()->text());
}

void ServiceSync::keep_secret() {
  const std::string& ns = chain()->start().ns();
  certificate_->keep_secret({client_, syncer_, *waiter_, ns}, server_name(ns, name()->text()));
  // Scrapers read the bundle from the Secret, so storing it is publishing it.
  if (replaces_ca_) certificate_->published(certificate_->bundle());
}

SyncState ServiceSync::foreign(const Object& live) {
  syncer_.note(fmt::format("{}. Choose another --name, or take it over with --adopt-service",
                           managed::clash(live, managed::marks(name()->text()))));
  return SyncState::Foreign;
}

SyncState ServiceSync::keep_service(Report& report) {
  const auto live = client_.get(kServiceKind, report.result.key_);
  report.service_version = version_of(live);
  const auto outcome =
      syncer_.sync_service(service_, live, options_.adopt, [this](const Labels& selector) {
        return wanted_service(chain()->start().ns(), name()->text(), selector, options_);
      });
  if (!outcome) return foreign(*live);

  report.service_version = version_of(outcome->object);
  if (outcome->object &&
      managed::has_labels(outcome->object->labels(), managed::marks(name()->text()))) {
    report.result.owner_ = outcome->object->controller();
  }
  return state_of(outcome->state);
}

SyncState ServiceSync::keep_monitor(Report& report) {
  const auto resource = client_.find_resource(kMonitorKind);
  if (!resource) return SyncState::Skipped;
  if (certificate_ && !certificate_->expiry()) {
    syncer_.note("the ServiceMonitor waits for a certificate that Prometheus can verify");
    return SyncState::Skipped;
  }
  try {
    const Labels marks = managed::marks(name()->text());
    const auto live = client_.get(resource->kind, report.result.key_);
    report.monitor_version = version_of(live);
    if (!managed::claim(client_, *chain(), live,
                        {.marks = marks, .adopt = options_.adopt, .serves_us = true})) {
      return foreign(*live);
    }
    const Object wanted = wanted_monitor(resource->kind, chain()->start().ns(), name()->text(),
                                         options_, certificate_ != nullptr);
    if (options_.secure &&
        wanted["spec"]["endpoints"][0]["tlsConfig"]["insecureSkipVerify"].bool_or(false) &&
        !std::exchange(warned_unverified_, true)) {
      log::warning(
          "Prometheus hands over its token without verifying the metrics certificate. Name its CA "
          "with --service-monitor-ca-secret, or leave the certificate to rootward");
    }
    const auto outcome = syncer_.sync(monitor_, live, {wanted, report.result.owner_});
    report.monitor_version = version_of(outcome.object);
    return state_of(outcome.state);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::NotServed) throw;
    report.monitor_version.reset();
    return SyncState::Skipped;
  }
}

void ServiceSync::log_news(const Report& report, const Json& fields) {
  const ServiceResult& result = report.result;
  if (report.interrupted || std::exchange(last_state_, result.state()) == result.state()) return;
  if (result.state() == SyncState::Superseded) {
    log::info("a replica that started later wants the Service otherwise, and has its way", fields);
  } else if (result.state() == SyncState::OwnerGoing) {
    log::info("our Pod, an owner or the namespace is going; the Service is left as it is", fields);
  }
}

ServiceResult ensure_service(const Client& client, const ownerref::Chain& chain,
                             const ServiceOptions& options) {
  const ownerref::Link& pod = chain.start();
  if (!pod.kind().same_as({"v1", "Pod"})) {
    throw Error(
        ErrorCode::BadInput,
        fmt::format("ensure_service needs the chain of our own Pod, but this one starts at {}",
                    pod.text()));
  }
  ServiceOptions own = options;
  if (own.stop_at_kind.empty() && chain.ending() == ownerref::Ending::StopKind) {
    own.stop_at_kind =
        fmt::format("{}.{}", chain.root().kind().name(), chain.root().kind().group());
  }
  const auto walk = [&](const ownerref::WalkOptions& how) {
    auto fresh = ownerref::walk_from(client, pod.reference(), pod.ns(), how);
    if (fresh.ending() == ownerref::Ending::Refused && !fresh.start().verified()) {
      throw Error(ErrorCode::Forbidden, fresh.message());
    }
    return fresh;
  };
  return ServiceSync(client, std::move(own), false, walk).run().result;
}

}  // namespace rootward::metrics
