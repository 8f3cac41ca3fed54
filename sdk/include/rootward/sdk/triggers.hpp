// Why a reconcile runs, and the ways to cause or prevent one.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "rootward/kube/object.hpp"

namespace rootward {

namespace detail {
class EnqueuerLink;
}

// This list may grow.
enum class TriggerType { Start, Object, Child, Watched, Rollout, Timer, Retry, Enqueued };
std::string_view to_string(TriggerType type);  // in lower case, as in the metric

struct Trigger {
  TriggerType type = TriggerType::Start;
  // What changed, for Object, Child, Watched and Rollout. Otherwise they are empty.
  Kind kind{};
  Key key{};

  bool operator==(const Trigger&) const = default;
};

// Whether an update should wake the reconciler. It may take a Resource in place of each Object. It
// is not asked about a creation or a deletion, and if it throws, the answer is yes. Called from any
// thread.
using Predicate = std::function<bool(const Object& before, const Object& after)>;

// Wakes objects of each controller that has it in ControllerOptions::enqueuer. Copies are the same
// handle. Thread-safe, and it may outlive the Operator.
class Enqueuer {
 public:
  Enqueuer();
  // There is no move, so that no handle is ever empty.
  Enqueuer(const Enqueuer&) = default;
  Enqueuer& operator=(const Enqueuer&) = default;

  // Never waits for a reconcile. It does nothing for an unknown object, or while this process is
  // not reconciling: every object is reconciled when it appears, and when a leader starts.
  void enqueue(const Key& key) const;

 private:
  friend class detail::EnqueuerLink;
  struct Links;
  std::shared_ptr<Links> links_;
};

}  // namespace rootward
