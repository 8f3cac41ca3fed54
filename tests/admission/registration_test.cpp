// The registration through upgrades, changes to a kind's versions, and other writers.
#include <fmt/core.h>
#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

#include "rootward/managed/object_writer.hpp"
#include "tests/admission/programs_fixture.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;

class Registration : public Programs {
 protected:
  std::string refusal(const Kind& kind, std::size_t length) const {
    Json object = named(kind, "probe");
    object.set({"metadata", "namespace"}, ns).set({"spec", "text"}, std::string(length, 'x'));
    return error_of([&] { client.create(object, {.dry_run = true}); });
  }
  bool validated(const Kind& kind) const { return contains(refusal(kind, 81), "over 80 bytes"); }

  void deploy(int port, const Arguments& flags, const Json& spec = {}) const {
    Arguments command{built_program("admission_test_operator"), "--metrics-bind-address=0",
                      "--health-probe-bind-address=$(ROOTWARD_POD_ADDRESS):8384",
                      fmt::format("--webhook-bind-address=$(ROOTWARD_POD_ADDRESS):{}", port)};
    command.insert(command.end(), flags.begin(), flags.end());
    const Json ready{{"httpGet", {{"path", "/readyz"}, {"port", 8384}}}, {"periodSeconds", 1}};
    const Json ports = Json::array({{{"name", "webhook"}, {"containerPort", port}}});
    apply(deployment("op", {.replicas = 2,
                            .command = command,
                            .service_account = "op",
                            .container = {{"readinessProbe", ready}, {"ports", ports}},
                            .spec = spec}));
  }

  // Plays a controller that edits every entry whenever it finds one changed.
  std::jthread keep_editing(std::function<void(Json& entry)> edit, std::atomic<int>& writes) const {
    return std::jthread([this, edit = std::move(edit), &writes](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(50ms)) {
        error_of([&] {
          const Object live = configuration();
          Json edited = live;
          for (std::size_t i = 0; i < live["webhooks"].size(); ++i) {
            edit(edited.edit("webhooks").edit(i));
          }
          if (edited == live) return;
          client.with_field_manager("platform").replace(edited);
          ++writes;
        });
      }
    });
  }

  // Each creates valid objects of its kind, in dry runs, until `streams` is cleared.
  void start_streams(const std::vector<Kind>& of) {
    for (const Kind& kind : of) {
      streams.emplace_back([this, kind](const std::stop_token& stop) {
        for (; !stop.stop_requested(); std::this_thread::sleep_for(10ms), ++sent) {
          if (std::string failure = refusal(kind, 5); !failure.empty()) {
            const std::lock_guard lock(mutex);
            failures.push_back(std::move(failure));
          }
        }
      });
    }
  }

  std::mutex mutex;
  std::vector<std::string> failures;
  std::atomic<int> sent = 0;
  std::vector<std::jthread> streams;
};

TEST_F(Registration, ARollingRestartFailsNoRequest) {
  deploy(9443, {});
  const std::vector<Object> first = ready_pods("app=op", 2);
  ASSERT_EVENTUALLY(validated(kGreeting));

  start_streams({kGreeting, kGreeting, kGreeting, kGreeting});
  deploy(9443, {"--log-level=info"});  // new Pods, with the same port and webhooks
  for (const Object& pod : first) EXPECT_EVENTUALLY(!exists(kinds::kPod, pod.name()));
  streams.clear();
  EXPECT_THAT(failures, IsEmpty());
  EXPECT_GT(sent, 100);
}

TEST_F(Registration, ANewWebhookIsNotSentToOldPods) {
  const Kind added("samples.example.com/v1", "Welcome");
  cluster.apply_object(crd(added));
  deploy(9443, {});
  ready_pods("app=op", 2);
  ASSERT_EVENTUALLY(validated(kGreeting) && refusal(added, 5).empty());

  // The upgrade stops at its first Pod, so no Pod stops and only a 404 can fail a request.
  start_streams({added, added});
  deploy(9443, {"--also-validate=samples.example.com/v1/Welcome"}, {{"minReadySeconds", 500}});
  ready_pods("app=op", 3);
  const int before = sent;
  EXPECT_EVENTUALLY(sent > before + 100);
  streams.clear();
  EXPECT_THAT(failures, IsEmpty());
}

