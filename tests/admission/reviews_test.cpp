// Reviews sent straight to the server, as no API server would send them; and the JSON Patch.
#include <fmt/core.h>
#include <sys/resource.h>

#include <atomic>
#include <future>
#include <random>
#include <thread>

#include "admission/src/server/json_patch.hpp"
#include "rootward/base/backoff.hpp"
#include "rootward/http/failure.hpp"
#include "tests/admission/fixture.hpp"
#include "tests/http/wire.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using admission::Operation;
using admission::detail::json_patch;

const Kind kWidget("example.com/v1", "Widget");
constexpr const char* kValidate = "/validate-example-com-v1-widget";
constexpr const char* kMutate = "/mutate-example-com-v1-widget";

Json review(const Json& changes = {}) {
  Json request{{"uid", "u-1"},
               {"kind", {{"group", "example.com"}, {"version", "v1"}, {"kind", "Widget"}}},
               {"operation", "CREATE"},
               {"namespace", "shop"},
               {"object", {{"spec", {{"size", 1}}}}},
               {"oldObject", nullptr}};
  for (const auto& [key, value] : changes.members()) request.set(key, value);
  return {{"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"request", request}};
}

class Reviews : public ::testing::Test {
 protected:
  Reviews() { issued.mount(folder); }

  // Its cluster is a closed port: a server that registers nothing makes no request.
  Client client() const {
    const std::string config = fmt::format(
        "{{current-context: c, contexts: [{{name: c, context: {{cluster: c}}}}], clusters: "
        "[{{name: c, cluster: {{server: 'http://127.0.0.1:{}'}}}}]}}",
        free_port());
    return Client::connect({.kubeconfig = folder.write("kubeconfig", config)});
  }

  void serve(const std::vector<Webhook>& webhooks) { server.emplace(client(), webhooks, options); }

  HttpResponse send(const std::string& target, const std::string& body) const {
    return post(server->port(), issued.ca.certificate_pem, target, body);
  }

  Json ask(const std::string& target, const Json& sent = review()) const {
    const HttpResponse response = send(target, sent.dump());
    EXPECT_EQ(response.status, 200) << response.body;
    const Json answer = Json::parse(response.body);
    EXPECT_EQ(answer["apiVersion"], "admission.k8s.io/v1");
    EXPECT_EQ(answer["kind"], "AdmissionReview");
    EXPECT_EQ(answer["response"]["uid"], sent["request"]["uid"]);
    return answer["response"];
  }

  const TempDir folder;
  const Issued issued;
  admission::ServerOptions options{.serving = {.bind_address = "127.0.0.1:0",
                                               .certificates = {.path = folder.path()},
                                               .register_webhooks = false}};
  std::optional<admission::Server> server;
};

TEST(Request, GivesWhatTheReviewHolds) {
  const Json user{{"username", "ann"},
                  {"groups", Json::array({"dev", "ops"})},
                  {"extra", {{"scopes", Json::array({"x"})}}}};
  const Request request = Request::parse(review({{"operation", "UPDATE"},
                                                 {"name", "w"},
                                                 {"subResource", "status"},
                                                 {"dryRun", true},
                                                 {"userInfo", user},
                                                 {"oldObject", {{"note", "\"object\": }"}}}})
                                             .dump(2));
  EXPECT_EQ(request.operation(), Operation::Update);
  EXPECT_EQ(request.kind(), kWidget);
  EXPECT_EQ(request.key().text(), "shop/w");
  EXPECT_EQ(request.subresource(), "status");
  EXPECT_TRUE(request.dry_run());
  EXPECT_EQ(request.user().name(), "ann");
  EXPECT_THAT(request.user().groups(), ::testing::ElementsAre("dev", "ops"));
  EXPECT_THAT(request.user().extra("scopes"), ::testing::ElementsAre("x"));
  EXPECT_EQ(request.object()["spec"]["size"], 1);
  EXPECT_EQ(request.old_object()["note"], "\"object\": }");
}

TEST(Request, SurvivesEveryTruncationAndDamagedByte) {
  const std::string whole = review({{"operation", "UPDATE"}, {"oldObject", {{"a", "b"}}}}).dump();
  for (std::size_t at = 0; at < whole.size(); ++at) {
    EXPECT_THROW(Request::parse(whole.substr(0, at)), Error) << at;
    for (const char byte : {'"', '}', '\\', '\0'}) {
      std::string damaged = whole;
      damaged[at] = byte;
      EXPECT_NO_THROW(error_of([&] { Request::parse(damaged).old_object(); }));
    }
  }
}

TEST_F(Reviews, DenialsHaveACodeAndWarningsAreShortSingleLines) {
  serve({Webhook::validating(kWidget, [](const Request&) {
    return Decision::deny("too big")
        .with_warning("two\nlines")
        .with_warning(std::string(9000, 'w'))
        .with_audit_annotation("why", "size");
  })});
  const Json answer = ask(fmt::format("{}?timeout=10s", kValidate));
  EXPECT_EQ(answer["allowed"], false);
  EXPECT_EQ(answer["status"], (Json{{"code", 403}, {"message", "too big"}}));
  EXPECT_EQ(answer["warnings"][0], "two\\nlines");
  EXPECT_EQ(answer["warnings"][1].as_string().size(), 1024U);
  EXPECT_EQ(answer["auditAnnotations"]["why"], "size");
  EXPECT_THROW(Decision::deny("no", {.status = 200}), Error);
}

TEST_F(Reviews, APatchHoldsOnlyTheEditAndComesOnlyWithOne) {
  serve({Webhook::mutating(kWidget, [](Object& widget, const Request&) {
    if (widget["spec"]["size"] == 1) widget.set({"metadata", "labels", "a/b~c"}, "x");
    if (widget["spec"]["size"] == 3) widget.erase("spec");
    return widget.contains("spec") || widget.is_null() ? Decision::allow() : Decision::deny("no");
  })});
  const auto with = [](const Json& object) { return review({{"object", object}}); };
  const Json answer =
      ask(kMutate,
          with({{"metadata", {{"labels", Json()}}}, {"spec", {{"size", 1}, {"unknown", 1e300}}}}));
  EXPECT_EQ(answer["patchType"], "JSONPatch");
  EXPECT_EQ(detail::base64_decode(answer["patch"].as_string()),
            R"([{"op":"add","path":"/metadata/labels/a~1b~0c","value":"x"}])");
  for (const Json& sent : {with({{"spec", {{"size", 2}}}}), with({{"spec", {{"size", 3}}}}),
                           review({{"operation", "DELETE"}, {"object", nullptr}})}) {
    const Json unpatched = ask(kMutate, sent);
    EXPECT_FALSE(unpatched.contains("patch") || unpatched.contains("patchType")) << unpatched;
  }
}

TEST_F(Reviews, AHandlerThatThrowsIsAnsweredFor) {
  const auto throws = [](const Request& request) -> Decision {
    if (request.dry_run()) throw 7;
    throw std::runtime_error("out of ideas");
  };
  serve({Webhook::validating(kWidget, throws),
         Webhook::validating(kWidget, throws, {.fail_open = true})});
  EXPECT_EQ(ask(kValidate)["status"]["code"], 500);
  EXPECT_THAT(ask(kValidate)["status"]["message"].as_string(), HasSubstr("out of ideas"));
  EXPECT_EQ(ask(kValidate, review({{"dryRun", true}}))["allowed"], false);
  const Json open = ask(fmt::format("{}-2", kValidate));
  EXPECT_EQ(open["allowed"], true);
  EXPECT_THAT(open["warnings"][0].as_string(), HasSubstr("out of ideas"));
}

TEST_F(Reviews, AHandlerThatOverrunsIsAnsweredForAndHoldsUpNoOther) {
  std::promise<void> release;
  std::atomic<int> told = 0;
  const auto hangs = [&, released = release.get_future().share()](const Request& request) {
    if (request.dry_run()) return Decision::allow();
    if (!detail::sleep_for(2min, request.stop_token())) ++told;
    released.wait_for(2min);
    return Decision::allow();
  };
  serve({Webhook::validating(kWidget, hangs, {.workers = 1}),
         Webhook::validating(kWidget, allow_all)});
  EXPECT_EQ(ask(fmt::format("{}?timeout=1s", kValidate))["status"]["code"], 504);
  EXPECT_EVENTUALLY_EQ(told.load(), 1);
  EXPECT_EQ(ask(kValidate, review({{"dryRun", true}}))["status"]["code"],
            504);  // no worker is left
  EXPECT_EQ(ask(fmt::format("{}-2", kValidate))["allowed"], true);
  release.set_value();
  EXPECT_EVENTUALLY(ask(kValidate, review({{"dryRun", true}}))["allowed"] == true);
}

TEST_F(Reviews, AFloodOfSlowCallsLeavesThreadsForOtherWebhooks) {
  std::promise<void> release;
  const auto slow = [released = release.get_future().share()](const Request&) {
    released.wait_for(2min);
    return Decision::allow();
  };
  serve({Webhook::validating(kWidget, slow, {.timeout = 30s, .workers = 1}),
         Webhook::validating(kWidget, allow_all, {.workers = 1})});
  std::atomic<int> shed = 0;
  std::atomic<int> served = 0;
  {
    std::vector<std::jthread> flood(12);
    for (std::jthread& caller : flood) {
      caller = std::jthread([&] { ++(ask(kValidate)["allowed"] == true ? served : shed); });
    }
    EXPECT_EVENTUALLY(shed >= 10);
    EXPECT_EQ(ask(fmt::format("{}-2", kValidate))["allowed"], true);
    release.set_value();
  }
  EXPECT_GE(served, 1) << "the other webhook was answered while a slow call still ran";
}

TEST_F(Reviews, IdleClientsPastTheLimitOfConnectionsCannotStarveOne) {
  rlimit descriptors{};  // this process holds both ends
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &descriptors), 0);
  descriptors.rlim_cur = std::max<rlim_t>(descriptors.rlim_cur, 4096);
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &descriptors), 0);
  serve({Webhook::validating(kWidget, allow_all)});

  const auto port = static_cast<std::uint16_t>(server->port());
  const auto timed_out = std::chrono::steady_clock::now() + 30s;
  Wire oldest = Wire::to(port);
  std::vector<Wire> idle;
  while (idle.size() < 1024) idle.push_back(Wire::to(port));
  EXPECT_EQ(ask(kValidate)["allowed"], true);
  EXPECT_EQ(oldest.read_rest(), "");
  EXPECT_LT(std::chrono::steady_clock::now(), timed_out) << "it was not closed to make room";
}

