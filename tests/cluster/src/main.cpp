// rootward-cluster: runs the local cluster for scripts and for people.
#include <fmt/core.h>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "rootward/base/strings.hpp"
#include "rootward/sdk/flags.hpp"
#include "rootward/testing/host.hpp"
#include "rootward/testing/prometheus.hpp"
#include "system.hpp"

namespace rootward::testing {
namespace {

namespace fs = std::filesystem;

constexpr const char* kUsage =
    "Usage: rootward-cluster --dir FOLDER [flags]\n\n"
    "Runs a Kubernetes control plane and stand-in Nodes on loopback until SIGINT or SIGTERM.\n"
    "Once they are ready, FOLDER/env appears. Source it for KUBECONFIG, KUBECTL, CLUSTER_PID\n"
    "and PROMETHEUS_URL. SIGUSR1 restarts the API server without its history, so that every\n"
    "watch must list again, and then writes the file anew.\n\n";

std::string export_line(std::string_view name, std::string_view value) {
  auto line = fmt::format("export {}='", name);
  for (const char letter : value) line += letter == '\'' ? "'\\''" : std::string(1, letter);
  return line + "'\n";
}

// A file that appears whole, and only for as long as what it says is true.
class Notice {
 public:
  Notice(std::string path, const std::string& content) : path_(std::move(path)) {
    const auto draft = path_ + ".draft";
    if (!(std::ofstream(draft) << content << std::flush)) throw_errno("write " + draft);
    fs::rename(draft, path_);
  }
  Notice(const Notice&) = delete;
  Notice& operator=(const Notice&) = delete;
  ~Notice() { unlink(path_.c_str()); }

 private:
  std::string path_;
};

struct Settings {
  std::string folder;
  ClusterOptions cluster;
  bool with_prometheus = false;
  PrometheusOptions prometheus;
};

// Empty after --help.
std::optional<Settings> read_flags(const Arguments& arguments) {
  Settings settings;
  Flags flags;
  flags.add("dir", settings.folder, "Where to write the file env", {.value_name = "FOLDER"});
  flags.add("nodes", settings.cluster.nodes, "How many Nodes to stand in for");
  flags.add("controllers", settings.cluster.controllers, "Run kube-controller-manager");
  flags.add("pod-events", settings.cluster.pod_events, "Write the Events that a kubelet would");
  flags.add("prometheus", settings.with_prometheus, "Run Prometheus too");
  flags.add("rules", settings.prometheus.rule_files, "A rule file for Prometheus; may be repeated",
            {.value_name = "FILE"});
  const auto rest = flags.parse(arguments);
  if (!rest) {
    std::cout << kUsage << flags.help();
    return std::nullopt;
  }
  const auto refuse = [](const std::string& why) { throw Error(ErrorCode::BadInput, why); };
  if (!rest->empty()) refuse("unexpected argument " + detail::in_quotes(rest->front()));
  if (settings.folder.empty()) refuse("--dir is required: name a folder for the file env");
  if (settings.cluster.nodes < 0) refuse("--nodes cannot be negative");
  if (!settings.with_prometheus && !settings.prometheus.rule_files.empty()) {
    refuse("--rules needs --prometheus");
  }
  return settings;
}

void serve(const Settings& settings) {
  // Blocked before any thread starts, so that only sigwait sees them.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGUSR1}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);

  const auto path = settings.folder + "/env";
  fs::create_directories(settings.folder);
  fs::remove(path);
  Cluster cluster(settings.cluster);
  std::optional<Prometheus> prometheus;
  if (settings.with_prometheus) prometheus.emplace(cluster, settings.prometheus);

  const auto variables = export_line("KUBECONFIG", cluster.kubeconfig()) +
                         export_line("KUBECTL", find_tool("kubectl")) +
                         export_line("CLUSTER_PID", std::to_string(getpid())) +
                         export_line("PROMETHEUS_URL", prometheus ? prometheus->url() : "");
  std::optional<Notice> notice(std::in_place, path, variables);
  std::cout << variables << std::flush;
  int received = 0;
  while (sigwait(&signals, &received) == 0 && received == SIGUSR1) {
    notice.reset();
    cluster.kill_api_server();
    cluster.compact_etcd();
    cluster.start_api_server();
    notice.emplace(path, variables);
  }
}

}  // namespace
}  // namespace rootward::testing

int main(int argc, char** argv) {
  namespace testing = rootward::testing;
  try {
    testing::scrub_environment();
    if (const auto settings = testing::read_flags({argv + 1, argv + argc})) {
      testing::serve(*settings);
    }
    return 0;
  } catch (const std::exception& failure) {
    std::cerr << "rootward-cluster: " << failure.what() << '\n';
    const auto* error = dynamic_cast<const rootward::Error*>(&failure);
    return error != nullptr && error->code() == rootward::ErrorCode::BadInput ? 2 : 1;
  }
}
