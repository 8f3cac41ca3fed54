// A thousand Apps. No controller manager runs, so that every change is the operator's own.
#include <set>
#include <thread>

#include "installation.hpp"

namespace sample {
namespace {

using namespace std::chrono_literals;

constexpr int kApps = 1000;

std::set<std::string> runtime_series(const std::string& scrape) {
  std::set<std::string> series;
  std::istringstream lines(scrape);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("rest_client_") || line.starts_with("controller_runtime_") ||
        line.starts_with("workqueue_")) {
      series.insert(line.substr(0, line.rfind(' ')));
    }
  }
  return series;
}

TEST(ManyApps, ConvergeDespiteAKillAndThenCauseNoWrites) {
  const rw::testing::Cluster cluster({.controllers = false, .nodes = 0});
  const rw::Client& client = cluster.client();
  Installation installed(cluster);
  const auto create_app = [&](const std::string& name) {
    client.create(
        {{"apiVersion", kApp.api_version()},
         {"kind", kApp.name()},
         {"metadata", {{"name", name}, {"namespace", installed.ns}}},
         {"spec", {{"processes", rw::Json::array({{{"name", "web"}, {"image", "web"}}})}}}});
  };
  for (int i = 0; i < kApps; ++i) create_app("app" + std::to_string(i));
  const auto count = [&](const rw::Kind& kind, const auto& holds) {
    int total = 0;
    client.list(kind, [&](const rw::Object& each) { total += holds(each); }, {.ns = installed.ns});
    return total;
  };
  const auto workloads = [&] {
    return count(kDeployment, [](const rw::Object& each) {
      return each.controller().value().name + "-web" == each.name();
    });
  };
  const auto reconciles = [&] { return installed.sum("controller_runtime_reconcile_total"); };
  const auto writes = [&] {
    double total = 0;  // from one scrape, since reads go on between two
    for (const auto& sample :
         rw::testing::find_samples(installed.scrape(), "rest_client_requests_total")) {
      if (sample.labels.at("method") != "GET") total += sample.value;
    }
    return total;
  };

  installed.start();
  ASSERT_TRUE(wait_until([&] { return reconciles() > 100; }, 5min));
  const std::size_t series_early = runtime_series(installed.scrape()).size();
  installed.kill();
  ASSERT_LT(workloads(), kApps);

  installed.start();
  const auto at_rest = [&] {
    const double before = reconciles() + writes();
    std::this_thread::sleep_for(2s);
    return reconciles() >= kApps && reconciles() + writes() == before &&
           installed.sum("workqueue_depth") + installed.sum("controller_runtime_active_workers") ==
               0;
  };
  ASSERT_TRUE(wait_until(at_rest, 10min));
  EXPECT_EQ(workloads(), kApps);
  const auto reported = [](const rw::Object& app) {
    return app["status"]["processes"][0]["desired"] == 1;
  };
  EXPECT_EQ(count(kApp, reported), kApps);
  EXPECT_EQ(installed.sum("controller_runtime_reconcile_errors_total"), 0);
  // The few that may be new are status codes that had not been met yet.
  EXPECT_LE(runtime_series(installed.scrape()).size(), series_early + 4);

  // Even when each is reconciled again.
  const double written = writes();
  const double reconciled = reconciles();
  for (int i = 0; i < kApps; ++i) {
    client.patch(kApp, {installed.ns, "app" + std::to_string(i)},
                 {{"metadata", {{"labels", {{"poked", "yes"}}}}}});
  }
  ASSERT_TRUE(wait_until([&] { return reconciles() >= reconciled + kApps; }, 5min));
  EXPECT_EQ(writes(), written);

  // The Events of loops and fights can be dropped, but both are logged too.
  EXPECT_EQ(installed.log().find("slowed down"), std::string::npos);

  // A restart writes nothing, and fetches no App for the walk to its root.
  installed.kill();
  installed.start();
  ASSERT_TRUE(wait_until(at_rest, 10min));
  EXPECT_EQ(writes(), 0);
  EXPECT_LE(installed.sum("rest_client_requests_total"), 50);

  // A new App takes one write for its Deployment and one for its status, and no read.
  const double requests = installed.sum("rest_client_requests_total");
  create_app("new");
  ASSERT_TRUE(wait_until(
      [&] { return installed.sum("rootward_rollout_workloads") == kApps + 1 && at_rest(); }, 5min));
  EXPECT_EQ(writes(), 2);
  EXPECT_EQ(installed.sum("rest_client_requests_total"), requests + 2);

  const auto is_false_alarm = [](const rw::Object& event) {
    return event["reason"] == "ReconcileLoop" || event["reason"] == "FieldConflict";
  };
  EXPECT_EQ(count({"v1", "Event"}, is_false_alarm), 0);
}

}  // namespace
}  // namespace sample
