#include "tests/support/cluster_test.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <iostream>
#include <mutex>

namespace rootward::testing {

// CMake writes these two.
const char* source_folder();
const char* build_folder();

namespace {

class ProgramScope : public ::testing::Environment {
 public:
  ProgramScope() { scrub_environment(); }
  void TearDown() override { cluster_.reset(); }

  Cluster& cluster() {
    const std::lock_guard lock(mutex_);
    if (!cluster_) cluster_.emplace();
    return *cluster_;
  }

 private:
  std::mutex mutex_;
  std::optional<Cluster> cluster_;
};

// GoogleTest owns it.
auto* const program_scope =
    static_cast<ProgramScope*>(::testing::AddGlobalTestEnvironment(new ProgramScope));

std::string current_test_name() {
  const auto* test = ::testing::UnitTest::GetInstance()->current_test_info();
  return test != nullptr ? test->name() : "test";
}

}  // namespace

::testing::AssertionResult eventually(const std::function<bool()>& condition, Duration timeout) {
  std::string thrown;
  const auto holds = [&] {
    try {
      thrown.clear();
      return condition();
    } catch (const std::exception& error) {
      thrown = fmt::format("; the last try threw: {}", error.what());
      return false;
    }
  };
  if (wait_until(holds, timeout)) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << "still not so after " << format_duration(timeout) << thrown;
}

Cluster& shared_cluster() {
  return program_scope->cluster();
}

std::string built_program(std::string_view name) {
  return fmt::format("{}/bin/{}", build_folder(), name);
}

std::string source_path(std::string_view relative) {
  return fmt::format("{}/{}", source_folder(), relative);
}

ClusterTest::ClusterTest()
    : cluster(shared_cluster()),
      client(cluster.client()),
      ns(cluster.create_namespace(current_test_name())) {}

ClusterTest::~ClusterTest() {
  try {
    if (HasFailure()) {
      std::cerr << kubectl({"get", "pods,services", "--output=wide"}).out;
      for (const auto& each : list(kinds::kPod)) {
        if (cluster.pod_address(each.key()).empty()) continue;
        std::cerr << "--- the log of " << each.name() << '\n' << cluster.pod_log(each.key());
      }
    }
    // Deleting the namespace would cost the controllers a request for every kind there is.
    for (const auto& kind :
         {Kind("batch/v1", "CronJob"), Kind("batch/v1", "Job"), Kind("v1", "ReplicationController"),
          kinds::kDeployment, kinds::kStatefulSet, kinds::kDaemonSet, kinds::kReplicaSet,
          kinds::kPod}) {
      for (const auto& each : list(kind)) {
        client.remove(kind, each.key(), {.grace_period = std::chrono::seconds(0)});
      }
    }
  } catch (const std::exception& error) {
    ADD_FAILURE() << "cannot clean up: " << error.what();
  }
}

Object ClusterTest::get(const Kind& kind, std::string_view name) const {
  return client.get(kind, key(name)).value_or(Object());
}

bool ClusterTest::exists(const Kind& kind, std::string_view name) const {
  return client.get(kind, key(name)).has_value();
}

std::vector<Object> ClusterTest::list(const Kind& kind, std::string_view label_selector) const {
  std::vector<Object> objects;
  client.list(kind, [&](const Object& object) { objects.push_back(object); },
              {.ns = ns, .label_selector = std::string(label_selector)});
  return objects;
}

std::vector<Object> ClusterTest::ready_pods(std::string_view label_selector,
                                            std::size_t count) const {
  std::vector<Object> pods;
  const auto is_ready = [](const Object& each) {
    return !each.deleting() && each.condition("Ready")["status"] == "True";
  };
  const auto result = eventually([&] {
    pods = list(kinds::kPod, label_selector);
    return pods.size() == count && std::all_of(pods.begin(), pods.end(), is_ready);
  });
  if (result) return pods;
  ADD_FAILURE() << result.message();  // now, so that the destructor shows the Pods
  throw Error(ErrorCode::Timeout, fmt::format("there are not exactly {} Pods with {}, all Ready",
                                              count, label_selector));
}

void ClusterTest::end_delay(std::string_view label_selector) const {
  for (const auto& each : list(kinds::kPod, label_selector)) {
    client.patch(kinds::kPod, each.key(),
                 {{"metadata", {{"annotations", {{annotations::kDelay, "1ms"}}}}}});
  }
}

RunResult ClusterTest::kubectl(Arguments arguments, std::string_view input) const {
  arguments.insert(arguments.begin(), "--namespace=" + ns);
  return cluster.kubectl(arguments, input);
}

}  // namespace rootward::testing
