// The ways to name a release, and what reading it takes.
#include "tests/cli/release_fixture.hpp"

namespace rootward::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// The sum of the API server's series of this name that have each of these labels.
double server_metric(const Cluster& cluster, const std::string& name, const Arguments& labels) {
  const std::string page = cluster.kubectl({"get", "--raw", "/metrics"}).out;
  double sum = 0;
  for (const std::string_view line : detail::split(page, '\n')) {
    const auto has = [&](const std::string& label) { return detail::contains(line, label); };
    if (line.starts_with(name + "{") && std::ranges::all_of(labels, has))
      sum += std::stod(std::string(line.substr(line.rfind(' '))));
  }
  return sum;
}

TEST_F(Release, FollowsFilesFoldersAndStandardInputInEachObjectsNamespace) {
  const TempDir folder;
  const std::string& top = folder.path();
  const std::string elsewhere = ns + "-b";
  const Kind gadget("late.example.com/v1", "Gadget");
  const Manifests first{deployment("web"), named({"v1", "Namespace"}, elsewhere),
                        named({"rbac.authorization.k8s.io/v1", "ClusterRole"}, "role")};
  const Manifests second{deployment("far").set({"metadata", "namespace"}, elsewhere), crd(gadget),
                         named(gadget, "one")};
  folder.write("first.yaml", stream_of(first));
  folder.write("notes.txt", "not a manifest");
  folder.write("below/second.yml", stream_of(second));
  const Process flat = watch({"-f", top});
  const Process deep = watch({"-Rf", top});
  const Process mixed = watch({"-f", top + "/first.yaml", "-f-"}, stream_of(second));

  apply_all(first);
  EXPECT_EQ(outcome(flat), elsewhere + ":Exists role:Exists web:RolledOut 0");
  apply(deployment("far", {.image = images::kInvalid}));  // a namesake, which no file names
  apply_all(second);
  ASSERT_TRUE(says(deep, "no status yet"));
  set_status(gadget, "one", status_with("Ready", "True"));
  const std::string all = "far:RolledOut " + elsewhere +
                          ":Exists gadgets.late.example.com:Ready one:Ready role:Exists "
                          "web:RolledOut 0";
  EXPECT_EQ(outcome(deep), all);
  EXPECT_EQ(outcome(mixed), all);
  EXPECT_EQ(reasons({"--live", "-Rf", top}), all);
  EXPECT_THAT(look({"--live", "-Rf", top}).out,
              AllOf(::testing::StartsWith("complete: "), HasSubstr("6 objects: 6 complete")));

  const RunResult saved = look({"-f", top});
  EXPECT_EQ(saved.exit_code, 4);
  EXPECT_THAT(saved.err, HasSubstr("add --live or --watch"));
}

TEST_F(Release, TakesWhatHelmAndKustomizePrint) {
  const std::string printed = R"(Pulled: example.com/shop:1
Digest: sha256:00
---
# Source: shop/templates/disabled.yaml
---
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  labels:
    app: shop
    app: store
---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: default, creationTimestamp: null}}
---
apiVersion: v1
kind: Pod
metadata: {name: smoke, annotations: {helm.sh/hook: test}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: removed, annotations: {helm.sh/hook: pre-install}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: kept, annotations: {helm.sh/hook: "post-install,post-upgrade"}}
---
)";
  apply_all({named(kinds::kConfigMap, "settings"), job("kept")});
  const Process helm = watch({"-f-"}, printed);
  EXPECT_EQ(outcome(helm), "default:Exists kept:Succeeded settings:Exists 0");
  EXPECT_THAT(helm.err(), AllOf(HasSubstr("smoke"), HasSubstr("removed (a hook")));
  EXPECT_TRUE(ends(watch({"-f-"}, "---\n# nothing\n"), 2, "names no object"));
  EXPECT_TRUE(ends(follow({named({"apps/v1", "Deploymint"}, "a")}), 2, "check its spelling"));
}

TEST_F(Release, SkipsByFlagOrAnnotationAndSaysSo) {
  const Manifests all{
      deployment("web"), job("broken", {.image = images::kInvalid}),
      annotated(deployment("extra", {.image = images::kInvalid}), "rootward.io/skip", "true")};
  apply_all(all);
  for (const char* skip : {"jobs", "job/broken"}) {
    for (const bool by_files : {true, false}) {
      const Process one = by_files ? follow(all, {"--skip", skip}) : watch({"--skip", skip});
      EXPECT_EQ(outcome(one), "web:RolledOut 0");
      EXPECT_THAT(one.err(), AllOf(HasSubstr("skipped: "), HasSubstr("/extra")));
    }
  }
  EXPECT_EQ(outcome(follow(all, {"--skip", "job/other"})).back(), '1');
}

