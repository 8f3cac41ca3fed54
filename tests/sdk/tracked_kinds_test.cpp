// --track and RolloutOptions::track: gauges, Events and summaries for Jobs and custom kinds.
#include <gmock/gmock.h>

#include "tests/faults/sidecar.hpp"
#include "tests/sdk/running.hpp"

namespace rootward::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
using Phases = std::set<std::string>;

const Kind kJob("batch/v1", "Job");
const Kind kCronJob("batch/v1", "CronJob");

class TrackedKinds : public OperatorTest {
 protected:
  // Its Pod runs the program, such as "true".
  static Json job(std::string_view name, const std::string& program) {
    return named(kJob, name)
        .set("spec",
             {{"backoffLimit", 0},
              {"template", pod_template(name, {.command = {"/bin/" + program},
                                               .readiness_probe = false,
                                               .pod_spec = {{"restartPolicy", "Never"}}})}});
  }

  // "REASON MESSAGE" of each of ours that starts with `about`, but for copies of Pods' Events.
  std::vector<std::string> events(const std::string& about, const std::string& where) const {
    std::vector<std::string> all;
    const auto add = [&](const Object& event) {
      const std::string reason = event["reason"].string_or("");
      const std::string message = event["message"].string_or("");
      if (reason.starts_with("Rollout") && reason != "RolloutPodEvent" &&
          message.starts_with(about))
        all.push_back(reason + " " + message);
    };
    client.list(kinds::kEvent, add, {.ns = where});
    return all;
  }

  void set_status(const Object& object, const Json& status) const {
    client.patch(object.kind(), object.key(), {{"status", status}}, {.subresource = "status"});
  }

  Sidecar sidecar_with(Arguments flags) const {
    flags.insert(flags.end(), {"-n", ns});
    return {built_program("rootward"), cluster.kubeconfig(), flags};
  }
};

TEST_F(TrackedKinds, ACronJobHasOneSetOfSeriesAndOnlyItsFailuresGiveEvents) {
  const Sidecar sidecar = sidecar_with({"--track=jobs,cj"});
  ASSERT_EVENTUALLY(sidecar.ready()) << sidecar.log();
  const Object nightly =
      apply(named(kCronJob, "nightly")
                .set("spec", {{"schedule", "0 0 1 1 *"},
                              {"suspend", true},
                              {"jobTemplate", {{"spec", job("run", "true")["spec"]}}}}));
  const auto shows = [&](const char* kind, const char* reason) {
    return sidecar.value("rootward_rollout_status",
                         {{"workload_kind", kind}, {"workload", "nightly"}, {"reason", reason}});
  };
  ASSERT_EVENTUALLY(shows("CronJob", "Exists"));
  apply(job("nightly", "true"));
  apply(owned_by(job("nightly-1", "true"), nightly));
  ASSERT_EVENTUALLY(shows("Job", "Succeeded") && shows("CronJob", "Succeeded")) << sidecar.scrape();
  apply(owned_by(job("nightly-2", "false"), nightly));
  ASSERT_EVENTUALLY(shows("CronJob", "JobFailed"));

  const std::string text = sidecar.scrape();
  EXPECT_EQ(find_samples(text, "rootward_rollout_info").size(), 2U);
  EXPECT_EQ(sample_value(text, "rootward_rollout_workloads",
                         {{"workload_kind", "CronJob"}, {"phase", "failed"}}),
            1);
  EXPECT_EQ(promtool({"check", "metrics"}, text).exit_code, 0);
  ASSERT_EVENTUALLY(!events("Job/nightly-", ns).empty());
  EXPECT_THAT(events("Job/nightly-", ns),
              ElementsAre(StartsWith("RolloutFailed Job/nightly-2: it failed (JobFailed)")));
  EXPECT_THAT(events("Job/nightly:", ns),
              ElementsAre("RolloutStarted Job/nightly: it started",
                          StartsWith("RolloutComplete Job/nightly: it is complete after")));

  const Sidecar later = sidecar_with({"--track", "job"});
  EXPECT_EVENTUALLY_EQ(later.phases(), Phases{"nightly complete", "nightly failed"});

  // As successfulJobsHistoryLimit: 0 would.
  apply(owned_by(job("nightly-3", "true"), nightly));
  ASSERT_EVENTUALLY(shows("CronJob", "Succeeded"));
  client.remove(kJob, key("nightly-3"));
  client.remove(kJob, key("nightly"));
  ASSERT_EVENTUALLY(!shows("Job", "Succeeded"));
  EXPECT_TRUE(shows("CronJob", "Succeeded"));
  client.remove(kCronJob, key("nightly"));
  EXPECT_EVENTUALLY_EQ(sidecar.phases(), Phases());
}

