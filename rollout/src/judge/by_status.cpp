// Judging an object by what its own status says, once time and Events are brought into that.
#include <fmt/core.h>

#include "causes/classify_event.hpp"
#include "causes/clock.hpp"
#include "causes/reason_table.hpp"
#include "judge/judge.hpp"
#include "status/status.hpp"

namespace rootward::rollout::detail {
namespace {

// A controller that writes a status at all writes the first one at once.
constexpr Duration kTimeToFirstStatus = std::chrono::seconds(30);
// A watcher can afford to see whether the next few tries fail too.
constexpr Duration kTimeToRetryFailure = std::chrono::seconds(30);
// A controller whose status stays the same never writes it again, so the wait must end.
constexpr Duration kTimeToAnswerChange = std::chrono::seconds(15);

// Whether the status could end a watch, though it may be about the old spec. A change that is far
// in the future shows only that our clock is not the API server's.
bool may_be_outdated(const Reading& reading, Time now, Clock& clock) {
  const bool decides = reading.reason == Reason::Ready || reading.reason == Reason::NotUnderstood ||
                       reading.reason == Reason::ReportedFailure;
  return decides && reading.spec_changed.time() < now + kTimeToAnswerChange &&
         clock.within(reading.spec_changed, kTimeToAnswerChange);
}

Reading awaiting_answer(const Reading& old) {
  return {.message = fmt::format("its spec has just changed, and its controller gets {} to update "
                                 "the status, which names no generation",
                                 format_duration(kTimeToAnswerChange)),
          .replicas = old.replicas};
}

Reading without_status(const Workload& workload, Clock& clock) {
  const StatusUse use = workload.type->hints.use;
  Reading reading{.message = "it has no status yet",
                  .advice = "Check that its controller is running, and watches this namespace",
                  .has_status = false};
  if (use == StatusUse::Never) {
    reading.reason = Reason::Exists;
    reading.message = "it exists, and has no status to wait for";
  } else if (use == StatusUse::Possibly && !clock.within(workload.created, kTimeToFirstStatus)) {
    reading.reason = Reason::NotUnderstood;
    reading.message = fmt::format(
        "no controller has given it a status. If none will, pass --ready-when {}:create",
        kind_for_flag(workload.kind()));
  }
  return reading;
}

bool is_within_grace(const Reading& reading, const Workload& workload, const AssessOptions& options,
                     const Observed& observed, Clock& clock) {
  const Stamp since =
      std::max({reading.since, observed.fault_began, reading.since ? Stamp() : workload.created});
  const bool watched = options.observed_start || observed.fault_began;
  const Duration grace =
      std::max(reading.grace, watched && reading.retried ? kTimeToRetryFailure : Duration());
  return grace > Duration() && clock.within(since, grace);
}

// How long a watcher waits. A custom resource may rightly take an hour, once it has been taken up.
std::optional<Duration> limit_of(const Workload& workload, const Reading& reading,
                                 const Limits& limits) {
  if (workload.annotated_limits && workload.annotated_limits->hard) {
    return workload.annotated_limits->hard;
  }
  if (workload.type->may_own_workloads && reading.has_status) return {};
  return limits.object_timeout;
}

const CachedEvent* most_telling(const Evidence& evidence) {
  if (evidence.events == nullptr) return nullptr;
  const CachedEvent* best = nullptr;
  for (const CachedEvent& cached :
       evidence.events->about(evidence.workload->uid, evidence.workload->key.ns)) {
    if (tells_more(cached, best)) best = &cached;
  }
  return best;
}

void time_out(Judgement& judgement, Reason clock_name, Duration limit) {
  judgement.phase = Phase::TimedOut;
  judgement.cause = judgement.reason == Reason::NotFound ? Cause::Unknown : Cause::NotReady;
  judgement.reason = clock_name;
  judgement.expiry =
      fmt::format("the {} timeout of {} ran out",
                  clock_name == Reason::HardTimeout ? "hard" : "rollout", format_duration(limit));
  judgement.message = fmt::format("{}; {}", judgement.expiry, judgement.message);
}

Judgement judge_absent(const Kind& kind, Clock& clock, const AssessOptions& options) {
  Judgement judgement{.message = "there is no such " + kind.name()};
  if (clock.elapsed(options.observed_start, options.limits.object_timeout)) {
    time_out(judgement, Reason::HardTimeout, options.limits.object_timeout);
  }
  judgement.valid_until = clock.next();
  return judgement;
}

}  // namespace

Judgement judge_reading(Reading reading, const Evidence& evidence, Time now,
                        const AssessOptions& options, const Observed& observed) {
  Clock clock(now);
  const Workload& workload = *evidence.workload;
  if (!reading.has_status) reading = without_status(workload, clock);
  if (may_be_outdated(reading, now, clock)) reading = awaiting_answer(reading);
  const bool fault = reading.reason == Reason::ReportedFailure;
  if (fault && is_within_grace(reading, workload, options, observed, clock))
    reading.reason = Reason::Retrying;
  Judgement judgement{.phase = phase_of(reading.reason),
                      .reason = reading.reason,
                      .cause = cause_of(reading.reason),
                      .message = reading.message,
                      .replicas = reading.replicas,
                      .progress = progress_from(reading.replicas),
                      .silent = !reading.has_status || reading.reason == Reason::NotUnderstood,
                      .pod_fault = fault};

  // Its workloads have clocks of their own.
  if (judgement.phase == Phase::Progressing && evidence.beneath.empty()) {
    const Duration whole = options.limits.rollout_timeout;
    if (const auto limit = limit_of(workload, reading, options.limits);
        limit && clock.elapsed(options.observed_start, *limit)) {
      time_out(judgement, Reason::HardTimeout, *limit);
    } else if (options.active && whole > Duration() &&
               clock.elapsed(options.observed_start, whole)) {
      time_out(judgement, Reason::RolloutTimeout, whole);
    }
  }
  if (judgement.phase != Phase::Complete) {
    if (const CachedEvent* event = most_telling(evidence)) judgement.event = event->text();
  }
  if (judgement.phase == Phase::Failed || judgement.phase == Phase::TimedOut) {
    judgement.retried = judgement.phase == Phase::Failed && reading.retried;
    judgement.last_failed_try = reading.since;
    judgement.findings = {{.summary = reading.message,
                           .advice = !reading.advice.empty()
                                         ? reading.advice
                                         : "Read its Events, and the log of its controller",
                           .latest_event = judgement.event}};
  }
  if (workload.annotated_limits) judgement.message += workload.annotated_limits->warnings;
  judgement.valid_until = clock.next();
  return judgement;
}

Judgement judge_by_status(const Evidence& evidence, Time now, const AssessOptions& options,
                          const Observed& observed) {
  if (evidence.workload == nullptr) {
    Clock clock(now);
    return judge_absent(evidence.type->kind, clock, options);
  }
  Judgement own = judge_reading(*evidence.workload->reading, evidence, now, options, observed);
  return evidence.beneath.empty() ? own : with_workloads(std::move(own), evidence.beneath);
}

}  // namespace rootward::rollout::detail
