// What wakes a reconciler, what does not, and how long it may take.
#include "rootward/base/backoff.hpp"
#include "rootward/typed.hpp"
#include "tests/sdk/context_fixture.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct DialSpec {
  int size = 0;
  static constexpr void fields(auto field) { field("size", &DialSpec::size); }
};
using Dial = Resource<"tests.rootward.io/v1", "Widget", DialSpec>;

class Triggers : public Contexts {
 protected:
  // Counts "NAME TYPE" or "NAME TYPE SOURCE" for each trigger.
  Next note(const Object& object, Context& context) {
    for (const Trigger& trigger : context.triggers()) {
      calls.add(object.name() + " " + std::string(to_string(trigger.type)) +
                (trigger.key.name.empty() ? "" : " " + trigger.key.name));
    }
    return Next::on_change();
  }
  Reconciler noting() { return std::bind_front(&Triggers::note, this); }
  void set_text(std::string_view name, std::string_view text) const {
    client.patch(kConfigMap, key(name), {{"data", {{"text", text}}}});
  }
  static bool text_differs(const Object& before, const Object& after) {
    return before["data"]["text"] != after["data"]["text"];
  }
  static std::vector<Key> to_w(const Object&, const Cache&) { return {{.name = "w"}}; }
};

TEST_F(Triggers, EachReconcileKnowsWhyItRuns) {
  widget("w");
  const Enqueuer enqueuer;
  enqueuer.enqueue(key("w"));
  {
    const Running app = start(
        [&](const Object& object, Context& context) {
          context.apply_owned(config("c"));
          note(object, context);
          const int turn = calls.add("turn");
          if (turn == 1) throw Error(ErrorCode::Unreachable, "not yet");
          return turn == 2 ? Next::after(20ms) : Next::on_change();
        },
        {.owns = {kConfigMap},
         .watches = {{.kind = kConfigMap, .map = to_w, .field_selector = "metadata.name=input"}},
         .enqueuer = enqueuer});
    ASSERT_EVENTUALLY(calls["w timer"] == 1);
    std::jthread([&] {
      enqueuer.enqueue(key("unknown"));
      enqueuer.enqueue(key("w"));
    }).join();
    ASSERT_EVENTUALLY(calls["w enqueued"] == 1);
    set_text("c", "drift");
    ASSERT_EVENTUALLY(calls["w child c"] == 1);
    apply(config("input"));
    ASSERT_EVENTUALLY(calls["w watched input"] == 1);
    annotate(kWidget, "w", "1");
    ASSERT_EVENTUALLY(calls["w object w"] == 1);
    for (const char* type : {"start", "retry", "timer", "enqueued", "child", "watched", "object"}) {
      EXPECT_EQ(app.sum("rootward_reconcile_triggers_total", {{"trigger", type}}), 1) << type;
    }
  }
  enqueuer.enqueue(key("w"));
  EXPECT_EVENTUALLY_EQ(calls["turn"], 7);
}

TEST_F(Triggers, ANewVerdictIsARolloutTriggerThatNamesTheWorkload) {
  widget("w");
  const Running app(options(), [&](Operator& made) {
    made.track_rollouts();
    made.reconcile(kWidget,
                   [&](const Object& object, Context& context) {
                     context.apply_owned(deployment("web"));
                     for (const Trigger& trigger : context.triggers()) {
                       if (trigger.type != TriggerType::Rollout) continue;
                       EXPECT_EQ(trigger, (Trigger{trigger.type, kinds::kDeployment, key("web")}));
                     }
                     return note(object, context);
                   },
                   {.owns = {kinds::kDeployment}});
  });
  ASSERT_EVENTUALLY(calls["w rollout web"] > 0);
  EXPECT_GT(app.sum("rootward_reconcile_triggers_total", {{"trigger", "rollout"}}), 0);
}

TEST_F(Triggers, ATypedPredicateHidesNeitherADeletionNorAnObjectThatDoesNotFit) {
  widget("w", {{"size", 1}});
  widget("marker", {{"size", 1}});
  const auto grew = [](const Dial& before, const Dial& after) {
    return after.spec.size > before.spec.size;
  };
  const auto clean_up = [](const Object&, Context&) { return CleanUp::done(); };
  const Running app = start(noting(), {.finalizer = {kFinalizer, clean_up}, .wake_if = grew});
  ASSERT_EVENTUALLY_EQ(app.reconciles(), 2);
  widget("w", {{"size", 0}});
  widget("marker", {{"size", 2}});
  ASSERT_EVENTUALLY(calls["marker object marker"] == 1);
  EXPECT_EQ(calls["w object w"], 0);
  widget("w", {{"size", "large"}});
  ASSERT_EVENTUALLY(calls["w object w"] == 1);

  client.patch(kWidget, key("marker"), {{"metadata", {{"finalizers", nullptr}}}});
  ASSERT_EVENTUALLY_EQ(get(kWidget, "marker")["metadata"]["finalizers"].size(), 1U);
  client.remove(kWidget, key("marker"));
  EXPECT_EVENTUALLY(!exists(kWidget, "marker"));
}