TEST_F(Reviews, WhatIsNoReviewIsRefusedAndOnlyServedPathsAreCounted) {
  std::atomic<int> calls = 0;
  std::atomic<int> answers = 0;
  options.serving.max_review_bytes = 4096;
  options.on_call = [&](const std::string&) { ++calls; };
  options.on_answer = [&](const std::string&, const admission::Answer&) { ++answers; };
  serve({Webhook::validating(kWidget, allow_all)});
  for (const std::string& body : std::vector<std::string>{
           "", "null", "[", "\xff", "{}", std::string(3000, '['), review({{"uid", 4}}).dump()}) {
    EXPECT_EQ(send(kValidate, body).status, 400) << body;
  }
  Json old_version = review();
  old_version.set("apiVersion", "admission.k8s.io/v1beta1");
  for (const Json& sent : {old_version, review({{"operation", "EAT"}}), review({{"object", 3}}),
                           review({{"operation", "UPDATE"}})}) {
    EXPECT_EQ(ask(kValidate, sent)["status"]["code"], 400) << sent;
  }
  EXPECT_EQ(post(server->port(), issued.ca.certificate_pem, kValidate, "", "GET").status, 405);
  EXPECT_EQ(send(kValidate, review({{"name", std::string(5000, 'n')}}).dump()).status, 413);
  EXPECT_EQ(send("/other", review().dump()).status, 404);
  EXPECT_EQ(ask(kValidate)["allowed"], true);
  EXPECT_EQ(calls, 13);
  EXPECT_EQ(answers, 13);
}

