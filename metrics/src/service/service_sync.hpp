// One look at our owners, the Service and its ServiceMonitor, mending what differs, and what is
// remembered from one look to the next. One thread at a time.
#pragma once

#include <optional>
#include <string>

#include "rootward/certificates/source.hpp"
#include "rootward/managed/syncer.hpp"
#include "rootward/metrics/service.hpp"

namespace rootward::metrics {

class ServiceSync {
 public:
  using Walk = managed::Syncer::Walk;

  struct Report {
    ServiceResult result{};
    // The resourceVersion last seen, empty for an absent object; nothing if it was not read.
    std::optional<std::string> service_version{};
    std::optional<std::string> monitor_version{};
    bool interrupted = false;  // by a failure that may pass in a moment
  };

  // `walk` goes from our Pod, afresh each time. Throws Error (BadInput) for a bad option.
  ServiceSync(Client client, ServiceOptions options, bool owners_only, Walk walk);

  // Has each run keep `source` too, whose CA the ServiceMonitor then names. `waiter` must outlive
  // this.
  void keep_certificate(std::shared_ptr<certificates::Source> source, managed::ChangeWaiter& waiter,
                        bool replaces_ca);

  // Logs each problem that the last run did not have, and throws no Error.
  Report run();

  const std::optional<ownerref::Chain>& chain() const { return syncer_.chain(); }
  const std::optional<ownerref::WorkloadName>& name() const { return syncer_.name(); }

 private:
  void find_owners(Report& report);
  void keep_secret();
  SyncState keep_service(Report& report);
  SyncState keep_monitor(Report& report);
  SyncState foreign(const Object& live);
  void log_news(const Report& report, const Json& fields);

  Client client_;
  ServiceOptions options_;
  bool owners_only_;
  managed::Syncer syncer_;
  managed::ObjectWriter service_;
  managed::ObjectWriter monitor_;
  std::shared_ptr<certificates::Source> certificate_;
  managed::ChangeWaiter* waiter_ = nullptr;
  bool replaces_ca_ = false;
  bool warned_unverified_ = false;
  SyncState last_state_ = SyncState::Skipped;
};

}  // namespace rootward::metrics
