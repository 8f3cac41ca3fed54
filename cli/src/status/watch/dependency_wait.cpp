#include "status/watch/dependency_wait.hpp"

#include <algorithm>

#include "rootward/base/wording.hpp"
#include "rootward/rollout/kinds.hpp"

namespace rootward::cli {
namespace {

// A run that began just before its dependency was ready still crashes.
constexpr auto kRunUnderWay = std::chrono::seconds(2);
constexpr auto kTimeToReconcile = std::chrono::seconds(60);  // for a failure that shows no tries

// No other object can push an image, or run a failed Job again.
bool may_lack_a_dependency(const rollout::Verdict& verdict) {
  using rollout::Cause;
  const Cause cause = verdict.cause();
  return verdict.phase() == rollout::Phase::Failed && verdict.retried() &&
         (cause == Cause::CrashLooping || cause == Cause::BadContainerConfig ||
          cause == Cause::CreateRejected || cause == Cause::ReportedFailure);
}

// The other kinds, such as a disruption budget or a load balancer, wait for Pods themselves.
bool may_be_a_dependency(const rollout::Verdict& verdict) {
  return verdict.because().empty() && (rollout::is_judged_by_pods(verdict.kind()) ||
                                       rollout::is_custom_resource(verdict.kind()) ||
                                       verdict.reason() == rollout::Reason::NotFound);
}

}  // namespace

void DependencyWait::update(const Verdicts& verdicts, Instant now) {
  bool helped = false;
  starting_.clear();
  for (const rollout::Verdict& verdict : verdicts) {
    if (verdict.phase() == rollout::Phase::Complete) {
      helped = unready_.erase(identity(verdict)) != 0 || helped;
    } else if (may_be_a_dependency(verdict)) {
      unready_.insert(identity(verdict));
      if (verdict.phase() == rollout::Phase::Progressing) starting_.push_back(title(verdict));
    }
  }
  // One that is to be tried again may itself be what another lacks.
  bool retrying = false;
  for (auto& [id, failure] : failures_) failure.excused = false;
  std::vector<Failure*> current;
  for (const rollout::Verdict& verdict : verdicts) {
    if (!verdict.because().empty() || !may_lack_a_dependency(verdict)) continue;
    Failure& failure =
        failures_.try_emplace(identity(verdict), Failure{now + limit_, title(verdict)})
            .first->second;
    if (now >= failure.until) continue;
    if (helped) failure.helped = now;
    retrying = awaits_retry(verdict, failure, now) || retrying;
    current.push_back(&failure);
  }
  for (Failure* failure : current) failure->excused = retrying || !starting_.empty();
}

bool DependencyWait::awaits_retry(const rollout::Verdict& verdict, Failure& failure,
                                  Instant now) const {
  if (!failure.helped) return false;
  if (now - *failure.helped < kRunUnderWay) failure.failed_try = verdict.last_failed_try();
  const bool shows_tries = verdict.cause() == rollout::Cause::CrashLooping;
  return verdict.last_failed_try() <= failure.failed_try &&
         (shows_tries || now - *failure.helped < kTimeToReconcile);
}

bool DependencyWait::excuses(const rollout::Verdict& verdict) const {
  const auto found = failures_.find(identity(verdict));
  return found != failures_.end() && found->second.excused;
}

Lines DependencyWait::notes() const {
  Lines notes;
  for (const auto& [id, failure] : failures_) {
    if (!failure.excused) continue;
    notes.push_back(
        starting_.empty()
            ? fmt::format("waiting for {} to be tried again, now that more of the release is ready",
                          failure.title)
            : fmt::format("{} may only lack {}, so waiting up to {} for that", failure.title,
                          detail::list_first(3, starting_), format_duration(limit_)));
  }
  return notes;
}

}  // namespace rootward::cli
