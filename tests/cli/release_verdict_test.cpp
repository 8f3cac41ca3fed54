// Custom resources, a release as a whole, and the reports for CI.
#include "tests/cli/release_fixture.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

TEST_F(Release, SaysWhichWorkloadKeepsACustomResourceFromBeingReady) {
  const Kind database = define("Database");
  const Object orders = apply(named(database, "orders"));
  set_status(database, "orders", status_with("Ready", "False"));
  const Process process = follow({named(database, "orders")});
  apply(owned_by(stateful_set("pg", {.image = images::kCrashing}), orders));
  EXPECT_EQ(outcome(process), "orders:CrashLooping pg:CrashLooping 1");
  EXPECT_THAT(look({"database/orders"}).out,
              AllOf(StartsWith("StatefulSet " + ns + "/pg: failed"), HasSubstr("not Ready"),
                    HasSubstr("because StatefulSet/pg is failing")));
}

TEST_F(Release, ACauseThatTheOwnerQuotesIsGivenOnce) {
  const Kind database = define("Database");
  const Object orders = apply(named(database, "orders"));
  apply(owned_by(stateful_set("pg", {.image = images::kInvalid, .replicas = 1}), orders));
  const auto message_of = [&](const std::string& target, std::string_view name) {
    const Json report = Json::parse(look({target, "-ojson"}).out);
    for (const Json& item : report["items"].items()) {
      if (item["name"] == name && item["phase"] == "failed") return item["message"].as_string();
    }
    return std::string();
  };
  ASSERT_EVENTUALLY(!message_of("sts/pg", "pg").empty());
  const std::string cause = "StatefulSet/pg: " + message_of("sts/pg", "pg");
  set_status(database, "orders", status_with("Ready", "False", "Said", cause));
  EXPECT_EQ(message_of("database/orders", "orders"), "it is not Ready (Said): " + cause);
}

TEST_F(Release, ADefinitionTellsWhetherAStatusWillCome) {
  const auto define_with = [&](const char* name, const char* field, const Json& value) {
    const Kind kind("release.example.com/v1", name);
    Json definition = crd(kind);
    Json version = definition["spec"]["versions"][0];
    apply(definition.set({"spec", "versions"}, Json::array({version.set(field, value)})));
    apply(named(kind, "a"));
  };
  define_with("Plain", "subresources", Json());
  define_with("Shown", "additionalPrinterColumns",
              Json::parse(R"([{"name": "Up", "type": "string", "jsonPath": ".status.up"}])"));
  apply(named(define("Roomy"), "a"));
  EXPECT_EQ(outcome(watch({"plain/a"})), "a:Exists 0");
  EXPECT_EQ(reasons({"shown/a", from_now(1min)}), "a:NotObserved 4");
  EXPECT_EQ(reasons({"roomy/a", from_now(-1min)}), "a:NotObserved 4");
  EXPECT_THAT(look({"roomy/a", from_now(1min)}).out,
              HasSubstr("--ready-when roomy.release.example.com:create"));
  EXPECT_EQ(reasons({"roomy/a", "--ready-when=roomy.release.example.com:create"}), "a:Ready 0");
}

