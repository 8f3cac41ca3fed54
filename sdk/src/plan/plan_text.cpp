// The part of Plan that reports what it found.
#include <fmt/core.h>
#include <algorithm>

#include "plan.hpp"
#include "rootward/base/wording.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::detail {
namespace {

bool rolls_its_pods(const Object& object) {
  const std::string kind = object.kind().name();
  return !object["spec"]["template"]["spec"]["containers"].empty() && kind != "Job" &&
         kind != "ReplicaSet" && kind != "ReplicationController";
}

// What follows a workload's name, if its new template does not simply replace every Pod.
std::string_view restart_caveat(const Object& workload) {
  const Json& spec = workload["spec"];
  if (spec["paused"] == true) return " (once it is resumed)";
  if (spec["updateStrategy"]["type"] == "OnDelete") return " (as its Pods are deleted)";
  if (spec["updateStrategy"]["rollingUpdate"]["partition"].int_or(0) > 0) {
    return " (down to its partition)";
  }
  return "";
}

}  // namespace

bool Plan::has_changes() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(objects_, [](auto& one) { return !one.second.action().empty(); });
}

std::string Plan::without_secrets(const std::string& message) const {
  const std::lock_guard lock(mutex_);
  return printable(secrets_.hidden_in(message));
}

std::string Plan::text() const {
  const std::lock_guard lock(mutex_);
  std::string text;
  std::map<std::string_view, int> counts;
  std::vector<std::string> restarts;
  for (const auto& [which, planned] : objects_) {
    const std::string_view action = planned.action();
    if (action.empty()) continue;
    ++counts[action == "replace" ? "change" : action];
    const std::string title = printable(which.first.name() + " " + which.second.text());
    text += fmt::format("{} {}\n", action, title);
    if (action == "create" || action == "delete") continue;
    for (const auto& [path, change] : planned.fields()) {
      text += fmt::format("    {}\n", secrets_.describe(which.first, path, change));
    }
    if (planned.new_template() && planned.fields().empty()) {
      text += "    spec.template: the order of a list\n";
    }
    for (const std::string& write : planned.other_writes) {
      text += fmt::format("    {}, whose effect cannot be read\n", write);
    }
    if ((planned.replaced || planned.new_template()) && rolls_its_pods(planned.wanted) &&
        planned.stored["spec"]["replicas"] != 0) {
      restarts.push_back(title + std::string(restart_caveat(planned.wanted)));
    }
  }
  if (text.empty()) return "No changes.\n";
  if (!restarts.empty())
    text += fmt::format("\nWould restart:\n    {}\n", join(restarts, "\n    "));
  return fmt::format("{}\n{} to create, {} to change, {} to delete. {} would restart.\n", text,
                     counts["create"], counts["change"], counts["delete"],
                     count_of(std::ssize(restarts), "workload"));
}

}  // namespace rootward::detail
