// Each built-in kind on a real API server.
#include "rootward/k8s/apps.hpp"
#include "rootward/k8s/batch.hpp"
#include "rootward/k8s/networking.hpp"
#include "rootward/k8s/policy.hpp"
#include "rootward/k8s/rbac.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {
namespace {

// The server sends some fields as null, which reads as unset.
Json without_nulls(const Json& json) {
  if (json.empty()) return json;
  Json out = json.is_array() ? Json::array() : Json();
  for (const Json& item : json.items()) out.push_back(without_nulls(item));
  for (const auto& [key, value] : json.members()) {
    if (!value.is_null()) out.set(key, without_nulls(value));
  }
  return out;
}

class TypesOnCluster : public ClusterTest {
 protected:
  // The fields that a manager owns, two levels deep.
  static std::string owned_by(const Object& object, std::string_view manager) {
    std::string fields;
    for (const Json& entry : object["metadata"]["managedFields"].items()) {
      if (entry["manager"] != manager) continue;
      for (const auto& [key, children] : entry["fieldsV1"].members()) {
        fields += (fields.empty() ? "" : " ") + key.substr(2);
        for (const auto& child : children.members()) fields += "/" + child.key.substr(2);
      }
    }
    return fields;
  }

  template <class T>
  Object expect_owned(const T& value, std::string_view fields) const {
    Object stored = client.with_field_manager("typed").apply(value);
    EXPECT_EQ(stored.kind(), T::type());
    EXPECT_EQ(owned_by(stored, "typed"), fields) << T::type().name();
    EXPECT_EQ(k8s::to_json(T::from(stored)), without_nulls(stored));
    EXPECT_EQ(T::from(stored).metadata.uid.value(), stored.uid());
    return stored;
  }

  k8s::ObjectMeta named(std::string_view name) const { return {.name = name, .namespace_ = ns}; }

  const Labels labels = {{"app", "web"}};
  const k8s::LabelSelector selector = {.matchLabels = labels};
  const k8s::PodTemplateSpec pod = {
      .metadata = {.labels = labels},
      .spec = {.containers = {{.name = "main", .image = "rootward.test/healthy"}},
               .volumes = {{.name = "scratch", .emptyDir = {}}}}};
};

TEST_F(TypesOnCluster, Workloads) {
  const Object stored = expect_owned(
      k8s::Deployment{
          .metadata = named("a"),
          .spec = {.paused = false, .replicas = 0, .selector = selector, .template_ = pod}},
      "spec/paused/replicas/selector/template");
  EXPECT_EQ(stored["spec"]["replicas"], 0);
  EXPECT_EQ(stored["metadata"]["managedFields"][0]["fieldsV1"]["f:spec"]["f:template"]["f:spec"],
            Json::parse(R"({
    "f:containers": {"k:{\"name\":\"main\"}": {".": {}, "f:image": {}, "f:name": {}}},
    "f:volumes": {"k:{\"name\":\"scratch\"}": {".": {}, "f:emptyDir": {}, "f:name": {}}}})"));
  expect_owned(
      k8s::StatefulSet{.metadata = named("b"),
                       .spec = {.selector = selector, .serviceName = "b", .template_ = pod}},
      "spec/selector/serviceName/template");
  expect_owned(
      k8s::DaemonSet{.metadata = named("c"), .spec = {.selector = selector, .template_ = pod}},
      "spec/selector/template");
  expect_owned(
      k8s::ReplicaSet{.metadata = named("d"), .spec = {.selector = selector, .template_ = pod}},
      "spec/selector/template");
  expect_owned(k8s::Pod{.metadata = named("e"), .spec = pod.spec}, "spec/containers/volumes");

  k8s::JobSpec job{.suspend = true, .template_ = {.spec = pod.spec}};
  job.template_.spec.restartPolicy = "Never";
  expect_owned(k8s::Job{.metadata = named("f"), .spec = job}, "spec/suspend/template");
  expect_owned(k8s::CronJob{.metadata = named("g"),
                            .spec = {.jobTemplate = {.spec = job}, .schedule = "@yearly"}},
               "spec/jobTemplate/schedule");

  ASSERT_EVENTUALLY(k8s::StatefulSet::from(get(k8s::StatefulSet::type(), "b")).status.replicas ==
                    1);
}

TEST_F(TypesOnCluster, ConfigurationAndNetworking) {
  expect_owned(k8s::ConfigMap{.metadata = named("a"), .data = {{"empty", ""}}}, "data/empty");
  const Object secret = expect_owned(
      k8s::Secret{.metadata = named("a"), .data = {{"key", "YQ=="}}, .type_ = "example.com/key"},
      "data/key type");
  EXPECT_EQ(secret["type"], "example.com/key");
  expect_owned(k8s::PersistentVolumeClaim{.metadata = named("a"),
                                          .spec = {.accessModes = {"ReadWriteOnce"},
                                                   .resources = {.requests = {{"storage", "1Gi"}}},
                                                   .storageClassName = ""}},
               "spec/accessModes/resources/storageClassName");
  expect_owned(
      k8s::Service{.metadata = named("a"),
                   .spec = {.ports = {{.port = 80, .targetPort = "http"}}, .selector = labels}},
      "spec/ports/selector");
  expect_owned(
      k8s::Ingress{.metadata = named("a"),
                   .spec = {.defaultBackend = {.service = {.name = "a", .port = {.number = 80}}}}},
      "spec/defaultBackend");
  expect_owned(k8s::PodDisruptionBudget{.metadata = named("a"),
                                        .spec = {.maxUnavailable = 0, .selector = {}}},
               "spec/maxUnavailable/selector");
}

TEST_F(TypesOnCluster, Rbac) {
  const k8s::PolicyRule rule{.apiGroups = {""}, .resources = {"pods"}, .verbs = {"get"}};
  const k8s::Subject subject{.name = "a", .namespace_ = ns, .kind = "ServiceAccount"};
  const k8s::RoleRef role{
      .name = ns, .apiGroup = "rbac.authorization.k8s.io", .kind = "ClusterRole"};
  expect_owned(k8s::ServiceAccount{.metadata = named("a"), .automountServiceAccountToken = false},
               "automountServiceAccountToken");
  expect_owned(k8s::Role{.metadata = named("a"), .rules = {rule}}, "rules");
  expect_owned(k8s::ClusterRole{.metadata = {.name = ns}, .rules = {rule}}, "rules");
  expect_owned(k8s::RoleBinding{.metadata = named("a"), .roleRef = role, .subjects = {subject}},
               "roleRef subjects");
  expect_owned(
      k8s::ClusterRoleBinding{.metadata = {.name = ns}, .roleRef = role, .subjects = {subject}},
      "roleRef subjects");
}

}  // namespace
}  // namespace rootward::testing
