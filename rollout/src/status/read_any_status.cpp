// The ordered rules of docs/reference/other-kinds.md.
#include <fmt/core.h>
#include <algorithm>

#include "rootward/base/strings.hpp"
#include "status/general_rules.hpp"
#include "status/status.hpp"
#include "status/vocabulary.hpp"

namespace rootward::rollout::detail {
namespace {

// Go writes zeros for what a controller has yet to fill in. The depth is bounded because the status
// is not ours.
bool says_nothing(const Json& value, int depth = 3) {
  if (value.is_int()) return value.as_int() == 0;
  if (value.is_string()) return value.as_string().empty();
  if (!value.is_object()) return value.is_null() || (value.is_array() && value.empty());
  return depth > 0 && std::ranges::all_of(value.members(), [&](const auto& member) {
           return says_nothing(member.value, depth - 1);
         });
}

// Of several, as a route has, one that does not hold.
template <class Test>
const StatusCondition* weakest_condition(const StatusSignals& signals, Test fits) {
  const StatusCondition* found = nullptr;
  for (const StatusCondition& one : signals.conditions) {
    if (!fits(one)) continue;
    if (found == nullptr || (found->is_true() && (!one.is_true() || one.stale))) found = &one;
  }
  return found;
}

const StatusCondition* main_condition(const StatusSignals& signals) {
  for (const char* name :
       {"ready", "available", "healthy", "succeeded successful", "complete completed", "programmed",
        "established", "reconciled", "synced", "valid"}) {
    const auto is_it = [&](const StatusCondition& one) { return Wording(one.name()).is(name); };
    if (const StatusCondition* found = weakest_condition(signals, is_it)) return found;
  }
  // An only condition is no lesser one. To be accepted is all that a route or a policy does.
  return weakest_condition(signals, [&](const StatusCondition& one) {
    const Wording type(one.name());
    if (one.nested) return type.is("accepted admitted");
    return signals.conditions.size() == 1 && type.tone() == Tone::Good &&
           type.ends_with("ready synced synchronized reconciled success successful succeeded");
  });
}

std::optional<std::string> pause_in(const Object& object, const StatusSignals& signals) {
  for (const char* key : {"suspend", "suspended", "paused", "pause"}) {
    if (object["spec"][key].bool_or(false)) {
      return fmt::format("it is suspended until spec.{} is false", key);
    }
  }
  for (const char* key : {"strategy", "updateStrategy"}) {
    const Json& strategy = object["spec"][key];
    if (strategy["paused"].bool_or(false) || strategy["rollingUpdate"]["paused"].bool_or(false)) {
      return fmt::format("its spec.{} is paused", key);
    }
  }
  if (signals.counters.held)
    return signals.counters.shortfall + ", and its partition holds the rest";
  for (const StatusCondition& one : signals.conditions) {
    const Tone tone = Wording(one.name()).tone_of_ending();
    const bool by_reason = tone != Tone::Paused && tone != Tone::Bad &&
                           Wording(one.reason).ends_with("paused suspended") &&
                           Wording(one.reason).tone() == Tone::Paused;
    if (!one.stale && (by_reason || (tone == Tone::Paused && one.is_true()))) {
      return condition_in_words(one);
    }
  }
  for (const StatusState& state : signals.states) {
    if (state.primary && Wording(state.value).tone() == Tone::Paused) {
      return state_in_words(state, signals);
    }
  }
  return {};
}

std::optional<std::string> work_in(const StatusSignals& signals, const StatusCondition* main) {
  if (main != nullptr && !main->is_true()) return condition_in_words(*main);
  const bool ready = main != nullptr || signals.ready_flag == true;
  for (const StatusState& state : signals.states) {
    const Wording words(state.value);
    const bool busy = words.tone() == Tone::Busy ||
                      (!ready && words.tone() == Tone::None && words.sounds_ongoing());
    if (busy && (state.primary || !ready)) return state_in_words(state, signals);
  }
  for (const StatusCondition& one : signals.conditions) {
    const Wording type(one.name());
    const Tone tone = type.tone_of_ending();
    // A Deployment stays Progressing once it is done, and others copy that.
    const bool over = Wording(one.reason).tone() == Tone::Good ||
                      (main != nullptr && type.has("ready") && one.changed <= main->changed);
    const bool lacking =
        (!ready || one.nested || (type.is("healthy available") && one.is_false())) &&
        tone == Tone::Good && !one.is_true() && !type.has("active");
    const bool undecided =
        type.is("progressing") && !one.holds && main != nullptr && main->name() == "Available";
    // As a condition, Running is what a run has until it has Succeeded.
    const bool runs = !ready && !signals.counters.full && type.is("running") && one.is_true();
    if (!one.stale &&
        (lacking || undecided || runs || (tone == Tone::Busy && one.is_true() && !over))) {
      return condition_in_words(one);
    }
  }
  for (const StatusState& part : signals.parts) {
    if (Wording(part.value).tone() == Tone::Busy) return state_in_words(part, signals);
  }
  if (signals.ready_flag == false) {
    return "it is not ready" + (signals.message.empty() ? "" : ": " + signals.message);
  }
  if (!signals.counters.shortfall.empty()) return signals.counters.shortfall;
  if (!signals.unanswered.empty()) return signals.unanswered;
  return {};
}

std::optional<std::string> readiness_in(const StatusSignals& signals, const StatusCondition* main) {
  if (main != nullptr) return fmt::format("it is {}", main->name());
  if (signals.ready_flag == true) return "it is ready";
  // Being accepted is a first step, unless a condition for each parent says so.
  const auto is_good = [](const StatusState& state) {
    const Wording words(state.value);
    return words.tone() == Tone::Good && !words.has("accepted admitted");
  };
  for (const StatusState& state : signals.states) {
    const bool of_one_step = Wording(state.path).starts_with("stage step last");
    if (is_good(state) && (state.primary || (signals.states.size() == 1 && !of_one_step))) {
      return state_in_words(state, signals);
    }
  }
  if (!signals.counters.full) return {};
  const Replicas& replicas = signals.counters.replicas;
  return fmt::format("{} of {} replicas are ready", replicas.ready, replicas.desired);
}

// A controller may write Synced first, and Ready later.
bool lacks_printed_ready(const StatusSignals& signals, const StatusHints& hints) {
  const auto prints_it = [](const PrinterColumn& column) {
    return rootward::detail::contains(column.path, "'Ready')") ||
           rootward::detail::contains(column.path, "\"Ready\")");
  };
  return std::ranges::any_of(hints.columns, prints_it) &&
         std::ranges::count(signals.conditions, "Ready", &StatusCondition::type) == 0;
}

// These tell too little to overrule a sign of readiness.
std::optional<std::string> lesser_work_in(const Object& object, const StatusSignals& signals) {
  const Json& status = object["status"];
  if (status["conditions"].is_array() && status["conditions"].empty())
    return "it has no conditions yet";
  // As a Job counts its runs.
  if (status["active"].int_or(0) > 0 && status.contains("succeeded")) return "it has active runs";
  for (const StatusState& state : signals.states) {
    // An operation that runs is not over, whatever that word means for a whole object.
    if (Wording(state.path).has("result operation") && Wording(state.value).is("running new")) {
      return state_in_words(state, signals);
    }
  }
  return {};
}

// Ready may be about what runs, and name no generation, while Synced says which spec that is.
bool is_last_sync_stale(const Object& object, const StatusSignals& signals) {
  return object["status"]["observedGeneration"].is_null() &&
         std::ranges::none_of(signals.conditions, &StatusCondition::current) &&
         std::ranges::any_of(signals.conditions, [](const StatusCondition& one) {
           return one.stale && Wording(one.name()).ends_with("synced reconciled accepted applied");
         });
}

Reading read_signals(const Object& object, const StatusSignals& signals, const StatusHints& hints,
                     bool finds_failures) {
  if (auto pause = pause_in(object, signals)) return {Reason::Suspended, std::move(*pause)};
  if (says_nothing(object["status"])) return {.has_status = false};

  const StatusCondition* main = main_condition(signals);
  const bool behind = is_behind(object["status"], object) || (main != nullptr && main->stale) ||
                      is_last_sync_stale(object, signals);
  // Some controllers record the generation only on success, but for in their conditions.
  if (behind && std::ranges::none_of(signals.conditions, &StatusCondition::current)) {
    return not_observed_yet(object);
  }
  if (auto failure = finds_failures ? failure_in(signals, main) : std::nullopt) return *failure;
  if (auto work = work_in(signals, main)) return {Reason::NotReady, std::move(*work)};
  if (behind) return not_observed_yet(object);
  if (lacks_printed_ready(signals, hints)) {
    return {Reason::NotReady, "it has no Ready condition yet"};
  }
  if (auto ready = readiness_in(signals, main)) return {Reason::Ready, std::move(*ready)};
  if (auto work = lesser_work_in(object, signals)) return {Reason::NotReady, std::move(*work)};
  return not_understood(object, signals, hints);
}

Reading read_with_counters(const Object& object, const StatusHints& hints, bool finds_failures) {
  const StatusSignals signals = signals_in(object);
  Reading reading = read_signals(object, signals, hints, finds_failures);
  reading.replicas = signals.counters.replicas;
  return reading;
}

}  // namespace

std::string state_in_words(const StatusState& state, const StatusSignals& signals) {
  const std::string& why = signals.error.empty() ? signals.message : signals.error;
  return fmt::format("its {} is {}{}{}", state.path.empty() ? "status" : state.path, state.value,
                     why.empty() ? "" : ": ", why);
}

std::string condition_in_words(const StatusCondition& condition) {
  const std::string_view name = condition.name();
  if (Wording(name).size() == 1 && Wording(name).tone() == Tone::Good && !condition.is_true()) {
    return fmt::format("it is not {}{}", name, condition.detail());
  }
  const char* status = condition.is_true() ? "True" : condition.is_false() ? "False" : "Unknown";
  return fmt::format("it reports {}={}{}", condition.type, status, condition.detail());
}

Reading read_any_status(const Object& object, const StatusHints& hints) {
  return read_with_counters(object, hints, true);
}

Reading read_all_but_failures(const Object& object) {
  return read_with_counters(object, {}, false);
}

}  // namespace rootward::rollout::detail
