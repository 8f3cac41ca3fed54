// The debug line, and the Events about loops and fights.
#include "rootward/base/backoff.hpp"
#include "tests/sdk/context_fixture.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Explanations : public Contexts {
 protected:
  ~Explanations() override {
    log::set_sink({});
    log::set_level(log::Level::Info);
  }
  void record_debug_log() {
    log::set_level(log::Level::Debug);
    log::set_sink([this](const log::Record& record) {
      const std::lock_guard lock(mutex_);
      logged_ += record.message + record.fields.dump() + "\n";
    });
  }
  std::string logged() {
    const std::lock_guard lock(mutex_);
    return logged_;
  }
  std::string warning(std::string_view name, std::string_view reason) const {
    for (const Object& event : list(kinds::kEvent)) {
      if (event["involvedObject"]["name"] == name && event["reason"] == reason &&
          event["type"] == "Warning") {
        return event["message"].as_string();
      }
    }
    return "";
  }
  // Does `act` over and over, until the result is destroyed.
  static std::jthread keep_doing(std::function<void(const std::string& round)> act) {
    return std::jthread([act = std::move(act)](const std::stop_token& stop) {
      for (int i = 0; detail::sleep_for(50ms, stop); ++i) act(std::to_string(i));
    });
  }

  const Kind secret{"v1", "Secret"};

 private:
  std::mutex mutex_;
  std::string logged_;
};

TEST_F(Explanations, AFightNamesTheFieldAndTheWriterAndShowsNoSecret) {
  record_debug_log();
  widget("w");
  const Running app = start(
      [&](const Object& object, Context& context) {
        context.apply_owned(named(secret, "s").set({"data", "password"}, "b3Vycy1vbmx5"));
        context.apply_owned(config("c"));
        context.apply_status({{"observedGeneration", object.generation()}});
        return Next::on_change();
      },
      {.owns = {kConfigMap},
       .children = {{secret, [](const Object&, const Object&) { return true; }}}});
  ASSERT_EVENTUALLY(observed("w"));
  const Client rival = client.with_field_manager("rival");
  const std::jthread fight = keep_doing([&](const std::string&) {
    rival.patch(secret, key("s"), {{"data", {{"password", "dGhlaXJzLW9ubHk="}}}});
  });
  ASSERT_EVENTUALLY(!warning("w", "FieldConflict").empty());
  EXPECT_THAT(warning("w", "FieldConflict"),
              HasSubstr("\"rival\" keeps changing data.password of Secret \"" + ns + "/s\""));
  EXPECT_THAT(logged(), AllOf(HasSubstr("\"trigger\":\"child Secret " + ns + "/s\""),
                              HasSubstr("\"changed\":\"Secret " + ns + "/s: data.password\""),
                              HasSubstr("\"writes\":\"wrote Secret " + ns + "/s\",\"took\"")));
  widget("w", {{"edited", true}});
  EXPECT_EVENTUALLY(observed("w"));
  for (const char* value : {"b3Vycy1vbmx5", "ours-only", "dGhlaXJz", "theirs-only"}) {
    EXPECT_THAT(logged(), Not(HasSubstr(value)));
  }
}

TEST_F(Explanations, AnErrorQuotesNoValueOfASecret) {
  widget("w");
  const Running app = start(
      [&](const Object&, Context& context) {
        context.apply_owned(named(secret, "s").set({"stringData", "pin"}, 73914628));
        return Next::on_change();
      },
      {.owns = {secret}});
  ASSERT_EVENTUALLY(!warning("w", "ReconcileFailed").empty());
  EXPECT_THAT(warning("w", "ReconcileFailed"),
              AllOf(HasSubstr("map of strings"), Not(HasSubstr("73914628"))));
}

