// The main job from outside: `rootward sidecar` and Operator, their gauges, probes and Events.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/registry.h>

#include <array>
#include <csignal>
#include <set>
#include <thread>

#include "rootward/base/strings.hpp"
#include "rootward/metrics/detail/gauges.hpp"
#include "rootward/rootward.hpp"
#include "tests/faults/sidecar.hpp"
#include "tests/http/wire.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

const Kind kShop("example.com/v1", "Shop");
const Rule kReadWorkloads{
    {"apps"},
    {"deployments", "statefulsets", "daemonsets", "replicasets", "controllerrevisions"},
    {"get", "list", "watch"}};
const Rule kReadPods{{""}, {"pods"}, {"get", "list", "watch"}};
const Rule kTell{{""}, {"events"}, {"create", "list", "watch"}};

std::string loopback(int port) {
  return fmt::format("127.0.0.1:{}", port);
}

class MainJob : public ClusterTest {
 protected:
  static void SetUpTestSuite() { shared_cluster().apply_object(crd(kShop)); }

  Account least(std::vector<Rule> more = {}) const {
    more.insert(more.end(), {kReadWorkloads, kReadPods, kTell});
    return cluster.service_account(key("op"), {.rules = more});
  }

  static std::set<std::string> namespaces_in(const Sidecar& sidecar) {
    std::set<std::string> all;
    for (const Sample& sample :
         find_samples(sidecar.scrape(), "rootward_rollout_info", {{"workload", "spread"}})) {
      all.insert(sample.labels.at("workload_namespace"));
    }
    return all;
  }

  static void await_ready(const Sidecar& sidecar) {
    ASSERT_EVENTUALLY(sidecar.ready()) << sidecar.log();
  }

  const std::string program = built_program("rootward");
};

TEST_F(MainJob, EachWorkloadUnderARootHasElevenSeriesThatGoWithIt) {
  const Object shop = apply(named(kShop, "main"));
  apply(owned_by(deployment("web", {.replicas = 2}), shop));
  apply(owned_by(stateful_set("db", {.image = images::kCrashing}), shop));
  const Sidecar sidecar(program, least({{{"example.com"}, {"shops"}, {"get"}}}).kubeconfig());
  ASSERT_EVENTUALLY(
      sidecar.value("rootward_rollout_status", {{"workload", "web"}, {"phase", "complete"}}));
  ASSERT_EVENTUALLY(sidecar.value("rootward_rollout_status", {{"workload", "db"},
                                                              {"phase", "failed"},
                                                              {"reason", "CrashLooping"},
                                                              {"cause", "CrashLooping"}}));

  const std::string text = sidecar.scrape();
  const auto infos = find_samples(text, "rootward_rollout_info");
  EXPECT_EQ(infos.size(), 2U) << "a Deployment's ReplicaSet is no workload";
  for (const auto& [kind, name] :
       {std::pair("Deployment", "web"), std::pair("StatefulSet", "db")}) {
    EXPECT_EQ(sample_value(text, "rootward_rollout_info",
                           {{"workload_namespace", ns},
                            {"workload_kind", kind},
                            {"workload", name},
                            {"root_owner_group", "example.com"},
                            {"root_owner_kind", "Shop"},
                            {"root_owner_name", "main"}}),
              1);
  }
  const auto lines = detail::split(text, '\n');
  EXPECT_EQ(std::count_if(lines.begin(), lines.end(),
                          [](auto line) { return detail::contains(line, "workload=\"web\""); }),
            11);
  for (const char* count : {"desired", "updated", "ready", "available"}) {
    EXPECT_EQ(sample_value(text, fmt::format("rootward_rollout_{}_replicas", count),
                           {{"workload", "web"}}),
              2);
  }
  EXPECT_EQ(sample_value(text, "rootward_rollout_active", {{"workload", "db"}}), 1);
  EXPECT_FALSE(
      sample_value(text, "rootward_rollout_completion_timestamp_seconds", {{"workload", "db"}}));
  EXPECT_EQ(find_samples(text, "rootward_rollout_workloads").size(), 4U * 7U);
  EXPECT_EQ(sample_value(text, "rootward_rollout_workloads",
                         {{"workload_kind", "StatefulSet"}, {"phase", "failed"}}),
            1);
  EXPECT_GT(
      sample_value(text, "rootward_watch_last_contact_timestamp_seconds", {{"resource", "pods"}}),
      1.7e9);
  EXPECT_EQ(sample_value(text, "rootward_operator_info",
                         {{"version", std::string(version())}, {"root_owner_kind", ""}}),
            1);
  EXPECT_GT(sample_value(text, "process_resident_memory_bytes"), 1e6);
  EXPECT_FALSE(sample_value(text, "rootward_metrics_service_synced")) << "there is no Pod";

  const RunResult checked = promtool({"check", "metrics"}, text);
  EXPECT_EQ(checked.exit_code, 0);
  EXPECT_EQ(checked.out + checked.err, "");

  client.remove(kShop, key("main"));
  EXPECT_EVENTUALLY(!detail::contains(sidecar.scrape(), "workload=\""));
  EXPECT_EQ(sidecar.process().terminate(), 0);
  EXPECT_THAT(sidecar.log(), AllOf(Not(HasSubstr("warning")), Not(HasSubstr("error"))));
}

