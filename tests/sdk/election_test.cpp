// Leader election on the real API server: among replicas, against client-go, and when cut off.
#include <gmock/gmock.h>

#include <csignal>
#include <deque>
#include <future>

#include "tests/sdk/relay.hpp"
#include "tests/sdk/running.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

const Kind kLease("coordination.k8s.io/v1", "Lease");
constexpr LeaseTiming kBrisk{6s, 4s, 250ms};
constexpr LeaseTiming kLasting{1h, 10min, 100ms};  // no test lasts until it expires
constexpr const char* kLeads = "leader_election_master_status";

class Elections : public OperatorTest {
 protected:
  OperatorOptions elected(const std::string& kubeconfig) const {
    OperatorOptions wanted = options();
    wanted.connection.kubeconfig = kubeconfig;
    wanted.leader_elect = true;
    wanted.lease_timing = kBrisk;
    return wanted;
  }
  Running candidate(const Reconciler& reconciler, const std::string& kubeconfig) const {
    return {elected(kubeconfig), [&](Operator& app) { app.reconcile(kWidget, reconciler); }};
  }
  Json lease(std::string_view name = "tester") const { return get(kLease, name)["spec"]; }
  std::string holder(std::string_view name = "tester") const {
    return lease(name)["holderIdentity"].string_or("");
  }
  void hand_to(std::string_view holder, std::chrono::seconds lasting = 1h) const {
    client.patch(
        kLease, key("tester"),
        {{"spec", {{"holderIdentity", holder}, {"leaseDurationSeconds", lasting.count()}}}});
  }
};

Next idle(const Object&, Context&) {
  return Next::on_change();
}

TEST_F(Elections, OfManyWhoStartTogetherOneLeadsAndEachResignationHandsOver) {
  std::deque<Election> all;
  for (int i = 0; i < 5; ++i) all.emplace_back(client, key("tester"), ElectionOptions{kLasting});
  const auto leaders = [&] {
    return std::count_if(all.begin(), all.end(), [](auto& one) { return one.leading(); });
  };
  for (int turn = 0; turn < 5; ++turn) {
    ASSERT_EVENTUALLY(leaders() > 0);
    const Json renewed = lease()["renewTime"];
    ASSERT_EVENTUALLY(lease()["renewTime"] != renewed);
    ASSERT_EQ(leaders(), 1);
    EXPECT_EQ(lease()["leaseTransitions"], turn);
    Election& leader =
        *std::find_if(all.begin(), all.end(), [](auto& one) { return one.leading(); });
    const std::stop_token term = *leader.await_term({});
    leader.resign();
    EXPECT_TRUE(term.stop_requested());
    EXPECT_FALSE(leader.await_term({}));
  }
  EXPECT_EQ(holder(), "");
}

TEST_F(Elections, ALeaderOutlivesEditsAndTheDeletionOfItsLease) {
  const Election election(client, key("tester"), {.timing = kLasting, .identity = "me"});
  const std::stop_token term = *election.await_term({});
  const Object edited = annotate(kLease, "tester", "theirs");
  ASSERT_EVENTUALLY(lease()["renewTime"] != edited["spec"]["renewTime"]);
  EXPECT_EQ(get(kLease, "tester").annotation("poke"), "theirs");
  EXPECT_EQ(lease()["acquireTime"], edited["spec"]["acquireTime"]);

  client.remove(kLease, key("tester"));
  ASSERT_EVENTUALLY_EQ(holder(), "me");
  EXPECT_NE(get(kLease, "tester").uid(), edited.uid());
  EXPECT_FALSE(term.stop_requested());
}

TEST_F(Elections, WeAndTheRealControllerManagerRespectEachOthersLease) {
  const LeaseTiming impatient{2s, 1500ms, 100ms};
  std::optional<Election> ours(std::in_place, client, key("tester"), ElectionOptions{kBrisk, "us"});
  ASSERT_TRUE(ours->await_term({}));
  const TempDir folder;
  const Process manager(
      {find_tool("kube-controller-manager"), "--kubeconfig=" + cluster.kubeconfig(),
       "--secure-port=0", "--controllers=clusterrole-aggregation",
       "--flex-volume-plugin-dir=" + folder.path(), "--leader-elect-resource-namespace=" + ns,
       "--leader-elect-resource-name=tester", "--leader-elect-lease-duration=6s",
       "--leader-elect-renew-deadline=5s", "--leader-elect-retry-period=500ms"});
  ASSERT_TRUE(eventually([&] {
    return manager.err().find("cquire leader lease") != std::string::npos;
  })) << manager.err();
  EXPECT_FALSE(wait_until([&] { return holder() != "us"; }, 8s)) << "longer than our Lease lasts";

  ours.reset();
  ASSERT_EVENTUALLY(!holder().empty());
  const std::string theirs = holder();
  ours.emplace(client, key("tester"), ElectionOptions{impatient, "us"});
  EXPECT_FALSE(wait_until([&] { return holder() != theirs; }, 8s)) << "longer than theirs lasts";
  EXPECT_FALSE(ours->leading());
  manager.signal(SIGKILL);
  EXPECT_EVENTUALLY_EQ(holder(), "us");
}