TEST_F(Registration, ARollingUpgradeThatAddsAFailClosedWebhookFailsNoRequest) {
  const Kind added("samples.example.com/v1", "Farewell");
  cluster.apply_object(crd(added));
  deploy(9443, {});
  const std::vector<Object> first = ready_pods("app=op", 2);
  ASSERT_EVENTUALLY(validated(kGreeting));

  start_streams({kGreeting, kGreeting, added});
  // The port moves too, as it does for a cluster whose control plane cannot reach the first.
  deploy(10250, {"--also-validate=samples.example.com/v1/Farewell"});
  EXPECT_TRUE(eventually([&] { return validated(added); }, 3min));
  for (const Object& pod : first) EXPECT_EVENTUALLY(!exists(kinds::kPod, pod.name()));
  const std::vector<Object> second = ready_pods("app=op", 2);

  // An upgrade that drops it again stops halfway, and there an old replica starts afresh.
  deploy(10250, {}, {{"minReadySeconds", 500}});
  ASSERT_EVENTUALLY(!validated(added));
  ready_pods("app=op", 3);
  streams.clear();
  EXPECT_THAT(failures, IsEmpty());
  EXPECT_GT(sent, 100);

  const std::int64_t generation = configuration().generation();
  const Key old = second[0].key();
  const int pid = cluster.pod_pid(old).value();
  ASSERT_EQ(::kill(pid, SIGKILL), 0);
  const std::string readiness = fmt::format("http://{}:8384/readyz", cluster.pod_address(old));
  ASSERT_EVENTUALLY(cluster.pod_pid(old).value_or(pid) != pid && http_get(readiness).status == 200);
  EXPECT_EQ(configuration().generation(), generation);
}

TEST_F(Registration, AValidatorStaysWhileItsKindExistsInAnyVersion) {
  const Kind old_version("samples.example.com/v1", "Notice");
  const Kind new_version("samples.example.com/v2", "Notice");
  const Json v1 = crd(old_version)["spec"]["versions"][0];
  const Json v2 = crd(new_version)["spec"]["versions"][0];
  const auto serve = [&](const Json& versions) {
    client.apply(crd(new_version).set({"spec", "versions"}, versions));
  };
  serve(Json::array({Json(v1).set("storage", false).set("served", false), v2}));
  start({built_program("admission_test_operator"), "--also-validate=samples.example.com/v1/Notice"},
        false);
  ASSERT_EVENTUALLY(validated(new_version));
  EXPECT_EQ(refusal(new_version, 5), "");
  EXPECT_EVENTUALLY(contains(process->err(), "but not in samples.example.com/v1"));

  serve(Json::array({v2}));
  for (int i = 0; i < 20; ++i, std::this_thread::sleep_for(50ms)) {
    EXPECT_THAT(refusal(new_version, 81), Not(IsEmpty()));
  }
  EXPECT_EVENTUALLY(validated(new_version));
}

TEST_F(Registration, NoInvalidObjectIsAcceptedOnceItsVersionIsNoLongerServed) {
  const Kind old_version("samples.example.com/v1", "Memo");
  const Kind new_version("samples.example.com/v2", "Memo");
  const auto serve_v1 = [&](bool served) {
    Json v1 = crd(old_version)["spec"]["versions"][0];
    v1.set("storage", false).set("served", served);
    const Json v2 = crd(new_version)["spec"]["versions"][0];
    client.apply(crd(new_version).set({"spec", "versions"}, Json::array({v1, v2})));
  };
  const Arguments command{built_program("admission_test_operator"),
                          "--also-validate=samples.example.com/v1/Memo"};
  serve_v1(true);
  ASSERT_EVENTUALLY(refusal(old_version, 5).empty());
  ASSERT_NO_FATAL_FAILURE(start(command, false));
  ASSERT_EVENTUALLY(validated(new_version));

  serve_v1(false);
  ASSERT_EVENTUALLY(!refusal(old_version, 5).empty());
  ASSERT_NO_FATAL_FAILURE(start(command, false));  // a restart makes it look at the kind now
  for (int i = 0; i < 20; ++i, std::this_thread::sleep_for(50ms)) {
    ASSERT_THAT(refusal(new_version, 81), Not(IsEmpty())) << "an invalid object was accepted";
  }
  EXPECT_EVENTUALLY(validated(new_version));
}

