#include <gmock/gmock.h>

#include "rootward/base/backoff.hpp"
#include "rootward/testing/unit.hpp"
#include "tests/sdk/typed_kinds.hpp"
#include "tests/sdk/versioned_kinds.hpp"
#include "tests/support/errors.hpp"

namespace rootward::testing::harness_test {

using admission::Decision;
using shops::Shop;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const Kind kConfig("v1", "ConfigMap");
const Kind kWorkload("apps/v1", "Deployment");
const Kind kGadget("tests.rootward.io/v1", "Gadget");
const Time kNoon = parse_time("2030-01-01T12:00:00Z").value();

Json object_of(const Kind& kind, std::string_view name) {
  return {
      {"apiVersion", kind.api_version()}, {"kind", kind.name()}, {"metadata", {{"name", name}}}};
}

Shop shop() {
  Shop made(Key{"mall", "corner"});
  made.spec.owner = "ann";
  made.spec.replicas = 2;
  return made;
}

Next run_shop(const Shop& given, Context& context) {
  if (given.spec.replicas > 9) throw TerminalError("too many");
  const auto prices = context.cache().get(kConfig, {given.ns(), "prices"});
  context.apply_owned(
      object_of(kWorkload, given.name()).set({"spec", "replicas"}, given.spec.replicas));
  context.prune();
  if (!prices) context.event(EventType::Warning, "NoPrices", "there are no prices");
  context.apply_status(
      shops::Status{.note = prices ? (*prices)["data"]["tea"].as_string() : "",
                    .conditions = {context.rollouts().condition("Ready", given.stored())}});
  return prices ? Next::on_change() : Next::after(std::chrono::minutes(1));
}

void register_shops(Operator& app) {
  const auto close = [](const Shop& given, Context& context) {
    const bool had_any = context.client().remove(kConfig, {given.ns(), "prices"});
    return had_any ? CleanUp::again_after(std::chrono::seconds(1)) : CleanUp::done();
  };
  app.track_rollouts();
  app.reconcile<Shop>(run_shop, {.owns = {kWorkload},
                                 .watches = {{.kind = kConfig}},
                                 .finalizer = {"tests.rootward.io/close", close}});
  app.validate<Shop>(
      [client = app.client()](const Shop& given, const Shop* old, const admission::Request&) {
        if (old != nullptr && old->spec.replicas > given.spec.replicas)
          return Decision::deny("shrinks");
        if (!client.get(kConfig, {given.ns(), "prices"})) return Decision::deny("no prices");
        return Decision::allow().with_warning("seen " + given.spec.address.value_or("nothing"));
      });
  app.mutate<Shop>([](Shop& given, const admission::Request&) {
    given.spec.address = "127.0.0.1";
    return Decision::allow();
  });
}

const Json kPrices = object_of(kConfig, "prices").set({"data", "tea"}, "3");

TEST(UnitHarness, GivesBackWhatWasAppliedPrunedReportedAndReturned) {
  const Reconciled result =
      Harness(register_shops)
          .reconcile(shop(), {.children = {object_of(kWorkload, "former")}, .now = kNoon});
  EXPECT_EQ(result.error, "");
  const Object child = result.child(kWorkload, "corner");
  EXPECT_EQ(child["spec"]["replicas"], 2);
  EXPECT_EQ(child.controller().value().uid, result.object.uid());
  EXPECT_EQ(result.applied.size(), 1U);
  EXPECT_THAT(result.pruned, ElementsAre(Named{kWorkload, {"mall", "former"}}));
  EXPECT_TRUE(result.removed.empty());
  EXPECT_EQ(result.condition("Ready")["reason"], "NotObserved");
  EXPECT_EQ(result.condition("Ready")["lastTransitionTime"], "2030-01-01T12:00:00Z");
  EXPECT_EQ(result.events.at(0).reason, "NoPrices");
  EXPECT_EQ(result.again_after, std::chrono::minutes(1));
  EXPECT_EQ(result.object["metadata"]["finalizers"], Json::array({"tests.rootward.io/close"}));
  EXPECT_THAT(refusal_of([&] { result.child(kConfig, "x"); }, ErrorCode::NotFound),
              HasSubstr("It applied Deployment/corner"));
}

TEST(UnitHarness, UsesGivenObjectsAndVerdictsAndTakesAResultAsTheNextInput) {
  const Harness harness(register_shops);
  const Reconciled first = harness.reconcile(
      shop(), {.objects = {kPrices}, .rollouts = {{kWorkload, "corner"}}, .now = kNoon});
  EXPECT_EQ(Shop(first.object).status.note, "3");
  EXPECT_EQ(first.condition("Ready")["status"], "True");
  EXPECT_EQ(first.again_after, std::nullopt);

  Given later{.objects = {kPrices},
              .children = {first.applied.at(0)},
              .rollouts = {{kWorkload, "corner"}},
              .now = kNoon + std::chrono::hours(1)};
  EXPECT_EQ(harness.reconcile(first.object, later).status(), first.status());
  later.rollouts.at(0).reason = rollout::Reason::CrashLooping;
  const Json ready = harness.reconcile(first.object, later).condition("Ready");
  EXPECT_EQ(ready["reason"], "CrashLooping");
  EXPECT_EQ(ready["lastTransitionTime"], "2030-01-01T13:00:00Z");
}

TEST(UnitHarness, FailsAnyCallAndReportsWhatWasThrown) {
  const Harness harness(register_shops);
  for (const FailingCall& failing :
       {FailingCall{Verb::Apply, kWorkload, "corner"}, FailingCall{Verb::ApplyStatus},
        FailingCall{Verb::List, kConfig}, FailingCall{Verb::Remove}, FailingCall{Verb::Get},
        FailingCall{Verb::Patch}}) {
    const Reconciled result = harness.reconcile(
        shop(), {.children = {object_of(kWorkload, "former")}, .failures = {failing}});
    EXPECT_EQ(result.error, "the test made this call fail");
    EXPECT_FALSE(result.terminal);
    EXPECT_EQ(result.events.back().reason, "ReconcileFailed");
  }
  const Error conflict(ErrorCode::Conflict, "try again", 409);
  EXPECT_EQ(
      harness
          .reconcile(shop(), {.failures = {{.verb = Verb::Apply, .error = conflict, .times = 2}}})
          .error,
      "");

  Shop large = shop();
  large.spec.replicas = 10;
  EXPECT_TRUE(harness.reconcile(large).terminal);
  EXPECT_THAT(harness.reconcile(shop(), {.objects = {object_of(kWorkload, "corner")}}).error,
              HasSubstr("this operator did not make it"));
}

TEST(UnitHarness, RunsCleanUpAndRemovesTheFinalizerOnceItIsDone) {
  const Harness harness(register_shops);
  const Reconciled waiting = harness.clean_up(shop(), {.objects = {kPrices}});
  EXPECT_THAT(waiting.removed, ElementsAre(Named{kConfig, {"mall", "prices"}}));
  EXPECT_EQ(waiting.again_after, std::chrono::seconds(1));
  EXPECT_EQ(waiting.object["metadata"]["finalizers"].size(), 1U);
  EXPECT_EQ(harness.reconcile(waiting.object).object["metadata"]["finalizers"], Json::array());
}

TEST(UnitHarness, RunsMutatorsBeforeValidators) {
  const Harness harness(register_shops);
  const Reviewed allowed = harness.review(shop(), {.given = {.objects = {kPrices}}});
  EXPECT_TRUE(allowed.allowed);
  EXPECT_THAT(allowed.warnings, ElementsAre("seen 127.0.0.1"));
  EXPECT_EQ(Shop(allowed.object).spec.address, "127.0.0.1");
  EXPECT_EQ(harness.review(shop()).message, "no prices");
  const Json larger = Object(shop()).set({"spec", "replicas"}, 5);
  EXPECT_EQ(harness.review(shop(), {.old = larger}).message, "shrinks");
  EXPECT_TRUE(harness.review(shop(), {.deletion = true}).allowed);
}

TEST(UnitHarness, RunsAJsonReconcilerAloneWithTheClientsReadsAndTheRealStatusMerge) {
  const Harness harness(kGadget, [](const Object&, Context& context) {
    std::string seen = context.client().read_log({.name = "pod"});
    context.client().list({"v1", "Node"}, [&](const Object& node) { seen += node.key().text(); },
                          {.label_selector = "!spare", .field_selector = "metadata.name!=c"});
    context.set_condition("Seen", context.planning(), "Listed", seen);
    return Next::on_change();
  });
  const auto node = [](const char* name) { return object_of({"v1", "Node"}, name); };
  const Reconciled result = harness.reconcile(
      object_of(kGadget, "g").set({"status", "kept"}, 1),
      {.objects = {node("a"), node("b").set({"metadata", "labels", "spare"}, ""), node("c")},
       .logs = {{"pod", "log:"}},
       .planning = true});
  EXPECT_EQ(result.condition("Seen")["message"], "log:a") << result.error;
  EXPECT_EQ(result.condition("Seen")["status"], "True");
  EXPECT_EQ(result.status()["kept"], 1);
  EXPECT_EQ(result.writes.at(0).text(), "apply status of Gadget default/g");

  EXPECT_THAT(refusal_of([&] { harness.reconcile(kPrices); }), HasSubstr("has no controller"));
  EXPECT_THAT(refusal_of([&] { harness.clean_up(result.object); }), HasSubstr("no finalizer"));
  EXPECT_THAT(refusal_of([&] { harness.review(result.object); }), HasSubstr("has no webhook"));
}

TEST(UnitHarness, TracksPrunesAndDeletesChildrenElsewhereButAPlanDeletesNoneWithTheirOwner) {
  const Kind address("networking.k8s.io/v1", "IPAddress");  // which is cluster-scoped
  const auto far = [](const char* name) {
    return object_of(kConfig, name).set({"metadata", "namespace"}, "far");
  };
  const Harness harness(kGadget,
                        [&](const Object&, Context& context) {
                          context.apply_owned(far("kept"));
                          context.apply_owned(object_of(address, "127.0.0.1"));
                          context.prune();
                          return Next::on_change();
                        },
                        {.finalizer = {"tests.rootward.io/children"},
                         .children = {{.kind = kConfig, .anywhere = true, .namespaces = {"far"}},
                                      {.kind = address, .anywhere = true}}});
  const Json gadget = object_of(kGadget, "g");
  Given given{.objects = {far("theirs")},
              .children = {far("kept"), far("former"), object_of(address, "127.0.0.1")}};
  const Reconciled first = harness.reconcile(gadget, given);
  EXPECT_EQ(first.error, "");
  EXPECT_EQ(first.child(address, "127.0.0.1").label("rootward.io/owner-uid"), first.object.uid());
  EXPECT_THAT(first.pruned, ElementsAre(Named{kConfig, {"far", "former"}}));
  EXPECT_EQ(first.object["metadata"]["finalizers"].size(), 1U);

  const Reconciled gone = harness.clean_up(gadget, given);
  EXPECT_EQ(gone.error, "");
  EXPECT_THAT(gone.removed,
              ElementsAre(Named{kConfig, {"far", "former"}}, Named{kConfig, {"far", "kept"}},
                          Named{address, {"", "127.0.0.1"}}));
  EXPECT_TRUE(gone.object["metadata"]["finalizers"].empty());
  const Reconciled failed = harness.clean_up(
      first.object, {.children = {first.applied.at(0)}, .failures = {{Verb::Remove}}});
  EXPECT_EQ(failed.error, "the test made this call fail");
  EXPECT_EQ(failed.object["metadata"]["finalizers"].size(), 1U);

  given.planning = true;
  EXPECT_TRUE(harness.reconcile(gadget, given).object["metadata"]["finalizers"].empty());
  EXPECT_TRUE(harness.clean_up(gadget, given).writes.empty());
}

TEST(UnitHarness, GivesTriggersAndNotesWhatIsEnqueued) {
  const Enqueuer enqueuer;
  std::vector<Trigger> seen;
  const Harness harness(kGadget,
                        [&](const Object& object, Context& context) {
                          seen = context.triggers();
                          enqueuer.enqueue({object.ns(), "next"});
                          return Next::on_change();
                        },
                        {.enqueuer = enqueuer});
  const Json gadget = object_of(kGadget, "g");
  EXPECT_THAT(harness.reconcile(gadget).enqueued, ElementsAre(Named{kGadget, {"default", "next"}}));
  EXPECT_THAT(seen, ElementsAre(Trigger{TriggerType::Start}));
  const std::vector<Trigger> given{{TriggerType::Timer}, {TriggerType::Child, kConfig, {"a", "b"}}};
  harness.reconcile(gadget, {.triggers = given});
  EXPECT_EQ(seen, given);
}

TEST(UnitHarness, AppliesFieldSelectorsAndTheTimeout) {
  std::vector<bool> cached;
  const Harness harness(
      kGadget,
      [&](const Object& object, Context& context) {
        for (const char* name : {"prices", "empty"}) {
          cached.push_back(context.cache().get(kConfig, {object.ns(), name}).has_value());
        }
        detail::sleep_for(std::chrono::minutes(1), context.stop_token());
        return Next::on_change();
      },
      {.watches = {{.kind = kConfig, .field_selector = "data.tea=3"}},
       .field_selector = "spec.off=false",
       .timeout = Duration(1)});
  Json gadget = object_of(kGadget, "g");
  EXPECT_THAT(harness.reconcile(gadget, {.objects = {kPrices, object_of(kConfig, "empty")}}).error,
              HasSubstr("longer than its timeout"));
  EXPECT_THAT(cached, ElementsAre(true, false));
  EXPECT_THAT(refusal_of([&] { harness.reconcile(gadget.set({"spec", "off"}, true)); }),
              HasSubstr("outside its selectors"));
}

TEST(UnitHarness, ConvertsObjectsToTheVersionThatTheCodeAsksFor) {
  using pools::V1;
  using pools::V2;
  std::vector<std::int64_t> seen;
  const Harness harness([&](Operator& app) {
    app.convert(Versions::stored_as<V2>().convert<V1, V2>(
        [](const V1& from, V2& to) { to.spec.size = from.spec.replicas; },
        [](const V2& from, V1& to) { to.spec.replicas = from.spec.size; }));
    app.reconcile<V2>([&](const V2& pool, Context& context) {
      const Key other{pool.ns(), "other"};
      seen = {pool.spec.size, V2(context.cache().get(V2::type(), other).value()).spec.size,
              V1(context.client().get(V1::type(), pool.key()).value()).spec.replicas};
      return Next::on_change();
    });
    app.mutate<V2>([](V2& pool, const admission::Request& request) {
      pool.spec.size += V2(request.old_object()).spec.size;
      return Decision::allow();
    });
  });
  const auto old = [](const char* name, int replicas) {
    return object_of(V1::type(), name).set({"spec", "replicas"}, replicas);
  };
  EXPECT_EQ(harness.reconcile(old("p", 3), {.objects = {old("other", 4)}}).error, "");
  EXPECT_THAT(seen, ElementsAre(3, 4, 3));
  EXPECT_EQ(V1(harness.review(old("p", 3), {.old = old("p", 2)}).object).spec.replicas, 5);
}

TEST(UnitHarness, GivesAUidThatALabelCanHold) {
  const Kind kind("tests.rootward.io/v1", "Gadget");
  const Harness harness(kind, [](const Object& gadget, Context& context) {
    context.client().list(kConfig, [](const Object&) {}, {.label_selector = "of=" + gadget.uid()});
    return Next::on_change();
  });
  const Json gadget = object_of(kind, std::string(100, 'g'));
  const Reconciled result = harness.reconcile(gadget);
  EXPECT_EQ(result.error, "");
  EXPECT_EQ(result.object.uid(), harness.reconcile(gadget).object.uid());
  EXPECT_NE(result.object.uid(), harness.reconcile(object_of(kind, "other")).object.uid());
}

TEST(UnitHarness, StoresStringDataAsData) {
  const Kind kind("tests.rootward.io/v1", "Gadget");
  const Kind secret("v1", "Secret");
  std::string seen;
  const auto reconcile = [&](const Object& gadget, Context& context) {
    context.create_owned(object_of(secret, "made").set({"stringData", "key"}, "one"));
    for (const char* name : {"made", "given"}) {
      const Object stored = context.client().get(secret, {gadget.ns(), name}).value();
      seen += secret_value(stored, "key").value_or("?");
    }
    return Next::on_change();
  };
  const Json given = object_of(secret, "given").set({"stringData", "key"}, "two");
  const Harness harness(kind, reconcile, {.owns = {secret}});
  EXPECT_EQ(harness.reconcile(object_of(kind, "g"), {.objects = {given}}).error, "");
  EXPECT_EQ(seen, "onetwo");
}

}  // namespace rootward::testing::harness_test
