// One sync of the metrics Service, its ServiceMonitor and its certificate, and what is remembered
// from one sync to the next. One thread at a time.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "rootward/certificates/source.hpp"
#include "rootward/managed/syncer.hpp"
#include "rootward/metrics/service_keeper.hpp"

namespace rootward::metrics {

class ServiceSync {
 public:
  // `certificate` may be null; if not, the ServiceMonitor names its CA. `walk` is as in
  // SyncOptions. Throws Error (BadInput) for a bad option.
  ServiceSync(const Client& client, const KeeperOptions& options,
              std::shared_ptr<certificates::Source> certificate,
              decltype(managed::SyncOptions::walk) walk = {});

  // Logs each problem that the last run did not have, and throws no Error.
  ServiceResult run();
  // Has waiter() watch the objects that the last run read.
  void follow_objects();
  bool should_retry() const;  // the last run, before the usual period is over

  managed::ChangeWaiter& waiter() { return syncer_.waiter(); }
  const std::optional<ownerref::Chain>& chain() const { return syncer_.chain(); }

 private:
  const std::string& ns() const { return chain()->start().ns(); }
  const std::string& name() const { return syncer_.name()->text(); }
  void find_owners();
  void sync_secret();
  SyncState sync_service();
  SyncState sync_monitor();
  SyncState foreign(const Object& live);
  void log_state_change(const Json& fields);

  ServiceOptions options_;
  bool owners_only_;
  managed::Syncer syncer_;
  managed::ObjectWriter service_;
  managed::ObjectWriter monitor_;
  std::shared_ptr<certificates::Source> certificate_;
  bool replaces_ca_;
  bool warned_unverified_ = false;
  SyncState last_state_ = SyncState::Skipped;

  ServiceResult result_;  // of the last run
  // The resourceVersion of each object that the last run read; empty for an absent one.
  std::map<Kind, std::string> versions_;
};

}  // namespace rootward::metrics
