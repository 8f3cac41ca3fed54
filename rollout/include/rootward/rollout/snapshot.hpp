// Workloads and what they own at one moment, from saved documents or from a cluster. It keeps only
// what verdicts need. Const calls are thread-safe.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "rootward/kube/client.hpp"
#include "rootward/rollout/assess.hpp"

namespace rootward::rollout {

// Deployment, StatefulSet, DaemonSet and ReplicaSet.
const std::vector<Kind>& workload_kinds();

struct SnapshotOptions {
  std::string ns{};           // empty: every namespace
  std::vector<Kind> kinds{};  // of workloads; empty: all
  std::string name{};         // of the workload; empty: all
};

class Snapshot {
 public:
  class Workload {
   public:
    const Kind& kind() const { return kind_; }
    const Key& key() const { return key_; }
    const Labels& labels() const { return labels_; }
    // Its controller, then that one's, as far as the snapshot's own objects lead.
    const std::vector<OwnerReference>& owners() const { return owners_; }
    // False for a ReplicaSet under a Deployment, which is a revision of that Deployment.
    bool top_level() const { return top_level_; }

   private:
    friend class Snapshot;
    Kind kind_;
    Key key_;
    Labels labels_;
    std::vector<OwnerReference> owners_;
    bool top_level_ = true;
  };

  Snapshot();  // empty
  Snapshot(Snapshot&&) noexcept;
  Snapshot& operator=(Snapshot&&) noexcept;
  ~Snapshot();

  // Lists each kind once. A refused list of Pods or revisions is a warning, and verdicts do
  // without; any other failure throws Error. It holds a Deployment's ReplicaSets as workloads only
  // if `kinds` names their kind. Events are listed only if some workload is unfinished.
  static Snapshot take(const Client& client, const SnapshotOptions& options = {});

  // Adds an object of any kind, or a list of them. Of two copies of an object, the newer counts.
  // Throws Error (BadInput) with the place and the cause.
  void add(const Json& document);

  std::vector<Workload> workloads() const;  // sorted by namespace, kind and name
  // A workload that is not here is progressing, with the reason NotFound.
  // Throws Error (BadInput) unless `kind` is one of workload_kinds().
  Verdict assess(const Kind& kind, const Key& key, Time now,
                 const AssessOptions& options = {}) const;
  // The lists that were refused, each with the RBAC rule to add.
  const std::vector<std::string>& warnings() const;
  // The kinds of the added objects that are neither workloads nor evidence about one, such as Job
  // or "Pod without its owner".
  std::set<std::string> other_kinds() const;
  // Whether an added list was one page of several, and its last has not been added.
  bool lacks_pages() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rootward::rollout
