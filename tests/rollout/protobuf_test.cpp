// Both decoders against the real API server: every field number, digests, errors and fallback.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <atomic>
#include <map>

#include "index/object_index.hpp"
#include "kinds/event.hpp"
#include "kinds/registry.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/field_table.hpp"
#include "rootward/kube/detail/listing.hpp"
#include "rootward/metrics/detail/gauges.hpp"
#include "rootward/metrics/endpoint.hpp"
#include "rootward/rollout/detail/cache_view.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {
namespace {

namespace model = rollout::detail;
using detail::ItemAccess;
using detail::with_protobuf;
using ::testing::HasSubstr;

// Only what the tests write changes here, so two lists see the same objects.
Cluster& still_cluster() {
  static Cluster cluster({.controllers = false, .nodes = 0});
  return cluster;
}

// Digests compare within one encoding only, except those of ControllerRevisions.
model::Projection comparable(const Item& item) {
  model::Projection projection = model::project(item);
  if (auto* workload = std::get_if<model::Workload>(&projection.value)) {
    EXPECT_NE(std::exchange(workload->template_digest, 0), 0U);
  } else if (projection.type == &model::replica_set_kind()) {
    EXPECT_NE(std::exchange(std::get<model::Revision>(projection.value).template_digest, 0), 0U);
  }
  return projection;
}

template <class Read>
auto read_all(const Client& client, const Kind& kind, const std::string& ns, bool protobuf,
              const Read& read) {
  std::map<std::string, decltype(read(std::declval<Item>()))> all;
  const auto visit = [&](const Item& item) {
    EXPECT_EQ(ItemAccess::is_protobuf(item), protobuf);
    all.emplace(fmt::format("{}@{}", item.key().text(), item.resource_version()), read(item));
  };
  detail::list_items(protobuf ? with_protobuf(client) : client, kind, visit, [] {},
                     {.ns = ns, .page_size = 2});
  return all;
}

class Protobuf : public ::testing::Test {
 protected:
  Protobuf() {
    client.create(Object(named({"v1", "Namespace"}, ns)));
    create(named({"v1", "ServiceAccount"}, "default"));
  }

  Object create(const Json& manifest, std::string_view status = "") const {
    Object object(manifest);
    object.set({"metadata", "namespace"}, ns);
    object = client.create(object);
    if (status.empty()) return object;
    object.set("status", Json::parse(status));
    return client.replace(object, {.subresource = "status"});
  }

  void expect_same_projections(const Kind& kind, std::size_t count) const {
    const auto json = read_all(client, kind, ns, false, comparable);
    const auto protobuf = read_all(client, kind, ns, true, comparable);
    ASSERT_EQ(json.size(), count);
    ASSERT_EQ(protobuf.size(), count);
    for (const auto& [name, one] : json) {
      const model::Projection& other = protobuf.at(name);
      EXPECT_NE(one.value.index(), 0U) << name;
      EXPECT_TRUE(std::tie(one.uid, one.owner, one.ns, one.value) ==
                  std::tie(other.uid, other.owner, other.ns, other.value))
          << name;
    }
  }

  // Of a new Deployment or ReplicaSet, as protobuf gives it.
  std::uint64_t digest_of(const Json& manifest) const {
    const Object made = create(manifest);
    const auto all = read_all(client, made.kind(), ns, true, model::project_workload);
    return all.at(fmt::format("{}@{}", made.key().text(), made.resource_version())).template_digest;
  }

