// Finding our own Pod, the owner walk and `rootward owners`, against the real API server. No
// collector runs, so that dangling references stay.
#include "rootward/ownerref/walk.hpp"

#include <gmock/gmock.h>

#include "rootward/ownerref/detail/pod_identity.hpp"
#include "rootward/ownerref/own_pod.hpp"
#include "tests/ownerref/variables.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {
namespace {

using ownerref::Chain;
using ownerref::Ending;
using ownerref::PodSource;
using ::testing::AllOf;
using ::testing::HasSubstr;

const Kind kCactus("desert.example.com/v1", "Cactus");
const Kind kOasis("desert.example.com/v1", "Oasis");

std::string path_of(const Chain& chain) {
  std::string text;
  for (const auto& link : chain.links()) {
    text += (text.empty() ? "" : " > ") + link.text() + (link.verified() ? "" : "?");
  }
  return text;
}

class Owners : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    cluster = std::make_unique<Cluster>(ClusterOptions{.controllers = false, .nodes = 0});
    Json cacti = crd(kCactus);
    cacti.set({"metadata", "name"}, "cacti.desert.example.com")
        .set({"spec", "names", "plural"}, "cacti");
    cluster->apply_object(cacti);
    cluster->apply_object(crd(kOasis, Scope::Cluster));
  }
  static void TearDownTestSuite() { cluster.reset(); }

  Owners() { cluster->service_account({ns, "default"}); }

  Object apply(const Json& object) const { return cluster->apply_object(object, ns); }

  Object controlled(std::string_view name, const OwnerReference& owner) const {
    return apply(
        named(kinds::kConfigMap, name)
            .set({"metadata", "ownerReferences"}, Json::array({controller_reference(owner)})));
  }

  Object five_deep() const {
    const Object cactus = apply(owned_by(named(kCactus, "saguaro"), apply(named(kOasis, "siwa"))));
    const Object web = apply(owned_by(deployment("web"), cactus));
    return apply(owned_by(pod("web-1-a"), apply(owned_by(replica_set("web-1"), web))));
  }

  Account reader_of_pods_and_revisions() const {
    return cluster->service_account({ns, "reader"},
                                    {.rules = {{{"", "apps"}, {"pods", "replicasets"}, {"get"}}}});
  }

  // The name of the Pod that own_pod finds, or its error.
  std::string own(Environment environment) const {
    environment["ROOTWARD_SERVICE_ACCOUNT_DIR"] = account.path();
    const Variables variables(environment);
    try {
      return ownerref::own_pod(client).name();
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::NotInPod);
      EXPECT_THAT(error.what(), HasSubstr("valueFrom.fieldRef"));
      return error.what();
    }
  }

  RunResult owners(Arguments arguments,
                   const std::string& kubeconfig = cluster->kubeconfig()) const {
    arguments.insert(arguments.begin(),
                     {built_program("rootward"), "owners", "-n", ns, "--kubeconfig", kubeconfig});
    return run(arguments);
  }

  static inline std::unique_ptr<Cluster> cluster;
  const Client& client = cluster->client();
  const std::string ns = cluster->create_namespace();
  const TempDir account;
};

TEST_F(Owners, OwnPodComesFromTheFirstSourceThatNamesOne) {
  const Object told = apply(pod("told"));
  const Object bound = apply(pod("bound"));
  apply(pod("host"));
  EXPECT_THAT(own({{"HOSTNAME", "host"}}),
              HasSubstr("nothing shows that this process runs in a Pod"));

  account.write("namespace", ns + "\n");
  account.write("token", "not.a.token");
  EXPECT_EQ(own({{"HOSTNAME", "host"}}), "host");

  const RunResult token =
      cluster->kubectl({"-n", ns, "create", "token", "default", "--bound-object-kind=Pod",
                        "--bound-object-name=bound"});
  account.write("token", token.out);
  EXPECT_EQ(own({{"HOSTNAME", "host"}}), "bound") << token.err;
  EXPECT_EQ(own({{"POD_NAME", "told"}, {"POD_UID", told.uid()}}), "told");
  EXPECT_THAT(own({{"POD_NAME", "absent"}}), HasSubstr("POD_NAME names \"" + ns + "/absent\""));

  const Variables variables(Environment{{"ROOTWARD_SERVICE_ACCOUNT_DIR", account.path()}});
  const auto identity = ownerref::pod_identity();
  ASSERT_TRUE(identity);
  EXPECT_EQ(identity->source, PodSource::Token);
  EXPECT_EQ(identity->uid, bound.uid());
  EXPECT_EQ(identity->ns, ns);
}

