// Writes one object that a program's replicas manage together. It writes only when the object
// differs, and backs off from a newer replica, a mutating webhook or a server that rejects the
// write. One thread at a time.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "rootward/base/backoff.hpp"
#include "rootward/kube/client.hpp"
#include "rootward/kube/detail/rights.hpp"
#include "rootward/managed/repair_backoff.hpp"
#include "rootward/ownerref/chain.hpp"

namespace rootward::managed {

// All that reading, watching and writing one object takes. We never delete it, but
// OwnerReferencesPermissionEnforcement asks for `delete` from whoever changes its owner.
detail::Right write_right(std::string group, std::string resource, std::string name);

struct Desired {
  Object object{};  // without owner references
  std::optional<OwnerReference> owner{};
};

// Pure. Whether exactly this was the last to be written to `live`.
bool was_written(const Desired& desired, const Object& live);

// Pure. The Pod that last wrote `live`: empty if it ran outside one, and absent if we never did.
std::optional<std::string> writer_of(const Object& live);

// Pure. What `live` holds in the fields that `wanted` sets: equal to `wanted` unless one differs.
Json fields_of(const Json& live, const Json& wanted);

class ObjectWriter {
 public:
  enum class State { InSync, Superseded, OwnerGoing, Failed };

  struct Outcome {
    State state = State::InSync;
    std::string problem{};
    std::optional<Object> object{};  // as last seen
  };

  // `pod` is ours. `owners_exist` is called just before a write, and should walk afresh. Throws
  // Error if a request fails in a way that may be temporary, and Conflict if `live` is out of date.
  Outcome sync(const Client& client, const std::optional<Object>& live, const Desired& desired,
               const ownerref::Link& pod, const std::function<bool()>& owners_exist);

 private:
  // A write that the server rejected, which is not worth repeating soon.
  struct Rejection {
    std::string attempt{};
    std::chrono::steady_clock::time_point until{};
    State state = State::Failed;
    std::string problem{};
  };

  Outcome sync_once(const Client& client, const std::optional<Object>& live, const Desired& desired,
                    const ownerref::Link& pod, const std::function<bool()>& owners_exist);
  std::optional<Outcome> outcome_if_stored(const Object& live, const Desired& desired);
  void reject(const Error& error, std::string attempt);

  std::string stored_digest_;  // the digest of the last desired state that we saw stored
  Json altered_;               // what admission made of that state
  Rejection rejection_;
  RepairBackoff repairs_;
  rootward::detail::Backoff backoff_{std::chrono::seconds(4), std::chrono::minutes(2)};
};

}  // namespace rootward::managed