  static inline int made_namespaces = 0;
  const Client& client = still_cluster().client();
  const std::string ns = fmt::format("protobuf-{}", ++made_namespaces);
};

// Every number differs from its neighbours, so that a wrong field shows.
TEST_F(Protobuf, ProjectsDeploymentsAndReplicaSetsAsJsonDoes) {
  Json full = deployment("full", {.replicas = 11, .spec = Json::parse(R"({"paused": true,
    "strategy": {"type": "Recreate"}, "minReadySeconds": 12, "progressDeadlineSeconds": 13})")});
  full.set({"metadata", "labels"}, {{"team", "a"}, {"empty", ""}});
  full.set({"metadata", "annotations"}, {{"rootward.io/timeout", "7m"}});
  full.set({"metadata", "finalizers"}, Json::array({"rootward.test/hold"}));
  const Object owner = create(full, R"({"observedGeneration": 1, "replicas": 9,
    "updatedReplicas": 8, "readyReplicas": 7, "availableReplicas": 6, "conditions": [
    {"type": "Progressing", "status": "False", "reason": "ReplicaSetCreateError", "message": "é",
     "lastUpdateTime": "2025-01-02T03:04:05Z", "lastTransitionTime": "2025-01-01T00:00:01Z"}]})");
  client.remove(owner.kind(), owner.key());
  create(deployment("zero", {.replicas = 0}));
  create(deployment("seen"), R"({"observedGeneration": 1})");
  expect_same_projections(kinds::kDeployment, 3);

  const std::string_view status = R"({"observedGeneration": 1, "replicas": 9, "readyReplicas": 7,
    "availableReplicas": 6, "conditions": [{"type": "ReplicaFailure", "status": "True",
    "reason": "FailedCreate", "message": "denied", "lastTransitionTime": "2025-01-01T00:00:01Z"}]})";
  Json revision = owned_by(replica_set("revision"), owner);
  revision.set({"metadata", "annotations"}, {{"deployment.kubernetes.io/revision", "4"}});
  create(revision, status);
  create(owned_by(replica_set("alone", {.replicas = 11, .spec = {{"minReadySeconds", 12}}}),
                  create(named(kinds::kConfigMap, "owner"))),
         status);
  expect_same_projections(kinds::kReplicaSet, 2);
}

TEST_F(Protobuf, ProjectsStatefulSetsDaemonSetsAndTheirRevisionsAsJsonDoes) {
  const Object owner = create(stateful_set("full", {.replicas = 11, .spec = Json::parse(R"({
    "podManagementPolicy": "Parallel", "minReadySeconds": 12, "ordinals": {"start": 13},
    "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": 3}}})")}),
                              R"({"observedGeneration": 1, "replicas": 9, "readyReplicas": 8,
    "currentReplicas": 4, "updatedReplicas": 5, "availableReplicas": 7, "currentRevision": "a",
    "updateRevision": "b"})");
  const Json on_delete = {{"updateStrategy", {{"type", "OnDelete"}}}, {"minReadySeconds", 12}};
  create(stateful_set("manual", {.spec = on_delete}),
         R"({"replicas": 2, "currentReplicas": 2, "currentRevision": "a", "updateRevision": "a"})");
  expect_same_projections(kinds::kStatefulSet, 2);

  create(daemon_set("full", {.spec = on_delete}), R"({"observedGeneration": 1,
    "currentNumberScheduled": 9, "desiredNumberScheduled": 11, "numberReady": 8,
    "updatedNumberScheduled": 5, "numberAvailable": 7, "numberMisscheduled": 2})");
  expect_same_projections(kinds::kDaemonSet, 1);

  const Kind& kind = model::controller_revision_kind().kind;
  Json revision = owned_by(named(kind, "full-b"), owner);
  revision.set("revision", 6).set({"data", "spec", "template"}, owner["spec"]["template"]);
  create(revision);
  expect_same_projections(kind, 1);
}

TEST_F(Protobuf, ProjectsJobsAsJsonDoes) {
  const model::TrackedKind& type = *model::find_judged_kind({"batch/v1", "Job"});
  const auto add = [&](std::string_view name, std::string_view spec, std::string_view status) {
    const Json pods = pod_template(name, {.pod_spec = {{"restartPolicy", "Never"}}});
    create(named(type.kind, name).set("spec", Json::parse(spec).set("template", pods)), status);
  };
  add("held", R"({"suspend": true})", "");
  add("running", R"({"parallelism": 7, "completions": 20, "completionMode": "Indexed",
    "backoffLimitPerIndex": 1})",
      R"({"active": 4, "succeeded": 5, "failed": 6, "ready": 3, "failedIndexes": "8,9"})");
  add("failing", "{}", R"({"conditions": [{"type": "FailureTarget", "status": "True",
    "reason": "PodFailurePolicy", "message": "why", "lastProbeTime": "2025-01-01T00:00:01Z",
    "lastTransitionTime": "2025-01-01T00:00:02Z"}]})");
  const auto read = [&](const Item& item) {
    return std::get<model::Workload>(type.project(type, item, {}).value);
  };
  const auto json = read_all(client, type.kind, ns, false, read);
  EXPECT_TRUE(read_all(client, type.kind, ns, true, read) == json);
  std::vector<std::string> messages;
  for (const auto& [name, job] : json) messages.push_back(job.reading->message);
  EXPECT_THAT(messages, ::testing::ElementsAre(
                            HasSubstr("PodFailurePolicy: why"), HasSubstr("suspended"),
                            "5 of 20 Pods succeeded, 4 active, 6 failed; failed indexes: 8,9"));
}

