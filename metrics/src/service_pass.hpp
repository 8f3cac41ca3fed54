// One look at our owners, the Service and its ServiceMonitor, mending what differs, and what is
// remembered from one look to the next. One thread at a time.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "rootward/metrics/service.hpp"
#include "rootward/ownerref/detail/owned_object.hpp"
#include "rootward/ownerref/walk.hpp"

namespace rootward::metrics {

class ServicePass {
 public:
  using Walk = std::function<ownerref::Chain(const ownerref::WalkOptions&)>;

  struct Report {
    ServiceResult result{};
    // The resourceVersion last seen, empty for an absent object; nothing if it was not read.
    std::optional<std::string> service_version{};
    std::optional<std::string> monitor_version{};
    bool interrupted = false;  // by a failure that may pass in a moment
  };

  // `walk` goes from our Pod, afresh each time. Throws Error (BadInput) for a bad option.
  ServicePass(Client client, ServiceOptions options, bool owners_only, Walk walk);

  // Logs each problem that the last run did not have, and throws no Error.
  Report run();

  const std::optional<ownerref::Chain>& chain() const { return chain_; }
  const std::optional<ownerref::WorkloadName>& name() const { return name_; }

 private:
  using Outcome = ownerref::detail::OwnedObject::Outcome;

  void find_owners(Report& report);
  SyncState keep_service(Report& report);
  SyncState keep_monitor(Report& report);
  Outcome sync(ownerref::detail::OwnedObject& object, const std::optional<Object>& live,
               const ownerref::detail::Intent& intent);
  void log_news(const Report& report);

  Client client_;
  ServiceOptions options_;
  bool owners_only_;
  Walk walk_;
  ownerref::WalkOptions walk_options_;
  std::optional<ownerref::Chain> chain_;
  std::optional<ownerref::WorkloadName> name_;
  ownerref::detail::OwnedObject service_;
  ownerref::detail::OwnedObject monitor_;
  std::vector<std::string> problems_;  // of the run under way
  std::set<std::string> logged_;
  SyncState last_state_ = SyncState::Skipped;
};

}  // namespace rootward::metrics
