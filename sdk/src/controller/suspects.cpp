#include "suspects.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "reconcile_call.hpp"
#include "rootward/base/strings.hpp"

namespace rootward::detail {
namespace {

constexpr int kLoopTurns = 12;
constexpr Duration kLoopTime = std::chrono::seconds(3);  // a quick series of steps is no loop
constexpr int kFightRepairs = 4;                         // after the one that made it a suspect
constexpr Duration kFirstHold = std::chrono::seconds(1);
constexpr Duration kLongestHold = std::chrono::seconds(30);
constexpr Duration kSuspectFor = std::chrono::minutes(2);
constexpr std::size_t kMostRemembered = 64;  // versions, or repaired fields, of one suspect

template <class Test>
bool was_woken_by(const TracedWrite& write, const Causes& causes, const Test& test) {
  return write.changed && std::ranges::any_of(causes, [&](const Cause& cause) {
           return cause.update && cause.is_about(write.kind, write.key) && test(cause);
         });
}

// Writing a status in answer to an edit is what every reconciler does.
bool is_suspicious(const TracedWrite& write, const Causes& causes) {
  return was_woken_by(write, causes, [&](const Cause& cause) {
    return cause.type != TriggerType::Object || !write.by_context || cause.status_changed;
  });
}

// A field that no one had may have been removed by another, or be newly wanted by the reconciler.
bool only_children_were_edited(const TracedWrite& write, const Causes& causes) {
  const auto is_edit = [](const Cause& cause) {
    return cause.type == TriggerType::Child && !cause.is_progress();
  };
  return was_woken_by(write, causes, is_edit) &&
         std::ranges::all_of(causes, [&](const Cause& cause) {
           return cause.type == TriggerType::Rollout || cause.is_about(write.kind, write.key);
         });
}

std::string fight_message(const TracedWrite& write, const TakenField& field) {
  return fmt::format(
      "{} {} of {}, which this operator applies, so its repairs are slowed down. Stop that writer, "
      "or leave the field out of what the reconciler applies",
      field.manager.empty()
          ? "another writer keeps removing"
          : fmt::format("the field manager {} keeps changing", in_quotes(field.manager)),
      listed_paths({field.path}), described(write.kind, write.key));
}

}  // namespace

bool Suspects::is_echo(const Suspect& suspect, const Cause& cause) {
  return (cause.own_status && was_written_in_answer(cause.version)) ||
         std::ranges::count(suspect.versions, cause.version) > 0;
}

bool Suspects::has(const Key& key, Instant now) {
  const std::lock_guard lock(mutex_);
  sweep(now);
  return suspects_.contains(key);
}

std::optional<Duration> Suspects::wait(const Key& key, const Causes& causes, Instant now) {
  const std::lock_guard lock(mutex_);
  const auto found = suspects_.find(key);
  if (found == suspects_.end() || now >= found->second.held_until) return {};
  const auto can_wait = [&](const Cause& cause) {
    if (cause.type == TriggerType::Rollout) return true;
    if (!cause.update) return false;
    return cause.type == TriggerType::Child || cause.is_progress() ||
           is_echo(found->second, cause) || (cause.same_generation && cause.status_changed);
  };
  if (!std::ranges::all_of(causes, can_wait)) return {};
  return std::chrono::ceil<Duration>(found->second.held_until - now);
}

std::optional<Suspects::Finding> Suspects::judge(const Key& key, const Causes& causes,
                                                 const std::vector<TracedWrite>& writes,
                                                 Instant now) {
  const bool suspicious =
      std::ranges::any_of(writes, [&](const auto& write) { return is_suspicious(write, causes); });
  const std::lock_guard lock(mutex_);
  auto found = suspects_.find(key);
  if (found == suspects_.end()) {
    // Making room instead would let a crowd push each other out before any is reported.
    if (!suspicious || suspects_.size() == kMost) return {};
    found = suspects_.try_emplace(key).first;
  }
  Suspect& suspect = found->second;
  if (suspicious) suspect.expires = now + kSuspectFor;
  std::optional<Finding> finding = judge_fight(suspect, causes, writes, now);
  if (!finding) finding = judge_loop(suspect, causes, writes, now);
  for (const TracedWrite& write : writes) {
    if (!write.changed) continue;
    suspect.repaired |= write.by_context && is_suspicious(write, causes);
    if (suspect.versions.size() == kMostRemembered)
      suspect.versions.erase(suspect.versions.begin());
    suspect.versions.push_back(write.version);
  }
  if (finding) {
    suspect.hold = std::clamp(suspect.hold * 2, kFirstHold, kLongestHold);
    suspect.held_until = now + suspect.hold;
  } else if (!suspicious && !suspect.repaired && suspect.loop.turns == 0) {
    suspects_.erase(found);
  }
  return finding;
}

std::optional<Suspects::Finding> Suspects::judge_fight(Suspect& suspect, const Causes& causes,
                                                       const std::vector<TracedWrite>& writes,
                                                       Instant now) {
  std::erase_if(suspect.repairs,
                [&](const auto& each) { return now > each.second.last + kSuspectFor; });
  std::optional<Finding> finding;
  for (const TracedWrite& write : writes) {
    for (const TakenField& field : write.taken) {
      // Writers that share a list of conditions with no keys take it from each other in peace.
      if (field.path == "status.conditions") continue;
      if (field.manager.empty() && !only_children_were_edited(write, causes)) continue;
      std::string message = fight_message(write, field);
      const std::uint64_t which = stable_hash(message);
      if (suspect.repairs.size() == kMostRemembered && !suspect.repairs.contains(which)) continue;
      Repairs& repairs = suspect.repairs[which];
      if (repairs.last == now) continue;  // once for each reconcile
      // Writers that agree on a moving value, such as observedGeneration, also take turns with it.
      repairs = {repairs.value == field.value ? repairs.count + 1 : 1, now, field.value};
      if (repairs.count > 1) suspect.loop = {};
      if (finding || repairs.count < kFightRepairs) continue;
      finding = Finding{"FieldConflict", std::move(message), repairs.count == kFightRepairs};
    }
  }
  return finding;
}

// A turn of a loop is woken by a write of ours, or by the progress that it set off, and changes the
// same object again. A rollout in steps has turns that only wait, and each of those ends the count.
std::optional<Suspects::Finding> Suspects::judge_loop(Suspect& suspect, const Causes& causes,
                                                      const std::vector<TracedWrite>& writes,
                                                      Instant now) {
  const auto is_ours = [&](const Cause& cause) {
    return is_echo(suspect, cause) || cause.is_progress();
  };
  const auto is_news = [&](const Cause& cause) {
    const auto rewrites = [&](const auto& write) { return cause.is_about(write.kind, write.key); };
    if (cause.type == TriggerType::Enqueued) return true;
    if (cause.type == TriggerType::Rollout || cause.kind == nullptr) return false;
    if (std::ranges::any_of(writes, rewrites)) return !is_ours(cause);
    return cause.type != TriggerType::Child && !is_echo(suspect, cause);
  };
  Loop& loop = suspect.loop;
  const TracedWrite* same_object = nullptr;
  const TracedWrite* looping = nullptr;
  for (const TracedWrite& write : writes) {
    if (write.changed && loop.object == std::pair(write.kind, write.key)) same_object = &write;
    if (was_woken_by(write, causes, is_ours)) looping = &write;
  }
  if (std::ranges::any_of(causes, is_news) || (looping == nullptr && same_object == nullptr)) {
    loop = {};
    return {};
  }
  if (looping == nullptr) return {};  // a timer, say
  const TracedWrite& write = same_object != nullptr ? *same_object : *looping;
  if (same_object == nullptr) {
    loop.object = {write.kind, write.key};
    loop.fingerprint.clear();
  }
  if (loop.turns++ == 0) loop.since = now;
  if (!loop.message.empty()) return Finding{"ReconcileLoop", loop.message};
  if (loop.turns < kLoopTurns - 1 || now < loop.since + kLoopTime) return {};

  std::vector<std::string> paths;
  if (!loop.fingerprint.empty()) paths = paths_not_in(loop.fingerprint, write.stored);
  if (paths.empty()) {
    loop.fingerprint = fingerprint_of(write.stored);
    return {};
  }
  // Beside any other change, the status is only the answer of the object's own controller.
  const auto in_status = [](const std::string& path) { return path.starts_with("status."); };
  if (!std::ranges::all_of(paths, in_status)) std::erase_if(paths, in_status);
  loop.fingerprint = Fingerprint();
  loop.message = fmt::format(
      "each reconcile changes {} of {}, which triggers the next, so they are slowed down. Write "
      "the same value while nothing else has changed, with no time or random value in it",
      listed_paths(paths), described(write.kind, write.key));
  return Finding{"ReconcileLoop", loop.message, true};
}

void Suspects::forget(const Key& key) {
  const std::lock_guard lock(mutex_);
  suspects_.erase(key);
}

void Suspects::forget_expired(Instant now) {
  const std::lock_guard lock(mutex_);
  sweep(now);
}

void Suspects::sweep(Instant now) {
  if (now < next_sweep_) return;
  next_sweep_ = now + std::chrono::seconds(1);
  std::erase_if(suspects_, [&](const auto& each) { return now > each.second.expires; });
}

}  // namespace rootward::detail
