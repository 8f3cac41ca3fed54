// An object and its controllers. A controller is the owner whose reference says `controller: true`,
// and the root owner is the last one that the walk reaches, as in Pod > ReplicaSet > Deployment.
// Plain values and pure functions.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rootward/kube/object.hpp"

namespace rootward::ownerref {

// One object of a chain. It is unverified if we know it only from a reference to it.
class Link {
 public:
  explicit Link(const Object& object);             // verified
  Link(OwnerReference reference, std::string ns);  // unverified

  const OwnerReference& reference() const { return reference_; }
  const Kind& kind() const { return reference_.kind; }  // in a version that the cluster serves
  const std::string& name() const { return reference_.name; }
  const std::string& uid() const { return reference_.uid; }
  const std::string& ns() const { return ns_; }  // empty if cluster-scoped
  std::string text() const;                      // "Deployment/web", safe to print

  // Whether it was read, and has this uid. If not, the next three are false or empty.
  bool verified() const { return verified_; }
  bool deleting() const { return deleting_; }
  const Labels& labels() const { return labels_; }
  const std::optional<OwnerReference>& controller() const { return controller_; }

 private:
  OwnerReference reference_;
  std::string ns_;
  bool verified_ = false;
  bool deleting_ = false;
  Labels labels_;
  std::optional<OwnerReference> controller_;
};

// Why a walk went no higher. This list may grow.
enum class Ending {
  Root,       // the root has no controller
  StopKind,   // the root is of WalkOptions::stop_at_kind
  Node,       // a Node controls the root, and would outlive it
  Refused,    // we may not read the root, so it is unverified and may have owners of its own
  OwnerGone,  // the root's controller does not exist, or another of that name has replaced it
  NotServed,  // the cluster has no such kind as the root's controller
  Cycle,      // the root's controller is already on the chain
  TooDeep,
};

class Chain {
 public:
  // Throws Error (BadInput) if there is no link.
  explicit Chain(std::vector<Link> links, Ending ending = Ending::Root, std::string message = {});

  const std::vector<Link>& links() const& { return links_; }  // the start first; never empty
  std::vector<Link> links() const&& { return links_; }
  const Link& start() const& { return links_.front(); }
  Link start() const&& { return links_.front(); }
  const Link& root() const& { return links_.back(); }
  Link root() const&& { return links_.back(); }
  bool contains(std::string_view uid) const;

  Ending ending() const { return ending_; }
  // What is wrong, naming any missing RBAC rule. Empty for Root, StopKind and Node.
  const std::string& message() const { return message_; }

 private:
  std::vector<Link> links_;
  Ending ending_;
  std::string message_;
};

class WorkloadName {
 public:
  WorkloadName(std::string text, bool stable) : text_(std::move(text)), stable_(stable) {}

  const std::string& text() const { return text_; }
  // False if an owner could not be read, so that the name may change with the next upgrade or run.
  bool stable() const { return stable_; }

 private:
  std::string text_;
  bool stable_;
};

// The name of the workload that runs the Pod at the chain's start, else of the Pod. It skips a
// ReplicaSet, ReplicationController or Job that has a controller.
WorkloadName workload_name(const Chain& chain);

// Whether `spelling` is Kind, Kind.group or Kind.version.group, in any case. For plurals and short
// names, see resolve_kind in walk.hpp.
bool kind_matches(std::string_view spelling, const Kind& kind);

}  // namespace rootward::ownerref
