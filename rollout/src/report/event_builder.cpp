#include "report/event_builder.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <utility>

#include "causes/describe.hpp"
#include "report/event_names.hpp"
#include "report/redacted_message.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/rollout/detail/tracked_objects.hpp"
#include "rootward/rollout/kinds.hpp"

namespace rootward::rollout::detail {
namespace {

using namespace std::chrono_literals;

constexpr int kMostSteps = 10;        // of each count, so that 500 Pods read like 10
constexpr int kMostOfOneReason = 10;  // of forwarded Events
// Well inside the hour for which Events are kept, so that one that was written is still there.
constexpr auto kStillKept = 45min;
constexpr auto kWaitForLateEvents = 10s;  // a Pod's Events can arrive after its rollout's end

int step_of(int count, int desired) {
  if (desired <= kMostSteps) return std::min(count, kMostSteps);
  return count == 0 ? 0
                    : std::clamp(static_cast<int>(std::int64_t{count} * kMostSteps / desired), 1,
                                 kMostSteps);
}

std::string revision_of(const Rollout& rollout) {
  if (!has_revisions(rollout)) {
    return is_custom_resource(rollout.kind()) ? fmt::format("generation {}", rollout.revision())
                                              : "it";
  }
  return rollout.revision() != 0 ? fmt::format("revision {}", rollout.revision())
                                 : "a new revision";
}

std::string_view how_it_began(const Rollout& rollout) {
  if (has_revisions(rollout) || is_judged_by_pods(rollout.kind())) return "started";
  return is_custom_resource(rollout.kind()) ? "was applied" : "was created or changed";
}

std::string name_some(const std::vector<std::string>& names) {
  return (names.size() == 1 ? "Pod " : "Pods ") + rootward::detail::list_first(3, names);
}

Event as_warning(Event event) {
  event.type = EventType::Warning;
  event.essential = true;
  return event;
}

// For an Event whose message may quote a Pod, a template or a status.
Event quoting(Event event, const Rollout& rollout) {
  event.message_elsewhere = fmt::format("{}/{}: {}", rollout.kind().name(), rollout.key().name,
                                        redacted_message(rollout));
  // A cluster-scoped object's verdict may quote the workloads of any namespace.
  if (rollout.key().ns.empty() && !has_revisions(rollout)) event.message = *event.message_elsewhere;
  return event;
}

}  // namespace

Event EventBuilder::event(const Rollout& rollout, std::string_view step, std::string_view reason,
                          std::string_view text) const {
  const auto wanted = [this](const OwnerReference& owner) {
    return std::any_of(subject_kinds_.begin(), subject_kinds_.end(),
                       [&](const Kind& kind) { return kind.same_as(owner.kind); });
  };
  const auto nearest = std::find_if(rollout.owners().begin(), rollout.owners().end(), wanted);
  const Verdict& verdict = rollout.verdict();
  const std::string workload = fmt::format("{}/{}", rollout.kind().name(), rollout.key().name);
  return {.subject = nearest != rollout.owners().end() ? *nearest : rollout.root(),
          .ns = rollout.key().ns,
          .reason = std::string(reason),
          .message = fmt::format("{}: {}", workload, text),
          .annotations = {{"rootward.io/workload", workload},
                          {"rootward.io/workload-namespace", rollout.key().ns},
                          {"rootward.io/revision", std::to_string(rollout.revision())},
                          {"rootward.io/phase", std::string(to_string(verdict.phase()))},
                          {"rootward.io/reason", std::string(to_string(verdict.reason()))},
                          {"rootward.io/cause", std::string(to_string(verdict.cause()))},
                          {"rootward.io/desired", std::to_string(verdict.replicas().desired)},
                          {"rootward.io/updated", std::to_string(verdict.replicas().updated)},
                          {"rootward.io/ready", std::to_string(verdict.replicas().ready)},
                          {"rootward.io/old", std::to_string(verdict.replicas().old)}},
          .name = fmt::format("{}{}", prefix_of(rollout), step)};
}

Event EventBuilder::completion(const Rollout& rollout, std::optional<Duration> duration) const {
  const auto rounded = [](Duration exact) {
    return exact < 10s ? exact / 100 * 100 + 100ms
                       : Duration(std::chrono::round<std::chrono::seconds>(exact));
  };
  const bool again = data_of(rollout).state.failed_after_completion;
  Event done =
      event(rollout, again ? "9-recovered" : "9-complete", "RolloutComplete",
            fmt::format("{} is complete{}{}: {}", revision_of(rollout), again ? " again" : "",
                        duration ? " after " + format_duration(rounded(*duration)) : "",
                        rollout.verdict().message()));
  done.essential = true;
  const bool quotes = judgement_of(rollout.verdict()).ignores_annotation || !has_revisions(rollout);
  return quotes ? quoting(done, rollout) : done;
}

void EventBuilder::add_progress(const Rollout& rollout, EventRecords& records,
                                std::vector<Event>& events) const {
  const Verdict& verdict = rollout.verdict();
  // Until then, the counts are the last revision's.
  if (verdict.reason() == Reason::NotObserved || data_of(rollout).state.unnumbered) return;
  if (!has_revisions(rollout)) {  // its counts are not of new Pods
    if (verdict.reason() == Reason::CreateBlocked || verdict.reason() == Reason::Suspended) {
      const char* step = verdict.reason() == Reason::Suspended ? "1-00-6-paused" : "1-00-5-blocked";
      events.push_back(
          quoting(event(rollout, step, "RolloutProgress", verdict.message()), rollout));
    }
    return;
  }
  const Progress& progress = verdict.progress();
  const int desired = verdict.replicas().desired;
  const auto add = [&](int step, std::string_view stage, std::string_view text) {
    events.push_back(
        event(rollout, fmt::format("1-{:02}-{}", step, stage), "RolloutProgress", text));
  };
  const auto share = [&](int count) {
    return fmt::format("{} of {}", std::min(count, desired), count_of(desired, "new Pod"));
  };

  // A count that falls and rises again, as in a crash loop, gets no second Event.
  const int ready = step_of(std::min(progress.ready, desired), desired);
  const int created = step_of(std::min(progress.created, desired), desired);
  if (created > records.created) add(created, "1-created", share(progress.created) + " created");
  if (ready > records.ready) add(ready, "3-ready", share(progress.ready) + " ready");
  if (progress.health_checking > 0 && verdict.phase() == Phase::Progressing) {
    add(created, "2-checking",
        "waiting for health checks on " + count_of(progress.health_checking, "Pod"));
  }
  records.created = std::max(records.created, created);
  records.ready = std::max(records.ready, ready);

  if (verdict.reason() == Reason::OldPodsTerminating && progress.old_terminating > 0) {
    add(created,
        fmt::format("4-draining-{:02}", kMostSteps - step_of(progress.old_terminating, desired)),
        count_of(progress.old_terminating, "old Pod") + " still terminating");
  } else if (verdict.reason() == Reason::CreateBlocked) {
    add(0, "5-blocked", verdict.message());
    events.back() = quoting(std::move(events.back()), rollout);
  } else if (verdict.reason() == Reason::DeploymentPaused) {
    add(created, "6-paused", verdict.message());
    events.back() = quoting(std::move(events.back()), rollout);
  }
}

void EventBuilder::add_trouble(const Rollout& rollout, std::vector<Event>& events) const {
  const Verdict& verdict = rollout.verdict();
  // Before it has its number, a rollout can go wrong only by never being seen.
  if (data_of(rollout).state.unnumbered && verdict.phase() != Phase::TimedOut) return;
  const std::vector<FindingData>& findings = judgement_of(verdict).findings;
  // An Event is short, so advice and Pods come before the quotations that might push them out.
  std::string causes;
  for (const FindingData& found : findings) {
    causes += fmt::format("{}{}{}. {}", causes.empty() ? "" : ". ",
                          found.pods.empty() ? "" : name_some(found.pods) + ": ",
                          truncated(found.summary, 300), found.advice);
    if (!found.latest_event.empty()) causes += ". Event: " + truncated(found.latest_event, 200);
  }
  if (findings.empty()) causes = verdict.message();
  const auto add = [&](std::string_view step, std::string_view reason, std::string_view text) {
    events.push_back(as_warning(quoting(event(rollout, step, reason, text), rollout)));
  };

  if (judgement_of(verdict).ignores_annotation)
    add("3-annotation", "RolloutNeedsAction", verdict.message());
  if (verdict.phase() == Phase::Failed) {
    add("4-failed", "RolloutFailed",
        fmt::format("{} failed ({}). {}", revision_of(rollout), to_string(verdict.reason()),
                    causes));
  } else if (verdict.phase() == Phase::TimedOut) {
    const std::string clock = findings.empty() ? "" : judgement_of(verdict).expiry + ". ";
    add("5-timed-out", "RolloutTimedOut",
        fmt::format("{} timed out ({}): {}{}", revision_of(rollout), to_string(verdict.cause()),
                    clock, causes));
  }
  if (verdict.reason() == Reason::BlockedByOldPod || verdict.cause() == Cause::BlockedByOldPod) {
    add("3-blocked", "RolloutNeedsAction", "an old Pod blocks the update. " + causes);
  } else if (verdict.reason() == Reason::OnDelete) {
    add("3-on-delete", "RolloutNeedsAction", causes);
  } else if (verdict.reason() == Reason::PartitionReached) {
    // By its Pods, since the status may have yet to count the last of them.
    add(fmt::format("3-partition-{:04}", std::max(verdict.progress().created, 0)),
        "RolloutNeedsAction", causes);
  }
}

// kubectl sorts by whole seconds and may shuffle ties, and a rollout's first and last steps share
// their second with others. So steps sort one second late and outcomes two, which kubectl still
// shows as "0s".
void EventBuilder::set_times(Event& event, Time when, EventRecords& records) {
  const bool opening = event.reason == "RolloutStarted";
  const bool outcome = event.essential && !opening;
  event.time = when;
  event.sort_time = std::max<Time>(when + (opening ? 0s : outcome ? 2s : 1s), records.last_outcome);
  if (opening) records.first_step = std::max<Time>(when + 1s, records.last_outcome);
  if (outcome) records.last_outcome = *event.sort_time;
}

EventBuilder::EventRecords& EventBuilder::open(const Rollout& rollout) {
  const std::string prefix = prefix_of(rollout);
  const auto known = records_.find(data_of(rollout).uid);
  if (known != records_.end() && known->second.prefix == prefix && !known->second.finished)
    return known->second;
  const Time last_outcome = known != records_.end() ? known->second.last_outcome : Time();
  close(data_of(rollout).uid, std::nullopt);
  return records_[data_of(rollout).uid] = {.prefix = prefix, .last_outcome = last_outcome};
}

// If it `finished`, its records stay for a while, since Pods' Events can come late.
void EventBuilder::close(const Uid& workload, std::optional<Time> finished) {
  const auto known = records_.find(workload);
  if (known == records_.end()) return;
  known->second.finished = finished;
  if (!finished) records_.erase(known);
}

std::vector<Event> EventBuilder::events_for(const Change& change, Time now) {
  using Type = Change::Type;
  const Rollout& rollout = change.rollout();
  const Uid& uid = data_of(rollout).uid;
  const auto [replaced_workload, replaced] = std::exchange(last_replaced_, {});
  const bool completes = change.type() == Type::Finished && change.outcome() == Outcome::Complete;
  if (change.type() == Type::Removed || (change.type() == Type::Finished && !completes)) {
    if (change.type() == Type::Finished) last_replaced_ = {uid, rollout.revision()};
    if (change.type() == Type::Removed) close(uid, std::nullopt);  // else its successor comes next
    return {};
  }
  if (!rollout.active() && !completes && change.type() != Type::Started) {
    if (!is_reporting(rollout)) close(uid, std::nullopt);  // an edit was undone before it began
    return {};
  }

  EventRecords& records = open(rollout);
  std::vector<Event> events;
  const bool routine = cron_job_of(rollout) != nullptr;  // only its failures are news
  if (change.type() == Type::Started && !routine) {
    const bool interrupts = replaced_workload == uid && replaced != 0 && has_revisions(rollout);
    events.push_back(event(
        rollout, "0-started", "RolloutStarted",
        fmt::format("{} {}{}{}", revision_of(rollout), how_it_began(rollout),
                    rollout.rollback() ? ", as a rollback" : "",
                    interrupts ? fmt::format(", before revision {} had finished", replaced) : "")));
    events.back().essential = true;
  }
  if (!routine && !completes && rollout.active() && !data_of(rollout).state.failed_after_completion)
    add_progress(rollout, records, events);
  if (change.type() == Type::Found) {
    for (Event& earlier : events) records.recorded.insert(std::move(earlier.name));
    events.clear();
    records.found = std::chrono::floor<std::chrono::seconds>(now);
  }
  add_trouble(rollout, events);
  if (completes && !routine) events.push_back(completion(rollout, change.duration()));

  // A failure that we find is reported only while an earlier Event about it would still exist.
  const Time since = rollout.verdict().ended().value_or(rollout.started().value_or(Time()));
  const bool stale = change.type() == Type::Found && now - since > kStillKept;
  std::erase_if(
      events, [&](const Event& one) { return !records.recorded.insert(one.name).second || stale; });
  std::sort(events.begin(), events.end(),
            [](const Event& a, const Event& b) { return a.name < b.name; });
  for (Event& one : events) set_times(one, now, records);
  if (completes) close(uid, now);
  return events;
}

std::optional<Event> EventBuilder::forward(const PodEvent& pod_event, Time now) {
  const auto& [seen, rollout, pod_created] = pod_event;
  if (!is_reporting(rollout) || !rollout.started() || cron_job_of(rollout) != nullptr) return {};
  EventRecords& records = records_.at(data_of(rollout).uid);
  // Times are whole seconds. A Pod that the rollout kept has a past, which may reach into its
  // first.
  const Time began = *rollout.started() + (pod_created < *rollout.started() ? 1s : 0s);
  if (seen.time < began || (records.finished && seen.time > *records.finished)) return {};

  Event copy = event(rollout, "2-pod-" + seen.id, "RolloutPodEvent",
                     fmt::format("Pod {}: {}", seen.subject_name, seen.text()));
  copy.message_elsewhere = "";
  int& of_this_reason = records.forwarded[seen.cached.reason];
  if (of_this_reason == kMostOfOneReason || !records.recorded.insert(copy.name).second) return {};
  ++of_this_reason;
  if (records.found && seen.time < *records.found) return {};
  copy.type = seen.warning ? EventType::Warning : EventType::Normal;
  copy.time = std::min(seen.time, now);
  // A Pod may have had it before we saw the rollout start.
  copy.sort_time = std::max(*copy.time + 1s, records.first_step);
  copy.annotations["rootward.io/pod"] = seen.subject_name;
  copy.annotations["rootward.io/pod-reason"] = seen.cached.reason;
  return copy;
}

bool EventBuilder::ended_lately(const Rollout& rollout, Time now) {
  const std::optional<Time> completed = rollout.completed();
  return rollout.verdict().phase() == Phase::Complete && completed &&
         cron_job_of(rollout) == nullptr && now - *completed <= kStillKept;
}

void EventBuilder::mark_as_written(const Rollout& rollout, std::string_view step) {
  if (!is_reporting(rollout)) return;
  EventRecords& records = records_.at(data_of(rollout).uid);
  records.recorded.insert(fmt::format("{}{}", records.prefix, step));
}

Event EventBuilder::missed_completion(const Rollout& rollout, Time now) const {
  const std::optional<Time> started = rollout.started();
  const Time completed = rollout.completed().value_or(now);
  const bool timed = started && *started <= completed;
  Event event =
      completion(rollout, timed ? std::optional(std::chrono::floor<Duration>(completed - *started))
                                : std::nullopt);
  EventRecords none;
  set_times(event, std::min(completed, now), none);
  return event;
}

bool EventBuilder::is_reporting(const Rollout& rollout) const {
  const auto known = records_.find(data_of(rollout).uid);
  return known != records_.end() && known->second.prefix == prefix_of(rollout);
}

void EventBuilder::forget_finished(Time now) {
  std::erase_if(records_, [now](const auto& entry) {
    return entry.second.finished && now - *entry.second.finished > kWaitForLateEvents;
  });
}

}  // namespace rootward::rollout::detail
