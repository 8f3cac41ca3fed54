// One cache for a process: who is woken can read the change, and nobody lags their own writes.
#include <gmock/gmock.h>

#include <random>

#include "tests/sdk/relay.hpp"
#include "tests/sdk/running.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;

const Kind kJob("batch/v1", "Job");

class OneCache : public OperatorTest {
 protected:
  // Kubernetes' own controller leaves it alone, so the test says when it ends.
  static Json job(const std::string& name) {
    return named(kJob, name)
        .set("spec",
             {{"managedBy", "tests.rootward.io/by-hand"},
              {"template", pod_template(name, {.pod_spec = {{"restartPolicy", "Never"}}})}});
  }
  void finish(const std::string& name) const {
    const std::string now = format_time(std::chrono::system_clock::now());
    const Json conditions = Json::array({{{"type", "SuccessCriteriaMet"}, {"status", "True"}},
                                         {{"type", "Complete"}, {"status", "True"}}});
    client.patch(
        kJob, key(name),
        {{"status", {{"startTime", now}, {"completionTime", now}, {"conditions", conditions}}}},
        {.subresource = "status"});
  }
  static void in_parallel(int count, const std::function<void(const std::string&)>& act) {
    constexpr int kThreads = 8;
    std::vector<std::jthread> threads;
    for (int first = 0; first < kThreads; ++first) {
      threads.emplace_back([&, first] {
        for (int i = first; i < count; i += kThreads) act("n" + std::to_string(i));
      });
    }
  }
  // The server's own count. The cluster's controllers watch every namespace at once.
  double namespaced_watches(const std::string& resource) const {
    double total = 0;
    for (const Sample& sample :
         find_samples(kubectl({"get", "--raw=/metrics"}).out, "apiserver_longrunning_requests",
                      {{"resource", resource}, {"verb", "WATCH"}, {"scope", "namespace"}})) {
      total += sample.value;
    }
    return total;
  }

  Tally seen;
};

TEST_F(OneCache, FollowsManyNamespacesOnWatchesThatShareAConnection) {
  OperatorOptions many = options();
  while (many.namespaces.size() < 6) many.namespaces.push_back(cluster.create_namespace());
  const auto reconcile = [](const Object&, Context& context) {
    context.apply_owned(named(kinds::kConfigMap, "child"));
    return Next::on_change();
  };
  const Running app(
      many, [&](Operator& op) { op.reconcile(kWidget, reconcile, {.owns = {kinds::kConfigMap}}); });
  for (const std::string& each : many.namespaces) {
    client.create(named(kWidget, "w").set({"metadata", "namespace"}, each));
    ASSERT_EVENTUALLY(client.remove(kinds::kConfigMap, {each, "child"}));
    EXPECT_EVENTUALLY(client.get(kinds::kConfigMap, {each, "child"}));
  }
}

TEST_F(OneCache, NoOwnerMissesItsJobWhen200FinishAtOnce) {
  constexpr int kOwners = 200;
  in_parallel(kOwners, [&](const std::string& name) { widget(name); });
  const Running app = start(
      [&](const Object& owner, Context& context) {
        if (context.apply_owned(job(owner.name())) == Applied::Created) seen.add("created");
        const std::optional<Object> cached = context.cache().get(kJob, owner.key());
        if (!cached) {
          seen.add("absent");
        } else if (cached->condition("Complete")["status"] == "True" &&
                   seen.add(owner.name()) == 1) {
          seen.add("complete");
        }
        return Next::on_change();
      },
      {.owns = {kJob}, .watches = {{kJob}}, .workers = 4});
  ASSERT_EVENTUALLY_EQ(seen["created"], kOwners);
  in_parallel(kOwners, [&](const std::string& name) { finish(name); });
  EXPECT_EVENTUALLY_EQ(seen["complete"], kOwners);
  EXPECT_EQ(seen["absent"], 0);
}

