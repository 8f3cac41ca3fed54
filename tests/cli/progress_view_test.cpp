// The text of `rootward status`, with no process and no cluster.
#include "cli/src/status/output/progress_view.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "cli/src/status/output/for_programs.hpp"
#include "model/private_access.hpp"
#include "rootward/rollout/custom_kind.hpp"
#include "tests/rollout/scene.hpp"

namespace rootward::cli {
namespace {

using namespace std::chrono_literals;
using rollout::scenes::running;
using rollout::scenes::Scene;
using rollout::scenes::waiting;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

rollout::Verdict named(Scene scene, const std::string& name) {
  return scene.set({"metadata", "name"}, name).verdict(1);
}

Scene done() {
  return Scene("Deployment", 1).pod();
}

Scene midway() {
  return Scene("Deployment", 4)
      .pod()
      .pod({.container = running(0)})
      .pod({.old = true})
      .pod({.old = true, .deleted = 30});
}

const std::string kHeadline =
    "2 of 4 new Pods created, 1 ready; waiting for health checks on 1; 1 old Pod running; 1 old "
    "Pod terminating";

TEST(ProgressView, TellsOnlyWhatChanged) {
  ProgressView view;
  const Verdicts first{named(done(), "api"), named(midway(), "web")};
  EXPECT_THAT(view.update(first, {}, 0s), ElementsAre("[0:00] Deployment shop/web: " + kHeadline));
  EXPECT_THAT(view.update(first, {"a note"}, 4s), ElementsAre("[0:04] a note"));
  EXPECT_THAT(view.update(first, {"a note"}, 5s),
              ElementsAre("[0:05] Deployment shop/web: still waiting: " + first[1].message()));
  EXPECT_THAT(view.update(first, {"a note"}, 60s), IsEmpty());
  EXPECT_THAT(
      view.update({named(done(), "web")}, {}, 75s),
      ElementsAre("[1:15] Deployment shop/web: complete", "[1:15] Deployment shop/api: gone"));
}

TEST(ProgressView, NeedsTheSameVerdictsAgainOnlyForAStallOrANote) {
  ProgressView view;
  const Verdicts verdicts{named(midway(), "web")};
  view.update(verdicts, {}, 0s);
  EXPECT_TRUE(view.advance({}, 4s));
  EXPECT_FALSE(view.advance({"a note"}, 4s));
  EXPECT_FALSE(view.advance({}, 5s));
  view.update(verdicts, {}, 5s);
  EXPECT_TRUE(view.advance({}, 61s));
  EXPECT_EQ(view.frame({}).back(), "[1:01] 0 of 1 complete");
}

TEST(Report, TellsKindsOfOneNameApart) {
  Verdicts verdicts;
  for (const Kind& kind : {Kind("v1", "Service"), Kind("a.dev/v1", "Service"),
                           Kind("a.dev/v1", "Cluster"), Kind("b.dev/v1", "Cluster")}) {
    verdicts.push_back(
        rollout::to_verdict(kind, {"shop", "x"}, {.reason = rollout::Reason::Ready}));
  }
  EXPECT_EQ(title(verdicts[1]), "Service.a.dev shop/x");
  const std::string junit = as_junit(verdicts, {}, Output::Hidden, {});
  for (const char* name : {"Service/x", "Service.a.dev/x", "Cluster.a.dev/x", "Cluster.b.dev/x"})
    EXPECT_THAT(junit, HasSubstr(fmt::format("name=\"{}\"", name)));
}

TEST(ProgressView, DrawsWideAndNarrow) {
  ProgressView view;
  view.update({named(done(), "api"), named(midway(), "web")}, {}, 3s);
  EXPECT_THAT(
      view.frame({.columns = 200, .unicode = true}).at(1),
      ::testing::AllOf(HasSubstr("  ███████▒▒▒▒▒▒▒▒░░░░░░░░░░░░░░░  1/4  "), HasSubstr(kHeadline)));
  EXPECT_THAT(
      view.frame({.columns = 44}),
      ElementsAre("Deployment/api  ##########  1/1  complete", "Deployment/web  ##+++-----  1/4",
                  "  2 of 4 new Pods created, 1 ready; waiting",
                  "  for health checks on 1; 1 old Pod", "  running; 1 old Pod terminating",
                  "[0:03] 1 of 2 complete"));
  EXPECT_THAT(
      view.frame({.columns = 44, .rows = 3}),
      ElementsAre("Deployment/web  ##+++-----  1/4", "[0:03] 1 of 2 complete, 1 not shown"));
  EXPECT_THAT(view.frame({.colour = true}).at(0), HasSubstr("\x1b[32mcomplete\x1b[0m"));
}

TEST(ProgressView, FitsEverySizeWhateverTheClusterSays) {
  const std::string hostile = "\x1b[2J\r\n\t\xff" + std::string(90, 'x') + " 幅広い文字幅広い文字";
  const Verdicts verdicts{
      named(done(), "a"), named(midway(), std::string(253, 'n')),
      named(Scene("DaemonSet", 0), "none"),
      named(Scene("ReplicaSet", 2'000'000'000).pod({.container = waiting("Odd", hostile)}),
            hostile)};
  ProgressView view;
  Lines all = view.update(verdicts, {hostile}, 0s);
  for (std::string& line : view.update(verdicts, {hostile}, 100h)) all.push_back(std::move(line));
  for (int columns = 1; columns < 260; columns += 1 + columns / 40) {
    for (const int rows : {1, 2, 3, 5, 8, 50}) {
      const Lines frame = view.frame({columns, rows});
      ASSERT_LE(frame.size(), std::max(rows - 1, 1));
      for (const std::string& line : frame) {
        // Each of the wide characters is three bytes, and two columns.
        ASSERT_LT(line.size() - std::count_if(line.begin(), line.end(),
                                              [](char byte) { return (byte & 0xf0) == 0xe0; }),
                  columns)
            << line;
        all.push_back(line);
      }
    }
  }
  EXPECT_EQ(detail::join(all, "").find_first_of("\x1b\r\n\t\xff"), std::string::npos);
}

TEST(Report, ShowsEachDetailOfAFindingAsText) {
  const rollout::Verdict verdict = midway().verdict(1);
  rollout::detail::FindingData data{.container = "setup",
                                    .init_container = true,
                                    .state = "CrashLoopBackOff",
                                    .exit_code = 3,
                                    .summary = "it exits",
                                    .advice = "Mend it",
                                    .latest_event = "BackOff: \x1b[2J",
                                    .log = {"one", "two\x1b]0;title\a"},
                                    .missing = {"no luck"}};
  for (int i = 0; i < 500; ++i) data.pods.push_back(fmt::format("p{}", i));
  EXPECT_THAT(as_text({verdict}, {{identity(verdict), {rollout::detail::Access::finding(data)}}},
                      Output::Shown),
              ::testing::EndsWith(R"(
  500 Pods:  p0, p1, p2, p3, p4, p5, p6, p7, p8, p9 and 490 more
  Container: setup (init)
  State:     CrashLoopBackOff, exit code 3
  Detail:    it exits
  Event:     BackOff: \x1b[2J
  Advice:    Mend it
  Missing:   no luck
  Log:       the last lines of p0
    | one
    | two\x1b]0;title\x07
)"));
}

TEST(Report, JsonHasEveryKeyOfAnEmptyFinding) {
  const rollout::Verdict verdict = done().verdict(1);
  const auto diagnosis = [&](const Diagnoses& diagnoses) {
    return Json(Json::parse(as_json({verdict}, diagnoses, Output::Shown))["items"][0]["diagnosis"]);
  };
  EXPECT_EQ(diagnosis({}), Json::array());
  EXPECT_EQ(diagnosis({{identity(verdict),
                        {rollout::detail::Access::finding(rollout::detail::FindingData())}}}),
            Json::parse(R"([{"pods": [], "container": "", "initContainer": false, "state": "",
                "exitCode": null, "summary": "", "latestEvent": "", "advice": "", "log": [],
                "probeOutput": "", "terminationMessage": "", "logCommand": "", "missing": []}])"));
}

}  // namespace
}  // namespace rootward::cli
