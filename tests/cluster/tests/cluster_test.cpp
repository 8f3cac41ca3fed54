// The control plane: applying, accounts and faults.
#include "tests/support/cluster_test.hpp"

#include <gmock/gmock.h>

namespace rootward::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using namespace std::chrono_literals;

using ControlPlaneTest = ClusterTest;

bool may_read(const Account& account, const Kind& kind, const Key& key) {
  try {
    account.client().get(kind, key);
    return true;
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::Forbidden) << error.what();
    return false;
  }
}

TEST_F(ControlPlaneTest, ANewKindIsServedAndCollected) {
  const Kind widget("harness.example.com/v1", "Widget");
  const auto applied = cluster.apply(
      "---\n" + crd(widget).dump() +
          "\n---\napiVersion: harness.example.com/v1\nkind: Widget\nmetadata: {name: root}\n",
      ns);
  ASSERT_EQ(applied.size(), 2U);
  EXPECT_EQ(applied[1].key(), key("root"));
  apply(owned_by(named(kinds::kConfigMap, "owned"), applied[1]));
  client.remove(widget, key("root"));
  EXPECT_EVENTUALLY(!exists(kinds::kConfigMap, "owned"));
}

TEST_F(ControlPlaneTest, RightsHoldAsSoonAsTheyAreGivenOrTaken) {
  const auto account =
      cluster.service_account(key("reader"), {.rules = {{{""}, {"pods"}, {"get"}, {"one"}}}});
  EXPECT_EQ(account.client().default_namespace(), ns);
  EXPECT_TRUE(may_read(account, kinds::kPod, key("one")));
  EXPECT_FALSE(may_read(account, kinds::kPod, key("two")));
  EXPECT_FALSE(may_read(account, kinds::kPod, {"default", "one"}));

  cluster.grant(account, {.cluster_rules = {{{""}, {"nodes", "pods"}, {"get", "list"}}}});
  EXPECT_TRUE(may_read(account, kinds::kPod, {"default", "two"}));
  cluster.revoke_all(account);
  EXPECT_FALSE(may_read(account, kinds::kPod, key("one")));
}

TEST_F(ControlPlaneTest, ACertificateNamesItsUser) {
  const auto user =
      cluster.certificate_user("ada", {.rules = {{{""}, {"pods"}, {"get"}}}, .ns = ns});
  EXPECT_TRUE(may_read(user, kinds::kPod, key("one")));
  EXPECT_FALSE(may_read(user, kinds::kService, key("one")));
  EXPECT_THAT(kubectl({"--kubeconfig", user.kubeconfig(), "auth", "whoami"}).out, HasSubstr("ada"));
}

TEST(ClusterStart, AFailureShowsTheLog) {
  EXPECT_THAT([] { const Cluster cluster({.api_server_flags = {"--no-such-flag"}}); },
              ThrowsMessage<Error>(AllOf(HasSubstr("kube-apiserver exited"),
                                         HasSubstr("unknown flag: --no-such-flag"))));
}

TEST(ClusterFaults, FreezeKillCompactAndRecover) {
  Cluster cluster({.nodes = 1, .pod_events = false});
  const auto& client = cluster.client();
  const auto marker = cluster.apply_object(named(kinds::kConfigMap, "marker"));
  const auto read = [&] { client.with_timeout(300ms).get(marker.kind(), marker.key()); };

  cluster.freeze_api_server();
  EXPECT_THROW(read(), Error);
  cluster.thaw_api_server();
  EXPECT_TRUE(client.get(marker.kind(), marker.key()));

  cluster.kill_api_server();
  EXPECT_THROW(read(), Error);
  cluster.compact_etcd();
  cluster.start_api_server();
  const auto old =
      cluster.kubectl({"get", "--raw",
                       "/api/v1/configmaps?resourceVersionMatch=Exact&resourceVersion=" +
                           marker.resource_version()});
  EXPECT_THAT(old.err, HasSubstr("too old"));

  cluster.apply_object(deployment("web"));
  EXPECT_EVENTUALLY(
      client.get(kinds::kDeployment, {"default", "web"}).value()["status"]["readyReplicas"] == 1);
  EXPECT_EQ(
      cluster.kubectl({"get", "events", "--field-selector=involvedObject.kind=Pod", "-oname"}).out,
      "");
}

}  // namespace
}  // namespace rootward::testing
