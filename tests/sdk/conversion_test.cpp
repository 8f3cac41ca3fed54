// Conversions between typed versions, and the check of round trips, without a cluster.
#include <gmock/gmock.h>

#include "admission/src/conversion/conversion_review.hpp"
#include "rootward/kube/documents.hpp"
#include "tests/sdk/versioned_kinds.hpp"
#include "tests/support/errors.hpp"
#include "versions/definitions.hpp"

namespace rootward::testing::pools {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

Json flow(std::string_view text) {
  return parse_documents("v: " + std::string(text)).front()["v"];
}

template <class T>
Object pool_in(std::string_view spec) {
  return Object{{"apiVersion", T::type().api_version()},
                {"kind", "Pool"},
                {"metadata", {{"namespace", "shop"}, {"name", "a"}}},
                {"spec", flow(spec)}};
}

Versions three_versions() {
  return two_versions<V2>().convert<V2, V3>(
      [](const V2& from, V3& to) {
        if (!from.spec.port.empty()) to.spec.port = std::stoi(from.spec.port);
      },
      [](const V3& from, V2& to) {
        if (from.spec.port != 0) to.spec.port = std::to_string(from.spec.port);
      });
}

template <class T>
Object as(const Object& object) {
  return three_versions().converted(object, T::type().api_version());
}

TEST(Conversion, ChainsAndCarriesWhatAVersionOrATypeLacks) {
  const Object plain = pool_in<V1>("{replicas: 3, port: '80'}");
  EXPECT_EQ(as<V3>(plain), pool_in<V3>("{size: 3, port: 80}"));

  Object odd = pool_in<V1>("{replicas: 3, port: '080', slots: [{name: x, new: 1}], later: [1]}");
  odd.set("data", "at the top");
  EXPECT_EQ(as<V3>(odd)["spec"], flow("{size: 3, port: 80}"));
  EXPECT_EQ(as<V1>(as<V3>(odd)), odd);
}

TEST(Conversion, AnEditInAnotherVersionWinsAndKeepsTheRest) {
  Object old = as<V1>(
      pool_in<V2>("{size: 2, zone: eu, slots: [{name: x, weight: 1}, {name: z, weight: 2}]}"));
  old.set("spec", flow("{replicas: 5, slots: [{name: w}, {name: z}]}"));
  EXPECT_EQ(as<V2>(old),
            pool_in<V2>("{size: 5, zone: eu, slots: [{name: w}, {name: z, weight: 2}]}"));

  Object newest = as<V3>(pool_in<V2>("{size: 2, port: '080'}"));
  newest.set({"spec", "port"}, 81);
  EXPECT_EQ(as<V2>(newest), pool_in<V2>("{size: 2, port: '81'}"));
}

TEST(Conversion, AnAbsentFieldStaysAbsent) {
  EXPECT_EQ(as<V2>(pool_in<V1>("{port: '80'}")), pool_in<V2>("{port: '80'}"));
  EXPECT_EQ(as<V2>(pool_in<V1>("{replicas: 1}")), pool_in<V2>("{size: 1}"));
}

TEST(Conversion, AnInvalidAnnotationIsIgnored) {
  for (const char* text :
       {"{", "[]", R"({"v2":{"fields":{"spec":{"fields":{"zone":{"is":[7]}}}}}})",
        R"({"v2":{"fields":{"kind":{"was":"Pool","is":"Other"}}}})"}) {
    Object object = pool_in<V1>("{replicas: 3}");
    object.set({"metadata", "annotations", "rootward.io/carried-fields"}, text);
    EXPECT_EQ(as<V2>(object), pool_in<V2>("{size: 3}")) << text;
  }
}

TEST(Conversion, AFailureNamesTheObjectAndTheField) {
  const auto failure = [](const Object& object) {
    return refusal_of([&] { as<V3>(object); }, ErrorCode::Invalid);
  };
  EXPECT_THAT(failure(pool_in<V1>("{replicas: 2, port: http}")),
              AllOf(HasSubstr("Pool shop/a"), HasSubstr("spec.port: ")));
  EXPECT_THAT(failure(pool_in<V1>("{replicas: many}")), HasSubstr("spec.replicas must be"));
  Object large = pool_in<V2>("{size: 1}");
  large.set({"spec", "zone"}, std::string(70'000, 'z'));
  EXPECT_THAT(failure(large), AllOf(HasSubstr("spec.zone"), HasSubstr("64 KiB")));
}

TEST(Conversion, AReviewIsAnsweredInOrderAndWithinItsLimit) {
  detail::Settings settings;
  detail::add_versions(settings, three_versions());
  const Json objects =
      Json::array({pool_in<V1>(R"({replicas: 2, port: '"],'})"), pool_in<V2>("{size: 3}")});
  const Json review = {
      {"apiVersion", "apiextensions.k8s.io/v1"},
      {"kind", "ConversionReview"},
      {"request",
       {{"uid", "u"}, {"desiredAPIVersion", "tests.rootward.io/v2"}, {"objects", objects}}}};
  const auto answer = [&](const std::string& text, std::size_t limit) {
    return Json::parse(
        admission::detail::answer_conversion(text, settings.conversions, limit).body)["response"];
  };
  EXPECT_EQ(answer(review.dump(2), 10'000)["convertedObjects"],
            Json::array({pool_in<V2>(R"({size: 2, port: '"],'})"), objects[1]}));
  EXPECT_THAT(answer(review.dump(), 200)["result"]["message"].string_or(""),
              HasSubstr("--memory-budget"));
  EXPECT_THAT(refusal_of([&] { answer("{}", 200); }), HasSubstr("not a ConversionReview"));
}

TEST(Conversion, TheFinishedDefinitionHasEveryVersionAndCallsOurService) {
  detail::Settings settings;
  settings.general.webhooks.bind_address = ":10250";
  settings.definitions = {{V1::type(), V1::crd()}, {V2::type(), V2::crd()}};
  EXPECT_THAT(refusal_of([&] { detail::finished_crds(settings, "op", "ops"); }),
              HasSubstr("convert()"));
  detail::add_versions(settings, two_versions<V2>().deprecate<V1>("use v2").stop_serving<V1>());
  const std::vector<Json> crds = detail::finished_crds(settings, "op", "ops");
  ASSERT_EQ(crds.size(), 1U);
  const Json& spec = crds[0]["spec"];
  EXPECT_EQ(spec["conversion"]["webhook"]["clientConfig"],
            flow("{service: {namespace: ops, name: op-webhook, port: 10250, path: /convert}}"));
  EXPECT_EQ(spec["versions"][0]["deprecationWarning"], "use v2");
  EXPECT_EQ(spec["versions"][0]["served"], false);
  EXPECT_EQ(spec["versions"][1]["storage"], true);

  EXPECT_THAT(refusal_of([] { two_versions<V1>().convert<V1, V2>(up, down); }),
              HasSubstr("already converts"));
  EXPECT_THAT(refusal_of([] { two_versions<V3>().crd({.name = "op"}, "ops"); }),
              HasSubstr("no conversions lead"));
}

TEST(RoundTrip, NamesEachLostFieldUnlessItIsMeantToBeCarried) {
  const RoundTripOptions known{.carried = {"spec.zone", "spec.slots[].weight"}};
  EXPECT_THAT(two_versions<V2>().round_trip_losses(known), IsEmpty());
  EXPECT_THAT(two_versions<V2>().round_trip_losses({.carried = {"spec.zone"}}),
              ElementsAre(HasSubstr("spec.slots[].weight is lost from v2 to v1 and back")));

  const Versions narrowing = Versions::stored_as<V2>().convert<V1, V2>(
      up, [](const V2& from, V1& to) { to.spec.replicas = from.spec.size % 65536; });
  EXPECT_THAT(narrowing.round_trip_losses(known),
              ElementsAre(HasSubstr("spec.size is lost"), HasSubstr("spec.replicas is lost")));
  EXPECT_THAT(
      narrowing.round_trip_losses({.objects = {pool_in<V2>("{size: 65537}")}, .random_objects = 0}),
      ElementsAre("spec.size is lost from v2 to v1 and back: 65537 became 1"));
}

TEST(RoundTrip, ReportsAConversionThatThrowsAndDrawsFromGivenValues) {
  RoundTripOptions options{.carried = {"spec.zone", "spec.slots"}};
  EXPECT_THAT(three_versions().round_trip_losses(options), Contains(HasSubstr("fails: spec.port")));
  options.values = {{"spec.port", {nullptr}}};
  EXPECT_THAT(three_versions().round_trip_losses(options), IsEmpty());
}

}  // namespace
}  // namespace rootward::testing::pools
