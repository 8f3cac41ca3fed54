// Requests that share a connection, against servers that limit, drain, stall and break it.
#include <gmock/gmock.h>

#include <future>
#include <map>

#include "rootward/http/client.hpp"
#include "tests/cluster/src/pki.hpp"
#include "tests/http/http2_wire.hpp"
#include "tests/http/outcome.hpp"
#include "tests/support/eventually.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using H2 = Http2Wire;

class Http2 : public ::testing::Test {
 protected:
  // The script is told which connection it has, from 1.
  http::Client serve(const std::function<void(H2&, int)>& script, Duration ping_after = 1h) {
    server.reset();
    connections = 0;
    server.emplace([this, script](const Wire& wire) {
      H2 peer(wire, tls);
      script(peer, ++connections);
    });
    http::Url url = http::Url::parse(server->url());
    url.tls = true;
    return http::Client(
        {.url = url, .tls = trust, .connect_timeout = 1min, .ping_after = ping_after});
  }

  http::ClientRequest shared(http::ClientRequest request = {}) {
    request.on_readable = [this] { ++wakes; };
    return request;
  }

  std::string fetch_shared(const http::Client& client, const http::ClientRequest& request = {}) {
    return outcome([&] { return client.send(shared(request)).read_all(8 * kMiB); });
  }

  // From a server that does this with each request, and then falls silent.
  std::string fetch_after(const std::function<void(H2&, std::uint32_t)>& act,
                          const http::ClientRequest& request = {}) {
    const http::Client client = serve([act](H2& peer, int) {
      peer.greet();
      while (const std::uint32_t stream = peer.await()) act(peer, stream);
    });
    return fetch_shared(client, request);
  }

  static std::string rest_of(http::ClientResponse& response) {
    return outcome([&] { return response.read_all(kMiB); });
  }

  const http::KeyPair identity = Authority().issue("server");
  const http::TlsContext tls = H2::offering_http2(identity);
  const http::TlsContext trust = http::TlsContext::client({.verify = false});
  std::atomic<int> connections = 0;
  std::atomic<int> wakes = 0;
  std::atomic<int> seen = 0;  // by a script
  std::optional<ScriptedServer> server;
};

TEST_F(Http2, OpensAnotherConnectionOnlyAtTheServersLimit) {
  const http::Client client = serve([this](H2& peer, int) {
    peer.greet(4);
    while (const auto frame = peer.next()) {
      if (frame->type == H2::kHeaders) peer.accept(frame->stream);
      if (frame->type == H2::kReset) ++seen;
    }
  });
  std::vector<std::future<http::ClientResponse>> sent(12);
  for (auto& one : sent)
    one = std::async(std::launch::async, [&] { return client.send(shared()); });
  std::vector<http::ClientResponse> open;
  open.reserve(sent.size());
  for (auto& one : sent) open.push_back(one.get());
  EXPECT_EQ(connections, 3);
  open.pop_back();
  EXPECT_EVENTUALLY(seen == 1);
  EXPECT_TRUE(client.send(shared()).is_shared());
  EXPECT_EQ(connections, 3);
}

TEST_F(Http2, IsNotUsedUnlessTheServerOffersIt) {
  const http::Server older([](const auto&) { return http::ServerResponse{.body = "hello"}; },
                           {.tls = [this] { return http::TlsContext::server(identity); }});
  const http::Client client(
      {.url = http::Url::parse(fmt::format("https://127.0.0.1:{}", older.port())), .tls = trust});
  EXPECT_EQ(fetch_shared(client), "hello");
  EXPECT_FALSE(client.send(shared()).is_shared());
}

TEST_F(Http2, AfterAGoAwayOpenStreamsGoOnAndARefusedOneMoves) {
  const http::Client client = serve([](H2& peer, int number) {
    peer.greet();
    const std::uint32_t first = peer.await();
    peer.accept(first);
    if (number == 1) {
      peer.await();
      peer.send({H2::kGoAway, 0, H2::bytes_of(first) + H2::bytes_of(0)});
    }
    peer.finish(first, std::to_string(number));
    peer.stay();
  });
  http::ClientResponse spared = client.send(shared());
  EXPECT_EQ(fetch_shared(client), "2");
  EXPECT_EQ(rest_of(spared), "1");
}

TEST_F(Http2, AConnectionThatAnswersNoPingIsGivenUp) {
  const http::Client client = serve(
      [](H2& peer, int) {
        peer.greet();
        while (const std::uint32_t stream = peer.await()) peer.accept(stream);
      },
      50ms);
  EXPECT_EQ(fetch_shared(client), "Network: the server does not answer a ping");
  const int before = connections;
  fetch_shared(client);
  EXPECT_GT(connections, before);
}