TEST_F(TrackedKinds, AKindThatIsNotServedShowsAsAStaleWatchUntilItComes) {
  const Kind kind("late.rootward.io/v1", "Queue");
  const Sidecar sidecar =
      sidecar_with({"--track=qu", "--ready-when=qu:jsonpath={.status.mood}=calm"});
  ASSERT_EVENTUALLY(sidecar.ready()) << sidecar.log();
  const std::string contact = "rootward_watch_last_contact_timestamp_seconds";
  EXPECT_EQ(sidecar.value(contact, {{"resource", "qu"}}), 0);

  cluster.apply_object(crd(kind).set({"spec", "names", "shortNames"}, Json::array({"qu"})));
  EXPECT_EVENTUALLY(sidecar.value(contact, {{"resource", "queues"}}) > 0);
  EXPECT_FALSE(sidecar.value(contact, {{"resource", "qu"}}));
  EXPECT_EQ(sidecar.value("rootward_rollout_workloads",
                          {{"workload_kind", "Queue"}, {"phase", "unknown"}}),
            0);
  EXPECT_EQ(sidecar.value("rootward_rollout_duration_seconds_count",
                          {{"workload_kind", "Queue"}, {"outcome", "complete"}}),
            0);
  const Object queue = apply(named(kind, "orders"));
  ASSERT_EVENTUALLY_EQ(sidecar.phases(), Phases{"orders progressing"});
  set_status(queue, {{"mood", "calm"}});
  EXPECT_EVENTUALLY_EQ(sidecar.phases(), Phases{"orders complete"});
  ASSERT_EVENTUALLY_EQ(events("Queue/", ns).size(), 2U);
  EXPECT_THAT(events("Queue/", ns),
              Contains("RolloutStarted Queue/orders: generation 1 was applied"));
}

TEST_F(TrackedKinds, AForbiddenKindShowsAsAStaleWatchAndStopsNoOtherVerdict) {
  apply(deployment("web"));
  const Account account = cluster.service_account(key("op"), sidecar_rights());
  const Sidecar sidecar(built_program("rootward"), account.kubeconfig(), {"--track=jobs,widgets"});
  ASSERT_EVENTUALLY_EQ(sidecar.phases(), Phases{"web complete"}) << sidecar.log();
  for (const char* resource : {"jobs", "widgets"}) {
    EXPECT_EQ(
        sidecar.value("rootward_watch_last_contact_timestamp_seconds", {{"resource", resource}}), 0)
        << resource;
  }
}

TEST_F(TrackedKinds, StatusTextStaysInItsNamespace) {
  const Sidecar sidecar = sidecar_with({"--track=widgets,fleets"});
  ASSERT_EVENTUALLY(sidecar.ready()) << sidecar.log();
  const Object fleet = cluster.apply_object(named(kFleet, ns));
  const Object child = apply(owned_by(named(kWidget, "inner"), fleet));
  set_status(child, {{"mood", "calm"}});
  ASSERT_EVENTUALLY(sidecar.phases().contains("inner unknown"));
  set_status(child, {{"conditions", Json::array({Json{{"type", "Stalled"},
                                                      {"status", "True"},
                                                      {"message", "private words"}}})}});
  ASSERT_EVENTUALLY_EQ(events("Widget/inner", "default").size(), 2U);
  EXPECT_THAT(events("Widget/inner", "default"),
              Contains(AllOf(StartsWith("RolloutFailed Widget/inner: failed (ReportedFailure); "),
                             Not(HasSubstr("private")))));
  client.remove(kFleet, fleet.key());
}

TEST_F(TrackedKinds, AReconcilerSeesItsJobsButNotItsOwnKind) {
  const auto reconcile = [](const Object& owner, Context& context) {
    if (owner.name() == "child") return Next::on_change();
    context.apply_owned(job("migrate", "false"));
    const rollout::Summary summary = context.rollouts();
    context.apply_status({{"seen", static_cast<int>(summary.rollouts().size())},
                          {"conditions", Json::array({summary.condition("Ready", owner)})}});
    return Next::on_change();
  };
  const Running running(options(), [&](Operator& app) {
    app.track_rollouts({.track = {"jobs", "widgets"}});
    app.reconcile(kWidget, reconcile, {.owns = {kJob}});
  });
  const Object parent = widget("parent", {{"size", 1}});
  apply(owned_by(named(kWidget, "child"), parent));
  ASSERT_EVENTUALLY_EQ(running.sum("rootward_rollout_info", {{"workload", "child"}}), 1);
  ASSERT_EVENTUALLY_EQ(get(kWidget, "parent").condition("Ready")["reason"], Json("JobFailed"));
  EXPECT_EQ(get(kWidget, "parent")["status"]["seen"], 1);
}

TEST_F(TrackedKinds, BadFlagsNameTheirFix) {
  const std::map<std::string, std::string> cases{
      {"--track=jobs,", "is not a kind"},
      {"--track=job/migrate", "is not a kind"},
      {"--ready-when=condition=Ready", "is not KIND:TEST"},
      {"--failed-when=job:create", "judged by its Pods"},
      {"--ready-when=widget:create", "Add --track widget"}};
  for (const auto& [flag, error] : cases) {
    const Sidecar sidecar = sidecar_with({flag});
    EXPECT_EQ(sidecar.process().wait(), 2) << flag;
    EXPECT_THAT(sidecar.log(), HasSubstr(error));
  }
}

}  // namespace
}  // namespace rootward::testing
