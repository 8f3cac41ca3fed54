// Pruning the owned objects that a reconciler no longer applies.
#include "tests/sdk/context_fixture.hpp"

namespace rootward::testing {
namespace {

using ::testing::ElementsAre;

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

}  // namespace
}  // namespace rootward::testing