TEST_F(Release, ANamespaceOrSelectorCountsOnlyTheJobsOfTheRelease) {
  const auto ours = [](Json object) { return object.set({"metadata", "labels", "of"}, "shop"); };
  const WorkloadOptions failing{.image = images::kCrashing, .spec = {{"backoffLimit", 0}}};
  Json nightly = with_spec({"batch/v1", "CronJob"}, "nightly", R"({"schedule": "0 0 29 2 *"})");
  const Object owner = apply(nightly.set({"spec", "jobTemplate", "spec"}, job("run")["spec"]));
  apply_all({ours(job("old", failing)), pod("debug", {.image = images::kInvalid})});
  ASSERT_EVENTUALLY_EQ(reasons({}), "old:JobFailed 1");
  ASSERT_EVENTUALLY(get(kJob, "old").condition("Failed")["status"] == "True");
  const Time later = std::chrono::system_clock::now() + std::chrono::seconds(1);
  ASSERT_EVENTUALLY(std::chrono::system_clock::now() > later);  // objects' times are in seconds

  apply_all({ours(deployment("web")), ours(job("migrate")),
             ours(owned_by(job("run", {.image = images::kInvalid}), owner))});
  EXPECT_EQ(outcome(watch({"-lof=shop"})), "migrate:Succeeded web:RolledOut 0");
  EXPECT_EQ(outcome(watch({})), "migrate:Succeeded web:RolledOut 0");
  EXPECT_THAT(look({}).err, HasSubstr("latest rollout began; name one to see why: Job/old\n"));
  EXPECT_EQ(outcome(watch({"cronjob/nightly"})), "nightly:Exists 0");
  apply(job("seed", failing));
  EXPECT_EQ(outcome(watch({})), "migrate:Succeeded seed:JobFailed web:RolledOut 1");
  EXPECT_EQ(reasons({"-lof=shop"}), "migrate:Succeeded web:RolledOut 0");
  EXPECT_EQ(reasons({"job/old"}), "old:JobFailed 1");
}

TEST_F(Release, GetsWhatItMayNotListAndIsNeverGreenOnWhatItMayNotRead) {
  const Kind dial = define("Dial");
  const Manifests all{named(dial, "one"), deployment("web"), job("migrate")};
  apply_all(all);
  account = cluster.service_account(
      key("pipeline"), {.rules = {{{"apps"}, {"*"}, {"list", "watch"}},
                                  {{""}, {"pods", "events"}, {"list", "watch"}},
                                  {{"release.example.com"}, {"dials"}, {"get"}, {"one"}}}});
  EXPECT_TRUE(ends(follow(all), 2, "--skip Job/migrate"));
  EXPECT_EQ(look({"job/migrate"}).exit_code, 2);
  EXPECT_EQ(look({"dial/other"}).exit_code, 2);

  const Process polling = follow(all, {"--skip=job"});
  set_status(dial, "one", status_with("Ready", "True"));
  EXPECT_EQ(outcome(polling), "one:Ready web:RolledOut 0") << polling.err();

  const RunResult bare = finish({});
  EXPECT_EQ(bare.exit_code, 0);
  EXPECT_THAT(bare.err, HasSubstr("not judged, since we cannot list them: Job, "));
  EXPECT_EQ(std::ranges::count(bare.err, '\n'), 1) << bare.err;
}

TEST_F(Release, NeverFetchesASecretsData) {
  constexpr std::size_t kSize = 100'000;  // too small to be compressed
  const Json secret =
      named({"v1", "Secret"}, "key").set({"stringData", "a"}, std::string(kSize * 3 / 4, 'x'));
  const auto sent = [&] {
    double sum = 0;
    for (const char* verb : {R"(verb="GET")", R"(verb="LIST")", R"(verb="WATCH")"})
      sum += server_metric(cluster, "apiserver_response_sizes_sum", {R"("secrets")", verb});
    return sum;
  };
  const double before = sent();
  const Process early = follow({secret});
  apply(secret);
  EXPECT_EQ(outcome(early), "key:Exists 0");
  EXPECT_EQ(reasons({"secret/key"}), "key:Exists 0");
  EXPECT_EQ(reasons({"secrets"}), "key:Exists 0");
  account = cluster.service_account(key("getter"), {.rules = {{{""}, {"secrets"}, {"get"}}}});
  EXPECT_EQ(outcome(follow({secret}, {"--ready-when=ingress:create"})), "key:Exists 0");
  EXPECT_LT(sent() - before, kSize);

  EXPECT_EQ(outcome(follow({secret}, {"--ready-when=secret:jsonpath={.data.a}"})), "key:Ready 0");
  EXPECT_GT(sent() - before, kSize);
}

TEST_F(Release, OpensWatchesByKindAndNotByObject) {
  const std::vector<Kind> kinds{define("Bolt"), define("Nut")};
  Manifests all;
  for (int i = 0; i < 20; ++i) all.push_back(named(kinds[i % 2], fmt::format("part-{}", i)));
  apply_all(all);
  const Process process = follow(all);
  // The controller manager's are of the whole cluster.
  const auto open = [&](const char* scope) {
    return server_metric(cluster, "apiserver_longrunning_requests",
                         {R"("release.example.com")", R"("WATCH")", scope});
  };
  EXPECT_EVENTUALLY_EQ(open(R"(scope="namespace")"), 2.0);
  for (const Json& one : all)
    set_status(Object(one).kind(), Object(one).name(), status_with("Ready", "True"));
  EXPECT_THAT(outcome(process), AllOf(::testing::EndsWith(":Ready 0"), Not(HasSubstr("Not"))));
  EXPECT_EQ(open(R"(scope="resource")"), 0.0);
  EXPECT_EVENTUALLY_EQ(server_metric(cluster, "apiserver_request_total",
                                     {R"("bolts")", R"("WATCH")", R"(scope="namespace")"}),
                       1.0);
}

}  // namespace
}  // namespace rootward::testing
