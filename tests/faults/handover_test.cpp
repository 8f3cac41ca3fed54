// Events and durations outlast refusals, and the time between two leaders.
#include <gmock/gmock.h>

#include <csignal>

#include "rootward/kube/event_recorder.hpp"
#include "tests/faults/sidecar.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {
namespace {

using Told = std::set<std::string>;

class PassingFaults : public ClusterTest {
 protected:
  // "WORKLOAD REASON" of each start and outcome.
  Told told() const {
    Told all;
    for (const Object& event : list(kinds::kEvent)) {
      const std::string reason = event["reason"].as_string();
      if (reason == "RolloutStarted" || reason == "RolloutComplete" || reason == "RolloutFailed") {
        all.insert(event["involvedObject"]["name"].as_string() + " " + reason);
      }
    }
    return all;
  }

  void roll_out(const Json& workload) const {
    const Object applied = apply(workload);
    ASSERT_EQ(
        kubectl({"rollout", "status", applied.kind().name() + "/" + applied.name()}).exit_code, 0);
  }

  Sidecar candidate() const {
    return {built_program("rootward"),
            cluster.kubeconfig(),
            {"-n", ns, "--name=op", "--leader-elect", "--leader-elect-resource-namespace=" + ns,
             "--leader-elect-lease-duration=5s", "--leader-elect-renew-deadline=4s",
             "--leader-elect-retry-period=500ms"}};
  }

  static double durations(const Sidecar& sidecar) {
    double count = 0;
    for (const Sample& sample :
         find_samples(sidecar.scrape(), "rootward_rollout_duration_seconds_count")) {
      count += sample.value;
    }
    return count;
  }

  static bool leads(const Sidecar& sidecar) {
    return sidecar.ready() && sidecar.value("leader_election_master_status") == 1;
  }

  void await_renewal() const {
    const auto renewed = [&] {
      return get({"coordination.k8s.io/v1", "Lease"}, "op")["spec"]["renewTime"];
    };
    const Json before = renewed();
    ASSERT_TRUE(before.is_string());
    ASSERT_EVENTUALLY(renewed() != before);
  }
};

TEST_F(PassingFaults, EventsWaitForTheRightToWriteThem) {
  Rights rights = sidecar_rights();
  rights.rules.back().verbs = {"list", "watch"};
  const Account account = cluster.service_account(key("op"), rights);
  const Sidecar sidecar(built_program("rootward"), account.kubeconfig());
  ASSERT_EVENTUALLY(sidecar.ready());
  apply(deployment("good"));
  apply(deployment("bad", {.image = images::kInvalid}));
  ASSERT_EVENTUALLY_EQ(sidecar.phases(), Told{"good complete", "bad failed"});
  ASSERT_EVENTUALLY(detail::contains(sidecar.log(), "may not create events"));
  ASSERT_EVENTUALLY(
      sidecar.value("rest_client_requests_total", {{"code", "403"}, {"method", "POST"}}) > 8);
  EXPECT_THAT(told(), ::testing::IsEmpty());

  cluster.grant(account, sidecar_rights());
  EXPECT_EVENTUALLY_EQ(told(), Told{"good RolloutStarted", "good RolloutComplete",
                                    "bad RolloutStarted", "bad RolloutFailed"});
}

TEST_F(PassingFaults, ANamespaceThatRefusesEventsHoldsUpNoOther) {
  const std::string open = cluster.create_namespace();
  const Rights write{.rules = {{{""}, {"events"}, {"create", "patch"}}}};
  const Account account = cluster.service_account({open, "op"}, write);
  const EventRecorder recorder(account.client());
  const auto record = [&](const std::string& place) {
    recorder.record({.subject = {kinds::kConfigMap, "a", "1"}, .ns = place, .reason = "Again"});
  };
  for (int count = 0; count < 3; ++count) record(ns);
  recorder.record({.subject = {kinds::kConfigMap, "a", "1"}, .ns = open, .name = "told"});
  ASSERT_TRUE(recorder.flush(std::chrono::minutes(1)));
  EXPECT_TRUE(client.get(kinds::kEvent, {open, "told"}));

  cluster.grant(account, {.rules = write.rules, .ns = ns});
  ASSERT_EVENTUALLY(list(kinds::kEvent).at(0)["count"] == 3);
  record(ns);
  EXPECT_EVENTUALLY(list(kinds::kEvent).at(0)["count"] == 4);
  EXPECT_EQ(list(kinds::kEvent).size(), 1U);
}

// Its answer is 422, like that to an Event which is really invalid.
TEST_F(PassingFaults, EventsWaitForAnAdmissionPolicyToChange) {
  const Kind policy("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy");
  const Kind binding("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding");
  ASSERT_TRUE(client.find_resource(policy)) << "this test needs Kubernetes 1.30 or later";
  cluster.apply_object(named(policy, ns).set("spec", Json::parse(R"({
    "matchConstraints": {"resourceRules": [
      {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["events"]}]},
    "validations": [{"expression": "object.reason != 'Banned'"}]})")));
  cluster.apply_object(
      named(binding, ns)
          .set("spec", {{"policyName", ns}, {"validationActions", Json::array({"Deny"})}}));
  const Json probe = named(kinds::kEvent, "probe")
                         .set("reason", "Banned")
                         .set("involvedObject", {{"namespace", ns}});
  ASSERT_EVENTUALLY(detail::contains(
      cluster.kubectl({"-n", ns, "create", "--dry-run=server", "-f-"}, probe.dump()).err,
      "denied request"));

  const EventRecorder recorder(client);
  recorder.record({.subject = {kinds::kConfigMap, "a", "1"}, .ns = ns, .reason = "Banned"});
  ASSERT_TRUE(recorder.flush(std::chrono::minutes(1)));
  EXPECT_THAT(list(kinds::kEvent), ::testing::IsEmpty());
  client.remove(binding, {"", ns});
  EXPECT_EVENTUALLY_EQ(list(kinds::kEvent).size(), 1U);
}

TEST_F(PassingFaults, EachDurationIsObservedOnceAcrossLeaders) {
  const Sidecar first = candidate();
  ASSERT_EVENTUALLY(leads(first));
  const Sidecar second = candidate();
  ASSERT_EVENTUALLY(second.ready());
  roll_out(deployment("before"));
  ASSERT_EVENTUALLY_EQ(durations(first), 1);
  ASSERT_EVENTUALLY(second.phases().contains("before complete"));
  await_renewal();

  first.process().signal(SIGKILL);
  roll_out(deployment("between"));
  ASSERT_EVENTUALLY(leads(second));
  EXPECT_EVENTUALLY_EQ(durations(second), 1);
  EXPECT_EVENTUALLY(told().contains("between RolloutComplete"));
  await_renewal();
  EXPECT_EQ(durations(second), 1);

  // With no standby, the next replica reads it from the objects, whose times are whole seconds.
  EXPECT_EQ(second.process().terminate(), 0);
  const std::time_t stopped = std::time(nullptr);
  ASSERT_EVENTUALLY(std::time(nullptr) > stopped);
  roll_out(deployment("unwatched"));
  roll_out(stateful_set("unwatched-too"));
  const Sidecar third = candidate();
  ASSERT_EVENTUALLY(leads(third));
  EXPECT_EVENTUALLY_EQ(durations(third), 2);
  await_renewal();
  EXPECT_EQ(durations(third), 2);
}

}  // namespace
}  // namespace rootward::testing
