// Several writers of one object in one operator, none of which may erase another's work.
#include <gmock/gmock.h>

#include "tests/sdk/running.hpp"

namespace rootward::testing {
namespace {

using kinds::kConfigMap;
using ::testing::UnorderedElementsAre;

class Writers : public OperatorTest {
 protected:
  // It makes a child and a condition of its own name, and one field of the status.
  Reconciler writing(const std::string& name, const std::string& field) {
    return [this, name, field](const Object& object, Context& context) {
      context.apply_owned(named(kConfigMap, object.name() + "-" + field));
      context.prune();
      Json status = {{field, name}};
      if (object.annotation("poke") != "drop " + name) {
        status.set("conditions", Json::array({context.condition(name, true, "Done")}));
      }
      context.apply_status(status);
      calls.add(name + object.uid() + object.annotation("poke").value_or(""));
      return Next::on_change();
    };
  }
  std::vector<std::string> managers(const Kind& kind, std::string_view name) const {
    std::vector<std::string> all;
    const Object object = get(kind, name);
    for (const Json& entry : object["metadata"]["managedFields"].items()) {
      if (entry["subresource"] != "status" || entry["operation"] != "Apply") continue;
      all.push_back(entry["manager"].as_string());
    }
    return all;
  }
  Json status_of(std::string_view name, Json status) const {
    return named(kWidget, name).set({"metadata", "namespace"}, ns).set("status", std::move(status));
  }

  Tally calls;
};

TEST_F(Writers, TwoControllersOfOneKindKeepTheirOwnStatusAndChildren) {
  for (const Kind& kind : {kWidget, strict_kind()}) {
    SCOPED_TRACE(kind.name());
    const std::string name = kind == kWidget ? "loose" : "strict";
    const std::string uid = apply(named(kind, name)).uid();
    const Running app(options(), [&](Operator& op) {
      op.reconcile(kind, writing("Added", "error"), {.owns = {kConfigMap}, .name = "added"});
      op.reconcile(kind, writing("Original", "bucket"), {.owns = {kConfigMap}});
    });
    const auto settled = [&](const std::string& poke) {
      annotate(kind, name, poke);
      EXPECT_EVENTUALLY(calls["Added" + uid + poke] > 0 && calls["Original" + uid + poke] > 0);
      EXPECT_EVENTUALLY(app.sum("workqueue_depth") + app.sum("controller_runtime_active_workers") ==
                        0);
      return get(kind, name);
    };
    settled("1");
    const Object both = settled("2");
    EXPECT_EQ(both["status"]["bucket"], "Original");
    EXPECT_EQ(both["status"]["error"], "Added");
    EXPECT_EQ(both["status"]["conditions"].size(), 2U);
    EXPECT_THAT(managers(kind, name), UnorderedElementsAre("tester", "tester/added"));
    EXPECT_EQ(get(kConfigMap, name + "-bucket")["metadata"]["managedFields"][0]["manager"],
              "tester");
    EXPECT_TRUE(exists(kConfigMap, name + "-error"));

    const double writes = app.writes();
    settled("3");
    EXPECT_EQ(app.writes(), writes);
    settled("drop Added");
    EXPECT_EVENTUALLY(get(kind, name).condition("Added").is_null());
    EXPECT_EQ(get(kind, name).condition("Original"), both.condition("Original"));
    settled("drop Original");
    EXPECT_EVENTUALLY(get(kind, name).condition("Original").is_null());
    EXPECT_EQ(get(kind, name).condition("Added")["status"], "True");
    EXPECT_EQ(app.errors(), 0);
  }
}

TEST_F(Writers, TheClientAndTheContextKeepEachOthersStatusFields) {
  widget("w");
  const Running app = start(
      [&](const Object&, Context& context) {
        context.client().apply_status(status_of("w", {{"byClient", 1}}));
        context.apply_status({{"byContext", 1}});
        context.client().apply_status(status_of("w", {{"byClient", 1}}));
        return Next::on_change();
      },
      {.generation_only = true});
  ASSERT_EVENTUALLY(app.reconciles() > 0);
  EXPECT_EQ(get(kWidget, "w")["status"], Json({{"byClient", 1}, {"byContext", 1}}));
}

TEST_F(Writers, TheClientCanRemoveWhatItWroteUnderTheOperatorsManager) {
  widget("w");
  client.apply_status(status_of("w", {{"kept", 1}, {"dropped", 1}}), {.field_manager = "tester"});
  const Running app = start(
      [&](const Object&, Context& context) {
        context.client().apply_status(status_of("w", {{"kept", 1}, {"dropped", 1}}));
        context.client().apply_status(status_of("w", {{"kept", 1}}));
        return Next::on_change();
      },
      {.generation_only = true});
  ASSERT_EVENTUALLY(app.reconciles() > 0);
  EXPECT_EQ(get(kWidget, "w")["status"], Json({{"kept", 1}}));
  EXPECT_EQ(app.errors(), 0);
}

}  // namespace
}  // namespace rootward::testing
