// What a reconciler can do for the object that it was given. Valid during that one call, and for
// one thread at a time. Failures throw Error; let them out, and the object is tried again.
#pragma once

#include <stop_token>
#include <string_view>
#include <vector>

#include "rootward/kube/client.hpp"
#include "rootward/kube/event_recorder.hpp"
#include "rootward/rollout/summary.hpp"
#include "rootward/sdk/cache.hpp"
#include "rootward/sdk/triggers.hpp"

namespace rootward {

namespace detail {
class Children;
class Controller;
class ReconcileCall;
class StatusWriter;
struct Shape;
template <class T>
const Shape& shape_of();  // in rootward/typed.hpp
}  // namespace detail

// A struct that lists its members in a `fields` function. See rootward/typed.hpp.
template <class T>
concept Described = requires { &T::template fields<int>; };

struct OwnedOptions {
  // Take over an existing object that has no controller, even if this operator did not make it.
  bool adopt = false;
};

// This list may grow.
enum class Applied { Created, Changed, Unchanged };

enum class ConditionStatus { True, False, Unknown };

class Context {
 public:
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  // The token fires when the operator stops or loses its Lease, or at ControllerOptions::timeout.
  // The client then sends nothing.
  const Client& client() const;
  std::stop_token stop_token() const;
  const Cache& cache() const;
  // Why this call was made, oldest first. It has every type, but not every object of a burst.
  std::vector<Trigger> triggers() const;

  // Server-side applies an object of a kind in ControllerOptions::owns, filling in the namespace
  // and the owner reference. Sends nothing if neither it nor the stored one has changed.
  // Throws Error (Conflict) if an object of that name is someone else's.
  Applied apply_owned(Json object, const OwnedOptions& options = {});
  // The same, but an object that exists is left as it is: for a generated password, or a Job.
  // prune() spares it either way.
  Applied create_owned(Json object, const OwnedOptions& options = {});
  // What the object controls of a kind in `owns`, from the cache.
  std::vector<Key> owned(const Kind& kind) const;
  // Spares an object from prune() without writing it. False if there is none that we control.
  bool keep(const Kind& kind, Key key);
  // Deletes what the object controls and this controller once applied, unless this call has so far
  // applied it, tried to, or kept it. It covers the kinds in `owns` except Secrets and
  // PersistentVolumeClaims, and does nothing in a catch block.
  void prune();
  void prune(const Kind& kind);  // the same for any one kind in `owns`

  // The same calls, with a type in place of the Kind.
  template <KindType T>
  std::vector<Key> owned() const {
    return owned(T::type());
  }
  template <KindType T>
  bool keep(Key key) {
    return keep(T::type(), std::move(key));
  }
  template <KindType T>
  void prune() {
    prune(T::type());
  }

  // Server-side applies all of your status. What you leave out is removed when the reconciler
  // returns, and stays if it throws or if this is called in a catch block or in `clean_up`. Sends
  // nothing if it is unchanged or the object is gone, and never wakes the reconciler.
  void apply_status(const Json& status);
  // The same for a typed status, except that fields which the type does not know are not removed.
  template <Described Status>
  void apply_status(const Status& status) {
    apply_typed_status(detail::shape_of<Status>(), &status);
  }
  template <KindType T>
  void apply_status(const T&) = delete;  // pass the status, not the whole object
  // Writes one entry of status.conditions in the same way, and leaves all else as it is.
  void set_condition(std::string_view type, ConditionStatus status, std::string_view reason,
                     std::string_view message = {});
  void set_condition(std::string_view type, bool status, std::string_view reason,
                     std::string_view message = {});
  void set_condition(Json condition);
  // An entry for status.conditions. Its lastTransitionTime stays while `status` does.
  Json condition(std::string_view type, bool status, std::string_view reason,
                 std::string_view message = {}) const;
  Json condition(std::string_view type, ConditionStatus status, std::string_view reason,
                 std::string_view message = {}) const;
  // These stop a string such as "False" from being converted to the bool true.
  void set_condition(std::string_view, const char*, std::string_view,
                     std::string_view = {}) = delete;
  Json condition(std::string_view, const char*, std::string_view,
                 std::string_view = {}) const = delete;

  // Queues an Event about the object. `reason` is UpperCamelCase.
  void event(EventType type, std::string_view reason, std::string_view message);

  // The verdict of every workload under the object. It is never complete before it has caught up
  // with what apply_owned wrote. Needs Operator::track_rollouts.
  rollout::Summary rollouts() const;

  // The time, which a unit test can set. Conditions use it too.
  Time now() const;
  // True under --plan. Every write is then a dry run, and effects elsewhere are yours to skip.
  bool planning() const;

 private:
  friend class detail::Controller;
  Context(detail::ReconcileCall& call, detail::Children& children, detail::StatusWriter& status)
      : call_(&call), children_(&children), status_(&status) {}
  void apply_typed_status(const detail::Shape& shape, const void* status);

  detail::ReconcileCall* call_;
  detail::Children* children_;
  detail::StatusWriter* status_;
};

}  // namespace rootward
