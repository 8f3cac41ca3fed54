#include "channel.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <algorithm>
#include <limits>

#include "rootward/http/failure.hpp"

namespace rootward::http {
namespace {

int clamped(std::size_t size) {
  return static_cast<int>(std::min<std::size_t>(size, std::numeric_limits<int>::max()));
}

bool would_block() {
  return errno == EAGAIN || errno == EINTR;
}

Channel::Step after_plain(ssize_t result, Channel::State if_blocked) {
  if (result > 0) return {.bytes = static_cast<std::size_t>(result)};
  if (result < 0 && would_block()) return {if_blocked};
  return {.state = Channel::State::Closed, .error = result < 0 ? errno : 0};
}

int send_for_tls(BIO* bio, const char* bytes, int size) {
  BIO_clear_retry_flags(bio);
  const int socket = *static_cast<const int*>(BIO_get_data(bio));
  const auto sent = ::send(socket, bytes, static_cast<std::size_t>(size), MSG_NOSIGNAL);
  if (sent < 0 && would_block()) BIO_set_retry_write(bio);
  return static_cast<int>(sent);
}

// OpenSSL's own socket BIO calls write(), whose SIGPIPE would end a program that links us.
const BIO_METHOD* writer_without_signals() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "rootward");
    BIO_meth_set_write(made, send_for_tls);
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) -> long {
      return command == BIO_CTRL_FLUSH ? 1 : 0;
    });
    return made;
  }();
  return method;
}

}  // namespace

void Channel::Free::operator()(ssl_st* session) const {
  SSL_free(session);
}

void Channel::start_tls(const TlsContext& context, Side side) {
  std::unique_ptr<SSL, Free> session(SSL_new(context.native()));
  BIO* writer = session ? BIO_new(tls_ ? BIO_f_ssl() : writer_without_signals()) : nullptr;
  if (writer == nullptr) throw Failure(Failure::Type::Tls, take_tls_error());
  if (tls_) {
    BIO_ctrl(writer, BIO_C_SET_SSL, BIO_CLOSE, tls_.release());  // the new session owns the old
    SSL_set_bio(session.get(), writer, writer);
  } else {
    BIO_set_data(writer, &socket_);
    BIO_set_init(writer, 1);
    SSL_set_bio(session.get(), BIO_new_socket(socket_, BIO_NOCLOSE), writer);
  }
  tls_ = std::move(session);
  if (side == Side::Client) return SSL_set_connect_state(tls_.get());
  SSL_set_accept_state(tls_.get());
  SSL_set_mode(tls_.get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  SSL_set_num_tickets(tls_.get(), 0);  // neither the API server nor Prometheus resumes a session
}

Channel::Step Channel::after_tls(int result) const {
  if (result > 0) return {.bytes = static_cast<std::size_t>(result)};
  const int system_error = errno;
  const int error = SSL_get_error(tls_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return {State::WantsRead};
  if (error == SSL_ERROR_WANT_WRITE) return {State::WantsWrite};
  if (error == SSL_ERROR_ZERO_RETURN) return {State::Closed};
  if (error != SSL_ERROR_SYSCALL) return {.state = State::Closed, .error = kTlsError};
  ERR_clear_error();
  return {.state = State::Closed, .error = system_error};
}

Channel::Step Channel::handshake() {
  ERR_clear_error();
  return after_tls(SSL_do_handshake(tls_.get()));
}

Channel::Step Channel::read(std::span<char> into) {
  if (!tls_) return after_plain(::recv(socket_, into.data(), into.size(), 0), State::WantsRead);
  if (ERR_peek_error() != 0) ERR_clear_error();  // which is slow even with nothing to clear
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
