// What wakes a reconciler, how it is retried, and what operators of it see.
#include <gmock/gmock.h>

#include "tests/sdk/running.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using kinds::kConfigMap;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Controllers : public OperatorTest {
 protected:
  Reconciler counting() {
    return [this](const Object& object, Context&) {
      calls.add(object.name());
      return Next::on_change();
    };
  }
  // One watch and one worker keep the order, so all that came before has been dealt with.
  void drain() {
    const std::string name = "marker-" + std::to_string(calls.add("markers"));
    Json marker = named(kWidget, name);
    apply(marker.set({"metadata", "labels", "tier"}, "gold"));
    ASSERT_EVENTUALLY(calls[name] > 0);
  }

  Tally calls;
};

TEST_F(Controllers, FilterByLabelAndGeneration) {
  widget("plain");
  apply(named(kWidget, "gold").set({"metadata", "labels", "tier"}, "gold"));
  const Running app = start(counting(), {.label_selector = "tier=gold", .generation_only = true});
  ASSERT_EVENTUALLY_EQ(calls["gold"], 1);
  annotate(kWidget, "gold", "1");
  client.patch(kWidget, key("gold"), {{"status", {{"a", 1}}}}, {.subresource = "status"});
  drain();
  EXPECT_EQ(calls["gold"], 1);
  EXPECT_EQ(calls["plain"], 0);

  client.patch(kWidget, key("gold"), {{"spec", {{"a", 1}}}});
  client.patch(kWidget, key("plain"), {{"metadata", {{"labels", {{"tier", "gold"}}}}}});
  EXPECT_EVENTUALLY(calls["gold"] == 2 && calls["plain"] == 1);
}

TEST_F(Controllers, AThrowRetriesOnlyThatKey) {
  for (const char* name : {"error", "standard", "odd", "good", "timer"}) widget(name);
  const Running app = start([&](const Object& object, Context&) {
    if (calls.add(object.name()) > 3 || object.name() == "good") return Next::on_change();
    if (object.name() == "error") throw Error(ErrorCode::Timeout, "late");
    if (object.name() == "standard") throw std::logic_error("wrong");
    if (object.name() == "odd") throw 7;
    return Next::after(20ms);
  });
  ASSERT_EVENTUALLY_EQ(app.reconciles(), 17);
  const std::string metrics = app.scrape();
  const auto result = [&](const char* label) {
    return sample_value(metrics, "controller_runtime_reconcile_total",
                        {{"controller", "widget"}, {"result", label}});
  };
  EXPECT_EQ(result("error"), 9);
  EXPECT_EQ(result("requeue_after"), 3);
  EXPECT_EQ(result("success"), 5);
  EXPECT_EQ(result("requeue"), 0);
  EXPECT_EQ(app.errors(), 9);
  EXPECT_EQ(calls["good"], 1);
  const Labels queue{{"name", "widget"}, {"controller", "widget"}};
  EXPECT_EQ(sample_value(metrics, "workqueue_adds_total", queue), 17);
  EXPECT_EQ(sample_value(metrics, "workqueue_retries_total", queue), 12);
  EXPECT_EQ(sample_value(metrics, "workqueue_queue_duration_seconds_count", queue), 17);
  EXPECT_EQ(sample_value(metrics, "workqueue_work_duration_seconds_count", queue), 17);
  EXPECT_EQ(sample_value(metrics, "controller_runtime_reconcile_time_seconds_count"), 17);
  EXPECT_TRUE(sample_value(metrics, "rootward_watch_last_contact_timestamp_seconds",
                           {{"resource", "widgets"}}));
  const RunResult check = promtool({"check", "metrics"}, metrics);
  EXPECT_EQ(check.exit_code, 0) << check.out << check.err;
}