// The server sends on every stream all that flow control allows, up to 2 MiB.
TEST_F(Http2, StreamsThatAreUnreadOrAbandonedHoldUpNoOtherAndBufferLittle) {
  const http::Client client = serve([this](H2& peer, int) {
    peer.greet();
    std::size_t first_window = 0;
    std::map<std::uint32_t, std::size_t> windows{{0, 65535}};
    std::map<std::uint32_t, std::size_t> unsent;
    while (const auto frame = peer.next()) {
      const std::string& payload = frame->payload;
      if (frame->type == H2::kSettings && !payload.empty()) {
        first_window = H2::number_in(payload.substr(payload.size() - 4));
      }
      if (frame->type == H2::kWindowUpdate) windows[frame->stream] += H2::number_in(payload);
      if (frame->type == H2::kReset) unsent.erase(frame->stream);
      if (frame->type == H2::kHeaders) {
        peer.accept(frame->stream);
        windows[frame->stream] = first_window;
        unsent[frame->stream] = 2 * kMiB;
      }
      for (auto& [stream, left] : unsent) {
        while (const auto size = std::min({left, windows[stream], windows[0], kMiB / 64})) {
          for (std::size_t* count : {&left, &windows[stream], &windows[0]}) *count -= size;
          if (stream == 1) seen += static_cast<int>(size);
          peer.send({H2::kData, stream, std::string(size, 'x'), left == 0});
        }
      }
    }
  });
  http::ClientResponse unread = client.send(shared());
  for (int i = 0; i < 20; ++i) client.send(shared());
  EXPECT_EQ(fetch_shared(client).size(), 2 * kMiB);
  EXPECT_EQ(seen, 128 << 10);
  EXPECT_EQ(unread.read_all(8 * kMiB).size(), 2 * kMiB);
  EXPECT_EQ(connections, 1);
}

TEST_F(Http2, WakesItsReaderForDataAndForAStop) {
  const http::Client client = serve([](H2& peer, int) {
    peer.greet();
    const std::uint32_t first = peer.await();
    peer.accept(first);
    peer.accept(peer.await());
    peer.send({H2::kData, first, "news"});
    peer.stay();
  });
  const std::stop_source stop;
  http::ClientResponse quiet = client.send(shared({.body_timeout = 1h, .stop = stop.get_token()}));
  EXPECT_TRUE(quiet.idle_until());
  http::ClientResponse other = client.send(shared({.body_timeout = 1h}));
  ASSERT_EVENTUALLY(wakes == 1);
  EXPECT_FALSE(quiet.idle_until());
  EXPECT_EQ(quiet.read(), "news");
  EXPECT_TRUE(quiet.idle_until());

  stop.request_stop();
  EXPECT_EQ(wakes, 2);
  EXPECT_EQ(rest_of(quiet), "Stopped: stopped");
  EXPECT_TRUE(other.idle_until());
}

TEST_F(Http2, KeepsEachDeadline) {
  const auto accept = [](H2& peer, std::uint32_t stream) { peer.accept(stream); };
  EXPECT_EQ(fetch_after(accept, {.body_timeout = 50ms}),
            "Timeout: no end to the answer within 50 ms");
  EXPECT_EQ(fetch_after(accept, {.silence_timeout = 60ms}),
            "Timeout: no end to the answer within 60 ms");
  EXPECT_EQ(fetch_shared(serve([](H2& peer, int) { peer.stay(); }), {.head_timeout = 70ms}),
            "Timeout: no connection within 70 ms");

  const http::Client client = serve([](H2& peer, int) {
    peer.greet();
    peer.accept(peer.await());
    peer.stay();
  });
  client.send(shared());
  EXPECT_EQ(fetch_shared(client, {.head_timeout = 80ms}), "Timeout: no answer within 80 ms");
}

TEST_F(Http2, SkipsInterimHeadsAndTrailers) {
  const auto answer = [](H2& peer, std::uint32_t stream) {
    peer.send({H2::kHeaders, stream,
               "\x08\x03"
               "103",
               H2::kEndHeaders});
    peer.accept(stream);
    peer.send({H2::kData, stream, "body"});
    peer.send({H2::kHeaders, stream, "\x90", H2::kEndHeaders | H2::kEndStream});
  };
  EXPECT_EQ(fetch_after(answer), "body");
}

TEST_F(Http2, AnAnswerThatIsCutShortOrInvalidIsAFailure) {
  const auto reset = [](H2& peer, std::uint32_t stream) {
    peer.accept(stream);
    peer.send({H2::kReset, stream, H2::bytes_of(2)});
  };
  EXPECT_EQ(fetch_after(reset), "Network: the answer was cut short (INTERNAL_ERROR)");
  const auto long_head = [](H2& peer, std::uint32_t stream) {
    peer.send({H2::kHeaders, stream, "\x88" + std::string(9000, '\x90'), H2::kEndHeaders});
  };
  EXPECT_EQ(fetch_after(long_head), "Protocol: the answer's head is too long");
  const auto low_status = [](H2& peer, std::uint32_t stream) {
    peer.send(
        {H2::kHeaders, stream, std::string("\x08\x03") + "051", H2::kEndHeaders | H2::kEndStream});
  };
  EXPECT_EQ(fetch_after(low_status), "Protocol: the answer's status is not valid");
  const auto garbage = [](H2& peer, std::uint32_t) { peer.write(std::string(100, 'x')); };
  EXPECT_THAT(fetch_after(garbage), ::testing::StartsWith("Network"));

  const auto hang_up = [](H2& peer, int) {
    peer.greet();
    peer.accept(peer.await());
  };
  EXPECT_THAT(fetch_shared(serve(hang_up)), ::testing::StartsWith("Network"));
  const auto older = [](H2& peer, int) {
    peer.write(answer(400, "what?"));
    peer.stay();
  };
  EXPECT_EQ(fetch_shared(serve(older)), "Protocol: the answer is not valid HTTP/2");
  const auto full = [](H2& peer, int) {
    peer.greet(0);
    peer.stay();
  };
  EXPECT_EQ(fetch_shared(serve(full)), "Network: the server takes no requests");
}

}  // namespace
}  // namespace rootward::testing
