// Lists and watches over connections that break, stall and overflow.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <mutex>

#include "rootward/kube/event_recorder.hpp"
#include "rootward/kube/log.hpp"
#include "tests/faults/scripted_api.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Lines from any thread.
class Journal {
 public:
  void add(const std::string& line) {
    const std::lock_guard lock(mutex_);
    lines_.push_back(line);
  }
  std::vector<std::string> lines() const {
    const std::lock_guard lock(mutex_);
    return lines_;
  }
  std::string text() const { return detail::join(lines(), " "); }

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> lines_;
};

class LogJournal : public Journal {
 public:
  LogJournal() {
    log::set_sink([this](const log::Record& record) { add(record.message); });
  }
  ~LogJournal() { log::set_sink({}); }
};

struct Listing {
  std::string names;
  std::optional<ErrorCode> code;
  std::string message;
};

Listing list(const Client& client, const std::string& ns = "a") {
  Listing result;
  try {
    client.list(kinds::kConfigMap, [&](const Object& object) { result.names += object.name(); },
                {.ns = ns});
  } catch (const Error& error) {
    result.code = error.code();
    result.message = error.what();
  }
  return result;
}

Listing list_from(const std::string& bytes) {
  return list(ScriptedApi([&](const ApiRequest&, Wire& wire) { wire.send(bytes); }).client());
}

// Lists `a` at version 1, and leaves watches to `script`.
ScriptedApi::Script watches(const ScriptedApi::Script& script) {
  return [script](const ApiRequest& request, Wire& wire) {
    if (request.is_watch()) return script(request, wire);
    wire.send(ScriptedApi::whole(scripted_list({{"a", 1}}, request.is_check() ? 99 : 1)));
  };
}

TEST(List, CutAtAnyByteIsAnErrorAndNeverAShortList) {
  const std::string body = scripted_list({{"a", 1}, {"b", 2}}, 2);
  for (const std::string& bytes :
       {ScriptedApi::streaming() + chunk(body) + chunk(""), "HTTP/1.0 200 OK\r\n\r\n" + body,
        ScriptedApi::whole(gzipped(body), 200, "Content-Encoding: gzip\r\n")}) {
    const ScriptedApi api([&](const ApiRequest& request, Wire& wire) {
      wire.send(bytes.substr(0, std::stoul(request.ns())));
    });
    const Client client = api.client();
    for (std::size_t at = 1; at < bytes.size(); ++at) {  // with no answer at all, it asks again
      const Listing cut = list(client, std::to_string(at));
      ASSERT_THAT(cut.code, ::testing::AnyOf(ErrorCode::Unreachable, ErrorCode::BadResponse)) << at;
      ASSERT_THAT(cut.names, ::testing::AnyOf("", "a", "ab")) << at;
    }
    const Listing all = list(client, std::to_string(bytes.size()));
    EXPECT_EQ(all.names + all.message, "ab");
  }
}

TEST(List, TakesNothingElseForAnEmptyOne) {
  for (const char* empty :
       {R"({"items":null})", R"({"items":[]})", R"({"kind":"ConfigMapList"})"}) {
    EXPECT_EQ(list_from(ScriptedApi::whole(empty)).message, "");
  }
  for (const char* other :
       {"", "{}", "[]", "<html>Sign in</html>", R"({"kind":"Status"})", R"({"items":{}})",
        R"({"items":"none"})", R"({"items":[1]})", R"({"items":[[]]})", R"({"a\"items":[{}]})",
        R"({"items":[],"metadata":{"continue":"same"}})"}) {
    EXPECT_EQ(list_from(ScriptedApi::whole(other)).code, ErrorCode::BadResponse) << other;
  }
}