TEST_F(Release, SaysUnknownUntilARuleSettlesItAndBearsAPassingFailure) {
  const Kind lamp = define("Lamp");
  const Json noted = annotated(
      annotated(named(lamp, "noted"), "rootward.io/ready-when", "jsonpath={.status.phase}=Lit"),
      "rootward.io/failed-when", "jsonpath={.status.phase}=Dark");
  apply_all({named(lamp, "odd"), named(lamp, "flaky"), noted});
  set_status(lamp, "odd", {{"phase", "Lit"}});
  set_status(lamp, "flaky", status_with("Ready", "False", "ReconcileError", "a conflict"));
  const Process unknown = watch({"lamp/odd"});
  const Process flaky = follow({named(lamp, "flaky")});
  const Process lit = follow({noted});

  ASSERT_TRUE(says(flaky, "Retrying"));
  set_status(lamp, "flaky", status_with("Ready", "True"));
  set_status(lamp, "noted", {{"phase", "Lit"}});
  EXPECT_EQ(outcome(flaky), "flaky:Ready 0");
  EXPECT_EQ(outcome(lit), "noted:Ready 0");
  set_status(lamp, "noted", {{"phase", "Dark"}});
  EXPECT_EQ(reasons({"lamp/noted"}), "noted:ReportedFailure 1");
  EXPECT_EQ(reasons({"lamp/odd", "--failed-when=lamps:jsonpath={.status.phase}=Lit"}),
            "odd:ReportedFailure 1");

  EXPECT_EQ(outcome(unknown), "odd:NotUnderstood 4");
  const std::string rule = "lamp.release.example.com:jsonpath={.status.phase}=Lit";
  EXPECT_THAT(unknown.out(), HasSubstr(rule));
  EXPECT_EQ(outcome(watch({"lamp/odd", "--ready-when", rule})), "odd:Ready 0");
}

TEST_F(Release, AStatusFromBeforeAnUpgradeIsNoSuccessAtOnce) {
  const Kind kind = define("Queue");
  apply(with_spec(kind, "jobs", R"({"version": 1})"));
  set_status(kind, "jobs", status_with("Ready", "True"));
  const Json upgrade = with_spec(kind, "jobs", R"({"version": 2})");
  const Object upgraded = apply(upgrade);
  Time changed;
  for (const Json& entry : upgraded["metadata"]["managedFields"].items())
    changed = std::max(changed, parse_time(entry["time"].as_string()).value());
  const Process process = follow({upgrade});
  EXPECT_EQ(reasons({"queue/jobs", "--now=" + format_time(changed + 14s)}), "jobs:NotObserved 4");

  // Its controller has nothing new to say.
  EXPECT_EQ(outcome(process), "jobs:Ready 0");
  EXPECT_GE(std::chrono::system_clock::now(), changed + 15s);
}

TEST_F(Release, ACrashIsBorneWhileTheRestOfTheReleaseStarts) {
  const Json db = stateful_set("db", {.image = images::kNeverReady});
  const Json app = deployment("app", {.image = images::kCrashing});
  const Json broken = deployment(
      "broken", {.image = images::kCrashing, .pod_annotations = {{annotations::kBackOff, "1s"}}});
  const Process recovering = follow({app, db});
  const Process crashing = follow({broken, db});
  const Process impatient = follow({app, db}, {"--dependency-timeout=1s"});
  apply_all({db, app, broken});
  EXPECT_EQ(outcome(impatient), "app:CrashLooping db:PodsNotReady 1");
  ASSERT_TRUE(says(recovering, "may only lack StatefulSet " + ns + "/db"));
  ASSERT_TRUE(says(crashing, "may only lack"));

  release("db");
  ASSERT_TRUE(says(recovering, "to be tried again"));
  release("app");
  EXPECT_EQ(outcome(recovering), "app:RolledOut db:RolledOut 0");
  EXPECT_EQ(outcome(crashing), "broken:CrashLooping db:RolledOut 1");
}

