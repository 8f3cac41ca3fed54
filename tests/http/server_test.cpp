#include "rootward/http/server.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <future>
#include <latch>

#include "rootward/base/process_limits.hpp"
#include "rootward/http/client.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/testing/host.hpp"
#include "tests/cluster/src/pki.hpp"
#include "tests/http/wire.hpp"
#include "tests/support/eventually.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

std::string get(std::string_view target) {
  return fmt::format("GET {} HTTP/1.1\r\nConnection: close\r\n\r\n", target);
}

std::string post_head(std::size_t length, std::string_view headers = {}) {
  return fmt::format("POST / HTTP/1.1\r\nConnection: close\r\n{}Content-Length: {}\r\n\r\n",
                     headers, length);
}

class HttpServer : public ::testing::Test {
 protected:
  void start(http::ServerOptions options = {}) {
    server.emplace([this](const auto& request) { return handle(request); }, std::move(options));
  }
  Wire open(std::string_view bytes = {}) const { return Wire::to(server->port(), bytes); }
  std::string ask(std::string_view bytes) const { return open(bytes).read_rest(); }

  std::atomic<int> streams = 0;  // that have not been dropped
  std::atomic<int> pieces = 0;
  std::atomic<int> blocked = 0;
  std::latch unblock{1};
  std::optional<http::Server> server;

 private:
  http::BodyStream endless() {
    ++streams;
    return [this,
            held = std::shared_ptr<void>(nullptr, [this](void*) { --streams; })](std::string& out) {
      out.append(kMiB / 4, 'x');
      ++pieces;
      return true;
    };
  }

  static http::BodyStream counting(bool breaks) {
    return [breaks, count = 0](std::string& out) mutable {
      if (breaks && count == 1) throw std::runtime_error("SECRET");
      out += std::to_string(++count);
      return count < 3;
    };
  }

  http::ServerResponse handle(const http::ServerRequest& request) {
    if (request.path == "/throw") throw std::runtime_error("SECRET");
    if (request.path == "/header") return {.headers = {{"A", "b\r\nSECRET: c"}}};
    if (request.path == "/endless") return {.stream = endless()};
    if (request.path == "/count") return {.stream = counting(request.query == "break")};
    if (request.path == "/gzip") {
      return {.headers = {{"Content-Encoding", "gzip"}}, .stream = http::gzip(counting(false))};
    }
    if (request.path == "/block") {
      ++blocked;
      unblock.wait();
    }
    return {.body = fmt::format("<{}|{}|{}>", request.path, request.query, request.body.size())};
  }
};

TEST_F(HttpServer, AnswersPipelinedRequestsInOrderWhereverTheyAreSplit) {
  start();
  const std::string requests =
      "GET /a?timeout=10s HTTP/1.1\r\n\r\nPOST /b HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" +
      chunk("he") + chunk("llo") + chunk("") + "HEAD /c HTTP/1.1\r\n\r\n" + get("/d");
  const std::string answers = ask(requests);
  EXPECT_THAT(answers, ::testing::MatchesRegex("[^<]*</a.timeout=10s.0>[^<]*</b..5>[^<]*</d..0>"));
  for (std::size_t at = 1; at < requests.size(); ++at) {
    Wire wire = open(requests.substr(0, at));
    ask(get("/"));  // by now, it has read the first part
    wire.send(requests.substr(at));
    ASSERT_EQ(wire.read_rest(), answers) << at;
  }
}

TEST_F(HttpServer, StreamsInChunksOrUntilItCloses) {
  start();
  EXPECT_THAT(ask(get("/count")),
              EndsWith("\r\n\r\n" + chunk("1") + chunk("2") + chunk("3") + "0\r\n\r\n"));
  EXPECT_THAT(ask("GET /count HTTP/1.0\r\n\r\n"), EndsWith("Connection: close\r\n\r\n123"));
  EXPECT_THAT(ask(get("/count?break")), EndsWith(chunk("1")));
  const http::Client client(
      {.url = http::Url::parse(fmt::format("http://127.0.0.1:{}", server->port()))});
  EXPECT_EQ(client.send({.target = "/gzip"}).read_all(10), "123");
}

TEST_F(HttpServer, AHandlersFaultIsA500ThatSaysNothing) {
  start();
  for (const char* path : {"/throw", "/header"}) {
    EXPECT_THAT(ask(get(path)), AllOf(StartsWith("HTTP/1.1 500"), Not(HasSubstr("SECRET"))));
  }
}

