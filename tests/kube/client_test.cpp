// The client, stores and the Event recorder, on the real API server.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/client_hooks.hpp"
#include "rootward/kube/detail/listing.hpp"
#include "rootward/kube/event_recorder.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/store.hpp"
#include "tests/support/cluster_test.hpp"
#include "tests/support/errors.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using kinds::kConfigMap;
using ::testing::AllOf;
using ::testing::HasSubstr;

class ClientTest : public ClusterTest {
 protected:
  Json map(std::string_view name, const Json& data = {}) const {
    return named(kConfigMap, name)
        .set({"metadata", "namespace"}, ns)
        .set({"metadata", "labels", "ours"}, "yes")
        .set("data", data);
  }

  std::vector<Object> events(std::string_view reason) const {
    std::vector<Object> found;
    client.list(kinds::kEvent, [&](const Object& event) { found.push_back(event); },
                {.field_selector = fmt::format("reason={}", reason)});
    return found;
  }
};

TEST_F(ClientTest, EachVerb) {
  EXPECT_FALSE(client.get(kConfigMap, key("a")));
  const Object first = client.create(map("a", {{"n", "1"}}));
  refusal_of([&] { client.create(map("a")); }, ErrorCode::AlreadyExists);

  EXPECT_EQ(client.patch(kConfigMap, key("a"), {{"data", {{"m", "2"}}}})["data"].size(), 2U);
  refusal_of([&] { client.replace(first); }, ErrorCode::Conflict);
  client.patch(kConfigMap, key("a"), Json::parse(R"([{"op": "remove", "path": "/data/m"}])"),
               {.type = PatchType::Json});
  client.replace(map("a"), {.dry_run = true});
  EXPECT_EQ((*client.get(kConfigMap, key("a")))["data"], first["data"]);

  const Object slim = *client.get(kConfigMap, key("a"), {.metadata_only = true});
  EXPECT_EQ(slim.kind(), kConfigMap);
  EXPECT_FALSE(slim.contains("data"));

  refusal_of([&] { client.remove(kConfigMap, key("a"), {.uid = "another"}); }, ErrorCode::Conflict);
  EXPECT_TRUE(client.remove(kConfigMap, key("a"), {.uid = first.uid()}));
  EXPECT_FALSE(client.remove(kConfigMap, key("a")));
  refusal_of([&] { client.patch(kConfigMap, key("a"), {}); }, ErrorCode::NotFound);
}

TEST_F(ClientTest, ApplyOwnsOnlyItsOwnFields) {
  client.apply(map("a", {{"mine", "1"}, {"dropped", "1"}}));
  client.apply(map("a", {{"theirs", "1"}}), {.field_manager = "other"});
  refusal_of([&] { client.apply(map("a", {{"theirs", "2"}}), {.force = false}); },
             ErrorCode::Conflict);
  EXPECT_EQ(client.apply(map("a", {{"mine", "2"}}))["data"],
            Json({{"mine", "2"}, {"theirs", "1"}}));
}

TEST_F(ClientTest, ListsComeInPagesWithTheirKindFilledIn) {
  for (const char* name : {"a", "b", "c", "d", "e"})
    client.create(map(name, {{"text", R"(]}"items":[{\)"}}));
  for (const bool metadata_only : {false, true}) {
    std::string names;
    const auto visit = [&](const Object& object) {
      names += object.kind() == kConfigMap ? object.name() : "?";
    };
    client.list(kConfigMap, visit,
                {.ns = ns,
                 .label_selector = "ours in (yes)",
                 .metadata_only = metadata_only,
                 .page_size = 2});
    client.list(kConfigMap, visit,
                {.ns = ns, .label_selector = "absent", .metadata_only = metadata_only});
    EXPECT_EQ(names, "abcde");
  }
}

TEST_F(ClientTest, PagesThatGrowListEverythingOnceInFewerRequests) {
  const std::string all = "abcdefghijklmnopqrst";
  for (const char name : all) client.create(map(std::string(1, name), {{"text", "x"}}));
  const Client counted = detail::with_own_connections(client);
  int requests = 0;
  detail::set_request_hooks(counted, {.before = [&requests] { ++requests; }});
  std::string names;
  detail::list_items(
      counted, kConfigMap, [&](const Item& item) { names += item.key().name; }, [] {},
      {.ns = ns, .label_selector = "ours", .page_size = 1}, detail::Pages::Growing);
  EXPECT_EQ(names, all);
  EXPECT_LT(requests, 20);
}

TEST(PageSize, IsBoundByBytesAndByTime) {
  EXPECT_EQ(detail::roomy_page_size(500, 1 << 20, 10ms, 30s), 8000);
  EXPECT_EQ(detail::roomy_page_size(500, 1 << 20, 1s, 30s), 1500);
  EXPECT_EQ(detail::roomy_page_size(500, 1 << 20, 1s, 8s), 500);
  EXPECT_EQ(detail::roomy_page_size(0, 0, 0s, 30s), 0);
}

