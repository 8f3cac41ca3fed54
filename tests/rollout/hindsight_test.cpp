// What a tracker that has just started makes of the captured cases.
#include <gmock/gmock.h>

#include "rootward/rollout/detail/history.hpp"
#include "rootward/rollout/detail/index.hpp"
#include "tests/rollout/cases.hpp"

namespace rootward::rollout::detail {
namespace {

TEST(Hindsight, TellsAnUnfinishedRolloutFromTroubleAfterOne) {
  std::vector<std::string> later_trouble;
  for (const testing::RolloutCase& one : testing::rollout_cases()) {
    Index index;
    const Json list = one.list();
    for (const Json& item : list["items"].items())
      index.put(project(Item(Object(item).kind(), item.dump())));
    index.each_workload([&](const Workload& workload) {
      if (workload.kind().name() + "/" + workload.key.name != one.target) return;
      const Story story =
          History::recall(index.evidence(workload), *parse_time(one.now), {}).story();
      if (one.phase == "complete") {
        EXPECT_FALSE(story.active) << one.name;
        EXPECT_GE(story.completed, story.started) << one.name;
      } else if (!story.active) {
        later_trouble.push_back(one.name);
      }
    });
  }
  EXPECT_THAT(later_trouble,
              ::testing::ElementsAre("deploy-being-deleted", "deploy-evicted-and-replaced",
                                     "ds-node-joins-long-after", "ds-one-restart-after-long-run",
                                     "rs-scaled-up-long-after", "sts-scaling-down-to-0",
                                     "sts-scaling-down-to-2"));
}

}  // namespace
}  // namespace rootward::rollout::detail
