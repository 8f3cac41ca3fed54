// GoogleTest on the local cluster. Linking this library also scrubs the test's own environment.
// Inside namespace rootward, `testing::` is ours: write `::testing::` for GoogleTest's.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "rootward/testing/cluster.hpp"
#include "rootward/testing/host.hpp"
#include "rootward/testing/images.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/manifests.hpp"

namespace rootward::testing {

// Started on first use, and stopped after the program's last test. A test that breaks the API
// server or changes Nodes should start a Cluster of its own.
Cluster& shared_cluster();

// The path of a program that this build makes, such as "rootward". Add it to the test's
// dependencies in CMake.
std::string built_program(std::string_view name);
// The path of a file in the repository, such as "tests/rollout/cases".
std::string source_path(std::string_view relative);

// A fresh namespace for each test. Afterwards its workloads are deleted, and if the test failed,
// its Pods and their processes' output are shown.
class ClusterTest : public ::testing::Test {
 protected:
  ClusterTest();
  ~ClusterTest() override;

  Key key(std::string_view name) const { return {ns, std::string(name)}; }
  Object apply(const Json& object) const { return cluster.apply_object(object, ns); }
  // An empty Object if there is none.
  Object get(const Kind& kind, std::string_view name) const;
  bool exists(const Kind& kind, std::string_view name) const;
  std::vector<Object> list(const Kind& kind, std::string_view label_selector = {}) const;
  // Waits until exactly `count` Pods match, all Ready and none terminating. Throws if they do not.
  std::vector<Object> ready_pods(std::string_view label_selector, std::size_t count = 1) const;
  // Ends the delay of these Pods now. See annotations::kDelay.
  void end_delay(std::string_view label_selector) const;
  RunResult kubectl(Arguments arguments, std::string_view input = {}) const;  // in our namespace

  Cluster& cluster;
  const Client& client;  // the administrator
  const std::string ns;
};

}  // namespace rootward::testing