TEST_F(Owners, OwnPodIsNeverANamesake) {
  account.write("namespace", ns);
  apply(pod("db", {.pod_spec = {{"hostname", "other"}}}));
  apply(pod("static")
            .set({"metadata", "annotations", "kubernetes.io/config.mirror"}, "abc")
            .set({"spec", "nodeName"}, "node-1"));
  EXPECT_THAT(own({{"HOSTNAME", "db"}}), HasSubstr("so it is another Pod"));
  EXPECT_THAT(own({{"HOSTNAME", "other"}}), HasSubstr("does not exist"));
  EXPECT_THAT(own({{"POD_NAME", "db"}, {"POD_UID", "stale"}}), HasSubstr("POD_UID says \"stale\""));
  EXPECT_EQ(own({{"POD_NAME", "static"}, {"POD_UID", "abc"}}), "static");
}

TEST_F(Owners, WalkCrossesAnyKindAndScopeDespiteABrokenGroup) {
  cluster->apply(R"({apiVersion: apiregistration.k8s.io/v1, kind: APIService,
      metadata: {name: v1.broken.example.com},
      spec: {group: broken.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1,
             service: {namespace: default, name: absent}}})");
  const Object start = five_deep();
  const Chain chain = ownerref::walk(client, start);
  EXPECT_EQ(path_of(chain),
            "Pod/web-1-a > ReplicaSet/web-1 > Deployment/web > Cactus/saguaro > Oasis/siwa");
  EXPECT_EQ(chain.ending(), Ending::Root);
  EXPECT_EQ(chain.root().ns(), "");
  EXPECT_EQ(ownerref::walk_from(client, *start.controller(), ns).root().uid(), chain.root().uid());

  for (const char* spelling : {"Cactus", "cacti", "cacti.desert.example.com"}) {
    const Chain stopped =
        ownerref::walk(client, start, {.stop_at_kind = ownerref::resolve_kind(client, spelling)});
    EXPECT_EQ(stopped.root().text(), "Cactus/saguaro") << spelling;
    EXPECT_EQ(stopped.ending(), Ending::StopKind);
  }
  client.remove({"apiregistration.k8s.io/v1", "APIService"}, {"", "v1.broken.example.com"});
}

TEST_F(Owners, WalkFollowsOnlyControllers) {
  Json reference = owned_by({}, apply(named(kCactus, "friend")))["metadata"]["ownerReferences"][0];
  reference.erase("controller");
  const Object object = apply(
      named(kinds::kConfigMap, "a").set({"metadata", "ownerReferences"}, Json::array({reference})));
  EXPECT_EQ(path_of(ownerref::walk(client, object)), "ConfigMap/a");
}

TEST_F(Owners, ARefusedOwnerIsTheUnverifiedRoot) {
  const Chain chain = ownerref::walk(reader_of_pods_and_revisions().client(), five_deep());
  EXPECT_EQ(path_of(chain), "Pod/web-1-a > ReplicaSet/web-1 > Deployment/web?");
  EXPECT_EQ(chain.ending(), Ending::Refused);
  EXPECT_THAT(chain.message(), AllOf(HasSubstr("get"), HasSubstr("deployments"), HasSubstr(ns)));
}

TEST_F(Owners, WalkEndsBelowWhatCannotBeAnOwner) {
  const Object cactus = apply(named(kCactus, "real"));
  const Object far = cluster->apply_object(named(kCactus, "far"), "default");
  const std::vector<std::pair<OwnerReference, Ending>> cases{
      {{kCactus, "real", "stale-uid"}, Ending::OwnerGone},
      {{kCactus, "far", far.uid()}, Ending::OwnerGone},
      {{kCactus, "../cacti/real", cactus.uid()}, Ending::OwnerGone},
      {{{"nowhere.example.com/v1", "Cactus"}, "real", cactus.uid()}, Ending::NotServed},
      {{kinds::kNode, "node-1", "node-uid"}, Ending::Node}};
  for (const auto& [owner, ending] : cases) {
    const Chain chain = ownerref::walk(client, controlled("a", owner));
    EXPECT_EQ(path_of(chain), "ConfigMap/a") << owner.name;
    EXPECT_EQ(chain.ending(), ending) << owner.name;
  }
  EXPECT_EQ(ownerref::walk(client, apply(owned_by(named(kOasis, "wide"), cactus))).ending(),
            Ending::OwnerGone);
  EXPECT_EQ(path_of(ownerref::walk_from(client, cases[0].first, ns)), "Cactus/real?");
}

