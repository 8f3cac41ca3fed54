// What is deleted, what is spared, and what a deletion waits for.
#include <gmock/gmock.h>

#include "tests/sdk/running.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using kinds::kConfigMap;

class Deletions : public OperatorTest {
 protected:
  Running shard(const std::string& name) {
    const auto reconcile = [this, name](const Object& object, Context&) {
      calls.add(name + " reconciled " + object.name());
      return Next::on_change();
    };
    const auto clean_up = [this, name](const Object& object, Context&) {
      calls.add(name + " cleaned " + object.name());
      return CleanUp::done();
    };
    return start(reconcile, {.finalizer = {"tests.rootward.io/tidy", clean_up},
                             .label_selector = "shard=" + name});
  }
  void put_in(std::string_view name, std::string_view shard) const {
    apply(named(kWidget, name).set({"metadata", "labels", "shard"}, shard));
  }
  bool goes(std::string_view name) const {
    return eventually([&] { return !exists(kWidget, name); }, 30s);
  }

  Tally calls;
};

TEST_F(Deletions, PruneSparesSecretsAndClaims) {
  const Kind secret("v1", "Secret");
  const Kind claim("v1", "PersistentVolumeClaim");
  widget("w");
  const Running app = start(
      [&](const Object&, Context& context) {
        if (!context.client().get(secret, key("password"))) {
          const std::string password = std::to_string(calls.add("passwords"));
          context.apply_owned(named(secret, "password").set({"stringData", "text"}, password));
          context.apply_owned(
              named(claim, "data")
                  .set("spec", {{"accessModes", Json::array({"ReadWriteOnce"})},
                                {"resources", {{"requests", {{"storage", "1Gi"}}}}}}));
          context.apply_owned(named(kConfigMap, "scratch"));
        }
        context.prune();
        return Next::on_change();
      },
      {.owns = {secret, claim, kConfigMap}});
  ASSERT_EVENTUALLY(app.reconciles() > 0);
  annotate(kWidget, "w", "1");
  ASSERT_TRUE(eventually([&] { return !exists(kConfigMap, "scratch"); }, 30s));
  EXPECT_TRUE(exists(secret, "password"));
  EXPECT_TRUE(exists(claim, "data") && !get(claim, "data").deleting());
  EXPECT_EQ(calls["passwords"], 1);
}

TEST_F(Deletions, PruneInACatchBlockDeletesNothing) {
  widget("w");
  const Running app = start(
      [&](const Object&, Context& context) {
        try {
          if (calls.add("w") > 1) throw std::runtime_error("the list of parts is unknown");
          context.apply_owned(named(kConfigMap, "part"));
        } catch (...) {
          context.prune();
          throw;
        }
        return Next::after(10ms);
      },
      {.owns = {kConfigMap}});
  ASSERT_EVENTUALLY(app.errors() > 0);
  EXPECT_TRUE(exists(kConfigMap, "part"));
}

TEST_F(Deletions, AnObjectThatLeftTheSelectorIsStillCleanedUp) {
  put_in("now", "a");
  put_in("later", "a");
  {
    const Running app = shard("a");
    ASSERT_EVENTUALLY(calls["a reconciled now"] == 1 && calls["a reconciled later"] == 1);
    put_in("now", "none");
    put_in("later", "none");
    annotate(kWidget, "now", "1");
    client.remove(kWidget, key("now"));
    ASSERT_TRUE(goes("now"));
  }
  client.remove(kWidget, key("later"));
  const Running app = shard("a");
  EXPECT_TRUE(goes("later"));
  EXPECT_EQ(calls["a cleaned now"] + calls["a cleaned later"], 2);
  EXPECT_EQ(calls["a reconciled now"] + calls["a reconciled later"], 2);
}

TEST_F(Deletions, AShardLeavesTheCleanUpOfWhatAnotherSelects) {
  put_in("moved", "a");
  put_in("marker", "a");
  const Running first = shard("a");
  ASSERT_EVENTUALLY(calls["a reconciled moved"] > 0 && calls["a reconciled marker"] > 0);
  {
    const Running second = shard("b");
    put_in("moved", "b");
    ASSERT_EVENTUALLY(calls["b reconciled moved"] > 0);
  }
  client.remove(kWidget, key("moved"));
  client.remove(kWidget, key("marker"));
  ASSERT_TRUE(goes("marker"));
  EXPECT_EQ(calls["a cleaned moved"], 0);
  const Running second = shard("b");
  EXPECT_TRUE(goes("moved"));
  EXPECT_EQ(calls["b cleaned moved"], 1);
}

Next own_a_slow_child(const Object&, Context& context) {
  context.apply_owned(
      named(kConfigMap, "child").set({"metadata", "finalizers"}, Json::array({"other.io/hold"})));
  return Next::on_change();
}

// A built-in owner, since the garbage collector is slow to learn of a new kind.
TEST_F(Deletions, AForegroundDeletionWaitsForTheChildren) {
  const Kind owner("v1", "ServiceAccount");
  apply(named(owner, "owner").set({"metadata", "labels", "owns"}, "child"));
  const Running app(options(), [&](Operator& op) {
    op.reconcile(owner, own_a_slow_child, {.owns = {kConfigMap}, .label_selector = "owns"});
  });
  ASSERT_EVENTUALLY(exists(kConfigMap, "child"));
  ASSERT_EQ(get(kConfigMap, "child")["metadata"]["ownerReferences"][0]["blockOwnerDeletion"], true);
  client.remove(owner, key("owner"), {.propagation = Propagation::Foreground});
  ASSERT_EVENTUALLY(get(kConfigMap, "child").deleting());
  EXPECT_FALSE(wait_until([&] { return !exists(owner, "owner"); }, 1s));
  client.patch(kConfigMap, key("child"), {{"metadata", {{"finalizers", nullptr}}}});
  EXPECT_EVENTUALLY(!exists(owner, "owner"));
}

TEST_F(Deletions, WithoutTheRightToBlockADeletionChildrenAreStillApplied) {
  const Account account = cluster.service_account(
      key("limited"),
      {.rules = {{{"tests.rootward.io"}, {"widgets"}, {"get", "list", "watch"}},
                 {{""}, {"configmaps"}, {"get", "list", "watch", "create", "patch"}}}});
  OperatorOptions limited = options();
  limited.connection.kubeconfig = account.kubeconfig();
  widget("w");
  const Running app(limited, [](Operator& op) {
    op.reconcile(kWidget, own_a_slow_child, {.owns = {kConfigMap}});
  });
  ASSERT_EVENTUALLY_EQ(app.reconciles(), 1);
  EXPECT_EQ(get(kConfigMap, "child")["metadata"]["ownerReferences"][0],
            controller_reference({kWidget, "w", get(kWidget, "w").uid()}));
  const double writes = app.writes();
  annotate(kWidget, "w", "1");
  ASSERT_EVENTUALLY_EQ(app.reconciles(), 2);
  EXPECT_EQ(app.writes(), writes);
  EXPECT_EQ(app.errors(), 0);
}

}  // namespace
}  // namespace rootward::testing