TEST_F(Protobuf, ProjectsPodsAsJsonDoes) {
  const Object owner = create(daemon_set("owner"));
  const auto add = [&](std::string_view name, std::string_view status,
                       const WorkloadOptions& options = {.image = images::kCrashingInit}) {
    Json manifest = owned_by(pod(name, options), owner);
    manifest.set({"metadata", "labels"},
                 {{"controller-revision-hash", "abc"}, {"pod-template-generation", "3"}});
    create(manifest, status);
  };
  add("new", "");
  add("ended", R"({"phase": "Failed"})");
  add("unplaced", R"({"conditions": [{"type": "PodScheduled", "status": "False",
    "reason": "Unschedulable", "message": "no room", "lastProbeTime": "2025-01-01T00:00:01Z",
    "lastTransitionTime": "2025-01-01T00:00:02Z"}]})");
  add("crashing", R"({"initContainerStatuses": [{"name": "init", "restartCount": 4,
    "state": {"waiting": {"reason": "CrashLoopBackOff", "message": "back-off"}},
    "lastState": {"terminated": {"exitCode": -3, "reason": "StartError", "message": "no such file",
    "startedAt": "2025-01-01T00:00:01Z", "finishedAt": "2025-01-01T00:00:09Z"}}}]})");
  add("running", R"({"initContainerStatuses": [{"name": "init", "ready": true}],
    "containerStatuses": [{"name": "main",
    "state": {"running": {"startedAt": "2025-01-01T00:00:03Z"}}}]})");
  add("rejected", R"({"phase": "Failed", "reason": "SysctlForbidden", "message": "no"})");
  add("gated", "", {.pod_spec = Json::parse(R"({"schedulingGates": [{"name": "a.io/b"}]})")});
  add("bare", R"({"conditions": [{"type": "Ready", "status": "True"}]})",
      {.readiness_probe = false});
  add("balanced", R"({"containerStatuses": [{"name": "main", "ready": true}]})",
      {.pod_spec =
           Json::parse(R"({"nodeName": "n", "readinessGates": [{"conditionType": "a.io/c"}]})")});
  const Json probe = Json::parse(R"({"tcpSocket": {"port": 1}, "initialDelaySeconds": 2,
    "timeoutSeconds": 7, "periodSeconds": 5, "failureThreshold": 11})");
  for (const bool started : {false, true}) {
    add(fmt::format("starting-{}", started ? 'a' : 'b'),
        fmt::format(
            R"({{"containerStatuses": [{{"name": "main", "started": {}, "state": {{"running": {{"startedAt": "2025-01-01T00:00:03Z"}}}}}}]}})",
            started ? "true" : "false"),
        {.container = {{"startupProbe", probe}}});
  }
  add("killed", R"({"containerStatuses": [{"name": "main", "state": {"terminated": {"exitCode": 137,
    "startedAt": "2025-01-01T00:00:00Z", "finishedAt": "2025-01-01T00:02:30Z"}}}]})",
      {.container = {{"livenessProbe", probe}},
       .pod_spec = {{"terminationGracePeriodSeconds", 90}}});
  add("sidecar", R"({"initContainerStatuses": [{"name": "init", "state": {"running": {}}}]})",
      {.pod_spec = Json::parse(
           R"({"initContainers": [{"name": "init", "image": "a", "restartPolicy": "Always"}]})")});
  expect_same_projections(kinds::kPod, 13);
}

TEST_F(Protobuf, ReadsEventsAsJsonDoes) {
  const auto add = [&](std::string_view name, std::string_view fields) {
    Json event = named(kinds::kEvent, name);
    event.set("involvedObject", {{"namespace", ns},
                                 {"name", "web-0"},
                                 {"uid", "its-uid"},
                                 {"kind", "Pod"},
                                 {"fieldPath", "spec.containers{main}"}});
    event.set("reason", "Failed").set("message", "why").set("type", "Warning");
    event.set("reportingComponent", "test").set("reportingInstance", "one").set("action", "Try");
    const Json more = Json::parse(fields);
    for (const auto& [key, value] : more.members()) event.set(key, value);
    create(event);
  };
  add("timeless", "{}");
  add("old",
      R"({"firstTimestamp": "2025-01-01T00:00:01Z", "lastTimestamp": "2025-01-01T00:00:02Z",
    "count": 7})");
  add("new", R"({"eventTime": "2025-01-01T00:00:03.123456Z"})");
  add("series", R"({"eventTime": "2025-01-01T00:00:03.000000Z",
    "series": {"count": 2, "lastObservedTime": "2025-01-01T00:00:04.654321Z"}})");
  const auto read = [](const Item& item) {
    const model::DecodedEvent seen = model::read_event(item);
    return fmt::format("{}{}{}{}{}{}{}{}{}{}", seen.id, seen.subject.text(), seen.subject_name,
                       seen.warning ? '!' : '.', seen.subject_kind, seen.cached.text(),
                       seen.cached.about, seen.cached.count, format_time(seen.cached.first.time()),
                       format_micro_time(seen.time));
  };
  const auto json = read_all(client, kinds::kEvent, ns, false, read);
  EXPECT_EQ(json.size(), 4U);
  EXPECT_EQ(read_all(client, kinds::kEvent, ns, true, read), json);
}

