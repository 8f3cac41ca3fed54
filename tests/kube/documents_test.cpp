#include "rootward/kube/documents.hpp"

#include <gmock/gmock.h>

#include "rootward/kube/error.hpp"
#include "rootward/kube/selector.hpp"

namespace rootward {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// The documents as compact JSON, one a line, or the error.
std::string read(std::string_view text) {
  try {
    std::string out;
    for (const Json& document : parse_documents(text)) {
      out += (out.empty() ? "" : "\n") + document.dump();
    }
    return out;
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::BadInput);
    return error.what();
  }
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit & 0xff);
    bytes += static_cast<char>(big_endian ? unit & 0xff : unit >> 8);
  }
  return bytes;
}

TEST(Documents, ReadsJsonValuesInARow) {
  EXPECT_EQ(read(R"({"a":"}\"{"}{"b":2} [3])"), "{\"a\":\"}\\\"{\"}\n{\"b\":2}\n[3]");
  EXPECT_EQ(read("{\"a\":1}\n---\nb: 2\n"), "{\"a\":1}\n{\"b\":2}");
}

TEST(Documents, LeavesOutEmptyDocuments) {
  EXPECT_EQ(read(""), "");
  EXPECT_EQ(read("\n"), "");
  EXPECT_EQ(read("# nothing\n---\n---\n"), "");
  EXPECT_EQ(read("---\na: 1 # one\n...\n---\n\n---\nb: 2\n...\n"), "{\"a\":1}\n{\"b\":2}");
}

TEST(Documents, KeepsAKeyThatLooksLikeAWarningOfKubectl) {
  EXPECT_EQ(read("Warning: hot\napiVersion: v1\n"), R"({"Warning":"hot","apiVersion":"v1"})");
}

TEST(Documents, ReadsFlowStyleYaml) {
  EXPECT_EQ(read("{a: [1, two], b: {c: 'd'},}"), R"({"a":[1,"two"],"b":{"c":"d"}})");
}

TEST(Documents, BrokenJsonIsNeverReadAsYaml) {
  EXPECT_THAT(read(R"({"a": 1,})"), HasSubstr("JSON at line 1, column 9: remove the comma"));
  EXPECT_THAT(read("{\"a\": [1,\n]}"), HasSubstr("line 2, column 1: remove the comma"));
  EXPECT_THAT(read(R"({"a": word})"), HasSubstr("invalid JSON"));
  EXPECT_THAT(read("{\"a\": 1}\n{\"b\":\n  [1,"),
              AllOf(HasSubstr("line 3"), HasSubstr("too soon")));
  EXPECT_THAT(read("{\"a\": 1}\nWarning"), HasSubstr("invalid JSON at line 2, column 1"));
}

TEST(Documents, TypesScalarsAsKubectlDoes) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"yes", "true"},        {"Off", "false"},
      {"tRue", "\"tRue\""},   {"~", "null"},
      {"", "null"},           {"-12", "-12"},
      {"+1_000", "1000"},     {"0644", "420"},
      {"0o17", "15"},         {"0x1F", "31"},
      {"0b11", "3"},          {"089", "89"},
      {"1.5", "1.5"},         {".5", "0.5"},
      {"1e3", "1000"},        {"0", "0"},
      {"1.2.3", "\"1.2.3\""}, {"500m", "\"500m\""},
      {"-inf", "\"-inf\""},   {"1:30", "\"1:30\""},
      {"'12'", "\"12\""},     {"\"yes\"", "\"yes\""},
      {"!!str 7", "\"7\""},   {"!!int '7'", "7"},
      {"'null'", "\"null\""}, {"!!binary aGk=", "\"hi\""},
      {"|\n  1", "\"1\\n\""}, {"2026-01-02T03:04:05Z", "\"2026-01-02T03:04:05Z\""}};
  for (const auto& [yaml, json] : cases) {
    EXPECT_EQ(read("v: " + yaml + "\n"), "{\"v\":" + json + "}") << yaml;
  }
  EXPECT_EQ(read("80: a\non: b"), R"({"80":"a","on":"b"})");
}

