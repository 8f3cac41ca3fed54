// The pure parts of kube: Json, times, text, field tables and the Event recorder's decisions.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cmath>

#include "kube/src/events/held_events.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/field_table.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"
#include "tests/support/errors.hpp"

namespace rootward {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::refusal_of;

template <class... Items>
concept MakesJson = requires(Items... items) { Json{items...}; };
static_assert(!MakesJson<const char*, const char*> && !MakesJson<const char*> &&
              !MakesJson<int, int>);

TEST(Json, BracesAlwaysMakeAnObject) {
  const Json json = {{"a", "b"},
                     {"empty", {}},
                     {"pair", {{"x", "y"}, {"z", 1}}},
                     {"none", nullptr},
                     {"list", Json::array({true, 1.5, {{"k", "v"}}})}};
  EXPECT_EQ(
      json.dump(),
      R"({"a":"b","empty":{},"pair":{"x":"y","z":1},"none":null,"list":[true,1.5,{"k":"v"}]})");
  EXPECT_EQ(Json({{"a", Json::array({1})}}).dump(2), "{\n  \"a\": [\n    1\n  ]\n}");
}

TEST(Json, ReadsOfWhatIsMissingAreSafe) {
  const Json json = Json::parse(R"({"n": 3, "real": 3.0, "half": 0.5, "s": "x"})");
  EXPECT_TRUE(json["a"]["b"][7]["c"].is_null());
  EXPECT_EQ(json["s"].int_or(-1), -1);
  EXPECT_EQ(json["real"].int_or(-1), 3);
  EXPECT_EQ(json["half"].int_or(-1), -1);
  EXPECT_EQ(json["n"].string_or("no"), "no");
  EXPECT_EQ(refusal_of([&] { json["s"].as_int(); }),
            "expected a whole number at s, but found a string");
}

TEST(Json, WritersMakeParentsAndRefuseOtherTypes) {
  Json json;
  json.set({"spec", "replicas"}, 2).edit("spec").edit("ports").push_back(80);
  EXPECT_EQ(json.dump(), R"({"spec":{"replicas":2,"ports":[80]}})");
  EXPECT_THAT(refusal_of([&] { json.set({"spec", "replicas", "x"}, 1); }),
              HasSubstr("found a number"));
  json = json["spec"];  // from its own child
  EXPECT_TRUE(json.erase("ports"));
  EXPECT_FALSE(json.erase("ports"));
  EXPECT_EQ(json, Json({{"replicas", 2.0}}));
}

template <class T>
constexpr bool kTakesPaths = requires(T json) { json.contains({"a", "b"}); } || requires(T json) {
  json.edit({"a", "b"});
} || requires(T json) { json[{"a", "b"}]; };

TEST(Json, ErasesByPathAndOtherwiseRefusesOne) {
  Json json = Json::parse(R"({"a": {"b": 1, "c": 2}})");
  EXPECT_TRUE(json.erase({"a", "b"}));
  EXPECT_FALSE(json.erase({"a", "b"}));
  EXPECT_FALSE(json.erase({"x", "b"}));
  EXPECT_FALSE(json.erase({"a", "c", "d"}));
  EXPECT_EQ(json.dump(), R"({"a":{"c":2}})");
  EXPECT_FALSE(kTakesPaths<Json>);
}

TEST(Json, EqualityIgnoresOrderAndTheLastRepeatedKeyCounts) {
  EXPECT_EQ(Json::parse(R"({"a":1,"b":2,"a":3})"), Json::parse(R"({"b":2,"a":3})"));
  EXPECT_NE(Json::parse("[1,2]"), Json::parse("[2,1]"));
  EXPECT_NE(Json::parse("{}"), Json::parse("[]"));
  EXPECT_NE(Json::parse(R"({"a":null})"), Json::parse(R"({"b":null})"));
}

TEST(Json, NumbersKeepEveryDigit) {
  EXPECT_EQ(Json::parse("9223372036854775807").as_int(), INT64_MAX);
  EXPECT_EQ(Json::parse("0.30000000000000004").dump(), "0.30000000000000004");
  EXPECT_EQ(Json(std::nan("")).dump(), "null");
}

TEST(Json, BadTextGetsItsPlaceAndCause) {
  const auto refusal = [](const std::string& text) {
    return refusal_of([&] { Json::parse(text); });
  };
  EXPECT_THAT(refusal("{\n  \"a\" 1}"), HasSubstr("line 2, column 7: missing a colon"));
  EXPECT_THAT(refusal(R"({"a": [1,)"), HasSubstr("ends too soon"));
  EXPECT_THAT(refusal(std::string("{}\0{}", 5)), HasSubstr("NUL"));
  EXPECT_THAT(refusal("\"\xff\" "), HasSubstr("encoding"));
  EXPECT_THAT(refusal(std::string(100000, '[')), HasSubstr("levels deep"));
}

TEST(Time, ReadsAndWritesRfc3339) {
  EXPECT_EQ(format_micro_time(*parse_time("2026-01-02T03:04:05.25+01:30")),
            "2026-01-02T01:34:05.250000Z");
  EXPECT_EQ(format_time(*parse_time("9999-12-31T00:00:00Z")), "2150-01-01T00:00:00Z");
  for (const char* bad :
       {"", "2026-01-02", "2026-02-30T00:00:00Z", "2026-01-02T03:04:05", "2026-01-02T24:00:00Z"}) {
    EXPECT_FALSE(parse_time(bad)) << bad;
  }
}

TEST(Time, ReadsAndWritesGoDurations) {
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  EXPECT_EQ(parse_duration("1.5s"), 1500ms);
  for (const char* bad : {"", "90", "-1s", "1d", "s", "1..5s", "999999h"})
    EXPECT_FALSE(parse_duration(bad)) << bad;
  for (const char* text : {"0s", "250ms", "1.5s", "7m", "1h2m3s"}) {
    EXPECT_EQ(format_duration(*parse_duration(text)), text);
  }
}

TEST(Text, StaysOnOneLineAndIsCutBetweenCharacters) {
  EXPECT_EQ(printable("é\n\x1b[2J\xc2\x9b\xff"), "é\\n\\x1b[2J\\u009b\\xff");
  EXPECT_EQ(truncated("ééééé", 8), "éé...");
  EXPECT_EQ(truncated("short", 5), "short");
  EXPECT_EQ(detail::base64_encode("rootward!?"), "cm9vdHdhcmQhPw==");
  EXPECT_EQ(detail::base64_decode("cm9vdHdh\ncmQhPw"), "rootward!?");
  EXPECT_EQ(detail::hex(detail::stable_hash("a")), "af63dc4c8601ec8c");
}

TEST(Log, ASinkGetsRecordsWithTheirScopesFields) {
  std::vector<std::string> lines;
  log::set_sink(
      [&](const log::Record& record) { lines.push_back(record.message + record.fields.dump()); });
  {
    const log::Scope scope({{"key", "shop/web"}});
    log::debug("hidden");
    log::info("inside", {{"n", 1}});
  }
  log::warning("outside");
  log::set_sink({});
  EXPECT_THAT(lines, ElementsAre(R"(inside{"key":"shop/web","n":1})", "outside{}"));
}

struct Port {
  std::int64_t number = 0;
};

struct Record {
  std::string name;
  std::string app;
  std::optional<bool> paused;
  std::vector<Port> ports;
  std::uint64_t digest = 0;

