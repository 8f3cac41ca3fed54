// The streamed series, with prometheus-cpp's serializer as the oracle.
#include <gtest/gtest.h>
#include <prometheus/text_serializer.h>

#include "metrics/src/gauges/workload_series.hpp"
#include "model/private_access.hpp"

namespace rootward::metrics {
namespace {

using rollout::detail::Access;
using rollout::detail::Stamp;

rollout::Rollout make_rollout(int number, const std::string& name) {
  const Kind kind("apps/v1", "Deployment");
  const Stamp started(Time(std::chrono::seconds(1'800'000'000 + number)));
  const auto owners = std::make_shared<const std::vector<OwnerReference>>(
      1, OwnerReference{Kind("example.com/v1", "Shop"), name + name, "uid"});
  return Access::rollout(
      {{},
       Access::verdict(kind, {"shop", name}, 1, {.replicas = {number, 1, 2, 3, 4}}),
       number % 2 == 0 ? owners : nullptr,
       {.started = number % 3 == 0 ? started : Stamp(), .active = true},
       started,
       1});
}

TEST(WorkloadSeries, StreamAsTheLibraryWouldWriteThem) {
  for (const int count : {0, 1, 1500}) {
    std::vector<rollout::Rollout> rollouts;
    for (int i = 0; i < count; ++i) {
      const std::string odd = i % 500 == 250 ? std::string(40'000, '"') : "a\\b\nc\"";
      rollouts.push_back(make_rollout(i, (i % 5 == 0 ? odd : "web") + std::to_string(i)));
    }
    Families families;
    add_workload_families(rollouts, families);

    const http::BodyStream stream = stream_workload_series(rollouts);
    std::string text;
    for (bool more = true; more;) {
      std::string piece;
      more = stream(piece);
      text += piece;
    }
    EXPECT_TRUE(text == prometheus::TextSerializer().Serialize(families)) << count;
    EXPECT_EQ(text.empty(), count == 0);
  }
}

}  // namespace
}  // namespace rootward::metrics
