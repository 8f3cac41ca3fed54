// Proxies. Ours resolves nothing: whatever it is asked for, it connects to one port on loopback.
#include <arpa/inet.h>
#include <fmt/core.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "kube/src/config/config.hpp"
#include "rootward/kube/watch.hpp"
#include "tests/kube/credentials_fixture.hpp"
#include "tests/ownerref/variables.hpp"

namespace rootward::testing {
namespace {

constexpr const char* kPassword = "p@ss:w/rd+s3cr3t";
constexpr const char* kLogin = "me:p%40ss%3Aw%2Frd+s3cr3t@";
constexpr const char* kServer = "https://api.cluster.test:6443";

class Stream {
 public:
  explicit Stream(int socket) : socket_(socket) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() {
    SSL_free(tls_);
    ::close(socket_);
  }

  void accept_tls(const http::TlsContext& context) {
    tls_ = SSL_new(context.native());
    SSL_set_fd(tls_, socket_);
    SSL_set_accept_state(tls_);
  }

  // Up to `size` bytes. Throws at the end.
  std::string read(int size) {
    std::string bytes(size, '\0');
    const auto got =
        tls_ != nullptr ? SSL_read(tls_, bytes.data(), size) : ::read(socket_, bytes.data(), size);
    if (got <= 0) throw std::runtime_error("closed");
    return bytes.substr(0, got);
  }

  void write(std::string_view bytes) {
    const auto sent = tls_ != nullptr
                          ? SSL_write(tls_, bytes.data(), static_cast<int>(bytes.size()))
                          : ::write(socket_, bytes.data(), bytes.size());
    if (sent <= 0) throw std::runtime_error("closed");
  }

  int socket() const { return socket_; }

 private:
  int socket_;
  SSL* tls_ = nullptr;
};

// Lets in only the user "me" with kPassword.
class LoopbackProxy {
 public:
  explicit LoopbackProxy(std::string scheme, std::uint16_t upstream = api_port())
      : scheme_(std::move(scheme)), upstream_(upstream) {
    std::signal(SIGPIPE, SIG_IGN);
    if (!on_loopback(::bind, listener_, port_) || ::listen(listener_.socket(), 64) != 0) {
      throw std::runtime_error("cannot listen");
    }
    acceptor_ = std::jthread([this](const std::stop_token& stop) {
      std::vector<std::jthread> connections;
      for (pollfd watched{listener_.socket(), POLLIN, 0}; !stop.stop_requested();) {
        if (::poll(&watched, 1, 20) != 1) continue;
        const int socket = ::accept4(watched.fd, nullptr, nullptr, SOCK_CLOEXEC);
        connections.emplace_back([this, socket, stop] { serve(socket, stop); });
      }
    });
  }

  std::string url(const std::string& login = kLogin) const {
    return fmt::format("{}://{}127.0.0.1:{}", scheme_, login, port_);
  }

  // What it was last asked for, and forgets.
  std::string take_target() {
    const std::lock_guard lock(mutex_);
    return std::exchange(target_, "");
  }

 private:
  static int new_socket() { return ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }

