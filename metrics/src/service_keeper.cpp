#include "rootward/metrics/service_keeper.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "rootward/kube/detail/backoff.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/watch.hpp"
#include "rootward/ownerref/own_pod.hpp"
#include "service_objects.hpp"
#include "service_pass.hpp"

namespace rootward::metrics {

namespace {

using Clock = std::chrono::steady_clock;

// After a burst of passes that changes have set off, the rest come this far apart: soon enough for
// a repair within five seconds, and no hot loop against something that keeps undoing our work.
// Without a working watch, we look this often.
constexpr Duration kPace = std::chrono::seconds(3);
constexpr int kBurst = 5;
constexpr Duration kFirstRetry = std::chrono::milliseconds(500);

// One object, watched by name.
struct Followed {
  Key key;
  std::optional<Watch> watch;
  std::string known;                 // the resourceVersion that the last pass left; empty if absent
  std::optional<std::string> heard;  // from the watch, since that pass began

  bool changed() const { return heard && *heard != known; }
  bool blind() const { return watch && !watch->status().current; }
};

}  // namespace

class ServiceKeeper::Impl {
 public:
  struct Findings {
    std::optional<ownerref::Chain> chain{};
    std::optional<ownerref::WorkloadName> name{};
    std::optional<ServiceResult> result{};
  };

  Impl(const Client& client, KeeperOptions options)
      : client_(client.with_stop(stop_.get_token())),
        recheck_(options.recheck),
        keeps_service_(!options.owners_only && ownerref::pod_identity()),
        pass_(client_, std::move(options.service), options.owners_only,
              [this](const ownerref::WalkOptions& how) {
                return ownerref::walk(client_, ownerref::own_pod(client_), how);
              }),
        stop_with_client_(client.stop_token(), [this] { stop_.request_stop(); }) {
    if (recheck_ <= Duration::zero()) {
      throw Error(ErrorCode::BadInput, "the Service's recheck period must be more than zero");
    }
    findings_.name = pass_.name();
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
    rootward::detail::Backoff retries(std::min(kFirstRetry, recheck_), recheck_);
    while (!stop_.stop_requested()) {
      // Replicas that started together drift apart.
      Duration pause = retries.between(recheck_ * 9 / 10, recheck_);
      try {
        const ServicePass::Report report = look();
        // A refusal may pass too: an API server that has just started gives false ones.
        if (report.interrupted ||
            (report.result.state() == SyncState::Failed && !report.service_version)) {
          pause = retries.next();
        } else {
          retries.reset();
          if (service_.blind() || monitor_.blind()) pause = std::min(pause, kPace);
        }
      } catch (const std::exception& error) {
        log::error("cannot keep the metrics Service", {{"error", error.what()}});
      }
      wait(pause);
    }
    service_.watch.reset();
    monitor_.watch.reset();
  }

  ServicePass::Report look() {
    {
      const std::lock_guard lock(mutex_);
      service_.heard.reset();
      monitor_.heard.reset();
    }
    ServicePass::Report report = pass_.run();
    if (stop_.stop_requested()) return report;
    follow(service_, kServiceKind, report, report.service_version);
    follow(monitor_, kMonitorKind, report, report.monitor_version);
    const std::lock_guard lock(mutex_);
    findings_ = {pass_.chain(), pass_.name(), report.result};
    return report;
  }

  // Watches only what a pass could read, so that a missing right or kind is reported once.
  void follow(Followed& followed, const Kind& kind, const ServicePass::Report& report,
              const std::optional<std::string>& version) {
    if (!version) {
      if (!report.interrupted) followed.watch.reset();
      return;
    }
    followed.known = *version;
    if (followed.watch && followed.key == report.result.key()) return;
    followed.watch.reset();
    followed.key = report.result.key();

    const auto hear = [this, &followed](std::string heard) {
      const std::lock_guard lock(mutex_);
      followed.heard = std::move(heard);
      news_.notify_all();
    };
    const auto listed = std::make_shared<bool>(false);
    WatchHandlers handlers{
        .list_started = [listed] { *listed = false; },
        .put =
            [hear, listed](const Item& item) {
              *listed = true;
              hear(item.resource_version());
            },
        .erase = [hear](const Item&) { hear(""); },
        .list_finished =
            [hear, listed] {
              if (!*listed) hear("");
            },
    };
    followed.watch.emplace(client_, kind, std::move(handlers),
                           WatchOptions{.ns = followed.key.ns,
                                        .field_selector = "metadata.name=" + followed.key.name,
                                        .metadata_only = true});
  }

  void wait(Duration pause) {
    const Clock::time_point deadline = Clock::now() + pause;
    {
      std::unique_lock lock(mutex_);
      if (!news_.wait_until(lock, stop_.get_token(), deadline,
                            [&] { return service_.changed() || monitor_.changed(); })) {
        return;
      }
    }
    const Clock::time_point now = Clock::now();
    next_turn_ = std::max(next_turn_ + kPace, now - (kBurst - 1) * kPace);
    next_turn_ = std::min(next_turn_, deadline);
    if (next_turn_ > now) {
      rootward::detail::sleep_for(std::chrono::ceil<Duration>(next_turn_ - now), stop_.get_token());
    }
  }

  std::stop_source stop_;
  Client client_;
  Duration recheck_;
  bool keeps_service_;
  ServicePass pass_;
  std::stop_callback<std::function<void()>> stop_with_client_;
  Clock::time_point next_turn_ = Clock::time_point::min();

  mutable std::mutex mutex_;  // guards findings_, and each `heard`
  std::condition_variable_any news_;
  Findings findings_;
  Followed service_;
  Followed monitor_;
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
