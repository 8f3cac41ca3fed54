#include "rootward/testing/cluster.hpp"

#include <fmt/core.h>
#include <array>
#include <csignal>

#include "cluster_impl.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/documents.hpp"
#include "rootward/testing/images.hpp"
#include "system.hpp"

namespace rootward::testing {
namespace {

bool is_definition(const Object& object) {
  return object.kind().same_as({"apiextensions.k8s.io/v1", "CustomResourceDefinition"});
}

void await_served(const Client& client, const Object& definition) {
  const auto& spec = definition["spec"];
  await(fmt::format("the kind of {} to be served", definition.name()), [&] {
    const auto live = client.get(definition.kind(), definition.key());
    if (!live || live->condition("Established")["status"].string_or("") != "True") return false;
    for (const auto& version : spec["versions"].items()) {
      if (!version["served"].bool_or(false)) continue;
      const Kind kind(fmt::format("{}/{}", spec["group"].as_string(), version["name"].as_string()),
                      spec["names"]["kind"].as_string());
      if (!client.find_resource(kind)) return false;
    }
    return true;
  });
}

std::vector<Object> apply_all(Cluster::Impl& cluster, std::vector<Json> objects,
                              std::string_view ns) {
  std::vector<Object> applied;
  bool new_kinds = false;
  for (auto& json : objects) {
    Object object(std::move(json));
    const auto resource = cluster.client.find_resource(object.kind());
    if (resource && resource->namespaced && object.ns().empty()) {
      object.set({"metadata", "namespace"}, ns);
    }
    if (is_definition(object) && !cluster.client.get(object.kind(), object.key())) new_kinds = true;
    const auto& stored = applied.emplace_back(cluster.client.apply(object));
    if (is_definition(stored)) await_served(cluster.client, stored);
    if (stored.kind() == Kind("v1", "Namespace")) {
      cluster.ensure_service_account({stored.name(), "default"});
    }
  }
  // The garbage collector looks for new kinds only when it starts and every 30 s.
  if (new_kinds) cluster.plane.restart_controllers();
  return applied;
}

void annotate_pod(const Client& client, const Key& pod, const char* name, std::string_view value) {
  client.patch({"v1", "Pod"}, pod, {{"metadata", {{"annotations", {{name, value}}}}}});
}

// Does what the node controller would, which is off because our Nodes send no heartbeats.
void set_reachable(const Client& client, std::string_view name, bool reachable) {
  const char* unreachable = "node.kubernetes.io/unreachable";
  const Kind kind("v1", "Node");
  const Key key{"", std::string(name)};
  const auto now = format_time(Time::clock::now());
  const Json ready{{"type", "Ready"},
                   {"status", reachable ? "True" : "Unknown"},
                   {"reason", reachable ? "KubeletReady" : "NodeStatusUnknown"},
                   {"message", reachable ? "" : "Kubelet stopped posting node status."},
                   {"lastTransitionTime", now}};
  const auto node = client.patch(kind, key, {{"status", {{"conditions", Json::array({ready})}}}},
                                 {.type = PatchType::Strategic, .subresource = "status"});
  auto taints = Json::array();
  for (const auto& taint : node["spec"]["taints"].items()) {
    if (taint["key"] != unreachable) taints.push_back(taint);
  }
  if (!reachable) {
    taints.push_back({{"key", unreachable}, {"effect", "NoSchedule"}});
    taints.push_back({{"key", unreachable}, {"effect", "NoExecute"}, {"timeAdded", now}});
  }
  client.patch(kind, key, {{"spec", {{"taints", taints}}}});
}

}  // namespace

Cluster::Impl::Impl(const ClusterOptions& options)
    : plane(options),
      client(Client::connect({.kubeconfig = plane.kubeconfig(),
                              .field_manager = "rootward-testing",
                              .timeout = std::chrono::seconds(60)})),
      nodes(client, plane, options) {
  if (options.controllers && options.nodes > 0) proxy.emplace(client, nodes);
  ensure_service_account({"default", "default"});
  plane.await_controllers([this] {
    return client.get({"v1", "ConfigMap"}, {"default", "kube-root-ca.crt"}).has_value();
  });
}

void Cluster::Impl::ensure(const Json& object) const {
  try {
    client.create(object);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::AlreadyExists) throw;
  }
}

void Cluster::Impl::ensure_service_account(const Key& key) const {
  ensure({{"apiVersion", "v1"},
          {"kind", "ServiceAccount"},
          {"metadata", {{"namespace", key.ns}, {"name", key.name}}}});
}

Cluster::Cluster(const ClusterOptions& options) : impl_(std::make_unique<Impl>(options)) {}
Cluster::~Cluster() = default;

