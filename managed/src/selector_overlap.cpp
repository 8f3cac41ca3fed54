#include "rootward/managed/selector_overlap.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "rootward/base/strings.hpp"
#include "rootward/kube/watch.hpp"
#include "rootward/managed/names.hpp"
#include "rootward/ownerref/detail/find_workload.hpp"
#include "rootward/ownerref/walk.hpp"

namespace rootward::managed {
namespace {

constexpr int kFewPods = 10;
constexpr std::size_t kMostNamed = 3;

// The workload of a Pod, as text; empty if it is ours, or may be.
std::string other_workload(const Client& client, const ownerref::Chain& ours, const Object& pod) {
  const ownerref::detail::WorkloadPlace own = ownerref::detail::find_workload(ours);
  const ownerref::Chain chain = ownerref::walk(client, pod);
  const OwnerReference theirs = ownerref::detail::find_workload(chain).reference;
  if (theirs.uid == own.reference.uid || ownerref::detail::is_terminating(chain)) return {};
  // Where a revision is an orphan or cannot be read, only names can tell.
  const ownerref::WorkloadName name = ownerref::workload_name(chain);
  const ownerref::WorkloadName own_name = ownerref::workload_name(ours);
  const bool both_certain = name.text() == theirs.name && own_name.text() == own.reference.name;
  const bool same_kind = theirs.kind.same_as(own.reference.kind);
  if (name.text() == own_name.text() && (same_kind || !both_certain)) return {};
  if (same_kind && !name.stable() && !own_name.stable()) return {};
  return ownerref::Link(theirs, {}).text();
}

std::string listed(const std::set<std::string>& names) {
  std::vector<std::string> first(names.begin(), names.end());
  if (first.size() > kMostNamed) {
    first.resize(kMostNamed);
    first.emplace_back("others");
  }
  return rootward::detail::join(first, " and ");
}

}  // namespace

const std::string& SelectorOverlap::other_workloads(const Client& client,
                                                    const ownerref::Chain& ours,
                                                    const Labels& selector) {
  const auto now = std::chrono::steady_clock::now();
  if (selector == selector_ && now < next_check_) return answer_;
  selector_ = selector;
  try {
    // Each replica lists them all, so the cost would grow with the square of their number.
    next_check_ = now + std::chrono::seconds(std::max(0, list_pods(client, ours) - kFewPods));
  } catch (const Error& error) {
    if (is_refusal(error)) answer_.clear();
    next_check_ = now + std::chrono::minutes(1);
  }
  return answer_;
}

int SelectorOverlap::list_pods(const Client& client, const ownerref::Chain& ours) {
  int pods = 0;
  std::map<std::string, Object> one_of_each;
  const auto note = [&](const Object& pod) {
    ++pods;
    const auto controller = pod.controller();
    const std::string uid = controller ? controller->uid : pod.uid();
    if (!pod.deleting() && !ours.contains(uid)) one_of_each.try_emplace(uid, pod);
  };
  // A Pod that has ended is no endpoint.
  client.list(ours.start().kind(), note,
              {.ns = ours.start().ns(),
               .label_selector = labels_text(selector_),
               .field_selector = "status.phase!=Succeeded,status.phase!=Failed",
               .metadata_only = true});

  std::map<std::string, std::string> workloads;
  std::set<std::string> others;
  for (const auto& [uid, pod] : one_of_each) {
    const auto known = workloads_.find(uid);
    const std::string& workload = workloads[uid] =
        known != workloads_.end() ? known->second : other_workload(client, ours, pod);
    if (!workload.empty()) others.insert(workload);
  }
  workloads_ = std::move(workloads);
  answer_ = listed(others);
  return pods;
}

}  // namespace rootward::managed