TEST_F(MainJob, ItTracksOneNamespaceSeveralOrAll) {
  const std::string second = cluster.create_namespace();
  const std::string third = cluster.create_namespace();
  for (const std::string& where : {ns, second, third})
    cluster.apply_object(deployment("spread", {.replicas = 0}), where);
  const Account account =
      cluster.service_account(key("op"), {.cluster_rules = {kReadWorkloads, kReadPods, kTell}});
  const Sidecar own(program, account.kubeconfig());
  const Sidecar several(program, account.kubeconfig(), {"-n", second, "-n", third, "-n", third});
  const Sidecar all(program, account.kubeconfig(), {"-A"});
  for (const Sidecar* sidecar : {&own, &several, &all}) await_ready(*sidecar);
  EXPECT_THAT(namespaces_in(own), ElementsAre(ns));
  EXPECT_EQ(namespaces_in(several), (std::set{second, third}));
  EXPECT_EQ(namespaces_in(all), (std::set{ns, second, third}));
}

TEST_F(MainJob, PrometheusScrapesThePodThroughItsService) {
  least({{{""},
          {"services"},
          {"get", "list", "watch", "create", "patch", "delete"},
          {"op-metrics"}}});
  const Prometheus prometheus(cluster, {.ns = ns});
  apply(deployment(
      "op", {.command = {built_program("rootward"), "sidecar", "--health-probe-bind-address=0",
                         "--metrics-bind-address=$(ROOTWARD_POD_ADDRESS):8383"},
             .service_account = "op"}));
  EXPECT_EVENTUALLY_EQ(
      prometheus.value(
          R"(rootward_rollout_status{service="op-metrics", workload="op", phase="complete"})"),
      1);
  EXPECT_EVENTUALLY_EQ(prometheus.value("rootward_metrics_service_synced"), 1);
  EXPECT_EQ(
      prometheus.value(
          R"(rootward_operator_info{root_owner_group="apps", root_owner_kind="Deployment", root_owner_name="op"})"),
      1);
}

