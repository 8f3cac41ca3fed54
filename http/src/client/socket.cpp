#include "socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <fmt/core.h>
#include <atomic>
#include <thread>

#include "rootward/http/failure.hpp"

namespace rootward::http {
namespace {

struct Lookup {
  Descriptor done{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};  // readable once run() has ended
  addrinfo* found = nullptr;
  std::atomic<int> result = 0;

  ~Lookup() {
    if (found != nullptr) freeaddrinfo(found);
  }

  void run(const Address& address) {
    addrinfo hints{};
    hints.ai_socktype = SOCK_STREAM;
    result =
        getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
    eventfd_write(done.get(), 1);
  }
};

std::shared_ptr<Lookup> look_up(const Address& address, Wait& wait) {
  auto lookup = std::make_shared<Lookup>();
  if (lookup->done.get() < 0) fail_with_errno("cannot make an event descriptor", errno);
  if (address.is_ip()) {
    lookup->run(address);
  } else {
    // getaddrinfo has no deadline and cannot be interrupted, so this is the one thread that we may
    // leave behind. It touches only what it owns.
    std::thread resolver([lookup, address] { lookup->run(address); });
    try {
      wait.until_ready(lookup->done.get(), POLLIN);
    } catch (const Failure&) {
      resolver.detach();
      throw;
    }
    resolver.join();
  }
  if (lookup->result != 0) {
    throw Failure(Failure::Type::Network,
                  fmt::format("cannot look up {}: {}", address.host, gai_strerror(lookup->result)));
  }
  return lookup;
}

void set_option(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

Descriptor connect_to(const addrinfo& peer, Wait& wait) {
  Descriptor socket(::socket(peer.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (socket.get() < 0) fail_with_errno("cannot open a socket", errno);
  set_option(socket.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  // Keeps a quiet watch alive through NAT, and finds a vanished peer in a minute.
  set_option(socket.get(), SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket.get(), IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set_option(socket.get(), IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set_option(socket.get(), IPPROTO_TCP, TCP_KEEPCNT, 3);

  int error = ::connect(socket.get(), peer.ai_addr, peer.ai_addrlen) == 0 ? 0 : errno;
  if (error == EINPROGRESS) {
    wait.until_ready(socket.get(), POLLOUT);
    socklen_t size = sizeof error;
    getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  }
  if (error != 0) fail_with_errno("cannot connect", error);
  return socket;
}

Descriptor connect_to_any(const Address& address, Wait& wait) {
  const auto lookup = look_up(address, wait);
  for (const addrinfo* peer = lookup->found;; peer = peer->ai_next) {
    const bool last = peer->ai_next == nullptr;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(wait.left());
    try {
      // An address that swallows packets must leave time for the others.
      if (!last) wait.allow(left / 2, "connection");
      return connect_to(*peer, wait);
    } catch (const Failure& failure) {
      if (last || failure.type() == Failure::Type::Stopped) throw;
    }
    wait.allow(left / 2 + std::chrono::ceil<std::chrono::milliseconds>(wait.left()), "connection");
  }
}

[[noreturn]] void fail_tls(const SSL* session) {
  std::string message = "TLS failed: " + take_tls_error();
  const long verified = SSL_get_verify_result(session);
  if (verified != X509_V_OK && SSL_get_verify_mode(session) != SSL_VERIFY_NONE) {
    message =
        fmt::format("its certificate is not trusted: {}", X509_verify_cert_error_string(verified));
  }
  throw Failure(Failure::Type::Tls, message);
}

}  // namespace

Socket::Socket(const Address& address, Wait& wait)
    : descriptor_(connect_to_any(address, wait)), channel_(descriptor_.get()) {}

Channel::Step Socket::checked(Channel::Step step) const {
  if (step.error == Channel::kTlsError) fail_tls(channel_.tls());
  if (step.error != 0) fail_with_errno("the connection broke", step.error);
  return step;
}

template <class Attempt>
std::size_t Socket::complete(Wait& wait, const Attempt& attempt) {
  wait.check_stop();  // a peer that never pauses would otherwise keep us from stopping
  while (true) {
    const auto [state, bytes, error] = checked(attempt());
    if (state == Channel::State::Done || state == Channel::State::Closed) return bytes;
    wait.until_ready(descriptor_.get(), state == Channel::State::WantsRead ? POLLIN : POLLOUT);
  }
}

void Socket::start_tls(const TlsContext& context, const std::string& host, Wait& wait,
                       bool offer_http2) {
  // A final dot tells DNS that the name is whole. Certificates and SNI spell it without.
  const std::string server_name =
      host.size() > 1 && host.ends_with('.') ? host.substr(0, host.size() - 1) : host;
  channel_.start_tls(context, Channel::Side::Client);
  X509_VERIFY_PARAM* checks = SSL_get0_param(channel_.tls());
  X509_VERIFY_PARAM_set_hostflags(
      checks, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const bool named =
      Address{server_name}.is_ip()
          ? X509_VERIFY_PARAM_set1_ip_asc(checks, server_name.c_str()) == 1
          : X509_VERIFY_PARAM_set1_host(checks, server_name.data(), server_name.size()) == 1 &&
                SSL_ctrl(channel_.tls(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                         const_cast<char*>(server_name.c_str())) == 1;
  if (!named) throw bad_setting("the TLS server name cannot be used");
  constexpr unsigned char kProtocols[] = "\x02h2\x08http/1.1";
  if (offer_http2) SSL_set_alpn_protos(channel_.tls(), kProtocols, sizeof kProtocols - 1);

  if (complete(wait, [&] { return channel_.handshake(); }) == 0) {
    throw Hangup("the connection closed during the TLS handshake");
  }
}

bool Socket::speaks_http2() const {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(channel_.tls(), &name, &size);
  return std::string_view(reinterpret_cast<const char*>(name), size) == "h2";
}

std::size_t Socket::read(std::span<char> into, Wait& wait) {
  return complete(wait, [&] { return channel_.read(into); });
}

void Socket::write(std::string_view bytes, Wait& wait) {
  while (!bytes.empty()) {
    const std::size_t sent = complete(wait, [&] { return channel_.write(bytes); });
    if (sent == 0) fail_with_errno("the connection broke", EPIPE);
    bytes.remove_prefix(sent);
  }
}

bool Socket::is_reusable() const {
  pollfd watched{descriptor_.get(), POLLIN, 0};
  return ::poll(&watched, 1, 0) == 0 &&
         (channel_.tls() == nullptr || SSL_has_pending(channel_.tls()) == 0);
}

}  // namespace rootward::http
