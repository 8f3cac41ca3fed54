// Workloads and what they own at one moment, from saved documents or from a cluster. It keeps only
// what verdicts need. Const calls are thread-safe.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "rootward/kube/client.hpp"
#include "rootward/rollout/assess.hpp"
#include "rootward/rollout/kinds.hpp"
#include "rootward/rollout/status_rule.hpp"

namespace rootward::rollout {

struct SnapshotOptions {
  std::string ns{};           // empty: every namespace
  std::vector<Kind> kinds{};  // of any kind; empty: workload_kinds()
  std::string name{};         // of the object; empty: all
  // Besides `kinds`. A Pod counts here only if no workload or Job owns it.
  std::vector<Kind> more_kinds{};
  std::vector<StatusRule> status_rules{};
  bool every_kind = false;  // whatever is added, but for Nodes and Events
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
    // False for a Deployment's ReplicaSet or a workload's Pod, which are parts of that workload.
    bool top_level() const { return top_level_; }
    const std::string& uid() const { return uid_; }
    std::optional<Time> created() const { return created_; }
    // When its latest rollout began, as far as its objects tell. Only a workload has one.
    std::optional<Time> started() const { return started_; }

   private:
    friend class Snapshot;
    Kind kind_;
    Key key_;
    Labels labels_;
    std::vector<OwnerReference> owners_;
    bool top_level_ = true;
    std::string uid_;
    std::optional<Time> created_;
    std::optional<Time> started_;
  };

  // Empty. Of the options, `ns` and `name` apply only to take().
  Snapshot();
  explicit Snapshot(const SnapshotOptions& options);
  Snapshot(Snapshot&&) noexcept;
  Snapshot& operator=(Snapshot&&) noexcept;
  ~Snapshot();

  // Lists each kind once. A refused list of Pods or revisions is a warning, and verdicts do
  // without; a refused kind that is no workload is in refused(). Any other failure throws Error. It
  // holds a Deployment's ReplicaSets as workloads only if `kinds` names their kind. Events are
  // listed only if some workload is unfinished.
  static Snapshot take(const Client& client, const SnapshotOptions& options = {});

  // Adds an object of any kind, or a list of them. Of two copies of an object, the newer counts.
  // Throws Error (BadInput) with the place and the cause.
  void add(const Json& document);
  // The same, for a list that holds only its items from `first_item` on, which errors then count.
  void add_part(const Json& list, std::size_t first_item);

  std::vector<Workload> workloads() const;  // sorted by namespace, kind and name
  // A workload that is not here is progressing, with the reason NotFound.
  // Throws Error (BadInput) for a kind that the options leave out.
  Verdict assess(const Kind& kind, const Key& key, Time now,
                 const AssessOptions& options = {}) const;
  // The lists that were refused, each with the RBAC rule to add.
  const std::vector<std::string>& warnings() const;
  const std::map<Kind, Error>& refused() const;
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