// A rule for every version would get the handler objects that it cannot read.
TEST_F(Registration, AHandlerGetsItsOwnVersionAndMissesNothingAsThatStopsBeingServed) {
  const Kind old_version("samples.example.com/v1", "Letter");
  const Kind new_version("samples.example.com/v2", "Letter");
  const auto serve_v1 = [&](bool served) {
    Json v1 = crd(old_version)["spec"]["versions"][0];
    v1.set("storage", false).set("served", served);
    const Json v2 = crd(new_version)["spec"]["versions"][0];
    client.apply(crd(new_version).set({"spec", "versions"}, Json::array({v1, v2})));
  };
  serve_v1(true);
  ASSERT_EVENTUALLY(refusal(old_version, 5).empty() && refusal(new_version, 5).empty());
  const auto deny = [](const Request& request) {
    return Decision::deny("asked in " + request.kind().api_version());
  };
  admission::ServingOptions serving = by_url();
  serving.recheck = 1h;
  const admission::Server server(account.client(), {Webhook::validating(old_version, deny)},
                                 {.name = "op", .serving = serving});
  ASSERT_EVENTUALLY(contains(refusal(new_version, 5), "asked in samples.example.com/v1"));

  serve_v1(false);
  ASSERT_EVENTUALLY(!contains(refusal(old_version, 5), "asked in"));
  EXPECT_THAT(refusal(new_version, 5), HasSubstr("asked in"));
}

TEST_F(Registration, ExclusionsThatAPlatformAddsAreKept) {
  start({built_program("rootward"), "sidecar", "--guard"}, false);
  const Json exclusions = Json::parse(R"([
      {"key": "control-plane", "operator": "DoesNotExist"},
      {"key": "kubernetes.azure.com/managedby", "operator": "NotIn", "values": ["aks"]}])");
  std::atomic<int> writes = 0;
  const std::jthread platform = keep_editing(
      [&](Json& entry) {
        Json& held = entry.edit("namespaceSelector").edit("matchExpressions");
        for (const Json& exclusion : exclusions.items()) {
          if (std::ranges::count(held.items(), exclusion) == 0) held.push_back(exclusion);
        }
      },
      writes);
  ASSERT_EVENTUALLY(writes > 0);
  EXPECT_EVENTUALLY(contains(process->err(), "\"platform\" added {\"key\":\"control-plane\""))
      << process->err();

  // A repair keeps them too, but not a requirement that would switch the webhook off.
  const Json off{{"key", "none"}, {"operator", "Exists"}};
  const char* end = "/webhooks/0/namespaceSelector/matchExpressions/-";
  client.patch(kValidating, configuration_key(),
               Json::array({{{"op", "add"}, {"path", end}, {"value", off}}}),
               {.type = PatchType::Json});
  EXPECT_EVENTUALLY_EQ(
      configuration()["webhooks"][0]["namespaceSelector"]["matchExpressions"].size(), 3U);
  add_zones();
  EXPECT_EQ(writes, 1);
}