TEST_F(Elections, ATermEndsAtItsRenewDeadlineWhetherOrNotAnyoneAsks) {
  Relay relay(cluster);
  const Client relayed = Client::connect({.kubeconfig = relay.kubeconfig()});
  const LeaseTiming timing{1h, 4s, 250ms};
  const Election asked(relayed, key("asked"), {timing});
  const Election unasked(relayed, key("unasked"), {timing});
  ASSERT_TRUE(asked.await_term({}));
  const std::stop_token term = unasked.await_term({}).value();
  relay.cut();
  // Every renewal that can succeed was sent before the cut, however slow the machine is.
  std::this_thread::sleep_for(timing.renew_deadline);
  EXPECT_FALSE(asked.leading());
  EXPECT_EVENTUALLY(term.stop_requested());
}

TEST_F(Elections, ALeaderThatIsCutOffStartsNoWriteAfterItsDeadline) {
  widget("w");
  Relay relay(cluster);
  Tally seen;
  std::atomic<bool> ended = false;
  // It pays no heed to the token, but returns before the process would be ended.
  const auto careless = [&](const Object& object, Context& context) {
    const std::stop_callback note(context.stop_token(), [&] { ended = true; });
    const auto write = [&] {
      const bool late = context.stop_token().stop_requested();
      try {
        context.client().patch(kWidget, object.key(), {{"spec", {{"by", "first"}}}});
        seen.add(late ? "late write" : "write");
      } catch (const Error& error) {
        if (error.code() == ErrorCode::Stopped) seen.add("refused");
      }
      return seen["refused"] > 3;
    };
    wait_until(write);
    return Next::on_change();
  };
  const auto successor = [&](const Object& object, Context& context) {
    if (!ended) seen.add("overlap");
    context.client().patch(kWidget, object.key(), {{"spec", {{"by", "second"}}}});
    seen.add("successor");
    return Next::on_change();
  };
  const Running first = candidate(careless, relay.kubeconfig());
  ASSERT_EVENTUALLY(seen["write"] > 0);
  const Running second = candidate(successor, cluster.kubeconfig());
  relay.cut();
  ASSERT_EVENTUALLY(seen["successor"] > 0);

  relay.reconnect();
  EXPECT_GT(seen["refused"], 3);
  ASSERT_EVENTUALLY(first.failure());
  EXPECT_THAT(first.failure()->what(), HasSubstr("lost the Lease"));
  EXPECT_EQ(seen["late write"], 0);
  EXPECT_EQ(seen["overlap"], 0);
  EXPECT_EQ(get(kWidget, "w")["spec"]["by"], "second");
  EXPECT_EQ(second.sum(kLeads), 1);
  EXPECT_EQ(lease()["leaseTransitions"], 1);
}

TEST_F(Elections, TheLeaseIsHeldUntilTheLastReconcilerHasEnded) {
  widget("w");
  std::atomic<bool> begun = false;
  {
    const auto slow_to_end = [&](const Object&, Context& context) {
      begun = true;
      EXPECT_EVENTUALLY(context.stop_token().stop_requested());
      const Json before = lease();
      EXPECT_EVENTUALLY(lease()["renewTime"] != before["renewTime"]);
      EXPECT_NE(holder(), "");
      context.event(EventType::Normal, "Farewell", "the last word");
      return Next::on_change();
    };
    const Running app = candidate(slow_to_end, cluster.kubeconfig());
    ASSERT_EVENTUALLY(begun.load());
  }
  EXPECT_EQ(holder(), "");
  EXPECT_EVENTUALLY_EQ(list(kinds::kEvent).size(), 1U);
}

TEST_F(Elections, ASilentServerCannotHoldUpAStop) {
  Relay relay(cluster);
  // Every limit that could end the stop for it is longer than the test waits.
  OperatorOptions patient = elected(relay.kubeconfig());
  patient.connection.timeout = 3min;
  patient.lease_timing = {1h, 6min, 100ms};
  patient.graceful_shutdown_timeout = 1h;
  std::optional<Running> app;
  app.emplace(patient, [](Operator& op) {
    op.track_rollouts();
    op.reconcile(kWidget, idle);
  });
  ASSERT_EVENTUALLY_EQ(app->sum(kLeads), 1);
  relay.cut();
  const auto stopped = std::async(std::launch::async, [&] { app.reset(); });
  EXPECT_EQ(stopped.wait_for(1min), std::future_status::ready);
  EXPECT_NE(holder(), "") << "the server heard the release, so it was not silent";
}

