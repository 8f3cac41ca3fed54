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

namespace rootward {

namespace detail {
class Controller;
class Pass;
}  // namespace detail

struct OwnedOptions {
  // Take over a namesake that has no controller, even if this operator did not make it.
  bool adopt = false;
};

// This list may grow.
enum class Applied { Created, Changed, Unchanged };

class Context {
 public:
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  // The token fires when the operator stops or loses its Lease, and the client then sends nothing.
  const Client& client() const;
  std::stop_token stop_token() const;
  const Cache& cache() const;

  // Server-side applies an object of a kind in ControllerOptions::owns, filling in the namespace
  // and the owner reference. Sends nothing if neither it nor the stored one has changed.
  // Throws Error (Conflict) if a namesake is someone else's.
  Applied apply_owned(Json object, const OwnedOptions& options = {});
  // What the object controls of a kind in `owns`, from the cache.
  std::vector<Key> owned(const Kind& kind) const;
  // Spares an object from prune() without writing it. False if there is none that we control.
  bool keep(const Kind& kind, Key key);
  // Deletes what the object controls and this operator once applied, of the kinds in `owns`, unless
  // this call has so far applied it, tried to, or kept it.
  void prune();

  // Server-side applies all of your status: what you leave out is removed. Sends nothing if it is
  // unchanged or the object is gone, and never wakes the reconciler.
  void apply_status(const Json& status);
  // An entry for status.conditions. Its lastTransitionTime stays while `status` does.
  Json condition(std::string_view type, bool status, std::string_view reason,
                 std::string_view message = {}) const;
  // The status is true or false: "False" would pass for true.
  Json condition(std::string_view, const char*, std::string_view,
                 std::string_view = {}) const = delete;

  // Queues an Event about the object. `reason` is UpperCamelCase.
  void event(EventType type, std::string_view reason, std::string_view message);

  // The verdict of every workload under the object. It is never complete before it has caught up
  // with what apply_owned wrote. Needs Operator::track_rollouts.
  rollout::Summary rollouts() const;

 private:
  friend class detail::Controller;
  explicit Context(detail::Pass& pass) : pass_(&pass) {}

  detail::Pass* pass_;
};

}  // namespace rootward
