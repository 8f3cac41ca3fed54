// `rootward status` on the real control plane.
#include <gmock/gmock.h>

#include "tests/support/cluster_test.hpp"

namespace rootward::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class StatusLive : public ClusterTest {
 protected:
  // As the administrator in our namespace, unless there is an account.
  RunResult status(Arguments arguments) const {
    arguments.insert(arguments.begin(), {built_program("rootward"), "status", "--kubeconfig",
                                         account ? account->kubeconfig() : cluster.kubeconfig()});
    if (!account) arguments.insert(arguments.end(), {"-n", ns});
    return run(arguments);
  }

  // Each workload's name and reason, and then the exit code.
  std::string says(Arguments arguments) const {
    arguments.emplace_back("-ojson");
    const RunResult result = status(arguments);
    if (result.out.empty()) return result.err;
    const Json report = Json::parse(result.out);
    std::string text;
    for (const Json& item : report["items"].items()) {
      text += item["name"].as_string() + ":" + item["reason"].as_string() + " ";
    }
    return text + std::to_string(result.exit_code);
  }

  std::optional<Account> account;
};

TEST_F(StatusLive, JudgesEachKindAsItDoesFromKubectlsFiles) {
  EXPECT_EQ(says({}), "4");
  EXPECT_EQ(says({"deploy/web"}), "web:NotFound 4");
  const auto apply_all = [&](const char* image, const char* set_name) {
    apply(deployment("web", {.image = image, .replicas = 2}));
    apply(stateful_set("db", {.image = image, .replicas = 2}));
    apply(daemon_set("agent", {.image = image}));
    apply(replica_set(set_name, {.image = image}));
  };
  apply_all(images::kHealthy, "good");
  ASSERT_EVENTUALLY_EQ(says({}), "agent:RolledOut web:RolledOut good:RolledOut db:RolledOut 0");
  EXPECT_EQ(says({"rs"}), "good:RolledOut 0");
  const std::string revision = list(kinds::kReplicaSet, "app=web").at(0).name();
  EXPECT_EQ(says({"rs", revision}), revision + ":RolledOut 0");

  apply_all(images::kInvalid, "bad");
  ASSERT_EVENTUALLY_EQ(says({"ds/agent", "deployments.apps/web", "rs/bad", "sts/db"}),
                       "agent:InvalidImage web:InvalidImage bad:InvalidImage db:InvalidImage 1");
  for (const char* format : {"json", "yaml"}) {
    const auto from_file = [&] {
      const RunResult saved =
          kubectl({"get", "deploy,sts,ds,rs,controllerrevisions,pods,events", "-o", format});
      return run({built_program("rootward"), "status", "-f", "-"}, {.input = saved.out}).out;
    };
    const auto live = [&] { return status({}).out; };
    EXPECT_EVENTUALLY(from_file() == live()) << from_file() << live();
  }
}

TEST_F(StatusLive, TimesOutAndWarns) {
  apply(stateful_set("slow", {.image = images::kNeverReady})
            .set({"metadata", "annotations", "rootward.io/timeout"}, "1s"));
  WorkloadOptions manual{.spec = {{"updateStrategy", {{"type", "OnDelete"}}}}};
  apply(stateful_set("db", manual));
  ready_pods("app=db");
  manual.image += ":v2";
  apply(stateful_set("db", manual));
  ASSERT_EVENTUALLY_EQ(says({"sts", "db", "slow"}), "db:OnDelete slow:HardTimeout 3");
  const RunResult result = status({"sts/db"});
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.err, HasSubstr("warning: StatefulSet " + ns + "/db is not fully rolled out"));
}

TEST_F(StatusLive, SelectsByLabelInOneNamespaceOrAll) {
  const auto labelled = [&](const char* name) {
    return deployment(name, {.replicas = 0}).set({"metadata", "labels", "test"}, ns);
  };
  apply(labelled("here"));
  apply(deployment("plain", {.replicas = 0}));
  cluster.apply_object(labelled("there"), cluster.create_namespace("zz"));
  EXPECT_EVENTUALLY_EQ(says({"-l", "test=" + ns}), "here:NoPodsWanted 0");
  EXPECT_EVENTUALLY_EQ(says({"-A", "-l", "test=" + ns}), "here:NoPodsWanted there:NoPodsWanted 0");
  EXPECT_EQ(says({"-A", "deploy/there"}), "there:NoPodsWanted 0");
  EXPECT_EQ(says({"deploy/a,b=c"}), "a,b=c:NotFound 4");
}