// A quantity in every place where a template can hold one.
WorkloadOptions with_amounts(std::string_view amount, std::string_view divisor) {
  const Json resources = {{"limits", {{"memory", amount}}}, {"requests", {{"memory", amount}}}};
  const Json field = {
      {"containerName", "main"}, {"resource", "limits.memory"}, {"divisor", divisor}};
  const Json files = {{"items", Json::array({{{"path", "p"}, {"resourceFieldRef", field}}})}};
  const Json claim = {{"accessModes", Json::array({"ReadWriteOnce"})},
                      {"resources", {{"requests", {{"storage", amount}}}}}};
  const Json variable = {{"name", "A"}, {"valueFrom", {{"resourceFieldRef", field}}}};
  return {.labels = {{"app", "web"}},
          .container = {{"resources", resources}, {"env", Json::array({variable})}},
          .pod_spec = {
              {"overhead", {{"memory", amount}}},
              {"resources", resources},
              {"initContainers",
               Json::array({{{"name", "init"}, {"image", "init"}, {"resources", resources}}})},
              {"volumes",
               Json::array({{{"name", "a"}, {"emptyDir", {{"sizeLimit", amount}}}},
                            {{"name", "b"}, {"downwardAPI", files}},
                            {{"name", "c"},
                             {"projected", {{"sources", Json::array({{{"downwardAPI", files}}})}}}},
                            {{"name", "d"},
                             {"ephemeral", {{"volumeClaimTemplate", {{"spec", claim}}}}}}})}}};
}

TEST_F(Protobuf, ADigestIgnoresOnlyWhatTheDeploymentControllerDoes) {
  const std::uint64_t digest = digest_of(deployment("web", with_amounts("1Gi", "1k")));
  WorkloadOptions same = with_amounts("1073741824", "1000");
  same.labels["pod-template-hash"] = "abc";
  EXPECT_EQ(digest_of(replica_set("same", same)), digest);

  std::vector<WorkloadOptions> others(6, same);
  others[0] = with_amounts("1G", "1k");
  others[1] = with_amounts("1Gi", "1Ki");
  others[2].labels["tier"] = "front";
  others[3].pod_annotations["pod-template-hash"] = "abc";
  others[4].pod_spec.set("automountServiceAccountToken", false);
  others[5].container.set("securityContext", Json());
  for (std::size_t i = 0; i < others.size(); ++i) {
    EXPECT_NE(digest_of(replica_set(fmt::format("other-{}", i), others[i])), digest) << i;
  }
}

TEST_F(Protobuf, RefusalsReadAsTheyDoInJson) {
  const auto failure = [](const Client& reader, const ListOptions& options) -> std::string {
    try {
      return detail::list_items(reader, kinds::kPod, [](const Item&) {}, [] {}, options);
    } catch (const Error& error) {
      return fmt::format("{}{}{}", static_cast<int>(error.code()), error.reason(), error.what());
    }
  };
  const Client stranger = still_cluster().service_account({ns, "stranger"}).client();
  EXPECT_THAT(failure(with_protobuf(stranger), {}), HasSubstr("may not list pods"));
  EXPECT_EQ(failure(with_protobuf(stranger), {}), failure(stranger, {}));
  const ListOptions wrong{.field_selector = "no.such=field"};
  EXPECT_THAT(failure(with_protobuf(client), wrong), HasSubstr("not supported"));
  EXPECT_EQ(failure(with_protobuf(client), wrong), failure(client, wrong));
}

