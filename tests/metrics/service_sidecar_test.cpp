// `rootward sidecar` in Pods under least-privilege accounts: whose Service it makes, and for whom.
#include <fmt/core.h>
#include "tests/metrics/service_fixture.hpp"

namespace rootward::testing {
namespace {

const Kind kFleet("example.com/v1", "Fleet");
const Kind kCronJob("batch/v1", "CronJob");
const Kind kReplicator("v1", "ReplicationController");
const Kind kConfig("apps.openshift.io/v1", "DeploymentConfig");

class Sidecar : public ServiceFixture {
 protected:
  // Early, because the collector looks for new kinds only every 30 s.
  static void SetUpTestSuite() {
    shared_cluster().apply_object(crd(kStack));
    shared_cluster().apply_object(crd(kConfig));
    shared_cluster().apply_object(crd(kFleet, Scope::Cluster));
  }

  static WorkloadOptions sidecar(const Arguments& flags = {}, int port = 8383) {
    WorkloadOptions options{
        .command = {built_program("rootward"), "sidecar", "--health-probe-bind-address=0",
                    "--metrics-bind-address=$(ROOTWARD_POD_ADDRESS):" + std::to_string(port)},
        .service_account = "op"};
    options.command.insert(options.command.end(), flags.begin(), flags.end());
    return options;
  }

  void grant_usual() const { grant({kReadPods, kReadRevisions, kReadDeployments, kKeepService}); }

  std::string logs() const {
    std::string all;
    for (const Object& pod : list(kinds::kPod)) all += cluster.pod_log(pod.key());
    return all;
  }

  std::string scrape(const std::string& pod) const {
    return http_get("http://" + cluster.pod_address(key(pod)) + ":8383/metrics").body;
  }

  bool synced(const std::string& pod, const char* value = "1") const {
    return detail::contains(scrape(pod),
                            fmt::format("\nrootward_metrics_service_synced {}", value));
  }

  std::set<std::string> pod_names(std::string_view selector) const {
    std::set<std::string> names;
    for (const Object& pod : list(kinds::kPod, selector)) names.insert(pod.name());
    return names;
  }

  // Waits until the old Pods have been replaced, and each new one has seen to the Service.
  void await_successors(const std::set<std::string>& old_uids, std::size_t count) const {
    ASSERT_EVENTUALLY([&] {
      const auto pods = list(kinds::kPod, "app=op");
      return pods.size() == count && std::all_of(pods.begin(), pods.end(), [&](const Object& pod) {
               return !old_uids.contains(pod.uid()) && synced(pod.name());
             });
    }()) << logs();
  }

  std::set<std::string> pod_uids() const {
    std::set<std::string> uids;
    for (const Object& pod : list(kinds::kPod, "app=op")) uids.insert(pod.uid());
    return uids;
  }

  // The Service is the root's, outlives two calls of `roll`, and goes with the root.
  void expect_life_cycle(const Object& root, const std::function<void(int)>& roll) const {
    await_successors({}, 1);
    const Object first = service();
    ASSERT_EQ(first["metadata"]["ownerReferences"],
              owned_by({}, root)["metadata"]["ownerReferences"]);
    for (int round = 1; roll && round <= 2; ++round) {
      const auto old_uids = pod_uids();
      roll(round);
      await_successors(old_uids, 1);
    }
    EXPECT_EVENTUALLY_EQ(endpoints(), pod_names("app=op"));
    ASSERT_EQ(list(kinds::kService).size(), 1U);
    EXPECT_EQ(service().uid(), first.uid());
    client.remove(root.kind(), root.key());
    EXPECT_EVENTUALLY(list(kinds::kService).empty() && list(kinds::kPod).empty());
  }

  std::function<void(int)> new_template(const Kind& kind) const {
    return [this, kind](int round) {
      Json patch;
      // Kubernetes 1.29 does not let a StatefulSet's change.
      if (kind != kinds::kStatefulSet) patch.set({"spec", "revisionHistoryLimit"}, 0);
      patch.set({"spec", "template", "metadata", "labels", "version"}, std::to_string(round));
      client.patch(kind, key("op"), patch);
    };
  }

