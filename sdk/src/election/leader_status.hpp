// Whether this replica may write, for the parts that outlive or precede the election. Thread-safe.
#pragma once

#include <memory>
#include <mutex>

#include "rootward/sdk/election.hpp"

namespace rootward::detail {

class LeaderStatus {
 public:
  explicit LeaderStatus(bool elected) : elected_(elected) {}

  void follow(std::shared_ptr<const Election> election) {
    const std::lock_guard lock(mutex_);
    election_.swap(election);
  }

  // Always, where there is no election.
  bool leading() const {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<const Election> election = election_;
    lock.unlock();
    return !elected_ || (election && election->leading());
  }

  std::optional<LeaseTerm> term() const {
    const std::lock_guard lock(mutex_);
    return election_ ? election_->term() : std::nullopt;
  }

 private:
  const bool elected_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Election> election_;
};

}  // namespace rootward::detail
