// An App's life, with real rollouts and real garbage collection.
#include <gmock/gmock.h>

#include "installation.hpp"

namespace sample {
namespace {

using rw::Json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const rw::Kind kStatefulSet("apps/v1", "StatefulSet");
const rw::Kind kService("v1", "Service");
const rw::Kind kClaim("v1", "PersistentVolumeClaim");

class Apps : public ::testing::Test {
 protected:
  static void SetUpTestSuite() { cluster.emplace(); }
  static void TearDownTestSuite() { cluster.reset(); }

  // The example has the Deployment "web" and the StatefulSet "worker".
  void SetUp() override {
    installed.start({"--leader-elect"});
    cluster->apply(manifest("example.yaml"), installed.ns);
    ASSERT_TRUE(becomes("RolledOut"));
  }
  void TearDown() override {
    EXPECT_EQ(installed.sum("rest_client_requests_total", {{"code", "403"}}), 0);
  }

  rw::Key key(const char* name) const { return {installed.ns, name}; }
  rw::Object app() const { return client.get(kApp, key("store")).value(); }
  void edit(const char* op, const std::string& path, const Json& value = nullptr) const {
    client.patch(kApp, key("store"),
                 Json::array({{{"op", op}, {"path", "/spec/" + path}, {"value", value}}}),
                 {.type = rw::PatchType::Json});
  }
  ::testing::AssertionResult becomes(std::string_view reason) const {
    const auto has_it = [&] {
      const rw::Object now = app();
      const Json& ready = now.condition("Ready");
      return ready["observedGeneration"] == now.generation() && ready["reason"] == reason;
    };
    return ::testing::AssertionResult(wait_until(has_it)) << app()["status"];
  }
  std::string message() const { return app().condition("Ready")["message"].as_string(); }
  std::vector<std::string> names(const rw::Kind& kind) const {
    std::vector<std::string> all;
    client.list(kind, [&](const rw::Object& each) { all.push_back(each.name()); },
                {.ns = installed.ns});
    return all;
  }
  rw::testing::RunResult kubectl(rw::testing::Arguments arguments) const {
    arguments.push_back("--namespace=" + installed.ns);
    return cluster->kubectl(arguments);
  }
  bool described_with(std::string_view text) const {
    return wait_until(
        [&] { return kubectl({"describe", "app", "store"}).out.find(text) != std::string::npos; });
  }