TEST_F(MainJob, ItIsReadyOnceEachCacheIsFilledOrRefused) {
  const Sidecar refused(program, cluster.service_account(key("nobody")).kubeconfig(),
                        {"--log-format=json"});
  await_ready(refused);
  const Json line = Json::parse(detail::split(refused.log(), '\n').front());
  EXPECT_TRUE(line["level"].is_string() && line["message"].is_string() &&
              parse_time(line["time"].as_string()));
  EXPECT_THAT(refused.log(),
              HasSubstr(R"(resources: [\"deployments\"], verbs: [\"list\", \"watch\"])"));
  EXPECT_EQ(refused.value("rootward_watch_last_contact_timestamp_seconds", {{"resource", "pods"}}),
            0);

  const TempDir folder;
  const Sidecar cut_off(
      program,
      folder.write(
          "config",
          fmt::format("{{current-context: c, contexts: [{{name: c, context: {{cluster: c}}}}], "
                      "clusters: [{{name: c, cluster: {{server: 'http://{}'}}}}]}}",
                      loopback(free_port()))));
  ASSERT_EVENTUALLY(detail::contains(cut_off.log(), "Connection refused"));
  EXPECT_EQ(cut_off.probe("/healthz"), 200);
  EXPECT_EQ(cut_off.probe("/readyz"), 503);
  EXPECT_EQ(cut_off.fetch("/metrics").status, 200);
  EXPECT_EQ(cut_off.fetch("/other").status, 404);
  EXPECT_EQ(cut_off.fetch("/metrics", {.headers = {{"Accept-Encoding", "gzip"}}})
                .headers["content-encoding"],
            "gzip");
  cut_off.process().signal(SIGINT);
  EXPECT_EQ(cut_off.process().wait(), 0);
}

TEST_F(MainJob, BothPortsKeepTheirLimitsAndAnswerPastIdleClients) {
  const Sidecar sidecar(program, cluster.kubeconfig(), {"-n", ns});
  await_ready(sidecar);
  std::vector<Wire> idle;
  for (const int number : {sidecar.metrics_port(), sidecar.probe_port()}) {
    const auto port = static_cast<std::uint16_t>(number);
    const auto answer_to = [&](const std::string& header) {
      return Wire::to(port, "GET / HTTP/1.1\r\n" + header + "\r\n\r\n").read_through();
    };
    EXPECT_THAT(answer_to("A: " + std::string(31 << 10, 'a')), HasSubstr(" 404 "));
    EXPECT_THAT(answer_to("A: " + std::string(32 << 10, 'a')), HasSubstr(" 431 "));
    EXPECT_THAT(answer_to("Content-Length: 65537"), HasSubstr(" 413 "));

    Wire oldest = Wire::to(port, "GET / HTTP/1.1\r\n\r\n");
    ASSERT_THAT(oldest.read_through(), HasSubstr(" 404 "));
    for (int i = 0; i < 100; ++i) idle.push_back(Wire::to(port));
    EXPECT_THAT(oldest.read_rest(), Not(HasSubstr("still open")));
  }
  EXPECT_TRUE(sidecar.ready());
  EXPECT_EQ(sidecar.fetch("/metrics").status, 200);
}

TEST_F(MainJob, ABadFlagGivesExitTwoAndTheCause) {
  const Sidecar running(program, cluster.kubeconfig(), {"-n", ns});
  await_ready(running);
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{"--namspace=x"}, "Did you mean --namespace?"},
      {{"-n", "Shop"}, "not a namespace's name"},
      {{"-l", "a in b"}, "--selector"},
      {{"--service", "false"}, "--service=false"},
      {{"--service-port", "8080"}, "NAME:PORT"},
      {{"--service-port", "app:99999999999"}, "NAME:PORT"},
      {{"--service-label", "a"}, "KEY=VALUE"},
      {{"--service-label", "a b=c"}, "a b"},
      {{"--rollout-timeout", "10"}, "not a duration"},
      {{"--log-level", "loud"}, "debug, info"},
      {{"--metrics-bind-address", "8383"}, "needs a port"},
      {{"--metrics-bind-address", loopback(running.metrics_port())}, "already in use"},
      {{"--kubeconfig", "/no/such/file"}, "/no/such/file"},
      {{"--context", "other"}, "no context \"other\""}};
  for (const auto& [flags, cause] : cases) {
    const Sidecar sidecar(program, cluster.kubeconfig(), flags);
    EXPECT_EQ(sidecar.process().wait(), 2) << cause;
    EXPECT_THAT(sidecar.log(), HasSubstr(cause));
  }
  const RunResult help = run({program, "sidecar", "--help"});
  EXPECT_EQ(help.exit_code, 0);
  EXPECT_THAT(help.out, AllOf(HasSubstr("Examples:"), HasSubstr("--metrics-bind-address ADDRESS")));
}

