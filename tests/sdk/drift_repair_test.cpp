// Drift that a server-side apply alone cannot undo.
#include "tests/sdk/restart_fixture.hpp"

namespace rootward::testing::restart {
namespace {

using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;

class DriftRepair : public Restart {};

TEST_F(DriftRepair, PutsBackPortsThatWereRenumbered) {
  const Json only = named(kService, "only").set("spec", yaml("ports: [{port: 80}]"));
  const Json container = yaml("ports: [{name: main, containerPort: 80}]");
  std::vector<Json> children{dns("dns"), only,
                             deployment("d", {.replicas = 0, .container = container})};
  run(children);
  const Json wanted = get(kDeployment, "d")["spec"];
  edit(kService, "dns", R"([{"op": "replace", "path": "/spec/ports/1/port", "value": 54},
      {"op": "add", "path": "/spec/ports/-", "value": {"name": "theirs", "port": 9}}])");
  edit(kService, "only", R"([{"op": "replace", "path": "/spec/ports/0/port", "value": 81}])");
  edit(kDeployment, "d", R"([{"op": "replace", "value": 81,
      "path": "/spec/template/spec/containers/0/ports/0/containerPort"}])");
  const auto ports = [&](std::string_view name) {
    std::vector<std::string> found;
    const Object service = get(kService, name);
    for (const Json& port : service["spec"]["ports"].items()) {
      found.push_back(port["name"].string_or("") + ":" + port["port"].dump());
    }
    return found;
  };

  EXPECT_THAT(run(children).changed, ElementsAre("dns", "only", "d"));
  EXPECT_THAT(ports("dns"), ElementsAre("tcp:53", "udp:53", "theirs:9"));
  EXPECT_THAT(ports("only"), ElementsAre(":80"));
  EXPECT_EQ(get(kDeployment, "d")["spec"], wanted);
  EXPECT_EQ(run(children).writes, 0);

  children[0].set({"spec", "ports"}, yaml("[{name: tcp, port: 53}]"));
  run(children);
  EXPECT_THAT(ports("dns"), ElementsAre("tcp:53", "theirs:9"));
}

TEST_F(DriftRepair, PutsBackPortsWhoseNamesChangedToo) {
  struct Case {
    std::string_view ours, edited, repaired;
  };
  const std::vector<Case> cases{
      {"[{name: a, port: 1}]", "[{port: 2}]", "a:1"},
      {"[{name: a, port: 1}, {name: b, port: 2}]", "[{port: 3}]", "a:1 b:2"},
      {"[{port: 1}]", "[{name: x, port: 2}]", ":1"},
      {"[{name: a, port: 1}]", "[{name: a, port: 2}, {name: x, port: 1}]", "a:1"},
      {"[{name: a, port: 1}]", "[{name: x, port: 1}, {name: z, port: 3}, {name: a, port: 2}]",
       "a:1 z:3"},
      {"[{name: a, port: 1}, {name: b, port: 2}]", "[{name: b, port: 1}, {name: a, port: 3}]",
       "a:1 b:2"}};
  std::vector<Json> children;
  for (const Case& each : cases) {
    const std::string name = "s" + std::to_string(children.size());
    children.push_back(named(kService, name).set({"spec", "ports"}, yaml(each.ours)));
  }
  run(children);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    client.patch(kService, key("s" + std::to_string(i)),
                 Json().set({"spec", "ports"}, yaml(cases[i].edited)));
  }
  run(children);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const Object service = get(kService, "s" + std::to_string(i));
    std::string found;
    for (const Json& port : service["spec"]["ports"].items()) {
      found += (found.empty() ? "" : " ") + port["name"].string_or("") + ":" + port["port"].dump();
    }
    EXPECT_EQ(found, cases[i].repaired) << cases[i].edited;
  }
  EXPECT_EQ(run(children).writes, 0);
}

