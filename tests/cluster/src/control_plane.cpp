#include "control_plane.hpp"

#include <fmt/core.h>
#include <csignal>
#include <filesystem>

#include "rootward/base/environment.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/http/client.hpp"
#include "rootward/http/failure.hpp"
#include "system.hpp"

namespace rootward::testing {
namespace {

// In the cluster's folder, which only we can enter. etcd wants a name of the form HOST:PORT.
constexpr const char* kEtcdSocket = "etcd:0";

std::string loopback_url(std::uint16_t port) {
  return fmt::format("https://127.0.0.1:{}", port);
}

void replace_folder(const std::string& from, const std::string& to) {
  std::filesystem::remove_all(to);
  std::filesystem::copy(from, to, std::filesystem::copy_options::recursive);
}

}  // namespace

ControlPlane::ControlPlane(ClusterOptions options) : options_(std::move(options)) {
  retry_taken_ports([this] { start_etcd(); });
  retry_taken_ports([this] {
    port_ = free_port();
    server_ = loopback_url(port_);
    launch_api_server();
  });
  kubeconfig_ = write_kubeconfig({{"token", token_}}, "default");
  launch_controllers();
}

Process ControlPlane::launch(std::string_view tool, Arguments flags) const {
  flags.insert(flags.begin(), find_tool(tool));
  // Fewer collections save much of the CPU time of starting.
  Environment env{{"GOGC", "200"}};
  for (const char* name : {"GOGC", "GOMAXPROCS"}) {
    if (const auto value = detail::environment(name); !value.empty()) env[name] = value;
  }
  // It applies writes one by one, so more threads only add switches between them.
  if (tool == "etcd") env["GOMAXPROCS"] = "1";
#ifdef __aarch64__
  env["ETCD_UNSUPPORTED_ARCH"] = "arm64";  // etcd 3.4 does not start without it
#endif
  return Process(flags, {.env = env, .directory = folder_.path(), .merge_output = true});
}

// The body of a 200 answer. With a body to send, it is a POST to etcd.
std::optional<std::string> ControlPlane::ask(const std::string& url, const std::string& path,
                                             const std::string& body) const {
  const bool to_etcd = url == etcd_url_;
  const auto tls = http::TlsContext::client(
      {.ca_pem = authority_.certificate_pem(), .identity = to_etcd ? identity_ : http::KeyPair()});
  http::ClientRequest request{
      .method = body.empty() ? "GET" : "POST", .target = path, .body = body};
  if (!to_etcd) request.headers.emplace_back("Authorization", "Bearer " + token_);
  try {
    auto response = http::Client({.url = http::Url::parse(url), .tls = tls}).send(request);
    if (response.status() != 200) return std::nullopt;
    return response.read_all(std::size_t{1} << 20);
  } catch (const http::Failure&) {
    return std::nullopt;
  }
}

// Whoever can write to etcd can run a process Pod as us, so other users of the machine must not.
// The API server opens a connection for each kind, and the socket spares it their TLS.
void ControlPlane::start_etcd() {
  const auto port = free_port();
  const auto peer_url = loopback_url(free_port());
  etcd_url_ = loopback_url(port);
  etcd_data_ = folder_.path(fmt::format("etcd-{}", port));
  Arguments flags{"--data-dir=" + etcd_data_,
                  fmt::format("--listen-client-urls={},unix://{}", etcd_url_, kEtcdSocket),
                  "--advertise-client-urls=" + etcd_url_,
                  "--listen-peer-urls=" + peer_url,
                  "--initial-advertise-peer-urls=" + peer_url,
                  "--initial-cluster=default=" + peer_url,
                  "--heartbeat-interval=100",
                  "--election-timeout=500",  // a lone member still waits to elect itself
                  "--unsafe-no-fsync"};
  for (const std::string prefix : {"--", "--peer-"}) {
    flags.insert(flags.end(),
                 {prefix + "cert-file=" + certificate_file_, prefix + "key-file=" + key_file_,
                  prefix + "trusted-ca-file=" + ca_file_, prefix + "client-cert-auth"});
  }
  etcd_flags_ = std::move(flags);
  launch_etcd();
}

void ControlPlane::launch_etcd() {
  std::filesystem::remove(folder_.path(kEtcdSocket));  // one that was killed leaves it behind
  etcd_ = launch("etcd", etcd_flags_);
  await_server("etcd", *etcd_, [this] { return ask(etcd_url_, "/health").has_value(); });
}

void ControlPlane::launch_api_server() {
  Arguments flags{
      fmt::format("--etcd-servers=unix://{}", kEtcdSocket), "--bind-address=127.0.0.1",
      "--advertise-address=127.0.0.1", fmt::format("--secure-port={}", port_),
      "--endpoint-reconciler-type=none",
      // It dials cluster IPs for webhooks, so they must be loopback addresses.
      "--service-cluster-ip-range=127.96.0.0/16", "--kubelet-preferred-address-types=InternalIP",
      "--kubelet-certificate-authority=" + ca_file_, "--tls-cert-file=" + certificate_file_,
      "--tls-private-key-file=" + key_file_, "--client-ca-file=" + ca_file_,
      "--token-auth-file=" + folder_.write("tokens.csv", token_ + ",admin,admin,system:masters\n"),
      "--authorization-mode=RBAC",
      "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
      "--service-account-issuer=https://kubernetes.default.svc",
      "--service-account-key-file=" + signing_key_file_,
      "--service-account-signing-key-file=" + signing_key_file_, "--allow-privileged",
      "--profiling=false"};
  flags.insert(flags.end(), options_.api_server_flags.begin(), options_.api_server_flags.end());
  api_server_ = launch("kube-apiserver", flags);
  await_server("kube-apiserver", *api_server_, [this] {
    return ask(server_, "/readyz") && ask(server_, "/api/v1/namespaces/default");
  });
}

void ControlPlane::launch_controllers() {
  controllers_.reset();
  if (!options_.controllers) return;
  controllers_ = launch(
      "kube-controller-manager",
      {"--kubeconfig=" + kubeconfig_, "--secure-port=0", "--leader-elect=false",
       // The first would evict every Pod, since our Nodes send no heartbeats.
       "--controllers=*,-nodelifecycle,-ttl", "--kube-api-qps=2000", "--kube-api-burst=4000",
       "--root-ca-file=" + ca_file_, "--service-account-private-key-file=" + signing_key_file_,
       // It would create the default folder, under /usr.
       "--flex-volume-plugin-dir=" + folder_.path("volume-plugins")});
}

std::string ControlPlane::write_kubeconfig(const Json& user, std::string_view ns) const {
  const auto only = [](std::string_view field, const Json& value) {
    return Json::array({{{"name", "local"}, {field, value}}});
  };
  const auto ca = detail::base64_encode(authority_.certificate_pem());
  const Json config{
      {"apiVersion", "v1"},
      {"kind", "Config"},
      {"clusters", only("cluster", {{"server", server_}, {"certificate-authority-data", ca}})},
      {"users", only("user", user)},
      {"contexts", only("context", {{"cluster", "local"}, {"user", "local"}, {"namespace", ns}})},
      {"current-context", "local"}};
  return folder_.write(fmt::format("kubeconfig-{}", ++kubeconfigs_), config.dump(2) + "\n");
}

void ControlPlane::await_controllers(const std::function<bool()>& working) {
  const std::lock_guard lock(mutex_);
  if (controllers_) await_server("kube-controller-manager", *controllers_, working);
}

void ControlPlane::restart_controllers() {
  const std::lock_guard lock(mutex_);
  if (controllers_) launch_controllers();
}

// The controllers go too: left running, they would back off for up to half a minute.
void ControlPlane::kill_api_server() {
  const std::lock_guard lock(mutex_);
  api_server_.reset();
  controllers_.reset();
}

void ControlPlane::stop_api_server() {
  const std::lock_guard lock(mutex_);
  controllers_.reset();
  if (api_server_) api_server_->terminate(std::chrono::seconds(90));
  api_server_.reset();
}

void ControlPlane::signal_etcd(int number) {
  const std::lock_guard lock(mutex_);
  etcd_->signal(number);
}

// The files of a frozen etcd are those that a crash would leave.
void ControlPlane::back_up_etcd() {
  signal_etcd(SIGSTOP);
  replace_folder(etcd_data_, folder_.path("etcd-backup"));
  signal_etcd(SIGCONT);
}

void ControlPlane::restore_etcd() {
  kill_api_server();
  const std::lock_guard lock(mutex_);
  etcd_.reset();
  replace_folder(folder_.path("etcd-backup"), etcd_data_);
  retry_taken_ports([this] { launch_etcd(); });
}

void ControlPlane::start_api_server() {
  const std::lock_guard lock(mutex_);
  if (api_server_ && api_server_->running()) return;
  retry_taken_ports([this] { launch_api_server(); });
  launch_controllers();
}

void ControlPlane::signal_api_server(int number) {
  const std::lock_guard lock(mutex_);
  if (!api_server_) throw Error(ErrorCode::BadInput, "the API server is not running: start it");
  api_server_->signal(number);
}

void ControlPlane::compact_etcd() const {
  const auto call = [this](const std::string& path, const Json& body) {
    const auto answer = ask(etcd_url_, path, body.dump());
    if (!answer) throw Error(ErrorCode::ServerError, "cannot compact etcd: it refused " + path);
    return Json::parse(*answer);
  };
  // A watch may resume from just before the compacted revision, so move two past everyone's.
  const Json mark{{"key", detail::base64_encode("rootward")}};
  call("/v3/kv/put", mark);
  const auto revision = call("/v3/kv/put", mark)["header"]["revision"];
  call("/v3/kv/compaction", {{"revision", revision}, {"physical", true}});
}

}  // namespace rootward::testing