TEST_F(Protobuf, AWatchTakesWhicheverEncodingItsKindHas) {
  const Kind custom("rootward.test/v1", "Widget");
  still_cluster().apply_object(crd(custom));
  for (const Kind& kind : {kinds::kConfigMap, custom}) {
    std::atomic<int> seen = 0;
    const auto count = [&](const Item& item) {
      if (item.key().ns == ns && ItemAccess::is_protobuf(item) == (kind != custom)) ++seen;
    };
    create(named(kind, "listed"));
    const Watch watch(with_protobuf(client), kind, {.put = count, .erase = count},
                      {.ns = ns, .handlers_sweep = true});
    ASSERT_EVENTUALLY(watch.status().synced);
    Json large = named(kind, "watched");
    client.remove(kind, create(large.set({"data", "a"}, std::string(200'000, 'x'))).key());
    EXPECT_EVENTUALLY_EQ(seen.load(), 3) << kind.name();
  }
}

// The server reports this one inside the watch, in a frame.
TEST(ProtobufWatch, ListsAgainWhenItsPlaceHasExpired) {
  Cluster cluster({.controllers = false, .nodes = 0});
  std::atomic<bool> expired = false;
  std::atomic<int> lists = 0;
  const auto failed = [&](const Error& error) {
    if (error.code() == ErrorCode::Expired) expired = true;
  };
  const Watch watch(with_protobuf(cluster.client()), kinds::kPod,
                    {.list_finished = [&] { ++lists; }, .failed = failed}, {.quiet = true});
  ASSERT_EVENTUALLY(watch.status().synced);
  cluster.kill_api_server();
  cluster.compact_etcd();
  cluster.start_api_server();
  EXPECT_EVENTUALLY(expired && lists == 2);
}

// With the real controllers at work.
class BothEncodings : public ClusterTest {
 protected:
  std::vector<std::string> verdicts(bool protobuf) const {
    model::Index index;
    for (const model::TrackedKind* type : model::built_in_kinds()) {
      const Kind& kind = type->kind;
      for (auto& [name, projection] : read_all(
               client, kind, ns, protobuf, [](const Item& item) { return model::project(item); })) {
        index.put(std::move(projection));
      }
    }
    std::vector<std::string> all;
    index.each_workload([&](const model::Workload& workload) {
      const model::Judgement judged = model::judge(index.evidence(workload), began, {});
      all.push_back(fmt::format("{} {} {} {} {}", workload.key.name, to_string(judged.phase),
                                to_string(judged.reason), judged.message,
                                judged.revision ? judged.revision->name : "no revision"));
    });
    std::sort(all.begin(), all.end());
    return all;
  }

  const Time began = std::chrono::system_clock::now();
};

// The series that do not depend on when a tracker started.
std::vector<std::string> gauges(const metrics::Endpoint& endpoint) {
  const std::string text =
      http_get(fmt::format("http://127.0.0.1:{}/metrics", endpoint.port())).body;
  std::vector<std::string> lines;
  for (const std::string_view line : detail::split(text, '\n')) {
    const bool clocked = line.starts_with("rootward_rollout_completion_") ||
                         line.starts_with("rootward_rollout_start_");
    if (detail::contains(line, "workload=") && !clocked) lines.emplace_back(line);
  }
  std::sort(lines.begin(), lines.end());
  return lines;
}

TEST_F(BothEncodings, GiveTheSameVerdictsAndGaugesForEveryKind) {
  std::array<metrics::Endpoint, 2> endpoints{metrics::Endpoint({"127.0.0.1:0"}),
                                             metrics::Endpoint({"127.0.0.1:0"})};
  endpoints[0].add(metrics::rollout_gauges(rollout::Tracker(client, {.namespaces = {ns}})));
  endpoints[1].add(
      metrics::rollout_gauges(model::inspectable_tracker(client, {.namespaces = {ns}}, "any")));
  int made = 0;
  for (const auto make : {deployment, stateful_set, daemon_set, replica_set}) {
    apply(make(fmt::format("good-{}", ++made), {}));
    apply(make(fmt::format("bad-{}", made), {.image = images::kInvalid}));
  }
  const auto count = [](const std::vector<std::string>& lines, std::string_view part) {
    return std::count_if(lines.begin(), lines.end(),
                         [&](const std::string& line) { return detail::contains(line, part); });
  };
  ASSERT_EVENTUALLY_EQ(count(gauges(endpoints[0]), "phase=\"complete\""), 4);
  apply(deployment("good-1", {.image = images::kInvalid}));
  ASSERT_EVENTUALLY_EQ(count(gauges(endpoints[0]), "reason=\"InvalidImage\""), 5);

  EXPECT_EVENTUALLY(gauges(endpoints[0]) == gauges(endpoints[1]));
  EXPECT_EVENTUALLY(verdicts(true) == verdicts(false));
  EXPECT_EQ(count(verdicts(true), " failed "), 5);
  EXPECT_EQ(count(verdicts(true), "no revision"), 0);
}

}  // namespace
}  // namespace rootward::testing