TEST_F(Controllers, WorkersShareKeysButNeverOneKey) {
  std::atomic<bool> held = true;
  const Running app = start(
      [&](const Object& object, Context& context) {
        calls.add(object.name());
        wait_until([&] { return !held || context.stop_token().stop_requested(); });
        return Next::on_change();
      },
      {.workers = 3});
  widget("a");
  ASSERT_EVENTUALLY_EQ(calls["a"], 1);
  for (const char* value : {"1", "2", "3"}) annotate(kWidget, "a", value);
  for (const char* name : {"b", "c", "d"}) widget(name);
  ASSERT_EVENTUALLY(calls["b"] + calls["c"] == 2 && app.sum("workqueue_depth") == 1);
  EXPECT_EQ(calls["a"], 1);
  EXPECT_EQ(app.sum("controller_runtime_active_workers"), 3);
  EXPECT_EQ(app.sum("controller_runtime_max_concurrent_reconciles"), 3);
  EXPECT_GT(app.sum("workqueue_longest_running_processor_seconds"), 0);
  EXPECT_GT(app.sum("workqueue_unfinished_work_seconds"), 0);
  held = false;
  ASSERT_EVENTUALLY_EQ(app.reconciles(), 5);
  EXPECT_EQ(calls["a"], 2);
}

TEST_F(Controllers, MapAnotherKindThroughAnIndexWithNoRequest) {
  const auto config = [&](const char* name, const char* text) {
    apply(named(kConfigMap, name).set({"data", "text"}, text));
  };
  config("one", "first");
  widget("user", {{"config", "one"}});
  widget("other", {{"config", "two"}});
  const Index by_config{
      "config", [](const Object& each) { return std::vector{each["spec"]["config"].as_string()}; }};
  const Watched configs{kConfigMap, [](const Object& changed, const Cache& cache) {
                          return cache.find("config", changed.name(), changed.ns());
                        }};
  const Running app = start(
      [&](const Object& object, Context& context) {
        const Key wanted = key(object["spec"]["config"].string_or("none"));
        EXPECT_THROW(context.cache().get(kConfigMap, {.name = wanted.name}), Error);
        const Object found = context.cache().get(kConfigMap, wanted).value_or(Object());
        calls.add(object.name() + ":" + found["data"]["text"].string_or("absent"));
        return Next::on_change();
      },
      {.watches = {configs}, .indexes = {by_config}});
  ASSERT_EVENTUALLY(calls["user:first"] > 0 && calls["other:absent"] > 0);
  widget("unindexable");
  ASSERT_EVENTUALLY(calls["unindexable:absent"] > 0);
  config("one", "second");
  ASSERT_EVENTUALLY(calls["user:second"] > 0);
  const double requests = app.sum("rest_client_requests_total");

  client.remove(kConfigMap, key("one"));
  ASSERT_EVENTUALLY(calls["user:absent"] > 0);
  widget("user", {{"config", "two"}});
  ASSERT_EVENTUALLY_EQ(calls["user:absent"], 2);
  config("two", "third");
  ASSERT_EVENTUALLY(calls["user:third"] > 0 && calls["other:third"] > 0);
  EXPECT_EQ(app.sum("rest_client_requests_total"), requests);
}

TEST_F(Controllers, AMappingSeesTheObjectAsItWasAndAsItIs) {
  widget("a");
  widget("b");
  apply(named(kConfigMap, "c"));
  annotate(kConfigMap, "c", "a");
  const auto named_by = [](const Object& changed, const Cache&) {
    return std::vector{Key{.name = changed.annotation("poke").value_or("")}};
  };
  const Running app = start(
      counting(), {.watches = {{.kind = kConfigMap, .map = named_by, .metadata_only = true}}});
  ASSERT_EVENTUALLY(calls["a"] == 1 && calls["b"] == 1);
  annotate(kConfigMap, "c", "b");
  EXPECT_EVENTUALLY(calls["a"] == 2 && calls["b"] == 2);
}