TEST(Documents, ExpandsAnchorsAndMergeKeys) {
  const Json json = parse_documents(R"(
first: &first {a: 1, b: 1}
second: &second {b: 2, c: 2}
copy: *first
merged: {a: 0, <<: [*first, *second]}
quoted: {"<<": *first}
)")[0];
  EXPECT_EQ(json["copy"], json["first"]);
  EXPECT_EQ(json["merged"], Json({{"a", 0}, {"b", 1}, {"c", 2}}));
  EXPECT_EQ(json["quoted"]["<<"], json["first"]);
  EXPECT_THAT(read("a: {<<: 1}"), HasSubstr("the merge key << takes a map"));
  EXPECT_THAT(read("a: &loop [*loop]"), HasSubstr("inside the value that it names"));
}

TEST(Documents, SplitsAppendedObjectsAndRefusesOtherRepeatedKeys) {
  const std::string one = "apiVersion: v1\nkind: A\nmetadata: {name: a}\n";
  const std::string list = "apiVersion: v1\nitems: []\nkind: List\n";
  EXPECT_EQ(read(one + list + one), read(one + "---\n" + list + "---\n" + one));
  EXPECT_THAT(read("apiVersion: v1\nitems: [1]\n" + one), HasSubstr("line 3, column 1: the key"));
  EXPECT_THAT(read(one + "apiVersion: v1\n"), HasSubstr("may be cut off"));
  EXPECT_THAT(read(one + "kind: B\napiVersion: v1\n"), HasSubstr("put a line of ---"));
  EXPECT_THAT(read("a:\n  b: 1\n  'b': 2\n"), HasSubstr("line 3, column 3: the key \"b\" has two"));
  EXPECT_THAT(read(R"([{"b": 1, "\u0062": 2}])"), HasSubstr("the key \"b\" has two values"));
  EXPECT_THAT(read("{\"a\": 1}\nkind: A\nkind: B\n"), HasSubstr("invalid YAML at line 3"));
  for (const char* harmless : {"a: [1]\na: [1]\n", R"({"a": [1], "a": [1]})"}) {
    EXPECT_EQ(read(harmless), R"({"a":[1]})");
  }
  for (const char* text : {"a: 1\na: 2\n", R"({"a": 1, "a": 2})"}) {
    EXPECT_EQ(parse_documents(text, RepeatedKeys::KeepLast).at(0)["a"], 2);
  }
}

TEST(Documents, ReadsWindowsEncodings) {
  const std::string wanted = "{\"a\":\"\u00e9\u20ac\U0001f600\\n\"}";
  EXPECT_EQ(read("\xef\xbb\xbf" + wanted + "\r\n\xef\xbb\xbf{}"), wanted + "\n{}");
  for (const bool big_endian : {false, true}) {
    const std::u16string text = u"a: |\r\n  \u00e9\u20ac\U0001f600\r\n";
    EXPECT_EQ(read(utf16(u"\ufeff" + text, big_endian)), wanted);
    EXPECT_EQ(read(utf16(text, big_endian)), wanted);
  }
  EXPECT_THAT(read(utf16(u"\ufeffa: 1", false) + "x"), HasSubstr("ends inside a character"));
  EXPECT_THAT(read(utf16(u"\ufeffa: \xdc00", false)), HasSubstr("not valid UTF-16"));
  EXPECT_THAT(read("a: 1\nb: caf\xe9\n"), HasSubstr("line 2, column 7: this is not UTF-8"));
  EXPECT_THAT(read("a: \x1b[0m"), HasSubstr("control character"));
  EXPECT_THAT(read("\x1f\x8b\x08"), HasSubstr("gunzip"));
  for (const char* half : {R"({"a": "\ud83d"})", R"({"a": "\ude00"})", R"({"\ude00": 1})"}) {
    EXPECT_THAT(read(half), HasSubstr("surrogate pair")) << half;
  }
  EXPECT_EQ(Json::parse(R"("\ud55c\ud83d\ude00")"), "한😀");
}

