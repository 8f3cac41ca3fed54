// A reconciler that fails, spins or waits for a misspelt kind loses nothing, and is noticed.
#include <gmock/gmock.h>

#include "tests/sdk/running.hpp"
#include "tests/support/errors.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

class Failures : public OperatorTest {
 protected:
  Next make_it_so(const Object&, Context& context) {
    if (broken) throw Error(ErrorCode::Unreachable, "the database is down");
    context.apply_status({{"bucket", "b-1"},
                          {"migration", {{"done", true}}},
                          {"conditions", Json::array({context.condition("Migrated", true, "Done"),
                                                      context.condition("Ready", true, "Up")})}});
    return Next::on_change();
  }
  // Breaks a reconciler that has run once, and returns the object as the failure leaves it.
  Object after_failure(const Kind& kind, const Reconciler& reconciler) {
    broken = false;
    apply(named(kind, "d"));
    const Running app(options(), [&](Operator& op) { op.reconcile(kind, reconciler); });
    EXPECT_EVENTUALLY(app.reconciles() > 0);
    const Json healthy = get(kind, "d")["status"];
    broken = true;
    annotate(kind, "d", "break");
    EXPECT_EVENTUALLY(app.errors() >= 2);
    Object failed = get(kind, "d");
    EXPECT_EQ(failed["status"]["bucket"], "b-1");
    EXPECT_EQ(failed["status"]["migration"]["done"], true);
    EXPECT_EQ(failed.condition("Migrated")["status"], "True");

    broken = false;
    annotate(kind, "d", "mend");
    EXPECT_EVENTUALLY(get(kind, "d").condition("Ready")["status"] == "True" &&
                      get(kind, "d")["status"].size() == healthy.size() &&
                      get(kind, "d")["status"]["migration"] == healthy["migration"]);
    return failed;
  }
  Object failure_event(std::string_view text) const {
    for (const Object& event : list(kinds::kEvent)) {
      if (event["message"].as_string().find(text) != std::string::npos) return event;
    }
    return {};
  }

  std::atomic<bool> broken = false;
  Tally calls;
};

TEST_F(Failures, AConditionWrittenInACatchBlockKeepsTheRestOfTheStatus) {
  const auto reconcile = [&](const Object& backup, Context& context) {
    try {
      return make_it_so(backup, context);
    } catch (const Error& error) {
      const Json failed = context.condition("Ready", false, "ReconcileFailed", error.what());
      context.apply_status({{"conditions", Json::array({failed})}});
      throw;
    }
  };
  for (const Kind& kind : {kWidget, strict_kind()}) {
    SCOPED_TRACE(kind.name());
    EXPECT_EQ(after_failure(kind, reconcile).condition("Ready")["reason"], "ReconcileFailed");
  }
}

TEST_F(Failures, APartialStatusBeforeAThrowRemovesNothing) {
  const auto reconcile = [&](const Object& object, Context& context) {
    if (broken) context.apply_status({{"error", "down"}, {"migration", {{"job", "j"}}}});
    return make_it_so(object, context);
  };
  for (const Kind& kind : {kWidget, strict_kind()}) {
    SCOPED_TRACE(kind.name());
    EXPECT_EQ(after_failure(kind, reconcile)["status"]["error"], "down");
  }
}

TEST_F(Failures, CleanUpKeepsTheStatusAndItsFailureIsAnEvent) {
  widget("w");
  const auto clean_up = [&](const Object& object, Context& context) {
    calls.add("bucket " + object["status"]["bucket"].string_or("lost"));
    context.apply_status({{"phase", "Deleting"}});
    if (calls.add("tries") > 1) throw std::runtime_error("the bucket is not empty");
    return CleanUp::again_after(10ms);
  };
  const Running app =
      start([&](const Object& object, Context& context) { return make_it_so(object, context); },
            {.finalizer = {"tests.rootward.io/bucket", clean_up}});
  ASSERT_EVENTUALLY(app.reconciles() > 0);
  client.remove(kWidget, key("w"));
  ASSERT_EVENTUALLY(calls["tries"] > 2);
  ASSERT_EQ(calls["bucket lost"], 0);
  EXPECT_EVENTUALLY_EQ(failure_event("the deletion is blocked: the bucket is not empty")["reason"],
                       "ReconcileFailed");
}

