// The parts of the harness that need no cluster.
#include <gmock/gmock.h>

#include <cmath>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <set>

#include "rootward/testing/prometheus.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using namespace std::chrono_literals;

// An orphan may stay a zombie for a while, which kill(pid, 0) would count as alive.
bool is_alive(int pid) {
  std::string status;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), status);
  return !status.empty() && status.find(") Z") == std::string::npos;
}

int printed_pid(const Process& process) {
  EXPECT_EVENTUALLY(process.out().ends_with('\n'));
  return std::stoi(process.out());
}

TEST(Process, InheritsNothing) {
  EXPECT_EQ(run({"env"}, {.env = {{"ONLY", "this"}}}).out, "ONLY=this\n");
  const std::ifstream left_open("/dev/null");
  EXPECT_EQ(run({"ls", "/proc/self/fd"}).out, "0\n1\n2\n3\n");  // 3 is the listing itself
}

TEST(Process, CarriesInputOutputAndExitCode) {
  const std::string large(300'000, 'x');
  const auto result = run({"sh", "-c", "cat; echo oops >&2; exit 7"}, {.input = large});
  EXPECT_EQ(result.exit_code, 7);
  EXPECT_EQ(result.out, large);
  EXPECT_EQ(result.err, "oops\n");
}

TEST(Process, SaysWhyItCannotRun) {
  EXPECT_THAT([] { run({"no-such-program"}); }, ThrowsMessage<Error>(HasSubstr("not on PATH")));
  EXPECT_THAT([] { run({"/no/such"}); }, ThrowsMessage<Error>(HasSubstr("No such file")));
  EXPECT_THAT([] { run({"sleep", "600"}, {.timeout = 20ms}); },
              ThrowsMessage<Error>(HasSubstr("sleep 600 did not end within 20ms")));
}

TEST(Process, TerminateEscalatesAndTakesTheGroup) {
  EXPECT_EQ(Process({"sleep", "600"}).terminate(), 128 + SIGTERM);
  const Process stubborn({"sh", "-c", "trap '' TERM; sleep 600 & echo $!; wait"});
  const int grandchild = printed_pid(stubborn);
  EXPECT_EQ(stubborn.terminate(50ms), 128 + SIGKILL);
  EXPECT_EVENTUALLY(!is_alive(grandchild));
}

TEST(Process, OutlivesItsThreadButNotItsParent) {
  const Process parent({built_program("cluster_test_server"), "parent"});
  const int child = printed_pid(parent);
  ASSERT_TRUE(is_alive(child));
  parent.signal(SIGKILL);
  EXPECT_EVENTUALLY(!is_alive(child));
}

TEST(Host, TempDirGoesWithItsFiles) {
  std::string file;
  {
    const TempDir folder;
    file = folder.write("a/b", "text");
    EXPECT_EQ(folder.read("a/b"), "text");
  }
  EXPECT_FALSE(std::filesystem::exists(file));
}

TEST(Host, PortsAreDistinctAndClosed) {
  const std::set ports{free_port(), free_port(), free_port()};
  EXPECT_EQ(ports.size(), 3U);
  EXPECT_EQ(http_get("http://127.0.0.1:" + std::to_string(*ports.begin())).status, 0);
}

TEST(Host, HttpGetTakesOnlyPlainLoopbackAddresses) {
  const auto port = std::to_string(free_port());
  for (const auto& url : {"http://localhost:" + port, "https://127.0.0.1:" + port, port}) {
    EXPECT_THAT([&] { http_get(url); }, ThrowsMessage<Error>(HasSubstr("will not get"))) << url;
  }
}

TEST(Host, AMissingToolSaysWhatToDo) {
  EXPECT_THAT([] { find_tool("kube-nothing"); },
              ThrowsMessage<Error>(AllOf(HasSubstr("kube-nothing"), HasSubstr("scripts/setup"))));
}

TEST(Host, ScrubbingRemovesWaysToARealCluster) {
  const Arguments names{"KUBECONFIG", "KUBERNETES_SERVICE_HOST", "HOME", "POD_NAME", "https_proxy"};
  for (const auto& name : names) setenv(name.c_str(), "/nonexistent", 1);
  scrub_environment();
  for (const auto& name : names) EXPECT_EQ(getenv(name.c_str()), nullptr) << name;
}

TEST(Eventually, ReportsWhatWasThrown) {
  const auto result = eventually([]() -> bool { throw std::runtime_error("not yet"); }, 10ms);
  EXPECT_FALSE(result);
  EXPECT_THAT(result.message(), HasSubstr("not yet"));
}

TEST(Samples, AreFoundByNameAndLabels) {
  const std::string text = R"(# HELP up Whether it is.
up{job="a",note="x\"} 9,y=\\\n"} 1
up{job="b",} 0 1700000000
up_total 5
nothing{} NaN
)";
  EXPECT_EQ(find_samples(text, "up").size(), 2U);
  EXPECT_EQ(sample_value(text, "up"), std::nullopt);
  EXPECT_EQ(sample_value(text, "up", {{"note", "x\"} 9,y=\\\n"}}), 1);
  EXPECT_EQ(sample_value(text, "up", {{"job", "b"}, {"note", ""}}), 0);
  EXPECT_EQ(sample_value(text, "up", {{"job", "c"}}), std::nullopt);
  EXPECT_EQ(sample_value(text, "up_total"), 5);
  EXPECT_TRUE(std::isnan(sample_value(text, "nothing").value_or(0)));
}

TEST(Promtool, JudgesMetrics) {
  EXPECT_EQ(promtool({"check", "metrics"}, "# HELP a A.\n# TYPE a gauge\na 1\n").exit_code, 0);
  EXPECT_NE(promtool({"check", "metrics"}, "# HELP a A.\n# TYPE a counter\na 1\n").exit_code, 0);
}

TEST(ClusterProgram, RefusesBadFlags) {
  const auto result = run({built_program("rootward-cluster")});
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_THAT(result.err, HasSubstr("--dir"));
}

TEST(ClusterProgram, RunsUntilSignalledAndLeavesNothing) {
  const TempDir folder;
  const TempDir tools;
  for (const char* name : {"etcd", "kube-apiserver", "kubectl", "prometheus"}) {
    std::filesystem::create_symlink(find_tool(name), tools.path(name));
  }
  const Process program({built_program("rootward-cluster"), "--dir", folder.path(), "--prometheus",
                         "--controllers=false"},
                        {.env = {{"ROOTWARD_TOOLS_DIR", tools.path()}, {"TMPDIR", folder.path()}}});
  ASSERT_TRUE(eventually(
      [&] { return !program.running() || std::filesystem::exists(folder.path("env")); }, 5min));
  const auto result =
      run({"sh", "-c", R"(. ./env && "$KUBECTL" get nodes -o name && echo "$PROMETHEUS_URL")"},
          {.env = {{"HOME", tools.path()}}, .directory = folder.path()});
  ASSERT_THAT(result.out, HasSubstr("node/node-3\nhttp://127.0.0.1:")) << program.err();
  auto url = result.out.substr(result.out.find("http://"));
  url.back() = '/';
  EXPECT_EQ(http_get(url + "-/ready").status, 200);

  EXPECT_EQ(program.terminate(), 0);
  EXPECT_EQ(http_get(url + "-/ready").status, 0);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace rootward::testing
