// What is deleted, what is spared, and what a deletion waits for.
#include <gmock/gmock.h>

#include <sstream>

#include "tests/sdk/running.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using kinds::kConfigMap;

class Deletions : public OperatorTest {
 protected:
  Running shard(const std::string& name, bool elected = false) {
    const auto reconcile = [this, name](const Object& object, Context&) {
      calls.add(name + " reconciled " + object.name());
      return Next::on_change();
    };
    const auto clean_up = [this, name](const Object& object, Context&) {
      calls.add(name + " cleaned " + object.name());
      return CleanUp::done();
    };
    OperatorOptions general = options();
    general.leader_elect = elected;
    return {general, [&](Operator& app) {
              app.reconcile(kWidget, reconcile,
                            {.finalizer = {"tests.rootward.io/tidy", clean_up},
                             .label_selector = "shard=" + name});
            }};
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

TEST_F(Deletions, CreatingOnceNeverTakesOrChangesAUsersSecretUnasked) {
  const Kind secret("v1", "Secret");
  const Object theirs = apply(named(secret, "password").set({"stringData", "text"}, "theirs"));
  const Object owner = widget("w");
  const Running app = start(
      [&](const Object& object, Context& context) {
        try {
          context.create_owned(named(secret, "password").set({"stringData", "text"}, "ours"),
                               {.adopt = object.annotation("poke").has_value()});
        } catch (const Error& error) {
          if (error.code() == ErrorCode::Conflict) calls.add("conflicts");
        }
        return Next::on_change();
      },
      {.owns = {secret}});
  ASSERT_EVENTUALLY(calls["conflicts"] > 0);
  EXPECT_EQ(get(secret, "password").resource_version(), theirs.resource_version());
  annotate(kWidget, "w", "adopt");
  ASSERT_EVENTUALLY(get(secret, "password").controller().has_value());
  EXPECT_EQ(get(secret, "password").controller()->uid, owner.uid());
  EXPECT_EQ(get(secret, "password")["data"], theirs["data"]);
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

TEST_F(Deletions, TheHolderOfTheLeaseCleansUpWhatItSelectedBefore) {
  put_in("w", "a");
  {
    const Running before = shard("a", true);
    ASSERT_EVENTUALLY(calls["a reconciled w"] > 0);
  }
  const Running after = shard("c", true);
  client.remove(kWidget, key("w"));
  EXPECT_TRUE(goes("w"));
  EXPECT_EQ(calls["c cleaned w"], 1);
}

TEST_F(Deletions, AWaitForAnotherCopyGivesAnEventWithTheCommandThatEndsIt) {
  put_in("w", "a");
  {
    const Running before = shard("a");
    ASSERT_EVENTUALLY(calls["a reconciled w"] > 0);
  }
  const Running after = shard("c");
  client.remove(kWidget, key("w"));
  std::string message;
  ASSERT_TRUE(eventually(
      [&] {
        for (const Object& event : list(kinds::kEvent)) {
          if (event["reason"] == "CleanUpWaiting") message = event["message"].as_string();
        }
        return !message.empty();
      },
      60s));
  EXPECT_THAT(message, ::testing::HasSubstr("shard=a"));
  EXPECT_EQ(calls["c cleaned w"], 0);
  std::istringstream words(message.substr(message.find("annotate ")));
  std::vector<std::string> command;
  for (std::string word; words >> word;) command.push_back(word);
  ASSERT_EQ(kubectl(command).exit_code, 0);
  EXPECT_TRUE(goes("w"));
  EXPECT_EQ(calls["c cleaned w"], 1);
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