TEST_F(Controllers, ReconcileABuiltInKindInSeveralNamespaces) {
  const std::string second = cluster.create_namespace();
  const std::string outside = cluster.create_namespace();
  for (const std::string& each : {outside, ns, second}) {
    cluster.apply_object(named(kConfigMap, "c"), each);
  }
  OperatorOptions both = options();
  both.namespaces.push_back(second);
  const Running app(both, [&](Operator& op) {
    op.reconcile(kConfigMap, [&](const Object& object, Context&) {
      calls.add(object.key().text());
      return Next::on_change();
    });
  });
  EXPECT_EVENTUALLY(calls[ns + "/c"] == 1 && calls[second + "/c"] == 1);
  EXPECT_EQ(calls[outside + "/c"], 0);
}

TEST_F(Controllers, WaitForAKindThatIsInstalledLaterAndNeverCallItsObjectsAbsent) {
  const Kind late("tests.rootward.io/v1", "Latecomer");
  widget("asks");
  const Running app(options(), [&](Operator& op) {
    op.reconcile(late, counting());
    const auto ask = [&](const Object&, Context& context) {
      try {
        calls.add(context.cache().get(late, key("absent")) ? "present" : "absent");
      } catch (const Error& error) {
        if (error.code() == ErrorCode::NotServed) calls.add("unknown");
        throw;
      }
      return Next::on_change();
    };
    op.reconcile(kWidget, ask, {.watches = {{late}}, .longest_retry = 200ms});
  });
  ASSERT_EVENTUALLY(calls["unknown"] > 0);
  EXPECT_EQ(calls["absent"], 0);
  cluster.apply_object(crd(late));
  apply(named(late, "here"));
  EXPECT_EVENTUALLY(calls["here"] == 1 && calls["absent"] == 1);
}

TEST_F(Controllers, LogsCarryTheKeyAndEventsReachTheObject) {
  const Object object = widget("a");
  const auto seen = std::make_shared<Tally>();
  log::set_sink(
      [seen](const log::Record& record) { seen->add(record.message + record.fields.dump()); });
  const Running app = start([](const Object&, Context& context) {
    log::info("mine");
    context.event(EventType::Warning, "Noticed", "something");
    return Next::on_change();
  });
  const Json fields = {{"controller", "widget"}, {"namespace", ns}, {"name", "a"}};
  EXPECT_EVENTUALLY((*seen)["mine" + fields.dump()] == 1);
  log::set_sink({});
  ASSERT_EVENTUALLY_EQ(list(kinds::kEvent).size(), 1U);
  const Object event = list(kinds::kEvent).front();
  EXPECT_EQ(event["involvedObject"]["uid"], object.uid());
  EXPECT_EQ(event["type"], "Warning");
  EXPECT_EQ(event["reason"], "Noticed");
  EXPECT_EQ(event["source"]["component"], "tester");
}

TEST_F(Controllers, ProbesNameTheAuthorsFailingChecks) {
  std::atomic<bool> well = false;
  OperatorOptions probed = options();
  probed.health_probe_bind_address = "127.0.0.1:" + std::to_string(free_port());
  const auto probe = [&](const char* path) {
    return http_get("http://" + probed.health_probe_bind_address + path).body;
  };
  const Running app(probed, [&](Operator& op) {
    op.reconcile(kWidget, counting());
    op.add_readiness_check("database", [&] { return well.load(); });
    op.add_health_check("disk", [&] { return well ? true : throw std::runtime_error("full"); });
  });
  EXPECT_EVENTUALLY_EQ(probe("/readyz"), "failing: database\n");
  EXPECT_EQ(probe("/healthz"), "failing: disk\n");
  well = true;
  EXPECT_EQ(probe("/readyz"), "ok\n");
  EXPECT_EQ(probe("/healthz"), "ok\n");
}