TEST_F(Triggers, PredicatesOnChildrenAndWatchedKindsHideNothingFromACleanUp) {
  widget("w");
  apply(config("input"));
  const auto clean_up = [&](const Object&, Context& context) {
    const bool released = context.cache().get(kConfigMap, key("input"))->annotation("poke") == "go";
    calls.add("clean_up");
    return released ? CleanUp::done() : CleanUp::again_after(1h);
  };
  const Running app = start(
      [&](const Object& object, Context& context) {
        context.apply_owned(config("c"));
        return note(object, context);
      },
      {.watches = {{.kind = kConfigMap,
                    .map = to_w,
                    .field_selector = "metadata.name=input",
                    .wake_if = text_differs}},
       .finalizer = {kFinalizer, clean_up},
       .children = {{.kind = kConfigMap, .wake_if = text_differs}}});
  ASSERT_EVENTUALLY_EQ(app.reconciles(), 1);
  annotate(kConfigMap, "input", "1");
  set_text("c", "drift");
  ASSERT_EVENTUALLY(calls["w child c"] == 1);
  EXPECT_EQ(calls["w watched input"], 0);
  annotate(kConfigMap, "c", "1");
  set_text("input", "new");
  ASSERT_EVENTUALLY(calls["w watched input"] == 1);
  EXPECT_EQ(calls["w child c"], 1);
  client.remove(kConfigMap, key("c"));
  ASSERT_EVENTUALLY(exists(kConfigMap, "c"));

  client.remove(kWidget, key("w"));
  ASSERT_EVENTUALLY(calls["clean_up"] > 0);
  annotate(kConfigMap, "input", "go");
  EXPECT_EVENTUALLY(!exists(kWidget, "w"));
}

TEST_F(Triggers, FieldSelectorsWorkWhetherOrNotTheServerKnowsTheField) {
  const Kind secret("v1", "Secret");
  apply(named(secret, "plain"));
  apply(named(secret, "special").set("type", "example.com/special"));
  widget("in", {{"zone", "a"}});
  widget("out", {{"zone", "b"}});
  const Running app = start(
      [&](const Object& object, Context& context) {
        EXPECT_THAT(context.cache().keys(secret), ElementsAre(key("special")));
        EXPECT_THAT(context.cache().keys(kWidget), ElementsAre(key("in")));
        return note(object, context);
      },
      {.watches = {{.kind = secret,
                    .metadata_only = true,
                    .field_selector = "type=example.com/special"}},
       .on_removed = [&](const Object& object) { calls.add("removed " + object.name()); },
       .field_selector = "spec.zone==a,spec.paused!=true"});
  ASSERT_EVENTUALLY(calls["in start"] == 1);
  widget("in", {{"zone", "a"}, {"paused", true}});
  EXPECT_EVENTUALLY(calls["removed in"] == 1);
  EXPECT_EQ(calls["out start"], 0);
}

TEST_F(Triggers, ATimeoutStopsTheClientAndCountsAsAFailure) {
  widget("w");
  const Running app = start(
      [&](const Object& object, Context& context) {
        if (calls.add("turn") > 1) return note(object, context);
        EXPECT_FALSE(detail::sleep_for(1min, context.stop_token()));
        EXPECT_THROW(context.client().create(config("late").set({"metadata", "namespace"}, ns)),
                     Error);
        return Next::on_change();
      },
      {.timeout = 200ms});
  ASSERT_EVENTUALLY(calls["w retry"] > 0 && !list(kinds::kEvent).empty());
  EXPECT_GE(app.errors(), 1);
  EXPECT_THAT(list(kinds::kEvent).at(0)["message"].as_string(), HasSubstr("timeout of 200ms"));
  EXPECT_FALSE(exists(kConfigMap, "late"));
}

TEST_F(Triggers, InvalidOptionsSayWhatToChange) {
  const auto error_for = [&](const ControllerOptions& controller) -> std::string {
    try {
      Operator(options()).reconcile(kWidget, keep_parts, controller);
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  };
  for (const char* selector : {"spec.zone", "=a", "a..b=c", "a=b,", "a in (b)", "a!b", "a=b=c"}) {
    EXPECT_THAT(error_for({.field_selector = selector}), HasSubstr("FIELD=VALUE")) << selector;
  }
  EXPECT_THAT(error_for({.finalizer = {kFinalizer}, .field_selector = "a=b"}),
              HasSubstr("Use label_selector"));
  EXPECT_THAT(error_for({.timeout = -1s}), HasSubstr("timeout must be"));
  EXPECT_THAT(error_for({.children = {{.kind = kConfigMap, .anywhere = true}}}),
              HasSubstr("Name it"));
  EXPECT_THAT(error_for({.children = {{kConfigMap}, {kConfigMap}}}), HasSubstr("twice"));
}

}  // namespace
}  // namespace rootward::testing