TEST(List, StartsAgainWhenItsPagesExpireAndAtLastAsksForAll) {
  std::atomic<int> starts = 0;
  const ScriptedApi api([&](const ApiRequest& request, Wire& wire) {
    if (request.is_watch()) {
      wire.send(ScriptedApi::streaming());
      wire.read_rest();
    } else if (!request.query("continue").empty()) {
      wire.send(ScriptedApi::whole(R"({"kind":"Status","reason":"Expired"})", 410));
    } else {
      ++starts;
      wire.send(ScriptedApi::whole(request.query("limit").empty()
                                       ? scripted_list({{"b", 2}, {"c", 3}}, 3)
                                       : scripted_list({{"a", 1}, {"b", 1}}, 1, "more")));
    }
  });
  EXPECT_EQ(list(api.client()).names, "abc");
  EXPECT_EQ(starts, 3);
  const VersionStore store(api.client(), "a");
  ASSERT_EVENTUALLY(store.status().synced);
  EXPECT_EQ(store.versions(), Versions({{"b", 2}, {"c", 3}}));
}

TEST(List, WaitsAsLongAsA429AsksIfThatFitsItsDeadline) {
  std::atomic<int> tries = 0;
  const ScriptedApi api([&](const ApiRequest& request, Wire& wire) {
    const bool relents = ++tries == 2 && request.ns() == "1";
    wire.send(relents ? ScriptedApi::whole(scripted_list({{"a", 1}}, 1))
                      : ScriptedApi::whole("Too many requests\n", 429,
                                           "Retry-After: " + request.ns() + "\r\n"));
  });
  const Steady::time_point began = Steady::now();
  EXPECT_EQ(list(api.client(), "1").names, "a");
  EXPECT_GE(Steady::now() - began, 1s);
  tries = 0;
  EXPECT_EQ(list(api.client(), "3600").code, ErrorCode::Throttled);
  EXPECT_EQ(tries.exchange(0), 1);
  EXPECT_THAT(list(api.client(), "0").message, HasSubstr("Too many requests (HTTP 429)"));
  EXPECT_EQ(tries, 11);
}

TEST(List, AsksAgainAfterA5xxOnlyIfTheServerSaysTo) {
  std::atomic<int> tries = 0;
  const ScriptedApi api([&](const ApiRequest& request, Wire& wire) {
    const std::string advice = request.ns() == "never" ? "" : "Retry-After: 0\r\n";
    const char* body = request.ns() == "ahead" ? R"({"reason":"ResourceVersionTooLarge"})" : "busy";
    wire.send(++tries == 4 && request.ns() == "soon"
                  ? ScriptedApi::whole(scripted_list({{"a", 1}}, 1))
                  : ScriptedApi::whole(body, 500 + tries % 5, advice));
  });
  EXPECT_EQ(list(api.client(), "soon").names, "a");
  for (const auto& [ns, expected] : {std::pair{"never", 1}, {"ahead", 1}, {"always", 11}}) {
    tries = 0;
    EXPECT_TRUE(list(api.client(), ns).code);
    EXPECT_EQ(tries, expected) << ns;
  }
}

TEST(Hangups, OnANewConnectionRepeatAReadButNeverAWrite) {
  for (const bool reset : {false, true}) {
    std::atomic<int> tries = 0;
    const ScriptedApi api([&](const ApiRequest&, Wire& wire) {
      if (++tries == 3) return void(wire.send(ScriptedApi::whole(scripted_list({{"a", 1}}, 1))));
      if (reset) wire.reset();
    });
    EXPECT_EQ(list(api.client()).names, "a");
    tries = 0;
    EXPECT_THROW(api.client().remove(kinds::kConfigMap, {"a", "b"}), Error);
    EXPECT_EQ(tries, 1);
    tries = 3;
    EXPECT_TRUE(list(api.client(500ms)).code) << "it gives up at its deadline";
  }
}

TEST(List, AnErrorThatIsNotJsonIsQuotedShortlyAndSafely) {
  const Listing refused =
      list_from(ScriptedApi::whole("<h1>\x1b[2JBad\ngateway\xff" + std::string(kMiB, '.'), 502));
  EXPECT_EQ(refused.code, ErrorCode::ServerError);
  EXPECT_THAT(refused.message, HasSubstr(R"(<h1>\x1b[2JBad\ngateway\xff)"));
  EXPECT_LT(refused.message.size(), 2200U);
  EXPECT_THAT(list_from(ScriptedApi::whole(std::string(5 * kMiB, '.'), 500)).message,
              HasSubstr("over the limit"));
  EXPECT_EQ(list_from(ScriptedApi::whole(
                          R"({"details":{"causes":[{"reason":"ResourceVersionTooLarge"}]}})", 504))
                .code,
            ErrorCode::Expired);
}

