// Writes one object that replicas of a program keep together, only when it differs, and without
// fighting another replica, a webhook or a server that refuses it. One thread at a time.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "rootward/base/backoff.hpp"
#include "rootward/kube/client.hpp"
#include "rootward/managed/repair_backoff.hpp"
#include "rootward/ownerref/chain.hpp"

namespace rootward::managed {

struct Intent {
  Object object{};  // without owner references
  std::optional<OwnerReference> owner{};
};

// Pure. Whether this intent, and no other, was the last to be written to `live`.
bool was_written(const Intent& intent, const Object& live);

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

  // `pod` is ours. `owners_stand` is asked just before a write, and should walk afresh. Throws
  // Error if a request fails in a way that may pass, and Conflict if `live` is out of date.
  Outcome sync(const Client& client, const std::optional<Object>& live, const Intent& intent,
               const ownerref::Link& pod, const std::function<bool()>& owners_stand);

 private:
  // A write that the server turned down, which is not worth repeating soon.
  struct Rejection {
    std::string attempt{};
    std::chrono::steady_clock::time_point until{};
    State state = State::Failed;
    std::string problem{};
  };

  Outcome sync_once(const Client& client, const std::optional<Object>& live, const Intent& intent,
                    const ownerref::Link& pod, const std::function<bool()>& owners_stand);
  std::optional<Outcome> settled(const Object& live, const Intent& intent);
  void reject(const Error& error, std::string attempt);

  std::string achieved_;  // the digest of the last intent that we saw in place
  Json altered_;          // what admission made of that intent
  Rejection rejection_;
  RepairBackoff repairs_;
  rootward::detail::Backoff backoff_{std::chrono::seconds(4), std::chrono::minutes(2)};
};

}  // namespace rootward::managed