TEST_F(ClientTest, AMegabyteThatReadsBackAsSixArrivesWhole) {
  const std::string text(1'000'000, '<');
  client.create(map("large", {{"text", text}}));
  EXPECT_EQ(list(kConfigMap, "ours").at(0)["data"]["text"].as_string().size(), text.size());
  refusal_of([&] { client.create(map("too-large", {{"text", std::string(4'000'000, 'x')}})); },
             ErrorCode::Invalid);

  // Between etcd's limit and the API server's. A ConfigMap has a lower one of its own.
  const Json rule{{"apiGroups", Json::array({std::string(1'800'000, 'x')})},
                  {"resources", Json::array({"pods"})},
                  {"verbs", Json::array({"get"})}};
  const Json role = named({"rbac.authorization.k8s.io/v1", "Role"}, "too-large")
                        .set({"metadata", "namespace"}, ns)
                        .set("rules", Json::array({rule}));
  EXPECT_THAT(refusal_of([&] { client.create(role); }, ErrorCode::ServerError),
              HasSubstr("too large (HTTP 500)"));
}

TEST_F(ClientTest, DiscoveryNeverGuessesAndFindsLateKinds) {
  for (const char* name :
       {"deploy", "Deployment", "deployments.apps", "deployments.v1.apps", "DEPLOY.apps"}) {
    EXPECT_EQ(client.find_resource_named(name).value().kind, kinds::kDeployment) << name;
  }
  EXPECT_EQ(client.find_resource_named("events").value().kind, kinds::kEvent);
  EXPECT_EQ(client.find_resource({"v1", "Endpoints"}).value().plural, "endpoints");
  EXPECT_EQ(client.find_resource({"apps/v1beta1", "Deployment"}).value().kind, kinds::kDeployment);
  EXPECT_FALSE(client.find_resource(kinds::kNode).value().namespaced);

  const Kind late("late.example.com/v1", "Late");
  EXPECT_FALSE(client.find_resource(late));
  EXPECT_THAT(refusal_of([&] { client.get(late, key("x")); }, ErrorCode::NotServed),
              HasSubstr("CustomResourceDefinition"));
  cluster.apply_object(crd(late));
  EXPECT_FALSE(client.get(late, key("x")));
  cluster.kubectl({"delete", "crd", "lates.late.example.com"});
  EXPECT_EVENTUALLY([&] {
    try {
      client.get(late, key("x"));
    } catch (const Error& error) {
      return error.code() == ErrorCode::NotServed && !client.find_resource(late);
    }
    return false;
  }());
}

TEST_F(ClientTest, ARefusalNamesARuleThatMendsIt) {
  const Account account = cluster.service_account(key("reader"));
  const Client reader = account.client();
  const auto list_all = [&](const std::string& where) {
    reader.list(kinds::kReplicaSet, [](const Object&) {}, {.ns = where});
  };
  EXPECT_THAT(
      refusal_of([&] { list_all(ns); }, ErrorCode::Forbidden),
      AllOf(HasSubstr(account.user()), HasSubstr("a Role in namespace \"" + ns),
            HasSubstr(
                R"({apiGroups: ["apps"], resources: ["replicasets"], verbs: ["list", "watch"]})")));
  EXPECT_THAT(refusal_of([&] { list_all(""); }, ErrorCode::Forbidden), HasSubstr("a ClusterRole"));
  EXPECT_THAT(refusal_of([&] { reader.read_log(key("web")); }, ErrorCode::Forbidden),
              HasSubstr(R"(resources: ["pods/log"], verbs: ["get"])"));

  cluster.grant(account, {.rules = {{{""}, {"configmaps"}, {"patch"}}}});
  EXPECT_THAT(refusal_of([&] { reader.apply(map("a")); }, ErrorCode::Forbidden),
              HasSubstr(R"(verbs: ["create", "patch"])"));
  cluster.grant(account, {.rules = {{{""}, {"configmaps"}, {"create"}}}});
  EXPECT_EQ(reader.apply(map("a")).name(), "a");
}

TEST_F(ClientTest, AnAdmissionRefusalIsNotMistakenForAMissingRule) {
  client.patch(
      {"v1", "Namespace"}, {"", ns},
      {{"metadata", {{"labels", {{"pod-security.kubernetes.io/enforce", "restricted"}}}}}});
  EXPECT_THAT(refusal_of([&] { client.create(pod("root").set({"metadata", "namespace"}, ns)); },
                         ErrorCode::Denied),
              AllOf(HasSubstr("violates PodSecurity"), ::testing::Not(HasSubstr("Add this rule"))));
}

