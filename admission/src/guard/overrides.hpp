// Whether the annotation rootward.io/guard-override lets a change through. It does for the change
// that sets it, or else for the next one within a while. One thread at a time.
//
// The object's managedFields say when it was set, so that any replica can tell, and what a replica
// has seen itself makes that exact.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "guard/sibling_workloads.hpp"

namespace rootward::admission::detail {

// The annotation on one version of a workload.
struct OverrideAnnotation {
  std::string reason{};           // empty if there is none
  std::optional<Time> written{};  // when its writer last changed anything
  bool written_alone = false;     // that writer owns no other field, so the time is exact

  static std::string reason_in(std::string_view object);
  static OverrideAnnotation in(std::string_view object);
};

class Overrides {
 public:
  explicit Overrides(Duration lifetime) : lifetime_(lifetime) {}

  // Whether `annotation`, which `stored` carries, is still good. `rolled` is when its revision
  // started.
  bool is_unused(const Workload& stored, const OverrideAnnotation& annotation,
                 std::optional<Time> rolled, Time now);

  // Each is for an admitted change to `stored`.
  void record_set(const Workload& stored, const std::string& reason, std::uint64_t template_digest,
                  Time now);
  void record_used(const Workload& stored);
  void record_removed(const Workload& stored) { grants_.erase(stored.uid); }

 private:
  struct Grant {
    std::uint64_t reason = 0;  // hashed
    Time given{};
    std::uint64_t template_digest = 0;  // that it was given for
    // The generation that the change which used it makes. Until that is stored, it may be retried.
    std::optional<std::int64_t> used_by{};
  };

  void remember(const Uid& uid, const Grant& grant);

  const Duration lifetime_;
  std::unordered_map<Uid, Grant, rollout::detail::UidHash> grants_;
};

}  // namespace rootward::admission::detail