const Client& Cluster::client() const {
  return impl_->client;
}
const std::string& Cluster::kubeconfig() const {
  return impl_->plane.kubeconfig();
}
const std::string& Cluster::token() const {
  return impl_->plane.token();
}
const std::string& Cluster::server() const {
  return impl_->plane.server();
}
const std::string& Cluster::ca_file() const {
  return impl_->plane.ca_file();
}

RunResult Cluster::kubectl(const Arguments& arguments, std::string_view input) const {
  Arguments argv{find_tool("kubectl")};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  return run(argv, {.env = {{"KUBECONFIG", kubeconfig()}, {"HOME", impl_->plane.folder().path()}},
                    .input = std::string(input)});
}

std::vector<Object> Cluster::apply(std::string_view documents, std::string_view ns) const {
  return apply_all(*impl_, parse_documents(documents), ns);
}

Object Cluster::apply_object(const Json& object, std::string_view ns) const {
  return apply_all(*impl_, std::vector<Json>(1, object), ns).front();
}

std::string Cluster::create_namespace(std::string_view prefix) const {
  std::string name;
  for (const char letter : detail::lowercase(prefix.substr(0, 40))) {
    const bool plain = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
    if (plain || !name.empty()) name += plain ? letter : '-';
  }
  name = fmt::format("{}-{}", name.empty() ? "test" : name, ++impl_->serial);
  apply_object({{"apiVersion", "v1"}, {"kind", "Namespace"}, {"metadata", {{"name", name}}}});
  return name;
}

void Cluster::release(const Key& pod) const {
  annotate_pod(client(), pod, annotations::kReleased, "true");
}

void Cluster::backdate(const Key& pod, Duration age) const {
  annotate_pod(client(), pod, annotations::kBackdate, format_duration(age));
  const auto began_earlier = [&](const Object& event) {
    const Time made = parse_time(event["metadata"]["creationTimestamp"].as_string()).value();
    client().patch(event.kind(), event.key(), {{"firstTimestamp", format_time(made - age)}});
  };
  client().list(
      {"v1", "Event"}, began_earlier,
      {.ns = pod.ns, .field_selector = "involvedObject.kind=Pod,involvedObject.name=" + pod.name});
}

void Cluster::evict(const Key& pod, Eviction why) const {
  constexpr std::array kNames{"node-pressure", "preemption", "shutdown"};
  annotate_pod(client(), pod, annotations::kEvict, kNames.at(static_cast<std::size_t>(why)));
  // A StatefulSet or DaemonSet replaces a failed Pod at once.
  await(fmt::format("the eviction of {}", pod.text()), [&] {
    const auto live = client().get({"v1", "Pod"}, pod);
    return !live || !live->annotation(annotations::kEvict) ||
           (*live)["status"]["phase"] == "Failed";
  });
}

void Cluster::reboot_node(std::string_view node, const RebootOptions& options) {
  const Json status{{"nodeInfo", {{"bootID", fmt::format("boot-{}", ++impl_->serial)}}}};
  client().patch({"v1", "Node"}, {"", std::string(node)}, {{"status", status}},
                 {.subresource = "status"});
  impl_->nodes.reboot(std::string(node), options);
}

void Cluster::lose_node(std::string_view node) {
  set_reachable(client(), node, false);
}

void Cluster::recover_node(std::string_view node) {
  set_reachable(client(), node, true);
}

std::string Cluster::pod_address(const Key& pod) const {
  return impl_->nodes.address(pod);
}

std::optional<int> Cluster::pod_pid(const Key& pod, std::string_view container) const {
  const auto found = impl_->nodes.container(pod, container);
  if (!found || !found->run.process || !found->run.process->running()) return std::nullopt;
  return found->run.process->pid();
}

std::string Cluster::pod_log(const Key& pod, std::string_view container) const {
  const auto found = impl_->nodes.container(pod, container);
  return found ? found->run.output() : "";
}

void Cluster::kill_api_server() {
  impl_->plane.kill_api_server();
}
void Cluster::stop_api_server() {
  impl_->plane.stop_api_server();
}
void Cluster::start_api_server() {
  impl_->plane.start_api_server();
}
void Cluster::freeze_api_server() {
  impl_->plane.signal_api_server(SIGSTOP);
}
void Cluster::thaw_api_server() {
  impl_->plane.signal_api_server(SIGCONT);
}
void Cluster::compact_etcd() {
  impl_->plane.compact_etcd();
}
void Cluster::freeze_etcd() {
  impl_->plane.signal_etcd(SIGSTOP);
}
void Cluster::thaw_etcd() {
  impl_->plane.signal_etcd(SIGCONT);
}
void Cluster::back_up_etcd() {
  impl_->plane.back_up_etcd();
}
void Cluster::restore_etcd() {
  impl_->plane.restore_etcd();
}

}  // namespace rootward::testing