TEST_F(Reviews, TheLargestRealReviewFitsByDefault) {
  serve({Webhook::validating(kWidget, allow_all, {.timeout = 30s})});
  const Json object{{"data", std::string(std::size_t{18} << 20, 'x')}};
  EXPECT_EQ(ask(kValidate, review({{"object", object}}))["allowed"], true);
}

TEST_F(Reviews, ThePathOfAnotherVersionOfTheKindIsAnsweredToo) {
  serve({Webhook::validating(kWidget, allow_all)});
  EXPECT_EQ(ask("/validate-example-com-v1beta2-widget")["allowed"], true);
  for (const char* other : {"/validate-example-com-v1-gadget", "/mutate-example-com-v2-widget",
                            "/validate-example-com-more-v1-widget"}) {
    EXPECT_EQ(send(other, review().dump()).status, 404) << other;
  }
}

TEST_F(Reviews, MountedFilesAreReloadedUnlessBad) {
  serve({Webhook::validating(kWidget, allow_all)});
  const Issued next;
  folder.write("tls.key", next.pair.key_pem);
  ASSERT_EVENTUALLY(!server->problems().empty());
  EXPECT_THAT(server->problems()[0], HasSubstr("does not belong to its certificate"));
  EXPECT_EQ(ask(kValidate)["allowed"], true);
  next.mount(folder);
  EXPECT_EVENTUALLY(post(server->port(), next.ca.certificate_pem, "/", "").status == 404);
  EXPECT_THROW(ask(kValidate), http::Failure);
}

