// A byte stream over a socket, plain or TLS, for the client and the server. No call blocks. OpenSSL
// works on the socket itself, since Asio's TLS stream keeps 70 KiB of buffers for each idle
// connection. Belongs to one thread at a time.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "rootward/http/tls.hpp"

struct ssl_st;

namespace rootward::http {

class Channel {
 public:
  enum class Side { Client, Server };
  enum class State { Done, WantsRead, WantsWrite, Closed };

  struct Step {
    State state = State::Done;
    std::size_t bytes = 0;
    int error = 0;  // why it closed: an errno, kTlsError, or 0 for an orderly end
  };
  static constexpr int kTlsError = -1;  // take_tls_error() has the reason

  explicit Channel(int socket) : socket_(socket) {}  // which stays the caller's
  Channel(const Channel&) = delete;                  // TLS points at the descriptor
  Channel& operator=(const Channel&) = delete;

  // A second call nests a session inside the first, which was a proxy's. Throws Failure.
  void start_tls(const TlsContext& context, Side side);
  ssl_st* tls() const { return tls_.get(); }  // null before start_tls()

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
