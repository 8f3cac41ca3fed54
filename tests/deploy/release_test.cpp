// `rootward status --watch -f -` on what Helm and kustomize print for the chart in shop/.
#include <gmock/gmock.h>

#include <future>

#include "tests/deploy/rendering.hpp"

namespace rootward::testing {
namespace {

const Kind kCacheKind("shop.example.com/v1", "Cache");

constexpr const char* kVolume = R"(
apiVersion: v1
kind: PersistentVolume
metadata: {{name: {0}}}
spec:
  storageClassName: standard
  accessModes: [ReadWriteOnce]
  capacity: {{storage: 1Gi}}
  csi: {{driver: disks.example.com, volumeHandle: {0}}})";

constexpr const char* kBalancerFailure = R"(
apiVersion: v1
kind: Event
metadata: {{name: front.1}}
involvedObject: {{apiVersion: v1, kind: Service, namespace: {0}, name: front, uid: {1}}}
type: Warning
reason: SyncLoadBalancerFailed
message: no such address pool
firstTimestamp: "{2}"
lastTimestamp: "{2}")";

// One installation of the chart, in a namespace of its own.
class Shop {
 public:
  explicit Shop(const std::string& name) : ns(cluster_.create_namespace(name)) {
    cluster_.apply(fmt::format(kVolume, ns));
  }

  std::string helm_on_chart(Arguments arguments, const Json& values = Json::parse("{}")) const {
    arguments.insert(arguments.end(), {"shop", source_path("tests/deploy/shop"), "--skip-crds",
                                       "--values", home_.write("values.json", values.dump()), "-n",
                                       ns, "--kubeconfig", cluster_.kubeconfig()});
    return output_of(helm(arguments));
  }

  // `manifests` is a shell command.
  Process watch(const std::string& manifests = R"("$HELM" get manifest shop -n "$NS")") const {
    return Process({"bash", "-o", "pipefail", "-c",
                    manifests + R"( | "$ROOTWARD" status --watch -n "$NS" -f -)"},
                   {.env = {{"HOME", home_.path()},
                            {"KUBECONFIG", cluster_.kubeconfig()},
                            {"NS", ns},
                            {"HELM", find_tool("helm")},
                            {"KUSTOMIZE", find_tool("kustomize")},
                            {"ROOTWARD", built_program("rootward")}}});
  }

  void play_load_balancer() const {
    const Object service = cluster_.client().get(kinds::kService, {ns, "front"}).value();
    if (service["metadata"]["labels"]["pool"] == "public") {
      set_status("service/front", R"({"loadBalancer": {"ingress": [{"ip": "127.0.0.1"}]}})");
    } else {
      cluster_.apply(fmt::format(kBalancerFailure, ns, service.uid(),
                                 format_time(std::chrono::system_clock::now())),
                     ns);
    }
  }

  void play_cache_controller() const {
    const Object cache = cluster_.client().get(kCacheKind, {ns, "sessions"}).value();
    set_status("caches.shop.example.com/sessions",
               cache["spec"]["engine"] == "memory"
                   ? R"({"conditions": [{"type": "Ready", "status": "True"}]})"
                   : R"({"conditions": [{"type": "Ready", "status": "False"},
                         {"type": "Stalled", "status": "True", "message": "no such engine"}]})");
  }

  bool has_event(const std::string& reason) const {
    bool found = false;
    cluster_.client().list(kinds::kEvent, [&](const Object&) { found = true; },
                           {.ns = ns, .field_selector = "reason=" + reason});
    return found;
  }

 private:
  void set_status(const std::string& object, const std::string& status) const {
    output_of(cluster_.kubectl({"patch", "-n", ns, object, "--subresource=status", "--type=merge",
                                "-p", fmt::format(R"({{"status": {}}})", status)}));
  }

  Cluster& cluster_ = shared_cluster();
  TempDir home_;

 public:
  const std::string ns;
};

// What comes after the lines of progress, up to the second object that it names.
std::string first_block(const std::string& output) {
  std::string block;
  for (const std::string_view line : detail::split(output, '\n')) {
    if (line.empty() || line.starts_with('[')) continue;
    if (!block.empty() && !line.starts_with(' ')) break;
    block += fmt::format("{}\n", line);
  }
  return block;
}

