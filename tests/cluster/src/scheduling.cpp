#include "scheduling.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <cstdlib>

#include "rootward/base/strings.hpp"
#include "rootward/testing/images.hpp"
#include "steering.hpp"

namespace rootward::testing {
namespace {

bool meets(const Json& requirement, const std::optional<std::string>& value) {
  const auto test = requirement["operator"].string_or("");
  const auto& listed = requirement["values"].items();
  if (test == "Exists" || test == "DoesNotExist") return value.has_value() == (test == "Exists");
  if (test == "In" || test == "NotIn") {
    const bool among = value && std::count(listed.begin(), listed.end(), Json(*value)) > 0;
    return among == (test == "In");
  }
  if (!value) return false;
  const auto number = std::strtoll(value->c_str(), nullptr, 10);
  const auto bound = std::strtoll(requirement["values"][0].string_or("").c_str(), nullptr, 10);
  return test == "Gt" ? number > bound : number < bound;
}

bool matches(const Json& term, const Object& node) {
  for (const auto& requirement : term["matchExpressions"].items()) {
    if (!meets(requirement, node.label(requirement["key"].string_or("")))) return false;
  }
  // The only field allowed is metadata.name, by which a DaemonSet pins its Pods.
  for (const auto& requirement : term["matchFields"].items()) {
    if (!meets(requirement, node.name())) return false;
  }
  return !term.empty();
}

bool tolerated(const Json& spec, const Json& taint) {
  for (const auto& toleration : spec["tolerations"].items()) {
    const auto open_or_equal = [&](std::string_view field) {
      return toleration[field].is_null() || toleration[field] == taint[field];
    };
    if (open_or_equal("effect") && open_or_equal("key") &&
        (toleration["operator"] == "Exists" || toleration["value"] == taint["value"])) {
      return true;
    }
  }
  return taint["effect"] == "PreferNoSchedule";
}

bool is_selected(const Json& spec, const Object& node) {
  for (const auto& [name, value] : spec["nodeSelector"].members()) {
    if (node.label(name) != value.string_or("")) return false;
  }
  const auto& required =
      spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
  const auto& terms = required["nodeSelectorTerms"].items();
  return terms.empty() || std::any_of(terms.begin(), terms.end(),
                                      [&](const Json& term) { return matches(term, node); });
}

// What the first of the scheduler's filters to turn the node down says, or nothing.
std::string objection(const Object& pod, const Object& node) {
  const auto& spec = pod["spec"];
  if (node["spec"]["unschedulable"].bool_or(false) &&
      !tolerated(spec, {{"key", "node.kubernetes.io/unschedulable"}, {"effect", "NoSchedule"}})) {
    return "node(s) were unschedulable";
  }
  for (const auto& taint : node["spec"]["taints"].items()) {
    if (!tolerated(spec, taint)) return "node(s) had untolerated taint(s)";
  }
  if (!is_selected(spec, node)) return "node(s) didn't match Pod's node affinity/selector";
  return is_held_by(pod, images::kUnschedulable) ? "Insufficient cpu" : "";
}

}  // namespace

Placement place(const Object& pod, const std::map<std::string, Object>& nodes) {
  Placement placement;
  std::map<std::string, int> objections;
  for (const auto& [name, node] : nodes) {
    if (const auto why = objection(pod, node); why.empty()) {
      placement.candidates.push_back(name);
    } else {
      ++objections[why];
    }
  }
  if (!placement.candidates.empty()) return placement;

  std::vector<std::string> counts;
  counts.reserve(objections.size());
  for (const auto& [why, count] : objections) counts.push_back(fmt::format("{} {}", count, why));
  std::sort(counts.begin(), counts.end());
  const auto none = fmt::format("0/{} nodes are available: ", nodes.size());
  placement.message =
      fmt::format("{}{}. preemption: {}{} Preemption is not helpful for scheduling.", none,
                  detail::join(counts, ", "), none, nodes.size());
  return placement;
}

}  // namespace rootward::testing
