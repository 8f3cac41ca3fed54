#include "tests/soak/audit.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <map>
#include <set>

#include "rootward/base/strings.hpp"
#include "rootward/testing/prometheus.hpp"

namespace rootward::testing {

Complaints differences(std::string_view scrape, const Json& status) {
  std::set<std::string> served;
  std::set<std::string> fresh;
  const auto title = [](Labels& labels) {
    return fmt::format("{}/{} ", labels["workload_kind"], labels["workload"]);
  };
  for (Sample& sample : find_samples(scrape, "rootward_rollout_status")) {
    Labels& labels = sample.labels;
    served.insert(fmt::format("{}{} {} {}", title(labels), labels["phase"], labels["reason"],
                              labels["cause"]));
  }
  for (const char* count : {"desired", "updated", "ready", "available", "old"}) {
    for (Sample& sample :
         find_samples(scrape, fmt::format("rootward_rollout_{}_replicas", count))) {
      served.insert(
          fmt::format("{}{}={}", title(sample.labels), count, static_cast<int>(sample.value)));
    }
  }
  for (const Json& item : status["items"].items()) {
    const std::string name =
        fmt::format("{}/{} ", item["kind"].as_string(), item["name"].as_string());
    fresh.insert(fmt::format("{}{} {} {}", name, item["phase"].as_string(),
                             item["reason"].as_string(), item["cause"].as_string()));
    for (const Json::Member& count : item["replicas"].members()) {
      fresh.insert(fmt::format("{}{}={}", name, count.key, count.value.as_int()));
    }
  }

  Complaints complaints;
  if (fresh.empty()) complaints.emplace_back("rootward status found no workload");
  for (const std::string& fact : served) {
    if (fresh.erase(fact) == 0) complaints.push_back("only the gauges say " + fact);
  }
  for (const std::string& fact : fresh) complaints.push_back("only rootward status says " + fact);
  return complaints;
}

Complaints doubled_events(const std::vector<Object>& events, int rollouts) {
  Complaints complaints;
  if (events.empty()) complaints.emplace_back("no rollout left an Event");
  std::map<std::string, std::string> names;
  for (const Object& event : events) {
    if (event["count"].int_or(1) > 1 || event.contains("series")) {
      complaints.push_back(fmt::format("the Event {} was repeated", event.name()));
    }
    // WORKLOAD.UID.REVISION[-TEMPLATE].STEP: writers could disagree on the template.
    const auto parts = detail::split(event.name(), '.');
    const auto [first, added] = names.try_emplace(
        fmt::format("{}{}{}{}", parts[0], parts[1], parts.at(2).substr(0, 4), parts.at(3)),
        event.name());
    if (!added)
      complaints.push_back(fmt::format("the Event {} doubles {}", event.name(), first->second));
    if (parts[3] == "0-started" && --rollouts == -1) {
      complaints.emplace_back("more rollouts were told than made");
    }
  }
  return complaints;
}

Complaints unconverged(const std::vector<Object>& apps, const std::vector<Object>& children) {
  const auto fact = [](const std::string& kind, const std::string& name, const std::string& owner,
                       std::initializer_list<Json> values) {
    return fmt::format("{}/{} of {} {}", kind, name, owner, Json::array(values).dump());
  };
  Complaints complaints;
  if (apps.empty()) complaints.emplace_back("no App is left");
  std::set<std::string> wanted;
  for (const Object& app : apps) {
    if (app["status"]["observedGeneration"] != app.generation() ||
        app.condition("Ready")["status"] != "True") {
      complaints.push_back(fmt::format("{} is not Ready at generation {}: {}", app.name(),
                                       app.generation(), app["status"].dump()));
    }
    for (const Json& process : app["spec"]["processes"].items()) {
      const std::string name = app.name() + "-" + process["name"].as_string();
      const std::string type = process["type"].as_string();
      wanted.insert(fact(type, name, app.uid(), {process["image"], process["replicas"]}));
      const std::initializer_list<Json> service{process["name"], process["port"]};
      if (process.contains("port")) wanted.insert(fact("Service", name, app.uid(), service));
      if (type == "StatefulSet")
        wanted.insert(fact("Service", name + "-headless", app.uid(), service));
    }
  }
  for (const Object& child : children) {
    const Json& spec = child["spec"];
    const std::string kind = child.kind().name();
    const std::string owner = child.controller().value_or(OwnerReference()).uid;
    const std::string found =
        kind == "Service"
            ? fact(kind, child.name(), owner,
                   {spec["selector"]["samples.rootward.io/process"], spec["ports"][0]["port"]})
            : fact(kind, child.name(), owner,
                   {spec["template"]["spec"]["containers"][0]["image"], spec["replicas"]});
    if (wanted.erase(found) == 0) complaints.push_back("no App wants " + found);
  }
  for (const std::string& missing : wanted) complaints.push_back("there is no " + missing);
  return complaints;
}

Trend trend_of(const std::vector<double>& readings) {
  const auto median_of_quarter = [&](std::ptrdiff_t quarter) {
    std::vector<double> part(readings.begin() + std::ssize(readings) * quarter / 4,
                             readings.begin() + std::ssize(readings) * (quarter + 1) / 4);
    std::sort(part.begin(), part.end());
    return part.at(part.size() / 2);
  };
  return {median_of_quarter(1), median_of_quarter(3)};
}

}  // namespace rootward::testing
