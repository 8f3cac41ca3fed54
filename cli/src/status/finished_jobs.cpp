#include "status/finished_jobs.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <map>

#include "rootward/kube/text.hpp"
#include "rootward/rollout/custom_kind.hpp"
#include "status/choose.hpp"

namespace rootward::cli {
namespace {

constexpr auto kJobFailures =
    std::to_array<std::string_view>({"BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy",
                                     "FailedIndexes", "MaxFailedIndexesExceeded"});

struct JobEvents {
  std::string created{};  // of its first Event; RFC 3339 sorts as text
  std::optional<rollout::Assessment> ending{};
};

// By name, and then by uid, since a name may have been used before.
using EventsOfJobs = std::map<std::string, std::map<std::string, JobEvents>>;

EventsOfJobs list_job_events(const Client& client, const std::string& ns) {
  EventsOfJobs all;
  const auto add = [&](const Object& event) {
    const Json& subject = event["involvedObject"];
    JobEvents& job = all[subject["name"].string_or("")][subject["uid"].string_or("")];
    const std::string time = event["metadata"]["creationTimestamp"].string_or("");
    if (job.created.empty() || time < job.created) job.created = time;
    const std::string reason = event["reason"].string_or("");
    const bool failed = std::ranges::count(kJobFailures, reason) > 0;
    if (!failed && reason != "Completed") return;
    job.ending = {
        .reason = failed ? rollout::Reason::JobFailed : rollout::Reason::Succeeded,
        .message = fmt::format("it has been deleted, and an Event of {} says {}: {}", time, reason,
                               truncated(event["message"].string_or(""), 300))};
  };
  try {
    client.list({"v1", "Event"}, add, {.ns = ns, .field_selector = "involvedObject.kind=Job"});
  } catch (const Error& error) {
    if (error.code() == ErrorCode::Stopped) throw;
  }
  return all;
}

}  // namespace

void add_finished_jobs(const Client& client, const Query& query, std::vector<Judged>& objects) {
  const TargetIndex targets(query.targets);
  std::set<const Target*> present;
  for (const Judged& object : objects) {
    for (const Target* target : targets.naming(object.verdict.kind(), object.verdict.key()))
      present.insert(target);
  }
  std::map<std::string, EventsOfJobs> by_namespace;
  for (const Target& target : query.targets) {
    if (!target.may_delete_itself || target.name.empty() || present.contains(&target)) continue;
    if (!target.ns && query.namespaces.size() != 1) continue;
    const std::string ns = target.ns ? *target.ns : query.namespaces.front();
    const auto [events, first] = by_namespace.try_emplace(ns);
    if (first) events->second = list_job_events(client, ns);
    const auto& jobs = events->second[target.name];
    const auto newest =
        std::ranges::max_element(jobs, {}, [](const auto& job) { return job.second.created; });
    if (newest == jobs.end() || !newest->second.ending) continue;
    objects.push_back(
        {rollout::to_verdict(*target.kind, {ns, target.name}, *newest->second.ending)});
  }
}

}  // namespace rootward::cli