TEST_F(ClientTest, ACertificateIsAsGoodAsAToken) {
  const Client user =
      cluster.certificate_user("carol", {.rules = {{{""}, {"configmaps"}, {"get"}}}, .ns = ns})
          .client();
  client.create(map("a"));
  EXPECT_TRUE(user.get(kConfigMap, key("a")));
}

TEST_F(ClientTest, ANameCannotReachAnotherPath) {
  EXPECT_THAT(refusal_of([&] { client.get(kConfigMap, key("../secrets")); }),
              HasSubstr("cannot be a name"));
  EXPECT_THAT(refusal_of([&] { client.remove(kConfigMap, key("")); }), HasSubstr("no name"));
  client.create(map("a"));
  EXPECT_FALSE(client.get(kConfigMap, key("a?b=c d#e")));
}

TEST_F(ClientTest, AStoppedClientSendsNothing) {
  const std::stop_source stop;
  const Client stoppable = client.with_stop(stop.get_token());
  stop.request_stop();
  refusal_of([&] { stoppable.create(map("a")); }, ErrorCode::Stopped);
  EXPECT_FALSE(exists(kConfigMap, "a"));
}

TEST_F(ClientTest, TheServersWarningsAreLoggedOnce) {
  std::atomic<int> warnings = 0;
  log::set_sink([&](const log::Record& record) {
    warnings += detail::contains(record.message, "unknown field \"oops\"");
  });
  client.create(map("a").set("oops", 1));
  client.create(map("b").set("oops", 1));
  log::set_sink({});
  EXPECT_EQ(warnings, 1);
}

TEST_F(ClientTest, AStoreKeepsProjectionsOfWhatMatches) {
  client.create(map("a", {{"n", "1"}}));
  const Store<std::string> store(
      client, kConfigMap, [](const Object& object) { return object["data"]["n"].as_string(); },
      {.ns = ns, .label_selector = "ours"});
  const auto content = [&] {
    std::string all;
    store.for_each([&](const Key& at, const std::string& value) { all += at.name + value; });
    return all;
  };
  ASSERT_EVENTUALLY(store.status().synced);
  EXPECT_EQ(store.get(key("a")), "1");
  client.create(map("unprojectable"));
  client.create(map("b", {{"n", "2"}}));
  client.patch(kConfigMap, key("a"), {{"data", {{"n", "3"}}}});
  EXPECT_EVENTUALLY_EQ(content(), std::string("a3b2"));
  client.patch(kConfigMap, key("a"), {{"metadata", {{"labels", nullptr}}}});
  client.remove(kConfigMap, key("b"));
  EXPECT_EVENTUALLY_EQ(store.size(), 0U);
}

TEST_F(ClientTest, AWatchOutlivesItsTokenThoughNewRequestsAreRefused) {
  const Account account = cluster.service_account(
      key("reader"), {.rules = {{{""}, {"configmaps"}, {"get", "list", "watch"}}}});
  const Client reader = account.client();
  std::atomic<int> opened = 0;
  std::atomic<int> puts = 0;
  const Watch watch(reader, kConfigMap,
                    {.put = [&](const Item&) { ++puts; }, .watching = [&] { ++opened; }},
                    {.ns = ns, .label_selector = "ours"});
  ASSERT_EVENTUALLY(opened > 0);

  client.remove({"v1", "ServiceAccount"}, key("reader"));
  // The server remembers a good token for ten seconds.
  const auto await_refusal = [&] {
    for (int i = 0; i < 600; ++i) {
      reader.get(kConfigMap, key("a"));
      std::this_thread::sleep_for(100ms);
    }
  };
  EXPECT_THAT(refusal_of(await_refusal, ErrorCode::Unauthorized), HasSubstr("Renew them"));
  client.create(map("a"));
  EXPECT_EVENTUALLY(puts == 1);
  EXPECT_TRUE(watch.status().current);
  EXPECT_EQ(opened, 1);
}

TEST_F(ClientTest, RepeatsAreCountedOnOneEventThatDescribeShows) {
  const Object subject = apply(deployment("web", {.replicas = 0}));
  const Event event{.subject = {subject.kind(), "web", subject.uid()},
                    .ns = ns,
                    .reason = "Repeated",
                    .message = "again"};
  const EventRecorder recorder(
      cluster.service_account(key("writer"), {.rules = {{{""}, {"events"}, {"create", "patch"}}}})
          .client());
  for (int i = 0; i < 3; ++i) recorder.record(event);
  ASSERT_TRUE(recorder.flush(1min));
  ASSERT_EQ(events("Repeated").size(), 1U);
  EXPECT_THAT(kubectl({"describe", "deployment", "web"}).out,
              ::testing::ContainsRegex("Repeated .*x3.* rootward +again"));

  client.remove(kinds::kEvent, events("Repeated")[0].key());  // as when it expires
  recorder.record(event);
  ASSERT_TRUE(recorder.flush(1min));
  EXPECT_EQ(events("Repeated").at(0)["count"], 4);
}