TEST_F(HttpServer, AsksForABodyOnlyIfItWillTakeIt) {
  start();
  Wire wire = open(post_head(2, "Expect: 100-continue\r\n"));
  EXPECT_EQ(wire.read_through(), "HTTP/1.1 100 Continue\r\n\r\n");
  wire.send("hi");
  EXPECT_THAT(wire.read_rest(), EndsWith("|2>"));
  EXPECT_THAT(ask(post_head(kMiB, "Expect: 100-continue\r\n")), StartsWith("HTTP/1.1 413"));
}

TEST_F(HttpServer, RefusesAtEachLimitWithoutWaitingForTheRest) {
  start();
  const std::string most(64 << 10, 'x');
  const std::string chunked = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  std::string fields = "GET / HTTP/1.1\r\n";
  while (fields.size() <= 32 << 10) fields += "A: b\r\n";
  const std::vector<std::pair<std::string, int>> cases = {
      {post_head(most.size()) + most, 200},
      {get("/" + most.substr(0, 31 << 10)), 200},
      {post_head(most.size() + 1), 413},
      {chunked + chunk(most) + chunk("x"), 413},
      {"GET /" + most, 431},
      {fields, 431},
      {chunked + "1;" + most, 431},
      {"\x16\x03\x01 hello\r\n\r\n", 400},
      {post_head(1, "Content-Length: 2\r\n"), 400},
      {post_head(1, "Transfer-Encoding: chunked\r\n"), 400}};
  for (const auto& [request, status] : cases) {
    EXPECT_THAT(ask(request), AllOf(StartsWith(fmt::format("HTTP/1.1 {}", status)),
                                    Not(EndsWith("(still open)"))))
        << request.substr(0, 90);
  }
}

TEST_F(HttpServer, DropsARequestThatDripsOrNeverComes) {
  start({.request_timeout = 100ms});
  EXPECT_EQ(ask(""), "");
  const Wire dripping = open("GET /");
  EXPECT_EVENTUALLY(!dripping.send("x"));
}

TEST_F(HttpServer, DropsAHandshakeThatNeverComes) {
  const auto identity = http::TlsContext::server(Authority().issue("server"));
  start({.tls = [&] { return http::TlsContext(identity); }, .request_timeout = 100ms});
  EXPECT_EQ(ask("\x16\x03"), "");
  server.reset();
}

TEST_F(HttpServer, DropsAnIdleClientAndOneThatStopsReading) {
  start({.write_timeout = 1s, .idle_timeout = 100ms});
  EXPECT_THAT(ask("GET / HTTP/1.1\r\n\r\n"), EndsWith("|0>"));
  const Wire stalled = open(get("/endless"));
  EXPECT_EVENTUALLY(pieces > 0 && streams == 0);
  EXPECT_LT(pieces, 256) << "it made far more than the socket could hold";
}

TEST_F(HttpServer, IdleAndSlowClientsMakeRoomForNewcomers) {
  start({.handler_threads = 1, .max_connections = 8, .request_timeout = 1h, .idle_timeout = 1h});
  std::vector<Wire> crowd;
  for (int round = 0; round < 10; ++round) {
    for (const std::string& opening : {std::string(), std::string("GET /"), post_head(9) + "a"}) {
      crowd.push_back(open(opening));
    }
    EXPECT_THAT(ask(get("/probe")), EndsWith("</probe||0>"));
  }
  EXPECT_EQ(crowd.front().read_rest(), "");
}

TEST_F(HttpServer, SlowReadersDoNotLeaveNewcomersToEvictEachOther) {
  start({.handler_threads = 1, .max_connections = 4, .write_timeout = 1h});
  std::vector<Wire> readers;
  readers.reserve(4);
  for (int i = 0; i < 4; ++i) readers.push_back(open(get("/endless")));
  ASSERT_EVENTUALLY(streams == 4);
  ASSERT_EVENTUALLY([&] {
    const int before = pieces;
    std::this_thread::sleep_for(500ms);
    return pieces == before;
  }());
  std::array probes{open(), open(), open()};
  for (Wire& probe : probes) {
    probe.send(get("/probe"));
    EXPECT_THAT(probe.read_through(">"), EndsWith("</probe||0>"));
  }
}

TEST_F(HttpServer, RequestsThatWaitForTheHandlerAreBounded) {
  start({.handler_threads = 2, .max_connections = 2});
  std::array waiting{open(get("/block")), open(get("/block"))};
  EXPECT_EVENTUALLY(blocked == 2);
  EXPECT_EQ(ask(""), "");
  unblock.count_down();
  for (Wire& wire : waiting) EXPECT_THAT(wire.read_rest(), EndsWith("</block||0>"));
}

