// Whether this replica leads, for the parts that start before the Election or end after it.
// Thread-safe.
#pragma once

#include <memory>
#include <mutex>

#include "rootward/sdk/election.hpp"

namespace rootward::detail {

class LeaderStatus {
 public:
  explicit LeaderStatus(bool has_election) : has_election_(has_election) {}

  void follow(std::shared_ptr<const Election> election) {
    const std::lock_guard lock(mutex_);
    election_.swap(election);
  }

  // Always, where there is no election.
  bool leading() const {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<const Election> election = election_;
    lock.unlock();
    return !has_election_ || (election && election->leading());
  }

  std::optional<LeaseTerm> term() const {
    const std::lock_guard lock(mutex_);
    return election_ ? election_->term() : std::nullopt;
  }

 private:
  const bool has_election_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Election> election_;
};

}  // namespace rootward::detail