TEST_F(Reviews, BadSettingsNameTheirFix) {
  const auto refusal = [&](const admission::ServerOptions& given) {
    return error_of([&] { admission::Server(client(), {}, given); });
  };
  EXPECT_THAT(refusal({.name = "a"}), HasSubstr("--webhook-url"));
  EXPECT_THAT(refusal({.serving = by_url()}), HasSubstr("--name"));
  for (const char* url : {"http://127.0.0.1:1", "127.0.0.1:1", "https://127.0.0.1:1/x"}) {
    EXPECT_THAT(refusal({.name = "a", .serving = {.url = url}}), HasSubstr("https://HOST:PORT"));
  }
  serve({});
  options.serving.bind_address = fmt::format("127.0.0.1:{}", server->port());
  EXPECT_THAT(refusal(options), HasSubstr("--webhook-bind-address"));
  options.serving.certificates.path = folder.path("missing");
  EXPECT_THAT(refusal(options), HasSubstr("missing/tls.crt"));

  EXPECT_THROW(Webhook::validating(kWidget, {}), Error);
  EXPECT_THROW(Webhook::validating({"v1", "*"}, allow_all), Error);
  EXPECT_THROW(Webhook::validating(kWidget, allow_all, {.timeout = 31s}), Error);
  EXPECT_THROW(Webhook::validating(kWidget, allow_all, {.object_selector = {{"a", "b"}}}), Error);
}

class Editor {
 public:
  explicit Editor(unsigned seed) : random_(seed) {}

  Json value(int depth) {
    const std::size_t shape = below(depth > 0 ? 9 : 5);
    if (shape < 5) {
      return Json::array({nullptr, below(2) == 0, below(3), 0.5, key()})[shape];
    }
    Json made = shape < 7 ? Json() : Json::array();
    for (std::size_t count = below(5); count > 0; --count) {
      made.is_array() ? made.push_back(value(depth - 1)) : made.set(key(), value(depth - 1));
    }
    return made;
  }

  Json edited(const Json& before) {
    if (below(8) == 0) return value(2);
    if (!before.is_object() && !before.is_array()) return before;
    Json after = before.is_array() ? Json::array() : Json();
    for (const auto& [name, member] : before.members()) {
      if (below(6) != 0) after.set(name, edited(member));
    }
    for (const Json& item : before.items()) {
      if (below(6) == 0) after.push_back(value(1));
      if (below(6) != 0) after.push_back(edited(item));
    }
    if (below(3) == 0) after.is_array() ? after.push_back(value(2)) : after.set(key(), value(2));
    return after;
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  std::string key() {
    const std::array keys{"a", "b", "0", "-", "a/b", "~", "~1", "~0/", "/", "é \"\\", "01", ""};
    return keys.at(below(keys.size()));
  }

  std::mt19937 random_;
};

// kubectl applies it with the library that the API server uses.
TEST(JsonPatch, AnIndependentImplementationAlwaysArrivesAtTheEditedObject) {
  for (const unsigned seed : {1U, 2U, 3U}) {
    Editor editor(seed);
    Json before = named(kWidget, "w");
    Json after = before;
    for (int i = 0; i < 1000; ++i) {
      const Json original = editor.value(4);
      before.set({"spec", fmt::format("case-{}", i)}, original);
      after.set({"spec", fmt::format("case-{}", i)}, editor.edited(original));
    }
    const Json patch = json_patch(before, after);
    ASSERT_GT(patch.size(), 500U);
    const TempDir folder;
    const RunResult result = run({find_tool("kubectl"), "patch", "--local", "--type=json",
                                  "-o=json", "-f", folder.write("object.json", before.dump()),
                                  "--patch-file", folder.write("patch.json", patch.dump())},
                                 {.env = {{"HOME", folder.path()}}});
    ASSERT_EQ(result.exit_code, 0) << "seed " << seed << ": " << result.err;
    const Json patched = Json::parse(result.out);
    EXPECT_EQ(patched["spec"].size(), after["spec"].size());
    for (const auto& [name, wanted] : after["spec"].members()) {
      ASSERT_EQ(patched["spec"][name], wanted) << "seed " << seed << ": " << before["spec"][name];
    }
    EXPECT_EQ(json_patch(after, patched), Json::array());
  }
}

TEST(JsonPatch, AnInsertionLeavesTheOtherItemsAlone) {
  EXPECT_EQ(json_patch(Json::array({"a", "c", "d"}), Json::array({"a", "b", "c", "d"})).dump(),
            R"([{"op":"add","path":"/1","value":"b"}])");
}

}  // namespace
}  // namespace rootward::testing
