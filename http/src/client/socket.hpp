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
  void start_tls(const TlsContext& context, const std::string& host, Wait& wait);
  std::size_t read(std::span<char> into, Wait& wait);  // 0 at the end
  void write(std::string_view bytes, Wait& wait);

  // Whether the peer has neither closed it nor sent bytes that we did not ask for.
  bool is_reusable() const;

 private:
  // Repeats a call of the Channel until it is done. Returns its bytes, or 0 at the stream's end.
  template <class Attempt>
  std::size_t complete(Wait& wait, const Attempt& attempt);

  Descriptor descriptor_;
  Channel channel_;
};

}  // namespace rootward::http
