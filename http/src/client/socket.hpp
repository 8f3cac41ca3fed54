// A client's byte stream, plain or TLS. Calls block, but the descriptor does not: every wait is a
// poll under a Wait. Belongs to one thread at a time.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "rootward/http/tls.hpp"
#include "rootward/http/url.hpp"
#include "wait.hpp"

struct ssl_st;

namespace rootward::http {

class Socket {
 public:
  Socket(const Address& address, Wait& wait);
  Socket(const Socket&) = delete;  // TLS points at the descriptor
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  // A second call nests a session inside the first, which was a proxy's.
  void start_tls(const TlsContext& context, const std::string& host, Wait& wait);
  std::size_t read(std::span<char> into, Wait& wait);  // 0 at the end
  void write(std::string_view bytes, Wait& wait);

  // Whether the peer has neither closed it nor sent bytes that we did not ask for.
  bool is_reusable() const;

 private:
  // After a TLS call returned `result`: waits if it is worth calling again, and is false at the
  // end.
  bool retry_tls(int result, Wait& wait);

  Descriptor descriptor_;
  ssl_st* tls_ = nullptr;
};

}  // namespace rootward::http