TEST_F(Controllers, ATerminalErrorIsReportedAndWaitsForAnEdit) {
  widget("w", {{"size", -1}});
  const Running app = start(
      [&](const Object& object, Context&) {
        calls.add(object.name());
        if (object["spec"]["size"].int_or(0) < 0) throw TerminalError("spec.size is negative");
        return Next::on_change();
      },
      {.first_retry = 1ms, .longest_retry = 1ms});
  ASSERT_EVENTUALLY_EQ(list(kinds::kEvent).size(), 1U);
  EXPECT_EQ(list(kinds::kEvent).front()["message"], "spec.size is negative");
  drain();
  EXPECT_EQ(calls["w"], 1);
  EXPECT_EQ(app.sum("controller_runtime_terminal_reconcile_errors_total"), 1);
  widget("w", {{"size", 1}});
  EXPECT_EVENTUALLY_EQ(calls["w"], 2);
}

TEST_F(Controllers, AreToldOfAnObjectThatIsDeletedOrLeavesTheSelector) {
  for (const char* name : {"deleted", "relabelled", "stays"}) {
    apply(named(kWidget, name).set({"metadata", "labels", "tier"}, "gold").set({"spec", "id"}, 7));
  }
  const auto removed = [&](const Object& last) {
    calls.add("removed " + last.name() + last["spec"]["id"].dump());
  };
  const Running app = start(counting(), {.label_selector = "tier=gold", .on_removed = removed});
  ASSERT_EVENTUALLY_EQ(app.reconciles(), 3);
  EXPECT_TRUE(get(kWidget, "deleted")["metadata"]["finalizers"].empty());
  client.remove(kWidget, key("deleted"));
  client.patch(kWidget, key("relabelled"), {{"metadata", {{"labels", nullptr}}}});
  annotate(kWidget, "stays", "1");
  drain();
  EXPECT_EQ(calls["removed deleted7"], 1);
  EXPECT_EQ(calls["removed relabelled7"], 1);
  EXPECT_EQ(calls["removed stays7"], 0);
}

TEST_F(Controllers, BadOptionsAreRefusedAtOnce) {
  const auto none = [](const Object&) { return std::vector<std::string>(); };
  const auto done = [](const Object&, Context&) { return CleanUp::done(); };
  const std::vector<std::pair<ControllerOptions, std::string>> cases{
      {{.workers = 0}, "workers must be"},
      {{.first_retry = 0s}, "first_retry"},
      {{.label_selector = "a in ("}, "a in ("},
      {{.finalizer = {"bucket", done}}, "a name such as"},
      {{.finalizer = {"example.com/bucket"}}, "clean_up"},
      {{.owns = {kConfigMap, kConfigMap}}, "twice"},
      {{.owns = {Kind("Deployment", "apps/v1")}}, "a Kind needs"},
      {{.indexes = {{"a", none}, {"a", none}}}, "a name of its own"},
      {{.indexes = {{"a", none, kConfigMap}}}, "not in `watches`"},
      {{.name = "fleet"}, "already"},
  };
  for (const auto& each : cases) {
    Operator app({.name = "tester"});
    app.reconcile(kFleet, counting());
    EXPECT_THAT([&] { app.reconcile(kWidget, counting(), each.first); },
                ThrowsMessage<Error>(HasSubstr(each.second)));
  }
  Operator app({.name = "tester"});
  app.reconcile(kFleet, counting());
  EXPECT_THAT([&] { app.reconcile(kFleet, counting()); },
              ThrowsMessage<Error>(HasSubstr("Set ControllerOptions::name")));
  app.reconcile(kFleet, counting(), {.finalizer = {"a.io/x", done}, .name = "second"});
  EXPECT_THAT(
      [&] { app.reconcile(kFleet, counting(), {.finalizer = {"a.io/x", done}, .name = "third"}); },
      ThrowsMessage<Error>(HasSubstr("has that finalizer")));
  EXPECT_THAT([&] { Operator().reconcile(kFleet, counting()); },
              ThrowsMessage<Error>(HasSubstr("needs a name")));
}

}  // namespace
}  // namespace rootward::testing