// Shortens the waits of one of cases.json, by the stand-in's annotations and by our own.
Json hurried_values(const Json& broken) {
  Json pods{{annotations::kDelay, "200ms"}, {annotations::kBackOff, "1s"}};
  if (broken.contains("backdate")) pods.set(annotations::kBackdate, "5m");
  Json values{{"podAnnotations", pods}};
  if (broken.contains("limit")) {
    values.set(broken["limit"].as_string(), Json{{"rootward.io/timeout", "2s"}});
  }
  return values;
}

void expect_report(const Process& watch, const Shop& shop, const Json& broken) {
  const std::optional<int> code = watch.wait(std::chrono::minutes(2));
  SCOPED_TRACE(watch.out() + watch.err());
  EXPECT_EQ(code, broken.contains("limit") ? 3 : 1);
  const std::string block = first_block(watch.out());
  EXPECT_THAT(block, ::testing::StartsWith(fmt::format("{} {}/{}: ", broken["kind"].as_string(),
                                                       shop.ns, broken["object"].as_string())));
  EXPECT_THAT(block, ::testing::HasSubstr(broken["cause"].as_string()));
}

void try_broken_chart(const Json& broken) {
  const Shop shop(broken["name"].as_string());
  shop.helm_on_chart({"install", "--set", broken["set"].as_string()}, hurried_values(broken));
  shop.play_load_balancer();
  shop.play_cache_controller();
  if (broken.contains("event")) {
    ASSERT_EVENTUALLY(shop.has_event(broken["event"].as_string()));
  }
  expect_report(shop.watch(), shop, broken);
}

void try_healthy_chart() {
  const Shop shop("healthy");
  shop.helm_on_chart({"install"});
  const Process watch = shop.watch();
  ASSERT_EVENTUALLY(detail::contains(watch.out(), "no address yet")) << watch.out() << watch.err();
  shop.play_load_balancer();
  ASSERT_EVENTUALLY(detail::contains(watch.out(), "/front: complete")) << watch.out();
  EXPECT_TRUE(watch.running()) << "it did not wait for the Cache:\n" << watch.out();
  shop.play_cache_controller();
  EXPECT_EQ(watch.wait(), 0) << watch.out() << watch.err();
  EXPECT_THAT(watch.out(), ::testing::EndsWith("7 objects: 7 complete\n"));
}

void try_kustomization() {
  const Shop shop("kustomized");
  const TempDir folder;
  folder.write("shop.yaml", shop.helm_on_chart({"template"}));
  folder.write("kustomization.yaml", fmt::format(R"(
namespace: {}
resources: [shop.yaml]
images: [{{name: rootward.test/completing, newName: rootward.test/crashing}}])",
                                                 shop.ns));
  output_of(shared_cluster().kubectl({"apply", "-k", folder.path()}));
  shop.play_load_balancer();
  shop.play_cache_controller();
  expect_report(shop.watch(fmt::format(R"("$KUSTOMIZE" build '{}')", folder.path())), shop,
                {{"kind", "Job"}, {"object", "migrate"}, {"cause", "BackoffLimitExceeded"}});
}

// One test, so that the cases wait side by side.
TEST(Release, PassesWhenHealthyAndLeadsWithTheCauseWhenBroken) {
  const auto read = [](const std::string& name) {
    return detail::read_file(source_path("tests/deploy/shop/" + name), "a file of the chart");
  };
  shared_cluster().apply(read("crds/cache.yaml"));
  const Json cases = Json::parse(read("cases.json"));
  ASSERT_GE(cases.size(), 8U);

  std::vector<std::future<void>> runs;
  for (const Json& broken : cases.items()) {
    runs.push_back(std::async(std::launch::async, try_broken_chart, broken));
  }
  runs.push_back(std::async(std::launch::async, try_healthy_chart));
  runs.push_back(std::async(std::launch::async, try_kustomization));
  for (std::future<void>& one : runs) EXPECT_NO_THROW(one.get());
}

}  // namespace
}  // namespace rootward::testing
