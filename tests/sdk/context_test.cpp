// Owned objects, status, pruning and finalizers, with others writing at the worst moments.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "rootward/base/strings.hpp"
#include "tests/sdk/running.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using kinds::kConfigMap;
using kinds::kDeployment;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* kFinalizer = "tests.rootward.io/tidy";

Json config(std::string_view name, std::string_view text = "wanted") {
  return named(kConfigMap, name).set({"data", "text"}, text);
}

// One ConfigMap for each of spec.parts, and no others.
Next keep_parts(const Object& object, Context& context) {
  for (const Json& part : object["spec"]["parts"].items()) {
    context.apply_owned(config(part.as_string()));
  }
  context.prune();
  context.apply_status({{"observedGeneration", object.generation()},
                        {"conditions", Json::array({context.condition("Ready", true, "Done")})}});
  return Next::on_change();
}

class Contexts : public OperatorTest {
 protected:
  Object with_parts(std::string_view name, std::initializer_list<Json> parts) const {
    return widget(name, {{"parts", Json::array(parts)}});
  }
  void apply_as_the_operator(Json object) const {
    client.apply(object.set({"metadata", "namespace"}, ns), {.field_manager = options().name});
  }
  bool observed(std::string_view name) const {
    const Object object = get(kWidget, name);
    return object["status"]["observedGeneration"] == object.generation();
  }
  std::vector<std::string> configs() const {
    std::vector<std::string> names;
    for (const Object& each : list(kConfigMap)) {
      if (each.name() != "kube-root-ca.crt") names.push_back(each.name());
    }
    return names;
  }
  // Runs `act` in the first reconcile of a Widget. Returns what it threw, or "".
  std::string once(const std::function<void(const Object&, Context&)>& act) {
    std::string thrown;
    Tally progress;
    const Running app = start(
        [&](const Object& object, Context& context) {
          if (progress.add("begun") > 1) return Next::on_change();
          try {
            act(object, context);
          } catch (const Error& error) {
            thrown = error.what();
          }
          progress.add("ended");
          return Next::on_change();
        },
        {.owns = {kConfigMap, kinds::kNode}});
    EXPECT_EVENTUALLY(progress["ended"] == 1);
    return thrown;
  }
  ControllerOptions tidying() {
    const auto clean_up = [this](const Object& object, Context&) {
      const int call = calls.add("tidy " + object.name());
      if (call == 1) throw std::runtime_error("not now");
      return call == 2 ? CleanUp::again_after(10ms) : CleanUp::done();
    };
    return {.owns = {kConfigMap}, .finalizer = {kFinalizer, clean_up}};
  }

  Tally calls;
};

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

TEST_F(Contexts, StatusNeverReachesANamesakeOrRevivesTheDead) {
  widget("w");
  const auto replace_midway = [&](const Object&, Context& context) {
    client.remove(kWidget, key("w"));
    context.apply_status({{"from", "the dead"}});
    EXPECT_FALSE(exists(kWidget, "w"));
    widget("w");
    context.apply_status({{"from", "its predecessor"}});
  };
  EXPECT_EQ(once(replace_midway), "");
  EXPECT_TRUE(get(kWidget, "w")["status"].is_null());
}

TEST_F(Contexts, AConditionKeepsItsTimeUntilItFlips) {
  widget("w");
  const Json old = {
      {"type", "Ready"}, {"status", "True"}, {"lastTransitionTime", "2001-01-01T00:00:00Z"}};
  client.patch(kWidget, key("w"), {{"status", {{"conditions", Json::array({old})}}}},
               {.subresource = "status"});
  once([&](const Object&, Context& context) {
    const Json same = context.condition("Ready", true, "Why");
    EXPECT_EQ(same["lastTransitionTime"], old["lastTransitionTime"]);
    EXPECT_EQ(same["observedGeneration"], 1);
    EXPECT_NE(context.condition("Ready", false, "Why")["lastTransitionTime"],
              old["lastTransitionTime"]);
  });
}

TEST_F(Contexts, SetsOneConditionAndLeavesTheRest) {
  widget("w");
  once([](const Object&, Context& context) {
    context.apply_status({{"bucket", "b-1"},
                          {"conditions", Json::array({context.condition("Migrated", true, "Done"),
                                                      context.condition("Ready", true, "Up")})}});
  });
  EXPECT_EQ(once([](const Object&, Context& context) {
              context.set_condition("Ready", ConditionStatus::Unknown, "Probing", "no answer");
              context.set_condition("Backed", false, "NotYet");
            }),
            "");
  const Object after = get(kWidget, "w");
  EXPECT_EQ(after["status"]["bucket"], "b-1");
  EXPECT_EQ(after.condition("Migrated")["status"], "True");
  EXPECT_EQ(after.condition("Ready")["status"], "Unknown");
  EXPECT_EQ(after.condition("Backed")["status"], "False");
}

