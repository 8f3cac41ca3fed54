#include "rootward/http/client.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "rootward/http/failure.hpp"
#include "tests/cluster/src/pki.hpp"
#include "tests/http/outcome.hpp"
#include "tests/http/wire.hpp"
#include "tests/support/eventually.hpp"

namespace {
using Steady = std::chrono::steady_clock;
thread_local Steady::duration time_skipped{};
}  // namespace

Steady::time_point real_now() asm("__real__ZNSt6chrono3_V212steady_clock3nowEv");
Steady::time_point later_now() asm("__wrap__ZNSt6chrono3_V212steady_clock3nowEv");
Steady::time_point later_now() {
  return real_now() + time_skipped;
}

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string fetch(const http::Client& client, const http::ClientRequest& request = {}) {
  return outcome([&] { return client.send(request).read_all(kMiB); });
}

http::Client client_of(const ScriptedServer& server) {
  return http::Client({.url = http::Url::parse(server.url())});
}

// From a server that sends `bytes`, and then hangs up or falls silent.
std::string fetch_from(const std::string& bytes, const http::ClientRequest& request = {},
                       bool stay = false) {
  const ScriptedServer server([&](Wire& wire) {
    wire.read_through();
    wire.send(bytes);
    if (stay) wire.read_rest();
  });
  return fetch(client_of(server), request);
}

TEST(Url, HasOneSpelling) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"example.com", "https://example.com:443"},
      {"http://example.com/", "http://example.com:80"},
      {"https://[::1]", "https://[::1]:443"},
      {"https://[::1]:6443/k8s/c-1//", "https://[::1]:6443/k8s/c-1"},
      {"ftp://a", "BadSetting: it must start with https:// or http://"},
      {"https://me:secret@a", "BadSetting: it must not hold a user or password"},
      {"https://::1:6443", "BadSetting: an IPv6 address needs brackets, as in [::1]:8383"},
      {std::string("https://[::1\0x]", 15), "BadSetting: its IPv6 address is not valid"},
      {"https://a:65536", "BadSetting: its port must be a number up to 65535"},
      {"https://a\r\nb", "BadSetting: its host name is not valid"},
      {"https://a/b?c", "BadSetting: its path must hold no space, query or fragment"},
      {"https://:443", "BadSetting: it names no host"}};
  for (const auto& one : cases) {
    EXPECT_EQ(outcome([&] { return http::Url::parse(one.first).text(); }), one.second);
  }
}

TEST(Url, EveryByteSurvivesAQuery) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  EXPECT_EQ(http::query_value("ab=1&a=" + http::percent_encode(bytes) + "&a=2", "a"), bytes);
  EXPECT_EQ(http::percent_encode("a b/c?d&e=f%"), "a%20b%2Fc%3Fd%26e%3Df%25");
  EXPECT_EQ(http::query_value("a=1+%zz%4", "a"), "1 %zz%4");
  EXPECT_EQ(http::query_value("ab=1", "a"), std::nullopt);
}

TEST(HttpClient, SendsNothingThatCouldSplitARequest) {
  std::atomic<int> connections = 0;
  const ScriptedServer server([&](Wire&) { ++connections; });
  for (const http::ClientRequest& request :
       std::vector<http::ClientRequest>{{.target = "/a b"},
                                        {.target = "/a\r\nB: c"},
                                        {.headers = {{"A", "SECRET\r\nB: c"}}},
                                        {.headers = {{"A: SECRET", "c"}}},
                                        {.headers = {{"", "c"}}}}) {
    EXPECT_THAT(fetch(client_of(server), request),
                ::testing::AllOf(StartsWith("BadSetting"), ::testing::Not(HasSubstr("SECRET"))));
  }
  EXPECT_EQ(connections, 0);
}