TEST_F(MainJob, ARestartHalfwayKeepsTheStartAndScalingObservesNothing) {
  const std::string kubeconfig = least().kubeconfig();
  const Labels web{{"workload", "web"}};
  const Labels completions{{"workload_kind", "Deployment"}, {"outcome", "complete"}};
  std::optional<double> started;
  {
    const Sidecar first(program, kubeconfig, {"--events=false"});
    await_ready(first);
    apply(deployment("web", {.image = images::kNeverReady}));
    ASSERT_EVENTUALLY(first.value("rootward_rollout_status", {{"reason", "PodsNotReady"}}));
    started = first.value("rootward_rollout_start_timestamp_seconds", web);
    EXPECT_EQ(first.value("rootward_rollout_duration_seconds_count", completions), 0);
  }
  ASSERT_EVENTUALLY(static_cast<double>(std::time(nullptr)) > started.value() + 2);
  EXPECT_THAT(kubectl({"get", "events"}).out, Not(HasSubstr("Rollout")));

  const Sidecar second(program, kubeconfig);
  await_ready(second);
  EXPECT_EQ(second.value("rootward_rollout_start_timestamp_seconds", web), started);
  cluster.release(list(kinds::kPod).at(0).key());
  ASSERT_EVENTUALLY_EQ(second.value("rootward_rollout_duration_seconds_count", completions), 1);
  EXPECT_GT(second.value("rootward_rollout_duration_seconds_sum", completions), 2);

  kubectl({"scale", "deployment/web", "--replicas=2"});
  ASSERT_EVENTUALLY(second.value("rootward_rollout_status", {{"reason", "PodsNotReady"}}));
  EXPECT_EQ(second.value("rootward_rollout_active", web), 0);
  for (const Object& one : list(kinds::kPod)) cluster.release(one.key());
  ASSERT_EVENTUALLY_EQ(second.value("rootward_rollout_available_replicas", web), 2);
  EXPECT_EQ(second.value("rootward_rollout_duration_seconds_count", completions), 1);
  EXPECT_EQ(second.value("rootward_rollout_start_timestamp_seconds", web), started);
}

TEST_F(MainJob, TwoHundredRolloutsUnderTwoReplicasEachCompleteOnce) {
  static constexpr std::size_t kRollouts = 200;
  const std::string kubeconfig = least().kubeconfig();
  const Sidecar one(program, kubeconfig);
  const Sidecar two(program, kubeconfig);
  await_ready(one);
  await_ready(two);
  for (std::size_t i = 0; i < kRollouts; ++i)
    apply(deployment(fmt::format("web-{}", i), {.image = images::kNeverReady}));
  const auto phase = [](const Sidecar& sidecar, const char* name) {
    return sidecar.value("rootward_rollout_workloads",
                         {{"workload_kind", "Deployment"}, {"phase", name}}) == kRollouts;
  };
  ASSERT_TRUE(eventually(
      [&] { return phase(one, "progressing") && list(kinds::kPod).size() == kRollouts; }, 5min));
  for (const Object& each : list(kinds::kPod)) cluster.release(each.key());
  ASSERT_TRUE(eventually([&] { return phase(one, "complete") && phase(two, "complete"); }, 5min));

  const auto told = [&](const char* reason) {
    std::multiset<std::string> subjects;
    client.list(kinds::kEvent,
                [&](const Object& event) {
                  for (auto count = event["count"].as_int(); count > 0; --count)
                    subjects.insert(event["involvedObject"]["name"].as_string());
                },
                {.ns = ns, .field_selector = fmt::format("reason={}", reason)});
    return subjects;
  };
  ASSERT_TRUE(eventually([&] { return told("RolloutComplete").size() >= kRollouts; }, 5min));
  // A queue is in order, so a replica that has told of a later rollout is done with these.
  EXPECT_EQ(one.process().terminate(), 0);
  apply(deployment("last"));
  ASSERT_TRUE(eventually([&] { return told("RolloutComplete").count("last") == 1; }, 5min));
  for (const char* reason : {"RolloutStarted", "RolloutComplete"}) {
    const auto subjects = told(reason);
    EXPECT_EQ(subjects.size(), kRollouts + 1);
    EXPECT_EQ(std::set(subjects.begin(), subjects.end()).size(), kRollouts + 1);
  }
}

