// What a tracker that has just started makes of the captured cases.
#include <gmock/gmock.h>

#include "index/object_index.hpp"
#include "kinds/registry.hpp"
#include "tests/rollout/cases.hpp"
#include "tracker/history.hpp"

namespace rootward::rollout::detail {
namespace {

TEST(InferredHistory, TellsAnUnfinishedRolloutFromTroubleAfterOne) {
  std::vector<std::string> later_trouble;
  for (const testing::RolloutCase& one : testing::rollout_cases()) {
    Index index;
    const Json list = one.list();
    for (const Json& item : list["items"].items())
      index.put(project(Item(Object(item).kind(), item.dump())));
    index.each_workload([&](const Workload& workload) {
      if (workload.kind().name() + "/" + workload.key.name != one.target) return;
      const RevisionState state =
          History::infer(index.evidence(workload), *parse_time(one.now), {}).state();
      if (one.phase == "complete") {
        EXPECT_FALSE(state.active) << one.name;
        EXPECT_GE(state.completed, state.started) << one.name;
      } else if (!state.active) {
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
