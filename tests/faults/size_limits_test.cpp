// Answers and files that are too large or too deep are rejected before they exhaust memory.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/faults/scripted_api.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {
namespace {

using ::testing::HasSubstr;

// `rootward status`, with 192 MiB. Sanitizers map terabytes, and keep what was freed.
std::string refusal_under_a_cap(const Arguments& arguments, const std::string& input = {}) {
#if defined(ROOTWARD_SANITIZED) || defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  Arguments argv{built_program("rootward"), "status"};
#else
  Arguments argv{"/bin/sh", "-c", "ulimit -d 196608 && exec \"$0\" status \"$@\"",
                 built_program("rootward")};
#endif
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  const RunResult result =
      run(argv, {.env = {{"ASAN_OPTIONS", "hard_rss_limit_mb=768"}}, .input = input});
  EXPECT_EQ(result.exit_code, 2) << result.err;
  return result.err;
}

TEST(UnderAMemoryCap, AServersEndlessAnswerIsRefused) {
  const std::string filler(kMiB, 'x');
  for (const char* start : {R"({"items":[{"a":")", R"({"a":")"}) {
    const std::string bomb =
        ScriptedApi::whole(gzipped(start, filler, 256), 200, "Content-Encoding: gzip\r\n");
    const ScriptedApi api([&](const ApiRequest&, Wire& wire) { wire.send(bomb); });
    EXPECT_THAT(refusal_under_a_cap({"deploy/web", "--kubeconfig", api.kubeconfig()}),
                HasSubstr("over 32 MiB"));
  }
}

TEST(Limits, OneObjectIsRefusedPast32MiBOnceUnpacked) {
  const std::string bomb = ScriptedApi::whole(gzipped("", std::string(kMiB, ' '), 33), 200,
                                              "Content-Encoding: gzip\r\n");
  const ScriptedApi api([&](const ApiRequest&, Wire& wire) { wire.send(bomb); });
  const auto get = [&] { api.client().get(kinds::kConfigMap, {"a", "b"}); };
  EXPECT_THAT(get, ::testing::ThrowsMessage<Error>(HasSubstr("over 32 MiB")));
}

TEST(UnderAMemoryCap, AFilePastALimitIsRefused) {
  std::string aliases = "a0: &a0 [x]\n";
  std::string merges = "a0: &a0 {a: x}\n";
  std::string dashes;
  for (int i = 1; i < 60; ++i) {
    aliases += fmt::format("a{}: &a{} [*a{}, *a{}]\n", i, i, i - 1, i - 1);
    merges += fmt::format("a{}: &a{} {{<<: *a{}, k{}: *a{}}}\n", i, i, i - 1, i, i - 1);
  }
  while (dashes.size() < 4 * kMiB) dashes += "- ";
  const std::string brackets(4 * kMiB, '[');
  const std::vector<std::pair<std::string, std::string>> cases = {
      {aliases, "aliases expand"},
      {merges, "aliases expand"},
      {brackets, "over 256 levels"},
      {"a: " + brackets, "over 100 levels"},
      {"---\n" + brackets, "over 100 levels"},
      {dashes, "over 100 levels"}};
  for (const auto& [content, cause] : cases) {
    EXPECT_THAT(refusal_under_a_cap({"-f", "-"}, content), HasSubstr(cause))
        << content.substr(0, 30);
  }
  const TempDir folder;
  const std::string huge = folder.write("huge", "");
  ASSERT_EQ(truncate(huge.c_str(), 1024 * kMiB), 0);
  EXPECT_THAT(refusal_under_a_cap({"-f", huge}), HasSubstr("over 256 MiB"));
  EXPECT_THAT(refusal_under_a_cap({"--kubeconfig", huge}),
              HasSubstr("over the limit of 16777216 bytes"));
}

}  // namespace
}  // namespace rootward::testing