TEST_F(DriftRepair, PutsBackAChoiceThatAnotherRulesOut) {
  const Json ours = yaml(R"(
securityContext: {seccompProfile: {type: RuntimeDefault}}
volumes: [{name: data, configMap: {name: c}}]
containers:
  - name: main
    image: tool
    env:
      - {name: A, value: a}
      - {name: B, valueFrom: {secretKeyRef: {name: s, key: k}}}
      - {name: C, value: ''}
    readinessProbe: {httpGet: {port: 80}}
    lifecycle: {preStop: {httpGet: {port: 80}}})");
  const std::vector<std::pair<std::string, std::string>> edits{
      {"template/spec/securityContext/seccompProfile", "{type: Localhost, localhostProfile: p}"},
      {"template/spec/volumes/0", "{name: data, emptyDir: {}}"},
      {"template/spec/containers/0/env/0",
       "{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}"},
      {"template/spec/containers/0/env/1", "{name: B, value: b}"},
      {"template/spec/containers/0/env/1/valueFrom", "{configMapKeyRef: {name: c, key: k}}"},
      {"template/spec/containers/0/env/2",
       "{name: C, valueFrom: {secretKeyRef: {name: s, key: k}}}"},
      {"template/spec/containers/0/readinessProbe", "{tcpSocket: {port: 80}}"},
      {"template/spec/containers/0/lifecycle/preStop", "{exec: {command: [stop]}}"},
      {"strategy", "{type: RollingUpdate}"}};
  const auto child = [&](std::size_t number) {
    return web("d" + std::to_string(number))
        .set({"spec", "template", "spec"}, ours)
        .set({"spec", "strategy", "type"}, "Recreate");
  };
  std::vector<Json> children;
  while (children.size() < edits.size()) children.push_back(child(children.size()));
  run(children);
  std::vector<Json> wanted;
  for (const auto& [path, value] : edits) {
    const std::string name = "d" + std::to_string(wanted.size());
    edit(kDeployment, name, R"([{"op": "add", "path": "/spec/template/spec/containers/0/env/-",
                                 "value": {"name": "THEIRS", "value": "stays"}}])");
    wanted.push_back(get(kDeployment, name)["spec"]);
    const Json change = {{"op", "replace"}, {"path", "/spec/" + path}, {"value", yaml(value)}};
    edit(kDeployment, name, Json::array({change}).dump());
  }
  run(children);
  for (std::size_t i = 0; i < edits.size(); ++i) {
    EXPECT_EQ(get(kDeployment, "d" + std::to_string(i))["spec"], wanted[i]) << edits[i].first;
  }
  EXPECT_EQ(run(children).writes, 0);
}

TEST_F(DriftRepair, AppliesAStrategyThatTheFormerDefaultsRuleOut) {
  std::vector<Json> children{web("d"), stateful_set("s", {.replicas = 0})};
  run(children);
  children[0].set({"spec", "strategy", "type"}, "Recreate");
  children[1].set({"spec", "updateStrategy", "type"}, "OnDelete");
  EXPECT_THAT(run(children).changed, ElementsAre("d", "s"));
  EXPECT_EQ(get(kDeployment, "d")["spec"]["strategy"], children[0]["spec"]["strategy"]);
  EXPECT_EQ(get(kStatefulSet, "s")["spec"]["updateStrategy"],
            children[1]["spec"]["updateStrategy"]);
}

TEST_F(DriftRepair, GivesRenamedContainersTheirNamesBack) {
  Json child = web("d").set({"spec", "template", "spec", "initContainers"},
                            yaml("[{name: setup, image: tool, env: [{name: E, value: ''}]}]"));
  run({child});
  const Json wanted = get(kDeployment, "d")["spec"];
  edit(kDeployment, "d", R"([
      {"op": "replace", "path": "/spec/template/spec/containers/0/name", "value": "x"},
      {"op": "remove", "path": "/spec/template/spec/containers/0/env/0"},
      {"op": "replace", "path": "/spec/template/spec/initContainers/0/name", "value": "y"}])");
  EXPECT_THAT(run({child}).changed, ElementsAre("d"));
  EXPECT_EQ(get(kDeployment, "d")["spec"], wanted);
  EXPECT_EQ(run({child}).writes, 0);

  child.erase({"spec", "template", "spec", "initContainers"});
  run({child});
  EXPECT_FALSE(get(kDeployment, "d")["spec"]["template"]["spec"].contains("initContainers"));
}

TEST_F(DriftRepair, TakesNoContainerOfAnotherWriterForARenamedOne) {
  const auto with = [](std::string_view containers) {
    return web("d").set({"spec", "template", "spec", "containers"}, yaml(containers));
  };
  const auto names = [&] {
    std::vector<std::string> found;
    const Object live = get(kDeployment, "d");
    for (const Json& container : live["spec"]["template"]["spec"]["containers"].items()) {
      found.push_back(container["name"].as_string());
    }
    return found;
  };
  run({with("[{name: ours, image: tool}]")});
  edit(kDeployment, "d", R"([{"op": "replace", "path": "/spec/template/spec/containers", "value":
      [{"name": "debug", "image": "tool", "args": ["sleep"]}, {"name": "proxy", "image": "proxy"}]}])");
  run({with("[{name: ours, image: tool}]")});
  EXPECT_THAT(names(), UnorderedElementsAre("ours", "debug", "proxy"));

  run({with("[{name: ours, image: tool}, {name: new, image: proxy}]")});
  EXPECT_THAT(names(), UnorderedElementsAre("ours", "new", "debug", "proxy"));
}

}  // namespace
}  // namespace rootward::testing::restart