TEST_F(Failures, AThrowIsOneCountedEventThatNamesTheField) {
  widget("w");
  const Running app = start([](const Object& object, Context&) {
    return Next::after(Duration(object["spec"]["interval"].as_int()));
  });
  ASSERT_EVENTUALLY(app.errors() >= 3);
  ASSERT_TRUE(
      eventually([&] { return failure_event("spec.interval")["count"].int_or(0) >= 3; }, 20s));
  EXPECT_EQ(list(kinds::kEvent).size(), 1U);
  EXPECT_EQ(failure_event("spec.interval")["type"], "Warning");
  EXPECT_THAT(kubectl({"describe", "widget/w"}).out, HasSubstr("ReconcileFailed"));
}

TEST_F(Failures, RepeatsHideNeitherTheAuthorsWarningsNorANewFailure) {
  widget("w");
  const Running app = start(
      [&](const Object&, Context& context) {
        const int turn = calls.add("w");
        if (turn <= 40) throw std::runtime_error("the database is down");
        if (turn == 41) throw std::runtime_error("the password is wrong");
        if (turn <= 80) throw std::runtime_error("request " + std::to_string(turn) + " failed");
        context.event(EventType::Warning, "DiskFull", "the disk is nearly full");
        return Next::on_change();
      },
      {.first_retry = 1ms, .longest_retry = 1ms});
  ASSERT_EVENTUALLY(failure_event("the disk is nearly full")["reason"] == "DiskFull");
  EXPECT_EQ(failure_event("the password is wrong")["reason"], "ReconcileFailed");
  EXPECT_LT(list(kinds::kEvent).size(), 10U);
}

TEST_F(Failures, AFieldThatDoesNotFitTheSchemaIsInvalid) {
  const Json object = named(strict_kind(), "d").set({"metadata", "namespace"}, ns);
  const auto applying = [&](const Json& spec) {
    return refusal_of([&] { client.apply(Json(object).set("spec", spec)); }, ErrorCode::Invalid);
  };
  EXPECT_THAT(applying({{"sise", 1}}), HasSubstr(".spec.sise"));
  EXPECT_THAT(applying({{"size", "large"}}), HasSubstr(".spec.size"));
  EXPECT_THAT(applying({{"sise", 1}}), ::testing::Not(HasSubstr("HTTP 500")));
}

TEST_F(Failures, ControllersThatWriteTheirFailuresDoNotWakeEachOther) {
  widget("retried");
  widget("terminal");
  const auto failing = [&](const std::string& type) {
    return [this, type](const Object& object, Context& context) -> Next {
      const std::string text = "request " + std::to_string(calls.add(object.name()));
      context.set_condition(type, false, "Failed", text);
      if (object.name() == "terminal") throw TerminalError(text);
      throw std::runtime_error(text);
    };
  };
  const Running app(options(), [&](Operator& op) {
    op.reconcile(kWidget, failing("A"), {.first_retry = 1h, .longest_retry = 1h});
    op.reconcile(kWidget, failing("B"), {.name = "b", .first_retry = 1h, .longest_retry = 1h});
  });
  ASSERT_EVENTUALLY(app.errors() >= 4);
  EXPECT_FALSE(wait_until([&] { return app.errors() > 4; }, 1s));
  for (const char* name : {"retried", "terminal"}) annotate(kWidget, name, "1");
  EXPECT_EVENTUALLY(calls["retried"] == 4 && calls["terminal"] == 4);
}

TEST_F(Failures, AVersionThatIsNoLongerServedIsNamedWithTheFix) {
  const Kind kind("tests.rootward.io/v1", "Retired");
  Json definition = crd(kind);
  cluster.apply_object(definition);
  const auto listing = [&] { client.list(kind, [](const Object&) {}); };
  listing();
  definition.edit("spec").edit("versions").edit(0).set("served", false);
  client.apply(definition);
  std::string message;
  ASSERT_TRUE(eventually(
      [&] {
        try {
          listing();
        } catch (const Error& error) {
          message = error.what();
        }
        return !message.empty();
      },
      30s));
  EXPECT_THAT(message, HasSubstr("in tests.rootward.io/v1. Serve that version"));
}

