// What a crash or an upgrade would do to an App.
#include <gmock/gmock.h>

#include <rootward/kube/documents.hpp>
#include <rootward/testing/crash_check.hpp>

#include "app.hpp"
#include "installation.hpp"

namespace sample::safety {

using rw::Json;
using ::testing::HasSubstr;

// Logs each write of the account "plan".
constexpr const char* kAuditPolicy = R"(
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseComplete]
rules:
  - level: Metadata
    users: ["system:serviceaccount:default:plan"]
    verbs: [create, update, patch, delete, deletecollection]
)";

class Safety : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    const std::string policy = audit.emplace().write("policy.yaml", kAuditPolicy);
    cluster.emplace(rw::testing::ClusterOptions{
        .api_server_flags = {"--audit-policy-file=" + policy,
                             "--audit-log-path=" + audit->path("log")}});
    cluster->apply(manifest("deploy/crd.yaml"));
  }
  static void TearDownTestSuite() {
    cluster.reset();
    audit.reset();
  }

  static inline std::optional<rw::testing::TempDir> audit;
  static inline std::optional<rw::testing::Cluster> cluster;
  const rw::Client& client = cluster->client();
};

TEST_F(Safety, AnAppSurvivesACrashAtAnyWrite) {
  const rw::testing::CrashReport report = rw::testing::check_crash_safety(
      *cluster, [](rw::Operator& made) { add_controllers(made, 1); },
      rw::parse_documents(manifest("example.yaml")), {.runs_at_once = 8});
  EXPECT_EQ(report.text(), "");
  EXPECT_GE(report.cuts, 10);  // two workloads, two Services and the status, each cut twice
}

TEST_F(Safety, APlanNamesTheWorkloadsThatWouldRestart) {
  Installation installed(*cluster);
  installed.start();
  const rw::Key store = cluster->apply(manifest("example.yaml"), installed.ns).at(0).key();
  // The operator's own rights, under a name that the audit log can tell apart.
  const rw::testing::Account account = cluster->service_account({"default", "plan"});
  cluster->kubectl({"create", "rolebinding", "plan", "-n", installed.ns, "--role=sample-operator",
                    "--user", account.user()});
  ASSERT_TRUE(wait_until([&] {
    const auto may = cluster->kubectl(
        {"auth", "can-i", "list", "pods", "-n", installed.ns, "--as", account.user()});
    return may.exit_code == 0 && client.get(kApp, store).value().contains("status");
  }));
  installed.kill();

  const auto replace = [&](const std::string& path, const Json& value) {
    client.patch(kApp, store, Json::array({{{"op", "replace"}, {"path", path}, {"value", value}}}),
                 {.type = rw::PatchType::Json});
  };
  replace("/spec/processes/0/image", "rootward.test/healthy:v2");
  replace("/spec/processes/1/replicas", 2);  // which restarts nothing
  const rw::testing::RunResult plan =
      rw::testing::run({SAMPLE_PROGRAM, "--plan", "--leader-elect", "--namespace", installed.ns,
                        "--kubeconfig", account.kubeconfig()});
  EXPECT_EQ(plan.exit_code, 1) << plan.err;
  EXPECT_THAT(plan.out, HasSubstr("change StatefulSet " + installed.ns + "/store-worker\n"));
  EXPECT_THAT(plan.out,
              HasSubstr("Would restart:\n    Deployment " + installed.ns + "/store-web\n\n"));

  const std::vector<Json> writes = rw::parse_documents(audit->read("log"));
  EXPECT_GE(writes.size(), 3U);
  for (const Json& write : writes) {
    EXPECT_THAT(write["requestURI"].as_string(), HasSubstr("dryRun=All"));
    EXPECT_EQ(write["verb"], "patch");  // a deletion's body could override its query
  }
  EXPECT_EQ(client.get(kDeployment, {installed.ns, "store-web"}).value().generation(), 1);
}

}  // namespace sample::safety
