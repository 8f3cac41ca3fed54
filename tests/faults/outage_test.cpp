// The real sidecar and library against a real control plane that breaks. Each test mends it again.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <future>
#include <list>

#include "rootward/kube/detail/listing.hpp"
#include "rootward/kube/event_recorder.hpp"
#include "rootward/rollout/tracker.hpp"
#include "tests/faults/scripted_api.hpp"
#include "tests/faults/sidecar.hpp"
#include "tests/support/cluster_test.hpp"

namespace {
std::atomic<rootward::Duration> clock_error{};
}

rootward::Time real_now() asm("__real__ZNSt6chrono3_V212system_clock3nowEv");
rootward::Time stepped_now() asm("__wrap__ZNSt6chrono3_V212system_clock3nowEv");
rootward::Time stepped_now() {
  return real_now() + clock_error.load();
}

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using Phases = std::set<std::string>;
using ::testing::HasSubstr;

constexpr Duration kImpatient = 2s;  // a watch is then left after 6 s of silence
const Phases kBefore{"kept complete", "lost complete"};
const Phases kAfter{"kept complete", "new failed"};

class Outage : public ClusterTest {
 protected:
  void SetUp() override {
    apply(deployment("kept"));
    apply(stateful_set("lost"));
    sidecar.emplace(built_program("rootward"), account.kubeconfig(),
                    Arguments{"--request-timeout", format_duration(kImpatient)});
    ASSERT_EVENTUALLY_EQ(sidecar->phases(), kBefore) << sidecar->log();
  }

  // A few lines for each of its watches, however many times they were retried.
  void TearDown() override {
    const std::string log = sidecar->log();
    EXPECT_LT(std::count(log.begin(), log.end(), '\n'), 60) << log;
    EXPECT_EQ(sidecar->process().terminate(), 0) << log;
  }

  // Of the freshest watch that verdicts rest on.
  double age() const {
    std::optional<double> heard;
    for (Sample& sample :
         find_samples(sidecar->scrape(), "rootward_watch_last_contact_timestamp_seconds")) {
      heard = std::max(heard.value_or(0), sample.value);
    }
    return std::chrono::duration<double>(real_now().time_since_epoch()).count() - heard.value();
  }

  void expect_the_last_known_state(std::string_view complaint) const {
    EXPECT_EVENTUALLY(detail::contains(sidecar->log(), complaint)) << sidecar->log();
    EXPECT_EVENTUALLY(age() > 8);
    EXPECT_EQ(sidecar->phases(), kBefore);
    EXPECT_TRUE(sidecar->ready());
  }

  void change() const {
    client.remove(kinds::kStatefulSet, key("lost"));
    apply(deployment("new", {.image = images::kCrashing}));
  }

  void expect_convergence() const {
    EXPECT_EVENTUALLY_EQ(sidecar->phases(), kAfter) << sidecar->log();
    EXPECT_THAT(sidecar->scrape(), ::testing::Not(HasSubstr("\"lost\"")));
    EXPECT_EVENTUALLY(age() < 8);
  }

  const Account account = cluster.service_account(key("sidecar"), sidecar_rights());
  std::optional<Sidecar> sidecar;
};

TEST_F(Outage, ADeletionMissedAcrossARestartAndACompactionIsDelivered) {
  cluster.kill_api_server();
  expect_the_last_known_state("warning cannot");
  sidecar->process().signal(SIGSTOP);
  cluster.start_api_server();
  change();
  cluster.kill_api_server();
  cluster.compact_etcd();
  sidecar->process().signal(SIGCONT);
  cluster.start_api_server();
  expect_convergence();
}

TEST_F(Outage, AFrozenApiServerShowsAndIsLeft) {
  cluster.freeze_api_server();
  expect_the_last_known_state("within 2 s");
  cluster.thaw_api_server();
  change();
  expect_convergence();
}