TEST_F(OneCache, TwoControllersThatOwnAndWatchJobsHoldOneWatch) {
  ASSERT_EVENTUALLY_EQ(namespaced_watches("jobs"), 0);
  apply(named(kinds::kConfigMap, "c").set({"metadata", "labels", "runs"}, "job"));
  widget("w");
  const auto run_job = [&](const Object& owner, Context& context) {
    context.apply_owned(job(owner.name()));
    const Object cached = context.cache().get(kJob, owner.key()).value_or(Object());
    if (!cached.condition("Complete").is_null()) seen.add(owner.name());
    return Next::on_change();
  };
  const Running app(options(), [&](Operator& op) {
    op.reconcile(kWidget, run_job, {.owns = {kJob}, .watches = {{kJob}}});
    op.reconcile(kinds::kConfigMap, run_job,
                 {.owns = {kJob},
                  .watches = {{.kind = kJob, .label_selector = "!absent"}},
                  .label_selector = "runs"});
  });
  ASSERT_EVENTUALLY(exists(kJob, "w") && exists(kJob, "c"));
  finish("w");
  finish("c");
  EXPECT_EVENTUALLY(seen["w"] > 0 && seen["c"] > 0);
  EXPECT_EQ(namespaced_watches("jobs"), 1);
}

TEST_F(OneCache, ReadersOfOneWatchEachSeeOnlyWhatTheyAskedFor) {
  using kinds::kConfigMap;
  apply(named(kConfigMap, "gold")
            .set({"metadata", "labels", "tier"}, "gold")
            .set({"data", "a"}, "1"));
  apply(named(kConfigMap, "plain").set({"data", "a"}, "1"));
  widget("w");
  const auto look = [&](const std::string& who) {
    return [&, who](const Object&, Context& context) {
      for (const char* name : {"gold", "plain"}) {
        const std::optional<Object> found = context.cache().get(kConfigMap, key(name));
        seen.add(who + ' ' + name +
                 (!found                    ? " absent"
                  : found->contains("data") ? " whole"
                                            : " metadata"));
      }
      return Next::on_change();
    };
  };
  const Running app(options(), [&](Operator& op) {
    op.reconcile(kWidget, look("one"),
                 {.watches = {{.kind = kConfigMap, .label_selector = "tier"}}});
    op.reconcile(kWidget, look("two"),
                 {.watches = {{.kind = kConfigMap, .metadata_only = true}}, .name = "two"});
  });
  ASSERT_EVENTUALLY_EQ(app.reconciles(), 2);
  for (const char* what :
       {"one gold whole", "one plain absent", "two gold metadata", "two plain metadata"}) {
    EXPECT_EQ(seen[what], 1) << what;
  }
}

TEST_F(OneCache, OnlyMetadataIsFetchedOfAKindThatNobodyReads) {
  constexpr std::size_t kSize = 500'000;
  std::string noise(kSize, ' ');  // which compression cannot halve
  std::ranges::generate(noise, [next = std::minstd_rand()]() mutable {
    return static_cast<char>('a' + next() % 26);
  });
  apply(named(kinds::kConfigMap, "large").set({"data", "text"}, noise));
  widget("w");
  const auto fetched = [&](const ControllerOptions& controller) {
    Relay relay(cluster);
    OperatorOptions relayed = options();
    relayed.connection.kubeconfig = relay.kubeconfig();
    const Running app(relayed, [&](Operator& op) {
      op.reconcile(kWidget, [](const Object&, Context&) { return Next::on_change(); }, controller);
    });
    EXPECT_EVENTUALLY(app.reconciles() > 0);
    return relay.bytes_from_server();
  };
  EXPECT_LT(fetched({.owns = {kinds::kConfigMap}}), kSize / 2);
  EXPECT_GT(fetched({.owns = {kinds::kConfigMap}, .watches = {{kinds::kConfigMap}}}), kSize / 2);
}

