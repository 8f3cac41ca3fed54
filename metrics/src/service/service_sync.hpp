// One sync of the metrics Service, its ServiceMonitor and its certificate, and what is remembered
// from one sync to the next. One thread at a time.
#pragma once

#include <optional>
#include <string>

#include "rootward/certificates/source.hpp"
#include "rootward/managed/syncer.hpp"
#include "rootward/metrics/service_keeper.hpp"

namespace rootward::metrics {

class ServiceSync {
 public:
  struct Report {
    ServiceResult result{};
    // The resourceVersion last seen, empty for an absent object; nothing if it was not read.
    std::optional<std::string> service_version{};
    std::optional<std::string> monitor_version{};
    bool interrupted = false;  // by a failure that may be temporary
  };

  // `certificate` may be null; if not, the ServiceMonitor names its CA. `walk` is as in
  // SyncOptions. Throws Error (BadInput) for a bad option.
  ServiceSync(const Client& client, const KeeperOptions& options,
              std::shared_ptr<certificates::Source> certificate,
              decltype(managed::SyncOptions::walk) walk = {});

  // Logs each problem that the last run did not have, and throws no Error.
  Report run();

  managed::ChangeWaiter& waiter() { return syncer_.waiter(); }
  const std::optional<ownerref::Chain>& chain() const { return syncer_.chain(); }
  const std::optional<ownerref::WorkloadName>& name() const { return syncer_.name(); }

 private:
  void find_owners(Report& report);
  void sync_secret();
  SyncState sync_service(Report& report);
  SyncState sync_monitor(Report& report);
  SyncState foreign(const Object& live);
  void log_state_change(const Report& report, const Json& fields);

  ServiceOptions options_;
  bool owners_only_;
  managed::Syncer syncer_;
  managed::ObjectWriter service_;
  managed::ObjectWriter monitor_;
  std::shared_ptr<certificates::Source> certificate_;
  bool replaces_ca_;
  bool warned_unverified_ = false;
  SyncState last_state_ = SyncState::Skipped;
};

}  // namespace rootward::metrics
