// What the generated types send and read, without a server.
#include <gmock/gmock.h>

#include "rootward/k8s/apps.hpp"
#include "rootward/kube/object.hpp"
#include "tests/support/errors.hpp"

namespace rootward::testing {
namespace {

template <class T>
void expect_json(const T& value, std::string_view text) {
  EXPECT_EQ(k8s::to_json(value), Json::parse(text));
}

TEST(Types, OnlyWhatIsSetIsSent) {
  expect_json(k8s::Deployment{}, R"({"apiVersion": "apps/v1", "kind": "Deployment"})");
  expect_json(k8s::DeploymentSpec{.paused = false, .replicas = 0},
              R"({"paused": false, "replicas": 0})");
  expect_json(k8s::Container{.name = "", .args = {}}, R"({"name": "", "args": []})");
  expect_json(k8s::ObjectMeta{.labels = {}}, R"({"labels": {}})");
}

TEST(Types, AnEmptyStructDiffersFromAnAbsentOne) {
  expect_json(k8s::Volume{.emptyDir = {}}, R"({"emptyDir": {}})");
  k8s::Volume volume{.emptyDir = k8s::unset};
  expect_json(volume, "{}");
  volume.emptyDir = {};
  expect_json(volume, R"({"emptyDir": {}})");
  volume.emptyDir = k8s::unset;
  EXPECT_FALSE(k8s::is_set(volume.emptyDir));
  volume.emptyDir.medium = "Memory";
  expect_json(volume, R"({"emptyDir": {"medium": "Memory"}})");
}

TEST(Types, FieldsTakeStandardTypes) {
  struct Amount {
    operator Json() const { return "1Gi"; }
  };
  const std::optional<std::string> none;
  const char* const null = nullptr;
  const k8s::ContainerPort port{.containerPort = std::optional<std::uint16_t>(80)};
  expect_json(k8s::Container{.name = std::string_view("webs", 3),
                             .args = {"a", none, std::string("b")},
                             .command = std::vector<std::string>{"sh"},
                             .image = none,
                             .readinessProbe = {.tcpSocket = {.port = port.containerPort}},
                             .resources = {.limits = {{"cpu", 2}, {"memory", Amount{}}}},
                             .workingDir = null},
              R"({"name": "web", "args": ["a", "b"], "command": ["sh"],
          "readinessProbe": {"tcpSocket": {"port": 80}},
          "resources": {"limits": {"cpu": 2, "memory": "1Gi"}}})");
  expect_json(k8s::ObjectMeta{.namespace_ = "shop",
                              .annotations = {{"a", "b"}},
                              .finalizers = std::optional<std::vector<std::string>>(),
                              .labels = Labels{{"app", "web"}}},
              R"({"namespace": "shop", "annotations": {"a": "b"}, "labels": {"app": "web"}})");
}

TEST(Types, JsonCanStandInForAnyPart) {
  const Json spec = Json::parse(R"({"env": [{"name": "A", "new": 1}], "limits": {"cpu": "1"}})");
  k8s::Container container{.args = k8s::unset,
                           .command = k8s::raw(spec["missing"]),
                           .env = k8s::raw(spec["env"]),
                           .image = k8s::raw(spec["missing"]),
                           .lifecycle = k8s::raw(spec["missing"]),
                           .extra = {{"newer", true}}};
  container.resources.limits = k8s::raw(spec["limits"]);
  expect_json(container, R"({"env": [{"name": "A", "new": 1}], "newer": true,
                             "resources": {"limits": {"cpu": "1"}}})");
  EXPECT_EQ(refusal_of([&] { container.args = k8s::raw(spec["env"]); }),
            "k8s::raw(...)[0] must be a string");
  container.extra = 3;
  EXPECT_THAT(refusal_of([&] { k8s::to_json(container); }), ::testing::HasSubstr("an object"));
}

TEST(Types, CopiesAreIndependent) {
  k8s::PodSpec first{.containers = {{.name = "a"}}, .nodeSelector = {{"x", "1"}, {"y", "2"}}};
  k8s::PodSpec second = first;
  k8s::Container& container = second.containers[0];
  second.containers.push_back(container).name = "b";
  container.env.push_back({.name = "A"});
  second.nodeSelector.set("x", "3");
  EXPECT_TRUE(second.nodeSelector.erase("y"));
  expect_json(first, R"({"containers": [{"name": "a"}], "nodeSelector": {"x": "1", "y": "2"}})");
  expect_json(second, R"({"containers": [{"name": "a", "env": [{"name": "A"}]}, {"name": "b"}],
                          "nodeSelector": {"x": "3"}})");
  first.containers.erase(0);
  expect_json(first.containers, "[]");
}

TEST(Types, ReadingLosesNothing) {
  const Object object(Json::parse(R"({"apiVersion": "apps/v1", "kind": "Deployment", "new": [null],
    "metadata": {"name": "web", "labels": {"app": "web"}}, "status": {"replicas": 2},
    "spec": {"paused": false, "template": {"spec": {"containers": [{"name": "a", "args": []}],
             "volumes": [{"emptyDir": {}, "newer": {"a": 1}}]}}}})"));
  const auto read = k8s::Deployment::from(object);
  EXPECT_EQ(k8s::to_json(read), object);
  EXPECT_EQ(read.status.replicas.value(), 2);
  EXPECT_EQ(read.status.readyReplicas.value_or(-1), -1);
  EXPECT_TRUE(read.spec.paused == false);
  EXPECT_FALSE(read.spec.replicas == 0);
  EXPECT_FALSE(read.metadata.labels["other"].has_value());
  std::string seen;
  for (const auto& [key, value] : read.metadata.labels) seen += key + "=" + value.value();
  for (const k8s::Container& each : read.spec.template_.spec.containers) seen += each.name.value();
  EXPECT_EQ(seen, "app=weba");
  EXPECT_THAT(refusal_of([&] { read.spec.replicas.value(); }), ::testing::HasSubstr("value_or"));
  EXPECT_THAT(refusal_of([&] { read.status.conditions[0]; }), ::testing::HasSubstr("no item 0"));
}

TEST(Types, ReadingSaysWhatDoesNotFit) {
  const auto read = [](std::string_view text) {
    return refusal_of([&] { k8s::Pod::from(Json::parse(text)); });
  };
  EXPECT_EQ(read(R"({"spec": {"containers": [{}, {"ports": [{"containerPort": "80"}]}]}})"),
            "Pod.spec.containers[1].ports[0].containerPort must be an integer");
  EXPECT_EQ(read(R"({"metadata": {"labels": {"a": 1}}})"),
            R"(Pod.metadata.labels["a"] must be a string)");
  EXPECT_EQ(read(R"({"apiVersion": "v1", "kind": "Secret"})"),
            R"(cannot read "v1 Secret" as v1 Pod)");
  EXPECT_EQ(read("null"), "cannot read a value that is not an object as v1 Pod");
}

}  // namespace
}  // namespace rootward::testing