TEST_F(Elections, LosingTheLeaseEndsControllersButASidecarStandsAgain) {
  {
    const Running app = candidate(idle, cluster.kubeconfig());
    ASSERT_EVENTUALLY_EQ(app.sum(kLeads), 1);
    hand_to("usurper");
    ASSERT_EVENTUALLY(app.failure());
    EXPECT_EQ(app.failure()->code(), ErrorCode::Conflict);
    EXPECT_EQ(holder(), "usurper");
  }
  const Running sidecar(elected(cluster.kubeconfig()), [](Operator& op) { op.track_rollouts(); });
  hand_to("usurper", 1s);
  ASSERT_EVENTUALLY_EQ(sidecar.sum(kLeads), 1);
  hand_to("usurper");
  ASSERT_EVENTUALLY_EQ(sidecar.sum(kLeads), 0);
  hand_to("usurper", 1s);
  ASSERT_EVENTUALLY_EQ(sidecar.sum(kLeads), 1);
  EXPECT_FALSE(sidecar.failure());
}

TEST_F(Elections, AStandbyServesGaugesButWritesNothing) {
  Json taken = named(kLease, "tester");
  apply(taken.set("spec", {{"holderIdentity", "other"}, {"leaseDurationSeconds", 3600}}));
  widget("w");
  const Running app(elected(cluster.kubeconfig()), [](Operator& op) {
    op.track_rollouts();
    op.reconcile(kWidget, idle);
  });
  ASSERT_EVENTUALLY(sample_value(app.scrape(), kLeads, {{"name", "tester"}}) == 0);
  apply(deployment("d"));
  ASSERT_EVENTUALLY_EQ(app.sum("rootward_rollout_status", {{"phase", "complete"}}), 1);
  EXPECT_EQ(app.writes(), 0);
  EXPECT_EQ(app.reconciles(), 0);
  EXPECT_EQ(app.sum("workqueue_depth"), 0);
  EXPECT_EQ(app.sum("rootward_rollout_duration_seconds_count"), 0);
  hand_to("");
  EXPECT_EVENTUALLY(app.reconciles() > 0);
}

TEST_F(Elections, TheLeaseIsNamedAfterTheWorkloadOrNeedsAName) {
  OperatorOptions nameless = elected(cluster.kubeconfig());
  nameless.name.clear();
  EXPECT_THAT([&] { Operator(nameless).run({}); }, ThrowsMessage<Error>(HasSubstr("needs --name")));
  nameless.lease_timing.renew_deadline = 1min;
  EXPECT_THAT([&] { Operator(nameless).run({}); },
              ThrowsMessage<Error>(HasSubstr("renew deadline < lease duration")));

  cluster.service_account(key("monitor"), {.rules = {{{"*"}, {"*"}, {"*"}}}});
  apply(deployment("monitor",
                   {.replicas = 2,
                    .command = {built_program("rootward"), "sidecar", "--leader-elect",
                                "--metrics-bind-address=0", "--health-probe-bind-address=0"},
                    .service_account = "monitor"}));
  EXPECT_EVENTUALLY(holder("monitor").starts_with("monitor-"));
}

// The sample operator as processes, with the default timing unless `more` says otherwise.
class Replicas : public Elections {
 protected:
  struct Replica {
    std::string metrics = "127.0.0.1:" + std::to_string(free_port());
    std::string probes = "127.0.0.1:" + std::to_string(free_port());
    std::optional<Process> process{};

    std::optional<double> leads() const {
      return sample_value(http_get("http://" + metrics + "/metrics").body, kLeads);
    }
  };

  Replica replica(Arguments more = {}) const {
    Replica one;
    more.insert(
        more.begin(),
        {built_program("sample-operator"), "--leader-elect", "-n", ns,
         "--leader-elect-resource-namespace=" + ns, "--kubeconfig=" + cluster.kubeconfig(),
         "--metrics-bind-address=" + one.metrics, "--health-probe-bind-address=" + one.probes});
    one.process.emplace(more);
    EXPECT_EVENTUALLY(one.leads()) << one.process->err();
    return one;
  }
};

