// A kind's way from one version to the next, on the real API server.
#include <gmock/gmock.h>

#include "tests/sdk/running.hpp"
#include "tests/sdk/versioned_kinds.hpp"
#include "versions/definitions.hpp"

namespace rootward::testing::pools {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

constexpr int kBusyPools = 3;
constexpr int kAllPools = 8;  // the rest are written again only by the migration
constexpr const char* kPoolCrd = "pools.tests.rootward.io";
const Kind kCrdKind("apiextensions.k8s.io/v1", "CustomResourceDefinition");

// Lists the pools, and adds one to a field of each busy one in turn.
class Traffic {
 public:
  Traffic(const Client& client, const std::string& ns, const Kind& kind, const std::string& field)
      : thread_([=, this](const std::stop_token& stop) {
          for (int turn = 0; !stop.stop_requested(); ++turn) {
            try {
              client.list(kind, [](const Object&) {}, {.ns = ns});
              Object pool = client.get(kind, {ns, "p" + std::to_string(turn % kBusyPools)}).value();
              pool.set({"spec", field}, pool["spec"][field].as_int() + 1);
              client.replace(pool);
              ++writes_;
            } catch (const Error& error) {
              EXPECT_EQ(error.code(), ErrorCode::Conflict) << error.what();
            }
            std::this_thread::sleep_for(20ms);  // paces it
          }
        }) {}

  bool goes_on() const {
    return eventually([this, before = writes_.load()] { return writes_ >= before + kBusyPools; });
  }
  int finish() {
    thread_ = {};
    return writes_;
  }

 private:
  std::atomic<int> writes_ = 0;
  std::jthread thread_;
};

class Versioned : public OperatorTest {
 protected:
  Versioned() {
    const std::string address = "127.0.0.1:" + std::to_string(free_port());
    wanted.webhooks = {.bind_address = address,
                       .url = "https://" + address,
                       .certificates = {.propagation = 1s},
                       .recheck = 1s};
    detail::Settings settings;
    detail::add_versions(settings, two_versions<V1>());
    const detail::Right right = detail::conversion_rights(settings).at(0);
    const std::vector<std::string> verbs{"get", "list", "watch", "create", "patch"};
    const Rights rights{
        .rules = {{{""}, {"secrets"}, verbs, {"tester-webhook"}},
                  {{"tests.rootward.io"}, {"pools", "pools/status"}, verbs}},
        .cluster_rules = {{{right.group}, {right.resource}, right.verbs, {right.name}}}};
    wanted.connection.kubeconfig = cluster.service_account(key("tester"), rights).kubeconfig();
  }
  ~Versioned() override {
    client.patch(kCrdKind, {"", kPoolCrd}, no_conversion);
    client.remove(kCrdKind, {"", kPoolCrd});
    EXPECT_EVENTUALLY(!client.get(kCrdKind, {"", kPoolCrd}));
  }

  // As an installer would: a conflict with the operator's fields is an error.
  void install(const Versions& versions) const {
    client.apply(versions.crd(wanted, ns), {.field_manager = "installer", .force = false});
  }
  Object definition() const { return client.get(kCrdKind, {"", kPoolCrd}).value(); }
  Json client_config() const {
    return definition()["spec"]["conversion"]["webhook"]["clientConfig"];
  }
  Object apply_pool(const Kind& kind, int number, const Json& spec) const {
    Json pool = named(kind, "p" + std::to_string(number));
    return client.apply(pool.set("spec", spec).set({"metadata", "namespace"}, ns),
                        {.field_manager = "user"});
  }
  RunResult migrate_command() const {
    return run({built_program("rootward"), "migrate", kPoolCrd, "--settle=1s", "--kubeconfig",
                cluster.kubeconfig()});
  }