TEST_F(Outage, AFrozenEtcdShowsAndLeavesAWritesOutcomeUnknown) {
  cluster.freeze_etcd();
  const Json map = named(kinds::kConfigMap, "doubtful").set({"metadata", "namespace"}, ns);
  EXPECT_THAT([&] { client.with_timeout(kImpatient).create(map); },
              ::testing::Throws<Error>(::testing::Property(&Error::code, ErrorCode::Timeout)));
  expect_the_last_known_state("within 2 s");
  cluster.thaw_etcd();
  change();
  expect_convergence();
}

TEST_F(Outage, RightsAreRevokedAndRestored) {
  cluster.revoke_all(account);
  expect_the_last_known_state("may not list statefulsets");
  change();
  cluster.grant(account, sidecar_rights());
  expect_convergence();
}

TEST_F(Outage, EtcdIsRestoredToBeforeOurVersion) {
  change();
  expect_convergence();
  cluster.back_up_etcd();
  // Far enough ahead that the restored cluster will not soon get there.
  for (int i = 0; i < 400; ++i) {
    client.patch(kinds::kConfigMap, key("kube-root-ca.crt"),
                 {{"metadata", {{"labels", {{"n", fmt::format("{}", i)}}}}}});
  }
  apply(deployment("undone"));
  ASSERT_EVENTUALLY(sidecar->phases().contains("undone complete"));
  cluster.restore_etcd();
  cluster.start_api_server();
  expect_convergence();
}

const Kind kRole("rbac.authorization.k8s.io/v1", "Role");  // its names may hold almost anything
const std::string kHostile = "a\"b\\c\nd\x1b[2J}=,?#&+ \u202e";

TEST_F(Outage, HostileTextStaysTextInLabelsLogsAndTheTerminal) {
  const Object owner = client.create(named(kRole, kHostile).set({"metadata", "namespace"}, ns));
  apply(owned_by(deployment("odd"), owner));

  const std::string shown = "\\nd\\x1b[2J";
  ASSERT_EVENTUALLY(detail::contains(sidecar->log(), shown)) << sidecar->log();
  ASSERT_EVENTUALLY(sidecar->phases().contains("odd complete"));
  const std::string scrape = sidecar->scrape();
  EXPECT_THAT(scrape, HasSubstr(R"(root_owner_name="a\"b\\c\\nd\\x1b[2J)"));
  EXPECT_EQ(promtool({"check", "metrics"}, scrape).err, "");
  const RunResult owners = run({built_program("rootward"), "owners", "deploy/odd", "-n", ns,
                                "--kubeconfig", cluster.kubeconfig()});
  EXPECT_THAT(owners.out, HasSubstr(shown));
  for (const std::string& text : {sidecar->log(), scrape, owners.out, owners.err}) {
    EXPECT_EQ(text.find('\x1b'), std::string::npos) << text;
    EXPECT_EQ(text.find(kHostile.substr(kHostile.size() - 3)), std::string::npos) << text;
  }
}

// kubectl prints every part of an Event as it is.
TEST_F(ClusterTest, HostileTextStaysTextInAnEvent) {
  const EventRecorder recorder(client);
  recorder.record({.subject = {kRole, kHostile, "1"},
                   .ns = ns,
                   .reason = "Odd",
                   .message = kHostile,
                   .annotations = {{"note", kHostile}},
                   .name = "odd"});
  ASSERT_EVENTUALLY(exists(kinds::kEvent, "odd"));
  const Object event = get(kinds::kEvent, "odd");
  const std::string message = event["message"].as_string();
  EXPECT_THAT(message, HasSubstr("\\nd\\x1b[2J"));
  EXPECT_EQ(event.annotation("note"), message);
  EXPECT_EQ(event["involvedObject"]["name"], message);
}

TEST_F(ClusterTest, HostileNamesSurviveUrlsAndFieldSelectors) {
  apply(named(kRole, "a"));
  for (const std::string& name :
       {kHostile, std::string("a,metadata.name=a"), std::string("a?watch=true")}) {
    client.create(named(kRole, name).set({"metadata", "namespace"}, ns));
    EXPECT_EQ(get(kRole, name).name(), name);
    std::vector<std::string> found;
    client.list(kRole, [&](const Object& object) { found.push_back(object.name()); },
                {.ns = ns, .field_selector = detail::field_equals("metadata.name", name)});
    EXPECT_THAT(found, ::testing::ElementsAre(name));
  }
  for (const char* name : {"..", "a/../b", "%2e%2e"})
    EXPECT_THROW(client.get(kRole, key(name)), Error);
}