// They share one run, because a loop must last some seconds to be reported.
TEST_F(Explanations, LoopsAndFightsAreReportedAndBusyObjectsAreNot) {
  const std::vector<std::string> innocent{"edited",   "heartbeat", "steps",
                                          "mirrored", "agreed",    "drift"};
  for (const std::string& name : innocent) widget(name);
  for (const char* name : {"self", "template", "pair", "removed", "status"}) widget(name);
  const auto reconcile = [&](const Object& object, Context& context) {
    const std::string& name = object.name();
    const std::string turn = std::to_string(calls.add(name));
    if (name == "self") {
      context.client().patch(kWidget, object.key(), {{"metadata", {{"labels", {{"at", turn}}}}}});
    } else if (name == "template") {
      context.apply_owned(
          deployment(name, {.replicas = 0}).set({"spec", "minReadySeconds"}, calls[name]));
    } else if (name == "steps") {
      const Object child = context.client().get(kinds::kDeployment, key(name)).value_or(Object());
      const bool ready =
          child.empty() || child["status"]["observedGeneration"] == child.generation();
      if (ready && calls.add("step") % 2 == 1) {
        context.apply_owned(
            deployment(name, {.replicas = 0}).set({"spec", "minReadySeconds"}, calls["step"]));
      } else {
        return Next::after(50ms);
      }
    } else if (name == "edited") {
      context.apply_owned(config(name, turn));
      context.apply_status({{"at", turn}});
    } else if (name == "heartbeat") {
      context.apply_owned(config(name, turn));
      context.apply_status({{"at", turn}});
      return Next::after(50ms);
    } else if (name == "mirrored") {
      context.apply_status({{"at", object.annotation("poke").value_or("")}});
    } else if (name == "agreed") {
      context.apply_status({{"round", object["spec"]["round"].string_or("")}});
    } else if (name == "pair") {
      context.apply_status({{"at", turn}});
    } else if (name == "status") {
      context.apply_status({{"phase", "Ours"}});
    } else {
      context.apply_owned(config(name));
    }
    return Next::on_change();
  };
  const auto mirror = [](const Object& object, Context& context) {
    if (object.name() == "mirrored" || object.name() == "pair") {
      context.apply_status({{"seen", object["status"]["at"].string_or("")}});
    }
    return Next::on_change();
  };
  const auto status_moved = [](const Object& before, const Object& after) {
    return before["status"] != after["status"];
  };
  const Running app(options(), [&](Operator& op) {
    op.reconcile(kWidget, reconcile, {.owns = {kConfigMap, kinds::kDeployment}, .workers = 4});
    op.reconcile(kWidget, mirror, {.name = "mirror", .wake_if = status_moved});
  });
  ASSERT_EVENTUALLY(exists(kConfigMap, "removed") && exists(kConfigMap, "drift"));
  client.patch(kConfigMap, key("drift"), {{"data", {{"text", "once"}}}});
  const std::jthread others = keep_doing([&](const std::string& round) {
    widget("edited", {{"round", round}});
    const Object agreed = get(kWidget, "agreed");
    if (agreed["status"]["round"] == agreed["spec"]["round"].string_or("")) {
      client.apply_status(
          named(kWidget, "agreed")
              .set({"metadata", "namespace"}, ns)
              .set("status", {{"round", agreed["status"]["round"]}, {"beat", round}}),
          {.field_manager = "friend"});
      widget("agreed", {{"round", round}});
    }
    annotate(kWidget, "mirrored", round);
    annotate(kConfigMap, "drift", round);
    client.patch(kConfigMap, key("removed"), {{"data", nullptr}});
    client.with_field_manager("rival").patch(
        kWidget, key("status"), {{"status", {{"phase", "Theirs"}}}}, {.subresource = "status"});
  });
  for (const char* name : {"self", "template", "pair"}) {
    ASSERT_EVENTUALLY(!warning(name, "ReconcileLoop").empty());
  }
  EXPECT_THAT(warning("self", "ReconcileLoop"), HasSubstr("changes metadata.labels.at of Widget"));
  EXPECT_THAT(warning("template", "ReconcileLoop"),
              HasSubstr("changes spec.minReadySeconds of Deployment"));
  EXPECT_THAT(warning("pair", "ReconcileLoop"), HasSubstr("status.at"));
  ASSERT_EVENTUALLY(!warning("removed", "FieldConflict").empty() &&
                    !warning("status", "FieldConflict").empty());
  EXPECT_THAT(warning("removed", "FieldConflict"), HasSubstr("keeps removing data.text"));
  EXPECT_THAT(warning("status", "FieldConflict"),
              HasSubstr("\"rival\" keeps changing status.phase"));

  // The loop is slowed down, and does go on.
  const int turns = calls["self"];
  const int beats = calls["heartbeat"];
  ASSERT_EVENTUALLY(calls["self"] > turns && calls["heartbeat"] > beats + 15);
  EXPECT_LT(calls["self"] - turns, calls["heartbeat"] - beats);
  for (const std::string& name : innocent) {
    EXPECT_EQ(warning(name, "ReconcileLoop") + warning(name, "FieldConflict"), "") << name;
  }
}

}  // namespace
}  // namespace rootward::testing