TEST_F(OneCache, AReconcilerReadsWhatItWroteThroughItsClient) {
  using kinds::kConfigMap;
  widget("w");
  const Running app = start(
      [&](const Object&, Context& context) {
        const auto cached = [&] { return context.cache().get(kConfigMap, key("c")); };
        for (int round = 0; round < 20; ++round) {
          const Object made =
              context.client().create(named(kConfigMap, "c").set({"metadata", "namespace"}, ns));
          if (cached().value_or(Object()).uid() != made.uid()) seen.add("stale");
          context.client().patch(kConfigMap, key("c"), {{"data", {{"a", "1"}}}});
          if (cached().value_or(Object())["data"]["a"] != "1") seen.add("stale");
          context.client().patch(kConfigMap, key("c"), {{"data", nullptr}}, {.dry_run = true});
          if (cached().value_or(Object())["data"]["a"] != "1") seen.add("stale");
          context.client().remove(kConfigMap, key("c"));
          if (cached()) seen.add("stale");
        }
        return Next::on_change();
      },
      {.watches = {{kConfigMap}}});
  ASSERT_EVENTUALLY_EQ(app.reconciles(), 1);
  EXPECT_EQ(app.errors(), 0);
  EXPECT_EQ(seen["stale"], 0);
}

TEST_F(OneCache, AWatchReportsDeletionsThatTheServerNoLongerRemembers) {
  const Kind kind("tests.rootward.io/v1", "Ephemeron");
  Json definition = crd(kind);
  cluster.apply_object(definition);
  std::map<std::string, std::string> uids;
  for (const char* name : {"deleted", "replaced", "stays"}) {
    uids[name] = apply(named(kind, name).set({"metadata", "labels", "of"}, name)).uid();
  }
  Relay relay(cluster);
  const auto erased = [&](const Item& item) {
    seen.add("-" + item.object().label("of").value_or("") + item.object().uid());
  };
  const Watch watch(Client::connect({.kubeconfig = relay.kubeconfig(), .timeout = 2s}), kind,
                    {.erase = erased,
                     .list_finished = [&] { seen.add("lists"); },
                     .watching = [&] { seen.add("watching"); }},
                    {.ns = ns, .quiet = true});
  ASSERT_EVENTUALLY(seen["watching"] > 0);
  relay.cut();
  client.remove(kind, key("deleted"));
  client.remove(kind, key("replaced"));
  apply(named(kind, "replaced"));
  // A changed definition gets new storage in the server, which has no history. Its default shows
  // when that is in use.
  Json& version = definition.edit("spec").edit("versions").edit(0);
  version.set({"schema", "openAPIV3Schema", "properties", "storage"},
              {{"type", "string"}, {"default", "new"}});
  cluster.apply_object(definition);
  ASSERT_EVENTUALLY(get(kind, "stays")["storage"] == "new");
  ASSERT_EVENTUALLY(!list(kind).empty() && !watch.status().current);
  relay.reconnect();
  ASSERT_EVENTUALLY(seen["lists"] > 1);
  EXPECT_EQ(seen["-deleted" + uids["deleted"]], 1);
  EXPECT_EQ(seen["-replaced" + uids["replaced"]], 1);
  EXPECT_EQ(seen["-stays" + uids["stays"]], 0);
}

TEST_F(OneCache, ObjectsGoWithAKindThatIsUninstalledDuringAnOutage) {
  const Kind kind("tests.rootward.io/v1", "Mayfly");
  const Object definition(crd(kind));
  cluster.apply_object(definition);
  apply(named(kind, "m"));
  Relay relay(cluster);
  OperatorOptions relayed = options();
  relayed.connection = {.kubeconfig = relay.kubeconfig(), .timeout = 2s};
  const Running app(relayed, [&](Operator& op) {
    op.reconcile(kind, [](const Object&, Context&) { return Next::on_change(); },
                 {.on_removed = [&](const Object& last) { seen.add(last.name()); }});
  });
  ASSERT_EVENTUALLY(app.reconciles() > 0);
  relay.cut();
  client.remove(definition.kind(), definition.key());
  ASSERT_EVENTUALLY(!client.get(definition.kind(), definition.key()));
  relay.reconnect();
  EXPECT_EVENTUALLY_EQ(seen["m"], 1);
}

}  // namespace
}  // namespace rootward::testing