TEST_F(ClientTest, ANamedEventIsWrittenOnceAndALongOneIsCut) {
  const Object node = client.get(kinds::kNode, {"", "node-1"}).value();
  std::string message = "\x1b[2J";
  for (int i = 0; i < 1000; ++i) message += "é";
  for (int writer = 0; writer < 2; ++writer) {
    const EventRecorder recorder(client);
    recorder.record({.subject = {node.kind(), node.name(), node.uid()},
                     .ns = ns,
                     .reason = std::string(200, 'R'),
                     .message = message,
                     .name = "once"});
    ASSERT_TRUE(recorder.flush(1min));
  }
  const std::vector<Object> found = events(std::string(125, 'R') + "...");
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].ns(), "default") << "its subject is cluster-scoped";
  EXPECT_EQ(found[0]["count"], 1);
  EXPECT_THAT(found[0]["message"].as_string(),
              AllOf(::testing::StartsWith("\\x1b"), ::testing::EndsWith("é..."),
                    ::testing::SizeIs(::testing::Le(1024))));
}

TEST_F(ClientTest, AnEventsAnnotationsAndSubjectAreEscaped) {
  const EventRecorder recorder(client);
  recorder.record({.subject = {kConfigMap, "a\x1b[2J", "1"},
                   .ns = ns,
                   .reason = "Odd",
                   .annotations = {{"note", "b\n\x1b[2J"}},
                   .name = "told"});
  ASSERT_TRUE(recorder.flush(1min));
  const Object event = get(kinds::kEvent, "told");
  EXPECT_EQ(event.annotation("note"), "b\\n\\x1b[2J");
  EXPECT_EQ(event["involvedObject"]["name"].as_string(), "a\\x1b[2J");
}

TEST_F(ClientTest, ARecorderThatIsNoLongerEnabledWritesNothing) {
  const Object subject = client.create(map("a"));
  const EventRecorder recorder(client, {.enabled = [] { return false; }});
  recorder.record({.subject = {subject.kind(), "a", subject.uid()},
                   .ns = ns,
                   .reason = "Deposed",
                   .name = "late"});
  ASSERT_TRUE(recorder.flush(1min));
  EXPECT_TRUE(events("Deposed").empty());
}

TEST_F(ClientTest, Logs) {
  apply(pod("nowhere", {.image = images::kUnschedulable}));
  EXPECT_EQ(client.read_log(key("nowhere")), "");

  apply(pod("web", {.pod_annotations = {{annotations::kLog, "one\ntwo\nthree\n"}}}));
  ready_pods("app=web");
  EXPECT_EQ(client.read_log(key("web"), {.tail_lines = 2}), "two\nthree\n");
  EXPECT_EQ(client.read_log(key("web"), {.container = "main", .limit_bytes = 2}), "on");
  refusal_of([&] { client.read_log(key("web"), {.previous = true}); }, ErrorCode::Invalid);

  Json pair = pod("pair", {.image = images::kUnschedulable});
  Json second = pair["spec"]["containers"][0];
  pair.edit("spec").edit("containers").push_back(second.set("name", "second"));
  apply(pair);
  EXPECT_THAT(refusal_of([&] { client.read_log(key("pair")); }, ErrorCode::Invalid),
              HasSubstr("second"));

  apply(pod("lost", {.pod_spec = {{"nodeName", "no-such-node"}}}));
  refusal_of([&] { client.read_log(key("lost")); }, ErrorCode::NotFound);

  // Nothing listens where its kubelet should.
  Json node = named(kinds::kNode, "no-such-node").set("spec", {{"unschedulable", true}});
  node.set({"status", "addresses"},
           Json::array({{{"type", "InternalIP"}, {"address", "127.0.0.1"}}}))
      .set({"status", "daemonEndpoints", "kubeletEndpoint", "Port"}, free_port());
  client.create(node);
  refusal_of([&] { client.read_log(key("lost")); }, ErrorCode::ServerError);
  client.remove(kinds::kNode, {"", "no-such-node"});
  client.remove(kinds::kPod, key("lost"), {.grace_period = 0s});
}

TEST_F(ClientTest, ASubresourceTakesABodyOfItsOwnKind) {
  const Object token = client.create_subresource(
      {"v1", "ServiceAccount"}, key("default"), "token",
      {{"apiVersion", "authentication.k8s.io/v1"}, {"kind", "TokenRequest"}});
  EXPECT_THAT(detail::split(token["status"]["token"].as_string(), '.'), ::testing::SizeIs(3));
}

}  // namespace
}  // namespace rootward::testing
