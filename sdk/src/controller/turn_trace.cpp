#include "turn_trace.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/client_hooks.hpp"
#include "rootward/kube/detail/log_level.hpp"
#include "rootward/kube/log.hpp"

namespace rootward::detail {
namespace {

constexpr std::size_t kMostTracedWrites = 32;

thread_local TurnTrace* current_trace = nullptr;

struct Answers {
  std::mutex mutex;
  std::array<std::uint64_t, 256> versions{};  // a ring
  std::size_t count = 0;
};
Answers latest_answers;

// The cache has no managedFields. A diagnosis must not fail the reconcile.
std::optional<Object> metadata_before(const TurnTrace::Target& target) try {
  return target.context_client->get(target.kind, target.key, {.metadata_only = true});
} catch (const Error&) {
  return {};
}

}  // namespace

bool was_written_in_answer(std::uint64_t version) {
  const std::lock_guard lock(latest_answers.mutex);
  return std::ranges::count(latest_answers.versions, version) > 0;
}

TurnTrace::TurnTrace(const Causes& causes, bool suspect)
    : causes_(causes), suspect_(suspect), debug_(logs_debug()) {
  current_trace = this;
}

TurnTrace::~TurnTrace() {
  current_trace = nullptr;
}

Object TurnTrace::around(const Target& target, const std::function<Object()>& send) {
  return current_trace != nullptr ? current_trace->trace(target, send) : send();
}

Object TurnTrace::trace(const Target& target, const std::function<Object()>& send) {
  const bool woke_us = std::ranges::any_of(causes_, [&](const Cause& cause) {
    return cause.update && cause.is_about(target.kind, target.key);
  });
  const bool kept = (woke_us || suspect_) && target.cached && !target.removal &&
                    writes_.size() < kMostTracedWrites;
  std::optional<Object> before;
  if (kept && woke_us && suspect_ && target.context_client != nullptr) {
    before = metadata_before(target);
  }
  Object stored = send();
  const bool same = target.cached && target.cached->version == stored.resource_version();
  if (debug_ && described_.size() < kMostTracedWrites) {
    const char* verb = target.removal ? "deleted" : "wrote";
    described_.push_back(fmt::format("{} {} {}{}", verb, target.kind.name(), target.key.text(),
                                     same && !target.removal ? " (no change)" : ""));
  }
  if (!kept) return stored;
  TracedWrite& write = writes_.emplace_back(TracedWrite{target.kind, target.key});
  write.by_context = target.context_client != nullptr;
  write.changed = !same;
  write.version = stable_hash(stored.resource_version());
  if (woke_us && !same && std::ranges::all_of(causes_, &Cause::own_status)) {
    const std::lock_guard lock(latest_answers.mutex);
    latest_answers.versions.at(latest_answers.count++ % latest_answers.versions.size()) =
        write.version;
  }
  if (suspect_ && !same) write.stored = stored;
  if (before && !same) {
    write.taken = taken_fields(*before, stored, field_manager_of(*target.context_client));
  }
  return stored;
}

void TurnTrace::log(Duration took) const {
  if (!debug_) return;
  std::vector<std::string> triggers;
  for (const Trigger& trigger : triggers_of(causes_)) {
    triggers.emplace_back(to_string(trigger.type));
    if (trigger.key.name.empty()) continue;
    triggers.back() += fmt::format(" {} {}", trigger.kind.name(), trigger.key.text());
  }
  std::vector<std::string> changes;
  for (const Cause& cause : causes_) {
    if (!cause.paths || cause.paths->empty()) continue;
    std::string change =
        fmt::format("{} {}: {}", cause.kind->name(), cause.key.text(), listed_paths(*cause.paths));
    if (std::ranges::count(changes, change) == 0) changes.push_back(std::move(change));
  }
  log::debug("reconciled", {{"trigger", join(triggers, "; ")},
                            {"changed", join(changes, "; ")},
                            {"writes", join(described_, "; ")},
                            {"took", format_duration(took)}});
}

}  // namespace rootward::detail
