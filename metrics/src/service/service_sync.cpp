#include "service_sync.hpp"

#include <utility>

#include "rootward/base/bad_input.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/managed/names.hpp"
#include "rootward/managed/ownership.hpp"
#include "rootward/ownerref/detail/find_workload.hpp"
#include "service_objects.hpp"

namespace rootward::metrics {

using managed::ObjectWriter;
using managed::version_of;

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

}  // namespace

ServiceSync::ServiceSync(const Client& client, const KeeperOptions& options,
                         std::shared_ptr<certificates::Source> certificate,
                         decltype(managed::SyncOptions::walk) walk)
    : options_(options.service),
      owners_only_(options.owners_only),
      syncer_(client, {options_.name, options_.stop_at_kind, options.recheck, std::move(walk)}),
      certificate_(std::move(certificate)),
      replaces_ca_(options.replaces_ca) {
  if (!owners_only_) check_options(options_);
}

ServiceResult ServiceSync::run() {
  result_ = {};
  versions_.clear();
  syncer_.begin();
  const auto attempt = [&](const std::function<SyncState()>& step) {
    SyncState state = SyncState::Failed;
    syncer_.attempt([&] { state = step(); });
    return state;
  };

  result_.state_ = attempt([&] {
    find_owners();
    const bool terminating = ownerref::detail::is_terminating(*chain());
    if (certificate_ && !terminating) sync_secret();
    if (owners_only_) return SyncState::Skipped;
    return terminating ? SyncState::OwnerGoing : sync_service();
  });
  if (options_.monitor && result_.owner_ &&
      (result_.state_ == SyncState::InSync || result_.state_ == SyncState::Failed)) {
    result_.monitor_state_ = attempt([&] { return sync_monitor(); });
  }
  const Json fields = result_.key().name.empty() ? Json() : Json{{"service", result_.key().text()}};
  result_.problems_ = syncer_.finish(fields);
  if (!syncer_.client().stop_token().stop_requested()) log_state_change(fields);
  return result_;
}

// Only what a run could read, so that a missing right or kind is reported once.
void ServiceSync::follow_objects() {
  for (const Kind& kind : {managed::kServiceKind, kMonitorKind}) {
    if (versions_.contains(kind)) {
      waiter().follow(kind, result_.key(), versions_.at(kind));
    } else if (!syncer_.interrupted()) {
      waiter().forget(kind);
    }
  }
}

// After a 403 too: an API server that has just started gives false ones.
bool ServiceSync::should_retry() const {
  return syncer_.interrupted() ||
         (result_.state() == SyncState::Failed && !versions_.contains(managed::kServiceKind));
}

void ServiceSync::find_owners() {
  const std::string last_root = chain() ? chain()->root().uid() : "";
  syncer_.find_owners();
  if (chain()->root().uid() != last_root) {
    log::info("found our root owner",
              {{"pod", chain()->start().name()}, {"root", chain()->root().text()}});
  }
  syncer_.report(chain()->message());
  if (!owners_only_) result_.key_ = service_key(ns(), name());
}

void ServiceSync::sync_secret() {
  certificate_->sync_secret(syncer_, ns(), server_name(ns(), name()));
  // Scrapers read the bundle from the Secret, so storing it is publishing it.
  if (replaces_ca_) certificate_->published(certificate_->bundle());
}

SyncState ServiceSync::foreign(const Object& live) {
  syncer_.report_foreign(live, "take it over with --adopt-service");
  return SyncState::Foreign;
}

SyncState ServiceSync::sync_service() {
  const auto live = syncer_.client().get(managed::kServiceKind, result_.key_);
  versions_[managed::kServiceKind] = version_of(live);
  const auto outcome = syncer_.sync_service(
      service_, live, options_.adopt,
      [this](const Labels& selector) { return wanted_service(ns(), name(), selector, options_); });
  if (!outcome) return foreign(*live);

  versions_[managed::kServiceKind] = version_of(outcome->object);
  if (outcome->object && syncer_.has_our_labels(*outcome->object)) {
    result_.owner_ = outcome->object->controller();
  }
  return state_of(outcome->state);
}

SyncState ServiceSync::sync_monitor() {
  const auto resource = syncer_.client().find_resource(kMonitorKind);
  if (!resource) return SyncState::Skipped;
  if (certificate_ && !certificate_->expiry()) {
    syncer_.report("the ServiceMonitor waits for a certificate that Prometheus can verify");
    return SyncState::Skipped;
  }
  try {
    const Labels labels = managed::managed_labels(name());
    const auto live = syncer_.client().get(resource->kind, result_.key_);
    versions_[kMonitorKind] = version_of(live);
    if (!managed::claim(syncer_.client(), *chain(), live,
                        {.labels = labels, .adopt = options_.adopt, .serves_us = true})) {
      return foreign(*live);
    }
    const Object wanted =
        wanted_monitor(resource->kind, ns(), name(), options_, certificate_ != nullptr);
    if (options_.secure &&
        wanted["spec"]["endpoints"][0]["tlsConfig"]["insecureSkipVerify"].bool_or(false) &&
        !std::exchange(warned_unverified_, true)) {
      log::warning(
          "Prometheus hands over its token without verifying the metrics certificate. Name its CA "
          "with --service-monitor-ca-secret, or leave the certificate to rootward");
    }
    const auto outcome = syncer_.sync(monitor_, live, {wanted, result_.owner_});
    versions_[kMonitorKind] = version_of(outcome.object);
    return state_of(outcome.state);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::NotServed) throw;
    versions_.erase(kMonitorKind);
    return SyncState::Skipped;
  }
}

void ServiceSync::log_state_change(const Json& fields) {
  if (syncer_.interrupted() || std::exchange(last_state_, result_.state()) == result_.state())
    return;
  if (result_.state() == SyncState::Superseded) {
    log::info("a replica that started later has changed the Service, so we leave it as it is",
              fields);
  } else if (result_.state() == SyncState::OwnerGoing) {
    log::info(
        "our Pod, an owner or the namespace is being deleted, so we leave the Service as it is",
        fields);
  }
}

ServiceResult ensure_service(const Client& client, const ownerref::Chain& chain,
                             const ServiceOptions& options) {
  const ownerref::Link& pod = chain.start();
  if (!pod.kind().same_as({"v1", "Pod"})) {
    throw bad_input("ensure_service needs the chain of our own Pod, but this one starts at {}",
                    pod.text());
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
  return ServiceSync(client, {.service = std::move(own)}, nullptr, walk).run();
}

}  // namespace rootward::metrics
