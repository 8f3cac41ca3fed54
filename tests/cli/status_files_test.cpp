// `rootward status -f`, through the binary.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "rootward/rollout/diagnosis.hpp"
#include "tests/rollout/cases.hpp"
#include "tests/rollout/scene.hpp"

namespace rootward::testing {
namespace {

using rollout::scenes::crashing;
using rollout::scenes::running;
using rollout::scenes::Scene;
using ::testing::AllOf;
using ::testing::HasSubstr;

RunResult status(Arguments arguments, const std::string& input = {}) {
  arguments.insert(arguments.begin(), {built_program("rootward"), "status"});
  return run(arguments, {.input = input});
}

// A day after the scenes begin.
RunResult status_of(const std::string& input, Arguments arguments = {}) {
  arguments.insert(arguments.end(), {"-f", "-", "--now", rollout::scenes::stamp(86400)});
  return status(arguments, input);
}

// The objects in a row, in a namespace of their own.
std::string saved(const Scene& scene, const std::string& ns = "shop", const char* between = "\n") {
  std::string text = Object(scene.workload).set({"metadata", "namespace"}, ns).dump();
  for (Object one : scene.owned) text += between + one.set({"metadata", "namespace"}, ns).dump();
  return text + "\n";
}

std::string picked(const std::string& input, Arguments arguments) {
  arguments.emplace_back("-ojson");
  const Json report = Json::parse(status_of(input, arguments).out);
  std::string text;
  for (const Json& item : report["items"].items()) {
    text += fmt::format("{}{}/{}{}", text.empty() ? "" : " ", item["namespace"].as_string(),
                        item["name"].as_string(), item["reason"] == "NotFound" ? "?" : "");
  }
  return text;
}

std::string refusal(const RunResult& result) {
  EXPECT_EQ(result.exit_code, 2) << result.err;
  EXPECT_EQ(result.out, "");
  return result.err;
}

const Scene kDone = Scene("Deployment", 1).pod();
const Scene kBroken = Scene("Deployment", 1).pod({.old = true}).pod({.container = crashing()});

TEST(StatusFiles, EveryCaseGivesItsVerdictAndExitCode) {
  for (const RolloutCase& one : rollout_cases()) {
    const RunResult result = status({one.target, "-f", one.path(), "--now", one.now, "-o", "json"});
    const Json items = Json::parse(result.out)["items"];
    ASSERT_EQ(items.size(), 1U) << one.name;
    std::vector<std::string> culprits;
    for (const Json& name : items[0]["culprits"].items()) culprits.push_back(name.as_string());
    EXPECT_EQ(items[0]["phase"], one.phase) << one.name;
    EXPECT_EQ(items[0]["reason"], one.reason) << one.name;
    EXPECT_EQ(rootward::detail::join(culprits, ","), one.culprits) << one.name;

    const bool warns = one.reason == "OnDelete" || one.reason == "PartitionReached";
    const int unfinished = one.phase == "failed" ? 1 : one.phase == "timed_out" ? 3 : 4;
    EXPECT_EQ(result.exit_code, warns || one.phase == "complete" ? 0 : unfinished) << one.name;
    EXPECT_EQ(result.err.starts_with("rootward: warning: "), warns) << one.name;
  }
}

TEST(StatusFiles, PrintsTextAndJson) {
  const std::string message =
      "1 of 1 updated Pod cannot run; Pod web-1: container app has exited 4 times, last with code "
      "1";
  const rollout::Finding finding = rollout::findings(kBroken.verdict(86400)).at(0);
  EXPECT_EQ(
      status_of(saved(kBroken) + saved(kDone, "bank")).out,
      fmt::format(
          "Deployment shop/web: failed (CrashLooping)\n  {}\n\n  Pod:       web-1\n  Container: "
          "app\n  State: "
          "    CrashLoopBackOff, exit code 1\n  Advice:    {}\n  Log:       see `kubectl -n shop "
          "logs web-1 -c app --previous`\n\nDeployment bank/web: complete (RolledOut): 1 Pod "
          "updated and available\n\n2 workloads: 1 complete, 1 failed\n",
          message, finding.advice()));
  Json wanted = Json::parse(R"({"kind": "Deployment", "namespace": "shop", "name": "web",
      "apiVersion": "apps/v1", "revision": 2, "event": "",
      "phase": "failed", "reason": "CrashLooping", "cause": "CrashLooping", "culprits": ["web-1"],
      "replicas": {"desired": 1, "updated": 1, "ready": 1, "available": 1, "old": 1}})");
  const Json report = Json::parse(status_of(saved(kBroken), {"-o", "json"}).out);
  const Json& diagnosis = report["items"][0]["diagnosis"];
  EXPECT_EQ(diagnosis[0]["summary"], finding.summary());
  wanted.set("message", message).set("diagnosis", diagnosis);
  EXPECT_EQ(report, Json({{"items", Json::array({wanted})}}));
}

TEST(StatusFiles, TextCannotSteerATerminal) {
  Scene scene = Scene("ReplicaSet", 1).refuse("forbidden\x1b[2J\n");
  EXPECT_THAT(status_of(saved(scene.set({"metadata", "name"}, "a\x1b"))).out,
              AllOf(HasSubstr("shop/a\\x1b:"), HasSubstr("forbidden\\x1b[2J\\n")));
}

TEST(StatusFiles, TheWorstVerdictDecidesTheExitCode) {
  std::string input = saved(kDone, "a");
  EXPECT_EQ(status_of(input).exit_code, 0);
  EXPECT_EQ(status_of(input, {"deploy/web", "cronjob/none"}).exit_code, 4);
  EXPECT_EQ(status_of(input += saved(Scene("Deployment", 2).pod(), "b")).exit_code, 4);
  EXPECT_EQ(status_of(input += saved(Scene("DaemonSet", 1).pod({.container = running(0)}), "c"))
                .exit_code,
            3);
  EXPECT_EQ(status_of(input += saved(kBroken, "d")).exit_code, 1);

  const RunResult nothing = status_of(input, {"-n", "e", "-o", "json"});
  EXPECT_EQ(nothing.exit_code, 4);
  EXPECT_EQ(Json::parse(nothing.out), Json({{"items", Json::array()}}));
  EXPECT_EQ(nothing.err, "rootward: found no workload in namespace e\n");
}

TEST(StatusFiles, TakesTargetsAsKubectlDoes) {
  const std::string input = saved(Scene(kDone).set({"metadata", "labels", "team"}, "red"), "a") +
                            saved(kDone, "b") + saved(Scene("StatefulSet", 0), "c");
  for (const char* kind : {"deploy", "Deployment", "deployments", "deployments.apps",
                           "deployment.v1.apps", "DEPLOY.apps"}) {
    EXPECT_EQ(picked(input, {fmt::format("{}/web", kind)}), "a/web b/web") << kind;
  }
  EXPECT_EQ(picked(input, {}), "a/web b/web c/web");
  EXPECT_EQ(picked(input, {"sts", "web", "db", "-n", "c"}), "c/db? c/web");
  EXPECT_EQ(picked(input, {"sts,ds,rs"}), "c/web");
  EXPECT_EQ(picked(input, {"deploy/web", "deployment/web", "-n", "b", "-n", "c"}), "b/web");
  EXPECT_EQ(picked(input, {"deploy/web", "-n", "c,b"}), "b/web");
  EXPECT_EQ(picked(input, {"rs/web-new", "-n", "a"}), "a/web-new");
  EXPECT_EQ(picked(input, {"-l", "team in (red)"}), "a/web");
  EXPECT_EQ(picked(input, {"deploy/web", "-l", "team=blue"}), "");
  EXPECT_EQ(picked(input, {"deployments.example.com/web"}), "");
}

TEST(StatusFiles, AnotherKindMeansEveryWorkloadUnderIt) {
  const auto custom = [](const char* kind) {
    return Object(named(Kind("example.com/v1", kind), "main").set({"metadata", "uid"}, kind));
  };
  Scene scene = kDone;
  scene.workload = Object(owned_by(scene.workload, custom("Proxy")));
  const std::string direct = saved(scene) + saved(kDone, "other");
  const std::string input = direct + owned_by(custom("Proxy"), custom("Mesh")).dump() +
                            owned_by(custom("Mesh"), custom("Proxy")).dump();
  EXPECT_EQ(picked(direct, {"proxies.example.com/main"}), "shop/web");
  EXPECT_EQ(picked(direct, {"mesh/main"}), "");
  EXPECT_EQ(picked(input, {"meshes/main"}), "shop/web");
  EXPECT_EQ(picked(input, {"mesh/other"}), "");
  EXPECT_EQ(picked(input, {"mesh/main", "--stop-at-kind", "Proxy"}), "/main");
  EXPECT_EQ(picked(input, {"proxy/main", "--stop-at-kind", "Proxy"}), "shop/web");
}

TEST(StatusFiles, EveryFormGivesTheCleanFilesVerdict) {
  const std::string clean = saved(kBroken);
  std::string items = saved(kBroken, "shop", ",");
  std::string utf16 = "\xff\xfe";
  for (const char c : clean) utf16 += (c == '\n' ? std::string("\r\0", 2) : "") + c + '\0';
  std::string raw_lists = kBroken.workload.dump();
  for (Object one : kBroken.owned) {
    const Kind kind = one.kind();
    one.erase("kind");
    one.erase("apiVersion");
    raw_lists += Json({{"kind", kind.name() + "List"},
                       {"apiVersion", kind.api_version()},
                       {"items", Json::array({one})}})
                     .dump(4);
  }
  Scene newer = kBroken;
  newer.set({"metadata", "resourceVersion"}, "10");
  const std::string older = Scene(kDone).set({"metadata", "resourceVersion"}, "9").workload.dump();

  const std::string wanted = status_of(clean).out;
  ASSERT_THAT(wanted, HasSubstr("CrashLooping"));
  for (const std::string& form :
       {fmt::format(R"({{"apiVersion":"v1","items":[{}],"kind":"List"}})", items),
        fmt::format("[{}]", items), raw_lists, "\xef\xbb\xbf" + clean, utf16, clean + clean,
        "# saved\r\n---\r\n" + saved(kBroken, "shop", "\r\n---\r\n"),
        "kind: List\nitems:\n- " + saved(kBroken, "shop", " # one\n- "), saved(newer) + older,
        fmt::format("kind: List\nkept: &all [{}]\nitems: *all\n", items),
        fmt::format("shape: &shape {{apiVersion: v1, kind: List}}\n<<: *shape\nitems: [{}]\n",
                    items)}) {
    const RunResult result = status_of(form);
    EXPECT_EQ(result.out + result.err, wanted) << form;
  }

  const RunResult mixed = status_of(
      clean + R"({"apiVersion":"example.com/v1","kind":"Deployment","spec":{"replicas":"x"}})" +
      R"({"apiVersion":"example.com/v1","kind":"AllowList","metadata":{"name":"a"},"items":1})");
  EXPECT_THAT(mixed.out, AllOf(::testing::StartsWith(wanted), HasSubstr("AllowList a: ")));
  EXPECT_THAT(mixed.err, HasSubstr("not judged: Deployment.example.com."));

  // RFC 3339 allows a space for the T, and Python writes one.
  std::string spaced = clean;
  for (std::size_t at = 0; (at = spaced.find("-15T", at)) != std::string::npos;)
    spaced[at + 3] = ' ';
  ASSERT_NE(spaced, clean);
  EXPECT_EQ(status_of(spaced).out, wanted);

  const TempDir folder;
  const std::string first = folder.write("web.json", kBroken.workload.dump());
  EXPECT_EQ(status_of(clean.substr(clean.find('\n')), {"-f", first}).out, wanted);
}

TEST(StatusFiles, ALongListIsReadInPartsWithTheSameResults) {
  // Enough to be cut into parts, and for a pipe's text to be packed.
  const Json filler = named(kinds::kEvent, "e").set("note", std::string(100'000, 'x'));
  const auto items = [&](const std::string& between, int fillers, const Json& odd = nullptr) {
    std::string text = kBroken.workload.dump();
    for (int i = 0; i < fillers; ++i)
      text += between + (i == 4 && !odd.is_null() ? odd : filler).dump();
    for (const Object& one : kBroken.owned) text += between + one.dump();
    return text;
  };
  const auto json = [&](const Json& odd = nullptr, const char* rest = R"("kind": "List")") {
    return fmt::format("{{\"apiVersion\": \"v1\", \"items\": [\n{}], {}}}\n", items(",\n", 24, odd),
                       rest);
  };
  const auto yaml = [&](const Json& odd = nullptr) {
    return "apiVersion: v1\nitems:\n- " + items("\n- ", 7, odd) + "\nkind: List\n";
  };
  const TempDir folder;
  const std::string wanted = status_of(saved(kBroken)).out;
  for (const std::string& form : {json(), yaml(), "[" + items(",\r\n", 24) + "]"}) {
    EXPECT_EQ(status_of(form).out, wanted);
    EXPECT_EQ(
        status({"-f", folder.write("long", form), "--now", rollout::scenes::stamp(86400)}).out,
        wanted);
  }
  EXPECT_THAT(status_of(json(nullptr, R"("kind": "AllowList", "metadata": {"name": "a"})")).out,
              ::testing::StartsWith("AllowList a: "));

  const Json odd = {{"kind", 7}};
  std::string broken = json(odd);
  broken.insert(broken.find(",\n", broken.size() / 2), "}");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"[]" + json(odd), "document 2: items[5]: kind must be a string"},
      {yaml(odd), "document 1: items[5]: kind must be a string"},
      {broken, "invalid JSON at line 15, column "},
      {json(odd).substr(0, 1'000'000), "the text ends too soon"},
      {json(nullptr, R"("kind": "List", "items": [])"), "the key \"items\" has two values"},
      {yaml() + "items: []\n", "the key \"items\" has two values"},
      {json(odd) + "error: timed out\n", "an error that kubectl printed"}};
  for (const auto& [content, cause] : cases)
    EXPECT_THAT(refusal(status_of(content)), HasSubstr(cause));
}

TEST(StatusFiles, WhatIsLeftOutIsNamed) {
  const std::string good = saved(kDone, "bank");
  const std::string broken = saved(kBroken);
  EXPECT_THAT(status_of(good + broken.substr(broken.find('\n'))).err,
              HasSubstr("not judged: ReplicaSet without its owner."));
  EXPECT_THAT(status_of(good + kBroken.owned.back().dump()).err,
              HasSubstr("not judged: Pod without its owner."));
  EXPECT_THAT(status_of(good, {"-n", "bank,typo"}).err, HasSubstr("no workload in namespace typo"));

  const std::string list = R"({"apiVersion": "v1", "kind": "PodList", "items": [], "metadata": )";
  const std::string first_page = list + R"({"continue": "more"}})";
  EXPECT_THAT(refusal(status_of(good + first_page)), HasSubstr("cut off after one page"));
  EXPECT_EQ(status_of(good + first_page + list + "{}}").exit_code, 0);

  const TempDir folder;
  const std::string both = folder.write("a", good) + "," + folder.write("b", broken);
  EXPECT_THAT(status({"-f", both}).out, HasSubstr("2 workloads: 1 complete, 1 failed"));
  EXPECT_EQ(status({"-f", folder.write("a,b", good)}).exit_code, 0);
}

TEST(StatusFiles, BadFilesGetTheFileThePlaceAndTheCause) {
  const TempDir folder;
  const std::string head = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "it is empty"},
      {saved(kDone).substr(0, 100), "invalid JSON at line 1, column 101: the text ends too soon"},
      {"apiVersion: v1\nitems:\n- kind: Pod\n",
       "document 1: this list has no kind, so it may be cut off"},
      {head, "document 1: Deployment web: spec is missing, so it may be cut off"},
      {head + "spec: {}\nstatus: {readyReplicas: 1}", "has no replicas, so it may be cut off"},
      {"NAME   READY   AGE\nweb    3/3     5d\n", "line 1: this is kubectl's table output"},
      {"Name:   web\nLabels: a: b\n", "line 1: this is kubectl's describe output"},
      {"web    3/3     5d\n", "document 1: this is not a Kubernetes object"},
      {"apiVersion: meta.k8s.io/v1\nkind: Table", "this is a Table"},
      {"{apiVersion: v1, kind: Status, message: Unauthorized}", "API server's error: Unauthorized"},
      {"kind: Deployment", "this has no apiVersion"},
      {"```yaml\n" + head + "```\n", "line 1: remove the Markdown fence"},
      {"// saved\n{}", "line 1: JSON and YAML have no // comments"},
      {"{apiVersion: apps/v1, kind: deployment}", "the group apps has no such kind"},
      {"{apiVersion: v1, kind: Deployment}", "apiVersion must be apps/v1"},
      {"{apiVersion: v1, kind: pod}", "kind must be spelled Pod"},
      {"kind: 7", "kind must be a string"},
      {"{kind: List, items: {a: 1}}", "items must be a list"},
      {"{apiVersion: v1, kind: Pod}", "metadata.name is missing"},
      {head + "spec: {replicas: -1}", "spec.replicas must not be negative"},
      {"{kind: List}\n---\n" + head + "spec: {replicas: three}",
       "document 2: Deployment web: spec.replicas must be "},
      {"{apiVersion: v1, kind: PodList, items: [{metadata: {name: a, deletionTimestamp: soon}}]}",
       "items[0] (Pod a): metadata.deletionTimestamp must be "}};
  for (const auto& [content, cause] : cases) {
    const std::string path = folder.write("saved", content);
    EXPECT_THAT(refusal(status({"-f", path})), AllOf(HasSubstr(path + ": "), HasSubstr(cause)));
  }
  EXPECT_THAT(refusal(status({"-f", folder.path("none")})), HasSubstr("none: No such file"));
  EXPECT_THAT(refusal(status({"-f", folder.path()})),
              HasSubstr("has no .json, .yaml or .yml file"));
  std::filesystem::resize_file(folder.path("saved"), std::uintmax_t{257} << 20);
  EXPECT_THAT(refusal(status({"-f", folder.path("saved")})), HasSubstr("over 256 MiB"));
}

