// `rootward status -f` on files that were appended to, or pasted from a terminal.
#include <gmock/gmock.h>

#include "tests/support/cluster_test.hpp"

namespace rootward::testing {
namespace {

class SavedObjects : public ClusterTest {
 protected:
  static RunResult judge(const std::string& input) {
    return run({built_program("rootward"), "status", "-f", "-"}, {.input = input});
  }

  static void expect_refusal(const std::string& input, const std::string& words) {
    const RunResult result = judge(input);
    EXPECT_EQ(result.exit_code, 2) << words;
    EXPECT_THAT(result.err, ::testing::HasSubstr(words));
    EXPECT_LT(result.err.size(), 1000U);
  }

  std::string saved(const std::string& what, const std::string& format) const {
    return kubectl({"get", what, "-o", format}).out;
  }
};

TEST_F(SavedObjects, AppendedOutputsAllCount) {
  apply(deployment("bad", {.image = images::kInvalid}));
  apply(stateful_set("good"));
  ASSERT_EQ(kubectl({"rollout", "status", "sts/good"}).exit_code, 0);
  ASSERT_EVENTUALLY(judge(saved("deploy,rs,pods", "json")).exit_code == 1);
  for (const char* first : {"yaml", "json"}) {
    for (const char* second : {"yaml", "json"}) {
      const RunResult result =
          judge(saved("deploy/bad", first) + saved("rs,pods", second) + saved("configmaps", first) +
                saved("sts/good", first) + saved("controllerrevisions", second));
      EXPECT_EQ(result.exit_code, 1) << first << ' ' << second << ' ' << result.err;
      EXPECT_THAT(result.out, ::testing::ContainsRegex("bad.*failed"));
      EXPECT_THAT(result.out, ::testing::ContainsRegex("good.*complete"));
    }
  }
  const std::string list = saved("deploy,rs,pods", "yaml");
  expect_refusal(list.substr(0, list.rfind("kind: List")) + saved("sts/good", "yaml"),
                 "It may be cut off");
  expect_refusal(list + "items: []\n", "the key \"items\" has two values");
  expect_refusal(list + kubectl({"get", "sts/absent"}).err, "an error that kubectl printed");
}

TEST_F(SavedObjects, AShellPromptIsNamedButNotQuoted) {
  apply(deployment("web"));
  for (const char* format : {"yaml", "json"}) {
    const std::string objects = saved("deploy", format);
    for (const std::string prompt :
         {"$ ", "me@box:~/shop$ ", "[root@box ~]# ", "PS C:\\Users\\me> ", "❯ ",
          "(env) me@mac shop % ", "C:\\>", "+ ", ""}) {
      const std::string line = prompt + "kubectl get deploy --token=s3cr3t\n";
      expect_refusal("\n" + line + objects, "line 2: this is a shell prompt");
      EXPECT_THAT(judge(objects + line + objects).err,
                  ::testing::AllOf(::testing::HasSubstr("this is a shell prompt"),
                                   ::testing::Not(::testing::HasSubstr("s3cr3t"))));
    }
    EXPECT_EQ(judge("# kubectl get deploy\n" + objects).out, judge(objects).out);
  }
}

TEST_F(SavedObjects, TheServersWarningsChangeNothing) {
  apply(deployment("web"));
  const std::string warning = "Warning: metadata.name: this is used in Pod names\n";
  for (const char* format : {"yaml", "json"}) {
    const std::string objects = saved("deploy", format);
    const RunResult result = judge(warning + warning + objects);
    EXPECT_THAT(result.out, ::testing::HasSubstr("web")) << result.err;
    EXPECT_EQ(result.out, judge(objects).out);
  }
  const std::string objects = saved("deploy", "json");
  EXPECT_EQ(judge(objects + warning + objects).out, judge(objects).out);
}

TEST_F(SavedObjects, NoPromptIsSeenInBinaryData) {
  expect_refusal("\x1f\x8b\x08\n$ \xf0\n", "gunzip");
  expect_refusal("PK\x03\x04\n$ x\n", "control character");
}

TEST_F(SavedObjects, LongNamesAreCutInErrors) {
  const std::string name(100'000, 'x');
  expect_refusal(named(kinds::kDeployment, name).dump(), "spec is missing");
  expect_refusal(named({"apps/v1", name}, "web").dump(), "no such kind");
  expect_refusal("? " + name + "\n: 1\n? " + name + "\n: 2\n", "has two values");
  for (Arguments argv : {Arguments{name},
                         {"status", name + "/web"},
                         {"status", "-o", name},
                         {"owners", "pod/" + name}}) {
    argv.insert(argv.begin(), built_program("rootward"));
    const RunResult result = run(argv, {.env = {{"KUBECONFIG", cluster.kubeconfig()}}});
    EXPECT_THAT(result.err, ::testing::HasSubstr("xxx..."));
    EXPECT_LT(result.err.size(), 2000U) << result.err.substr(0, 100);
  }
}

}  // namespace
}  // namespace rootward::testing
