// A workload as a Tracker knows it: its verdict, and what only watching can tell. A workload is an
// object that rolls Pods out, such as a Deployment. A revision is one version of its Pod template,
// and a rollout is the move to a revision. Immutable values, cheap to copy.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rootward/kube/object.hpp"
#include "rootward/rollout/verdict.hpp"

namespace rootward::rollout {

namespace detail {
struct RolloutData;
}

class Rollout {
 public:
  // The kind, namespace, name and uid of the workload.
  const Kind& kind() const { return verdict().kind(); }
  const Key& key() const { return verdict().key(); }
  std::string uid() const;
  std::int64_t generation() const;  // the metadata.generation that the verdict is about
  // Its controller first and its root owner last; empty if it has no controller.
  const std::vector<OwnerReference>& owners() const;
  OwnerReference root() const;  // the workload itself if it has no owner

  const Verdict& verdict() const;
  // True until the current revision completes, and again if it fails within minutes of that.
  // Scaling and later trouble leave it false.
  bool active() const;
  std::int64_t revision() const;  // as `kubectl rollout history` numbers it; 0 if unknown
  bool rollback() const;          // the revision had been used before
  // Differs as soon as the template does, even while no revision number is known. It means nothing
  // outside one tracker.
  int sequence() const;

  // Of the current revision; each is empty when unknown.
  std::optional<Time> started() const;
  std::optional<Time> last_progress() const;
  std::optional<Time> completed() const;

 private:
  friend struct detail::Access;
  explicit Rollout(std::shared_ptr<const detail::RolloutData> data) : data_(std::move(data)) {}

  std::shared_ptr<const detail::RolloutData> data_;
};

// How a revision's rollout ended. This list may grow.
enum class Outcome { Complete, Superseded, RolledBack };

std::string_view to_string(Outcome outcome);  // "rolled_back"

// One thing that happened to a workload, as a Tracker's listeners receive it.
class Change {
 public:
  // This list may grow.
  enum class Type {
    Found,     // it was there before the tracker or the listener started
    Started,   // a new workload, or a new revision
    Updated,   // anything else that Rollout shows
    Finished,  // the revision completed, or was replaced before it could
    Removed,   // deleted, or no longer selected
  };

  Type type() const { return type_; }
  // As it is now; after being replaced or removed, as it last was.
  const Rollout& rollout() const { return rollout_; }

  // For Finished. The duration is empty if the start is unknown.
  Outcome outcome() const { return outcome_; }
  std::optional<Duration> duration() const { return duration_; }

 private:
  friend struct detail::Access;
  Change(Type type, Rollout rollout, Outcome outcome, std::optional<Duration> duration)
      : type_(type), rollout_(std::move(rollout)), outcome_(outcome), duration_(duration) {}

  Type type_;
  Rollout rollout_;
  Outcome outcome_;
  std::optional<Duration> duration_;
};

}  // namespace rootward::rollout