TEST_F(Registration, WhatWouldSwitchAValidatorOffIsRemoved) {
  start({built_program("admission_test_operator")}, false);
  ASSERT_EVENTUALLY(validated(kGreeting));
  const Json before = configuration()["webhooks"];
  const Json never = Json::array({{{"name", "never"}, {"expression", "false"}}});
  const Json elsewhere{{"service", {{"namespace", ns}, {"name", "other"}}},
                       {"caBundle", before[0]["clientConfig"]["caBundle"]}};
  const Json not_ours{
      {"key", "kubernetes.io/metadata.name"}, {"operator", "NotIn"}, {"values", Json::array({ns})}};
  const std::vector<std::pair<std::string, Json>> additions{
      {"objectSelector", {{"matchLabels", {{"none", ""}}}}},
      {"matchConditions", never},
      {"namespaceSelector/matchLabels", {{"none", "such"}}},
      {"namespaceSelector/matchExpressions/-", not_ours},
      {"clientConfig", elsewhere}};
  for (const auto& [path, value] : additions) {
    client.patch(kValidating, configuration_key(),
                 Json::array({{{"op", "add"}, {"path", "/webhooks/0/" + path}, {"value", value}}}),
                 {.type = PatchType::Json});
    ASSERT_TRUE(eventually([&] { return configuration()["webhooks"] == before; }, 60s))
        << path << process->err();
  }
  EXPECT_EVENTUALLY(validated(kGreeting));
  EXPECT_THAT(process->err(), AllOf(Not(HasSubstr("It is kept")), Not(HasSubstr("owner=\"\""))));
}

TEST_F(Registration, AWriterThatKeepsAddingAConditionIsNamed) {
  start({built_program("rootward"), "sidecar", "--guard"}, false);
  std::atomic<int> writes = 0;
  const Json never = Json::array({{{"name", "never"}, {"expression", "false"}}});
  const std::jthread rival =
      keep_editing([&](Json& entry) { entry.set("matchConditions", never); }, writes);
  EXPECT_EVENTUALLY(contains(process->err(), "probably \"platform\", keeps changing Validating"));
}

TEST_F(Registration, AWriterThatKeepsUndoingOursIsNamedAndMetLessOften) {
  start({built_program("rootward"), "sidecar", "--guard"}, false);
  std::atomic<int> writes = 0;
  const std::jthread rival =
      keep_editing([](Json& entry) { entry.set("timeoutSeconds", 1); }, writes);
  const char* warning = "probably \"platform\", keeps changing Validating";
  ASSERT_EVENTUALLY(contains(process->err(), warning) || writes >= 12);
  EXPECT_THAT(process->err(), HasSubstr(warning));
  // With no back-off, repairs come 3 s apart: twice in this window. With it, 10 s apart or more.
  const int before = writes;
  std::this_thread::sleep_for(7s);
  EXPECT_LE(writes, before + 1);
}

TEST_F(Registration, OfTwoReplicasThatFindNoConfigurationOnlyOneCreatesIt) {
  const managed::Desired desired{Object(named(kValidating, configuration_key().name))};
  const ownerref::Link pod({.kind = {"v1", "Pod"}}, ns);
  const auto create = [&] {
    managed::ObjectWriter().sync(client, {}, desired, pod, [] { return true; });
  };
  EXPECT_EQ(error_of(create), "");
  EXPECT_THAT(error_of(create), HasSubstr("HTTP 409"));
}

TEST_F(Registration, SaysWhenTheApiServerCannotCallUs) {
  admission::ServingOptions serving = by_url();
  serving.recheck = 200ms;
  admission::ServingOptions walled_off = serving;
  walled_off.bind_address = "127.0.0.1:0";
  const auto keep = [](Object&, const Request&) { return Decision::allow(); };
  const std::vector hooks{Webhook::mutating(kGreeting, keep, {.fail_open = true})};
  const admission::Server unheard(account.client(), hooks, {.name = "op", .serving = walled_off});
  ASSERT_EVENTUALLY(contains(detail::join(unheard.problems(), "\n"), "cannot call the webhooks"));
  EXPECT_EQ(unheard.reachable(), false);
  {
    const admission::Server heard(account.client(), hooks, {.name = "op", .serving = serving});
    EXPECT_EVENTUALLY(unheard.reachable() == true && unheard.problems().empty());
    EXPECT_FALSE(get(kSecret, "op-webhook").label("rootward.io/reachability-check"));
  }
  EXPECT_EVENTUALLY(unheard.reachable() == false);
}

}  // namespace
}  // namespace rootward::testing
