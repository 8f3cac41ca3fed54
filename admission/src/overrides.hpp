// Whether the annotation rootward.io/guard-override lets a change through. It does for the change
// that sets it, or else for the next one within a while. One thread at a time.
//
// The object's managedFields say when it was set, so that any replica can tell, and what a replica
// has seen itself makes that exact.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "rootward/rollout/detail/model.hpp"

namespace rootward::admission::detail {

// The annotation on one version of a workload.
struct OverrideNote {
  std::string reason{};           // empty if there is none
  std::optional<Time> written{};  // when its writer last changed anything
  bool written_alone = false;     // that writer owns no other field, so the time is the note's own

  static std::string reason_in(std::string_view object);
  static OverrideNote in(std::string_view object);
};

class Overrides {
 public:
  using Workload = rollout::detail::Workload;

  explicit Overrides(Duration lifetime) : lifetime_(lifetime) {}

  // Whether `note`, which `stored` carries, is still good. `rolled` is when its revision started.
  bool is_unused(const Workload& stored, const OverrideNote& note, std::optional<Time> rolled,
                 Time now);

  // Each is for an admitted change to `stored`.
  void note_set(const Workload& stored, const std::string& reason, std::uint64_t template_digest,
                Time now);
  void note_used(const Workload& stored);
  void note_removed(const Workload& stored) { grants_.erase(stored.uid); }

 private:
  struct Grant {
    std::uint64_t reason = 0;  // hashed
    Time given{};
    std::uint64_t template_digest = 0;  // that it was given for
    // The generation that the change which used it makes. Until that is stored, it may be retried.
    std::optional<std::int64_t> used_by{};
  };

  void remember(const rollout::detail::Uid& uid, const Grant& grant);

  const Duration lifetime_;
  std::unordered_map<rollout::detail::Uid, Grant, rollout::detail::UidHash> grants_;
};

}  // namespace rootward::admission::detail
