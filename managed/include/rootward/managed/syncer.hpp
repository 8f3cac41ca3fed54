// What every pass over the objects that we keep has to do: find our owners and our name, write with
// their leave, and report each problem once. One thread at a time.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rootward/managed/object_writer.hpp"
#include "rootward/managed/selector_overlap.hpp"
#include "rootward/ownerref/walk.hpp"

namespace rootward::managed {

class Syncer {
 public:
  using Walk = std::function<ownerref::Chain(const ownerref::WalkOptions&)>;
  using Outcome = ObjectWriter::Outcome;

  // `walk` goes from our Pod, afresh each time. An empty `name` is derived from the chain.
  Syncer(Client client, const std::string& name, std::string stop_at_kind, Walk walk);

  void begin();
  // Runs a step, and again if it lost a race. False if it threw Error, which is noted.
  bool attempt(const std::function<void()>& step);
  void note(std::string problem);  // ignores an empty one
  // Returns the problems, and logs those that the last pass did not have.
  std::vector<std::string> finish(const Json& log_fields);
  bool interrupted() const { return interrupted_; }  // by a failure that may pass in a moment

  // The steps. Each throws Error.
  void find_owners();
  // Outside a Pod, where there is no chain, nothing can be going.
  Outcome sync(ObjectWriter& object, const std::optional<Object>& live, const Intent& intent);
  // Keeps a Service that selects our workload's Pods. Empty if `live` is someone else's.
  std::optional<Outcome> sync_service(ObjectWriter& object, const std::optional<Object>& live,
                                      bool adopt,
                                      const std::function<Object(const Labels& selector)>& wanted);

  const std::optional<ownerref::Chain>& chain() const { return chain_; }
  const std::optional<ownerref::WorkloadName>& name() const { return name_; }

 private:
  Client client_;
  std::string stop_at_kind_;
  Walk walk_;
  ownerref::WalkOptions walk_options_;
  std::optional<ownerref::Chain> chain_;
  std::optional<ownerref::WorkloadName> name_;
  SelectorOverlap overlap_;
  std::vector<std::string> problems_;
  std::set<std::string> logged_;
  bool interrupted_ = false;
};

// Pure. Says that `live` is not ours, and why.
std::string clash(const Object& live, const Labels& marks);

}  // namespace rootward::managed
