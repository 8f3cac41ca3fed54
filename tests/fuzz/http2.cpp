// The input is what a server sends on a connection that has two requests open.
#include "http/src/client/http2.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "tests/fuzz/targets.hpp"

namespace rootward::fuzz {
namespace {

constexpr std::size_t kPrefaceBytes = 24;
constexpr std::size_t kFrameHeadBytes = 9;
constexpr std::string_view kEmptySettings("\0\0\0\4\0\0\0\0\0", kFrameHeadBytes);

struct Listener {
  Listener() {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    require(bind(socket.get(), generic, size) == 0 && listen(socket.get(), 1) == 0 &&
                getsockname(socket.get(), generic, &size) == 0,
            "loopback can be listened on");
    port = ntohs(address.sin_port);
  }

  const http::Descriptor socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::uint16_t port = 0;
};

class Server {
 public:
  explicit Server(const Listener& listener)
      : socket_(accept4(listener.socket.get(), nullptr, nullptr, SOCK_CLOEXEC)) {}

  void write(std::string_view bytes) const {
    send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }
  void finish() const { shutdown(socket_.get(), SHUT_WR); }

  void await_requests(std::size_t count) const {
    read(kPrefaceBytes);
    while (count > 0) {
      const std::vector<unsigned char> head = read(kFrameHeadBytes);
      read(head[1] * 256U + head[2]);
      if (head[3] == NGHTTP2_HEADERS) --count;
    }
  }

 private:
  std::vector<unsigned char> read(std::size_t size) const {
    std::vector<unsigned char> bytes(size);
    for (std::size_t at = 0; at < size;) {
      const ssize_t got = recv(socket_.get(), bytes.data() + at, size - at, 0);
      if (got < 0 && errno == EINTR) continue;  // libFuzzer's timer
      require(got > 0, "the client sends whole frames");
      at += got;
    }
    return bytes;
  }

  const http::Descriptor socket_;
};

// Returns how much of a body came.
std::size_t read_answer(http::Http2Stream& stream) {
  std::size_t bytes = 0;
  try {
    stream.await_head();
    require(stream.status() >= 200 && stream.status() <= 999, "an answer has a final status");
    while (const std::size_t more = stream.read().size()) bytes += more;
  } catch (const http::Failure& failure) {
    require(failure.type() != http::Failure::Type::Timeout, "no stream outlasts its connection");
  }
  return bytes;
}

}  // namespace

void http2(std::string_view input) {
  static const Listener listener;
  require(http::nghttp2() != nullptr, "libnghttp2 is installed");
  http::Wait wait({});
  wait.allow(std::chrono::seconds(30), "connection");
  auto socket = std::make_unique<http::Socket>(http::Address{"127.0.0.1", listener.port}, wait);
  const Server server(listener);
  server.write(kEmptySettings);
  const auto connection =
      std::make_shared<http::Http2Connection>(std::move(socket), std::chrono::minutes(1), wait);

  const http::Headers fields{
      {":method", "GET"}, {":scheme", "https"}, {":authority", "server"}, {":path", "/"}};
  const http::ClientRequest request{.on_readable = [] {}};
  std::array streams{connection->open(fields, request), connection->open(fields, request)};
  server.await_requests(streams.size());
  if (input.size() % 4 == 0) streams[1].reset();  // its frames may cross our reset
  server.write(input);
  server.finish();

  std::size_t bytes = 0;
  for (const auto& stream : streams) bytes += stream ? read_answer(*stream) : 0;
  require(bytes <= input.size(), "no byte is delivered twice");
}

}  // namespace rootward::fuzz