class InProcess : public MainJob {
 protected:
  InProcess() {
    prometheus::BuildCounter()
        .Name("shop_orders_total")
        .Help("Orders.")
        .Register(app.registry())
        .Add({})
        .Increment(3);
    app.track_rollouts();
    apply(deployment("web"));
  }

  void expect_ours_beside_the_authors() {
    const std::jthread running([this](const std::stop_token& stop) { app.run(stop); });
    const auto scrape = [&] {
      return http_get(fmt::format("http://{}/metrics", loopback(port))).body;
    };
    EXPECT_EVENTUALLY(sample_value(scrape(), "rootward_rollout_status",
                                   {{"workload", "web"}, {"phase", "complete"}}));
    EXPECT_EQ(sample_value(scrape(), "shop_orders_total"), 3);
    EXPECT_EQ(promtool({"check", "metrics"}, scrape()).exit_code, 0);
  }

  const int port = free_port();
  Operator app{{.namespaces = {ns},
                .health_probe_bind_address = "0",
                .connection = {.kubeconfig = cluster.kubeconfig()}}};
};

TEST_F(InProcess, AnAuthorsRegistryIsServedOnOurEndpoint) {
  app.expose_metrics({.port = port});
  expect_ours_beside_the_authors();
}

TEST_F(InProcess, OurGaugesAreServedOnAnAuthorsExposer) {
  prometheus::Exposer exposer(loopback(port));
  exposer.RegisterCollectable(app.collectable());
  app.expose_metrics({.port = port, .serve = false});
  expect_ours_beside_the_authors();
}

TEST_F(InProcess, AFlagWinsOverTheCodeWhicheverComesFirst) {
  const std::string flag = "--metrics-bind-address=" + loopback(port);
  const std::array argv{"operator", flag.c_str()};
  ASSERT_TRUE(app.parse_flags(argv.size(), argv.data()));
  app.expose_metrics({.port = free_port()});
  expect_ours_beside_the_authors();
}

TEST_F(MainJob, ThePiecesWorkWithoutAnOperator) {
  apply(deployment("web"));
  const rollout::Tracker tracker(client, {.namespaces = {ns}});
  const metrics::CollectablePtr gauges = metrics::rollout_gauges(tracker);
  metrics::Endpoint endpoint({.bind_address = "127.0.0.1:0"});
  endpoint.add(gauges);
  prometheus::Exposer exposer(loopback(0));
  exposer.RegisterCollectable(gauges);
  // The streamed series and the collected ones are the same.
  const auto series = [](int port) {
    const std::string text = http_get(fmt::format("http://{}/metrics", loopback(port))).body;
    std::set<std::string> lines;
    for (const auto line : detail::split(text, '\n')) {
      if (detail::contains(line, "workload=\"web\"")) lines.emplace(line);
    }
    return lines;
  };
  ASSERT_EVENTUALLY_EQ(series(endpoint.port()).size(), 11U);
  EXPECT_EVENTUALLY(series(endpoint.port()) == series(exposer.GetListeningPorts().at(0)));
}

}  // namespace
}  // namespace rootward::testing