TEST_F(Contexts, ConditionsSetAroundAStatusJoinItAndSettle) {
  widget("w");
  const Running app = start([](const Object&, Context& context) {
    context.set_condition("Before", true, "Set");
    context.apply_status({{"bucket", "b-1"}});
    context.set_condition("After", true, "Set");
    return Next::on_change();
  });
  ASSERT_EVENTUALLY_EQ(app.reconciles(), 1);
  const Json status = get(kWidget, "w")["status"];
  EXPECT_EQ(status["conditions"].size(), 2U);
  EXPECT_EQ(status["bucket"], "b-1");
  const double requests = app.sum("rest_client_requests_total");
  annotate(kWidget, "w", "1");
  ASSERT_EVENTUALLY_EQ(app.reconciles(), 2);
  EXPECT_EQ(app.sum("rest_client_requests_total"), requests);
  EXPECT_EQ(get(kWidget, "w")["status"], status);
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

TEST_F(Contexts, PrunesOneKindEvenIfItHoldsData) {
  const Kind secret("v1", "Secret");
  const Object owner = widget("w");
  apply_as_the_operator(owned_by(config("c"), owner));
  apply_as_the_operator(owned_by(named(secret, "s"), owner));
  const Running app = start(
      [&](const Object&, Context& context) {
        context.prune(secret);
        EXPECT_THAT(context.owned(secret), ElementsAre());
        return Next::on_change();
      },
      {.owns = {kConfigMap, secret}});
  ASSERT_EVENTUALLY(app.reconciles() > 0);
  EXPECT_FALSE(exists(secret, "s"));
  EXPECT_TRUE(exists(kConfigMap, "c"));
}

TEST_F(Contexts, PrunesAcrossARestartAndOnlyItsOwn) {
  with_parts("w", {"a", "b", "c"});
  with_parts("neighbour", {"n"});
  with_parts("doomed", {"d"});
  apply(config("loose"));
  {
    const Running app = start(keep_parts, {.owns = {kConfigMap}});
    ASSERT_EVENTUALLY_EQ(configs().size(), 6U);
    with_parts("w", {"a", "b"});
    ASSERT_EVENTUALLY(!exists(kConfigMap, "c"));
  }
  with_parts("w", {"a"});
  client.remove(kWidget, key("doomed"));
  const Running app = start(keep_parts, {.owns = {kConfigMap}});
  ASSERT_EVENTUALLY(observed("w") && !exists(kConfigMap, "d"));
  EXPECT_THAT(configs(), ElementsAre("a", "loose", "n"));
}

TEST_F(Contexts, PrunesNothingThatIsKeptOrOnAnOutdatedSpec) {
  const Object owner = widget("w");
  for (const char* name : {"kept", "unwanted"})
    apply_as_the_operator(owned_by(config(name), owner));
  once([&](const Object&, Context& context) {
    widget("w", {{"changed", true}});
    context.prune();
  });
  EXPECT_THAT(configs(), ElementsAre("kept", "unwanted"));
  once([&](const Object&, Context& context) {
    EXPECT_THAT(context.owned(kConfigMap), ElementsAre(key("kept"), key("unwanted")));
    EXPECT_TRUE(context.keep(kConfigMap, {.name = "kept"}));
    EXPECT_FALSE(context.keep(kConfigMap, {.name = "absent"}));
    context.prune();
  });
  EXPECT_THAT(configs(), ElementsAre("kept"));
}

TEST_F(Contexts, PrunesNothingThatAnotherMadeForTheSameOwner) {
  const Object owner = widget("w");
  apply(owned_by(config("theirs"), owner));
  apply_as_the_operator(owned_by(config("ours"), owner));
  once([](const Object&, Context& context) { context.prune(); });
  EXPECT_THAT(configs(), ElementsAre("theirs"));
}

TEST_F(Contexts, AFinalizerThatIsDroppedComesBackThoughTheGenerationStays) {
  widget("w");
  const auto done = [](const Object&, Context&) { return CleanUp::done(); };
  const auto idle = [](const Object&, Context&) { return Next::on_change(); };
  const Running app = start(idle, {.finalizer = {kFinalizer, done}, .generation_only = true});
  ASSERT_EVENTUALLY_EQ(get(kWidget, "w")["metadata"]["finalizers"].size(), 1U);
  client.patch(kWidget, key("w"), {{"metadata", {{"finalizers", nullptr}}}});
  EXPECT_EVENTUALLY_EQ(get(kWidget, "w")["metadata"]["finalizers"].size(), 1U);
}

TEST_F(Contexts, OurOwnWebhooksLetOurFinalizerComeAndGo) {
  using admission::Decision;
  widget("w");
  OperatorOptions serving = options();
  serving.webhooks.bind_address = fmt::format("127.0.0.1:{}", free_port());
  serving.webhooks.url = "https://" + serving.webhooks.bind_address;
  const auto done = [](const Object&, Context&) { return CleanUp::done(); };
  const Running app(serving, [&](Operator& op) {
    op.validate(kWidget, [](const admission::Request&) { return Decision::deny("never"); });
    op.mutate(kWidget, [](Object&, const admission::Request&) { return Decision::deny("never"); });
    op.reconcile(kWidget, [](const Object&, Context&) { return Next::on_change(); },
                 {.finalizer = {kFinalizer, done}});
  });
  const auto denies_others = [&] {
    try {
      const Json more = Json::array({kFinalizer, "other.io/hold"});
      client.patch(kWidget, key("w"), {{"metadata", {{"finalizers", more}}}}, {.dry_run = true});
      return false;
    } catch (const Error& error) {
      return detail::contains(error.what(), "never");
    }
  };
  ASSERT_EVENTUALLY_EQ(get(kWidget, "w")["metadata"]["finalizers"].size(), 1U);
  ASSERT_EVENTUALLY(denies_others());
  client.remove(kWidget, key("w"));
  EXPECT_EVENTUALLY(!exists(kWidget, "w"));
}

TEST_F(Contexts, PrunesOnceItMayList) {
  const Account account = cluster.service_account(
      key("limited"), {.rules = {{{"tests.rootward.io"},
                                  {"widgets", "widgets/status"},
                                  {"get", "list", "watch", "patch"}},
                                 {{""}, {"configmaps"}, {"get", "create", "patch", "delete"}}}});
  apply_as_the_operator(owned_by(config("unwanted"), with_parts("w", {"a"})));
  OperatorOptions limited = options();
  limited.connection.kubeconfig = account.kubeconfig();
  const Running app(
      limited, [](Operator& op) { op.reconcile(kWidget, keep_parts, {.owns = {kConfigMap}}); });
  ASSERT_EVENTUALLY(observed("w"));
  EXPECT_THAT(configs(), ElementsAre("a", "unwanted"));
  cluster.grant(account, {.rules = {{{""}, {"configmaps"}, {"list", "watch"}}}});
  EXPECT_EVENTUALLY_EQ(configs(), std::vector<std::string>{"a"});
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

TEST_F(Contexts, AFinalizerHoldsAnObjectThatIsDeletedWhileWeAreDown) {
  with_parts("w", {"a"});
  apply(named(kWidget, "shared").set({"metadata", "finalizers"}, Json::array({"other.io/hold"})));
  {
    const Running app = start(
        [](const Object& object, Context& context) {
          EXPECT_EQ(object["metadata"]["finalizers"].items().back(), kFinalizer);
          return keep_parts(object, context);
        },
        tidying());
    ASSERT_EVENTUALLY(observed("w") && observed("shared"));
  }
  apply(named(kWidget, "unseen").set({"metadata", "finalizers"}, Json::array({"other.io/hold"})));
  for (const char* name : {"unseen", "w", "shared"}) client.remove(kWidget, key(name));
  ASSERT_TRUE(get(kWidget, "w").deleting());

  const Running app = start(
      [&](const Object&, Context&) {
        calls.add("reconciled");
        return Next::on_change();
      },
      tidying());
  ASSERT_EVENTUALLY(!exists(kWidget, "w") && !exists(kConfigMap, "a"));
  EXPECT_EVENTUALLY_EQ(get(kWidget, "shared")["metadata"]["finalizers"],
                       Json::array({"other.io/hold"}));
  EXPECT_EQ(calls["tidy w"], 3);
  EXPECT_EQ(calls["tidy shared"], 3);
  EXPECT_EQ(calls["tidy unseen"], 0);
  EXPECT_EQ(calls["reconciled"], 0);
}

TEST_F(Contexts, AFinalizerGoesWithoutDisturbingOneThatChangesMeanwhile) {
  apply(named(kWidget, "w").set({"metadata", "finalizers"}, Json::array({"a.io/x", "b.io/x"})));
  const auto clean_up = [&](const Object&, Context&) {
    client.patch(kWidget, key("w"),
                 {{"metadata", {{"finalizers", Json::array({"b.io/x", kFinalizer})}}}});
    return CleanUp::done();
  };
  const Running app = start(keep_parts, {.finalizer = {kFinalizer, clean_up}});
  ASSERT_EVENTUALLY(observed("w"));
  client.remove(kWidget, key("w"));
  EXPECT_EVENTUALLY_EQ(get(kWidget, "w")["metadata"]["finalizers"], Json::array({"b.io/x"}));
  EXPECT_EQ(app.errors(), 0);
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
