// A client's connection: a Channel whose calls block. Every wait is a poll under a Wait. Belongs to
// one thread at a time.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "channel.hpp"
#include "rootward/http/url.hpp"
#include "wait.hpp"

namespace rootward::http {

class Socket {
 public:
  Socket(const Address& address, Wait& wait);

  // A second call nests a session inside the first, which was a proxy's.
  void start_tls(const TlsContext& context, const std::string& host, Wait& wait,
                 bool offer_http2 = false);
  bool speaks_http2() const;
  std::size_t read(std::span<char> into, Wait& wait);  // 0 at the end
  void write(std::string_view bytes, Wait& wait);

  // For a caller that polls by itself. They never block, and throw Failure if the connection broke.
  Channel::Step try_read(std::span<char> into) { return checked(channel_.read(into)); }
  Channel::Step try_write(std::string_view bytes) { return checked(channel_.write(bytes)); }
  int descriptor() const { return descriptor_.get(); }

  // Whether the peer has neither closed it nor sent bytes that we did not ask for.
  bool is_reusable() const;

 private:
  Channel::Step checked(Channel::Step step) const;
  // Repeats a call of the Channel until it is done. Returns its bytes, or 0 at the stream's end.
  template <class Attempt>
  std::size_t complete(Wait& wait, const Attempt& attempt);

  Descriptor descriptor_;
  Channel channel_;
};

}  // namespace rootward::http