TEST(Discovery, FallsBackOnTheLegacyIndexPastABrokenGroup) {
  const std::map<std::string, std::string> served = {
      {"/apis", R"({"groups": [{"versions": [{"groupVersion": "broken.io/v1"}]},
                               {"versions": [{"groupVersion": "zoo.io/v1"}]}]})"},
      {"/apis/zoo.io/v1", R"({"resources": [{"name": "geese/status", "kind": "Goose"},
                                            {"name": "geese", "kind": "Goose"}]})"}};
  const ScriptedApi api([&](const ApiRequest& request, Wire& wire) {
    wire.send(served.contains(request.target) ? ScriptedApi::whole(served.at(request.target))
                                              : ScriptedApi::whole("unavailable", 503));
  });
  EXPECT_EQ(api.client().find_resource_named("goose").value().qualified_name(), "geese.zoo.io");
}

TEST(Watch, CutAtAnyByteLosesAndRepeatsNothing) {
  const std::array events{scripted_event("ADDED", "b", 2), scripted_event("DELETED", "a", 3)};
  const std::string bytes = ScriptedApi::streaming() + chunk(events[0] + events[1]);
  constexpr std::size_t kAtOnce = 48;
  for (std::size_t first = 0; first < bytes.size(); first += kAtOnce) {
    std::array<std::atomic<bool>, kAtOnce> cut{};
    const ScriptedApi api(watches([&](const ApiRequest& request, Wire& wire) {
      const std::size_t at = std::stoul(request.ns());
      if (!cut.at(at - first).exchange(true)) return void(wire.send(bytes.substr(0, at)));
      std::string rest;
      for (auto i = std::stoul(request.query("resourceVersion")); i <= 2; ++i)
        rest += events.at(i - 1);
      wire.send(ScriptedApi::streaming() + chunk(rest + scripted_event("ADDED", "end", 4)));
      wire.read_rest();
    }));
    std::array<Journal, kAtOnce> heard;
    std::vector<Watch> running;
    running.reserve(kAtOnce);
    for (Journal& journal : heard) {
      running.emplace_back(
          api.client(), kinds::kConfigMap,
          WatchHandlers{.put = [&](const Item& item) { journal.add("+" + item.key().name); },
                        .erase = [&](const Item& item) { journal.add("-" + item.key().name); }},
          WatchOptions{.ns = std::to_string(first + running.size()), .quiet = true});
    }
    for (const Journal& journal : heard) ASSERT_EVENTUALLY_EQ(journal.text(), "+a +b -a +end");
  }
}

TEST(Watch, TakesChunksThatSplitAndCombineEventsAndResumesFromABookmark) {
  Journal versions;
  const ScriptedApi api(watches([&](const ApiRequest& request, Wire& wire) {
    versions.add(request.query("resourceVersion"));
    wire.send(ScriptedApi::streaming());
    if (request.query("resourceVersion") != "1") return void(wire.read_rest());
    for (const char byte : scripted_event("ADDED", "b", 2)) wire.send(chunk(std::string(1, byte)));
    wire.send(
        chunk("\r\n" + scripted_event("MODIFIED", "b", 3) + scripted_event("BOOKMARK", "", 7)) +
        chunk(""));
  }));
  const VersionStore store(api.client(), "a");
  EXPECT_EVENTUALLY_EQ(versions.text(), "1 7");
  EXPECT_EQ(store.versions(), Versions({{"a", 1}, {"b", 3}}));
}

