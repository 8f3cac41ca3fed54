#include "tests/sdk/context_fixture.hpp"
#include "tests/support/errors.hpp"

namespace rootward::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// On a cluster of its own, whose audit log has each write of the account "plan".
TEST(Plan, NamesWhatWouldChangeAndRestartBesideTheOldVersionAndStoresNothing) {
  const TempDir folder;
  const std::string policy = folder.write("policy.yaml", R"(
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: Request
    users: ["system:serviceaccount:default:plan"]
    verbs: [create, update, patch, delete, deletecollection]
)");
  const Cluster cluster({.controllers = false,
                         .nodes = 0,
                         .api_server_flags = {"--audit-policy-file=" + policy,
                                              "--audit-log-path=" + folder.path("audit.log")}});
  const Client& client = cluster.client();
  cluster.apply_object(crd(kWidget));
  cluster.service_account({"default", "default"});
  const Account account =
      cluster.service_account({"default", "plan"}, {.cluster_rules = {{{"*"}, {"*"}, {"*"}}}});
  for (const Json& each :
       {named(kWidget, "w"), config("bystander"), deployment("other"), pod("lone")}) {
    cluster.apply_object(each);
  }
  const std::string program = built_program("planning-operator");
  const std::string probes = "--health-probe-bind-address=127.0.0.1:" + std::to_string(free_port());
  const std::string metrics = "--metrics-bind-address=127.0.0.1:" + std::to_string(free_port());
  const auto plan = [&](const Arguments& more) {
    Arguments all{program, "--plan",       "--leader-elect",    probes,
                  metrics, "--kubeconfig", account.kubeconfig()};
    all.insert(all.end(), more.begin(), more.end());
    return run(all);
  };

  const RunResult first = plan({});
  EXPECT_EQ(first.exit_code, 1) << first.err;
  EXPECT_THAT(first.out, HasSubstr("7 to create, 1 to change, 0 to delete. 0 workloads would"));

  const Process old({program, "--leader-elect", "-n", "default", probes, metrics, "--kubeconfig",
                     cluster.kubeconfig()});
  ASSERT_TRUE(wait_until([&] {
    return client.get(kWidget, {"default", "w"}).value()["status"]["version"] == 1;
  })) << old.err();
  const RunResult same = plan({});
  EXPECT_EQ(same.exit_code, 0) << same.err;
  EXPECT_EQ(same.out, "No changes.\n");

  const RunResult newer = plan({"--newer", "--log-level=debug"});
  EXPECT_EQ(newer.exit_code, 1) << newer.err;
  for (const char* line :
       {"Would restart:\n    Deployment default/configured\n    Deployment default/leaky\n\n",
        "change Deployment default/scaled\n    spec.replicas: 1 -> 2\n",
        "change Deployment default/other\n    spec.replicas: 1 -> 3\n",
        "change Secret default/login\n    data.password: (hidden) -> (hidden)\n",
        "change Widget default/w\n    status.version: 1 -> 2\n",
        R"x(env[name=SETTING].value: "db://(hidden)" -> "db://(hidden)")x",
        "create ConfigMap default/new\n", "delete ConfigMap default/old\n",
        "create ConfigMap kube-public/far-new\n", "delete ConfigMap kube-public/far-old\n",
        "delete ConfigMap default/bystander\n", "delete Pod default/lone\n"}) {
    EXPECT_THAT(newer.out, HasSubstr(line));
  }
  EXPECT_THAT(newer.err, HasSubstr("planning: 11 by start"));
  EXPECT_THAT(newer.err, HasSubstr("controller=widget namespace=default name=w"));
  for (const char* value : {"first-password", "second-password"}) {
    EXPECT_THAT(newer.out + newer.err, Not(HasSubstr(value)));
    EXPECT_THAT(newer.out + newer.err, Not(HasSubstr(to_base64(value))));
  }
  EXPECT_TRUE(client.get(kConfigMap, {"default", "old"}));
  EXPECT_TRUE(client.get(kConfigMap, {"default", "bystander"}));
  EXPECT_FALSE(client.get(kinds::kPod, {"default", "lone"}).value().deleting());

  const RunResult broken = plan({"--broken"});
  EXPECT_EQ(broken.exit_code, 2);
  EXPECT_THAT(broken.err, HasSubstr("that subresource has no dry run"));

  client.remove(kWidget, {"default", "w"});
  const RunResult deleting = plan({});
  EXPECT_EQ(deleting.exit_code, 0) << deleting.err;
  EXPECT_THAT(deleting.err, Not(HasSubstr("cleaning up")));
  EXPECT_EQ(deleting.out, "No changes.\n");
  EXPECT_TRUE(client.get(kConfigMap, {"kube-public", "far-old"}));

  const std::vector<Json> writes = parse_documents(folder.read("audit.log"));
  EXPECT_GT(writes.size(), 20U);
  const std::set<std::string> expected{"configmaps", "deployments", "pods", "secrets", "widgets"};
  for (const Json& write : writes) {
    const std::string uri = write["requestURI"].as_string();
    EXPECT_THAT(uri, HasSubstr("dryRun=All"));
    EXPECT_TRUE(expected.contains(write["objectRef"]["resource"].as_string())) << uri;
    if (write["objectRef"]["resource"] == "widgets") {
      EXPECT_THAT(uri, HasSubstr("/status?"));
    }
    if (write["verb"] == "delete") {
      EXPECT_EQ(write["requestObject"]["dryRun"], Json::array({"All"})) << uri;
    }
  }

  const RunResult forbidden = run({program, "--plan", "--kubeconfig",
                                   cluster.service_account({"default", "none"}).kubeconfig()});
  EXPECT_EQ(forbidden.exit_code, 2);
  EXPECT_EQ(forbidden.out, "");
  EXPECT_THAT(forbidden.err, HasSubstr("may not list widgets"));
}

TEST(Plan, IsRefusedUnlessTheAuthorAllowsItOrHasAFlagOfThatName) {
  const char* const argv[] = {"operator", "--plan"};
  Operator app({.name = "tester"});
  EXPECT_THAT(refusal_of([&] { static_cast<void>(app.parse_flags(2, argv)); }),
              HasSubstr("OperatorOptions::plannable"));
  bool own = false;
  app.flags().add("plan", own, "The author's");
  EXPECT_TRUE(app.parse_flags(2, argv));
  EXPECT_TRUE(own);
  EXPECT_FALSE(app.planning());
}

}  // namespace
}  // namespace rootward::testing
