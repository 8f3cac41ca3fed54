#include "rootward/metrics/service_keeper.hpp"

#include <mutex>
#include <thread>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/stop_scope.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/metrics/endpoint.hpp"
#include "rootward/ownerref/detail/pod_identity.hpp"
#include "service_sync.hpp"

namespace rootward::metrics {

class ServiceKeeper::Impl {
 public:
  struct Status {
    std::optional<ownerref::Chain> chain{};
    std::optional<ServiceResult> result{};
  };

  Impl(const Client& client, const KeeperOptions& options)
      : stop_(client.stop_token()),
        keeps_service_(!options.owners_only && ownerref::pod_identity()),
        sync_(client.with_stop(stop_.get_token()), options,
              options.endpoint != nullptr ? options.endpoint->certificate_to_issue() : nullptr) {
    if (options.recheck <= Duration::zero()) {
      throw bad_input("the Service's recheck period must be more than zero");
    }
    if (ownerref::pod_identity()) {
      thread_ = std::jthread([this] { run(); });
    } else {
      log::info("not running in a Pod, so there is no root owner and no metrics Service");
    }
  }

  ~Impl() { stop_.request_stop(); }

  bool keeps_service() const { return keeps_service_; }

  Status status() const {
    const std::lock_guard lock(mutex_);
    return status_;
  }

 private:
  void run() {
    while (!stop_.stop_requested()) {
      bool failed = false;
      try {
        ServiceResult result = sync_.run();
        if (stop_.stop_requested()) return;
        sync_.follow_objects();
        failed = sync_.should_retry();
        const std::lock_guard lock(mutex_);
        status_ = {sync_.chain(), std::move(result)};
      } catch (const std::exception& error) {
        log::error("cannot keep the metrics Service", {{"error", error.what()}});
      }
      sync_.waiter().wait(failed);
    }
  }

  rootward::detail::StopScope stop_;
  bool keeps_service_;
  ServiceSync sync_;

  mutable std::mutex mutex_;
  Status status_;
  std::jthread thread_;  // last, so that it is joined first
};

ServiceKeeper::ServiceKeeper(const Client& client, const KeeperOptions& options)
    : impl_(std::make_unique<Impl>(client, options)) {}
ServiceKeeper::ServiceKeeper(ServiceKeeper&&) noexcept = default;
ServiceKeeper& ServiceKeeper::operator=(ServiceKeeper&&) noexcept = default;
ServiceKeeper::~ServiceKeeper() = default;

std::optional<ownerref::Chain> ServiceKeeper::chain() const {
  return impl_->status().chain;
}

std::optional<ServiceResult> ServiceKeeper::result() const {
  return impl_->status().result;
}

bool ServiceKeeper::keeps_service() const {
  return impl_->keeps_service();
}

bool ServiceKeeper::in_sync() const {
  const auto last = result();
  return last && last->in_sync();
}

}  // namespace rootward::metrics
