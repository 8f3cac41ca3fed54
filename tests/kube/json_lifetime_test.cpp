// Ordinary uses of Json and Object that must touch no freed memory. AddressSanitizer is the judge
// of that; the texts are long, so that each lives on the heap.
#include <gmock/gmock.h>

#include <thread>

#include "rootward/kube/object.hpp"
#include "tests/support/errors.hpp"

namespace rootward::testing {
namespace {

using ::testing::HasSubstr;

const std::string kUid = "0c5d6e2a-7b1f-4c3e-9a8d-112233445566";

Json sample() {
  return {{"apiVersion", "a-group-with-a-long-name.example.com/v1"},
          {"kind", "AKindWithALongEnoughName"},
          {"metadata", {{"name", kUid}, {"namespace", kUid}, {"uid", kUid}}},
          {"spec", {{"ports", Json::array({{{"name", 80}}})}}},
          {"status", {{"conditions", Json::array({{{"type", "Ready"}, {"reason", kUid}}})}}},
          {"a", Json::array({kUid, kUid})}};
}

std::optional<Object> fetched() {  // as Client::get and Cache::get return it
  return Object(sample());
}

void grow(Json& object) {
  for (int i = 0; i < 100; ++i) object.edit("more" + std::to_string(i));
}

TEST(JsonLifetime, ALoopOverPartOfATemporary) {
  std::vector<std::string> seen;
  for (auto& item : Json::parse(sample().dump())["a"].items()) seen.push_back(item.as_string());
  for (auto& item : fetched().value()["a"].items()) seen.push_back(item.as_string());
  for (auto& item : (*fetched())["a"].items()) seen.push_back(item.as_string());
  for (auto& item : sample().set("b", 1)["a"].items()) seen.push_back(item.as_string());
  for (auto& [key, value] : sample()["metadata"].members()) seen.push_back(value.as_string());
  for (auto& item : sample().edit("a").items()) seen.push_back(item.as_string());
  for (auto& item : fetched()->edit("a").items()) seen.push_back(item.as_string());
  for (auto& item : fetched()->set("b", 1)["a"].items()) seen.push_back(item.as_string());
  EXPECT_EQ(seen, std::vector<std::string>(17, kUid));
  static_assert(!std::is_reference_v<decltype(sample().edit("a").edit(0))>);
  static_assert(!std::is_reference_v<decltype(fetched()->edit("a"))>);
}

TEST(JsonLifetime, AReferenceToPartOfATemporary) {
  const auto& uid = fetched()->uid();
  const auto& name = fetched().value().name();
  const auto& ns = Object(sample()).ns();
  const auto& reason = fetched()->condition("Ready")["reason"].as_string();
  const auto& kind = fetched()->kind().name();
  const auto& whole = *fetched();
  EXPECT_THAT((std::vector{uid, name, ns, reason, whole.uid()}), ::testing::Each(kUid));
  EXPECT_EQ(kind, "AKindWithALongEnoughName");
}

TEST(JsonLifetime, AViewOfANamedObjectPointsIntoIt) {
  const std::optional<Object> found = fetched();
  const std::string_view uid = found->uid();
  const std::string_view reason = found.value().condition("Ready")["reason"].as_string();
  EXPECT_EQ(uid.data(), (*found)["metadata"]["uid"].as_string().data());
  EXPECT_EQ(reason, kUid);
}

TEST(JsonLifetime, AMemberIsCopiedToANewSibling) {
  Json json = {{"size", kUid}};
  for (int i = 0; i < 40; ++i) {
    const std::string key = "replicas" + std::to_string(i);
    json.edit(key) = json["size"];
    ASSERT_EQ(json[key], kUid);
  }
}

TEST(JsonLifetime, AMemberOutlastsChangesToItsSiblings) {
  Json json = {{"first", 1}};
  auto& spec = json.edit("spec");
  json.edit("metadata");
  grow(json);
  json.erase("first");
  spec.set("replicas", 3);
  EXPECT_EQ(json["spec"], Json({{"replicas", 3}}));

  for (const auto& [key, value] : json.members()) json.set(key + "-copy", value);
  EXPECT_EQ(json["spec-copy"], spec);
}

TEST(JsonLifetime, AnItemOutlastsChangesToItsSiblings) {
  Json list = Json::array({0, {{"name", "main"}}, kUid});
  Json& main = list.edit(1);
  const Json& last = list[2];
  for (int i = 0; i < 100; ++i) list.push_back(list[2]);
  list.erase(std::size_t{0});
  main.set("image", last);
  EXPECT_EQ(list[0], Json({{"name", "main"}, {"image", kUid}}));

  std::vector<Json> copies = list.items();
  copies.front().set("name", "other");
  EXPECT_EQ(list.items().front()["name"], "main");
}

TEST(JsonErrors, NameTheField) {
  const Json object = sample();
  EXPECT_EQ(refusal_of([&] { object["spec"]["claim"].as_string(); }),
            "expected a string at spec.claim, but found nothing");
  const std::vector<std::pair<std::function<void()>, std::string>> cases{
      {[&] { object["spec"]["ports"][0]["name"].as_string(); }, "spec.ports[0].name"},
      {[&] { object["spec"]["ports"][3]["name"].as_bool(); }, "spec.ports[3].name"},
      {[&] { object["spec"]["ports"].items().front()["port"].as_int(); }, "spec.ports[0].port"},
      {[&] { object["no"]["such"]["field"].as_number(); }, "no.such.field"},
      {[&] { fetched().value()["spec"]["size"].as_int(); }, "spec.size"},
      {[&] { Json(object["spec"]).edit("ports").set("a", 1); }, "spec.ports"},
      {[&] { object["spec"]["two\nlines"].as_int(); }, "spec.two\\nlines"},
      {[&] { Json::parse(R"({"a":1,"b":2,"a":{"c":0}})")["a"]["c"].as_bool(); }, "a.c"},
  };
  for (const auto& [read, path] : cases) EXPECT_THAT(refusal_of(read), HasSubstr(path + ","));
}

TEST(JsonErrors, NameTheRightOneOfSeveralMissingFields) {
  const Json object = sample();
  const Json& first = object["first"];
  const Json& second = object["second"];
  EXPECT_THAT(refusal_of([&] { first.as_int(); }), HasSubstr("at first,"));
  EXPECT_THAT(refusal_of([&] { second.as_int(); }), HasSubstr("at second,"));

  const Json* from_a_thread = nullptr;
  std::thread([&] { from_a_thread = &object["third"]; }).join();
  EXPECT_TRUE(from_a_thread->is_null());
}

}  // namespace
}  // namespace rootward::testing
