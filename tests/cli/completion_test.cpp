// Completion in real shells, and through kubectl.
#include <gmock/gmock.h>

#include <filesystem>

#include "tests/support/cluster_test.hpp"

namespace rootward::testing {
namespace {

class Completion : public ClusterTest {
 protected:
  Completion() {
    apply(deployment("web", {.replicas = 0}));
    folder.write("release.yaml", "");
  }

  std::string output_of(const Arguments& command) const {
    const std::string bin = std::filesystem::path(built_program("rootward")).parent_path();
    const RunResult result = run(command, {.env = {{"PATH", bin + ":/usr/bin:/bin"},
                                                   {"HOME", folder.path()},
                                                   {"TERM", "dumb"},
                                                   {"KUBECONFIG", cluster.kubeconfig()}},
                                           .timeout = std::chrono::seconds(30),
                                           .directory = folder.path()});
    EXPECT_EQ(result.exit_code, 0) << result.err;
    return result.out;
  }

  const TempDir folder;
};

TEST_F(Completion, EachShellCompletesCommandsFlagsValuesFilesAndNames) {
  // The words before, the word that is typed, and what it becomes.
  const std::vector<std::array<std::string, 3>> cases{
      {"", "sta", "status"},
      {"sidecar ", "--tra", "--track"},
      {"status ", "--output=ju", "--output=junit"},
      {"status -f ", "rel", "release.yaml"},
      {"status ", "statefuls", "statefulset/"},
      {"owners -n ", "kube-sy", "kube-system"},
      {"status --namespace=" + ns + " ", "deploy/w", "deploy/web"}};
  for (const auto& [before, typed, completed] : cases) {
    const std::string line = "rootward " + before;
    for (const char* shell : {"bash", "zsh"}) {
      EXPECT_EQ(
          output_of({"zsh", "-f", source_path("tests/cli/press_tab.zsh"), shell, line + typed}),
          line + completed + (completed.ends_with('/') ? "\n" : " \n"))
          << shell;
    }
    EXPECT_THAT(
        output_of({"fish", "-N", "-c", "rootward completion fish | source; complete -C $argv[1]",
                   line + typed}),
        ::testing::StartsWith(completed));
  }
}

TEST_F(Completion, KubectlAsksThePluginAndGetsNoNameThatAShellCouldRun) {
  for (const char* name : {"plain", "team:reader", "$(true)", "a`true`", "two words", "*"})
    apply(named({"rbac.authorization.k8s.io/v1", "Role"}, name));
  EXPECT_EQ(
      output_of({find_tool("kubectl"), "__complete", "rootward", "status", "-n", ns, "roles", ""}),
      "plain\nteam:reader\n:4\n");
  EXPECT_EQ(output_of({find_tool("kubectl"), "__complete", "rootward", "status", "-o", ""}),
            "json\njsonl\njunit\ntext\n:4\n");
}

TEST_F(Completion, ACredentialPluginThatHangsGivesNothingAndNoError) {
  const std::string config = folder.write("config", R"(
current-context: c
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: "https://127.0.0.1:)" +
                                                        std::to_string(free_port()) + R"("}}]
users:
- name: u
  user:
    exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: sleep, args: ["60"]}
)");
  for (const std::string& file : {config, folder.path("absent")}) {
    EXPECT_EQ(output_of({built_program("rootward"), "__complete", "status", "--kubeconfig", file,
                         "deploy/"}),
              ":4\n");
  }
}

}  // namespace
}  // namespace rootward::testing
