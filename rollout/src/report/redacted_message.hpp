// A verdict in words that may leave its namespace: they quote nothing of a Pod, a template or a
// status, and say where to read more. Pure.
#pragma once

#include <fmt/core.h>
#include <string>

#include "model/private_access.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/rollout/detail/tracked_objects.hpp"

namespace rootward::rollout::detail {

inline std::string redacted_message(const Rollout& rollout) {
  const Verdict& verdict = rollout.verdict();
  if (judgement_of(verdict).authors_words) return verdict.message();
  const Replicas& replicas = verdict.replicas();
  const std::string counts = has_revisions(rollout)
                                 ? fmt::format(", with {} of {} updated and {} ready",
                                               replicas.updated, replicas.desired, replicas.ready)
                                 : "";
  return fmt::format(
      "{} ({}{}){}; `rootward status {}{}/{}` says more", to_string(verdict.phase()),
      to_string(verdict.reason()),
      verdict.phase() == Phase::TimedOut ? fmt::format(", cause {}", to_string(verdict.cause()))
                                         : "",
      counts, rollout.key().ns.empty() ? "" : fmt::format("-n {} ", rollout.key().ns),
      rootward::detail::lowercase(rollout.kind().name()), rollout.key().name);
}

}  // namespace rootward::rollout::detail