TEST(Documents, BoundsNestingAndAliases) {
  std::string deep = "a: " + std::string(100000, '[');
  EXPECT_THAT(read(deep), HasSubstr("levels deep"));
  EXPECT_THAT(read(deep.substr(3)), HasSubstr("levels deep"));

  std::string wide = "a0: &a0 [x]\n";
  deep = wide;
  for (int i = 1; i < 200; ++i) {
    const std::string start = "a" + std::to_string(i) + ": &a" + std::to_string(i) + " [";
    const std::string alias = "*a" + std::to_string(i - 1);
    deep += start + alias + "]\n";
    wide += start + alias + ", " + alias + "]\n";
  }
  EXPECT_THAT(read(deep), HasSubstr("levels deep"));
  EXPECT_THAT(read(wide), HasSubstr("aliases expand to over 4 MiB"));
}

TEST(Documents, ErrorsGiveThePlaceAndNoneOfTheText) {
  for (const char* broken : {"token: \"ZZZ", "token: \"ZZZ\n", "token: 'ZZZ\n", "token: \"\\ZZZ\"",
                             "token: *ZZZ", "token: ZZZ: ZZZ", "token: [ZZZ", "token: {{ ZZZ }}",
                             "token: !!binary ZZZ!", "---\n, ZZZ"}) {
    EXPECT_THAT(read(std::string("user: me\n") + broken),
                AllOf(HasSubstr("invalid YAML at line "), Not(HasSubstr("Z"))))
        << broken;
  }
  EXPECT_THAT(read("a:\u00a01\nb: 2\n"), HasSubstr("non-breaking space"));
  EXPECT_THAT(read("me@box:~$ cat config\na: 1\n"), HasSubstr("the first line is not YAML"));
  EXPECT_THAT(read("```yaml\na: 1\n```\n"), HasSubstr("Markdown fence"));
  EXPECT_THAT(read("a:\n- b: 1\n\tc: 2\n"), HasSubstr("spaces, not tabs"));
  EXPECT_THAT(read("a: 1\nb: c: d\n"), HasSubstr("line 2, column 5"));
}

TEST(LabelSelector, MatchesAsKubectlDoes) {
  const Labels labels{{"app", "web"}, {"example.com/shard", "7"}, {"blank", ""}};
  for (const char* text : {"", " ", "app", "app=web", " app == web , blank= ", "app!=db",
                           "tier!=db", "app in (db, web)", "tier notin (a)", "!tier", "blank in ()",
                           "example.com/shard>6,example.com/shard<10"}) {
    EXPECT_TRUE(LabelSelector::parse(text).matches(labels)) << text;
  }
  for (const char* text :
       {"tier", "app=db", "app=", "tier=", "app!=web", "app in (db)", "!app", "app notin (db,web)",
        "app,tier", "app>1", "app<1", "tier<1", "example.com/shard>7"}) {
    EXPECT_FALSE(LabelSelector::parse(text).matches(labels)) << text;
  }
}

TEST(LabelSelector, WritesOneSpelling) {
  EXPECT_EQ(LabelSelector::parse("a == b, c in ( d , e ),f notin (g), !h, i, j > 1,k<2").text(),
            "a=b,c in (d,e),f!=g,!h,i,j>1,k<2");
  EXPECT_TRUE(LabelSelector::parse("").empty());
}

TEST(LabelSelector, ErrorsGiveThePlaceAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a=b,", "character 5: expected a label's key"},
      {"app:web", "character 1: expected a label's key"},
      {"Example.com/a", "character 1: expected a label's key"},
      {"a b", "character 3: expected =, !="},
      {"a=b c=d", "character 5: expected a comma"},
      {"!a=b", "character 3: expected a comma"},
      {"a in b", "character 6: expected a list"},
      {"a in (b", "character 8: expected a comma or a closing"},
      {"a=b*", "character 3: a value is up to 63"},
      {"a=" + std::string(64, 'x'), "character 3: a value is up to 63"},
      {"a>b", "character 3: < and > take a whole number"}};
  for (const auto& [text, cause] : cases) {
    const std::string input = text;
    EXPECT_THAT([&] { LabelSelector::parse(input); },
                ::testing::ThrowsMessage<Error>(HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace rootward
