// What --print-manifests gives, on a real cluster.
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

}  // namespace
}  // namespace rootward::testing
