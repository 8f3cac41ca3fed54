#include "judge/findings.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "rootward/kube/detail/strings.hpp"

namespace rootward::rollout::detail {
namespace {

using rootward::detail::concat;

std::string command(std::string_view verb, const Workload& workload) {
  return concat("`kubectl -n ", workload.key.ns, ' ', verb, ' ',
                rootward::detail::lowercase(kind_of(workload.source).name()), '/',
                workload.key.name, '`');
}

std::string crash_advice(const ContainerTrouble& container) {
  if (container.exit_reason == "OOMKilled")
    return "It ran out of memory: raise its memory limit, or use less";
  if (!container.start_error.empty() || container.exit_code == 126 || container.exit_code == 127) {
    return "Its command cannot be run: check command, args and the image's entry point";
  }
  if (container.exit_code == 137 || container.exit_code == 143) {
    return "It was killed, most often by a liveness probe: check the probe, and give a slow start "
           "a startupProbe";
  }
  if (container.exit_code == 0)
    return "It ends without an error, but must keep running: check its command";
  return "Read the log of its last run, and fix the program or its settings";
}

std::string advice_for(const ContainerTrouble& container) {
  switch (container.fault) {
    case Fault::InvalidImage:
      return "Correct the image's name, or its imagePullPolicy";
    case Fault::MissingImage:
      return "Push the image, or correct its name and tag";
    case Fault::Pull:
      return "Check the image's name, the Pod's imagePullSecrets, and that nodes can reach the "
             "registry";
    case Fault::Config:
      return "Create the Secret, ConfigMap or key that it names, or correct the container's "
             "settings";
    case Fault::Create:
      return "Check the container's command, mounts and securityContext";
    case Fault::None:
      break;
  }
  if (container.exit_code) return crash_advice(container);
  if (container.state == ContainerState::Waiting) {
    return "Look in the Pod's Events for a volume that does not mount, or a slow image pull";
  }
  return container.init ? "Read its log to see what it is waiting for"
                        : "Check its readiness probe against its log and the Pod's Events";
}

std::string state_of(const ContainerTrouble& container) {
  if (!container.reason.empty()) return container.reason;
  if (container.state == ContainerState::Waiting) return "Waiting";
  return container.state == ContainerState::Running ? "Running" : "Terminated";
}

// Pods with equal symptoms have one cause. A crash loop's changing state is no difference, and
// neither is a message, which often names the Pod or its node.
struct Symptom {
  enum class Type { Container, Terminating, Unscheduled, NotReady };

  explicit Symptom(const Pod& pod) {
    if (pod.terminating) {
      type = Type::Terminating;
    } else if (pod.trouble &&
               (pod.trouble->unschedulable || !pod.trouble->scheduling_message.empty())) {
      type = Type::Unscheduled;
    } else if (pod.trouble) {
      container = most_telling(*pod.trouble);
      if (container != nullptr) type = Type::Container;
    }
  }

  auto key() const {
    static const ContainerTrouble none;
    const ContainerTrouble& one = container != nullptr ? *container : none;
    return std::tuple(type, std::string_view(one.name), one.fault, one.exit_code,
                      std::string_view(one.exit_reason),
                      one.exit_code || one.state != ContainerState::Waiting);
  }