TEST_F(HttpServer, UnfinishedBodiesAreBoundedInSum) {
  start({.max_body_bytes = kMiB,
         .request_timeout = 1h,
         .max_held_bytes = 20 * kMiB,
         .stall_timeout = 200ms});
  Wire small = open("GET /small");
  const std::string almost = post_head(kMiB) + std::string(kMiB - 1, 'x');
  std::vector<Wire> crowd;
  crowd.reserve(40);
  for (int i = 0; i < 40; ++i) crowd.push_back(open(almost));
  EXPECT_EQ(crowd.front().read_rest(), "");
  EXPECT_THAT(ask(almost + "x"), EndsWith("|1048576>"));
  small.send(" HTTP/1.0\r\n\r\n");
  EXPECT_THAT(small.read_rest(), EndsWith("</small||0>"));
}

TEST_F(HttpServer, RequestsPastItsMemoryWaitTheirTurnAndNoneIsLost) {
  start({.handler_threads = 4, .max_body_bytes = kMiB, .max_active = 3, .stall_timeout = 1h});
  const std::string large = fmt::format("POST /block HTTP/1.0\r\nContent-Length: {}\r\n\r\n{}",
                                        kMiB, std::string(kMiB, 'x'));
  std::vector<std::future<std::string>> answers(8);
  for (auto& each : answers) each = std::async(std::launch::async, [&] { return ask(large); });
  EXPECT_EVENTUALLY(blocked == 1);
  std::this_thread::sleep_for(200ms);
  EXPECT_EQ(blocked, 1) << "there is room for one such body";
  unblock.count_down();
  for (auto& each : answers) EXPECT_THAT(each.get(), EndsWith("|1048576>"));
}

TEST_F(HttpServer, StalledHandshakesMakeRoomAndAreCounted) {
  const auto identity = http::TlsContext::server(Authority().issue("server"));
  std::atomic<int> shed = 0;
  start({.tls = [&] { return http::TlsContext(identity); },
         .request_timeout = 1h,
         .max_sessions = 2,
         .stall_timeout = 300ms,
         .on_shed = [&](http::Shed) { ++shed; }});
  std::vector<Wire> stalled;
  while (stalled.size() < 6) stalled.push_back(open("\x16\x03"));
  EXPECT_EVENTUALLY_EQ(shed.load(), 4);
  const http::Client client(
      {.url = http::Url::parse(fmt::format("https://127.0.0.1:{}", server->port())),
       .tls = http::TlsContext::client({.verify = false})});
  EXPECT_EQ(client.send({.target = "/a"}).read_all(99), "</a||0>");
  server.reset();
}

TEST_F(HttpServer, DrainingAnswersWhatIsUnderWayAndClosesTheRest) {
  start();
  Wire idle = open("GET / HTTP/1.1\r\n\r\n");
  idle.read_through(">");
  Wire half = open("GET /half HTTP/1.1\r\n");
  Wire busy = open("GET /block HTTP/1.1\r\n\r\n");
  ASSERT_EVENTUALLY(blocked == 1);
  const std::jthread draining([&] { server->drain(0s, 1min); });
  EXPECT_EQ(idle.read_rest(), "");
  half.send("\r\n");
  EXPECT_THAT(half.read_rest(), AllOf(HasSubstr("Connection: close"), EndsWith("</half||0>")));
  unblock.count_down();
  EXPECT_THAT(busy.read_rest(), EndsWith("</block||0>"));
}

TEST(MemoryLimit, IsTheLowestOfOurCgroupAndThoseAboveIt) {
  const TempDir root;
  EXPECT_EQ(rootward::detail::memory_limit(root.path()), std::nullopt);
  root.write("proc/self/cgroup", "0::/pod/app\n");
  root.write("sys/fs/cgroup/pod/app/memory.max", "max\n");
  EXPECT_EQ(rootward::detail::memory_limit(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/pod/memory.max", "50331648\n");
  EXPECT_EQ(rootward::detail::memory_limit(root.path()), 48 * kMiB);

  root.write("proc/self/cgroup", "5:cpu:/\n4:memory:/kubepods/unseen\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_EQ(rootward::detail::memory_limit(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "67108864\n");
  EXPECT_EQ(rootward::detail::memory_limit(root.path()), 64 * kMiB);
}

TEST_F(HttpServer, ClosesItsConnectionsWhenItEndsAndRefusesATakenPort) {
  start();
  EXPECT_THROW(http::Server({}, {.address = {"127.0.0.1", server->port()}}), http::Failure);
  Wire idle = open("GET / HTTP/1.1\r\n\r\n");
  idle.read_through(">");
  const Wire reader = open(get("/endless"));
  ASSERT_EVENTUALLY(streams == 1);
  server.reset();
  EXPECT_EQ(streams, 0);
  EXPECT_EQ(idle.read_rest(), "");
}

}  // namespace
}  // namespace rootward::testing