  void label(std::string_view key, std::string_view value) {
    if (key == "app") app = value;
  }
};

constexpr std::array kPort{detail::integer<&Port::number>("port", 1)};
constexpr std::array kMetadata{detail::text<&Record::name>("name", 1),
                               detail::text_map<&Record::label>("labels", 2)};
constexpr std::array kSpec{detail::flag<&Record::paused>("paused", 1),
                           detail::each<&Record::ports>("ports", 2, kPort),
                           detail::template_digest<&Record::digest>("template", 3)};
constexpr std::array kRecord{detail::group("metadata", 1, kMetadata),
                             detail::group("spec", 2, kSpec)};

Record decoded(std::string_view text) {
  Record record;
  detail::decode(Item(Kind("v1", "Thing"), text), kRecord, record);
  return record;
}

TEST(Fields, FillARecordAndPassOverTheRest) {
  const Record record = decoded(R"({"status": {"metadata": {"name": "decoy"}},
    "metadata": {"name": "web", "labels": {"app": "shop", "name": "decoy"}},
    "spec": {"paused": null, "ports": [{"port": 80, "x": [{"port": 1}]}, {"port": 443}]}})");
  EXPECT_EQ(record.name + " " + record.app, "web shop");
  EXPECT_FALSE(record.paused);
  ASSERT_EQ(record.ports.size(), 2U);
  EXPECT_EQ(record.ports[0].number + record.ports[1].number, 523);
  EXPECT_EQ(refusal_of([] { decoded(R"({"spec": {"ports": [{}, {"port": "80"}]}})"); }),
            R"(spec.ports[1].port must be a whole number, not "80")");
}