  std::function<void(int)> new_pods() const {
    return [this](int) {
      for (const std::string& name : pod_names("app=op")) client.remove(kinds::kPod, key(name));
    };
  }
};

TEST_F(Sidecar, UnderADeployment) {
  grant_usual();
  expect_life_cycle(apply(deployment("op", sidecar())), new_template(kinds::kDeployment));
}

TEST_F(Sidecar, UnderAStatefulSet) {
  grant({kReadPods, {{"apps"}, {"statefulsets"}, {"get"}}, kKeepService});
  expect_life_cycle(apply(stateful_set("op", sidecar())), new_template(kinds::kStatefulSet));
}

TEST_F(Sidecar, UnderADaemonSet) {
  grant({kReadPods, {{"apps"}, {"daemonsets"}, {"get"}}, kKeepService});
  WorkloadOptions options = sidecar();
  options.pod_spec = {{"nodeName", "node-1"}};
  expect_life_cycle(apply(daemon_set("op", options)), new_template(kinds::kDaemonSet));
}

TEST_F(Sidecar, UnderALoneReplicaSet) {
  grant({kReadPods, kReadRevisions, kKeepService});
  expect_life_cycle(apply(replica_set("op", sidecar())), new_pods());
}

TEST_F(Sidecar, UnderACronJob) {
  grant({kReadPods, {{"batch"}, {"jobs", "cronjobs"}, {"get"}}, kKeepService});
  WorkloadOptions options = sidecar();
  options.pod_spec = {{"restartPolicy", "Never"}};
  Json cron_job = named(kCronJob, "op").set("spec", {{"schedule", "0 0 1 1 *"}, {"suspend", true}});
  const Object root =
      apply(cron_job.set({"spec", "jobTemplate", "spec", "template"}, pod_template("op", options)));
  const auto run_job = [&](int round) {
    client.remove({"batch/v1", "Job"}, key("run-" + std::to_string(round - 1)));
    EXPECT_EQ(kubectl({"create", "job", "run-" + std::to_string(round), "--from=cronjob/op"}).err,
              "");
  };
  run_job(0);
  expect_life_cycle(root, run_job);
}

TEST_F(Sidecar, AsABarePodBesideItsTwin) {
  grant({kReadPods, kLabelPods, kKeepAnyService});
  WorkloadOptions options = sidecar();
  options.labels = {{"app", "twin"}};
  for (const std::string name : {"one", "two"}) apply(pod(name, options));
  for (const std::string name : {"one", "two"}) {
    EXPECT_EVENTUALLY_EQ(endpoints(name + "-metrics"), std::set{name}) << logs();
    EXPECT_EQ(owner_of(service(name + "-metrics")), "Pod/" + name);
  }
  client.remove(kinds::kPod, key("one"));
  EXPECT_EVENTUALLY(!exists(kinds::kService, "one-metrics"));
  EXPECT_TRUE(exists(kinds::kService, "two-metrics"));
}

TEST_F(Sidecar, MovesUpWhenARightIsGrantedAndFindsALateMonitorKind) {
  grant({kReadPods, kKeepService, kKeepMonitor});
  apply(deployment("op", sidecar({"--service-monitor-label=release=prom"})));
  const Object own = ready_pods("app=op").front();
  ASSERT_EVENTUALLY_EQ(service().controller(), own.controller()) << logs();
  const std::string uid = service().uid();

  grant_usual();
  cluster.apply_object(crd(kMonitor));
  ASSERT_EVENTUALLY_EQ(owner_of(get(kMonitor, "op-metrics")), "Deployment/op") << logs();
  EXPECT_EQ(get(kMonitor, "op-metrics").label("release"), "prom");
  EXPECT_EQ(owner_of(service()), "Deployment/op");
  EXPECT_EQ(service().uid(), uid);
  EXPECT_EQ(get(kinds::kPod, own.name())["status"]["containerStatuses"][0]["restartCount"], 0);
  EXPECT_EQ(occurrences(logs(), "is unverified"), 1U) << logs();
  EXPECT_THAT(logs(), ::testing::ContainsRegex("is unverified[^\n]*get[^\n]*replicasets"));

  client.remove(kinds::kDeployment, key("op"));
  EXPECT_EVENTUALLY(!exists(kMonitor, "op-metrics"));
  remove_monitor_kind();
}

TEST_F(Sidecar, NamesTheMissingDeleteAndDoesTheRest) {
  grant({kReadPods, kReadRevisions, kReadDeployments, kKeepServiceButNotDelete});
  install_service(marks);
  apply(deployment("op", sidecar()));
  const std::string own = ready_pods("app=op").front().name();
  ASSERT_EVENTUALLY(occurrences(logs(), "cannot make Deployment/op the owner") > 0) << logs();
  EXPECT_EQ(ports(), "http-metrics:8383");
  EXPECT_EQ(owner_of(service()), "");
  EXPECT_TRUE(synced(own, "0"));

  patch_service(R"({"spec": {"selector": {"app": "drifted"}}})");
  EXPECT_EVENTUALLY_EQ(service()["spec"]["selector"]["app"], "op");
  EXPECT_EQ(occurrences(logs(), "cannot make Deployment/op the owner"), 1U);
  EXPECT_THAT(logs(),
              ::testing::ContainsRegex("the owner[^\n]*" + ns + "[^\n]*services[^\n]*delete"));
}

TEST_F(Sidecar, AnUpgradeChangesThePortOnceAndListsOldAndNewPods) {
  grant_usual();
  const Labels stable{{"app.kubernetes.io/name", "op"}, {"app.kubernetes.io/instance", "blue"}};
  const auto release = [&](const char* version, int port) {
    WorkloadOptions options = sidecar({}, port);
    options.labels = stable;
    options.spec = {{"minReadySeconds", 300}};  // holds the old Pod beside the new one
    options.spec.set({"strategy", "rollingUpdate"}, {{"maxSurge", 1}, {"maxUnavailable", 0}});
    apply(
        deployment("op", options)
            .set({"spec", "template", "metadata", "labels", "app.kubernetes.io/version"}, version));
  };
  apply(deployment("other", {.labels = {{"app.kubernetes.io/name", "op"},
                                        {"app.kubernetes.io/instance", "green"}}}));
  release("1", 8383);
  ASSERT_EVENTUALLY_EQ(ports(), "http-metrics:8383") << logs();
  patch_service(R"({"metadata": {"annotations": {"note": "theirs"}}})");
  const Object before = service();
  const long writes_before = writes();

  release("2", 9000);
  ASSERT_EVENTUALLY(occurrences(logs(), "started later has changed the Service") > 0) << logs();
  EXPECT_EVENTUALLY(endpoints().size() == 2);
  EXPECT_EQ(endpoints(), pod_names("app.kubernetes.io/instance=blue"));
  EXPECT_EQ(ports(), "http-metrics:9000");
  EXPECT_EQ(writes() - writes_before, 1);
  EXPECT_EQ(service()["spec"]["clusterIP"], before["spec"]["clusterIP"]);
  EXPECT_EQ(service().annotation("note"), "theirs");
}

TEST_F(Sidecar, LeavesAChartsServiceAloneUntilToldToAdopt) {
  grant_usual();
  const Object charts = install_service({{"app.kubernetes.io/managed-by", "Helm"}});
  apply(deployment("op", sidecar()));
  ASSERT_EVENTUALLY(occurrences(logs(), "is not ours") == 1) << logs();
  EXPECT_EQ(service(), charts);

  apply(deployment(
      "op", sidecar({"--adopt-service", "--service-port=app:9090", "--service-label=team=a"})));
  ASSERT_EVENTUALLY_EQ(owner_of(service()), "Deployment/op") << logs();
  EXPECT_EVENTUALLY_EQ(ports(), "app:9090 http-metrics:8383");
  EXPECT_EQ(service().label("team"), "a");
  EXPECT_EQ(service().uid(), charts.uid());
}

TEST_F(Sidecar, AwkwardNamesGiveDistinctServices) {
  grant({kReadPods, kReadRevisions, kReadDeployments, kKeepAnyService});
  const std::string stem(57, 'a');
  std::set<std::string> wanted;
  for (const std::string& name : Arguments{"op.v1", "op-v1", "3scale", stem + "b", stem + "c"}) {
    apply(deployment(name, sidecar()));
    wanted.insert("Deployment/" + name);
  }
  const auto owners = [&] {
    std::set<std::string> all;
    for (const Object& object : list(kinds::kService)) all.insert(owner_of(object));
    return all;
  };
  EXPECT_EVENTUALLY_EQ(owners(), wanted) << logs();
}

TEST_F(Sidecar, AReinstallAfterOrphaningKeepsTheService) {
  grant_usual();
  apply(deployment("op", sidecar()));
  await_successors({}, 1);
  const Object before = service();
  EXPECT_EQ(kubectl({"delete", "deployment", "op", "--cascade=orphan"}).exit_code, 0);
  const Object root = apply(deployment("op", sidecar({"--service-label=again=yes"})));
  EXPECT_EVENTUALLY_EQ(service().controller().value().uid, root.uid()) << logs();
  EXPECT_EQ(service().uid(), before.uid());
  EXPECT_EQ(list(kinds::kService).size(), 1U);
}

TEST_F(Sidecar, AForegroundDeletionIsNotFought) {
  grant_usual();
  // The Pod lingers, and a process that no stand-in stops speaks for it, to see its Service go.
  Json workload = deployment("op", {.image = images::kNeverTerminating});
  apply(workload);
  const std::string own = ready_pods("app=op").front().name();
  const Account account = grant({});
  const Process process({built_program("rootward"), "sidecar",
                         "--metrics-bind-address=127.0.0.1:" + std::to_string(free_port()),
                         "--health-probe-bind-address=0", "--kubeconfig", account.kubeconfig()},
                        {.env = {{"POD_NAME", own}}});
  ASSERT_EVENTUALLY(exists(kinds::kService, "op-metrics")) << process.err();
  const long before = writes();
  client.remove(kinds::kDeployment, key("op"), {.propagation = Propagation::Foreground});
  ASSERT_EVENTUALLY(!exists(kinds::kService, "op-metrics") &&
                    occurrences(process.err(), "namespace is being deleted") > 0)
      << process.err();
  EXPECT_EQ(writes(), before);
  EXPECT_EQ(process.terminate(), 0);
  cluster.release(key(own));
}

TEST_F(Sidecar, FindsItsPodWhateverTheHostnameAndGuessesNone) {
  grant({kReadPods, kLabelPods, kKeepAnyService});
  apply(pod("decoy"));
  WorkloadOptions options = sidecar();
  options.pod_spec = {{"hostname", "decoy"}};
  apply(pod("told", options));
  options.downward_api = false;
  apply(pod("untold", options));
  options.env = {{"POD_NAME", "decoy"}, {"POD_UID", "of-an-earlier-pod"}};
  apply(pod("misled", options));

  EXPECT_EVENTUALLY_EQ(owner_of(service("told-metrics")), "Pod/told") << logs();
  EXPECT_EVENTUALLY_EQ(owner_of(service("untold-metrics")), "Pod/untold") << logs();
  ASSERT_EVENTUALLY(occurrences(cluster.pod_log(key("misled")), "valueFrom.fieldRef") == 1)
      << logs();
  EXPECT_EVENTUALLY(synced("misled", "0"));
  EXPECT_EQ(list(kinds::kService).size(), 2U);
}

TEST_F(Sidecar, OutsideAPodServesMetricsAndMakesNoService) {
  const Account account = grant({{{"", "apps"}, {"*"}, {"get", "list", "watch"}}, kKeepAnyService});
  apply(deployment("web"));
  const std::string address = "127.0.0.1:" + std::to_string(free_port());
  const Process process({built_program("rootward"), "sidecar", "--metrics-bind-address", address,
                         "--health-probe-bind-address=0", "--kubeconfig", account.kubeconfig()},
                        {.env = {{"HOSTNAME", ready_pods("app=web").front().name()}}});
  ASSERT_EVENTUALLY(
      detail::contains(http_get("http://" + address + "/metrics").body, "workload=\"web\""))
      << process.err();
  EXPECT_EQ(process.terminate(), 0);
  EXPECT_EQ(occurrences(process.err(), "not running in a Pod"), 1U) << process.err();
  EXPECT_TRUE(list(kinds::kService).empty());
}

TEST_F(Sidecar, UnderANamespacedCustomResource) {
  grant({kReadPods, kReadRevisions, kReadDeployments, kReadStacks, kKeepService});
  const Object root = apply(named(kStack, "prod"));
  apply(owned_by(deployment("op", sidecar()), root));
  await_successors({}, 1);
  EXPECT_THAT(scrape(*pod_names("app=op").begin()),
              ::testing::ContainsRegex("rootward_operator_info[^\n]*root_owner_kind=\"Stack\""));
  expect_life_cycle(root, new_template(kinds::kDeployment));
}

TEST_F(Sidecar, UnderAClusterScopedCustomResource) {
  grant_usual();
  cluster.service_account(key("op"), {.cluster_rules = {{{"example.com"}, {"fleets"}, {"get"}}}});
  const Object root = apply(named(kFleet, ns));
  apply(owned_by(deployment("op", sidecar()), root));
  expect_life_cycle(root, new_template(kinds::kDeployment));
}

TEST_F(Sidecar, UnderADeploymentConfig) {
  grant({kReadPods,
         kKeepService,
         {{"", "apps.openshift.io"}, {"replicationcontrollers", "deploymentconfigs"}, {"get"}}});
  const Object root = apply(named(kConfig, "op").set({"spec", "selector"}, {{"app", "op"}}));
  const auto deploy = [&](int round) {
    const std::string name = "op-" + std::to_string(round);
    WorkloadOptions options = sidecar();
    options.labels = {{"app", "op"}, {"deploymentconfig", "op"}, {"deployment", name}};
    const Json spec{{"selector", options.labels}, {"template", pod_template(name, options)}};
    apply(owned_by(named(kReplicator, name).set("spec", spec), root));
    client.remove(kReplicator, key("op-" + std::to_string(round - 1)));
  };
  deploy(0);
  expect_life_cycle(root, deploy);
}

}  // namespace
}  // namespace rootward::testing
