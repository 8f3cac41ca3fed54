// What --print-manifests gives, on a real cluster.
#include "rootward/typed.hpp"
#include "sdk/src/manifests/known_kinds.hpp"
#include "sdk/src/manifests/yaml.hpp"
#include "tests/deploy/install_fixture.hpp"

namespace rootward::testing {
namespace {

const Kind kAppKind("samples.rootward.io/v1", "App");

TEST_F(Install, TheTableOfBuiltInKindsAgreesWithDiscovery) {
  const std::vector<ApiResource> served = client.resources();
  ASSERT_GT(served.size(), 40U);
  for (const ApiResource& resource : served) {
    const std::string_view group = resource.kind.group();
    if (detail::contains(group, ".") && !group.ends_with(".k8s.io")) continue;
    const auto names = detail::built_in_names(resource.kind);
    ASSERT_TRUE(names) << resource.kind.name();
    EXPECT_EQ(names.value().plural, resource.plural);
    EXPECT_NE(names.value().cluster_scoped, resource.namespaced) << resource.plural;
  }
}

TEST_F(Install, KubectlReadsOurYamlAsTheSameText) {
  Json texts = Json::array();
  Json as_keys;
  for (const char* text : {"yes",
                           "No",
                           "y",
                           "ON",
                           "1e3",
                           "0x1f",
                           "012",
                           "1:20",
                           "null",
                           "~",
                           "",
                           " a ",
                           "a: b",
                           "a #b",
                           "- a",
                           "*a",
                           "&a",
                           "!a",
                           "<<",
                           "=",
                           "[a]",
                           "{a}",
                           "a,b",
                           "\"'\\",
                           "a\n---\nb",
                           "\t\r\x7f",
                           "2026-01-02",
                           ".inf",
                           "\xc2\x85 \xe2\x80\xa8 \xef\xbb\xbf \xf0\x9f\x8c\xb1"}) {
    texts.push_back(text);
    as_keys.set(text, Json::array({text}));
  }
  const Json spec = {{"texts", texts},
                     {"keys", as_keys},
                     {"others", Json::array({1, 1.5, true, Json(), Json::array({Json::array()})})}};
  const std::string yaml = detail::to_yaml(named(kStackKind, "a").set("spec", spec));
  EXPECT_EQ(Json::parse(kubectl({"create", "--dry-run=client", "-ojson", "-f-"}, yaml))["spec"],
            spec);
  EXPECT_EQ(parse_documents(yaml).at(0)["spec"], spec);
}

struct MeterSpec {
  int count = 0;
  Quantity size{"1Gi"};
  Duration period = std::chrono::hours(1);
  std::vector<Duration> pauses{};
  std::map<std::string, std::vector<Quantity>> sizes{};

