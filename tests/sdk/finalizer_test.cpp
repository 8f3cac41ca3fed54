// Adding a finalizer, cleaning up, and removing it.
#include <fmt/core.h>

#include "rootward/base/strings.hpp"
#include "tests/sdk/context_fixture.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;

class Finalizers : public Contexts {
 protected:
  ControllerOptions tidying() {
    const auto clean_up = [this](const Object& object, Context&) {
      const int call = calls.add("tidy " + object.name());
      if (call == 1) throw std::runtime_error("not now");
      return call == 2 ? CleanUp::again_after(10ms) : CleanUp::done();
    };
    return {.owns = {kConfigMap}, .finalizer = {kFinalizer, clean_up}};
  }
};

TEST_F(Finalizers, AFinalizerThatIsDroppedComesBackThoughTheGenerationStays) {
  widget("w");
  const auto done = [](const Object&, Context&) { return CleanUp::done(); };
  const auto idle = [](const Object&, Context&) { return Next::on_change(); };
  const Running app = start(idle, {.finalizer = {kFinalizer, done}, .generation_only = true});
  ASSERT_EVENTUALLY_EQ(get(kWidget, "w")["metadata"]["finalizers"].size(), 1U);
  client.patch(kWidget, key("w"), {{"metadata", {{"finalizers", nullptr}}}});
  EXPECT_EVENTUALLY_EQ(get(kWidget, "w")["metadata"]["finalizers"].size(), 1U);
}

TEST_F(Finalizers, OurOwnWebhooksLetOurFinalizerComeAndGo) {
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

TEST_F(Finalizers, AFinalizerHoldsAnObjectThatIsDeletedWhileWeAreDown) {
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

TEST_F(Finalizers, AFinalizerGoesWithoutDisturbingOneThatChangesMeanwhile) {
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

}  // namespace
}  // namespace rootward::testing