TEST(StatusUsage, MistakesAreNamed) {
  const std::vector<std::pair<Arguments, std::string>> cases = {
      {{"deploy/"}, "write KIND/NAME"},
      {{"/web"}, "write KIND/NAME"},
      {{"deploy", ""}, "write KIND/NAME"},
      {{"shop/deploy/web"}, "write KIND/NAME"},
      {{"deploy/web", "db"}, "either KIND/NAME for each target"},
      {{"web.yaml"}, "give each file its own -f"},
      {{"--stable-for", "5"}, "is not a duration"},
      {{"--follow-latest"}, "needs --watch"},
      {{"-o", "yaml"}, "use text, json, jsonl or junit"},
      {{"-n", ""}, "not a namespace's name"},
      {{"-l", "a b"}, "invalid label selector"},
      {{"--now", "today"}, "RFC 3339"},
      {{"--timeout", "5"}, "--timeout"}};
  for (const auto& [arguments, cause] : cases) {
    EXPECT_THAT(refusal(status_of(saved(kDone), arguments)), HasSubstr(cause));
  }
  EXPECT_THAT(refusal(status({"web.yaml"})), HasSubstr("use -f"));
  const RunResult help = status({"--help"});
  EXPECT_EQ(help.exit_code, 0);
  EXPECT_THAT(help.out, AllOf(HasSubstr("--stop-at-kind"), HasSubstr("Exit codes")));
}

}  // namespace
}  // namespace rootward::testing