TEST(HttpClient, VerifiesTheServersAuthorityAndName) {
  const Authority ours;
  const auto identity = http::TlsContext::server(ours.issue("common-name"));
  const http::Server server([](const auto&) { return http::ServerResponse{.body = "hello"}; },
                            {.tls = [&] { return http::TlsContext(identity); }});
  const http::Url url = http::Url::parse(fmt::format("https://127.0.0.1:{}", server.port()));
  const auto visit = [&](const http::ClientTlsOptions& tls, const std::string& name = {}) {
    return fetch(
        http::Client({.url = url, .tls = http::TlsContext::client(tls), .server_name = name}));
  };
  EXPECT_EQ(visit({ours.certificate_pem()}), "hello");
  EXPECT_EQ(visit({ours.certificate_pem()}, "localhost"), "hello");
  EXPECT_EQ(visit({.verify = false}), "hello");
  EXPECT_THAT(visit({Authority().certificate_pem()}),
              StartsWith("Tls: its certificate is not trusted"));
  EXPECT_THAT(visit({ours.certificate_pem()}, "common-name"), HasSubstr("hostname mismatch"));
  EXPECT_THAT(visit({ours.certificate_pem()}, "127.0.0.2"), HasSubstr("IP address mismatch"));
}

TEST(HttpClient, GivesUpOnAHandshakeThatNeverEnds) {
  const ScriptedServer server([](Wire& wire) { wire.read_rest(); });
  http::Url url = http::Url::parse(server.url());
  url.tls = true;
  EXPECT_EQ(fetch(http::Client({.url = url,
                                .tls = http::TlsContext::client({.verify = false}),
                                .connect_timeout = 50ms})),
            "Timeout: no connection within 50 ms");
}

TEST(HttpClient, ReusesAConnectionOnlyOnceItsAnswerIsReadAndWithinAMinute) {
  std::atomic<int> connections = 0;
  const ScriptedServer server([&](Wire& wire) {
    const std::string number = std::to_string(++connections);
    while (!wire.read_through().empty()) wire.send(answer(200, number));
  });
  const http::Client client = client_of(server);
  EXPECT_EQ(fetch(client), "1");
  EXPECT_EQ(fetch(client), "1");
  EXPECT_EQ(client.send({}).status(), 200);
  EXPECT_EQ(fetch(client), "2");

  // The API server closes one after 90 s idle. Its age does not count.
  for (int i = 0; i < 3; ++i) {
    time_skipped += 40s;
    EXPECT_EQ(fetch(client), "2");
  }
  time_skipped += 61s;
  EXPECT_EQ(fetch(client), "3");
  time_skipped = {};
}

TEST(HttpClient, ReplaysAReadOnAStaleConnectionButNeverAWrite) {
  std::atomic<int> writes = 0;
  const ScriptedServer server([&](Wire& wire) {
    wire.read_through();
    wire.send(answer(200, "fresh"));
    if (wire.read_through().starts_with("POST")) ++writes;
  });
  const http::Client client = client_of(server);
  EXPECT_EQ(fetch(client), "fresh");
  EXPECT_EQ(fetch(client), "fresh");
  EXPECT_THAT(fetch(client, {.method = "POST"}), StartsWith("Network"));
  EXPECT_EQ(writes, 1);
}

TEST(HttpClient, DoesNotWriteToAConnectionThatWasClosedWhileIdle) {
  std::atomic<bool> closed = false;
  const ScriptedServer server([&](Wire& wire) {
    wire.read_through();
    wire.send(answer(200, "fresh"));
    wire.hang_up();
    closed = true;
  });
  const http::Client client = client_of(server);
  EXPECT_EQ(fetch(client), "fresh");
  ASSERT_EVENTUALLY(closed);
  EXPECT_EQ(fetch(client, {.method = "POST"}), "fresh");
}

TEST(HttpClient, HearsARefusalThatInterruptsItsBody) {
  const http::Server server([](const auto&) { return http::ServerResponse(); }, {});
  const http::Client client(
      {.url = http::Url::parse(fmt::format("http://127.0.0.1:{}", server.port()))});
  EXPECT_EQ(client.send({.method = "POST", .body = std::string(32 * kMiB, 'x')}).status(), 413);
}

TEST(HttpClient, EachWaitHasADeadline) {
  EXPECT_EQ(fetch_from("HTTP/1.1 2", {.head_timeout = 500ms}, true),
            "Timeout: no answer within 500 ms");
  EXPECT_EQ(fetch_from(kChunkedHead, {.body_timeout = 50ms}, true),
            "Timeout: no end to the answer within 50 ms");
  EXPECT_EQ(fetch_from(kChunkedHead + chunk("a"), {.silence_timeout = 40ms}, true),
            "Timeout: no end to the answer within 40 ms");
}