  Type type = Type::NotReady;
  const ContainerTrouble* container = nullptr;
};

FindingData finding_for(const Pod& pod, const Symptom& symptom) {
  FindingData found{.example_uid = pod.uid.text()};
  switch (symptom.type) {
    case Symptom::Type::Terminating:
      found.state = "Terminating";
      found.summary = "still terminating, due to be gone by " + format_time(pod.deletion.time());
      found.advice =
          "Check the Pod's node and finalizers. Force its deletion only once it has surely stopped";
      break;
    case Symptom::Type::Unscheduled:
      found.state = pod.trouble->unschedulable ? "Unschedulable" : "Pending";
      found.summary = concat("no node", pod.trouble->scheduling_message.empty() ? "" : ": ",
                             pod.trouble->scheduling_message);
      found.advice = "Add nodes, or relax the Pod's requests, affinity, tolerations or volumes";
      break;
    case Symptom::Type::NotReady:
      found.state = "NotReady";
      found.summary = "not Ready, with no container at fault";
      found.advice = "Check the Pod's node and its readiness gates";
      break;
    case Symptom::Type::Container:
      const ContainerTrouble& container = *symptom.container;
      found.container = container.name;
      found.init_container = container.init;
      found.state = state_of(container);
      found.exit_code = container.exit_code;
      found.summary = describe(container);
      found.advice = advice_for(container);
      found.has_run = container.exit_code || container.state != ContainerState::Waiting;
      found.restarted = container.exit_code && container.state != ContainerState::Terminated;
      break;
  }
  return found;
}

std::vector<FindingData> group_by_symptom(Pods pods) {
  std::sort(pods.begin(), pods.end(),
            [](const Pod* a, const Pod* b) { return a->name.view() < b->name.view(); });
  std::vector<FindingData> groups;
  std::map<decltype(std::declval<Symptom>().key()), std::size_t> places;
  for (const Pod* pod : pods) {
    const Symptom symptom(*pod);
    const auto [place, first] = places.try_emplace(symptom.key(), groups.size());
    if (first) groups.push_back(finding_for(*pod, symptom));
    groups[place->second].pods.emplace_back(pod->name.view());
  }
  // Largest first, ties as found. clang warns inside libstdc++ 12's std::stable_sort.
  std::multimap<std::size_t, FindingData, std::greater<>> by_size;
  for (FindingData& group : groups) {
    const std::size_t size = group.pods.size();
    by_size.emplace(size, std::move(group));
  }
  groups.clear();
  for (auto& [size, group] : by_size) groups.push_back(std::move(group));
  return groups;
}

FindingData refusal_finding(const Facts& facts) {
  const bool quota = facts.refusal->over_quota;
  return {
      .state = quota ? "QuotaExceeded" : "CreateRefused",
      .summary = describe_refusal(facts),
      .advice = quota ? "Raise the ResourceQuota, or free some of it"
                      : "Add what the message says is missing, or change the Pod template to pass"};
}

FindingData on_delete_finding(const Ruling& ruling) {
  FindingData found{.state = "OnDelete",
                    .summary = "on an old revision, which the OnDelete strategy does not replace",
                    .advice = "Delete each old Pod when it suits you"};
  for (const Pod* pod : ruling.culprits) found.pods.emplace_back(pod->name.view());
  std::sort(found.pods.begin(), found.pods.end());
  return found;
}

bool is_old(const std::string& name, const Facts& facts) {
  return std::any_of(facts.live_old.begin(), facts.live_old.end(),
                     [&](const Pod* pod) { return pod->name.view() == name; });
}

}  // namespace

std::vector<FindingData> find_causes(const Ruling& ruling, const Facts& facts) {
  const Workload& workload = facts.workload;
  if (ruling.reason == Reason::OnDelete) return {on_delete_finding(ruling)};
  if (ruling.reason == Reason::PartitionReached) {
    return {{.state = "PartitionReached",
             .summary = concat("partition ", workload.partition, " holds the other Pods back"),
             .advice = "Lower spec.updateStrategy.rollingUpdate.partition to go on"}};
  }
  const bool blocked =
      ruling.reason == Reason::BlockedByOldPod || ruling.cause == Cause::BlockedByOldPod;
  if (!blocked && ruling.phase != Phase::Failed && ruling.phase != Phase::TimedOut) return {};

  std::vector<FindingData> all = group_by_symptom(ruling.culprits);
  for (FindingData& found : all) {
    if (blocked && is_old(found.pods.front(), facts)) {
      found.advice = concat(
          "Delete the old Pod, which the StatefulSet will not replace while it is broken: `kubectl "
          "-n ",
          workload.key.ns, " delete pod ", found.pods.front(), '`');
    } else if (facts.revision && facts.revision->number > 1 && !found.container.empty()) {
      // Whoever controls the workload would undo an undo.
      found.advice += workload.controller
                          ? concat(". To go back, revert the change to ",
                                   workload.controller->kind.name(), '/', workload.controller->name)
                          : concat(". To go back: ", command("rollout undo", workload));
    }
  }
  if (facts.refusal != nullptr) all.push_back(refusal_finding(facts));
  if (all.empty()) {
    const bool heard = workload.observed;
    all.push_back({.state = heard ? std::string(to_string(ruling.cause)) : "NotObserved",
                   .summary = !heard ? "its controller has not seen the latest change"
                              : ruling.cause == Cause::NoPodsCreated
                                  ? "its Pods are not being created"
                                  : "no Pod that we can see is at fault",
                   .advice = heard ? "Read its Events: " + command("describe", workload)
                                   : "Check that kube-controller-manager is running"});
  }
  return all;
}

}  // namespace rootward::rollout::detail
