// The server's side of a byte stream, plain or TLS. No call blocks. OpenSSL works on the socket
// itself, since Asio's TLS stream keeps 70 KiB of buffers for each idle connection.
// Belongs to one thread at a time.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "rootward/http/tls.hpp"

struct ssl_st;

namespace rootward::http {

class Channel {
 public:
  enum class State { Done, WantsRead, WantsWrite, Closed };

  struct Step {
    State state = State::Done;
    std::size_t bytes = 0;
  };

  explicit Channel(int socket) : socket_(socket) {}  // which stays the caller's
  Channel(const Channel&) = delete;                  // TLS points at the descriptor
  Channel& operator=(const Channel&) = delete;

  void start_tls(const TlsContext& context);  // throws Failure
  bool has_tls() const { return tls_ != nullptr; }

  Step handshake();
  Step read(std::span<char> into);
  Step write(std::string_view bytes);  // unless Done, call it again with the same bytes

 private:
  struct Free {
    void operator()(ssl_st* session) const;
  };

  Step after_tls(int result) const;

  int socket_;
  std::unique_ptr<ssl_st, Free> tls_;
};

}  // namespace rootward::http