TEST(Fields, TemplatesAreEqualAsTheDeploymentControllerSeesThem) {
  const auto digest = [](std::string_view labels, std::string_view container) {
    return decoded(
               fmt::format(
                   R"({{"spec": {{"template": {{"metadata": {{"labels": {{{}}}}}, "spec": {{"containers": [{{{}}}]}}}}}}}})",
                   labels, container))
        .digest;
  };
  const auto plain =
      digest(R"("app": "a")", R"("args": ["x", "y"], "resources": {"limits": {"memory": "1Gi"}})");
  EXPECT_EQ(
      plain,
      digest(
          R"("pod-template-hash": "h", "app": "a")",
          R"("resources": {"limits": {"memory": "1073741824"}}, "env": null, "args": ["x", "y"])"));
  for (
      const char* other :
      {R"("args": ["y", "x"], "resources": {"limits": {"memory": "1Gi"}})",
       R"("args": ["x", "y"], "resources": {"limits": {"memory": "1G"}})",
       R"("args": ["x", "y"], "resources": {"limits": {"memory": "1Gi"}}, "securityContext": {})"}) {
    EXPECT_NE(plain, digest(R"("app": "a")", other)) << other;
  }
}

TEST(HeldEvents, AreBoundedExpireAndCostLittleWhileTheyStayRefused) {
  using std::chrono::minutes;
  const detail::HeldEvents::Instant start;
  detail::HeldEvents held(2);
  const auto hold = [&](const char* name, bool essential, minutes life) {
    return held.hold({{.ns = "a", .name = name, .essential = essential}, {}, start + life}, start);
  };
  EXPECT_TRUE(hold("brief", true, minutes(1)) && hold("minor", false, minutes(90)));
  EXPECT_FALSE(hold("lasting", true, minutes(90)));
  EXPECT_EQ(held.take(start + minutes(2)).value().event.name, "lasting");
  EXPECT_FALSE(held.next_due());

  for (int count = 0; count < 8; ++count) EXPECT_TRUE(hold("many", true, minutes(90)));
  EXPECT_FALSE(hold("too many", true, minutes(90)));
  held.failed("a", start + minutes(30));
  EXPECT_EQ(held.next_due(), start + minutes(31));
  EXPECT_FALSE(held.take(start + minutes(30)));
  held.wrote("a", start + minutes(30));
  EXPECT_TRUE(held.take(start + minutes(30)));
}

TEST(EventQueue, AFullQueueDropsMinorEventsAndKeepsTheOrder) {
  detail::EventQueue queue(3);
  EXPECT_TRUE(queue.push({.name = "started", .essential = true}));
  for (int i = 0; i < 100; ++i) EXPECT_EQ(queue.push({.name = std::to_string(i)}), i < 2);
  queue.push({.name = "complete", .essential = true});
  queue.push({.name = "late"});
  std::vector<std::string> names;
  while (!queue.empty()) names.push_back(queue.pop().name);
  EXPECT_THAT(names, ElementsAre("started", "complete", "late"));

  for (int i = 0; i < 48; ++i) EXPECT_TRUE(queue.push({.essential = true}));
  EXPECT_FALSE(queue.push({.essential = true})) << "it is still bounded";
}

TEST(EventSeries, ASubjectGetsTwentyFiveAndThenOneInFiveMinutes) {
  detail::EventSeries series;
  const detail::EventSeries::Instant start{1h};
  const Event event{.subject = {.uid = "a"}, .reason = "Again"};
  for (int i = 1; i <= 25; ++i) EXPECT_EQ(series.admit(event, start)->count, i);
  EXPECT_EQ(series.admit(event, start + 299s), nullptr);
  EXPECT_NE(series.admit({.subject = {.uid = "a"}, .type = EventType::Warning}, start), nullptr);
  EXPECT_EQ(series.admit(event, start + 300s)->count, 27);
}

}  // namespace
}  // namespace rootward