TEST_F(ClusterTest, AnObjectThatLeavesTheSelectorLeavesTheCache) {
  const Store<int> store(client, kinds::kConfigMap, [](const Object&) { return 0; },
                         {.ns = ns, .label_selector = "a=b"});
  apply(named(kinds::kConfigMap, "one").set({"metadata", "labels", "a"}, "b"));
  ASSERT_EVENTUALLY(store.size() == 1);
  apply(named(kinds::kConfigMap, "one"));
  EXPECT_EVENTUALLY(store.size() == 0);
}

TEST_F(ClusterTest, ASharedWatchThatIsHeldUpIsNotCurrentAndOtherKindsGoOn) {
  const Client impatient = client.with_timeout(kImpatient);
  const WatchOptions options{.ns = ns, .quiet = true, .shared = true};
  const Watch waiting(impatient, kinds::kConfigMap, {}, options);
  ASSERT_EVENTUALLY(waiting.status().current);
  {
    std::list<Watch> stuck;
    std::promise<void> release;  // by going first
    const auto block = [released = release.get_future().share()] { released.wait(); };
    while (stuck.size() < 3) {
      stuck.emplace_back(impatient, kinds::kConfigMap, WatchHandlers{.list_started = block},
                         options);
    }
    // Its stream falls silent, and then it needs a turn to open the next.
    EXPECT_EVENTUALLY(!waiting.status().current);
    const Watch other(impatient, {"v1", "Secret"}, {}, options);
    EXPECT_EVENTUALLY(other.status().current);
  }
  EXPECT_EVENTUALLY(waiting.status().current);
}

TEST_F(ClusterTest, ARemovedDefinitionTakesItsObjectsEvenUnseenAndMayReturnRenamed) {
  const Kind widget("faults.example.com/v1", "Widget");
  const Rights rights{.rules = {{{"faults.example.com"}, {"*"}, {"list", "watch"}}}};
  const Account account = cluster.service_account(key("reader"), rights);
  const Object definition = apply(crd(widget));
  apply(named(widget, "one"));
  const VersionStore present(client, ns, widget);
  const VersionStore absent(account.client().with_timeout(1s), ns, widget);
  ASSERT_EVENTUALLY(present.size() == 1 && absent.size() == 1);

  cluster.revoke_all(account);
  ASSERT_EVENTUALLY(absent.status().refused);
  client.remove(definition.kind(), definition.key());
  ASSERT_EVENTUALLY(present.size() == 0 && present.status().refused);
  EXPECT_EQ(absent.size(), 1U);
  cluster.grant(account, rights);
  EXPECT_EVENTUALLY(absent.size() == 0);

  apply(crd(widget)
            .set({"metadata", "name"}, "gadgets.faults.example.com")
            .set({"spec", "names", "plural"}, "gadgets"));
  ASSERT_EVENTUALLY(apply(named(widget, "two")).name() == "two");
  EXPECT_EVENTUALLY(present.versions().contains("two") && present.status().current);
}

class SteppedClock : public ClusterTest {
 protected:
  ~SteppedClock() override { clock_error = 0s; }

  static std::string phase(const rollout::Tracker& tracker, std::string_view name) {
    for (const rollout::Rollout& one : tracker.rollouts()) {
      if (one.key().name == name) return std::string(to_string(one.verdict().phase()));
    }
    return "absent";
  }

  // Of the tracker's watch of `resource`, by the clock that the libraries see.
  static Time last_contact(const rollout::Tracker& tracker, std::string_view resource) {
    for (const WatchStatus& watch : tracker.watches()) {
      if (watch.resource == resource) return watch.last_contact.value();
    }
    throw std::runtime_error("there is no such watch");
  }
};