  OperatorOptions wanted = options();
  const Json no_conversion = {
      {"spec", {{"conversion", {{"strategy", "None"}, {"webhook", nullptr}}}}}};
};

TEST_F(Versioned, AKindMovesToARenamedFieldUnderTrafficAndLosesNothing) {
  install(Versions::stored_as<V1>());
  ASSERT_EVENTUALLY(apply_pool(V1::type(), 0, {{"replicas", 0}}).generation() == 1);
  for (int i = 0; i < kAllPools; ++i) apply_pool(V1::type(), i, {{"replicas", i}, {"port", "80"}});
  Traffic old_clients(client, ns, V1::type(), "replicas");

  // Its own cache cannot fill before it converts.
  std::optional<Running> app(std::in_place, wanted, [](Operator& op) {
    op.convert(two_versions<V1>());
    op.reconcile<V2>([](const V2& pool, Context& context) {
      if (pool.name() == "p0") context.apply_status(PoolStatus{.seen = 1});
      return Next::on_change();
    });
  });
  install(two_versions<V1>());
  ASSERT_EVENTUALLY(client.get<V2>(key("p0")).value().status.seen == 1);
  for (const char* name : {"p1", "p7"}) {
    client.patch(V2::type(), key(name), {{"spec", {{"zone", "eu"}}}});
  }
  Traffic new_clients(client, ns, V2::type(), "size");

  // A field that an applier drops returns to its default, though another version has a manager.
  apply_pool(V1::type(), 7, {{"port", "80"}});
  EXPECT_EQ(client.get<V2>(key("p7")).value().spec.size, 1);
  apply_pool(V1::type(), 7, {{"replicas", 7}, {"port", "80"}});

  const Kind secrets("v1", "Secret");
  const Json first_bundle = client_config()["caBundle"];
  const Json first_certificate = get(secrets, "tester-webhook")["data"]["tls.crt"];
  client.patch(secrets, key("tester-webhook"),
               {{"metadata", {{"annotations", {{"rootward.io/rotate", "now"}}}}}});
  ASSERT_EVENTUALLY(get(secrets, "tester-webhook")["data"]["tls.crt"] != first_certificate);
  EXPECT_NE(client_config()["caBundle"], first_bundle);

  install(two_versions<V2>().deprecate<V1>());
  EXPECT_EQ(definition()["status"]["storedVersions"], Json::array({"v1", "v2"}));
  ASSERT_TRUE(old_clients.goes_on() && new_clients.goes_on());

  std::stop_source interruption;
  EXPECT_THROW(
      migrate(client.with_stop(interruption.get_token()), kPoolCrd,
              {.settle = 0s,
               .on_progress = [&](std::size_t, std::size_t) { interruption.request_stop(); }}),
      Error);
  EXPECT_EQ(definition()["status"]["storedVersions"].size(), 2U);
  const RunResult migrated = migrate_command();
  ASSERT_EQ(migrated.exit_code, 0) << migrated.err;
  EXPECT_THAT(migrated.out, HasSubstr("is stored as v2 (8 in all)"));
  EXPECT_EQ(definition()["status"]["storedVersions"], Json::array({"v2"}));
  ASSERT_TRUE(old_clients.goes_on() && new_clients.goes_on());

  int writes = old_clients.finish();
  install(two_versions<V2>().stop_serving<V1>());
  ASSERT_EQ(migrate_command().exit_code, 0);
  client.patch(kCrdKind, {"", kPoolCrd}, {{"spec", {{"versions", V2::crd()["spec"]["versions"]}}}});
  ASSERT_TRUE(new_clients.goes_on());
  writes += new_clients.finish();
  EXPECT_FALSE(app->failure());
  app.reset();
  client.patch(kCrdKind, {"", kPoolCrd}, no_conversion);
  install(Versions::stored_as<V2>());

  int added = 0;
  for (int i = 0; i < kAllPools; ++i) {
    const V2 pool = client.get<V2>(key("p" + std::to_string(i))).value();
    EXPECT_EQ(pool.spec.port, "80");
    EXPECT_EQ(pool.spec.zone, i == 1 || i == 7 ? "eu" : "");
    EXPECT_FALSE(pool.annotation("rootward.io/carried-fields"));
    added += pool.spec.size - i;
    if (i < kBusyPools) continue;
    EXPECT_EQ(pool.spec.size, i);
    EXPECT_EQ(pool.generation(), i == 7 ? 4 : 1);
  }
  EXPECT_EQ(added, writes);
  // Its applier wrote only v1, and still owns the port.
  EXPECT_EQ(apply_pool(V2::type(), 5, {{"size", 9}})["spec"], Json({{"size", 9}}));
}

TEST_F(Versioned, AnObjectThatCannotBeRewrittenKeepsItsVersionInTheDefinition) {
  install(Versions::stored_as<V1>());
  ASSERT_EVENTUALLY(apply_pool(V1::type(), 0, {{"replicas", 13}}).generation() == 1);
  apply_pool(V1::type(), 1, {{"replicas", 2}});
  wanted.connection.kubeconfig = cluster.kubeconfig();
  std::optional<Running> app(std::in_place, wanted, [](Operator& op) {
    op.convert(two_versions<V2>());
    op.validate<V2>([](const V2& pool, const admission::Request&) {
      return pool.spec.size == 13 ? admission::Decision::deny("unlucky")
                                  : admission::Decision::allow();
    });
  });
  install(two_versions<V2>());
  ASSERT_EVENTUALLY(migrate(client, kPoolCrd, {.dry_run = true}).failures.size() == 1 &&
                    client.get<V2>(key("p1")));

  const RunResult failed = migrate_command();
  EXPECT_EQ(failed.exit_code, 1);
  EXPECT_THAT(failed.err, HasSubstr(ns + "/p0: "));
  EXPECT_THAT(failed.err, HasSubstr("unlucky"));
  EXPECT_EQ(definition()["status"]["storedVersions"], Json::array({"v1", "v2"}));

  client.patch<V2>(key("p0"), {{"spec", {{"size", 14}}}});
  EXPECT_TRUE(migrate(client, kPoolCrd, {.settle = 0s}).failures.empty());
  EXPECT_EQ(definition()["status"]["storedVersions"], Json::array({"v2"}));
  app.reset();
  admission::uninstall(client, "tester", {.ns = ns});
}

TEST_F(Versioned, AReplicaIsReadyBeforeItsCachesAndLeavesAnotherWebhookAlone) {
  OperatorOptions ours = wanted;
  wanted.webhooks.url = "https://127.0.0.1:" + std::to_string(free_port());
  install(two_versions<V1>());
  ASSERT_EVENTUALLY(apply_pool(V1::type(), 0, {{"replicas", 2}}).generation() == 1);
  const Json theirs = client_config();

  ours.health_probe_bind_address = "127.0.0.1:" + std::to_string(free_port());
  const Running app(ours, [](Operator& op) {
    op.convert(two_versions<V1>());
    op.reconcile<V2>([](const V2&, Context&) { return Next::on_change(); });
  });
  ASSERT_EVENTUALLY(http_get("http://" + ours.health_probe_bind_address + "/readyz").status == 200);
  EXPECT_EQ(client_config(), theirs);

  wanted.webhooks.url = ours.webhooks.url;
  install(two_versions<V1>());
  EXPECT_EVENTUALLY(client.get<V2>(key("p0")).value().spec.size == 2);
  client.remove<V1>(key("p0"));
}

}  // namespace
}  // namespace rootward::testing::pools
