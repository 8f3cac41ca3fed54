// Finds the objects whose reconciles never settle, or fight another writer. It has no clock and
// does no I/O. Thread-safe.
//
// An object becomes a suspect when a reconcile changes the very object whose update woke it. Only
// suspects have any state here.
#pragma once

#include "schedule.hpp"
#include "turn_trace.hpp"

namespace rootward::detail {

class Suspects {
 public:
  static constexpr std::size_t kMost = 1024;

  struct Finding {
    std::string reason{};  // of the Event
    std::string message{};
    bool is_new = false;
  };

  bool has(const Key& key, Instant now);
  // How much longer a turn with these causes must wait. An edit or a deletion never does.
  std::optional<Duration> wait(const Key& key, const Causes& causes, Instant now);
  // Call it after each reconcile.
  std::optional<Finding> judge(const Key& key, const Causes& causes,
                               const std::vector<TracedWrite>& writes, Instant now);
  void forget(const Key& key);
  void forget_expired(Instant now);

 private:
  struct Loop {
    int turns = 0;
    Instant since{};
    std::pair<Kind, Key> object{};
    Fingerprint fingerprint{};
    std::string message{};  // once it is reported
  };
  struct Repairs {
    int count = 0;
    Instant last{};
    std::uint64_t value = 0;
  };
  struct Suspect {
    Instant expires{};
    Instant held_until{};
    Duration hold{};
    bool repaired = false;
    std::vector<std::uint64_t> versions{};  // that its latest writes made
    Loop loop{};
    std::map<std::uint64_t, Repairs> repairs{};  // by object, field and writer
  };

  static bool is_echo(const Suspect& suspect, const Cause& cause);
  static std::optional<Finding> judge_fight(Suspect& suspect, const Causes& causes,
                                            const std::vector<TracedWrite>& writes, Instant now);
  static std::optional<Finding> judge_loop(Suspect& suspect, const Causes& causes,
                                           const std::vector<TracedWrite>& writes, Instant now);
  void sweep(Instant now);

  std::mutex mutex_;
  std::map<Key, Suspect> suspects_;
  Instant next_sweep_{};
};

}  // namespace rootward::detail