TEST(HttpClient, ADripDoesNotExtendTheDeadline) {
  const ScriptedServer server([](Wire& wire) {
    wire.send(kChunkedHead);
    while (wire.send(chunk("a"))) std::this_thread::sleep_for(10ms);
  });
  EXPECT_EQ(fetch(client_of(server), {.body_timeout = 200ms, .silence_timeout = 30s}),
            "Timeout: no end to the answer within 200 ms");
}

TEST(HttpClient, AStopEndsAnyWait) {
  for (const std::string& sent : {std::string(), kChunkedHead}) {
    std::stop_source stop;
    const ScriptedServer server([&](Wire& wire) {
      wire.read_through();
      wire.send(sent);
      stop.request_stop();
      wire.read_rest();
    });
    EXPECT_EQ(fetch(client_of(server),
                    {.head_timeout = 1h, .body_timeout = 1h, .stop = stop.get_token()}),
              "Stopped: stopped");
  }
}

TEST(HttpClient, ReadsEachFraming) {
  EXPECT_EQ(fetch_from(kChunkedHead + "2;x=y\r\nhe\r\n" + chunk("llo") + "0\r\nTrailer: 1\r\n\r\n"),
            "hello");
  EXPECT_EQ(fetch_from("HTTP/1.0 200 OK\r\n\r\nhello"), "hello");
  EXPECT_EQ(fetch_from("HTTP/1.1 100 Continue\r\n\r\n" + answer(200, "hello")), "hello");
  EXPECT_EQ(fetch_from("HTTP/1.1 204 No Content\r\n\r\n", {}, true), "");
}

TEST(HttpClient, RefusesWhatIsNotHttpOrPassesALimit) {
  const std::string endless(257 << 10, 'a');
  std::string interim;
  for (int i = 0; i < 8; ++i) interim += "HTTP/1.1 102 Processing\r\n\r\n";
  for (const std::string& bytes :
       {std::string("SSH-2.0-OpenSSH\r\n\r\n"), "HTTP/1.1 200 OK\r\nA: " + endless,
        kChunkedHead + "1;" + endless, kChunkedHead + "zz\r\n", interim}) {
    EXPECT_THAT(fetch_from(bytes, {}, true), StartsWith("Protocol")) << bytes.substr(0, 60);
  }
  EXPECT_EQ(fetch_from(answer(200, std::string(kMiB, 'a'))).size(), kMiB);
  EXPECT_THAT(fetch_from(answer(200, std::string(kMiB + 1, 'a'))),
              HasSubstr("over the limit of 1048576 bytes"));
}

TEST(HttpClient, UnpacksGzipWithinTheLimit) {
  const auto unpacked = [](const std::string& bytes) {
    return fetch_from(answer(200, bytes, "Content-Encoding: gzip\r\n"));
  };
  std::string bytes = gzipped("a", "bc", 100'000);
  EXPECT_EQ(unpacked(bytes).size(), 200'001U);
  EXPECT_THAT(unpacked(bytes.substr(0, bytes.size() - 1)), HasSubstr("gzip data is cut short"));
  bytes[bytes.size() - 5] ^= 1;
  EXPECT_THAT(unpacked(bytes), HasSubstr("gzip data is corrupt"));
  EXPECT_THAT(unpacked(gzipped("", std::string(kMiB, ' '), 16)), HasSubstr("over the limit"));
}

TEST(HttpClient, RefusesAProxysEndlessHead) {
  const ScriptedServer proxy([](Wire& wire) {
    wire.send("HTTP/1.1 200 OK\r\nA: " + std::string(33 << 10, 'a'));
    wire.read_rest();
  });
  EXPECT_THAT(fetch(http::Client({.url = http::Url::parse("https://api.cluster.test"),
                                  .tls = http::TlsContext::client({.verify = false}),
                                  .proxy = http::Proxy::parse(proxy.url()),
                                  .connect_timeout = 30s})),
              HasSubstr("its answer is not HTTP"));
}

TEST(Gzip, IsUsedOnlyIfAccepted) {
  for (const char* yes : {"gzip", "br, gzip", "gzip;q=0.5", "identity, gzip ; q=1"}) {
    EXPECT_TRUE(http::accepts_gzip(yes)) << yes;
  }
  for (const char* no : {"", "identity", "gzip;q=0", "gzip;q=0.0, br", "notgzip"}) {
    EXPECT_FALSE(http::accepts_gzip(no)) << no;
  }
}

}  // namespace
}  // namespace rootward::testing