  static inline std::optional<rw::testing::Cluster> cluster;
  const rw::Client& client = cluster->client();
  Installation installed{*cluster};
};

TEST_F(Apps, AreUpgradedBrokenRevertedAndDeleted) {
  EXPECT_THAT(names(kService), ElementsAre("store-web", "store-worker-headless"));
  EXPECT_THAT(kubectl({"get", "apps"}).out, ::testing::ContainsRegex("store +True +RolledOut"));
  const Json web = app()["status"]["processes"][0];
  EXPECT_EQ(web["type"], "Deployment");
  EXPECT_EQ(web["ready"], 2);
  EXPECT_TRUE(described_with("RolloutComplete"));

  edit("replace", "processes/1/image", "rootward.test/slow:v2");
  EXPECT_EQ(kubectl({"wait", "--for=condition=Ready", "app/store", "--timeout=1m"}).exit_code, 0);
  const rw::Object pod = client.get({"v1", "Pod"}, key("store-worker-0")).value();
  EXPECT_EQ(pod["spec"]["containers"][0]["image"], "rootward.test/slow:v2");
  EXPECT_EQ(pod.condition("Ready")["status"], "True");

  edit("replace", "processes/0/image", "rootward.test/crashing:v3");
  ASSERT_TRUE(becomes("CrashLooping"));
  EXPECT_THAT(message(), HasSubstr("Deployment/store-web"));
  EXPECT_EQ(app()["status"]["processes"][0]["phase"], "failed");
  EXPECT_EQ(app()["status"]["processes"][1]["phase"], "complete");
  EXPECT_TRUE(described_with("RolloutFailed"));

  edit("replace", "processes/0/image", "rootward.test/healthy:v1");
  ASSERT_TRUE(becomes("RolledOut"));
  EXPECT_EQ(installed.sum("controller_runtime_reconcile_errors_total"), 0);

  client.remove(kApp, key("store"));
  EXPECT_TRUE(wait_until([&] {
    return names(kDeployment).empty() && names(kStatefulSet).empty() && names(kService).empty();
  }));
  EXPECT_THAT(names(kClaim), ElementsAre("data-store-worker-0"));
}

TEST_F(Apps, LoseARemovedProcessButNotItsVolume) {
  edit("remove", "processes/1");
  ASSERT_TRUE(becomes("RolledOut"));
  EXPECT_THAT(names(kStatefulSet), ElementsAre());
  EXPECT_THAT(names(kService), ElementsAre("store-web"));
  EXPECT_FALSE(client.get(kClaim, key("data-store-worker-0")).value().deleting());
}

TEST_F(Apps, SayWhatCannotChangeInPlace) {
  const std::string size = "processes/1/volumeClaimTemplates/0/spec/resources/requests/storage";
  edit("replace", size, "2Gi");
  ASSERT_TRUE(becomes("NeedsReplacement"));
  EXPECT_THAT(message(), HasSubstr("StatefulSet/store-worker: volumeClaimTemplates cannot change"));
  EXPECT_TRUE(described_with("Warning  NeedsReplacement"));
  edit("replace", size, "1Gi");
  ASSERT_TRUE(becomes("RolledOut"));

  edit("remove", "processes/1/volumeClaimTemplates");
  edit("remove", "processes/1/volumeMounts");
  edit("replace", "processes/1/type", "Deployment");
  ASSERT_TRUE(becomes("NeedsReplacement"));
  EXPECT_THAT(message(), HasSubstr("the type cannot change"));
  EXPECT_THAT(names(kDeployment), ElementsAre("store-web"));
  EXPECT_THAT(names(kService), ElementsAre("store-web", "store-worker-headless"));

  client.remove(kStatefulSet, key("store-worker"));
  ASSERT_TRUE(becomes("RolledOut"));
  EXPECT_THAT(names(kDeployment), ElementsAre("store-web", "store-worker"));
  EXPECT_FALSE(client.get(kClaim, key("data-store-worker-0")).value().deleting());
}

TEST_F(Apps, ReportAProcessThatCannotBeWrittenAndKeepItRunning) {
  edit("add", "processes/0/volumeMounts", Json::array({{{"name", "none"}, {"mountPath", "/x"}}}));
  ASSERT_TRUE(becomes("Invalid"));
  EXPECT_THAT(names(kDeployment), ElementsAre("store-web"));
  EXPECT_THAT(names(kService), ElementsAre("store-web", "store-worker-headless"));
  edit("remove", "processes/0/volumeMounts");

  kubectl({"create", "deployment", "store-theirs", "--image=other"});
  edit("add", "processes/-", {{"name", "theirs"}, {"image", "mine"}});
  ASSERT_TRUE(becomes("ApplyFailed"));
  EXPECT_THAT(message(), HasSubstr("did not make it"));
  client.remove(kDeployment, key("store-theirs"));
  EXPECT_TRUE(becomes("RolledOut"));
}

TEST_F(Apps, TimeOutByDefaultOrAsTheyChoose) {
  edit("add", "processes/1/port", 8080);  // which gives it a readiness probe
  ASSERT_TRUE(becomes("RolledOut"));
  edit("replace", "processes/1/image", "rootward.test/never-ready:v2");
  ASSERT_TRUE(wait_until([&] {
    const auto pod = client.get({"v1", "Pod"}, key("store-worker-0")).value_or(rw::Object());
    return pod.condition("Ready")["status"] == "False" && !pod.deleting();
  }));
  cluster->backdate(key("store-worker-0"), std::chrono::seconds(121));
  ASSERT_TRUE(becomes("HealthCheckTimeout"));
  EXPECT_THAT(message(), HasSubstr("timeout of 2m"));
  edit("add", "healthCheckTimeout", "0");
  ASSERT_TRUE(becomes("PodsNotReady"));
  edit("add", "rolloutTimeout", "1s");
  EXPECT_TRUE(becomes("RolloutTimeout"));
}

}  // namespace
}  // namespace sample