// There are more of them than the threads that they would share.
TEST(Watch, SharedOnesAllRunWithoutHttp2) {
  const ScriptedApi api(watches([](const ApiRequest&, Wire& wire) {
    wire.send(ScriptedApi::streaming() + chunk(scripted_event("ADDED", "b", 2)));
    wire.read_rest();
  }));
  const Client client = api.client(10min);
  std::atomic<int> heard = 0;
  std::vector<Watch> running;
  while (running.size() < 10) {
    running.emplace_back(
        client, kinds::kConfigMap,
        WatchHandlers{.put = [&](const Item& item) { heard += item.key().name == "b" ? 1 : 0; }},
        WatchOptions{.ns = "a", .shared = true});
  }
  EXPECT_EVENTUALLY(heard >= 10);
}

TEST(Watch, LeavesASilentConnectionQuietly) {
  std::atomic<int> opened = 0;
  const ScriptedApi api(watches([&](const ApiRequest&, Wire& wire) {
    wire.send(ScriptedApi::streaming() +
              (++opened > 1 ? chunk(scripted_event("ADDED", "b", 2)) : ""));
    wire.read_rest();
  }));
  std::atomic<int> puts = 0;
  const LogJournal logged;
  const Watch watch(api.client(1s), kinds::kConfigMap,
                    {.put = [&](const Item& item) { puts += item.key().name == "b"; }},
                    {.ns = "a"});
  ASSERT_EVENTUALLY(puts > 0);
  EXPECT_THAT(logged.text(), ::testing::Not(HasSubstr("no end to the answer")));
}

TEST(Watch, BacksOffFromInstantCutsAndLogsThemOnce) {
  std::atomic<int> opened = 0;
  const ScriptedApi api(watches([&](const ApiRequest&, Wire& wire) {
    wire.send(ScriptedApi::streaming());
    ++opened;
  }));
  const LogJournal logged;
  const Steady::time_point began = Steady::now();
  const Watch watch(api.client(), kinds::kConfigMap, {}, {.ns = "a"});
  ASSERT_EVENTUALLY(opened >= 5);
  EXPECT_GE(Steady::now() - began, 125ms + 250ms + 500ms + 1s);
  EXPECT_THAT(logged.lines(),
              ElementsAre(HasSubstr("closed before the answer ended"), "watching again"));
}

TEST(Watch, RelistsAfterAnEventThatItCannotUse) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {kTooOld, "(HTTP 410)"},
      {"<html>\n", "not a watch"},
      {R"({"type":"ADDED"})"
       "\n",
       "not a watch"},
      {std::string(32 * kMiB + 1, ' '), "an object of over 32 MiB"}};
  for (const auto& one : cases) {
    const ScriptedApi api(watches([&](const ApiRequest&, Wire& wire) {
      wire.send(ScriptedApi::streaming() + chunk(one.first));
      wire.read_rest();
    }));
    Journal heard;
    const Watch watch(api.client(), kinds::kConfigMap,
                      {.list_finished = [&] { heard.add("listed"); },
                       .failed = [&](const Error& error) { heard.add(error.what()); }},
                      {.ns = "a"});
    ASSERT_EVENTUALLY(heard.lines().size() >= 3);
    std::vector<std::string> lines = heard.lines();
    lines.resize(3);
    EXPECT_THAT(lines, ElementsAre("listed", HasSubstr(one.second), "listed"));
  }
}

TEST(Watch, LimitsEachEventButNotTheStreamAndOutlivesAHandlerThatThrows) {
  const std::string event =
      chunk(R"({"type":"ADDED","object":{"data":")" + std::string(7 * kMiB, 'x') + "\"}}\n");
  const ScriptedApi api(watches([&](const ApiRequest&, Wire& wire) {
    wire.send(ScriptedApi::streaming());
    for (int i = 0; i < 5; ++i) wire.send(event);
    wire.read_rest();
  }));
  const LogJournal logged;
  std::atomic<int> puts = 0;
  const Watch watch(api.client(), kinds::kConfigMap,
                    {.put =
                         [&](const Item&) {
                           ++puts;
                           throw std::runtime_error("no");
                         }},
                    {.ns = "a"});
  ASSERT_EVENTUALLY(puts == 6);
  EXPECT_THAT(logged.lines(), ElementsAre("a watch handler failed: no"));
}

