#include "rootward/metrics/service_keeper.hpp"

#include <mutex>
#include <thread>
#include <utility>

#include "endpoint/endpoint_tls.hpp"
#include "rootward/base/stop_scope.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/managed/change_waiter.hpp"
#include "rootward/ownerref/own_pod.hpp"
#include "service_objects.hpp"
#include "service_sync.hpp"

namespace rootward::metrics {

class ServiceKeeper::Impl {
 public:
  struct Findings {
    std::optional<ownerref::Chain> chain{};
    std::optional<ownerref::WorkloadName> name{};
    std::optional<ServiceResult> result{};
  };

  Impl(const Client& client, KeeperOptions options)
      : stop_(client.stop_token()),
        client_(client.with_stop(stop_.get_token())),
        waiter_(client_, options.recheck),
        keeps_service_(!options.owners_only && ownerref::pod_identity()),
        sync_(client_, std::move(options.service), options.owners_only,
              [this](const ownerref::WalkOptions& how) {
                return ownerref::walk(client_, ownerref::own_pod(client_), how);
              }) {
    if (options.recheck <= Duration::zero()) {
      throw Error(ErrorCode::BadInput, "the Service's recheck period must be more than zero");
    }
    if (options.endpoint != nullptr) {
      sync_.keep_certificate(EndpointTls::source_to_keep(*options.endpoint), waiter_,
                             options.replaces_ca);
    }
    findings_.name = sync_.name();
    if (ownerref::pod_identity()) {
      thread_ = std::thread([this] { run(); });
    } else {
      log::info("not running in a Pod, so there is no root owner and no metrics Service");
    }
  }

  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  ~Impl() {
    stop_.request_stop();
    if (thread_.joinable()) thread_.join();
  }

  bool keeps_service() const { return keeps_service_; }

  template <class Value>
  Value read(Value Findings::* field) const {
    const std::lock_guard lock(mutex_);
    return findings_.*field;
  }

 private:
  void run() {
    while (!stop_.stop_requested()) {
      bool failed = false;
      try {
        const ServiceSync::Report report = look();
        // A refusal may pass too: an API server that has just started gives false ones.
        failed = report.interrupted ||
                 (report.result.state() == SyncState::Failed && !report.service_version);
      } catch (const std::exception& error) {
        log::error("cannot keep the metrics Service", {{"error", error.what()}});
      }
      waiter_.wait(failed);
    }
  }

  ServiceSync::Report look() {
    waiter_.begin();
    ServiceSync::Report report = sync_.run();
    if (stop_.stop_requested()) return report;
    follow(kServiceKind, report, report.service_version);
    follow(kMonitorKind, report, report.monitor_version);
    const std::lock_guard lock(mutex_);
    findings_ = {sync_.chain(), sync_.name(), report.result};
    return report;
  }

  // Watches only what a pass could read, so that a missing right or kind is reported once.
  void follow(const Kind& kind, const ServiceSync::Report& report,
              const std::optional<std::string>& version) {
    if (version) {
      waiter_.follow(kind, report.result.key(), *version);
    } else if (!report.interrupted) {
      waiter_.forget(kind);
    }
  }

  rootward::detail::StopScope stop_;
  Client client_;
  managed::ChangeWaiter waiter_;
  bool keeps_service_;
  ServiceSync sync_;

  mutable std::mutex mutex_;
  Findings findings_;
  std::thread thread_;
};

ServiceKeeper::ServiceKeeper(const Client& client, KeeperOptions options)
    : impl_(std::make_unique<Impl>(client, std::move(options))) {}
ServiceKeeper::ServiceKeeper(ServiceKeeper&&) noexcept = default;
ServiceKeeper& ServiceKeeper::operator=(ServiceKeeper&&) noexcept = default;
ServiceKeeper::~ServiceKeeper() = default;

std::optional<ownerref::Chain> ServiceKeeper::chain() const {
  return impl_->read(&Impl::Findings::chain);
}

std::optional<ownerref::WorkloadName> ServiceKeeper::name() const {
  return impl_->read(&Impl::Findings::name);
}

std::optional<ServiceResult> ServiceKeeper::result() const {
  return impl_->read(&Impl::Findings::result);
}

bool ServiceKeeper::keeps_service() const {
  return impl_->keeps_service();
}

bool ServiceKeeper::in_sync() const {
  const auto last = result();
  return last && last->in_sync();
}

}  // namespace rootward::metrics