TEST_F(Failures, ACleanUpThatSpinsIsToldOfItsOwnDelay) {
  widget("w");
  const auto logged = std::make_shared<Tally>();
  log::set_sink([logged](const log::Record& record) {
    if (record.message.find("CleanUp::again_after") != std::string::npos) logged->add("spin");
  });
  const auto clean_up = [logged](const Object&, Context&) {
    return (*logged)["spin"] == 0 ? CleanUp::again_after(0s) : CleanUp::done();
  };
  const Running app = start([](const Object&, Context&) { return Next::on_change(); },
                            {.finalizer = {"tests.rootward.io/tidy", clean_up}});
  EXPECT_EVENTUALLY(app.reconciles() > 0);
  client.remove(kWidget, key("w"));
  EXPECT_EVENTUALLY_EQ((*logged)["spin"], 1);
  log::set_sink({});
}

TEST_F(Failures, ADelayInThePastIsSlowedDownAndLogged) {
  widget("w");
  const auto logged = std::make_shared<Tally>();
  log::set_sink([logged](const log::Record& record) {
    if (record.message.find("slowed down") != std::string::npos) logged->add("spin");
  });
  const auto began = std::chrono::steady_clock::now();
  const Running app = start([&](const Object&, Context&) {
    return calls.add("w") < 25 ? Next::after(-1s) : Next::on_change();
  });
  EXPECT_EVENTUALLY_EQ(calls["w"], 25);
  EXPECT_GT(std::chrono::steady_clock::now() - began, 1s);
  EXPECT_EQ((*logged)["spin"], 1);
  log::set_sink({});
}

TEST_F(Failures, AMisspeltKindGetsASuggestion) {
  const std::vector<std::pair<Kind, std::string>> cases{
      {{"tests.rootward.io/v1", "Widgit"}, "Widget in tests.rootward.io/v1"},
      {{"test.rootward.io/v1", "Widget"}, "Widget in tests.rootward.io/v1"},
      {{"v1", "Deployment"}, "Deployment in apps/v1"},
      {{"v1", "configmaps"}, "ConfigMap in v1"},
      {{"v1", "Event5"}, "Event in v1"}};
  for (const auto& each : cases) {
    EXPECT_THAT(refusal_of([&] { client.get(each.first, key("x")); }, ErrorCode::NotServed),
                HasSubstr("Did you mean " + each.second + "?"));
  }
  EXPECT_THAT(
      refusal_of([&] { client.get({"a.io/v1", "Zeppelin"}, key("x")); }, ErrorCode::NotServed),
      HasSubstr("Check the spelling"));
}

TEST_F(Failures, AKindThatCannotBeWatchedShowsInAMetricUntilItCan) {
  const Kind late("tests.rootward.io/v1", "Straggler");
  const Account account = cluster.service_account(
      key("limited"), {.rules = {{{"tests.rootward.io"}, {"*"}, {"list", "watch"}}}});
  OperatorOptions limited = options();
  limited.connection.kubeconfig = account.kubeconfig();
  const Running app(limited, [&](Operator& op) {
    op.reconcile(late, [](const Object&, Context&) { return Next::on_change(); },
                 {.owns = {kinds::kConfigMap}});
  });
  const auto blocked = [&](const Labels& labels) {
    return app.sum("rootward_controller_watch_blocked", labels);
  };
  ASSERT_TRUE(eventually(
      [&] {
        return blocked({{"kind", "Straggler"}, {"reason", "NotServed"}}) == 1 &&
               blocked({{"kind", "ConfigMap"}, {"reason", "Forbidden"}}) == 1;
      },
      20s));
  cluster.apply_object(crd(late));
  cluster.grant(account, {.rules = {{{""}, {"configmaps"}, {"list", "watch"}}}});
  EXPECT_EVENTUALLY_EQ(blocked({}), 0);
}

}  // namespace
}  // namespace rootward::testing