TEST(Watch, AGatewaysNotFoundDoesNotEmptyACache) {
  std::atomic<int> requests = 0;
  const ScriptedApi api([&](const ApiRequest&, Wire& wire) {
    wire.send(++requests == 1 ? ScriptedApi::whole(scripted_list({{"a", 1}}, 1))
                              : ScriptedApi::whole("404 page not found", 404));
  });
  const VersionStore store(api.client(), "a");
  ASSERT_EVENTUALLY(requests >= 5);
  EXPECT_EQ(store.versions(), Versions({{"a", 1}}));
  EXPECT_FALSE(store.status().current);
}

// Version 0 may be stale and ignores `limit`. A watch with no version, or with initial events,
// fails on some etcd.
TEST(Watch, OutlastsARestartsFalseRefusalsAndWatchesOnlyFromAListsVersion) {
  const std::array answers{
      ScriptedApi::whole(scripted_list({{"a", 1}}, 1, "more")),
      ScriptedApi::whole(scripted_list({{"b", 1}}, 1)),
      ScriptedApi::streaming() + chunk(scripted_event("DELETED", "b", 2).substr(0, 40)),
      scripted_refusal(),
      ScriptedApi::whole(scripted_list({{"b", 1}, {"c", 5}}, 5)),
      ScriptedApi::streaming()};
  std::atomic<std::size_t> turn = 0;
  Journal asked;
  const ScriptedApi api([&](const ApiRequest& request, Wire& wire) {
    EXPECT_THAT(request.target, ::testing::Not(::testing::ContainsRegex("InitialEvents|Match")));
    asked.add((request.is_watch() ? "watch" : "list") + request.query("resourceVersion"));
    const std::size_t step = std::min(turn++, answers.size() - 1);
    wire.send(answers.at(step));
    if (step == answers.size() - 1) wire.read_rest();
  });
  const VersionStore store(api.client(), "a");
  EXPECT_EVENTUALLY_EQ(asked.text(), "list list watch1 list list watch5");
  EXPECT_EQ(store.versions(), Versions({{"b", 1}, {"c", 5}}));
  EXPECT_FALSE(store.status().refused);
}

TEST(Events, OutlastAnyAnswerThatMayChangeAndOneThatNeverDoesHoldsUpNoOther) {
  const std::array faults{scripted_refusal(), ScriptedApi::whole("expired", 401),
                          ScriptedApi::whole("failed calling webhook", 500),
                          ScriptedApi::whole("bad gateway", 502),
                          ScriptedApi::whole("no route", 404)};
  const std::string denial =
      ScriptedApi::whole(R"({"message": "a policy denied the request"})", 403);
  std::atomic<std::size_t> tries = 0;
  std::atomic<int> invalid_tries = 0;
  Journal written;
  const ScriptedApi api([&](const ApiRequest&, Wire& wire) {
    const std::string body = wire.read_through("\"count\"");
    const std::string name = Json::parse(body + ":1}")["metadata"]["name"].as_string();
    if (name == "denied") return void(wire.send(denial));
    if (name == "invalid")
      return void(wire.send(ScriptedApi::whole(fmt::format("{}", ++invalid_tries), 422)));
    if (const auto turn = tries++; turn < faults.size()) return void(wire.send(faults.at(turn)));
    written.add(name);
    wire.send(ScriptedApi::whole("{}", 201));
  });
  const EventRecorder recorder(api.client());
  for (const char* name : {"denied", "invalid", "told"}) {
    recorder.record({.subject = {kinds::kConfigMap, "a", "1"}, .ns = "a", .name = name});
  }
  EXPECT_EVENTUALLY(recorder.flush(1min) && written.text() == "told");
  EXPECT_EQ(invalid_tries, 1);
}

TEST(Warnings, AreLoggedWhateverAGatewayMakesOfTheirHeader) {
  const LogJournal logged;
  list_from(ScriptedApi::whole(R"({"items":[]})", 200,
                               R"(warning: 299 - "a \"b\"" "1 Jan 2030")"
                               "\r\nWARNING: c\r\n"));
  EXPECT_THAT(logged.lines(),
              ElementsAre("the API server warns: a \"b\"", "the API server warns: c"));
}

}  // namespace
}  // namespace rootward::testing