  static constexpr void fields(auto field) {
    field("count", &MeterSpec::count);
    field("size", &MeterSpec::size);
    field("period", &MeterSpec::period, {.immutable = true});
    field("pauses", &MeterSpec::pauses);
    field("sizes", &MeterSpec::sizes);
  }
};

TEST_F(Install, APrintedCrdAdmitsOnlyWhatItsTypeCanRead) {
  using Meter = Resource<"example.com/v1", "Meter", MeterSpec>;
  cluster.apply_object(Meter::crd());
  const auto expect = [&](bool admitted, const char* field, const Json& value) {
    Json meter = named(Meter::type(), "a").set({"metadata", "namespace"}, ns);
    try {
      const Meter stored(client.create(meter.set({"spec", field}, value), {.dry_run = true}));
      EXPECT_TRUE(admitted) << value.dump();
    } catch (const DoesNotFit& error) {
      ADD_FAILURE() << value.dump() << " was admitted, but " << error.what();
    } catch (const Error& error) {
      EXPECT_FALSE(admitted) << error.what();
      EXPECT_THAT(error.what(), HasSubstr(std::string("spec.") + field));
    }
  };
  for (const char* size : {"0", "500m", "1.5Gi", ".5", "1.", "-1k", "1181116006400m", "1e9", "1E-3",
                           "100e12", "999999999.9Gi", "999Pi", "7Ei", "999999999999999999"}) {
    expect(true, "size", size);
  }
  for (const char* size : {"8Ei", "100Ei", "1e19", "9999999999Gi", "9223372036854775808", "1GB"}) {
    expect(false, "size", size);
  }
  expect(true, "size", 5);
  for (const char* period : {"0", "1.5s", "87600h", "87658h"}) expect(true, "period", period);
  for (const char* period : {"87659h", "99999999999999h"}) expect(false, "period", period);
  expect(false, "pauses", Json::array({"1s", "876000h"}));
  expect(true, "count", 2'147'483'647);
  expect(false, "count", std::int64_t{2'147'483'648});
}

TEST_F(Install, TheSampleUsesExactlyTheRightsThatItPrints) {
  const std::string name = "sample-operator";
  const std::string program = built_program(name);
  const std::string printed = output_of(run({program, "--print-manifests", "--manifests-namespace",
                                             ns, "--leader-elect", "--workers=2"}));
  const RunResult applied = cluster.kubectl({"apply", "-f-"}, printed);
  ASSERT_EQ(applied.exit_code, 0) << applied.err;
  EXPECT_EQ(applied.err, "") << "such as a warning from Pod Security";
  kubectl({"wait", "--for=condition=Established", "-f-"},
          output_of(run({program, "--print-crds"})));

  Json container = {{"name", "operator"}, {"image", images::kProcess}};
  container.set("command",
                Json::array({program, "--metrics-bind-address=$(ROOTWARD_POD_ADDRESS):8383",
                             "--health-probe-bind-address=$(ROOTWARD_POD_ADDRESS):8384",
                             "--webhook-bind-address=$(ROOTWARD_POD_ADDRESS):9443"}));
  kubectl(
      {"patch", "deployment", name, "--patch",
       Json().set({"spec", "template", "spec", "containers"}, Json::array({container})).dump()});
  kubectl({"rollout", "status", "deployment/" + name, "--timeout=60s"});

  const auto app = [&](const char* processes) {
    return named(kAppKind, "web").set({"spec", "processes"}, Json::parse(processes));
  };
  const auto becomes = [&](const char* reason) {
    return wait_until([&] { return get(kAppKind, "web").condition("Ready")["reason"] == reason; });
  };
  // The Service's endpoints can lag the rollout, and until then the webhooks fail closed.
  const std::string invalid = app(R"([{"name": "a-headless", "image": "a"}])").dump();
  ASSERT_EVENTUALLY(detail::contains(
      cluster.kubectl({"-n", ns, "create", "--dry-run=server", "-f-"}, invalid).err,
      "needs another name"));
  // Its Pods are not `restricted`.
  client.patch({"v1", "Namespace"}, {"", ns},
               {{"metadata", {{"labels", {{"pod-security.kubernetes.io/enforce", nullptr}}}}}});
  cluster.apply_object(app(R"([{"name": "a", "image": "rootward.test/healthy", "port": 80},
      {"name": "b", "image": "rootward.test/healthy", "type": "StatefulSet"}])"),
                       ns);
  ASSERT_TRUE(becomes("RolledOut")) << kubectl({"logs", "deployment/" + name});
  // The server asks for this right before it lets a child block its owner, and audits only the
  // write.
  EXPECT_EQ(
      get(kinds::kDeployment, "web-a")["metadata"]["ownerReferences"][0]["blockOwnerDeletion"],
      true);
  shown.push_back({ns, "samples.rootward.io", "apps/finalizers", "", "update"});

  // The old processes are pruned. The new one's name is taken, so its Event repeats.
  cluster.apply_object(restricted_deployment("web-c"), ns);
  cluster.apply_object(app(R"([{"name": "c", "image": "rootward.test/healthy"}])"), ns);
  ASSERT_TRUE(becomes("ApplyFailed"));

  expect_repairs(name, false);
  const auto has_owner = [&] {
    return get(kSecretKind, name + "-webhook").controller().has_value();
  };
  ASSERT_EVENTUALLY(has_owner());
  client.patch(kSecretKind, {ns, name + "-webhook"},
               {{"metadata", {{"ownerReferences", nullptr}}}});
  ASSERT_EVENTUALLY(has_owner());
  shown.push_back({ns, "", "secrets", name + "-webhook", "delete"});

  ASSERT_NO_FATAL_FAILURE(expect_exact_rights(name, rights_of(printed, {ns, name})));

  client.remove(kAppKind, {ns, "web"});
  kubectl({"delete", "deployment", name, "--cascade=foreground"});
  EXPECT_THAT(kubectl({"get", "-f-", "--ignore-not-found", "-oname"}, printed),
              HasSubstr("mutating"));
  EXPECT_THAT(output_of(run({built_program("rootward"), "uninstall", name, "-n", ns, "--dry-run",
                             "--kubeconfig", cluster.kubeconfig()})),
              HasSubstr("MutatingWebhookConfiguration/"));
  cluster.kubectl({"delete", "-f-", "--ignore-not-found"}, printed);
  EXPECT_TRUE(client.remove(kLeaseKind, {ns, name}));
  EXPECT_EVENTUALLY_EQ(leftovers(), Words());
}

TEST_F(Install, AnOperatorThatOnlyConvertsDoesSoThroughItsServiceUnderItsPrintedRights) {
  const std::string program = built_program("converting-operator");
  const std::string printed =
      output_of(run({program, "--print-manifests", "-n", ns, "--webhook-bind-address=:10443"}));
  const RunResult applied = cluster.kubectl({"apply", "--server-side", "-f-"}, printed);
  ASSERT_EQ(applied.exit_code, 0) << applied.err;

  Json container = {{"name", "operator"}, {"image", images::kProcess}, {"args", nullptr}};
  container.set("command",
                Json::array({program, "--health-probe-bind-address=$(ROOTWARD_POD_ADDRESS):8384",
                             "--webhook-bind-address=$(ROOTWARD_POD_ADDRESS):10443"}));
  kubectl(
      {"patch", "deployment", "converter", "--patch",
       Json().set({"spec", "template", "spec", "containers"}, Json::array({container})).dump()});
  kubectl({"rollout", "status", "deployment/converter", "--timeout=60s"});

  const Kind v1("tests.rootward.io/v1", "Pool");
  const Kind v2("tests.rootward.io/v2", "Pool");
  cluster.apply_object(named(v1, "a").set({"spec", "replicas"}, 3), ns);
  ASSERT_EVENTUALLY(get(v2, "a")["spec"]["size"] == 3) << kubectl({"logs", "deployment/converter"});
  client.patch(v2, {ns, "a"}, {{"spec", {{"size", 5}, {"zone", "eu"}}}});
  EXPECT_EQ(get(v1, "a")["spec"]["replicas"], 5);

  // The installer's next apply meets no conflict, and leaves the caBundle.
  kubectl({"apply", "--server-side", "-f-"},
          output_of(run({program, "--print-crds", "-n", ns, "--webhook-bind-address=:10443"})));
  EXPECT_EQ(get(v2, "a")["spec"]["zone"], "eu");

  EXPECT_THAT(audited(false), Not(IsEmpty()));
  EXPECT_THAT(audited(true), IsEmpty());
  EXPECT_THAT(kubectl({"logs", "deployment/converter"}),
              Not(::testing::ContainsRegex(" warn| error ")));

  client.remove(v1, {ns, "a"});
  kubectl({"delete", "deployment", "converter", "--cascade=foreground"});
  cluster.kubectl({"delete", "-f-", "--ignore-not-found"}, printed);
  EXPECT_EVENTUALLY_EQ(leftovers(), Words());
}

}  // namespace
}  // namespace rootward::testing
