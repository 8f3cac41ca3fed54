#include "rootward/rollout/summary.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <tuple>

#include "causes/reason_table.hpp"
#include "report/redacted_message.hpp"
#include "rootward/kube/detail/condition.hpp"
#include "rootward/rollout/detail/tracked_objects.hpp"
#include "rootward/rollout/release.hpp"

namespace rootward::rollout {
namespace {

constexpr std::size_t kMostNamed = 5;
// Whether we or its controller have yet to see it, so that a status need not change in between.
constexpr const char* kUnseen = "its latest change has not been seen yet";

struct Part {
  Phase phase;
  Reason reason;
  std::string title;
  std::string message;
  std::string redacted_message;
};

auto severity(const Part& part) {
  // Among the complete, one that runs Pods comes before one that wants none.
  return std::tuple(detail::severity_of(part.phase), part.reason == Reason::NoPodsWanted,
                    std::string_view(part.title));
}

std::string title(const Kind& kind, std::string_view name) {
  return fmt::format("{}/{}", kind.name(), name);
}

std::string message_of(const std::vector<Part>& parts, std::string Part::* words) {
  std::string message;
  for (std::size_t i = 0; i < std::min(parts.size(), kMostNamed); ++i) {
    message += fmt::format("{}{}: {}", i == 0 ? "" : ". ", parts[i].title, parts[i].*words);
  }
  if (parts.size() > kMostNamed) message += fmt::format(". And {} more", parts.size() - kMostNamed);
  return message;
}

bool is_about(const Rollout& rollout, const Object& object) {
  return rollout.kind().same_as(object.kind()) && rollout.key().name == object.name() &&
         (object.ns().empty() || rollout.key().ns == object.ns());
}

// As `rootward status` does, unless they are asked for by name.
void drop_unrelated_runs(std::vector<Rollout>& rollouts, const std::vector<Object>& expected) {
  std::optional<Time> latest;
  for (const Rollout& one : rollouts) {
    if (detail::has_revisions(one)) latest = std::max(latest, one.started());
  }
  std::erase_if(rollouts, [&](const Rollout& one) {
    return !detail::has_revisions(one) && is_unrelated_run(one.verdict(), one.owners(), latest) &&
           std::ranges::none_of(expected,
                                [&](const Object& named) { return is_about(one, named); });
  });
}

}  // namespace

Summary::Summary(std::vector<Rollout> rollouts, const SummaryOptions& options)
    : rollouts_(std::move(rollouts)) {
  drop_unrelated_runs(rollouts_, options.expected);
  std::vector<Part> parts;
  for (const Object& expected : options.expected) {
    const auto known = std::find_if(rollouts_.begin(), rollouts_.end(),
                                    [&](const Rollout& one) { return is_about(one, expected); });
    if (known != rollouts_.end()) {
      const bool recreated = !expected.uid().empty() && known->uid() != expected.uid();
      if (!recreated && known->generation() >= expected.generation()) continue;
      rollouts_.erase(known);
    }
    parts.push_back({Phase::Progressing, Reason::NotObserved,
                     title(expected.kind(), expected.name()), kUnseen, kUnseen});
  }
  std::sort(rollouts_.begin(), rollouts_.end(), [](const Rollout& a, const Rollout& b) {
    return std::tie(a.kind().name(), a.key()) < std::tie(b.kind().name(), b.key());
  });
  for (const Rollout& rollout : rollouts_) {
    const Verdict& verdict = rollout.verdict();
    const bool unseen = verdict.reason() == Reason::NotObserved && detail::has_revisions(rollout);
    parts.push_back({verdict.phase(), verdict.reason(), title(rollout.kind(), rollout.key().name),
                     unseen ? kUnseen : verdict.message(),
                     unseen ? kUnseen : detail::redacted_message(rollout)});
  }
  if (parts.empty()) {
    message_ = "there are no workloads yet";
    return;
  }

  std::sort(parts.begin(), parts.end(),
            [](const Part& a, const Part& b) { return severity(a) < severity(b); });
  phase_ = parts.front().phase;
  reason_ = parts.front().reason;
  if (complete()) {
    message_ = parts.size() == 1 ? parts.front().title + " is complete"
                                 : fmt::format("all {} workloads are complete", parts.size());
    return;
  }
  std::erase_if(parts, [](const Part& part) { return part.phase == Phase::Complete; });
  message_ = message_of(parts, &Part::message);
  redacted_message_ = message_of(parts, &Part::redacted_message);
}

Json Summary::condition(std::string_view type, const Object& owner) const {
  const bool elsewhere = std::any_of(rollouts_.begin(), rollouts_.end(), [&](const Rollout& one) {
    return one.key().ns != owner.ns();
  });
  return rootward::detail::condition(owner, type, complete(), to_string(reason_),
                                     elsewhere && !complete() ? redacted_message_ : message_);
}

}  // namespace rootward::rollout