TEST_F(Release, ReportsForProgramsKeepAnyTextAsText) {
  const Kind sign = define("Sign");
  const std::string name = R"(a<b>&"c,d::e)";
  const std::string message = "]]></failure>&\"\n::error::x %0A \x1b[2J ##[error]y \xef\xbf\xbf";
  const Manifests all{named(sign, "loud"), named(kinds::kConfigMap, "fine"),
                      named({"rbac.authorization.k8s.io/v1", "Role"}, name)};
  apply_all({all[0], all[1]});
  const Process lines = follow(all);
  EXPECT_TRUE(says(lines, "NotObserved"));
  EXPECT_TRUE(lines.running());
  set_status(sign, "loud", status_with("Stalled", "True", "Broken", message));
  EXPECT_EQ(outcome(lines), name + ":NotFound fine:Exists loud:ReportedFailure 1");
  EXPECT_THAT(lines.out() + lines.err(), AllOf(Not(HasSubstr("\n::")), Not(HasSubstr("\x1b"))));

  const auto report = [&](const char* format) {
    return run(command({"--watch=false", "--live", "-f-", "-o", format}),
               {.env = {{"GITHUB_ACTIONS", "true"}}, .input = stream_of(all)});
  };
  const RunResult junit = report("junit");
  EXPECT_EQ(junit.exit_code, 1);
  const RunResult parsed = run({"python3", "-c", R"(
import sys, xml.etree.ElementTree as tree
suite = tree.parse(sys.stdin.buffer).find("testsuite")
print(suite.get("tests"), suite.get("failures"))
for case in suite:
    print(case.get("name"), *[(f.get("type"), "]]></failure>&" in f.text) for f in case])
)"},
                               {.input = junit.out});
  EXPECT_EQ(parsed.out, "3 2\nConfigMap/fine\nRole/" + name +
                            " ('NotFound', False)\nSign/loud ('ReportedFailure', True)\n")
      << parsed.err << junit.out;

  const std::string text = report("text").out;
  Arguments commands;
  for (const std::string_view line : detail::split(text, '\n')) {
    if (detail::trimmed(line).starts_with("::")) commands.emplace_back(line);
  }
  EXPECT_THAT(commands, ::testing::ElementsAre(
                            AllOf(StartsWith("::error title=Sign " + ns + "/loud is failed::"),
                                  HasSubstr("%250A")),
                            StartsWith("::warning title=Role " + ns + "/a<b>&\"c%2Cd%3A%3Ae is ")));
  EXPECT_THAT(text + junit.out + junit.err + report("jsonl").out,
              AllOf(Not(HasSubstr("##[")), Not(HasSubstr("\x1b"))));
}

TEST_F(Release, WhatIsNamedMustStillBeThereAtTheEnd) {
  const Json slow = deployment("slow", {.image = images::kNeverReady});
  const Json web = deployment("web");
  const Json settings = named(kinds::kConfigMap, "settings");
  const Json dial = annotated(named(define("Knob"), "knob"), "rootward.io/ready-when", "create");
  apply_all({slow, web, settings, dial});
  ASSERT_EVENTUALLY_EQ(reasons({"deploy/web"}), "web:RolledOut 0");
  const Process workload = follow({slow, web});
  const Process plain = follow({slow, settings});
  const Process with_owner = follow({slow, settings, dial});
  const Process unnamed = watch({"deploy"});
  client.remove(kinds::kDeployment, key("web"));
  client.remove(kinds::kConfigMap, key("settings"));
  EXPECT_EQ(outcome(workload), "slow:PodsNotReady web:Deleted 1");
  release("slow");
  EXPECT_EQ(outcome(plain), "settings:Deleted slow:RolledOut 1");
  EXPECT_EQ(outcome(with_owner), "knob:Ready settings:Deleted slow:RolledOut 1");
  EXPECT_EQ(outcome(unnamed), "slow:RolledOut web:RolledOut 0");
  EXPECT_THAT(unnamed.err(), HasSubstr("after revision 1 had completed"));
}

TEST_F(Release, AbsentHooksAloneAreNoSuccess) {
  EXPECT_TRUE(ends(follow({annotated(job("migrate"), "helm.sh/hook", "pre-upgrade")}), 4,
                   "no Job/migrate"));
}

TEST_F(Release, AJobThatStillRunsIsDescribedAsOne) {
  apply(job("long", {}));
  ASSERT_TRUE(comes_to_show({"job/long"}, "1 active"));
  const RunResult result = finish({"job/long", "--timeout=2s"});
  EXPECT_THAT(result.out, AllOf(HasSubstr("/long: 0 of 1 Pod succeeded"), Not(HasSubstr("new Pod")),
                                HasSubstr("logs job/long"), Not(HasSubstr("Unknown"))));
}

}  // namespace
}  // namespace rootward::testing
