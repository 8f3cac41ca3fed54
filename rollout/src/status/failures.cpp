// Whether a status reports a failure, and whether that may pass.
#include "status/general_rules.hpp"
#include "status/vocabulary.hpp"

namespace rootward::rollout::detail {
namespace {

// Long enough for a few retries with backoff, and for the rest of a release to arrive.
constexpr Duration kGraceOfPassingFailure = std::chrono::seconds(120);

bool names_an_absence(const Wording& reason) {
  return reason.has("missing") || (reason.has("found") && reason.has("not no"));
}

bool reports_failure(const StatusCondition& one, const StatusCondition* main) {
  const Wording type(one.name());
  const Wording reason(one.reason);
  const Tone tone = type.tone_of_ending();
  const bool ready = main != nullptr && main->is_true();
  if (tone == Tone::Bad) {
    // A controller that keeps a history leaves the failures that it has got over.
    const bool overcome =
        ready && one.changed && one.changed < main->changed && !type.has("degraded stalled");
    return one.is_true() && !overcome && !one.minor;
  }
  // The message counts only where the reason tells nothing.
  const bool says_failed =
      reason.tone() == Tone::Bad ||
      (reason.tone() == Tone::None && !reason.sounds_ongoing() &&
       Wording(one.message).has("failed") && Wording(one.message).tone() == Tone::Bad);
  if (one.is_true()) {
    if (type.starts_with("not partially")) return !ready && says_failed;
    return type.is("complete completed finished") && reason.tone() == Tone::Bad;
  }
  if (tone == Tone::Paused || (!one.is_false() && &one != main)) return false;
  // A lesser part may fail while the whole works.
  const bool essential = type.has("synced reconciled healthy valid accepted resolved progressing");
  if (ready && !essential) return false;
  if (one.severe || reason.tone() == Tone::Bad || (&one == main && says_failed)) return true;
  if (!one.is_false() || reason.tone() == Tone::Busy || reason.sounds_ongoing()) return false;
  // These are decisions, and not steps on the way.
  if (type.is("valid accepted admitted") || type.has("resolved")) return true;
  return tone == Tone::Good && !ready && names_an_absence(reason);
}

Reading failure_of_condition(const StatusCondition& one) {
  const Wording type(one.name());
  const Wording reason(one.reason);
  const bool terminal = type.has("stalled terminal fatal") || reason.has("terminal fatal") ||
                        type.is("failed complete completed finished succeeded");
  const bool passing = one.minor || often_passes(one.reason, one.message) ||
                       often_passes(one.name(), "") || names_an_absence(reason);
  return {.reason = Reason::ReportedFailure,
          .message = condition_in_words(one),
          .since = one.changed,
          .grace = passing && !terminal ? kGraceOfPassingFailure : Duration(),
          .retried = !terminal};
}

}  // namespace

std::optional<Reading> failure_in(const StatusSignals& signals, const StatusCondition* main) {
  std::optional<Reading> worst;
  const auto weigh = [&](Reading one) {
    const auto weight = [](const Reading& of) { return std::pair(!of.retried, -of.grace); };
    if (!worst || weight(one) > weight(*worst)) worst = std::move(one);
  };
  for (const StatusCondition& one : signals.conditions) {
    if (!one.stale && reports_failure(one, main)) weigh(failure_of_condition(one));
  }
  // A condition has the time and the reason, which a state lacks.
  if (worst) return worst;

  const auto weigh_text = [&](std::string message, std::string_view reason) {
    const bool passing = often_passes(reason, signals.error + " " + signals.message);
    weigh({.reason = Reason::ReportedFailure,
           .message = std::move(message),
           .since = signals.latest_change(),
           .grace = passing ? kGraceOfPassingFailure : Duration(),
           .retried = passing || !Wording(reason).has("terminal fatal aborted")});
  };
  const bool ready = main != nullptr && main->is_true();
  for (const StatusState& state : signals.states) {
    if ((state.primary || !ready) && Wording(state.value).tone() == Tone::Bad) {
      weigh_text(state_in_words(state, signals), state.value);
    }
  }
  for (const StatusState& part : signals.parts) {
    if (Wording(part.value).is("failed failure error unhealthy")) {
      weigh_text(state_in_words(part, signals), part.value);
    }
  }
  if (!signals.error.empty() && !ready) weigh_text("it reports an error: " + signals.error, "");
  return worst;
}

}  // namespace rootward::rollout::detail
