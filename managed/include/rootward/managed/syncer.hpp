// What every sync of the objects that we manage has to do: find our owners and our name, write only
// while those owners still exist, and log each problem once. A sync runs from begin() to finish().
// One thread at a time.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rootward/managed/change_waiter.hpp"
#include "rootward/managed/object_writer.hpp"
#include "rootward/managed/selector_overlap.hpp"
#include "rootward/ownerref/walk.hpp"

namespace rootward::managed {

struct SyncOptions {
  std::string name{};  // empty: that of the workload that runs our Pod
  std::string stop_at_kind{};
  Duration recheck = std::chrono::seconds(10);
  // Walks up from our Pod, afresh each time. Empty: from ownerref::own_pod.
  std::function<ownerref::Chain(const ownerref::WalkOptions&)> walk{};
};

// For Syncer::sync_service.
detail::Rights service_rights(const std::string& service);

class Syncer {
 public:
  using Outcome = ObjectWriter::Outcome;

  Syncer(Client client, SyncOptions options);

  void begin();
  // Runs a step, and again if it lost a race. Any other Error that it throws is reported.
  void attempt(const std::function<void()>& step);
  void report(std::string problem);  // ignores an empty one
  // Reports that `live` is someone else's. `fix` is the alternative to another --name.
  void report_foreign(const Object& live, std::string_view fix = "delete it");
  // Returns the problems, and logs those that the last sync did not have.
  std::vector<std::string> finish(const Json& log_fields);
  bool interrupted() const { return interrupted_; }  // by a failure that may be temporary

  // The steps. Each throws Error.
  void find_owners();
  Outcome sync(ObjectWriter& writer, const std::optional<Object>& live, const Desired& desired);
  // Writes a Service that selects our workload's Pods. Empty if `live` is someone else's.
  std::optional<Outcome> sync_service(ObjectWriter& writer, const std::optional<Object>& live,
                                      bool adopt,
                                      const std::function<Object(const Labels& selector)>& wanted);

  const Client& client() const { return client_; }
  ChangeWaiter& waiter() { return waiter_; }
  const std::optional<ownerref::Chain>& chain() const { return chain_; }  // empty outside a Pod
  const std::optional<ownerref::WorkloadName>& name() const { return name_; }
  bool has_our_labels(const Object& object) const;  // needs name()

 private:
  ownerref::Chain walk() const;

  const Client client_;
  const SyncOptions options_;
  ChangeWaiter waiter_;
  ownerref::WalkOptions walk_options_;
  std::optional<ownerref::Chain> chain_;
  std::optional<ownerref::WorkloadName> name_;
  SelectorOverlap overlap_;
  std::vector<std::string> problems_;
  std::set<std::string> logged_;
  bool interrupted_ = false;
};

}  // namespace rootward::managed
