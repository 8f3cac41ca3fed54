// The three server processes of a cluster, and their files. Thread-safe.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

#include "pki.hpp"
#include "rootward/testing/cluster.hpp"
#include "rootward/testing/host.hpp"

namespace rootward::testing {

class ControlPlane {
 public:
  // Returns when the API server is ready. The controllers are then starting.
  explicit ControlPlane(ClusterOptions options);

  const TempDir& folder() const { return folder_; }
  const Authority& authority() const { return authority_; }
  const std::string& ca_file() const { return ca_file_; }
  const std::string& token() const { return token_; }
  const std::string& kubeconfig() const { return kubeconfig_; }
  const std::string& server() const { return server_; }
  std::uint16_t port() const { return port_; }

  // Returns the path of a new, self-contained file. `user` is its entry of that name.
  std::string write_kubeconfig(const Json& user, std::string_view ns) const;

  void await_controllers(const std::function<bool()>& working);
  void restart_controllers();
  void kill_api_server();
  void stop_api_server();
  void start_api_server();
  void signal_api_server(int number);
  void compact_etcd() const;
  void signal_etcd(int number);
  void back_up_etcd();
  void restore_etcd();

 private:
  Process launch(std::string_view tool, Arguments flags) const;
  void start_etcd();
  void launch_etcd();
  void launch_api_server();
  void launch_controllers();
  std::optional<std::string> ask(const std::string& url, const std::string& path,
                                 const std::string& body = {}) const;

  const ClusterOptions options_;
  const TempDir folder_;
  const Authority authority_;
  const http::KeyPair identity_ = authority_.issue("control-plane");
  const std::string token_ = random_token();
  const std::string ca_file_ = folder_.write("ca.crt", authority_.certificate_pem());
  const std::string certificate_file_ = folder_.write("server.crt", identity_.certificate_pem);
  const std::string key_file_ = folder_.write("server.key", identity_.key_pem);
  const std::string signing_key_file_ = folder_.write("accounts.key", http::new_private_key());
  mutable std::atomic<int> kubeconfigs_ = 0;

  // Fixed once constructed.
  std::string etcd_url_;
  std::string etcd_data_;
  Arguments etcd_flags_;
  std::uint16_t port_ = 0;
  std::string server_;
  std::string kubeconfig_;

  std::mutex mutex_;
  std::optional<Process> etcd_;
  std::optional<Process> api_server_;
  std::optional<Process> controllers_;
};

}  // namespace rootward::testing
