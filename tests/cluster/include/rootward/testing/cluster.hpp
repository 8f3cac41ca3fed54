// A real etcd, API server and controller manager on loopback, with RBAC on, and a stand-in for the
// scheduler and the kubelets (see images.hpp). Several can run at once. Thread-safe.
// Failures throw Error.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rootward/kube/client.hpp"
#include "rootward/testing/process.hpp"

namespace rootward::testing {

struct ClusterOptions {
  bool controllers = true;  // without them: no workloads' Pods, endpoints or garbage collection
  int nodes = 3;            // node-1 and up; with none, nothing touches Pods
  bool pod_events = true;
  Arguments api_server_flags{};  // added after ours, so they win
};

struct RebootOptions {
  Duration down_for{};  // until the containers start again
  // The runs that it ends are shown as having begun this much earlier.
  Duration uptime = std::chrono::hours(24);
  bool containers_lost = false;  // they end as ContainerStatusUnknown, not with code 255
};

// Why a kubelet ends a Pod that is not at fault.
enum class Eviction { NodePressure, Preemption, Shutdown };

// {{"apps"}, {"deployments", "replicasets"}, {"get", "list"}}; the core group is "".
struct Rule {
  std::vector<std::string> groups{};
  std::vector<std::string> resources{};
  std::vector<std::string> verbs{};
  std::vector<std::string> names{};  // empty: any
};

struct Rights {
  std::vector<Rule> rules{};          // in one namespace
  std::vector<Rule> cluster_rules{};  // everywhere
  std::string ns{};                   // of `rules`; empty: the account's own
};

// Someone whom the API server knows, and ways to be them.
class Account {
 public:
  const std::string& user() const { return user_; }  // as RBAC sees it
  const std::string& ns() const { return ns_; }      // the kubeconfig's namespace
  const std::string& token() const { return token_; }
  const std::string& certificate_file() const { return certificate_file_; }
  const std::string& key_file() const { return key_file_; }
  const std::string& kubeconfig() const { return kubeconfig_; }  // its path
  Client client() const { return Client::connect({.kubeconfig = kubeconfig_}); }

 private:
  friend class Cluster;
  std::string user_;
  std::string ns_;
  std::string token_;
  std::string certificate_file_;
  std::string key_file_;
  std::string kubeconfig_;
};

class Cluster {
 public:
  // Returns once the cluster is ready. A failure to start shows the end of the culprit's log.
  explicit Cluster(const ClusterOptions& options = {});
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  // As the administrator.
  const Client& client() const;
  const std::string& kubeconfig() const;  // its path
  const std::string& token() const;
  const std::string& server() const;  // https://127.0.0.1:PORT
  const std::string& ca_file() const;
  RunResult kubectl(const Arguments& arguments, std::string_view input = {}) const;

  // Server-side applies each document of YAML or JSON, into `ns` where one names no namespace.
  // Waits until a CustomResourceDefinition's kind is served, and a Namespace can hold Pods.
  std::vector<Object> apply(std::string_view documents, std::string_view ns = "default") const;
  Object apply_object(const Json& object, std::string_view ns = "default") const;

  // Returns its name: `prefix`, made valid and unique.
  std::string create_namespace(std::string_view prefix = "test") const;

  // These return once the rights have taken effect. Each may be called again to add more.
  Account service_account(const Key& key, const Rights& rights = {}) const;
  Account certificate_user(std::string_view name, const Rights& rights = {}) const;
  void grant(const Account& account, const Rights& rights) const;
  void revoke_all(const Account& account) const;  // whatever the three above gave

  // Steering one Pod of the stand-in; see images.hpp.
  void release(const Key& pod) const;
  void backdate(const Key& pod, Duration age) const;
  void evict(const Key& pod, Eviction why) const;  // returns once the Pod is Failed

  // Every container on the node ends, and starts again after its Pod's init containers. Returns
  // once each Pod's status has shown it.
  void reboot_node(std::string_view node, const RebootOptions& options = {});
  // The node stops answering: it is tainted, and its Pods are not Ready, change no more and stay
  // when they are deleted.
  void lose_node(std::string_view node);
  void recover_node(std::string_view node);

  // For Pods of images::kProcess. The first two are empty until the process runs.
  std::string pod_address(const Key& pod) const;
  std::optional<int> pod_pid(const Key& pod, std::string_view container = {}) const;
  // The latest run's output, which outlasts the Pod. The container defaults to the first.
  std::string pod_log(const Key& pod, std::string_view container = {}) const;

  // Faults.
  void kill_api_server();
  void stop_api_server();    // with SIGTERM; open watches can hold it for a minute
  void start_api_server();   // on the same port and data; returns once it is ready
  void freeze_api_server();  // connections stay open, and nothing is answered
  void thaw_api_server();
  void compact_etcd();  // discards all history; works while the API server is down, too
  void freeze_etcd();
  void thaw_etcd();
  void back_up_etcd();
  void restore_etcd();  // to the last backup; it kills the API server, which you start again

  class Impl;

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace rootward::testing
