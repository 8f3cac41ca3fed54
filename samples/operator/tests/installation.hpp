// The sample, installed from its own manifests in a new namespace of rootward's local cluster.
#pragma once

#include <gtest/gtest.h>

#include <fstream>
#include <rootward/testing/cluster.hpp>
#include <rootward/testing/host.hpp>
#include <rootward/testing/prometheus.hpp>
#include <sstream>

namespace sample {

namespace rw = rootward;
using rw::testing::wait_until;

inline const rw::Kind kApp("samples.rootward.io/v1", "App");
inline const rw::Kind kDeployment("apps/v1", "Deployment");

inline std::string manifest(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(SAMPLE_FOLDER "/" + name).rdbuf();
  return text.str();
}

class Installation {
 public:
  explicit Installation(const rw::testing::Cluster& cluster) : ns(cluster.create_namespace()) {
    if (!cluster.client().find_resource(kApp)) cluster.apply(manifest("deploy/crd.yaml"));
    cluster.apply(manifest("deploy/rbac.yaml"), ns);
    const rw::testing::Account account = cluster.service_account({ns, "sample-operator"});
    kubeconfig_ = account.kubeconfig();
    // Rights take a moment to apply.
    EXPECT_TRUE(wait_until([&] {
      return cluster.kubectl({"auth", "can-i", "list", "pods", "-n", ns, "--as", account.user()})
                 .exit_code == 0;
    }));
  }
  Installation(const Installation&) = delete;
  Installation& operator=(const Installation&) = delete;
  ~Installation() {
    if (process_ && ::testing::Test::HasFailure()) std::cerr << process_->err();
  }

  // With only the rights in rbac.yaml.
  void start(rw::testing::Arguments flags = {}) {
    flags.insert(flags.begin(),
                 {SAMPLE_PROGRAM, "--kubeconfig=" + kubeconfig_,
                  "--metrics-bind-address=" + address_, "--health-probe-bind-address=0"});
    process_.emplace(flags);
  }
  void kill() { process_.reset(); }

  std::string log() const { return process_.value().err(); }
  std::string scrape() const {
    return rw::testing::http_get("http://" + address_ + "/metrics").body;
  }
  double sum(std::string_view metric, const rw::Labels& labels = {}) const {
    double total = 0;
    for (const auto& each : rw::testing::find_samples(scrape(), metric, labels))
      total += each.value;
    return total;
  }

  const std::string ns;

 private:
  const std::string address_ = "127.0.0.1:" + std::to_string(rw::testing::free_port());
  std::string kubeconfig_;
  std::optional<rw::testing::Process> process_;
};

}  // namespace sample
