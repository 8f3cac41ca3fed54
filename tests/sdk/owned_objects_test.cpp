// Applying owned objects, with others writing at the worst moments.
#include "tests/sdk/context_fixture.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using kinds::kDeployment;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST_F(Contexts, RepairsWhatItOwnsAndOtherwiseWritesNothing) {
  const Object owner = with_parts("w", {"a"});
  const Running app = start(keep_parts, {.owns = {kConfigMap}});
  ASSERT_EVENTUALLY_EQ(app.reconciles(), 1);
  EXPECT_EQ(get(kConfigMap, "a").controller(), (OwnerReference{kWidget, "w", owner.uid()}));
  EXPECT_EQ(app.writes(), 2);

  annotate(kWidget, "w", "1");
  ASSERT_EVENTUALLY_EQ(app.reconciles(), 2);
  EXPECT_EQ(app.writes(), 2);

  client.patch(kConfigMap, key("a"), {{"data", {{"text", "drift"}, {"theirs", "stays"}}}});
  EXPECT_EVENTUALLY_EQ(get(kConfigMap, "a")["data"], Json{{"text", "wanted"}, {"theirs", "stays"}});
  client.remove(kConfigMap, key("a"));
  EXPECT_EVENTUALLY(exists(kConfigMap, "a"));
  client.patch(kConfigMap, key("a"), {{"metadata", {{"ownerReferences", nullptr}}}});
  EXPECT_EVENTUALLY(get(kConfigMap, "a").controller());
  client.patch(kWidget, key("w"), {{"status", nullptr}}, {.subresource = "status"});
  EXPECT_EVENTUALLY(observed("w"));
  EXPECT_EQ(app.errors(), 0);

  client.remove(kWidget, key("w"));
  EXPECT_EVENTUALLY(!exists(kConfigMap, "a"));
}

TEST_F(Contexts, WritesThatDifferEachTimeCauseNoLoopAndAreSeenAtOnce) {
  widget("w");
  const Running app = start(
      [&](const Object& object, Context& context) {
        if (object.name() == "marker") return Next::on_change();
        const std::int64_t count = object["status"]["count"].int_or(0) + 1;
        context.apply_owned(config("c", std::to_string(count)));
        context.apply_status({{"count", count}});
        return count < 30 ? Next::after(0s) : Next::on_change();
      },
      {.owns = {kConfigMap}});
  ASSERT_EVENTUALLY(app.reconciles() >= 30);
  widget("marker");
  ASSERT_EVENTUALLY(app.reconciles() >= 31);
  EXPECT_EQ(get(kWidget, "w")["status"]["count"], 30);
  EXPECT_EQ(app.reconciles(), 31);
  EXPECT_EQ(app.writes(), 60);
}

TEST_F(Contexts, MeetsNoConflictWhileOthersWriteWithoutPause) {
  widget("w", {{"round", 0}});
  const Running app = start(
      [&](const Object& object, Context& context) {
        const std::string text = std::to_string(calls.add("w"));
        context.apply_owned(config("c", text));
        context.apply_status({{"text", text}, {"observedGeneration", object.generation()}});
        return Next::on_change();
      },
      {.owns = {kConfigMap},
       .finalizer = {kFinalizer, [](const Object&, Context&) { return CleanUp::done(); }}});
  const auto pester = [&](const Kind& kind, const char* name) {
    return std::jthread([this, kind, name](const std::stop_token& stop) {
      for (int i = 0; !stop.stop_requested(); ++i) {
        try {
          annotate(kind, name, std::to_string(i));
        } catch (const Error& error) {
          EXPECT_EQ(error.code(), ErrorCode::NotFound);
        }
      }
    });
  };
  const std::jthread first = pester(kWidget, "w");
  const std::jthread second = pester(kConfigMap, "c");
  ASSERT_EVENTUALLY(calls["w"] > 20);
  widget("w", {{"round", 1}});
  ASSERT_EVENTUALLY(observed("w"));
  EXPECT_EQ(app.errors(), 0);
  EXPECT_GT(app.sum("rest_client_requests_total", {{"code", "409"}}), 0);
  client.remove(kWidget, key("w"));
  EXPECT_EVENTUALLY(!exists(kWidget, "w"));
}

