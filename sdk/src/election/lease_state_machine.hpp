// One candidate's decisions about a Lease, with no clock, socket or thread. Only our own monotonic
// clock judges expiry: the times in a Lease come from other machines.
#pragma once

#include "rootward/base/backoff.hpp"
#include "rootward/kube/detail/rights.hpp"
#include "rootward/sdk/election.hpp"

namespace rootward::detail {

using Instant = std::chrono::steady_clock::time_point;

Rights election_rights(const std::string& lease);
void check(const LeaseTiming& timing);  // throws Error (BadInput)

class LeaseStateMachine {
 public:
  enum class Action { Read, Create, Update };

  LeaseStateMachine(Key key, std::string identity, LeaseTiming timing, std::uint64_t seed);

  // The next request, and when to send it.
  Action action() const { return action_; }
  Instant due() const { return due_; }
  Json claim(Time wall) const;  // the body of a Create or an Update

  // Its outcome.
  void read(std::optional<Object> lease, Instant now);
  void wrote(Object lease, Instant sent);
  void failed(ErrorCode code, Instant sent, Instant now);

  // No one else can lead before this instant. Empty if the Lease is not ours.
  std::optional<Instant> leads_until() const { return leads_until_; }
  std::string holder() const;  // as last seen
  // The body of an Update that frees the Lease, if it was last seen to be ours.
  std::optional<Json> release(Time wall) const;

 private:
  Key key_;
  std::string identity_;
  LeaseTiming timing_;
  Backoff jitter_;

  Action action_ = Action::Read;
  Instant due_{};
  std::optional<Object> lease_;
  Instant free_at_{};  // when the last other holder's claim runs out
  std::optional<Instant> leads_until_;
};

}  // namespace rootward::detail
