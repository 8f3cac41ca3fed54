#include "pod_selector.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include "rootward/base/strings.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/managed/names.hpp"
#include "rootward/ownerref/detail/find_workload.hpp"

namespace rootward::managed {

namespace {

// Labels whose key is one of these, or ends in one after '/', '.', '-' or '_', differ between the
// Pods, revisions or releases of one workload.
constexpr auto kChangingEndings = std::to_array<std::string_view>(
    {"hash", "pod-template-generation", "pod-name", "pod-index", "controller-uid", "job-name",
     "job-completion-index", "version", "revision", "chart", "checksum", "commit", "sha",
     "topology.kubernetes.io/zone", "topology.kubernetes.io/region", kWorkloadLabel});

bool is_unstable(std::string_view key) {
  const std::string lower = rootward::detail::lowercase(key);
  return lower.starts_with("checksum/") ||
         std::ranges::any_of(kChangingEndings, [&](std::string_view end) {
           return lower == end || (lower.ends_with(end) &&
                                   std::string_view("/.-_").find(
                                       lower[lower.size() - end.size() - 1]) != std::string::npos);
         });
}

Labels stable_labels(Labels labels, const ownerref::Link& pod) {
  const OwnerReference& controller = *pod.controller();
  std::erase_if(labels, [&](const auto& label) {
    const auto& [key, value] = label;
    // OpenShift names each revision's ReplicationController in the label "deployment".
    const bool names_revision = key == "deployment" && value == controller.name &&
                                controller.kind.name() == "ReplicationController";
    return is_unstable(key) || names_revision || value == pod.name() || value == pod.uid();
  });
  return labels;
}

// A label selector or a flat one. No labels if it does not pick our Pod: a custom resource's
// spec.selector may mean anything.
PodSelector from_selector(const Json& selector, const ownerref::Link& pod,
                          const std::string& whose) {
  const bool flat =
      !selector["matchLabels"].is_object() && !selector["matchExpressions"].is_array();
  PodSelector result{.labels = labels_in(flat ? selector : selector["matchLabels"])};
  if (!has_labels(pod.labels(), result.labels)) return {};
  for (const Json& expression : selector["matchExpressions"].items()) {
    const auto own = pod.labels().find(expression["key"].string_or(""));
    if (own != pod.labels().end()) result.labels.insert(*own);
    if (expression["operator"].string_or("") != "In" || expression["values"].size() != 1) {
      result.warning = fmt::format(
          "a Service cannot express the matchExpressions of {}, so ours uses this Pod's values for "
          "their keys, and may miss some of its Pods or select others; prefer matchLabels",
          whose);
    }
  }
  return result;
}

std::string approximate(const Labels& labels, std::string_view because) {
  return fmt::format(
      "the Service selects this Pod's labels ({}), which other Pods may share, because {}",
      printable(labels_text(labels)), because);
}

Json read_whole(const Client& client, const ownerref::Chain& chain, std::size_t index) {
  if (index >= chain.links().size() || !chain.links()[index].verified()) return nullptr;
  const ownerref::Link& link = chain.links()[index];
  try {
    auto object = client.get(link.kind(), {link.ns(), link.name()});
    if (object && object->uid() == link.uid()) return std::move(*object);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Forbidden) throw;
  }
  return nullptr;
}

PodSelector label_own_pod(const Client& client, const ownerref::Link& pod,
                          const ownerref::detail::WorkloadPlace& workload) {
  const Labels label{{std::string(kWorkloadLabel), workload.reference.uid}};
  if (has_labels(pod.labels(), label)) return {.labels = label};
  try {
    client.patch(pod.kind(), {pod.ns(), pod.name()},
                 {{"metadata", {{"uid", pod.uid()}, {"labels", label}}}});
    return {.labels = label};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Forbidden && error.code() != ErrorCode::Denied) throw;
    const std::string because = fmt::format("it may not label itself: {}", error.what());
    if (workload.index == 0 && !pod.labels().empty()) {
      return {.labels = pod.labels(), .warning = approximate(pod.labels(), because)};
    }
    return {.warning = fmt::format(
                "there can be no Service, because {} has no lasting label to select, and {}",
                pod.text(), because)};
  }
}

}  // namespace

Labels labels_in(const Json& object) {
  Labels labels;
  for (const auto& [key, value] : object.members()) labels[key] = value.string_or("");
  return labels;
}

PodSelector choose_selector(const ownerref::Chain& chain, const Json& workload,
                            const Json& revision) {
  const auto [reference, index] = ownerref::detail::find_workload(chain);
  if (index == 0) return {};
  const ownerref::Link& pod = chain.start();
  const std::string whose = ownerref::Link(reference, {}).text();

  PodSelector result = from_selector(workload["spec"]["selector"], pod, whose);
  if (result.labels.empty()) {
    result = from_selector(revision["spec"]["selector"], pod, whose);
    result.guessed = workload.is_null();
    // A Deployment adds one label to its own selector. What other controllers add is unknown.
    if (reference.kind.same_as({"apps/v1", "Deployment"})) {
      result.labels.erase("pod-template-hash");
    } else {
      result.labels = stable_labels(std::move(result.labels), pod);
    }
  } else if (ownerref::workload_name(chain).text() != reference.name) {
    // An orphaned revision stands in for the workload that made it.
    result.labels.erase("pod-template-hash");
    if (reference.kind.name() == "ReplicationController") result.labels.erase("deployment");
  }
  if (!result.labels.empty()) return result;

  // A CronJob's template lacks whatever was added to this one Pod.
  Labels labels =
      labels_in(workload["spec"]["jobTemplate"]["spec"]["template"]["metadata"]["labels"]);
  if (labels.empty() || !has_labels(pod.labels(), labels)) labels = pod.labels();
  result = {.labels = stable_labels(std::move(labels), pod), .guessed = workload.is_null()};
  if (!result.labels.empty()) {
    result.warning = approximate(
        result.labels,
        fmt::format("{}{}", whose,
                    result.guessed ? " was not read" : " has no selector that a Service can use"));
  }
  return result;
}

PodSelector find_selector(const Client& client, const ownerref::Chain& chain) {
  const ownerref::detail::WorkloadPlace place = ownerref::detail::find_workload(chain);
  PodSelector result;
  if (place.index > 0) {
    const Json workload = read_whole(client, chain, place.index);
    const bool needs_revision =
        place.index > 1 &&
        from_selector(workload["spec"]["selector"], chain.start(), {}).labels.empty();
    result = choose_selector(chain, workload,
                             needs_revision ? read_whole(client, chain, 1) : Json(nullptr));
  }
  if (!result.labels.empty()) return result;
  // Keep to a label that is there already, rather than swap it whenever a read is forbidden.
  const auto earlier = chain.start().labels().find(std::string(kWorkloadLabel));
  if (result.guessed && earlier != chain.start().labels().end()) {
    return {.labels = {*earlier}, .guessed = true};
  }
  return label_own_pod(client, chain.start(), place);
}

bool selects(const Json& selector, const Labels& pod_labels) {
  return !selector.members().empty() && has_labels(pod_labels, labels_in(selector));
}

}  // namespace rootward::managed