TEST_F(Contexts, TakesOverNothingThatIsAnothers) {
  const Object landlord = apply(config("landlord"));
  apply(owned_by(config("owned", "theirs"), landlord));
  apply(config("loose", "theirs"));
  widget("w");
  const auto applying = [&](const char* name, OwnedOptions how) {
    return once([&](const Object&, Context& context) { context.apply_owned(config(name), how); });
  };
  EXPECT_THAT(applying("owned", {.adopt = true}), HasSubstr("belongs to ConfigMap \"landlord\""));
  EXPECT_THAT(applying("loose", {}), HasSubstr("did not make it"));
  EXPECT_EQ(get(kConfigMap, "owned")["data"]["text"], "theirs");
  EXPECT_EQ(get(kConfigMap, "loose")["data"]["text"], "theirs");
  EXPECT_EQ(applying("loose", {.adopt = true}), "");
  EXPECT_EQ(get(kConfigMap, "loose").controller()->name, "w");
}

TEST_F(Contexts, OfSeveralOwnersThatWantOneNameOnlyOneGetsIt) {
  for (const char* name : {"a", "b", "c", "d"}) widget(name);
  const Running app = start(
      [&](const Object& object, Context& context) {
        const Applied applied = context.apply_owned(config("prize", object.name()));
        calls.add(applied == Applied::Unchanged ? "kept" : "written");
        return Next::on_change();
      },
      {.owns = {kConfigMap}, .workers = 4});
  ASSERT_EVENTUALLY(app.errors() >= 6);
  EXPECT_EQ(calls["written"], 1);
  const Object prize = get(kConfigMap, "prize");
  EXPECT_EQ(prize["data"]["text"], prize.controller()->name);
}

TEST_F(Contexts, SaysWhatCannotBeOwned) {
  widget("w");
  const auto applying = [&](const Json& object) {
    return once([&](const Object&, Context& context) { context.apply_owned(object); });
  };
  EXPECT_THAT(applying(deployment("d")), HasSubstr("Add it to ControllerOptions::owns"));
  EXPECT_THAT(applying(config("")), HasSubstr("needs a metadata.name"));
  EXPECT_THAT(applying(named(kinds::kNode, "n")), HasSubstr("only what is in its namespace"));
  EXPECT_THAT(applying(config("c").set({"metadata", "namespace"}, "default")),
              HasSubstr("only what is in its namespace"));
}

TEST_F(Contexts, LeavesOrphansFree) {
  widget("w");
  const auto orphan_midway = [&](const Object&, Context& context) {
    context.apply_owned(config("c"));
    client.remove(kWidget, key("w"), {.propagation = Propagation::Orphan});
    ASSERT_EVENTUALLY(!exists(kWidget, "w"));
    context.apply_owned(config("c", "again"));
  };
  EXPECT_THAT(once(orphan_midway), HasSubstr("being deleted"));
  EXPECT_FALSE(get(kConfigMap, "c").controller());

  const Object successor = with_parts("w", {"c"});
  const Running app = start(keep_parts, {.owns = {kConfigMap}});
  ASSERT_EVENTUALLY(observed("w"));
  EXPECT_EQ(get(kConfigMap, "c").controller()->uid, successor.uid());
}

