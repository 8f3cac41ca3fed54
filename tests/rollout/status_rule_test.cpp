// Users' tests, by rule and by annotation.
#include "tests/rollout/one_object.hpp"

namespace rootward::rollout {
namespace {

using ::testing::HasSubstr;

TEST(StatusTests, PassAsKubectlsDo) {
  const OneObject one(R"("status":{"phase":"Up","n":3,"on":true,"a.b":"c=d","conditions":[
      {"type":"Ready","status":"True"},{"type":"Old","status":"True","observedGeneration":1}]})");
  for (const char* text :
       {"create", "condition=ready", "condition=Ready=TRUE", "jsonpath={.status.phase}=Up",
        "jsonpath=status.phase=Up", "jsonpath='{.status.n}'=3", "jsonpath={.status.on}=true",
        "jsonpath={.status.conditions}", R"(jsonpath={.status.a\.b}=c=d)",
        "jsonpath={.status['a.b']}", "jsonpath={.status.conditions[-1].type}=Old",
        "jsonpath={.status.conditions[*].status}=True",
        R"(jsonpath={.status.conditions[?(@.type=="Ready")].status}=True)"}) {
    EXPECT_TRUE(StatusTest::parse(text).passes(one.object)) << text;
  }
  for (const char* text : {"condition=Old", "condition=Ready=False", "condition=Absent=False",
                           "jsonpath={.status.phase}=up", "jsonpath={.status.absent}",
                           "jsonpath={.status.conditions[2]}", "jsonpath={.status}=x",
                           "jsonpath={.status.conditions[*].type}=Ready"}) {
    EXPECT_FALSE(StatusTest::parse(text).passes(one.object)) << text;
  }
}

TEST(StatusTests, RefuseWhatIsInvalid) {
  for (const char* text : {"", "Ready", "delete", "condition=", "condition=A=", "jsonpath=",
                           "jsonpath={.a", "jsonpath={.a}=", "jsonpath={.a}==b", "jsonpath={..a}",
                           "jsonpath={.a[1:2]}", "jsonpath={.a['b}", "jsonpath={.a[?(@.b>1)]}",
                           "jsonpath={.a[?(@.b[?(@.c)])]}", "jsonpath={.a}{.b}"}) {
    EXPECT_THROW(StatusTest::parse(text), Error) << text;
  }
}

TEST(StatusRules, TheLastRuleWinsOverOthersAndTheAnnotation) {
  OneObject one(R"("status":{"phase":"Healthy"})");
  EXPECT_EQ(one.annotate("rootward.io/ready-when", "condition=A").reason(), "NotReady");
  one.rule({"widget", StatusTest::parse("condition=B")});
  one.rule({"widgets.example.com", StatusTest::parse("create")});
  EXPECT_EQ(one.rule({"gadget", StatusTest::parse("condition=C")}).reason(), "Ready");
  one.object.set({"status", "observedGeneration"}, 1);
  EXPECT_EQ(one.reason(), "NotObserved");
  EXPECT_EQ(OneObject("").annotate("rootward.io/ready-when", "create").reason(), "Ready");
}

TEST(StatusRules, AnInvalidAnnotationIsNeverComplete) {
  OneObject one(status_with({{"Ready", "True"}}));
  EXPECT_EQ(one.annotate("rootward.io/failed-when", "Failed").reason(), "NotUnderstood");
  EXPECT_THAT(one.message(), HasSubstr("rootward.io/failed-when holds an invalid test"));
}

TEST(StatusRules, FailedWhenReplacesTheGeneralFailures) {
  OneObject one(status_with({{"Ready", "True"}, {"Degraded", "True"}}));
  EXPECT_EQ(one.annotate("rootward.io/failed-when", "condition=Dead").reason(), "Ready");
  EXPECT_EQ(one.annotate("rootward.io/failed-when", "condition=Ready").reason(), "ReportedFailure");
}

}  // namespace
}  // namespace rootward::rollout
