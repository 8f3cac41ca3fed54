#include "judge/causes_and_advice.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <map>
#include <tuple>

#include "causes/classify_event.hpp"
#include "causes/describe.hpp"
#include "causes/reason_table.hpp"
#include "causes/symptom_table.hpp"
#include "judge/messages.hpp"
#include "rootward/base/strings.hpp"

namespace rootward::rollout::detail {
namespace {

std::string command(std::string_view verb, const Workload& workload, std::string_view flags = "") {
  return fmt::format("`kubectl -n {} {} {}/{}{}`", workload.key.ns, verb,
                     rootward::detail::lowercase(workload.kind().name()), workload.key.name, flags);
}

struct Health {
  std::size_t ready = 0;
  std::size_t troubled = 0;

  bool is_broken() const { return ready == 0 && troubled > 0; }
};

Health health_of(const Revision& revision, const Facts& facts) {
  const RevisionId id{revision.uid, revision.pod_label};
  Health health;
  for (const PodGroup& group : facts.evidence.pods) {
    for (const Pod& pod : group.pods) {
      if (!id.has(pod, group.owner) || pod.terminating) continue;
      health.troubled += pod.trouble ? 1 : 0;
      health.ready += pod.ready && !pod.trouble ? 1 : 0;
    }
  }
  return health;
}

// A plain undo goes back one step, which may be to another revision that failed.
std::string undo_command(const Facts& facts, std::uint64_t last_good) {
  // Seen to complete, or recorded so by its controller, or still serving.
  std::tuple<bool, bool, std::size_t, std::int64_t> best;
  std::pair<std::int64_t, bool> previous;  // its number, and whether it is broken
  for (const Revision& revision : facts.evidence.revisions) {
    if (revision.uid == facts.revision->uid) continue;
    const Health health = health_of(revision, facts);
    previous = std::max(previous, std::pair(revision.number, health.is_broken()));
    const bool watched = last_good != 0 && revision.uid.low == last_good;
    const bool recorded =
        facts.rules.has_ordinals && revision.pod_label == facts.workload.current_revision;
    if (!health.is_broken() && (watched || recorded || health.ready > 0)) {
      best = std::max(best, std::tuple(watched, recorded, health.ready, revision.number));
    }
  }
  if (const std::int64_t number = std::get<3>(best); number > 0) {
    return command("rollout undo", facts.workload, fmt::format(" --to-revision={}", number));
  }
  // After a rollback, one step back is the revision that someone has just left.
  if (previous.second || !facts.revision->newest) {
    return "choose a revision that worked from " + command("rollout history", facts.workload);
  }
  return command("rollout undo", facts.workload);
}

std::string rollback_advice(const Facts& facts, std::uint64_t last_good) {
  const Workload& workload = facts.workload;
  if (!facts.revision || facts.revision->number <= 1) return "";
  // Whoever controls the workload would undo an undo.
  if (workload.controller) {
    return fmt::format(". To go back, revert the change to {}/{}", workload.controller->kind.name(),
                       workload.controller->name);
  }
  return ". To go back: " + undo_command(facts, last_good);
}

void add_container(const Blocker& trouble, const ContainerTrouble& container, const Key& workload,
                   FindingData& found) {
  found.container = container.name;
  found.init_container = container.init;
  if (!container.hook_output.empty()) found.probe_output = container.hook_output;
  if (container.last_run) {
    found.exit_code = container.last_run->exit_code;
    found.termination_message = container.last_run->termination_message;
    found.restarted = container.state != ContainerState::Terminated;
  }
  if (container.last_run || container.state != ContainerState::Waiting) {
    found.log_command =
        fmt::format("kubectl -n {} logs {} -c {}{}", workload.ns, trouble.pod->name.view(),
                    container.name, found.restarted ? " --previous" : "");
  }
}

FindingData finding_for(const Blocker& trouble, const Facts& facts, std::string_view back) {
  FindingData found{.example_uid = trouble.pod->uid.text(),
                    .state = state_of(trouble),
                    .summary = describe(trouble),
                    .advice = std::string(row_of(trouble.symptom).advice)};
  if (trouble.event != nullptr) {
    found.latest_event = trouble.event->text();
    found.probe_output = trouble.event->output;
  }
  if (trouble.container == nullptr) {
    found.summary.insert(0, "it ");
    return found;
  }
  add_container(trouble, *trouble.container, facts.workload.key, found);
  if (trouble.blocks) {
    found.advice = fmt::format(
        "Delete the old Pod, which the StatefulSet will not replace while it is broken: `kubectl "
        "-n {} delete pod {}`",
        facts.workload.key.ns, trouble.pod->name.view());
  } else {
    found.advice += back;
  }
  return found;
}

// Pods with equal keys have one cause. A crash loop's changing state is no difference, and neither
// is a message, which often names the Pod or its node.
auto cause_key(const Blocker& trouble) {
  const ContainerTrouble* container = trouble.container;
  std::string_view where;
  if (container != nullptr) where = container->name;
  if (trouble.symptom == Symptom::NodeLost) where = trouble.pod->trouble->node;
  const bool exited = container != nullptr && container->last_run;
  return std::tuple(trouble.symptom, trouble.role == AwaitedPod::Role::Old, where,
                    exited ? container->last_run->exit_code : -1);
}

// Largest first, ties by name.
std::vector<FindingData> group_by_cause(std::vector<const Blocker*> pods, const Facts& facts,
                                        std::string_view back) {
  std::sort(pods.begin(), pods.end(), [](const Blocker* a, const Blocker* b) {
    return a->pod->name.view() < b->pod->name.view();
  });
  std::vector<FindingData> groups;
  std::map<decltype(cause_key(Blocker())), std::size_t> places;
  for (const Blocker* one : pods) {
    const auto [place, first] = places.try_emplace(cause_key(*one), groups.size());
    if (first) groups.push_back(finding_for(*one, facts, back));
    groups[place->second].pods.emplace_back(one->pod->name.view());
  }
  std::sort(groups.begin(), groups.end(), [](const FindingData& a, const FindingData& b) {
    return a.pods.size() != b.pods.size() ? a.pods.size() > b.pods.size() : a.pods < b.pods;
  });
  return groups;
}

FindingData failed_create_finding(const Facts& facts, const FailedCreate& failed_create) {
  const SymptomRow& row = row_of(symptom_of(failed_create));
  return {.state = std::string(to_string(row.cause)),
          .summary = describe_failed_create(facts),
          .advice = std::string(row.advice)};
}

FindingData rejection_finding(const Rejections& rejections, std::string_view back) {
  const Rejection& last = rejections.pods.back();
  return {.pods = names_of(rejections),
          .state = std::string(last.reason),
          .summary = describe_rejections(rejections),
          .advice = fmt::format("{}{}", row_of(last.symptom).advice, back)};
}

FindingData on_delete_finding(const Facts& facts) {
  FindingData found{.state = "OnDelete",
                    .summary = "on an old revision, which the OnDelete strategy does not replace",
                    .advice = "Delete each old Pod when it suits you"};
  for (const Pod* pod : facts.live_old) found.pods.emplace_back(pod->name.view());
  std::sort(found.pods.begin(), found.pods.end());
  return found;
}

FindingData finding_without_pods(const Ruling& ruling, const Facts& facts) {
  if (!facts.workload.observed) {
    return {.state = "NotObserved",
            .summary = "its controller has not seen the latest change",
            .advice = "Check that kube-controller-manager is running"};
  }
  if (ruling.reason == Reason::JobFailed || ruling.reason == Reason::PodFailed) {
    return {.summary = facts.workload.reading->message, .advice = facts.workload.reading->advice};
  }
  if (facts.workload.runs_once() && facts.live_current > 0) {
    return {.state = "Running",
            .summary = "it has not ended, and nothing that we can see is wrong",
            .advice = "Allow it more time, or read its log: " + command("logs", facts.workload)};
  }
  const CachedEvent* best = nullptr;
  for (const CachedEvent& cached : facts.creators_events()) {
    if (cached.topic != Topic::Rejected && tells_more(cached, best)) best = &cached;
  }
  return {.state = std::string(to_string(ruling.cause)),
          .summary = ruling.cause == Cause::NoPodsCreated ? "its Pods are not being created"
                                                          : "no Pod that we can see is at fault",
          .advice = "Read its Events: " + command("describe", facts.workload),
          .latest_event = best != nullptr ? best->text() : ""};
}

}  // namespace

std::vector<FindingData> find_causes(const Ruling& ruling, const Facts& facts,
                                     const Blockers& blockers, std::uint64_t last_good) {
  if (ruling.reason == Reason::OnDelete) return {on_delete_finding(facts)};
  if (ruling.reason == Reason::PartitionReached) {
    return {
        {.state = "PartitionReached",
         .summary = fmt::format("partition {} holds the other Pods back", facts.workload.partition),
         .advice = "Lower spec.updateStrategy.rollingUpdate.partition to go on"}};
  }
  const Phase phase = phase_of(ruling.reason);
  if (ruling.reason != Reason::BlockedByOldPod && phase != Phase::Failed &&
      phase != Phase::TimedOut) {
    return {};
  }
  const std::string back = rollback_advice(facts, last_good);
  std::vector<FindingData> all = group_by_cause(ruling.culprits, facts, back);
  if (!blockers.rejections.pods.empty()) {
    all.insert(all.begin(), rejection_finding(blockers.rejections, back));
  }
  if (facts.failed_create) all.push_back(failed_create_finding(facts, *facts.failed_create));
  if (all.empty()) all.push_back(finding_without_pods(ruling, facts));
  return all;
}

}  // namespace rootward::rollout::detail
