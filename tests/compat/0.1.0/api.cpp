// A use of all that 0.1.0 made public. Options are filled by name and in full, so that removing,
// renaming or reordering a field breaks the build. What needs a cluster is linked, but not run.
#include <prometheus/counter.h>
#include <prometheus/registry.h>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <rootward/admission/guard.hpp>
#include <rootward/admission/review.hpp>
#include <rootward/admission/server.hpp>
#include <rootward/admission/webhook.hpp>
#include <rootward/kube/client.hpp>
#include <rootward/kube/documents.hpp>
#include <rootward/kube/error.hpp>
#include <rootward/kube/event_recorder.hpp>
#include <rootward/kube/item.hpp>
#include <rootward/kube/json.hpp>
#include <rootward/kube/kind.hpp>
#include <rootward/kube/log.hpp>
#include <rootward/kube/object.hpp>
#include <rootward/kube/resource.hpp>
#include <rootward/kube/selector.hpp>
#include <rootward/kube/store.hpp>
#include <rootward/kube/text.hpp>
#include <rootward/kube/time.hpp>
#include <rootward/kube/version.hpp>
#include <rootward/kube/watch.hpp>
#include <rootward/metrics/endpoint.hpp>
#include <rootward/metrics/gauges.hpp>
#include <rootward/metrics/service.hpp>
#include <rootward/metrics/service_keeper.hpp>
#include <rootward/ownerref/chain.hpp>
#include <rootward/ownerref/own_pod.hpp>
#include <rootward/ownerref/walk.hpp>
#include <rootward/rollout/assess.hpp>
#include <rootward/rollout/custom_kind.hpp>
#include <rootward/rollout/diagnosis.hpp>
#include <rootward/rollout/reporter.hpp>
#include <rootward/rollout/rollout.hpp>
#include <rootward/rollout/snapshot.hpp>
#include <rootward/rollout/summary.hpp>
#include <rootward/rollout/tracker.hpp>
#include <rootward/rollout/verdict.hpp>
#include <rootward/rootward.hpp>
#include <rootward/sdk/cache.hpp>
#include <rootward/sdk/context.hpp>
#include <rootward/sdk/controller.hpp>
#include <rootward/sdk/election.hpp>
#include <rootward/sdk/flags.hpp>
#include <rootward/sdk/operator.hpp>
#include <rootward/sdk/options.hpp>
#include <rootward/testing/cluster.hpp>
#include <rootward/testing/host.hpp>
#include <rootward/testing/images.hpp>
#include <rootward/testing/process.hpp>
#include <rootward/testing/prometheus.hpp>
#include <sstream>

#define CHECK(...) check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)

