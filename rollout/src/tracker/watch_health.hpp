// Decides whether a namespace's watches together are fit to judge from. Verdicts mix several
// caches, and one that lags the others would make them wrong. Pure: outcomes and the time go in.
#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "model/tracked_kind.hpp"

namespace rootward::rollout::detail {

class WatchHealth {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  // How long verdicts wait for one refused watch while others work, before they do without it.
  static constexpr std::chrono::seconds kPatienceIfRefused{45};
  // Any other fault may be everyone's: watches notice a frozen server up to two minutes apart.
  static constexpr std::chrono::seconds kPatience{150};
  // A watch that resumes has yet to bring what it missed, or to hear that it is too late for that.
  static constexpr std::chrono::seconds kCatchingUp{1};
  // The first verdicts wait this long for Events, which are often kept in a slower store.
  static constexpr std::chrono::seconds kPatienceWithEvents{3};

  void add(const TrackedKind& type) { watches_[&type]; }

  void listing(const TrackedKind& type, Instant now);
  void listed(const TrackedKind& type, Instant now);
  void watching(const TrackedKind& type, Instant now);
  void failed(const TrackedKind& type, bool refused, Instant now);

  // What verdicts must do without. Empty: leave them as they are for now.
  // A relist that is younger than `overlooked` does not count.
  std::optional<MissingKinds> missing(Instant now, std::chrono::seconds overlooked = {}) const;
  bool any_lost() const;

 private:
  struct WatchState {
    bool synced = false;
    bool refused = false;
    bool just_listed = false;
    std::optional<Instant> lost{};
    std::optional<Instant> relisting{};  // no change arrives meanwhile
    std::optional<Instant> first_listing{};
  };

  bool all_workloads_lost() const;

  std::map<const TrackedKind*, WatchState> watches_;
  Instant outage_ended_{};
  Instant caught_up_{};
};

}  // namespace rootward::rollout::detail
