// The alerts, the dashboard and their docs, against promtool and a real Prometheus.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <set>

#include "rootward/base/environment.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/documents.hpp"
#include "rootward/testing/prometheus.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {
namespace {

using ::testing::HasSubstr;
using Lines = std::vector<std::string>;

std::string text_of(std::string_view path) {
  return detail::read_file(source_path(path), "a source file");
}

Json document(std::string_view path) {
  return parse_documents(text_of(path)).at(0);
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

// Each stretch of `text` from just after `opening` to the next `closing`.
Lines between(const std::string& text, std::string_view opening, std::string_view closing) {
  Lines found;
  for (auto at = text.find(opening); at != std::string::npos; at = text.find(opening, at)) {
    at += opening.size();
    found.push_back(text.substr(at, text.find(closing, at) - at));
  }
  return found;
}

TEST(Alerts, FireAndStayQuietAsPromtoolSees) {
  // promtool compares every annotation, and its cases would have to repeat each runbook.
  Json rules = document("deploy/alerts.yaml");
  for (std::size_t group = 0; group < rules["groups"].size(); ++group) {
    Json& list = rules.edit("groups").edit(group).edit("rules");
    for (std::size_t rule = 0; rule < list.size(); ++rule) {
      if (!list[rule].contains("alert")) continue;
      for (const char* key : {"runbook", "runbook_url"})
        list.edit(rule).edit("annotations").erase(key);
    }
  }
  const TempDir folder;
  folder.write("alerts.yaml", rules.dump());
  const auto copy = [&](const std::string& name) {
    return folder.write(name, text_of("tests/deploy/" + name));
  };
  for (const Arguments& arguments :
       {Arguments{"check", "rules", source_path("deploy/alerts.yaml")},
        Arguments{"test", "rules", copy("rollout_alerts.yaml"), copy("health_alerts.yaml")}}) {
    const RunResult result = promtool(arguments);
    EXPECT_EQ(result.exit_code, 0) << result.out << result.err;
  }
}

TEST(Alerts, EachHasAHoldARunbookAndATest) {
  const std::string tests =
      text_of("tests/deploy/rollout_alerts.yaml") + text_of("tests/deploy/health_alerts.yaml");
  const Json rules = document("deploy/alerts.yaml");
  Lines names;
  for (const Json& group : rules["groups"].items()) {
    for (const Json& rule : group["rules"].items()) {
      if (!rule.contains("alert")) continue;
      const std::string& name = names.emplace_back(rule["alert"].as_string());
      const std::string anchor = detail::lowercase(name);
      EXPECT_EQ(rule["annotations"]["runbook_url"], "{{ $externalURL }}/alerts?search=" + name);
      EXPECT_TRUE(rule["annotations"].contains("runbook")) << name;
      EXPECT_THAT(text_of("docs/alerts.md"),
                  HasSubstr(fmt::format("(#{}) | {} | {} |", anchor, rule["for"].as_string(),
                                        rule["labels"]["severity"].as_string())));
      EXPECT_THAT(tests, HasSubstr("- alertname: " + name + "\n")) << "it never fires";
      EXPECT_THAT(tests, HasSubstr("- {alertname: " + name + ",")) << "it is never quiet";
    }
  }
  EXPECT_EQ(between(text_of("docs/alerts.md"), "\n### ", "\n"), names);
  const RunResult copies = run({"python3", "-B", source_path("scripts/runbooks.py"), "--check"});
  EXPECT_EQ(copies.exit_code, 0) << copies.err;
}

using PrometheusRule = ClusterTest;

TEST_F(PrometheusRule, IsStoredWithTheGroupsOfTheRulesFile) {
  cluster.apply(text_of("tests/deploy/prometheus_rule_crd.yaml"));
  const RunResult applied = kubectl({"apply", "-f", source_path("deploy/prometheus-rule.yaml")});
  ASSERT_EQ(applied.exit_code, 0) << applied.err;
  EXPECT_EQ(get({"monitoring.coreos.com/v1", "PrometheusRule"}, "rootward")["spec"],
            document("deploy/alerts.yaml"));
}

// Two sidecars with no election, in a namespace of their own, track the workloads in ours.
class TwoReplicas : public ClusterTest {
 protected:
  TwoReplicas() {
    const Lines read{"get", "list", "watch"};
    cluster.service_account(
        {home, "rootward"},
        {.rules = {{{""}, {"services"}, {"*"}}, {{"monitoring.coreos.com"}, {"*"}, {"*"}}},
         .cluster_rules = {{{"", "apps"}, {"*"}, read}}});
    cluster.apply_object(
        deployment("rootward", {.replicas = 2,
                                .command = {built_program("rootward"), "sidecar", "-n", ns,
                                            "--metrics-bind-address=$(ROOTWARD_POD_ADDRESS):8383",
                                            "--health-probe-bind-address=0"},
                                .service_account = "rootward"}),
        home);
  }

  ~TwoReplicas() override { client.remove(kinds::kDeployment, {home, "rootward"}); }

  // One owner with a finished and a crashing workload, and one workload in each other state.
  void start_fleet() const {
    const Object owner = apply(named(kinds::kConfigMap, "stack"));
    apply(owned_by(deployment("web", {.replicas = 3}), owner));
    apply(owned_by(stateful_set("db", {.image = images::kCrashing}), owner));
    apply(stateful_set("late", {.image = images::kUnschedulable})
              .set({"metadata", "annotations", "rootward.io/timeout"}, "1s"));
    apply(deployment("paused", {.spec = {{"paused", true}}}));
    apply(deployment("slow", {.image = images::kNeverReady, .replicas = 2}));
  }

  // Sorted, as "VALUE,VALUE=FIGURE" with the labels' values.
  Lines answer(const std::string& query, const Lines& labels = {}) const {
    Lines lines;
    for (Sample& sample : prometheus.query(query)) {
      Lines values;
      for (const std::string& label : labels) values.push_back(sample.labels[label]);
      lines.push_back(fmt::format("{}={}", detail::join(values, ","), Json(sample.value).dump()));
      if (lines.back().ends_with(".0")) lines.back().resize(lines.back().size() - 2);
    }
    std::sort(lines.begin(), lines.end());
    return lines;
  }

  std::string panel(std::string_view title, std::size_t target = 0) const {
    for (const Json& each : dashboard["panels"].items()) {
      if (each["title"] != title) continue;
      return replaced(each["targets"][target]["expr"].as_string(), "$namespace", ns);
    }
    throw Error(ErrorCode::NotFound, fmt::format("there is no panel {}", title));
  }

  void expect_dashboard_figures() const {
    EXPECT_EQ(answer(panel("Workloads")), Lines{"=5"});
    for (const char* title : {"Progressing", "Failed", "Timed out", "Waiting for a person"}) {
      EXPECT_EQ(answer(panel(title)), Lines{"=1"}) << title;
    }
    EXPECT_EQ(
        answer(panel("Stuck rollouts"), {"workload", "reason", "cause", "root_owner_name"}),
        (Lines{"db,CrashLooping,CrashLooping,stack=1", "late,HardTimeout,Unschedulable,late=1",
               "paused,DeploymentPaused,,paused=1"}));
    const std::vector<Lines> fleet{{"late=1", "paused=1", "slow=1", "stack=2"},
                                   {"slow=1"},
                                   {"late=1", "stack=1"},
                                   {"paused=1"},
                                   {"late=0", "paused=0", "slow=0", "stack=3"},
                                   {"late=1", "paused=1", "slow=2", "stack=4"}};
    for (std::size_t column = 0; column < fleet.size(); ++column) {
      EXPECT_EVENTUALLY_EQ(answer(panel("Fleet by root owner", column), {"root_owner_name"}),
                           fleet[column]);
    }
    EXPECT_EQ(answer(panel("Workloads by phase"), {"phase"}),
              (Lines{"complete=1", "failed=1", "paused=1", "progressing=1", "timed_out=1"}));
    EXPECT_EQ(answer(panel("Active rollouts", 2), {"workload"}),
              (Lines{"db=1", "late=1", "paused=1", "slow=2"}));
    EXPECT_EQ(answer(panel("Slowest completed rollouts")).size(), 1);
    EXPECT_EVENTUALLY_EQ(answer(panel("Rollouts ended per hour"), {"outcome"}),
                         Lines{"complete=1", "rolled_back=0", "superseded=0"});
    EXPECT_EQ(answer(panel("Installations"), {"namespace"}), Lines{home + "=2"});
    EXPECT_EQ(answer(replaced(panel("Workloads"), ns, home)), Lines{"=0"});
  }

  void expect_every_query_to_have_data() const {
    Lines queries = between(text_of("docs/on-call/metrics.md"), "```promql\n", "```");
    EXPECT_FALSE(queries.empty());
    for (const Json& each : dashboard["panels"].items()) {
      EXPECT_EQ(each["datasource"]["uid"], "${datasource}");
      for (const Json& target : each["targets"].items()) {
        queries.push_back(replaced(target["expr"].as_string(), "$namespace", ".*"));
      }
    }
    for (const std::string& query : queries) {
      EXPECT_EVENTUALLY(!prometheus.query(query).empty()) << query;
    }
    const std::string variable = dashboard["templating"]["list"][1]["query"].as_string();
    EXPECT_EQ(answer("group by (" + between(variable, ", ", ")").at(0) + ") (" +
                         between(variable, "label_values(", ",").at(0) + ")",
                     {"workload_namespace"}),
              Lines{ns + "=1"});
  }

  void expect_docs_to_list_what_is_served() const {
    const std::string target = prometheus.query("up").at(0).labels.at("instance");
    std::set<std::string> served;
    for (const auto& name :
         between(http_get("http://" + target + "/metrics").body, "# TYPE ", " ")) {
      served.insert(name);
    }
    // Later sections are of metrics that a flag turns on.
    const Lines listed =
        between(between(text_of("docs/on-call/metrics.md"), "\n## Always served\n", "\n## ").at(0),
                "\n| `", "`");
    EXPECT_EQ(std::set(listed.begin(), listed.end()), served);
  }

  const std::string home = cluster.create_namespace("ops");
  const Json dashboard = document("deploy/dashboard.json");
  const Prometheus prometheus{cluster,
                              {.ns = home, .rule_files = {source_path("deploy/alerts.yaml")}}};
};

TEST_F(TwoReplicas, GiveOneAlertAndOneFigureForEachWorkload) {
  // Both must be tracking, and scraped, before the first rollout ends.
  ASSERT_EVENTUALLY_EQ(answer("count(min by (pod) (rootward_watch_last_contact_timestamp_seconds) "
                              "> 0 and on (pod) rootward_metrics_service_synced == 1)"),
                       Lines{"=2"});
  start_fleet();
  ASSERT_EVENTUALLY_EQ(
      answer("count by (workload, phase, namespace) (rootward_rollout_status{namespace=\"" + home +
                 "\"})",
             {"workload", "phase"}),
      Lines{"db,failed=2", "late,timed_out=2", "paused,paused=2", "slow,progressing=2",
            "web,complete=2"});
  ASSERT_EVENTUALLY_EQ(answer("sum(rootward_rollout_duration_seconds_count)"), Lines{"=2"});

  EXPECT_EVENTUALLY_EQ(
      answer("ALERTS", {"alertname", "workload", "namespace", "workload_namespace"}),
      Lines{fmt::format("RootwardRolloutFailed,db,{},{}=1", ns, ns),
            fmt::format("RootwardRolloutNeedsAction,paused,{},{}=1", ns, ns),
            fmt::format("RootwardRolloutTimedOut,late,{},{}=1", ns, ns)});
  const std::string alerts = http_get(prometheus.url() + "/api/v1/alerts").body;
  EXPECT_THAT(between(alerts, R"("cause":")", "\""),
              ::testing::UnorderedElementsAre("CrashLooping", "Unschedulable"));
  EXPECT_THAT(between(alerts, R"("runbook_url":")", "\""),
              ::testing::Contains(prometheus.url() + "/alerts?search=RootwardRolloutFailed"));
  EXPECT_THAT(alerts, HasSubstr("- CrashLooping: Read the previous run"));

  expect_dashboard_figures();
  expect_every_query_to_have_data();
  expect_docs_to_list_what_is_served();
}

}  // namespace
}  // namespace rootward::testing