TEST_F(Owners, WalkGivesAServedVersion) {
  const Object cactus = apply(named(kCactus, "real"));
  const Object object =
      controlled("a", {{"desert.example.com/v0", "Cactus"}, "real", cactus.uid()});
  EXPECT_EQ(ownerref::walk(client, object).root().kind(), kCactus);
}

TEST_F(Owners, WalkSurvivesCyclesAndDepth) {
  const Object first = apply(named(kCactus, "c0"));
  EXPECT_EQ(ownerref::walk(client, apply(owned_by(named(kCactus, "c0"), first))).ending(),
            Ending::Cycle);
  const Object second = apply(owned_by(named(kCactus, "c1"), first));
  const Chain cycle = ownerref::walk(client, apply(owned_by(named(kCactus, "c0"), second)));
  EXPECT_EQ(path_of(cycle), "Cactus/c0 > Cactus/c1");
  EXPECT_EQ(cycle.ending(), Ending::Cycle);

  Object deep = second;
  for (int i = 2; i < 40; ++i)
    deep = apply(owned_by(named(kCactus, "c" + std::to_string(i)), deep));
  EXPECT_EQ(ownerref::walk(client, deep).ending(), Ending::TooDeep);
}

TEST_F(Owners, WalkThrowsWhenItLearnsNothing) {
  std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(ownerref::walk(client.with_stop(stop.get_token()), five_deep()), Error);
}

TEST_F(Owners, TheCommandPrintsATreeOrJson) {
  const Object start = five_deep();
  const RunResult tree = owners({"po", "web-1-a"});
  EXPECT_EQ(tree.exit_code, 0) << tree.err;
  EXPECT_EQ(tree.out,
            "Oasis/siwa (desert.example.com/v1, root owner)\n"
            "└─ Cactus/saguaro (desert.example.com/v1)\n"
            "   └─ Deployment/web (apps/v1)\n"
            "      └─ ReplicaSet/web-1 (apps/v1)\n"
            "         └─ Pod/web-1-a (v1)\n");
  EXPECT_EQ(owners({"deployments.apps/web", "--stop-at-kind", "deploy"}).out,
            "Deployment/web (apps/v1, not followed to Cactus/saguaro)\n");

  const RunResult refused =
      owners({"Pod/web-1-a", "-o", "json"}, reader_of_pods_and_revisions().kubeconfig());
  EXPECT_EQ(refused.exit_code, 0);
  EXPECT_THAT(refused.err, HasSubstr("deployments"));
  const Json chain = Json::parse(refused.out)["chain"];
  ASSERT_EQ(chain.size(), 3U);
  EXPECT_EQ(chain[0], (Json{{"apiVersion", "v1"},
                            {"kind", "Pod"},
                            {"name", "web-1-a"},
                            {"uid", start.uid()},
                            {"verified", true}}));
  EXPECT_EQ(chain[2]["verified"], false);
}

TEST_F(Owners, TheCommandNamesWhatIsWrong) {
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{}, "KIND/NAME"},
      {{"web"}, "KIND/NAME"},
      {{"pod/"}, "KIND/NAME"},
      {{"pod/a", "pod/b"}, "KIND/NAME"},
      {{"pod/a", "-o", "xml"}, "text or json"},
      {{"camel/a"}, "no kind \"camel\""},
      {{"pod/absent"}, "no Pod \"absent\" in namespace"}};
  for (const auto& [arguments, cause] : cases) {
    const RunResult result = owners(arguments);
    EXPECT_EQ(result.exit_code, 2) << cause;
    EXPECT_THAT(result.err, HasSubstr(cause));
    EXPECT_EQ(result.out, "");
  }
  EXPECT_THAT(owners({"--help"}).out, AllOf(HasSubstr("Examples"), HasSubstr("--stop-at-kind")));

  controlled("a", {kCactus, "\x1b[2J", "uid"});
  const RunResult escaped = owners({"cm/a"});
  EXPECT_THAT(escaped.out, HasSubstr("Cactus/\\x1b[2J"));
  EXPECT_THAT(escaped.out + escaped.err, ::testing::Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace rootward::testing
