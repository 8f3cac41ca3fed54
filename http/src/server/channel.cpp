#include "channel.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <algorithm>
#include <limits>

#include "rootward/http/failure.hpp"
#include "tls/openssl.hpp"

namespace rootward::http {
namespace {

int clamped(std::size_t size) {
  return static_cast<int>(std::min<std::size_t>(size, std::numeric_limits<int>::max()));
}

Channel::Step after_plain(ssize_t result, Channel::State if_blocked) {
  if (result > 0) return {.bytes = static_cast<std::size_t>(result)};
  return {result < 0 && would_block() ? if_blocked : Channel::State::Closed};
}

}  // namespace

void Channel::Free::operator()(ssl_st* session) const {
  SSL_free(session);
}

void Channel::start_tls(const TlsContext& context) {
  tls_.reset(SSL_new(context.native()));
  if (!tls_) throw Failure(Failure::Type::Tls, take_tls_error());
  attach_socket(tls_.get(), &socket_);
  SSL_set_mode(tls_.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
  SSL_set_num_tickets(tls_.get(), 0);  // neither the API server nor Prometheus resumes a session
}

Channel::Step Channel::after_tls(int result) const {
  if (result > 0) return {.bytes = static_cast<std::size_t>(result)};
  const int error = SSL_get_error(tls_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return {State::WantsRead};
  return {error == SSL_ERROR_WANT_WRITE ? State::WantsWrite : State::Closed};
}

Channel::Step Channel::handshake() {
  ERR_clear_error();
  return after_tls(SSL_accept(tls_.get()));
}

Channel::Step Channel::read(std::span<char> into) {
  if (!tls_) return after_plain(::recv(socket_, into.data(), into.size(), 0), State::WantsRead);
  ERR_clear_error();
  return after_tls(SSL_read(tls_.get(), into.data(), clamped(into.size())));
}

Channel::Step Channel::write(std::string_view bytes) {
  if (!tls_) {
    return after_plain(::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL),
                       State::WantsWrite);
  }
  ERR_clear_error();
  return after_tls(SSL_write(tls_.get(), bytes.data(), clamped(bytes.size())));
}

}  // namespace rootward::http
