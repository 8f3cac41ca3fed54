#include "tests/soak/operated_apps.hpp"

#include <fmt/core.h>
#include <iostream>
#include <thread>

#include "rootward/testing/images.hpp"
#include "tests/support/manifests.hpp"

namespace rootward::testing {
namespace {

const Kind kSampleApp("samples.rootward.io/v1", "App");

}  // namespace

OperatedApps::OperatedApps(const Cluster& cluster, Arguments command, int apps)
    : cluster_(cluster),
      command_(std::move(command)),
      apps_(apps),
      ns_(cluster.create_namespace("apps")) {
  cluster_.apply(run({command_.front(), "--print-crds"}).out);
}

void OperatedApps::start() {
  Arguments argv = command_;
  argv.insert(argv.end(),
              {"-n", ns_, "--name=" + ns_, "--kubeconfig=" + cluster_.kubeconfig(),
               "--metrics-bind-address=" + metrics_, "--health-probe-bind-address=" + probes_,
               "--webhook-bind-address=" + webhooks_, "--webhook-url=https://" + webhooks_});
  process_.emplace(argv);
  if (!wait_until([&] { return ready() || !process_->running(); }, std::chrono::minutes(3)) ||
      !process_->running()) {
    throw Error(ErrorCode::Timeout, "an operator did not become ready:\n" + log());
  }
}

bool OperatedApps::ready() const {
  return http_get("http://" + probes_ + "/readyz").status == 200;
}

std::string OperatedApps::scrape() const {
  return http_get("http://" + metrics_ + "/metrics").body;
}

void OperatedApps::change_something(std::mt19937& random) {
  const std::string name = fmt::format("app{}", random() % static_cast<unsigned>(apps_));
  const auto choice = random() % 10;
  if (choice == 0) {
    cluster_.client().remove(kSampleApp, {ns_, name});
    ++deletions_;
  } else if (choice < 5) {
    meddle(name, random);
    ++drifts_;
  } else {
    write_app(name, random);
    ++writes_;
  }
}

// The second process comes and goes, so that its children are pruned.
void OperatedApps::write_app(const std::string& name, std::mt19937& random) {
  const auto process = [&](const char* called, const char* type) {
    const char* image = random() % 5 == 0 ? images::kSlow : images::kHealthy;
    return Json{{"name", called},
                {"type", type},
                {"image", fmt::format("{}:{}", image, ++tags_)},
                {"replicas", 1 + random() % 2}};
  };
  Json processes = Json::array({process("web", "Deployment").set("port", 8080 + random() % 2)});
  if (random() % 2 == 0) processes.push_back(process("db", "StatefulSet"));
  cluster_.client().apply(named(kSampleApp, name)
                              .set({"metadata", "namespace"}, ns_)
                              .set("spec", {{"processes", processes}}));
}

void OperatedApps::meddle(const std::string& app, std::mt19937& random) const {
  const Client& client = cluster_.client();
  const Key key{ns_, app + "-web"};
  const auto change = [&](const Kind& kind, std::initializer_list<std::string_view> path,
                          const Json& value) { client.patch(kind, key, Json().set(path, value)); };
  switch (random() % 5) {
    case 0:
      client.remove(kinds::kDeployment, key);
      break;
    case 1:
      client.remove(kinds::kService, key);
      break;
    case 2:
      change(kinds::kDeployment, {"spec", "replicas"}, 3);
      break;
    case 3:
      change(kinds::kDeployment, {"spec", "template", "spec", "containers"},
             Json::array({Json{{"name", "web"}, {"image", images::kCrashing}}}));
      break;
    default:
      change(kinds::kService, {"spec", "selector", "samples.rootward.io/process"}, "other");
  }
}

Complaints OperatedApps::audit(std::string_view title) const {
  std::vector<Object> apps;
  Complaints found;
  wait_until(
      [&] {
        std::this_thread::sleep_for(std::chrono::seconds(1));
        std::vector<Object> children;
        apps.clear();
        cluster_.client().list(kSampleApp, [&](const Object& app) { apps.push_back(app); },
                               {.ns = ns_});
        for (const Kind& kind : {kinds::kDeployment, kinds::kStatefulSet, kinds::kService}) {
          cluster_.client().list(kind, [&](const Object& child) { children.push_back(child); },
                                 {.ns = ns_, .label_selector = "samples.rootward.io/app"});
        }
        found = unconverged(apps, children);
        return found.empty();
      },
      std::chrono::minutes(5));
  std::cout << title << ": " << found.size() << " faults in " << apps.size() << " Apps, after "
            << writes_ << " writes, " << deletions_ << " deletions and " << drifts_ << " drifts\n";
  if (!found.empty()) std::cerr << log();
  for (std::string& complaint : found) complaint = fmt::format("{}: {}", title, complaint);
  return found;
}

}  // namespace rootward::testing
