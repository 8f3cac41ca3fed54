// What Operator::reconcile takes. Plain values. To "wake" an object is to queue it for its
// reconciler, which is called once however many changes came meanwhile.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "rootward/sdk/context.hpp"

namespace rootward {

// When to reconcile an object again. The latest answer replaces any earlier one.
class Next {
 public:
  static Next on_change() { return Next(std::nullopt); }
  // Or on a change, if that is sooner. An object that keeps asking for under 10 ms is slowed down.
  static Next after(Duration delay) { return Next(delay); }

  std::optional<Duration> delay() const { return delay_; }

 private:
  explicit Next(std::optional<Duration> delay) : delay_(delay) {}
  std::optional<Duration> delay_;
};

// A failure that only an edit can fix. It is reported as any other, but the object is not tried
// again until something wakes it.
class TerminalError : public Error {
 public:
  explicit TerminalError(const std::string& message) : Error(ErrorCode::Invalid, message) {}
  explicit TerminalError(const Error& cause) : Error(cause) {}
};

// An object cannot be read as its C++ type. The message names the field.
class DoesNotFit : public Error {
 public:
  DoesNotFit(const std::string& message, const std::string& uid)
      : Error(ErrorCode::Invalid, message), uid_(uid) {}

  std::string_view uid() const { return uid_.what(); }  // of that object; may be empty

 private:
  std::runtime_error uid_;  // a string that copies without throwing
};

// Makes the cluster match one object. Never called for an object that is gone or being deleted,
// nor twice at once for one key. If it throws, the object gets a ReconcileFailed Event, and is
// retried with backoff.
using Reconciler = std::function<Next(const Object&, Context&)>;

// How far a finalizer's work has come.
class CleanUp {
 public:
  static CleanUp done() { return CleanUp(std::nullopt); }                // the object may go
  static CleanUp again_after(Duration delay) { return CleanUp(delay); }  // or on a change

  std::optional<Duration> delay() const { return delay_; }

 private:
  explicit CleanUp(std::optional<Duration> delay) : delay_(delay) {}
  std::optional<Duration> delay_;
};

// Added to each object before its first reconcile, and removed once `clean_up` is done.
struct Finalizer {
  std::string name{};  // such as "example.com/bucket"
  // Called in place of the reconciler while the object is being deleted, perhaps more than once.
  // It is optional if the finalizer is there for Owned::anywhere.
  std::function<CleanUp(const Object&, Context&)> clean_up{};
};

// A kind to cache, whose changes may concern your objects.
struct Watched {
  Kind kind{};
  // Which of your objects to reconcile. Called on a watch's thread, with the object both as it was
  // and as it is. Without it, the kind is only cached.
  std::function<std::vector<Key>(const Object&, const Cache&)> map{};
  std::string label_selector{};           // only objects with these labels
  std::vector<std::string> namespaces{};  // empty: the operator's
  bool metadata_only = false;             // fetch and keep nothing else; good for Secrets
  bool generation_only = false;           // as in ControllerOptions
  std::string field_selector{};           // as in ControllerOptions
  Predicate wake_if{};                    // which updates are worth mapping
};

// A kind of child that needs more said than `owns` can. It need not be in `owns` too.
struct Owned {
  Kind kind{};
  Predicate wake_if{};  // which updates wake the owner; with it, whole children are cached
  // Children may be in other namespaces, or cluster-scoped. Those are tracked by label, and are
  // deleted by the finalizer, which must have a name.
  bool anywhere = false;
  std::vector<std::string> namespaces{};  // for `anywhere`, besides the operator's; empty: all
};

// For Cache::find.
struct Index {
  std::string name{};
  std::function<std::vector<std::string>(const Object&)> values{};  // called from any thread
  Kind kind{};  // one in `watches`; empty: the reconciled kind
};

// For ControllerOptions::owns, as in `.owns = kinds_of<Website, Backup>()`.
template <KindType... Types>
std::vector<Kind> kinds_of() {
  return {Types::type()...};
}

struct ControllerOptions {
  // For Context::apply_owned. A change to such an object wakes its controller, unless it is ours.
  std::vector<Kind> owns{};
  std::vector<Watched> watches{};
  std::vector<Index> indexes{};
  Finalizer finalizer{};
  std::string label_selector{};  // only objects with these labels
  // Ignore changes that leave metadata.generation alone: status, labels and annotations.
  bool generation_only = false;
  int workers = 1;
  std::string name{};  // in logs and metrics; empty: the kind in lower case
  // The wait after a failure doubles from the first to the longest.
  Duration first_retry = std::chrono::milliseconds(50);
  Duration longest_retry = std::chrono::minutes(5);
  // Called with its last known state once an object is deleted or leaves `label_selector`, in turn
  // with its reconciles. Use it for what this process keeps: a deletion while we are down is
  // missed.
  std::function<void(const Object&)> on_removed{};
  // Empty: the operator's. Further controllers of one kind get "OPERATOR/NAME".
  std::string field_manager{};
  std::vector<Owned> children{};
  std::string field_selector{};  // only objects with these values, as in "spec.nodeName=a"
  Predicate wake_if{};           // which updates of the reconciled kind wake the reconciler
  std::optional<Enqueuer> enqueuer{};
  // After this long, a call's stop token fires and it counts as failed. Zero: no limit.
  Duration timeout{};
};

}  // namespace rootward
