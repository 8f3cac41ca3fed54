// The sidecar's guard under load, within a memory budget and a limit on descriptors. What the
// loads cost in memory is measured by `scripts/bench bursts`.
#include <fmt/core.h>
#include <future>
#include <list>
#include <thread>

#include "rootward/http/failure.hpp"
#include "tests/admission/programs_fixture.hpp"
#include "tests/http/wire.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;

class Limits : public Programs {
 protected:
  void start_under(const std::string& ulimit, const Arguments& flags = {}) {
    Arguments command{"/bin/sh",
                      "-c",
                      "ulimit " + ulimit + " && exec \"$@\"",
                      "sh",
                      built_program("rootward"),
                      "sidecar",
                      "--guard"};
    command.insert(command.end(), flags.begin(), flags.end());
    start(command, false);
  }

  Arguments namespaces(std::size_t count) const {
    Arguments flags{"--namespace=" + ns};
    while (flags.size() < count)
      flags.push_back("--namespace=tenant-" + std::to_string(flags.size()));
    return flags;
  }

  static std::string review_with(std::size_t bytes, const char* field = "annotations",
                                 std::size_t groups = 1) {
    const Json object{{"metadata", {{field, {{"note", std::string(bytes / 2, 'x')}}}}}};
    Json user;
    while (user["groups"].size() < groups) user.edit("groups").push_back("g");
    const Json request{{"uid", "1"},
                       {"operation", "UPDATE"},
                       {"kind", {{"group", "apps"}, {"version", "v1"}, {"kind", "Deployment"}}},
                       {"userInfo", user},
                       {"object", object},
                       {"oldObject", object}};
    return Json{
        {"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"request", request}}
        .dump();
  }
};

TEST_F(Limits, BurstsWaitTheirTurnAndWhatCannotFitIsShed) {
  start({built_program("rootward"), "sidecar", "--guard"}, false);
  const std::string ca = authority();

  const std::string large = review_with(kMiB);
  std::vector<std::future<int>> statuses(10);
  for (auto& status : statuses) {
    status = std::async(std::launch::async,
                        [&] { return post(webhook_port, ca, "/guard", large).status; });
  }
  for (auto& status : statuses) EXPECT_EQ(status.get(), 200);
  try {
    EXPECT_EQ(post(webhook_port, ca, "/guard", review_with(7 * kMiB)).status, 413);
  } catch (const http::Failure& failure) {
    EXPECT_EQ(failure.type(), http::Failure::Type::Network);  // it hung up while we still sent
  }
  EXPECT_EQ(metric("rootward_webhook_shed_total", {{"reason", "too_large"}}), 1);
  {
    const http::Endpoint endpoint{
        .url = http::Url::parse(fmt::format("https://127.0.0.1:{}", webhook_port)),
        .tls = http::TlsContext::client({.ca_pem = ca})};
    std::list<http::Client> idle;
    while (idle.size() < 300) idle.emplace_back(endpoint).send({.target = "/"}).read_all(99);
    // The default budget pays for 256 TLS sessions, so it has closed the others.
    EXPECT_LT(metric("process_open_fds").value(), 300);
    EXPECT_EQ(probe("/healthz"), 200);
    EXPECT_EQ(post(webhook_port, ca, "/guard", review_with(100)).status, 200);
  }
  EXPECT_GT(metric("rootward_webhook_shed_total", {{"reason", "connection"}}), 0);
}

TEST_F(Limits, AReviewThatWouldGrowAsItIsReadIsAllowedUnread) {
  start({built_program("rootward"), "sidecar", "--guard"}, false);
  const auto answer = [&](const std::string& review) {
    return post(webhook_port, authority(), "/guard", review).body;
  };
  const auto allowed = HasSubstr("\"allowed\":true");
  EXPECT_THAT(answer(review_with(kMiB, "annotations", 4000)),
              AllOf(allowed, Not(HasSubstr("unchecked"))));
  EXPECT_THAT(answer(review_with(kMiB, "labels")), AllOf(allowed, HasSubstr("over 64 KiB")));
  EXPECT_THAT(answer(review_with(100, "labels", 9000)), AllOf(allowed, HasSubstr("8192 values")));
}

TEST_F(Limits, TheBudgetIsAQuantityAndSetsTheLargestReview) {
  const auto refusal = [&](const std::string& budget) {
    return run({built_program("rootward"), "sidecar", "--guard", "--name=op",
                "--webhook-url=https://127.0.0.1:1", "--metrics-bind-address=0",
                "--health-probe-bind-address=0", "--kubeconfig=" + account.kubeconfig(),
                "--memory-budget=" + budget})
        .err;
  };
  for (const char* bad : {"", "lots", "48MB", "-1Gi", "0", "1e99", "nan"}) {
    EXPECT_THAT(refusal(bad), HasSubstr("--memory-budget")) << bad;
  }
  EXPECT_THAT(refusal("48"), HasSubstr("at least 24Mi"));
  start({built_program("rootward"), "sidecar", "--guard", "--memory-budget=0.125Gi"}, false);
  EXPECT_EQ(post(webhook_port, authority(), "/guard", review_with(8 * kMiB)).status, 200);
}

TEST_F(Limits, TheSoftLimitOnDescriptorsIsRaised) {
  start_under("-Sn 256");
  EXPECT_GT(metric("process_max_fds"), 256);
}

TEST_F(Limits, AHundredNamespacesFitIn1024Descriptors) {
  std::vector<Rule> rules = tracking_rules();
  rules.push_back({{""}, {"events"}, {"list", "watch"}});
  cluster.grant(account, {.cluster_rules = rules});
  ASSERT_NO_FATAL_FAILURE(start_under("-n 1024", namespaces(100)));
  EXPECT_THAT(process->err(), Not(HasSubstr("Too many open files")));
  EXPECT_LT(metric("process_open_fds").value(), 100);
  EXPECT_LT(metric("process_threads").value(), 100);
}

TEST_F(Limits, IdleConnectionsLeaveDescriptorsForProbesAndWatches) {
  cluster.grant(account, {.cluster_rules = tracking_rules()});
  ASSERT_NO_FATAL_FAILURE(start_under("-n 1024", namespaces(80)));
  std::vector<Wire> idle;
  while (idle.size() < 1010) idle.push_back(Wire::to(static_cast<std::uint16_t>(webhook_port)));
  // Asked first, so that the idle ones have no time to expire, and with the chart's probe timeout.
  // Asked repeatedly, since one probe can get in before the server has accepted them all.
  for (int i = 0; i < 10; ++i, std::this_thread::sleep_for(100ms)) {
    ASSERT_EQ(probe("/healthz", {.timeout = 5s}), 200);
  }
  EXPECT_EQ(post(webhook_port, authority(), "/guard", review_with(100)).status, 200);
  EXPECT_EQ(probe("/healthz"), 200);
  EXPECT_LT(metric("process_open_fds").value(), 900);
}

}  // namespace
}  // namespace rootward::testing
