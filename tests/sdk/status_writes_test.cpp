// Writing a status and its conditions.
#include "tests/sdk/context_fixture.hpp"

namespace rootward::testing {
namespace {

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

}  // namespace
}  // namespace rootward::testing
