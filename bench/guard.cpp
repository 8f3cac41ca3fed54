// The guard's latency beside that of a handler that only allows, on 5,000 cached workloads.
//
// A tracker fills from a real API server. The same reviews then go to both webhooks in turn, over
// one kept-alive TLS connection on loopback.
#include <fmt/core.h>
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <future>
#include <iostream>
#include <map>

#include "review.hpp"
#include "rootward/admission/detail/guard_webhooks.hpp"
#include "rootward/admission/server.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/http/client.hpp"
#include "rootward/http/pki.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/testing/cluster.hpp"
#include "rootward/testing/host.hpp"

namespace rootward {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kRoots = 1000;
constexpr int kSiblings = 5;
constexpr int kRollingEvery = 4;  // in every fourth family, one workload is rolling
constexpr int kRounds = 3;
constexpr int kReviewsPerRound = 20000;

const Kind kDeployment("apps/v1", "Deployment");

Json deployment(const std::string& name, const Object& root) {
  Json container{{"name", "main"},
                 {"image", "registry.example.com/shop/web:1.4.2"},
                 {"ports", Json::array({{{"name", "http"}, {"containerPort", 8080}}})},
                 {"readinessProbe", {{"httpGet", {{"path", "/readyz"}, {"port", "http"}}}}},
                 {"resources", {{"requests", {{"cpu", "100m"}, {"memory", "128Mi"}}}}}};
  for (int i = 0; i < 10; ++i) {
    container.edit("env").push_back(
        {{"name", fmt::format("SETTING_{}", i)}, {"value", "some value"}});
  }
  const Json labels{{"app", name}};
  const Json owner = controller_reference({root.kind(), root.name(), root.uid()});
  return {{"apiVersion", "apps/v1"},
          {"kind", "Deployment"},
          {"metadata",
           {{"name", name},
            {"labels", {{"app", name}, {admission::kGuardLabel, "deny"}}},
            {"ownerReferences", Json::array({owner})}}},
          {"spec",
           {{"replicas", 0},
            {"selector", {{"matchLabels", labels}}},
            {"template",
             {{"metadata", {{"labels", labels}}},
              {"spec", {{"containers", Json::array({container})}}}}}}}};
}

// Returns a review for each family's last workload.
std::vector<std::string> populate(const Client& client) {
  std::vector<std::string> reviews(kRoots);
  std::atomic<int> next = 0;
  const auto work = [&] {
    for (int family = next++; family < kRoots; family = next++) {
      const Object root = client.create({{"apiVersion", "v1"},
                                         {"kind", "ConfigMap"},
                                         {"metadata", {{"name", fmt::format("root-{}", family)}}}});
      for (int i = 0; i < kSiblings; ++i) {
        Object stored = client.create(deployment(fmt::format("web-{}-{}", family, i), root));
        if (i != 0 || family % kRollingEvery != 0) {
          stored =
              client.patch(kDeployment, stored.key(), {{"status", {{"observedGeneration", 1}}}},
                           {.subresource = "status"});
        }
        if (i == kSiblings - 1) reviews[family] = review_of(stored);
      }
    }
  };
  std::vector<std::future<void>> workers(4);
  for (auto& worker : workers) worker = std::async(std::launch::async, work);
  for (auto& worker : workers) worker.get();
  return reviews;
}

double percentile(std::vector<double>& samples, std::size_t percent) {
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() * percent / 100];
}

void measure(const http::Client& caller, const std::vector<std::string>& paths,
             const std::vector<std::string>& reviews) {
  std::puts("round   allow p50   allow p99   guard p50   guard p99   p99 ratio   (microseconds)");
  for (int round = 0; round <= kRounds; ++round) {
    std::vector<std::vector<double>> samples(paths.size());
    for (int i = 0; i < kReviewsPerRound; ++i) {
      for (std::size_t which = 0; which < paths.size(); ++which) {
        const http::ClientRequest request{
            .method = "POST", .target = paths[which], .body = reviews[i % reviews.size()]};
        const Clock::time_point start = Clock::now();
        http::ClientResponse response = caller.send(request);
        const std::string body = response.read_all(std::size_t{1} << 20);
        samples[which].push_back(
            std::chrono::duration<double, std::micro>(Clock::now() - start).count());
        if (response.status() != 200 || detail::contains(body, "unchecked")) {
          throw std::runtime_error("a review was not judged: " + body);
        }
      }
    }
    if (round == 0) continue;  // warming up
    std::printf("%5d %11.0f %11.0f %11.0f %11.0f %11.2f\n", round, percentile(samples[0], 50),
                percentile(samples[0], 99), percentile(samples[1], 50), percentile(samples[1], 99),
                percentile(samples[1], 99) / percentile(samples[0], 99));
  }
}

void run() {
  const testing::Cluster cluster({.controllers = false, .nodes = 0});
  const std::vector<std::string> reviews = populate(cluster.client());
  const rollout::Tracker tracker = admission::detail::guard_tracker(cluster.client());
  if (!testing::wait_until([&] { return tracker.ready(); }, std::chrono::minutes(5))) {
    throw std::runtime_error("the tracker did not fill");
  }
  std::printf("%zu workloads cached; reviews of %zu bytes\n", tracker.rollouts().size(),
              reviews[0].size());

  const Time now = std::chrono::system_clock::now();
  const http::Subject subject{"bench", now, now + std::chrono::hours(1), {"127.0.0.1"}};
  const http::KeyPair pair = http::make_authority(subject);
  const http::KeyPair serving =
      http::issue({"webhook", now, subject.not_after, subject.hosts}, pair);
  const testing::TempDir folder;
  folder.write("tls.crt", serving.certificate_pem);
  folder.write("tls.key", serving.key_pem);

  std::map<std::string, int> decisions;  // reviews come one at a time
  const auto count = [&](std::string_view rule, std::string_view decision) {
    ++decisions[fmt::format("{}/{}", rule, decision)];
  };
  const auto allow = [](const admission::Request&) { return admission::Decision::allow(); };
  const admission::Server server(
      cluster.client(),
      {admission::Webhook::validating(kDeployment, allow),
       admission::detail::rollout_guard(tracker, {.on_decision = count}).front()},
      {.serving = {.bind_address = "127.0.0.1:0",
                   .certificates = {.path = folder.path()},
                   .register_webhooks = false}});
  measure(http::Client({.url = http::Url::parse(fmt::format("https://127.0.0.1:{}", server.port())),
                        .tls = http::TlsContext::client({.ca_pem = pair.certificate_pem})}),
          server.paths(), reviews);
  for (const auto& [decision, times] : decisions) std::printf("%s: %d\n", decision.c_str(), times);
}

}  // namespace
}  // namespace rootward

int main() try {
  rootward::testing::scrub_environment();
  rootward::log::set_level(rootward::log::Level::Warning);
  rootward::run();
} catch (const std::exception& error) {
  std::cerr << "guard-bench: " << error.what() << '\n';
  return 1;
}
