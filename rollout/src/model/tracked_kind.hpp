// All that the engine knows of one kind. Each file in kinds/ fills one in, and no other code asks
// which kind it has. Immutable.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string_view>

#include "model/cached_objects.hpp"
#include "model/status_hints.hpp"
#include "rootward/rollout/assess.hpp"
#include "rootward/rollout/kinds.hpp"
#include "rootward/rollout/status_rule.hpp"

namespace rootward::rollout::detail {

struct Evidence;
struct Judgement;
struct Observed;

// How the controller of a kind rolls its Pods out.
struct RolloutRules {
  // The kind that records its revisions. Without one, the workload is its own only revision.
  const TrackedKind* revisions = nullptr;
  Duration Limits::* hard_timeout = nullptr;

  // Null if none of them is current.
  const Revision* (*current_revision)(const Workload&, std::span<const Revision>) = nullptr;
  // For a kind that owns its Pods itself: the hashed controller-revision-hash of current Pods.
  std::optional<std::uint64_t> (*current_pod_label)(const Evidence&,
                                                    const Revision* current) = nullptr;
  // What else the status must say, once the updated and available counters have arrived.
  bool (*is_finished)(const Workload&) = nullptr;
  // Whether the status shows that the current revision has never completed. Empty: it cannot tell.
  std::optional<bool> (*status_shows_active)(const Evidence&, const Judgement&) = nullptr;

  bool revision_follows_template = false;       // the template alone says which revision is current
  bool labels_pods_with_revision_name = false;  // and not with a hash that the revision carries
  // Each Pod has a place of its own: one failed Pod fails the rollout, and a terminating one keeps
  // its successor out.
  bool pods_have_identity = false;
  bool has_ordinals = false;              // an unready Pod of any revision holds up the next
  bool waits_for_drain = false;           // its counters leave terminating Pods out
  bool failed_creates_in_events = false;  // only Events say that its Pods cannot be created
  bool scalable = true;
  std::string_view no_pods_wanted = "no Pods are wanted";

  bool revisions_own_pods() const;
};

struct ReadOptions {
  bool keeps_labels = true;
  // The kinds whose objects are wanted. Null stands for those that are judged by default.
  const std::set<const TrackedKind*>* wanted = nullptr;
  std::span<const StatusRule> rules{};
};

struct TrackedKind {
  // A ReplicaSet is a revision under a Deployment, and a workload otherwise.
  enum class Role { Workload, WorkloadOrRevision, Revision, Pod, Event };

  Kind kind;
  std::string_view resource{};  // the plural, for RBAC rules and webhooks
  Role role = Role::Workload;
  // Whether to watch it as protobuf. Template digests compare only within one encoding, and a
  // ControllerRevision holds JSON in either, so the kinds that have those are watched as JSON.
  bool protobuf = false;
  // Each of these two throws Error (BadInput) for a wrongly typed field.
  std::function<Projection(const TrackedKind&, const Item&, const ReadOptions&)> project{};
  // For a WorkloadOrRevision or a Pod: reads it as a workload, whoever owns it.
  Workload (*project_as_workload)(const TrackedKind&, const Item&) = nullptr;
  // For a workload.
  Judgement (*judge)(const Evidence&, Time now, const AssessOptions&, const Observed&) = nullptr;
  std::optional<RolloutRules> rules{};  // for a workload that we judge by its Pods

  // For a kind that is judged by its status.
  StatusHints hints{};
  bool may_own_workloads = false;
  bool metadata_only = false;  // its objects hold secrets, which we need not fetch

  bool is_workload() const { return role == Role::Workload || role == Role::WorkloadOrRevision; }
  bool is_revision() const { return role == Role::Revision || role == Role::WorkloadOrRevision; }
  bool owns_pods() const { return rules && !rules->revisions_own_pods(); }
  // For its verdicts, and not just for detail.
  bool needs_events() const { return rules && rules->failed_creates_in_events; }
  bool has_revisions_of(const TrackedKind& other) const {
    return rules && rules->revisions == &other;
  }
};

inline bool RolloutRules::revisions_own_pods() const {
  return revisions != nullptr && revisions->is_workload();
}

// Whether only the metadata is to be fetched.
inline bool fetches_metadata_only(const TrackedKind& type, std::span<const StatusRule> rules) {
  return type.metadata_only && std::ranges::none_of(rules, [&](const StatusRule& rule) {
           return spells(rule.kind, type.kind);
         });
}

// The kinds of Pods and revisions that could not be read, as when a list was refused.
using MissingKinds = std::set<const TrackedKind*>;

}  // namespace rootward::rollout::detail
