// The cache's order of events, with a watch and answers that the test plays.
#include "rootward/kube/detail/kind_cache.hpp"

#include <gmock/gmock.h>

namespace rootward::detail {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Reader 0 writes, and reader 1 only reads.
class KindCacheTest : public ::testing::Test {
 protected:
  KindCacheTest() {
    for (const std::size_t feed : {0, 1}) {
      cache.list_started(feed);
      cache.list_finished(feed, "5");
    }
    cache.put(0, at("10"));
    told = {};
  }

  static Object at(std::string_view version, std::string_view uid = "u1",
                   std::string_view ns = "a") {
    return Object(
        {{"metadata",
          {{"name", "x"}, {"namespace", ns}, {"uid", uid}, {"resourceVersion", version}}}});
  }
  void write(
      const std::string& basis, const Object& answer,
      const std::function<void()>& meanwhile = [] {}) {
    KindCache::Request request(cache, key, KindCache::Writer{0, basis});
    meanwhile();
    request.found(answer);
  }
  std::string cached() const { return cache.get(1, key) ? cache.get(1, key)->version : "none"; }

  const Key key{"a", "x"};
  std::array<std::vector<std::string>, 2> told;
  KindCache cache{
      {"b", "a"},
      [](const Object& object) {
        const std::string& version = object.resource_version();
        return std::make_shared<const Entry>(Entry{
            .uid = object.uid(), .version = version, .readers = 3, .indexed = {{0, version}}});
      },
      [this](std::size_t reader, const Key&, const EntryPtr&, const EntryPtr& after) {
        told.at(reader).push_back(after ? after->version : "gone");
      }};
};

TEST_F(KindCacheTest, OnlyTheAnswerThatIsStoredServesForItsEcho) {
  write("10", at("11"));
  write("11", at("12"));
  EXPECT_FALSE(cache.put_echo(0, key, "11"));
  cache.put(0, at("11"));
  EXPECT_TRUE(cache.put_echo(0, key, "12"));
  EXPECT_FALSE(cache.put_echo(0, key, "13"));
  EXPECT_THAT(told[0], IsEmpty());
  EXPECT_THAT(told[1], ElementsAre("11", "12"));
}

TEST_F(KindCacheTest, SaysWhetherAChangeComesFromAList) {
  cache.list_started(0);
  EXPECT_TRUE(cache.listing("a"));
  EXPECT_FALSE(cache.listing("b"));
  cache.list_finished(0, "20");
  EXPECT_FALSE(cache.listing("a"));
}

TEST_F(KindCacheTest, AWriteIsSeenAtOnceAndOnlyOtherReadersAreToldOfIt) {
  write("10", at("11"));
  write("11", at("99"), [&] {
    cache.put(0, at("11"));
    cache.put(0, at("99"));
  });
  write("99", at("100"));
  write("100", at("101"));
  cache.put(0, at("100"));
  EXPECT_EQ(cached(), "101");
  cache.put(0, at("101"));
  EXPECT_THAT(told[0], IsEmpty());
  EXPECT_THAT(told[1], ElementsAre("11", "99", "100", "101"));
  EXPECT_THAT(cache.find(0, "101"), ElementsAre(key));
  EXPECT_THAT(cache.find(0, "10"), IsEmpty());
}

TEST_F(KindCacheTest, AWriterIsToldOfOthersChangesHoweverTheyInterleave) {
  KindCache::Request(cache, key).found(at("11"));
  cache.put(0, at("11"));
  write("12", at("13"));
  cache.put(0, at("12"));
  cache.put(0, at("13"));
  write("13", at("14"), [&] {
    cache.put(0, at("14"));
    cache.put(0, at("15"));
  });
  EXPECT_EQ(cached(), "15");
  {
    const KindCache::Request unanswered(cache, key, KindCache::Writer{0, "15"});
    cache.put(0, at("16"));
  }
  EXPECT_THAT(told[0], ElementsAre("11", "12", "15", "16"));
}

TEST_F(KindCacheTest, ALateAnswerBringsNothingBackFromTheDead) {
  write("10", at("11"), [&] { cache.erase(0, key, "12"); });
  EXPECT_EQ(cached(), "none");
  write("", at("13", "u2"), [&] {
    cache.list_started(0);
    cache.list_finished(0, "14");
  });
  EXPECT_EQ(cached(), "none");
}

TEST_F(KindCacheTest, ALaggingWatchUndoesNeitherADeletionNorTheNamesakeAfterIt) {
  KindCache::Request(cache, key).found_none();
  cache.put(0, at("11"));
  EXPECT_EQ(cached(), "none");
  write("", at("13", "u2"));
  cache.erase(0, key, "12");
  EXPECT_EQ(cached(), "13");
  cache.put(0, at("13", "u2"));
  EXPECT_THAT(told[1], ElementsAre("11", "gone", "13"));
}

TEST_F(KindCacheTest, AWriteDuringAListStaysUnlessTheListIsNewer) {
  cache.list_started(0);
  write("10", at("21"));
  cache.put(0, at("10"));
  cache.list_finished(0, "20");
  EXPECT_EQ(cached(), "21");

  cache.list_started(0);
  write("", at("31", "u2"));
  cache.list_finished(0, "30");
  EXPECT_EQ(cached(), "31");

  cache.list_started(0);
  write("31", at("39", "u2"));
  cache.list_finished(0, "40");
  EXPECT_EQ(cached(), "none");
  EXPECT_EQ(told[0].back(), "gone");
}

TEST_F(KindCacheTest, AListWinsEvenWithLowerVersionsAndSweepsOnlyItsNamespace) {
  cache.put(1, at("20", "u9", "b"));
  write("10", at("500"));
  cache.list_started(0);
  cache.put(0, at("3"));
  cache.list_finished(0, "4");
  EXPECT_EQ(cached(), "3");
  cache.list_started(0);
  cache.list_finished(0, "6");
  EXPECT_THAT(told[0], ElementsAre("20", "3", "gone"));
  EXPECT_THAT(cache.keys(0), ElementsAre(Key{"b", "x"}));
}

TEST(KindCache, AfterARefusalAReaderIsToldOnlyOnceItCanRead) {
  std::vector<bool> readable;
  KindCache cache(
      {}, [](const Object&) { return std::make_shared<const Entry>(Entry{.readers = 1}); },
      [&](std::size_t, const Key&, const EntryPtr&, const EntryPtr&) {
        readable.push_back(!cache.gap(""));
      });
  cache.failed(0, Error(ErrorCode::Forbidden, "no right", 403));
  cache.list_started(0);
  cache.put(0, Object({{"metadata", {{"name", "x"}}}}));
  cache.list_finished(0, "1");
  EXPECT_THAT(readable, ElementsAre(true));
}

}  // namespace
}  // namespace rootward::detail
