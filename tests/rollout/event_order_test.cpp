// The order in which kubectl sorts a rollout's Events, whichever second each falls in.
#include <gmock/gmock.h>

#include "report/event_builder.hpp"
#include "tests/rollout/scene.hpp"

namespace rootward::rollout::detail {
namespace {

TEST(EventOrder, APodsEventSortsBetweenStartAndEndHoweverLateTheStartIsSeen) {
  const Time began = scenes::at(0);
  const auto rollout_of = [&](const scenes::PodSpec& pod, bool active) {
    return Access::rollout({Uid::of("uid-web"),
                            scenes::Scene("Deployment", 1).pod(pod).verdict(60),
                            nullptr,
                            {.revision = 2, .started = Stamp(began), .active = active},
                            {},
                            2});
  };
  const Rollout rolling = rollout_of({.container = scenes::running(0)}, true);
  const Rollout complete = rollout_of({}, false);
  const auto second_of = [](const Event& event) { return format_time(event.sort_time.value()); };

  for (const int late : {0, 999, 1000, 1999, 5000}) {
    SCOPED_TRACE(late);
    const Time now = began + Duration(late);
    EventBuilder builder({});
    const Event start =
        builder.events_for(Access::change(Change::Type::Started, rolling), now).at(0);
    const Event copy = builder.forward({{.id = "a", .time = began}, rolling, began}, now).value();
    const Event end =
        builder.events_for(Access::change(Change::Type::Finished, complete), now).at(0);
    EXPECT_LT(second_of(start), second_of(copy));
    EXPECT_LT(second_of(copy), second_of(end));
  }
}

}  // namespace
}  // namespace rootward::rollout::detail