  static bool on_loopback(int (*call)(int, const sockaddr*, socklen_t), const Stream& stream,
                          std::uint16_t port) {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    return call(stream.socket(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  }

  void note(std::string target) {
    const std::lock_guard lock(mutex_);
    target_ = std::move(target);
  }

  bool greet_http(Stream& client, Stream& server) {
    std::string head;
    while (!head.ends_with("\r\n\r\n")) head += client.read(1);
    if (!detail::contains(head, fmt::format("Proxy-Authorization: Basic {}\r",
                                            base64_encode(fmt::format("me:{}", kPassword))))) {
      client.write("HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n");
      return false;
    }
    note(std::string(detail::split(head, ' ').at(1)));
    if (head.starts_with("CONNECT ")) {
      client.write("HTTP/1.0 200 Connection established\r\nVia: test\r\n\r\n");
    } else {
      server.write(head);
    }
    return true;
  }

  bool greet_socks(Stream& client) {
    const bool offered = detail::contains(client.read(16).substr(2), "\2");
    client.write(offered ? "\5\2" : "\5\xff");
    const bool known = client.read(600).ends_with(fmt::format("\2me\x10{}", kPassword));
    client.write(std::string{'\1', known ? '\0' : '\1'});
    const std::string request = client.read(600);
    const auto byte = [&](std::size_t back) {
      return static_cast<unsigned char>(request.at(request.size() - back));
    };
    note(fmt::format("{}:{}",
                     request.at(3) == '\3' ? request.substr(5, request.at(4)) : "an address",
                     byte(2) * 256 + byte(1)));
    client.write(std::string_view("\5\0\0\1\0\0\0\0\0\0", 10));
    return known;
  }

  void serve(int socket, const std::stop_token& stop) try {
    Stream client(socket);
    const std::stop_callback hang_up(stop, [socket] { ::shutdown(socket, SHUT_RDWR); });
    Stream server(new_socket());
    if (scheme_ == "https") client.accept_tls(http::TlsContext::server(world().serving));
    if (!on_loopback(::connect, server, upstream_)) return;
    if (!(scheme_ == "socks5" ? greet_socks(client) : greet_http(client, server))) return;
    std::array<pollfd, 2> watched{{{socket, POLLIN, 0}, {server.socket(), POLLIN, 0}}};
    while (::poll(watched.data(), watched.size(), -1) > 0) {
      if (watched[0].revents != 0) server.write(client.read(1 << 16));
      if (watched[1].revents != 0) client.write(server.read(1 << 16));
    }
  } catch (const std::exception&) {
    return;  // one side hung up
  }

  const std::string scheme_;
  const std::uint16_t upstream_;
  const std::uint16_t port_ = free_port();
  Stream listener_{new_socket()};
  std::mutex mutex_;
  std::string target_;
  std::jthread acceptor_;
};

class Proxy : public CredentialsTest {
 protected:
  static Json through(const std::string& proxy, const std::string& server = kServer) {
    return {{"server", server},
            {"certificate-authority-data", base64_encode(world().ca + world().root)},
            {"tls-server-name", "127.0.0.1"},
            {"proxy-url", proxy}};
  }
};

TEST_F(Proxy, OfEachSchemeIsAskedForTheServerByName) {
  for (const char* scheme : {"http", "https", "socks5"}) {
    SCOPED_TRACE(scheme);
    LoopbackProxy proxy(scheme);
    expect_user(ada.user(), kubeconfig(as_ada, through(proxy.url())));
    proxy.take_target();

    // Large bodies both ways, on a connection that is kept.
    const Client client = connect({{"token", world().cluster.token()}}, through(proxy.url()));
    Json large = named(kinds::kConfigMap, scheme);
    large.set({"data", "text"}, std::string(900000, 'x'));
    EXPECT_TRUE(client.create(large)["data"] == large["data"]);
    EXPECT_EQ(proxy.take_target(), "api.cluster.test:6443");
    EXPECT_EQ(who_am_i(client), "admin");
    EXPECT_EQ(proxy.take_target(), "");
  }
}

TEST_F(Proxy, OfEachSchemeCarriesSharedWatchesInOneTunnel) {
  for (const char* scheme : {"http", "https", "socks5"}) {
    SCOPED_TRACE(scheme);
    LoopbackProxy proxy(scheme);
    const Client client = connect({{"token", world().cluster.token()}}, through(proxy.url()));
    std::atomic<int> open = 0;
    const auto watch = [&] {
      return Watch(client, {"v1", "Secret"}, {.watching = [&] { ++open; }}, {.shared = true});
    };
    const Watch first = watch();
    ASSERT_EVENTUALLY(open == 1);
    proxy.take_target();
    const Watch second = watch();
    ASSERT_EVENTUALLY(open == 2);
    EXPECT_EQ(proxy.take_target(), "");
  }
}

TEST_F(Proxy, ThatFailsIsNamedWithoutItsPassword) {
  const auto refuses = [&](const std::string& words, const Json& cluster) {
    EXPECT_THAT(expect_refusal(words, kubeconfig(as_ada, cluster)).err, Not(HasSubstr("s3cr3t")));
  };
  for (const char* scheme : {"http", "https", "socks5"}) {
    const LoopbackProxy proxy(scheme);
    for (const char* login : {"", "me:s3cr3t@", "me:s3/cr3t@s3cr3t@"}) {
      refuses("the proxy " + proxy.url("") + ": it refuses us. Check the user and password",
              through(proxy.url(login)));
    }
  }
  const std::string closed = fmt::format("127.0.0.1:{}", free_port());
  refuses("the proxy http://" + closed + ": cannot connect",
          through(fmt::format("http://{}{}", kLogin, closed)));
  const Gateway no_proxy({});
  refuses("it answered HTTP 400", through(no_proxy.url));
  const LoopbackProxy distrusted("https");
  refuses(distrusted.url("") + ": its certificate is not trusted",
          through(distrusted.url()).set("certificate-authority-data", base64_encode(world().ca)));
  expect_refusal("HTTPS_PROXY is not a usable proxy", kubeconfig(as_ada, through("")),
                 {{"HTTPS_PROXY", "socks4://127.0.0.1:1"}});
}

TEST_F(Proxy, GetsWholeUrlsForAPlainServer) {
  Gateway gateway({}, "http://api.cluster.test:8001");
  const auto port = static_cast<std::uint16_t>(
      std::stoi(gateway.url.substr(std::string_view("http://127.0.0.1:").size())));
  LoopbackProxy proxy("http", port);
  expect_refusal("system:anonymous",
                 kubeconfig(as_ada, {{"server", "http://api.cluster.test:8001"}}),
                 {{"http_proxy", proxy.url()}});
  EXPECT_THAT(proxy.take_target(), ::testing::StartsWith("http://api.cluster.test:8001/api"));

  // Only a server that is not on loopback is asked to compress.
  EXPECT_EQ(gateway.header("Accept-Encoding"), "gzip");
  const Json plain{{"server", "http://api.cluster.test:8001"}, {"disable-compression", true}};
  expect_refusal("system:anonymous", kubeconfig(as_ada, plain), {{"http_proxy", proxy.url()}});
  EXPECT_EQ(gateway.header("Accept-Encoding"), "");
}

TEST_F(Proxy, ComesFromTheEnvironmentUnlessTheKubeconfigNamesOneOrTheServerIsOnLoopback) {
  LoopbackProxy ours("http");
  LoopbackProxy theirs("http");
  for (const char* name : {"HTTPS_PROXY", "https_proxy"}) {
    expect_user(ada.user(), kubeconfig(as_ada, through("")),
                {{name, theirs.url()}, {"NO_PROXY", "other.test"}});
    EXPECT_EQ(theirs.take_target(), "api.cluster.test:6443");
  }
  const Environment env{{"HTTPS_PROXY", theirs.url()}};
  expect_user(ada.user(), kubeconfig(as_ada), env);
  expect_user(ada.user(), kubeconfig(as_ada, through(ours.url())), env);
  EXPECT_EQ(theirs.take_target(), "");
  expect_user(ada.user(), kubeconfig(as_ada, through(ours.url(), world().cluster.server())),
              {{"NO_PROXY", "*"}});
  EXPECT_EQ("https://" + ours.take_target(), world().cluster.server());
}

// Only the decision is made: nothing is resolved or dialled.
TEST_F(Proxy, NoProxyIsReadAsGoReadsIt) {
  struct Case {
    const char* server;
    const char* no_proxy;
    bool direct;
  };
  const std::vector<Case> cases{{"api.cluster.test", "", false},
                                {"api.cluster.test", "*", true},
                                {"api.cluster.test", "cluster.test", true},
                                {"cluster.test", "cluster.test", true},
                                {"mycluster.test", "cluster.test", false},
                                {"api.cluster.test", ".cluster.test", true},
                                {"cluster.test", ".cluster.test", false},
                                {"api.cluster.test", "*.cluster.test", true},
                                {"API.cluster.test", ",other.test , api.CLUSTER.test,", true},
                                {"api.cluster.test:6443", "cluster.test:6443", true},
                                {"api.cluster.test", "cluster.test:6443", false},
                                {"api.cluster.test", "cluster.test:443", true},
                                {"api.cluster.test", "0.0.0.0/0", false},
                                {"192.0.2.130", "192.0.2.130", true},
                                {"192.0.2.130", "2.130", false},
                                {"192.0.2.130", "192.0.2.130:80", false},
                                {"192.0.2.130", "192.0.2.128/25", true},
                                {"192.0.2.127", "192.0.2.128/25", false},
                                {"192.0.2.130", "192.0.2.130/33,192.0.2.130/,::/0", false},
                                {"[2001:db8::1]", "2001:db8:0::1", true},
                                {"[2001:db8::1]:6443", "[2001:db8::1]:6443", true},
                                {"[2001:db8::1]", "2001:db8::/32", true},
                                {"[2001:db8::1]", "2001:db8:1::/48", false},
                                {"localhost", "", true},
                                {"127.9.9.9", "", true},
                                {"[::1]", "", true}};
  for (const auto& [server, no_proxy, direct] : cases) {
    const Variables variables({{"HTTPS_PROXY", "127.0.0.1:1"}, {"no_proxy", no_proxy}});
    const auto path =
        folder.write("config", kubeconfig({}, {{"server", fmt::format("https://{}", server)}}));
    EXPECT_EQ(!detail::find_config({.kubeconfig = path}).proxy, direct)
        << server << " with " << no_proxy;
  }
}

TEST_F(Proxy, NoSecretReachesTheSidecarsDebugLog) {
  const LoopbackProxy proxy("http");
  const std::string key = folder.write("key", world().serving.key_pem);
  const Json user{{"tokenFile", folder.write("token", ada.token())},
                  {"client-certificate-data", base64_encode(world().serving.certificate_pem)},
                  {"client-key", key}};
  const Process sidecar(
      {built_program("rootward"), "sidecar", "--log-level=debug", "--metrics-bind-address=0",
       "--health-probe-bind-address=0", "--kubeconfig",
       folder.write("config", kubeconfig(user, through(proxy.url())))},
      {.merge_output = true});
  ASSERT_EVENTUALLY(detail::contains(sidecar.out(), "may not list")) << sidecar.out();
  folder.write("key", world().serving.key_pem.substr(0, 100));
  ASSERT_EVENTUALLY(detail::contains(sidecar.out(), "keeping the credentials")) << sidecar.out();
  EXPECT_EQ(sidecar.terminate(), 0);
  for (const std::string& secret :
       {std::string("s3cr3t"), base64_encode(fmt::format("me:{}", kPassword)),
        ada.token().substr(60, 20), world().serving.key_pem.substr(40, 20)}) {
    EXPECT_THAT(sidecar.out(), Not(HasSubstr(secret)));
  }
}

}  // namespace
}  // namespace rootward::testing
