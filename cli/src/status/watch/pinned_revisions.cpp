#include "status/watch/pinned_revisions.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/rollout/custom_kind.hpp"
#include "rootward/rollout/kinds.hpp"
#include "status/output/report.hpp"

namespace rootward::cli {
namespace {

using rollout::Phase;
using rollout::Reason;
using rollout::Rollout;
using rollout::Verdict;

// Only its controller's answer tells a rollback from a new revision.
constexpr auto kTimeToNumber = std::chrono::seconds(2);

bool is_present(const Verdict& verdict) {
  const bool timed_out_absent = verdict.phase() == Phase::TimedOut && verdict.revision() == 0 &&
                                verdict.replicas() == rollout::Replicas();
  return verdict.reason() != Reason::NotFound && verdict.phase() != Phase::Terminating &&
         !timed_out_absent;
}

std::string revision_name(std::int64_t number) {
  return number != 0 ? fmt::format("revision {}", number) : "its revision";
}

// In place of any about the same object, and in order.
void put_verdict(const Verdict& verdict, Survey& survey) {
  Verdicts& all = survey.verdicts;
  const Identity id = identity(verdict);
  const auto place = std::partition_point(all.begin(), all.end(),
                                          [&](const Verdict& one) { return identity(one) < id; });
  if (place != all.end() && identity(*place) == id) {
    *place = verdict;
  } else {
    all.insert(place, verdict);
  }
  // One that was named and is gone has no namespace, if several are searched.
  std::erase_if(all, [&](const Verdict& one) {
    return one.key().ns.empty() && one.reason() == Reason::NotFound &&
           one.kind() == verdict.kind() && one.key().name == verdict.key().name;
  });
  std::erase(survey.unmatched, "workload");
}

// Without a status subresource, each write of the status raises the generation too.
Json what_was_asked(Json owner) {
  owner.erase("metadata");
  owner.erase("status");
  return owner;
}

bool is_beneath(const Rollout& rollout, const Object& owner) {
  return std::ranges::count(rollout.owners(), owner.uid(), &OwnerReference::uid) > 0;
}

bool is_all_complete(const Object& owner, const std::vector<Rollout>& rollouts) {
  bool any = false;
  for (const Rollout& rollout : rollouts) {
    if (!is_beneath(rollout, owner)) continue;
    if (rollout.verdict().phase() != Phase::Complete) return false;
    any = true;
  }
  return any;
}

Identity identity_of(const Object& owner) {
  return identity(owner.kind(), owner.key());
}

}  // namespace

void RevisionPins::Pin::see(const Verdict& verdict) {
  if (verdict.phase() == Phase::Complete) complete = verdict;
  if (is_stuck(verdict)) complete.reset();
  had_pods =
      had_pods || (verdict.reason() != Reason::NotObserved && verdict.progress().created > 0);
  last = verdict;
}

void RevisionPins::Pin::end(Reason reason, const std::string& what) {
  ended = true;
  const std::string when =
      fmt::format("{} {} {} had completed", what, complete ? "after" : "before",
                  revision_name(last.revision()));
  if (complete && !(required && reason == Reason::Deleted)) {
    moved_on = when;
    last = *complete;
    return;
  }
  complete.reset();
  last = rollout::to_verdict(last.kind(), last.key(),
                             {.reason = reason,
                              .message = fmt::format("{}. Until then: {}", when, last.message()),
                              .replicas = last.replicas(),
                              .revision = last.revision()});
}

void RevisionPins::Pin::follow(const Rollout* current) {
  if (current == nullptr || current->verdict().phase() == Phase::Terminating ||
      (rollout && rollout->uid() != current->uid())) {
    return end(Reason::Deleted,
               current == nullptr ? "it was deleted, or is no longer selected," : "it was deleted");
  }
  // The numbers show a change that came between the first look and the tracker's.
  const bool renumbered =
      last.revision() != 0 && current->revision() != 0 && last.revision() != current->revision();
  if (renumbered || (rollout && rollout->sequence() != current->sequence())) {
    const auto now = std::chrono::steady_clock::now();
    if (!replaced) replaced = now;
    if (current->revision() == 0 && now < *replaced + kTimeToNumber) return;
    if (current->rollback()) return end(Reason::RolledBack, "it was rolled back");
    return end(
        Reason::Superseded,
        fmt::format(
            "it was changed again{}",
            current->revision() != 0 ? fmt::format(", to revision {},", current->revision()) : ""));
  }
  replaced.reset();  // the change was undone before it took effect
  if (!complete && last.replicas().desired > 0 && current->verdict().replicas().desired == 0) {
    return end(Reason::ScaledToZero, "it was scaled to zero");
  }
  if (had_pods && current->verdict().reason() == Reason::PartitionReached &&
      current->verdict().replicas().updated == 0) {
    return end(Reason::RolledBack, "its partition was raised above every Pod");
  }
  rollout = *current;
  see(current->verdict());
}

void RevisionPins::pin(const Survey& first_look) {
  for (const Verdict& verdict : first_look.verdicts) {
    const Identity id = identity(verdict);
    // Only a workload has revisions. Controllers write to the specs of other kinds.
    if (std::ranges::count(rollout::workload_kinds(), verdict.kind()) == 0) continue;
    if (!is_present(verdict) || first_look.through_owners.contains(id) || pins_.contains(id))
      continue;
    pins_.emplace(id, Pin{.last = verdict, .required = first_look.required.contains(id)})
        .first->second.see(verdict);
  }
}

void RevisionPins::apply(const std::vector<Rollout>& completed,
                         const std::vector<Rollout>& rollouts, Survey& survey) {
  pin(survey);
  for (const Rollout& one : completed) {
    const auto found = pins_.find(identity(one.verdict()));
    if (found == pins_.end()) continue;
    Pin& pin = found->second;
    if (!pin.ended && pin.rollout && pin.rollout->uid() == one.uid() &&
        pin.rollout->sequence() == one.sequence() && one.verdict().reason() == Reason::RolledOut) {
      pin.see(one.verdict());
    }
  }
  std::map<Identity, const Rollout*> current;
  for (const Rollout& one : rollouts) current.emplace(identity(one.verdict()), &one);
  for (auto& [id, pin] : pins_) {
    const auto found = current.find(id);
    if (!pin.ended) pin.follow(found != current.end() ? found->second : nullptr);
  }
  keep_endings(survey);
}

void RevisionPins::keep_endings(Survey& survey) const {
  for (const auto& [id, pin] : pins_) {
    if (pin.ended || pin.replaced) put_verdict(pin.complete.value_or(pin.last), survey);
    if (!pin.moved_on.empty()) survey.warnings.push_back(title(pin.last) + ": " + pin.moved_on);
  }
}

bool RevisionPins::awaits_number() const {
  return std::ranges::any_of(
      pins_, [](const auto& entry) { return entry.second.replaced && !entry.second.ended; });
}

void OwnerPins::update(const std::vector<Owner>& owners, const std::vector<Rollout>& rollouts) {
  std::map<Identity, const Owner*> current;
  for (const Owner& owner : owners) {
    if (owner.object.deleting()) continue;
    current.emplace(identity_of(owner.object), &owner);
    pins_.try_emplace(identity_of(owner.object), Pin{owner});
  }
  for (auto& [id, pin] : pins_) {
    if (pin.done) continue;
    const Object& first = pin.owner.object;
    const auto end = [&](Reason reason, const std::string& what) {
      endings_.push_back(rollout::to_verdict(
          first.kind(), first.key(),
          {.reason = reason,
           .message =
               fmt::format("{} before generation {} had rolled out", what, first.generation())}));
    };
    pin.had_workloads = pin.had_workloads || std::ranges::any_of(rollouts, [&](const Rollout& one) {
                          return is_beneath(one, first);
                        });
    const auto found = current.find(id);
    const Owner* now = found != current.end() ? found->second : nullptr;
    if (now == nullptr || now->object.uid() != first.uid()) {
      end(Reason::Deleted, "it was deleted");
    } else if (now->object.generation() != first.generation() &&
               what_was_asked(now->object) != what_was_asked(first)) {
      // Some controllers fill in their objects' specs, which replaces no rollout.
      if (!pin.had_workloads) {
        pin.owner = *now;
        continue;
      }
      end(Reason::Superseded,
          fmt::format("it was changed again, to generation {},", now->object.generation()));
    } else {
      pin.done = !pin.owner.behind && !now->behind && is_all_complete(first, rollouts);
      pin.owner.behind = now->behind;
    }
  }
}

void OwnerPins::apply(Survey& survey) const {
  for (const Verdict& ending : endings_) put_verdict(ending, survey);
}

}  // namespace rootward::cli