namespace {

namespace rw = rootward;
namespace admission = rw::admission;
namespace metrics = rw::metrics;
namespace ownerref = rw::ownerref;
namespace rollout = rw::rollout;
namespace testing = rw::testing;
using namespace std::chrono_literals;
using rw::Duration;
using rw::Json;
using rw::Key;
using rw::Kind;
using rw::Labels;
using rw::Object;
using rw::Time;
using std::int64_t;
using std::optional;
using std::string;
using std::vector;
using Texts = vector<string>;

int failures = 0;

void check(bool holds, const char* claim, int line) {
  if (holds) return;
  std::cerr << "api.cpp:" << line << ": not so: " << claim << '\n';
  ++failures;
}

// Each argument converts to T.
template <class T>
void are(std::initializer_list<T>) {}

// An enum may grow anywhere, but what it has keeps its order.
template <class Enum>
constexpr bool ascending(std::initializer_list<Enum> values) {
  return std::is_sorted(values.begin(), values.end());
}

template <class... T>
constexpr bool kMovable =
    ((std::is_nothrow_move_constructible_v<T> && std::is_nothrow_move_assignable_v<T>) && ...);
template <class... T>
constexpr bool kCopyable = (std::copyable<T> && ...);

static_assert(
    kMovable<Json, rw::EventRecorder, rw::Watch, rw::Election, rw::Operator, admission::Server,
             metrics::Endpoint, metrics::ServiceKeeper, rollout::Reporter, rollout::Snapshot,
             rollout::Subscription, testing::Process>);
static_assert(
    kCopyable<Json, Object, rw::Client, rw::Error, rw::Flags, rw::LabelSelector, admission::Request,
              admission::Decision, admission::Webhook, metrics::ServiceResult, ownerref::Chain,
              rollout::Tracker, rollout::Rollout, rollout::Change, rollout::Verdict,
              rollout::Finding, rollout::Summary, testing::Account>);

static_assert([] {
  using E = admission::Operation;
  return ascending({E::Create, E::Update, E::Delete, E::Connect});
}());
static_assert(ascending({rw::PatchType::Merge, rw::PatchType::Json, rw::PatchType::Strategic}));
static_assert(ascending({rw::Propagation::Background, rw::Propagation::Foreground,
                         rw::Propagation::Orphan}));
static_assert([] {
  using E = rw::ErrorCode;
  return ascending({E::BadInput, E::NotInPod, E::Unreachable, E::Timeout, E::Stopped,
                    E::BadResponse, E::Unauthorized, E::Forbidden, E::Denied, E::NotFound,
                    E::NotServed, E::AlreadyExists, E::Conflict, E::Expired, E::Invalid,
                    E::Throttled, E::ServerError});
}());
static_assert(ascending({rw::EventType::Normal, rw::EventType::Warning}));
static_assert([] {
  using E = rw::log::Level;
  return ascending({E::Debug, E::Info, E::Warning, E::Error});
}());
static_assert(ascending({rw::log::Format::Text, rw::log::Format::Json}));
static_assert([] {
  using E = metrics::SyncState;
  return ascending({E::InSync, E::Skipped, E::Foreign, E::Superseded, E::OwnerGoing, E::Failed});
}());
static_assert([] {
  using E = ownerref::Ending;
  return ascending({E::Root, E::StopKind, E::Node, E::Refused, E::OwnerGone, E::NotServed, E::Cycle,
                    E::TooDeep});
}());
static_assert(ascending({ownerref::PodSource::Environment, ownerref::PodSource::Token,
                         ownerref::PodSource::Hostname}));
static_assert(ascending({rollout::Outcome::Complete, rollout::Outcome::Superseded,
                         rollout::Outcome::RolledBack}));
static_assert([] {
  using E = rollout::Change::Type;
  return ascending({E::Found, E::Started, E::Updated, E::Finished, E::Removed});
}());
static_assert([] {
  using E = rollout::Phase;
  return ascending(
      {E::Progressing, E::Complete, E::Failed, E::TimedOut, E::Paused, E::Manual, E::Terminating});
}());
static_assert([] {
  using E = rollout::Reason;
  return ascending(
      {E::NotFound,           E::NotObserved,        E::CreateBlocked,  E::BlockedByOldPod,
       E::Updating,           E::OldPodsTerminating, E::Scaling,        E::PodsNotReady,
       E::RolledOut,          E::NoPodsWanted,       E::InvalidImage,   E::ImagePullFailed,
       E::BadContainerConfig, E::CrashLooping,       E::CreateRejected, E::ProgressDeadlineExceeded,
       E::HardTimeout,        E::HealthCheckTimeout, E::RolloutTimeout, E::DeploymentPaused,
       E::PartitionReached,   E::OnDelete,           E::Deleting});
}());
static_assert([] {
  using E = rollout::Cause;
  return ascending({E::None, E::InvalidImage, E::ImagePullFailed, E::BadContainerConfig,
                    E::CrashLooping, E::CreateRejected, E::QuotaExceeded, E::CreateRefused,
                    E::BlockedByOldPod, E::Unschedulable, E::StuckTerminating, E::NotStarted,
                    E::NotReady, E::NoPodsCreated, E::Unknown});
}());
static_assert(ascending({rw::Applied::Created, rw::Applied::Changed, rw::Applied::Unchanged}));

const Kind kDeployment("apps/v1", "Deployment");
const Key kWeb{.ns = "shop", .name = "web"};

Object finished_deployment() {
  return Object(rw::parse_documents(R"(
apiVersion: apps/v1
kind: Deployment
metadata:
  {name: web, namespace: shop, uid: u1, resourceVersion: "7", generation: 2, labels: {app: web},
   annotations: {note: hi}, creationTimestamp: "2026-01-02T03:00:00Z",
   ownerReferences: [{apiVersion: example.com/v1, kind: Shop, name: main, uid: u0, controller: true}]}
spec: {replicas: 1}
status:
  {observedGeneration: 2, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1,
   conditions: [{type: Available, status: "True"}]}
)")
                    .at(0));
}

void json() {
  Json value{Json::Member("list", Json::array({1, 2.5, "a", true, nullptr})),
             {"map", Labels{{"k", "v"}}}};
  const Json list = value["list"];
  CHECK(value.is_object() && value.contains("map") && value.size() == 2 && Json().empty());
  CHECK(list.is_array() && list[0].is_int() && list[1].is_number() && list[2].is_string() &&
        list[3].is_bool() && list[4].is_null() && list.items().size() == 5);
  CHECK(list[0].as_int() == 1 && list[1].as_number() == 2.5 && list[2].as_string() == "a" &&
        list[3].as_bool());
  CHECK(list[9].int_or(3) == 3 && list[9].number_or(0.5) == 0.5 && list[9].bool_or(true) &&
        list[9].string_or("b") == "b");
  CHECK(value.members()[1].key == "map" && value.members()[1].value["k"] == string("v"));
  value.set("n", std::string_view("x")).set({"a", "b"}, 1).edit("new").push_back(1).push_back(2);
  value.edit("new").edit(1) = 3;
  CHECK(value.erase("list") && value.erase({"a", "b"}) && value.edit("new").erase(0));
  CHECK(value.dump() == R"({"map":{"k":"v"},"n":"x","a":{},"new":[3]})");
  std::ostringstream text;
  text << value;
  CHECK(Json::parse(text.str()) == value && Json::parse(value.dump(2)) == value);
  try {
    Json::parse("{");
    CHECK(false);
  } catch (const rw::Error& error) {
    CHECK(error.code() == rw::ErrorCode::BadInput);
  }
}

void values() {
  CHECK(kDeployment.api_version() == "apps/v1" && kDeployment.name() == "Deployment" &&
        kDeployment.group() == "apps" && kDeployment.version() == "v1");
  CHECK(kDeployment.same_as({"apps/v2", "Deployment"}) && Kind() < kDeployment);
  CHECK(kWeb.text() == "shop/web" && kWeb == Key{"shop", "web"} && Key{} < kWeb);
  rw::check_namespace("shop");

  const Object web = finished_deployment();
  const rw::OwnerReference owner{.kind = {"example.com/v1", "Shop"}, .name = "main", .uid = "u0"};
  CHECK(web.kind() == kDeployment && web.key() == kWeb && web.name() == "web" &&
        web.ns() == "shop" && web.uid() == "u1" && web.resource_version() == "7" &&
        web.generation() == 2 && !web.deleting());
  CHECK(web.labels().size() == 1 && web.label("app") == "web" && web.annotation("note") == "hi");
  CHECK(web.controller() == owner && web.condition("Available")["status"] == "True");
  CHECK(rw::controller_reference(owner) == web["metadata"]["ownerReferences"][0]);
  CHECK(Object().name().empty() && Object{{"kind", "Pod"}}.kind().name() == "Pod");

  const string bytes = web.dump();
  const rw::Item item(kDeployment, bytes);
  CHECK(item.kind() == kDeployment && item.bytes() == bytes && item.key() == kWeb &&
        item.resource_version() == "7" && item.object().uid() == "u1");
  const rw::Resource resource{.kind = kDeployment,
                              .plural = "deployments",
                              .singular = "deployment",
                              .short_names = {"deploy"},
                              .namespaced = true};
  CHECK(resource.qualified_name() == "deployments.apps");
  const auto selector = rw::LabelSelector::parse("app=web");
  CHECK(selector.matches(web.labels()) && !selector.matches({}) && selector.text() == "app=web" &&
        rw::LabelSelector().empty());

  const rw::Error error(rw::ErrorCode::Forbidden, "no", 403, "Forbidden");
  CHECK(static_cast<const std::runtime_error&>(error).what() == string("no") &&
        error.status() == 403 && error.reason() == "Forbidden" && rw::is_refusal(error));
  CHECK(rw::printable("a\n") == "a\\n" && rw::truncated("abcdefgh", 5) == "ab...");
  const Time time = rw::parse_time("2026-01-02T03:04:05Z").value();
  CHECK(rw::format_time(time) == "2026-01-02T03:04:05Z" &&
        rw::format_micro_time(time) == "2026-01-02T03:04:05.000000Z");
  CHECK(rw::parse_duration("1h30m") == 90min && rw::format_duration(1500ms) == "1.5s");
  CHECK(!rw::version().empty());
}

void logging() {
  namespace log = rw::log;
  vector<log::Record> seen{
      {.time = Time(), .level = log::Level::Info, .message = "first", .fields = {}}};
  log::set_level(log::Level::Info);
  log::set_format(log::Format::Text);
  log::set_sink([&](const log::Record& record) { seen.push_back(record); });
  const log::Scope outer(Json{{"a", 1}});
  const log::Scope inner{{"b", 2}};
  log::debug("dropped", {{"c", 3}});
  log::info("i", {{"c", 3}});
  log::warning("w");
  log::error("e");
  log::set_sink({});
  CHECK(seen.size() == 4 && seen[1].fields == Json{{"a", 1}, {"b", 2}, {"c", 3}} &&
        seen[3].level == log::Level::Error);
}

void owners() {
  const ownerref::Link start(finished_deployment());
  const ownerref::Link root(start.controller().value(), "shop");
  CHECK(start.verified() && !start.deleting() && start.labels().size() == 1 &&
        start.text() == "Deployment/web");
  CHECK(!root.verified() && root.reference().name == root.name() && root.uid() == "u0" &&
        root.kind().name() == "Shop" && root.ns() == "shop");
  const ownerref::Chain chain({start, root}, ownerref::Ending::Refused, "why");
  CHECK(chain.links().size() == 2 && chain.start().name() == "web" &&
        chain.root().name() == "main" && chain.contains("u0") &&
        chain.ending() == ownerref::Ending::Refused && chain.message() == "why");
  CHECK(ownerref::Chain(chain).links().size() == 2 && ownerref::Chain(chain).start().verified() &&
        !ownerref::Chain(chain).root().verified());
  const ownerref::Link pod(
      Object{{"apiVersion", "v1"}, {"kind", "Pod"}, {"metadata", {{"name", "p"}}}});
  CHECK(ownerref::workload_name(ownerref::Chain({pod})).text() == "p" &&
        ownerref::WorkloadName("web", true).stable());
  CHECK(ownerref::kind_matches("deployment.apps", kDeployment));
  const ownerref::PodIdentity identity(kWeb, "u1", ownerref::PodSource::Token);
  CHECK(identity.name() == "web" && identity.ns() == "shop" && identity.uid() == "u1" &&
        identity.source() == ownerref::PodSource::Token);
}

const rollout::Limits kLimits{.deployment_timeout = 7min,
                              .replica_set_timeout = 5min,
                              .stateful_set_timeout = 10min,
                              .daemon_set_timeout = 5min,
                              .missing_image_grace = 1min,
                              .image_pull_grace = 4min,
                              .container_config_grace = 2min,
                              .container_create_grace = 4min,
                              .refusal_grace = 1min,
                              .overdue_pod_grace = 30s,
                              .crash_loop_runs = 4,
                              .short_run = 5min,
                              .steady_run = 30s,
                              .health_check_timeout = 2min,
                              .rollout_timeout = 10min};
const rollout::Replicas kOneReady{.desired = 1, .updated = 1, .ready = 1, .available = 1, .old = 0};

rollout::Assessment assess_fleet(const Object&) {
  return {.reason = rollout::Reason::RolledOut,
          .cause = rollout::Cause::None,
          .message = "done",
          .replicas = kOneReady,
          .revision = 1};
}
const rollout::CustomKind kFleets{.kind = {"example.com/v1", "Fleet"}, .assess = assess_fleet};

void verdicts() {
  const Object web = finished_deployment();
  const Time now = rw::parse_time("2026-01-02T03:04:05Z").value();
  const rollout::AssessOptions options{.limits = kLimits, .observed_start = now, .active = true};
  const rollout::Verdict verdict = rollout::assess(web, {}, now, options);
  CHECK(verdict.kind() == kDeployment && verdict.key() == kWeb && !verdict.message().empty());
  CHECK(verdict.phase() == rollout::Phase::Complete &&
        verdict.reason() == rollout::Reason::RolledOut && verdict.cause() == rollout::Cause::None &&
        !verdict.valid_until());
  CHECK(verdict.culprits().empty() && rollout::assess(web, {}, now).culprits().empty() &&
        rollout::findings(verdict).empty());
  CHECK(verdict.replicas() == kOneReady &&
        verdict.progress() == rollout::Progress{.created = 1,
                                                .ready = 1,
                                                .health_checking = 0,
                                                .old_running = 0,
                                                .old_terminating = 0});
  CHECK(to_string(rollout::Phase::TimedOut) == "timed_out" &&
        to_string(rollout::Reason::HardTimeout) == "HardTimeout" &&
        to_string(rollout::Cause::Unschedulable) == "Unschedulable" &&
        to_string(rollout::Outcome::RolledBack) == "rolled_back");
  CHECK(kFleets.assess(web) != rollout::Assessment{} && rollout::workload_kinds().size() >= 4);

  rollout::Snapshot snapshot;
  snapshot.add(web);
  const rollout::Snapshot::Workload workload = snapshot.workloads().at(0);
  CHECK(workload.labels() == web.labels() && workload.owners().at(0).name == "main" &&
        workload.top_level() && snapshot.warnings().empty());
  CHECK(snapshot.assess(workload.kind(), workload.key(), now, options).phase() ==
        rollout::Phase::Complete);
  CHECK(snapshot.assess(kDeployment, {"shop", "none"}, now).reason() == rollout::Reason::NotFound);

  const rollout::Summary summary({}, rollout::SummaryOptions{.expected = {web}});
  CHECK(summary.phase() == rollout::Phase::Progressing &&
        summary.reason() == rollout::Reason::NotObserved && !summary.complete() &&
        !summary.message().empty());
  CHECK(summary.rollouts().empty() && rollout::Summary(summary).rollouts().empty() &&
        summary.condition("Ready", web)["status"] == "False");
}

const admission::Validator kValidator = [](const admission::Request&) {
  return admission::Decision::deny("no", admission::DenyOptions{.status = 422})
      .with_warning("careful")
      .with_audit_annotation("k", "v");
};
const admission::Mutator kMutator = [](Object&, const admission::Request&) {
  return admission::Decision::allow();
};
const admission::WebhookOptions kWebhook{.operations = {admission::Operation::Update},
                                         .subresource = "status",
                                         .object_selector = {},
                                         .fail_open = true,
                                         .timeout = 5s,
                                         .workers = 2};
const admission::GuardOptions kGuard{.reservation = 5s,
                                     .on_decision = [](std::string_view, std::string_view) {}};
const admission::ServingOptions kServing{
    .bind_address = "127.0.0.1:0",
    .url = "",
    .certificates =
        admission::CertificateOptions{
            .path = "", .ca_lifetime = 900h, .lifetime = 90h, .propagation = 10s, .overlap = 1h},
    .register_webhooks = true,
    .max_review_bytes = 1 << 20,
    .recheck = 10s};

void reviews() {
  const Json user{{"username", "ann"},
                  {"uid", "u2"},
                  {"groups", Json::array({"g"})},
                  {"extra", {{"k", Json::array({"v"})}}}};
  const Json asked{{"uid", "r1"},
                   {"operation", "CREATE"},
                   {"kind", {{"group", "apps"}, {"version", "v1"}, {"kind", "Deployment"}}},
                   {"namespace", "shop"},
                   {"name", "web"},
                   {"dryRun", true},
                   {"userInfo", user},
                   {"object", finished_deployment()}};
  const auto request = admission::Request::parse(Json{
      {"apiVersion", "admission.k8s.io/v1"},
      {"kind", "AdmissionReview"},
      {"request", asked}}.dump());
  CHECK(request.uid() == "r1" && to_string(request.operation()) == "CREATE" &&
        request.kind() == kDeployment && request.subresource().empty() && request.key() == kWeb);
  CHECK(request.object().uid() == "u1" && request.old_object().is_null() && request.dry_run() &&
        !request.stop_token().stop_requested());
  CHECK(request.user().name() == "ann" && request.user().uid() == "u2" &&
        request.user().groups() == Texts{"g"} && admission::User(user).extra("k") == Texts{"v"});
  const admission::Decision decision = kValidator(request);
  CHECK(!decision.allowed() && decision.status() == 422 && decision.message() == "no" &&
        decision.warnings() == Texts{"careful"} && decision.audit_annotations().at("k") == "v");
  CHECK(admission::Decision::allow().allowed() && admission::Decision::deny("no").status() == 403);

  CHECK(admission::kGuardLabel == string("rootward.io/guard") &&
        admission::kGuardOverride == string("rootward.io/guard-override"));
  // As a guard of 0.1.0 answers, which may still run beside this build.
  CHECK(admission::is_guard_denial(
      {rw::ErrorCode::Denied,
       R"(admission webhook "guard.rootward.io" denied the request: rollout guard: wait)"}));
  CHECK(!admission::is_guard_denial({rw::ErrorCode::Denied, "denied the request: no"}));
}

void flags() {
  bool on = false;
  int count = 0;
  string text;
  Duration wait{};
  Texts many;
  rw::ConnectOptions connection;
  rw::Flags all;
  all.add("on", on, "help");
  all.add("count", count, "help",
          rw::FlagOptions{.letter = 'c', .value_name = "N", .default_text = "none"});
  all.add("text", text, "help", {});
  all.add("wait", wait, "help", {});
  all.add("many", many, "help", {});
  all.add_reader("more", [&](const string& value) { text += value; }, "help", {});
  all.add_switch("double", [&](bool value) { count *= value ? 2 : 1; }, "help", {});
  rw::add_connection_flags(all, connection);
  CHECK(all.parse({"--on", "-c2", "--text=a", "--wait", "1m", "--many=x", "--more=b", "--double",
                   "--context=c", "rest"}) == Texts{"rest"});
  CHECK(on && count == 4 && text == "ab" && wait == 1min && many == Texts{"x"} &&
        connection.context == "c");
  CHECK(!all.parse({"--help"}) && all.help().find("--count N") != string::npos);
  CHECK(!rw::Next::on_change().delay() && rw::Next::after(1s).delay() == 1s);
  CHECK(!rw::CleanUp::done().delay() && rw::CleanUp::again_after(1s).delay() == 1s);
}

void scraping() {
  const auto registry = std::make_shared<prometheus::Registry>();
  prometheus::BuildCounter().Name("own_total").Register(*registry).Add({{"k", "v"}}).Increment();
  metrics::Endpoint endpoint(metrics::EndpointOptions{
      .bind_address = "127.0.0.1:0", .secure = false, .cert_path = "", .client = std::nullopt});
  endpoint.add(registry);
  endpoint.add(metrics::process_metrics());
  endpoint.add(metrics::operator_gauges(nullptr));
  endpoint.add(metrics::watch_gauges([] {
    return vector{rw::WatchStatus{.synced = true,
                                  .refused = false,
                                  .current = true,
                                  .last_contact = Time(5s),
                                  .resource = "pods"}};
  }));
  const testing::HttpResponse response = testing::http_get(
      "http://127.0.0.1:" + std::to_string(endpoint.port()) + "/metrics",
      testing::HttpOptions{.headers = {{"Accept", "text/plain"}}, .timeout = 60s});
  CHECK(response.status == 200 && response.headers.contains("content-type"));
  CHECK(testing::sample_value(response.body, "own_total", {{"k", "v"}}) == 1);
  CHECK(testing::sample_value(response.body, "rootward_watch_last_contact_timestamp_seconds") == 5);
  CHECK(testing::find_samples(response.body, "process_threads", {}).size() == 1);
  are({testing::Sample{.labels = {}, .value = 1}});
  are({testing::HttpResponse{.status = 200, .body = "", .headers = {}}});
}

void host() {
  testing::scrub_environment();
  const testing::TempDir folder;
  CHECK(folder.write("a/b", "text") == folder.path("a/b") && folder.read("a/b") == "text");
  CHECK(testing::free_port() != 0 && testing::wait_until([] { return true; }, 1s));
  const testing::Arguments script{"/bin/sh", "-c", "read x; echo $x$Y a/*; echo e >&2; exit 3"};
  const testing::Environment env{{"Y", "y"}};
  const testing::RunResult result = testing::run(
      script,
      testing::RunOptions{.env = env, .input = "x\n", .timeout = 60s, .directory = folder.path()});
  CHECK(result.exit_code == 3 && result.out == "xy a/b\n" && result.err == "e\n");
  const testing::Process process(
      script, testing::ProcessOptions{
                  .env = env, .input = "x\n", .directory = folder.path(), .merge_output = true});
  CHECK(process.pid() > 0 && process.wait(60s) == 3 && !process.running());
  process.signal(SIGTERM);
  CHECK(process.terminate(1s) == 3 && process.out() == "xy a/b\ne\n" && process.err().empty());
  are({testing::RunResult{.exit_code = 0, .out = "", .err = ""}});

  namespace images = testing::images;
  namespace annotations = testing::annotations;
  for (const string image :
       {images::kHealthy, images::kSlow, images::kNeverReady, images::kUnpullable,
        images::kRegistryDown, images::kInvalid, images::kCrashing, images::kCrashingInit,
        images::kMissingConfig, images::kUnschedulable, images::kCompleting,
        images::kSlowToTerminate, images::kNeverTerminating, images::kProcess}) {
    CHECK(image.starts_with("rootward.test/"));
  }
  for (const string name : {annotations::kBackdate, annotations::kDelay, annotations::kReleased,
                            annotations::kLog, annotations::kAddress}) {
    CHECK(name.starts_with("testing.rootward.io/"));
  }
}

// The rest needs a cluster.

const rw::ConnectOptions kConnection{
    .kubeconfig = "file", .context = "name", .field_manager = "me", .timeout = 5s};

void requests(const rw::Client& client) {
  const Json body;
  const rw::WriteOptions write{.subresource = "status", .dry_run = true};
  const rw::ApplyOptions apply{.field_manager = "me", .force = false, .dry_run = true};
  are<rw::Client>({rw::Client::connect(), rw::Client::connect(kConnection),
                   client.with_stop(client.stop_token()), client.with_timeout(1s),
                   client.with_field_manager("me")});
  are<string>(
      {client.default_namespace(), client.server(), client.read_log(kWeb),
       client.read_log(
           kWeb, rw::ReadLogOptions{
                     .container = "main", .previous = true, .tail_lines = 1, .limit_bytes = 1})});
  are<optional<Object>>({client.get(kDeployment, kWeb),
                         client.get(kDeployment, kWeb, rw::GetOptions{.metadata_only = true})});
  client.list(kDeployment, [](const Object&) {});
  client.list(
      kDeployment, [](const Object&) {},
      rw::ListOptions{.ns = "shop",
                      .label_selector = "a",
                      .field_selector = "b=c",
                      .metadata_only = true,
                      .page_size = 1});
  are<Object>(
      {client.create(body), client.create(body, write), client.replace(body),
       client.replace(body, write), client.apply(body), client.apply(body, apply),
       client.apply_status(body), client.apply_status(body, apply),
       client.patch(kDeployment, kWeb, body),
       client.patch(
           kDeployment, kWeb, body,
           rw::PatchOptions{.type = rw::PatchType::Json, .subresource = "scale", .dry_run = true}),
       client.create_subresource({"v1", "Pod"}, kWeb, "eviction", body)});
  are<bool>({client.remove(kDeployment, kWeb),
             client.remove(
                 kDeployment, kWeb,
                 rw::RemoveOptions{
                     .propagation = rw::Propagation::Orphan, .uid = "u1", .grace_period = 1s})});
  are<optional<rw::Resource>>(
      {client.find_resource(kDeployment), client.find_resource_named("deploy")});

  const rw::EventRecorder recorder(
      client,
      rw::RecorderOptions{.component = "me", .capacity = 1, .enabled = [] { return true; }});
  recorder.record(rw::Event{.subject = {kDeployment, "web", "u1"},
                            .ns = "shop",
                            .type = rw::EventType::Warning,
                            .reason = "Why",
                            .message = "text",
                            .annotations = {},
                            .name = "once",
                            .essential = true,
                            .time = Time(),
                            .sort_time = Time()});
  are<bool>({recorder.flush(1s), rw::EventRecorder(client).flush(1s)});
}

void watching(const rw::Client& client) {
  const rw::WatchOptions options{.ns = "shop",
                                 .label_selector = "a",
                                 .field_selector = "b=c",
                                 .metadata_only = true,
                                 .quiet = true,
                                 .gather = 1ms};
  const rw::Watch watch(client, kDeployment,
                        rw::WatchHandlers{.list_started = [] {},
                                          .put = [](const rw::Item&) {},
                                          .erase = [](const rw::Item&) {},
                                          .list_finished = [] {},
                                          .failed = [](const rw::Error&) {},
                                          .watching = [] {}},
                        options);
  const rw::Store<string> store(
      client, kDeployment, [](const Object& each) { return each.uid(); }, options);
  store.for_each([](const Key&, const string&) {});
  are<rw::WatchStatus>(
      {watch.status(), store.status(), rw::Watch(client, kDeployment, {}).status()});
  are<optional<string>>({store.get(kWeb)});
  are<std::size_t>({store.size()});
}

const metrics::ServicePort kPort{.name = "app", .port = 8080, .scrape = false};

void keeping(const rw::Client& client) {
  const ownerref::WalkOptions how{.stop_at_kind = ownerref::resolve_kind(client, "deploy")};
  const Object pod = ownerref::own_pod(client);
  const ownerref::Chain chain = ownerref::walk(client, pod);
  are<ownerref::Chain>({ownerref::walk(client, pod, how), ownerref::walk_from(client, {}, "shop"),
                        ownerref::walk_from(client, {}, "shop", how)});
  are<optional<ownerref::PodIdentity>>({ownerref::pod_identity()});

  const metrics::ServiceOptions service{.name = "me",
                                        .port = 8383,
                                        .extra_ports = {kPort},
                                        .labels = {},
                                        .monitor = true,
                                        .monitor_labels = {},
                                        .adopt = true,
                                        .stop_at_kind = "Shop",
                                        .secure = true,
                                        .monitor_ca_secret = "ca",
                                        .edit_service = [](Object&) {},
                                        .edit_monitor = [](Object&) {}};
  const metrics::ServiceResult result = metrics::ensure_service(client, chain, service);
  are<metrics::SyncState>({result.state(), result.monitor_state()});
  are<Key>({result.key()});
  are<optional<rw::OwnerReference>>({result.owner()});
  are<Texts>({result.problems()});
  const auto keeper = std::make_shared<metrics::ServiceKeeper>(
      client, metrics::KeeperOptions{.service = service, .owners_only = true, .recheck = 1s});
  are<optional<ownerref::Chain>>({keeper->chain(), metrics::ServiceKeeper(client).chain()});
  are<optional<ownerref::WorkloadName>>({keeper->name()});
  are<optional<metrics::ServiceResult>>({keeper->result(), metrics::ensure_service(client, chain)});
  are<bool>({result.in_sync(), keeper->in_sync(), keeper->keeps_service()});
  metrics::Endpoint().add(metrics::operator_gauges(keeper));
}

void hear(const rollout::Change& change) {
  const rollout::Rollout& each = change.rollout();
  are<rollout::Change::Type>({change.type()});
  are<rollout::Outcome>({change.outcome()});
  are<optional<Duration>>({change.duration()});
  are<Kind>({each.kind()});
  are<Key>({each.key()});
  are<string>({each.uid()});
  are<int64_t>({each.generation(), each.revision()});
  are<rw::OwnerReference>({each.owners().at(0), each.root()});
  are<bool>({each.active(), each.rollback()});
  are<optional<Time>>({each.started(), each.last_progress(), each.completed()});
  for (const rollout::Finding& finding : rollout::findings(each.verdict())) {
    are<Texts>({finding.pods(), finding.log(), finding.missing()});
    are<string>({finding.container(), finding.state(), finding.summary(), finding.advice(),
                 finding.latest_event()});
    are<bool>({finding.init_container()});
    are<optional<int>>({finding.exit_code()});
  }
}

void tracking(const rw::Client& client) {
  const rollout::Tracker tracker(client, rollout::TrackerOptions{.namespaces = {"shop"},
                                                                 .label_selector = "a",
                                                                 .root_kind = "Shop",
                                                                 .stop_at_kind = "Shop",
                                                                 .limits = kLimits,
                                                                 .kinds = {kDeployment},
                                                                 .settle = 1ms,
                                                                 .find_owners = true,
                                                                 .custom_kinds = {kFleets},
                                                                 .for_guard = true});
  rollout::Subscription subscription;
  subscription = tracker.subscribe(hear);
  subscription.reset();
  are<vector<rollout::Rollout>>({tracker.rollouts(), tracker.owned_by("u0")});
  are<vector<Kind>>({tracker.kinds(), rollout::Tracker(client).kinds()});
  const rollout::Verdict verdict = tracker.rollouts().at(0).verdict();
  are<vector<rollout::Finding>>(
      {rollout::diagnose(client, verdict),
       rollout::diagnose(client, verdict,
                         rollout::DiagnoseOptions{.log_lines = 1, .log_bytes = 1})});
  const rollout::Reporter plain(client, tracker);
  const rollout::Reporter reporter(client, tracker,
                                   rollout::ReporterOptions{.subject_kinds = {kDeployment},
                                                            .enabled = [] { return true; },
                                                            .pod_events = false,
                                                            .component = "me"});
  rollout::Snapshot::take(client);
  rollout::Snapshot::take(
      client, rollout::SnapshotOptions{.ns = "shop", .kinds = {kDeployment}, .name = "web"});
  are<metrics::CollectablePtr>(
      {metrics::rollout_gauges(tracker),
       metrics::rollout_gauges(
           tracker, metrics::GaugeOptions{.observe_durations = [&] { return tracker.ready(); },
                                          .other_watches = [&] { return tracker.watches(); }})});
  are<vector<admission::Webhook>>(
      {admission::rollout_guard(tracker), admission::rollout_guard(tracker, kGuard)});
}

void serving(const rw::Client& client) {
  const auto on_answer = [](const string&, const admission::Answer& answer) {
    are<optional<admission::Decision>>({answer.decision()});
    are<int>({answer.http_status()});
    are<bool>({answer.threw()});
    are<std::chrono::nanoseconds>({answer.duration()});
  };
  const vector webhooks{admission::Webhook::validating(kDeployment, kValidator),
                        admission::Webhook::validating(kDeployment, kValidator, kWebhook),
                        admission::Webhook::mutating(kDeployment, kMutator),
                        admission::Webhook::mutating(kDeployment, kMutator, kWebhook)};
  const admission::Server server(client, webhooks,
                                 admission::ServerOptions{.name = "me",
                                                          .namespaces = {"shop"},
                                                          .stop_at_kind = "Shop",
                                                          .serving = kServing,
                                                          .on_call = [](const string&) {},
                                                          .on_answer = on_answer});
  are<int>({server.port(), admission::Server(client, webhooks).port()});
  are<bool>({server.ready(), server.registered()});
  are<optional<Time>>({server.certificate_expiry()});
  are<Texts>({server.paths(), server.problems(), admission::uninstall(client, "me"),
              admission::uninstall(client, "me",
                                   admission::UninstallOptions{.ns = "shop", .dry_run = true})});
}

const rw::LeaseTiming kTiming{.lease_duration = 15s, .renew_deadline = 10s, .retry_period = 2s};

void electing(const rw::Client& client) {
  rw::Election election(client, kWeb,
                        rw::ElectionOptions{.timing = kTiming, .identity = "me", .rejoin = false});
  are<optional<std::stop_token>>({election.await_term(rw::stop_on_signals())});
  are<bool>({election.leading(), rw::Election(client, kWeb).leading()});
  election.resign();
}

rw::Next reconcile(const Object& object, rw::Context& context) {
  const rw::Cache& cache = context.cache();
  are<rw::Client>({context.client().with_stop(context.stop_token())});
  are<optional<Object>>({cache.get(kDeployment, kWeb)});
  are<vector<Key>>({cache.keys(kDeployment), cache.keys(kDeployment, "shop"),
                    cache.find("by", "value"), cache.find("by", "value", "shop"),
                    context.owned(kDeployment)});
  are<rw::Applied>(
      {context.apply_owned(object), context.apply_owned(object, rw::OwnedOptions{.adopt = true})});
  are<bool>({context.keep(kDeployment, kWeb)});
  context.prune();
  context.apply_status(
      {{"conditions", Json::array({context.condition("A", true, "Why"),
                                   context.condition("B", false, "Why", "text")})}});
  context.event(rw::EventType::Normal, "Why", "text");
  are<rollout::Summary>({context.rollouts()});
  return rw::Next::on_change();
}

void operating(int argc, char** argv) {
  rw::Operator app(rw::OperatorOptions{.name = "me",
                                       .namespaces = {"shop"},
                                       .all_namespaces = false,
                                       .stop_at_kind = "Shop",
                                       .health_probe_bind_address = "0",
                                       .connection = kConnection,
                                       .leader_elect = true,
                                       .lease_namespace = "shop",
                                       .lease_timing = kTiming,
                                       .webhooks = kServing});
  app.expose_metrics(rw::MetricsOptions{.port = 8383,
                                        .bind_address = "0",
                                        .serve = true,
                                        .secure = true,
                                        .cert_path = "folder",
                                        .service = true,
                                        .service_ports = {kPort},
                                        .service_labels = {},
                                        .adopt_service = true,
                                        .service_monitor = true,
                                        .service_monitor_labels = {},
                                        .service_monitor_ca_secret = "ca",
                                        .edit_service = [](Object&) {},
                                        .edit_service_monitor = [](Object&) {}});
  app.track_rollouts(rw::RolloutOptions{.label_selector = "a",
                                        .root_kind = "Shop",
                                        .limits = kLimits,
                                        .on_change = hear,
                                        .events = true,
                                        .custom_kinds = {kFleets}});
  const rw::Watched watched{.kind = kDeployment,
                            .map = [](const Object&, const rw::Cache&) { return vector{kWeb}; },
                            .label_selector = "a",
                            .namespaces = {"shop"},
                            .metadata_only = true,
                            .generation_only = true};
  const rw::Index index{
      .name = "by", .values = [](const Object&) { return Texts(); }, .kind = kDeployment};
  const rw::Finalizer finalizer{
      .name = "example.com/hold",
      .clean_up = [](const Object&, rw::Context&) { return rw::CleanUp::done(); }};
  app.reconcile(kFleets.kind, rw::Reconciler(reconcile),
                rw::ControllerOptions{.owns = {kDeployment},
                                      .watches = {watched},
                                      .indexes = {index},
                                      .finalizer = finalizer,
                                      .label_selector = "a",
                                      .generation_only = true,
                                      .workers = 2,
                                      .name = "fleets",
                                      .first_retry = 1s,
                                      .longest_retry = 1min});
  app.validate(kDeployment, kValidator, kWebhook);
  app.mutate(kDeployment, kMutator, kWebhook);
  app.guard_rollouts(kGuard);
  app.add_health_check("alive", [] { return true; });
  app.add_readiness_check("ready", [] { return true; });
  are<rw::Flags*>({&app.flags()});
  are<bool>({app.parse_flags(argc, argv, "about")});
  are<rw::Client>({app.client()});
  are<prometheus::Registry*>({&app.registry()});
  are<metrics::CollectablePtr>({app.collectable()});
  app.run(rw::stop_on_signals());

  rw::Operator plain;
  plain.expose_metrics();
  plain.track_rollouts();
  plain.reconcile(kDeployment, reconcile);
  plain.validate(kDeployment, kValidator);
  plain.mutate(kDeployment, kMutator);
  plain.guard_rollouts();
}

void local_cluster() {
  testing::Cluster cluster(testing::ClusterOptions{
      .controllers = true, .nodes = 1, .pod_events = false, .api_server_flags = {}});
  const testing::Rule rule{
      .groups = {""}, .resources = {"pods"}, .verbs = {"get"}, .names = {"web"}};
  const testing::Rights rights{.rules = {rule}, .cluster_rules = {rule}, .ns = "shop"};
  const testing::Account account = cluster.service_account(kWeb, rights);
  are<testing::Account>({cluster.service_account(kWeb), cluster.certificate_user("ann"),
                         cluster.certificate_user("ann", rights)});
  cluster.grant(account, rights);
  cluster.revoke_all(account);
  are<string>({account.user(), account.ns(), account.token(), account.certificate_file(),
               account.key_file(), account.kubeconfig(), cluster.kubeconfig(), cluster.token(),
               cluster.server(), cluster.ca_file(), cluster.create_namespace(),
               cluster.create_namespace("a"), cluster.pod_address(kWeb), cluster.pod_log(kWeb),
               cluster.pod_log(kWeb, "main"), testing::find_tool("etcd")});
  are<testing::RunResult>({cluster.kubectl({"version"}), cluster.kubectl({"apply"}, "text"),
                           testing::promtool({"check"}), testing::promtool({"check"}, "text"),
                           testing::run({"true"})});
  are<Object>({cluster.apply("text").at(0), cluster.apply("text", "shop").at(0),
               cluster.apply_object({}), cluster.apply_object({}, "shop")});
  are<optional<int>>({cluster.pod_pid(kWeb), cluster.pod_pid(kWeb, "main"),
                      testing::Process({"true"}).wait(), testing::Process({"true"}).terminate()});
  cluster.release(kWeb);
  cluster.backdate(kWeb, 1min);
  cluster.kill_api_server();
  cluster.stop_api_server();
  cluster.start_api_server();
  cluster.freeze_api_server();
  cluster.thaw_api_server();
  cluster.compact_etcd();
  cluster.freeze_etcd();
  cluster.thaw_etcd();
  cluster.back_up_etcd();
  cluster.restore_etcd();

  const testing::Prometheus prometheus(cluster, testing::PrometheusOptions{.ns = "shop",
                                                                           .port_name = "https",
                                                                           .honor_labels = true,
                                                                           .rule_files = {"file"},
                                                                           .interval = 1s,
                                                                           .job = {}});
  are<string>({prometheus.url(), testing::Prometheus(cluster).url(), testing::Cluster().server()});
  are<vector<testing::Sample>>({prometheus.query("up")});
  are<optional<double>>({prometheus.value("up")});
  for (const auto use : {requests, watching, keeping, tracking, serving, electing}) {
    use(cluster.client());
    use(account.client());
  }
}

}  // namespace

int main(int argc, char** argv) {
  for (const auto part : {host, json, values, logging, owners, verdicts, reviews, flags, scraping})
    part();
  static const volatile bool has_cluster = false;  // so that the linker must find it all
  if (has_cluster) {
    local_cluster();
    operating(argc, argv);
  }
  return failures == 0 ? 0 : 1;
}