TEST_F(SteppedClock, ForwardsTimesNothingOut) {
  const rollout::Tracker tracker(client, {.namespaces = {ns}, .limits = {.rollout_timeout = 1h}});
  ASSERT_EVENTUALLY(tracker.ready());
  apply(stateful_set("slow", {.image = images::kNeverReady}));
  ASSERT_EVENTUALLY(exists(kinds::kPod, "slow-0") && phase(tracker, "slow") == "progressing");
  clock_error = 3h;
  apply(deployment("later", {.replicas = 0}));
  ASSERT_EVENTUALLY_EQ(phase(tracker, "later"), "complete");
  ASSERT_EVENTUALLY(last_contact(tracker, "deployments") > real_now() + 2h)
      << "the libraries do not see the stepped clock";
  EXPECT_EQ(phase(tracker, "slow"), "progressing");
}

TEST_F(SteppedClock, BackwardsStrandsNoWaitingChange) {
  const rollout::Tracker tracker(client,
                                 {.namespaces = {ns}, .label_selector = "shown", .settle = 3s});
  ASSERT_EVENTUALLY(tracker.ready());
  // A label is one change. A controller's write after the step would set a new time for it.
  const auto show = [&](const std::string& name) {
    apply(stateful_set(name, {.replicas = 0}));
    ASSERT_EVENTUALLY(get(kinds::kStatefulSet, name)["status"]["observedGeneration"] == 1);
    const Time before = stepped_now();
    client.patch(kinds::kStatefulSet, key(name), {{"metadata", {{"labels", {{"shown", ""}}}}}});
    ASSERT_EVENTUALLY(last_contact(tracker, "statefulsets") > before);
  };
  show("first");  // once it is judged, the watch is open and has nothing more to bring
  ASSERT_EVENTUALLY_EQ(phase(tracker, "first"), "complete");

  // On a slow machine the change can be judged before the step, which would show nothing.
  std::string name = "first";
  for (int attempt = 0; phase(tracker, name) != "absent"; ++attempt) {
    ASSERT_LT(attempt, 5);
    name = fmt::format("waiting-{}", attempt);
    ASSERT_NO_FATAL_FAILURE(show(name));
    clock_error = clock_error.load() - 3h;
  }
  EXPECT_EVENTUALLY_EQ(phase(tracker, name), "complete");
}

// Without the watch cache, etcd's compaction reaches lists. The flag cuts shutdown's minute short.
TEST(BareServer, PagesExpireAndWatchesResumeAfterSigterm) {
  Cluster cluster({.controllers = false,
                   .nodes = 0,
                   .api_server_flags = {"--watch-cache=false", "--shutdown-send-retry-after"}});
  for (const char* name : {"a", "b"}) cluster.apply_object(named(kinds::kConfigMap, name));
  std::string heard;
  const auto visit = [&](const Item& item) {
    if (heard.empty()) cluster.compact_etcd();
    heard += item.key().name;
  };
  detail::list_items(cluster.client(), kinds::kConfigMap, visit, [&] { heard += '|'; },
                     {.ns = "default", .page_size = 1});
  EXPECT_EQ(heard, "a|ab");

  const VersionStore store(cluster.client(), "default");
  // More than the server takes on one connection.
  std::list<Store<int>> shared;
  while (shared.size() < 110) {
    shared.emplace_back(
        cluster.client(), kinds::kConfigMap, [](const Object&) { return 0; },
        WatchOptions{.ns = "default", .quiet = true, .shared = true});
  }
  const auto all_shared = [&](std::size_t size, bool current) {
    return std::ranges::all_of(shared, [&](const Store<int>& one) {
      return one.size() == size && one.status().current == current;
    });
  };
  ASSERT_EVENTUALLY(store.size() == 2 && all_shared(2, true));
  cluster.stop_api_server();
  EXPECT_EVENTUALLY(!store.status().current);
  EXPECT_EVENTUALLY(all_shared(2, false));
  EXPECT_EQ(store.size(), 2U);
  cluster.start_api_server();
  cluster.client().remove(kinds::kConfigMap, {"default", "a"});
  EXPECT_EVENTUALLY(store.size() == 1 && store.status().current);
  EXPECT_EVENTUALLY(all_shared(1, true));
}

}  // namespace
}  // namespace rootward::testing