TEST_F(Replicas, AStandbyIsReadyAndWaitsOutTheLeaseAfterAKillButNotAfterSigterm) {
  const Replica first = replica();
  ASSERT_EVENTUALLY(first.leads() == 1);
  const Replica second = replica();
  EXPECT_EQ(second.leads(), 0);
  for (const std::string& url :
       {second.metrics + "/metrics", second.probes + "/healthz", second.probes + "/readyz"}) {
    EXPECT_EQ(http_get("http://" + url).status, 200) << url;
  }
  second.process->signal(SIGSTOP);  // so that the free Lease can be seen
  EXPECT_EQ(first.process->terminate(), 0);
  EXPECT_EQ(holder("sample-operator"), "") << first.process->err();
  second.process->signal(SIGCONT);
  ASSERT_EVENTUALLY(second.leads() == 1) << second.process->err();

  const Replica third = replica();
  second.process->signal(SIGKILL);
  const Json abandoned = lease("sample-operator");
  ASSERT_EVENTUALLY(third.leads() == 1) << third.process->err();
  const Json taken = lease("sample-operator");
  EXPECT_GE(parse_time(taken["acquireTime"].as_string()).value(),
            parse_time(abandoned["renewTime"].as_string()).value() + 15s);
  EXPECT_EQ(taken["leaseDurationSeconds"], 15);
}

TEST_F(Replicas, ALeaderThatWasFrozenPastItsDeadlineExits) {
  const Arguments brisk{"--leader-elect-lease-duration=5s", "--leader-elect-renew-deadline=4s",
                        "--leader-elect-retry-period=250ms"};
  const Replica first = replica(brisk);
  ASSERT_EVENTUALLY(first.leads() == 1);
  first.process->signal(SIGSTOP);
  const Replica second = replica(brisk);
  ASSERT_EVENTUALLY(second.leads() == 1);
  first.process->signal(SIGCONT);
  EXPECT_EQ(first.process->wait(), 1);
  EXPECT_THAT(first.process->err(), HasSubstr("lost the Lease"));
  EXPECT_EQ(lease("sample-operator")["leaseTransitions"], 1);
}

// Its reconciler is in a call that never returns.
class BlockedLeader : public Elections {
 protected:
  Process leader(const std::string& kubeconfig, Arguments more = {}) const {
    widget("w");
    more.insert(more.begin(),
                {built_program("blocked-operator"), "--leader-elect", "-n", ns,
                 "--leader-elect-resource-namespace=" + ns, "--kubeconfig=" + kubeconfig,
                 "--leader-elect-retry-period=250ms", "--health-probe-bind-address=" + probes});
    Process process(more);
    EXPECT_EVENTUALLY(process.out() == "blocked\n") << process.err();
    return process;
  }

  static constexpr const char* kNoShutdownLimit = "--graceful-shutdown-timeout=1h";
  const std::string probes = "127.0.0.1:" + std::to_string(free_port());
};

TEST_F(BlockedLeader, FailsItsProbeOnceItsTermEnds) {
  Relay relay(cluster);
  const Process first = leader(
      relay.kubeconfig(),
      {"--leader-elect-lease-duration=1h", "--leader-elect-renew-deadline=3s", kNoShutdownLimit});
  relay.cut();
  EXPECT_EVENTUALLY_EQ(http_get("http://" + probes + "/healthz").status, 503);
}

TEST_F(BlockedLeader, ExitsBeforeAStandbyLeads) {
  Relay relay(cluster);
  const Process first = leader(
      relay.kubeconfig(), {"--leader-elect-lease-duration=8s", "--leader-elect-renew-deadline=3s"});
  const Election standby(client, key("tester"), {kBrisk});
  relay.cut();
  ASSERT_EVENTUALLY(standby.leading());
  ASSERT_FALSE(first.running());
  EXPECT_EQ(first.wait(), 1);
  EXPECT_THAT(first.err(), HasSubstr("a reconciler has not returned"));
}

TEST_F(BlockedLeader, ExitsWithoutWaitingForItsLeaseToRunOutIfAnotherHoldsIt) {
  const Process first = leader(
      cluster.kubeconfig(),
      {"--leader-elect-lease-duration=1h", "--leader-elect-renew-deadline=10m", kNoShutdownLimit});
  hand_to("usurper");
  EXPECT_EQ(first.wait(), 1);
}

TEST_F(BlockedLeader, CannotHoldUpAStopForEver) {
  const Process first = leader(cluster.kubeconfig(), {"--graceful-shutdown-timeout=500ms"});
  first.signal(SIGTERM);
  EXPECT_EQ(first.wait(), 1);
  EXPECT_THAT(first.err(), HasSubstr("still runs 500ms after the stop"));
  EXPECT_NE(holder(), "") << "a standby must not start while the reconciler may be running";
}

}  // namespace
}  // namespace rootward::testing
