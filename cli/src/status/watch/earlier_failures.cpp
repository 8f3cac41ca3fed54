#include "status/watch/earlier_failures.hpp"
#include <fmt/core.h>

namespace rootward::cli {
namespace {

using rollout::Verdict;

// A timeout lasts until the Pods are Ready, so its cause changes while a fixed rollout recovers.
bool is_news(const Verdict& verdict, const Verdict& old) {
  if (!is_stuck(verdict) || verdict.reason() == rollout::Reason::RolloutTimeout ||
      verdict.reason() == rollout::Reason::HealthCheckTimeout) {
    return true;
  }
  if (verdict.cause() != old.cause()) return verdict.phase() == rollout::Phase::Failed;
  return verdict.last_failed_try() > old.last_failed_try();
}

}  // namespace

EarlierFailures::EarlierFailures(const Verdicts& at_start, Duration patience)
    : patience_(patience), until_(std::chrono::steady_clock::now() + patience) {
  const Time too_late = std::chrono::system_clock::now() + patience;
  for (const Verdict& verdict : at_start) {
    if (is_stuck(verdict) && verdict.retried() && verdict.next_try() < too_late) {
      failures_.emplace(identity(verdict), verdict);
    }
  }
}

void EarlierFailures::update(const Verdicts& verdicts) {
  if (std::chrono::steady_clock::now() >= until_) failures_.clear();
  if (failures_.empty()) return;
  for (const Verdict& verdict : verdicts) {
    const auto old = failures_.find(identity(verdict));
    if (old != failures_.end() && is_news(verdict, old->second)) failures_.erase(old);
  }
}

bool EarlierFailures::excuses(const Verdict& verdict) const {
  return failures_.contains(identity(verdict));
}

Lines EarlierFailures::notes() const {
  Lines notes;
  for (const auto& [id, verdict] : failures_) {
    notes.push_back(
        fmt::format("waiting up to {} for {} to be tried again, in case this has been fixed: {}",
                    format_duration(patience_), title(verdict), verdict.message()));
  }
  return notes;
}

}  // namespace rootward::cli
