// The server's side of an HTTP/2 connection, frame by frame, for a ScriptedServer's script.
#pragma once

#include <openssl/ssl.h>

#include <csignal>
#include <memory>
#include <optional>

#include "rootward/http/tls.hpp"
#include "tests/http/wire.hpp"

namespace rootward::testing {

class Http2Wire {
 public:
  enum Type : std::uint8_t {
    kData = 0,
    kHeaders = 1,
    kReset = 3,
    kSettings = 4,
    kPing = 6,
    kGoAway = 7,
    kWindowUpdate = 8,
    kContinuation = 9,
  };
  static constexpr std::uint8_t kEndStream = 1;
  static constexpr std::uint8_t kEndHeaders = 4;

  struct Frame {
    Type type;
    std::uint32_t stream;
    std::string payload{};
    std::uint8_t flags = 0;
  };

  static http::TlsContext offering_http2(const http::KeyPair& identity) {
    std::signal(SIGPIPE, SIG_IGN);
    const auto tls = http::TlsContext::server(identity);
    const auto choose = [](SSL*, const unsigned char** name, unsigned char* size,
                           const unsigned char* offered, unsigned, void*) {
      *size = offered[0];
      *name = offered + 1;
      return SSL_TLSEXT_ERR_OK;
    };
    SSL_CTX_set_alpn_select_cb(tls.native(), choose, nullptr);
    return tls;
  }

  Http2Wire(const Wire& wire, const http::TlsContext& tls)
      : session_(SSL_new(tls.native()), SSL_free) {
    SSL_set_fd(session_.get(), wire.descriptor());
    SSL_set_accept_state(session_.get());
    read(24);  // the preface
  }

  static std::string bytes_of(std::size_t number, int size = 4) {
    std::string bytes;
    while (size-- > 0) bytes += static_cast<char>(number >> (8 * size));
    return bytes;
  }
  static std::uint32_t number_in(std::string_view bytes) {
    std::uint32_t number = 0;
    for (const unsigned char byte : bytes) number = number << 8U | byte;
    return number;
  }

  void write(std::string_view bytes) {
    SSL_write(session_.get(), bytes.data(), static_cast<int>(bytes.size()));
  }
  void send(const Frame& frame) {
    write(bytes_of(frame.payload.size(), 3) + bytes_of(frame.type, 1) + bytes_of(frame.flags, 1) +
          bytes_of(frame.stream) + frame.payload);
  }
  void greet(std::uint32_t most_streams = 100) {
    send({kSettings, 0, bytes_of(3, 2) + bytes_of(most_streams)});
    send({kSettings, 0, "", 1});  // acknowledges the client's
  }
  void accept(std::uint32_t stream) { send({kHeaders, stream, "\x88", kEndHeaders}); }  // a 200
  void finish(std::uint32_t stream, const std::string& body) {
    send({kData, stream, body, kEndStream});
  }

  // Empty once the client has gone.
  std::optional<Frame> next() {
    const std::string head = read(9);
    if (head.empty()) return std::nullopt;
    return Frame{static_cast<Type>(head[3]), number_in(head.substr(5)),
                 read(number_in(head.substr(0, 3))), static_cast<std::uint8_t>(head[4])};
  }
  // Skips to a frame of this type, and returns its stream. Zero once the client has gone.
  std::uint32_t await(Type type = kHeaders) {
    while (const auto frame = next()) {
      if (frame->type == type) return frame->stream;
    }
    return 0;
  }
  void stay() {
    while (next()) {
    }
  }

 private:
  std::string read(std::size_t size) {
    std::string bytes(size, '\0');
    for (std::size_t done = 0, got = 0; done < size; done += got) {
      if (SSL_read_ex(session_.get(), &bytes[done], size - done, &got) != 1) return {};
    }
    return bytes;
  }

  std::unique_ptr<SSL, void (*)(SSL*)> session_;
};

}  // namespace rootward::testing