TEST_F(Contexts, CreatesOnceKeepsItAndAdoptsItUnchanged) {
  widget("w");
  const auto create = [&](const char* text, Applied expected) {
    return once([&](const Object&, Context& context) {
      EXPECT_EQ(context.create_owned(config("c", text)), expected);
      context.prune();
    });
  };
  EXPECT_EQ(create("first", Applied::Created), "");
  EXPECT_EQ(create("second", Applied::Unchanged), "");
  client.remove(kWidget, key("w"), {.propagation = Propagation::Orphan});
  ASSERT_EVENTUALLY(!exists(kWidget, "w"));
  const Object successor = widget("w");
  EXPECT_EQ(create("third", Applied::Changed), "");
  EXPECT_EQ(get(kConfigMap, "c")["data"]["text"], "first");
  EXPECT_EQ(get(kConfigMap, "c").controller()->uid, successor.uid());
}

TEST_F(Contexts, AClusterScopedObjectOwnsInSeveralNamespaces) {
  const std::string second = cluster.create_namespace();
  const auto spread = [&](std::initializer_list<Json> over) {
    apply(named(kFleet, ns).set({"spec", "over"}, Json::array(over)));
  };
  const auto reconcile = [](const Object& fleet, Context& context) {
    for (const Json& each : fleet["spec"]["over"].items()) {
      context.apply_owned(config("c").set({"metadata", "namespace"}, each));
    }
    context.prune();
    context.apply_status({{"owned", context.owned(kConfigMap).size()}});
    EXPECT_THAT(context.cache().keys(kFleet, "ignored"), ::testing::Contains(fleet.key()));
    EXPECT_THAT(context.cache().find("name", fleet.name(), "ignored"), ElementsAre(fleet.key()));
    return Next::on_change();
  };
  const Index by_name{"name", [](const Object& fleet) { return std::vector{fleet.name()}; }};
  OperatorOptions both = options();
  both.namespaces.push_back(second);
  const Running app(both, [&](Operator& op) {
    op.reconcile(kFleet, reconcile, {.owns = {kConfigMap}, .indexes = {by_name}});
  });
  spread({ns, second});
  ASSERT_EVENTUALLY_EQ(get(kFleet, ns)["status"]["owned"], 2);
  client.remove(kConfigMap, {second, "c"});
  ASSERT_EVENTUALLY(client.get(kConfigMap, {second, "c"}));
  spread({second});
  ASSERT_EVENTUALLY_EQ(get(kFleet, ns)["status"]["owned"], 1);
  EXPECT_FALSE(exists(kConfigMap, "c"));
  EXPECT_EQ(app.errors(), 0);
  client.remove(kFleet, key(ns));
}

TEST_F(Contexts, VerdictsWakeTheOwnerAndNeverLagItsWrites) {
  const auto reconcile = [&](const Object& object, Context& context) {
    const std::string image = object["spec"]["image"].as_string();
    const Applied applied = context.apply_owned(deployment("d", {.image = image}));
    if (applied != Applied::Unchanged) calls.add("writes");
    const rollout::Summary summary = context.rollouts();
    if (summary.complete()) calls.add("complete " + image);
    context.apply_status({{"reason", to_string(summary.reason())}});
    return Next::on_change();
  };
  const Running app(options(), [&](Operator& op) {
    op.track_rollouts({.limits = {.health_check_timeout = 3s}, .events = false});
    op.reconcile(kWidget, reconcile, {.owns = {kDeployment}});
  });
  widget("w", {{"image", images::kHealthy}});
  ASSERT_EVENTUALLY_EQ(get(kWidget, "w")["status"]["reason"], "RolledOut");
  // Only time passing gives this verdict, so no watch could have woken the reconciler.
  widget("w", {{"image", images::kNeverReady}});
  ASSERT_EVENTUALLY_EQ(get(kWidget, "w")["status"]["reason"], "HealthCheckTimeout");
  EXPECT_EQ(calls[std::string("complete ") + images::kNeverReady], 0);
  EXPECT_EQ(calls["writes"], 2);

  EXPECT_EQ(kubectl({"scale", "deployment/d", "--replicas=4"}).exit_code, 0);
  EXPECT_EVENTUALLY_EQ(get(kDeployment, "d")["spec"]["replicas"], 1);
}

}  // namespace
}  // namespace rootward::testing