TEST_F(StatusLive, AnOwnerMeansEveryWorkloadUnderIt) {
  const Kind fleet("status.example.com/v1", "Fleet");
  const Kind ship("status.example.com/v1", "Ship");
  apply(crd(fleet));
  apply(crd(ship));
  const Object root = apply(named(fleet, "main"));
  EXPECT_EQ(says({"fleet/main"}), "main:NotObserved 4");
  const Object middle = apply(owned_by(named(ship, "one"), root));
  apply(owned_by(deployment("web"), middle));
  apply(owned_by(stateful_set("db"), root));
  apply(deployment("stray"));

  ASSERT_EVENTUALLY_EQ(says({"fleets.status.example.com/main"}), "web:RolledOut db:RolledOut 0");
  EXPECT_EQ(says({"ship", "one"}), "web:RolledOut 0");
  EXPECT_EQ(says({"fleet/main", "--stop-at-kind", "ships"}), "db:RolledOut 0");
  EXPECT_EQ(says({"fleet/other"}), "other:NotFound 4");
  EXPECT_THAT(says({"boat/main"}), HasSubstr("the cluster has no kind \"boat\""));

  account = cluster.service_account(key("blind"), {.rules = {{{"", "apps"}, {"*"}, {"list"}}}});
  EXPECT_EQ(status({"fleet/main"}).exit_code, 2);
  cluster.grant(*account, {.rules = {{{"status.example.com"}, {"fleets"}, {"get"}}}});
  EXPECT_THAT(status({"fleet/main"}).err, AllOf(HasSubstr("may be left out"), HasSubstr("ships")));
}

TEST_F(StatusLive, AClusterScopedOwnerReachesEverywhereAndIsUnfinishedWhileItLags) {
  const Kind tenant("status.example.com/v1", "Tenant");
  apply(crd(tenant, Scope::Cluster));
  const Object root = apply(named(tenant, "acme"));
  cluster.apply_object(owned_by(deployment("web"), root), cluster.create_namespace());
  EXPECT_EQ(says({"tenant/acme"}), "acme:NotObserved 4");  // with -n
  account =
      cluster.service_account(key("reader"), {.cluster_rules = {{{"*"}, {"*"}, {"get", "list"}}}});
  ASSERT_EVENTUALLY_EQ(says({"tenant/acme"}), "web:RolledOut 0");

  client.apply_status(named(tenant, "acme").set("status", {{"observedGeneration", 1}}));
  EXPECT_EQ(says({"tenant/acme"}), "web:RolledOut 0");
  client.patch(tenant, root.key(), {{"spec", {{"size", 2}}}});
  EXPECT_EQ(says({"tenant/acme"}), "acme:NotObserved web:RolledOut 4");
  EXPECT_THAT(status({"tenant/acme"}).err, HasSubstr("Tenant acme to observe generation 2"));
}

TEST_F(StatusLive, DoesWithoutWhatItMayNotListExceptWorkloads) {
  apply(deployment("web", {.image = images::kInvalid}));
  ASSERT_EVENTUALLY_EQ(says({}), "web:InvalidImage 1");
  account = cluster.service_account(key("narrow"),
                                    {.rules = {{{"apps"}, {"deployments"}, {"list"}, {"web"}}}});
  ASSERT_EVENTUALLY_EQ(says({"deploy/web"}), "web:PodsNotReady 4");
  EXPECT_THAT(status({"deploy/web"}).out, HasSubstr("judged without its ReplicaSets and Pods"));

  cluster.grant(*account, {.rules = {{{"apps"}, {"replicasets"}, {"list"}}}});
  const RunResult partial = status({"deploy/web"});
  EXPECT_THAT(partial.out, HasSubstr("judged without its Pods"));
  EXPECT_THAT(partial.err, AllOf(HasSubstr("warning"), HasSubstr("list"), HasSubstr("pods")));

  const RunResult refused = status({"sts/db"});
  EXPECT_EQ(refused.exit_code, 2);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("list"), HasSubstr("statefulsets"), HasSubstr("apps"),
                                 HasSubstr("verbs"), HasSubstr(ns)));
}

TEST(StatusOutage, ASilentOrAbsentServerIsExit2) {
  Cluster cluster({.controllers = false, .nodes = 0});
  const auto status = [&](const char* timeout) {
    return run({built_program("rootward"), "status", "--kubeconfig", cluster.kubeconfig(),
                "--timeout", timeout});
  };
  EXPECT_EQ(status("10m").exit_code, 4);
  cluster.freeze_api_server();
  const RunResult silent = status("300ms");
  EXPECT_EQ(silent.exit_code, 2);
  EXPECT_THAT(silent.err, HasSubstr("did not answer within --timeout 300ms"));
  cluster.kill_api_server();
  EXPECT_EQ(status("2s").exit_code, 2);
}

}  // namespace
}  // namespace rootward::testing
