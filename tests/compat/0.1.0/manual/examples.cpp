#include <rootward/rootward.hpp>
namespace rw = rootward;
using namespace std::chrono_literals;
#include <iostream>
#include <rootward/rootward.hpp>
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wreturn-type"
namespace docs_admission_md_1 {

namespace rw = rootward;
using rw::admission::Decision;

rw::Next reconcile(const rw::Object& greeting, rw::Context& context) {
  context.apply_owned({
      {"apiVersion", "v1"},
      {"kind", "ConfigMap"},
      {"metadata", {{"name", greeting.name()}}},
      {"data", {{"text", greeting["spec"]["text"].string_or("hello")}}},
  });
  context.apply_status({{"observedGeneration", greeting.generation()}});
  return rw::Next::on_change();
}

Decision set_defaults(rw::Object& greeting, const rw::admission::Request&) {
  if (!greeting["spec"].contains("text")) greeting.set({"spec", "text"}, "hello");
  return Decision::allow();
}

Decision check(const rw::admission::Request& request) {
  const auto text = request.object()["spec"]["text"].string_or("");
  return text.size() <= 80 ? Decision::allow() : Decision::deny("spec.text is over 80 bytes");
}

int main() try {
  rw::Operator app({.name = "greeter"});
  app.expose_metrics({.port = 8383});
  app.track_rollouts();

  const rw::Kind greetings("samples.example.com/v1", "Greeting");
  app.reconcile(greetings, reconcile, {.owns = {rw::Kind("v1", "ConfigMap")}});
  app.mutate(greetings, set_defaults);
  app.validate(greetings, check);
  app.run(rw::stop_on_signals());
} catch (const rw::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
}
#pragma GCC diagnostic pop
#include <iostream>
#include <rootward/rootward.hpp>
#pragma GCC diagnostic push
namespace docs_events_md_1 {

namespace rollout = rootward::rollout;

// A workload kind of your own gets the same gauges and Events.
rollout::Assessment assess_fleet(const rootward::Object& fleet) {
  const int wanted = static_cast<int>(fleet["spec"]["size"].int_or(0));
  const int ready = static_cast<int>(fleet["status"]["ready"].int_or(0));
  return {.reason = ready == wanted ? rollout::Reason::RolledOut : rollout::Reason::Updating,
          .replicas = {.desired = wanted, .updated = wanted, .ready = ready, .available = ready},
          .revision = fleet["status"]["revision"].int_or(0)};
}

void follow(const rootward::Client& client, const rootward::Object& owner) {
  const rollout::CustomKind fleets{{"example.com/v1", "Fleet"}, assess_fleet};
  const rollout::Tracker tracker(client, {.namespaces = {owner.ns()}, .custom_kinds = {fleets}});
  const rollout::Reporter reporter(client, tracker);

  const auto subscription = tracker.subscribe([](const rollout::Change& change) {
    for (const rollout::Finding& finding : rollout::findings(change.rollout().verdict())) {
      std::cout << rootward::printable(finding.summary() + ". " + finding.advice()) << '\n';
    }
  });

  // The combined verdict of all that an object owns, as a status condition.
  std::cout << rollout::Summary(tracker.owned_by(owner.uid())).condition("Ready", owner) << '\n';
}
}
#pragma GCC diagnostic pop
#pragma GCC diagnostic push
namespace docs_sdk_md_1 {
void edit(const rw::Object& deployment) {
  const std::int64_t replicas = deployment["spec"]["replicas"].int_or(1);
  rw::Json patch = {{"spec", {{"replicas", replicas + 1}}}};
  patch.set({"metadata", "finalizers"}, rw::Json::array({"example.com/hold"}));
  rw::log::info(patch.dump());
}
}
#pragma GCC diagnostic pop
#pragma GCC diagnostic push
namespace docs_sdk_md_2 {
void tidy(const rw::Client& client) {
  const rw::Kind jobs("batch/v1", "Job");
  const auto remove_if_done = [&](const rw::Object& job) {
    if (job.condition("Complete")["status"] == "True") client.remove(jobs, job.key());
  };
  client.list(jobs, remove_if_done, {.ns = "shop", .label_selector = "nightly"});
}
}
#pragma GCC diagnostic pop
#pragma GCC diagnostic push
namespace docs_sdk_md_3 {
rw::Store<std::string> pod_nodes(const rw::Client& client) {
  const auto node_of = [](const rw::Object& pod) { return pod["spec"]["nodeName"].string_or(""); };
  return {client, {"v1", "Pod"}, node_of, {.ns = "shop"}};  // get, for_each, size, status
}

rw::Watch log_deletions(const rw::Client& client) {
  const auto note = [](const rw::Item& item) { rw::log::info("gone: " + item.key().text()); };
  return {client, {"v1", "Service"}, {.erase = note}, {.metadata_only = true}};
}
}
#pragma GCC diagnostic pop
#pragma GCC diagnostic push
namespace docs_sdk_md_4 {
void to_my_logger(const std::string& message, const std::string& fields);  // yours

void log_things() {
  rw::log::set_sink([](const rw::log::Record& each) { to_my_logger(each.message, each.fields.dump()); });
  const rw::log::Scope scope(rw::Json{{"bucket", "photos"}});  // for this thread, while it lives
  rw::log::warning("nearly full", {{"percent", 93}});
}
}
#pragma GCC diagnostic pop
#include <prometheus/counter.h>
#include <prometheus/registry.h>
#pragma GCC diagnostic push
namespace docs_sdk_md_5 {

prometheus::Counter& backups_made(rw::Operator& app) {
  return prometheus::BuildCounter().Name("backups_total").Register(app.registry()).Add({});
}
}
#pragma GCC diagnostic pop
#pragma GCC diagnostic push
namespace docs_sdk_md_6 {
rw::Next reconcile(const rw::Object& backup, rw::Context& context) {
  const rw::Key source{backup.ns(), backup["spec"]["claim"].as_string()};
  const bool found = context.client().get({"v1", "PersistentVolumeClaim"}, source).has_value();
  if (!found) context.event(rw::EventType::Warning, "NoSource", "there is no " + source.name);
  const rw::Json ready = context.condition("Ready", found, found ? "Found" : "NoSource");
  context.apply_status({{"conditions", rw::Json::array({ready})}});
  return found ? rw::Next::on_change() : rw::Next::after(1min);
}
}
#pragma GCC diagnostic pop
#pragma GCC diagnostic push
namespace docs_sdk_md_7 {
rw::Next make_it_so(const rw::Object& backup, rw::Context& context);  // yours

rw::Next reconcile(const rw::Object& backup, rw::Context& context) try {
  return make_it_so(backup, context);
} catch (const rw::Error& error) {
  const rw::Json failed = context.condition("Ready", false, "ReconcileFailed", error.what());
  context.apply_status({{"conditions", rw::Json::array({failed})}});
  throw;  // to be tried again
}
}
#pragma GCC diagnostic pop
#pragma GCC diagnostic push
namespace docs_sdk_md_8 {
void do_the_work(const rw::Client& client);  // yours; ends when the client's token fires

void lead(const rw::Client& client, const std::stop_token& stop) {
  const rw::Election election(client.with_stop(stop), {"shop", "indexer"});
  while (const auto term = election.await_term(stop)) do_the_work(client.with_stop(*term));
}
}
#pragma GCC diagnostic pop
#pragma GCC diagnostic push
namespace docs_sdk_md_9 {
bool read_flags(rw::Operator& app, int argc, char** argv, std::string& region, rw::Duration& ttl) {
  app.flags().add("region", region, "Where buckets go", {.letter = 'r'});
  app.flags().add("ttl", ttl, "How long they last");  // also bool, int and repeated strings
  return app.parse_flags(argc, argv);                 // false after --help
}
}
#pragma GCC diagnostic pop
#include <rootward/testing/cluster.hpp>
#pragma GCC diagnostic push
namespace docs_testing_md_1 {

bool makes_a_pod(const std::string& yaml) {
  const rootward::testing::Cluster cluster;
  const auto ns = cluster.create_namespace();
  cluster.apply(yaml, ns);
  const auto reader = cluster.service_account({ns, "reader"}, {.rules = {{{""}, {"pods"}, {"get"}}}});
  return reader.client().get({"v1", "Pod"}, {ns, "web"}).has_value();
}
}
#pragma GCC diagnostic pop
#include <iostream>
#include <rootward/rootward.hpp>
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wreturn-type"
namespace docs_tutorial_md_1 {

namespace rw = rootward;

rw::Next reconcile(const rw::Object& site, rw::Context& context) {
  const rw::Json labels = {{"example.com/website", site.name()}};
  const rw::Json container = {{"name", "web"}, {"image", site["spec"]["image"]}};
  context.apply_owned({  // fills in the namespace and the owner reference
      {"apiVersion", "apps/v1"},
      {"kind", "Deployment"},
      {"metadata", {{"name", site.name()}}},
      {"spec", {{"selector", {{"matchLabels", labels}}},
                {"template", {{"metadata", {{"labels", labels}}},
                              {"spec", {{"containers", rw::Json::array({container})}}}}}}},
  });
  const rw::Json ready = context.rollouts().condition("Ready", site);
  context.apply_status({{"conditions", rw::Json::array({ready})}});
  return rw::Next::on_change();
}

int main(int argc, char** argv) try {
  rw::Operator app({.name = "websites"});
  if (!app.parse_flags(argc, argv)) return 0;
  app.expose_metrics();  // /metrics, and a Service owned by our root owner
  app.track_rollouts();  // verdicts, gauges and Events
  app.reconcile({"example.com/v1", "Website"}, reconcile, {.owns = {{"apps/v1", "Deployment"}}});
  app.run(rw::stop_on_signals());
} catch (const rw::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
}
#pragma GCC diagnostic pop
#pragma GCC diagnostic push
namespace docs_tutorial_md_2 {
void keep_pages(const rw::Object& site, rw::Context& context) {
  for (const auto& [page, text] : site["spec"]["pages"].members()) {
    context.apply_owned({{"apiVersion", "v1"},
                         {"kind", "ConfigMap"},
                         {"metadata", {{"name", site.name() + "-" + page}}},
                         {"data", {{"index.html", text}}}});
  }
  context.prune();
}
}
#pragma GCC diagnostic pop
#pragma GCC diagnostic push
namespace docs_tutorial_md_3 {
void add_controller(rw::Operator& app, const rw::Reconciler& reconcile) {
  const auto secret_of = [](const rw::Object& site) {
    return std::vector{site["spec"]["tlsSecret"].string_or("")};
  };
  const auto users_of = [](const rw::Object& secret, const rw::Cache& cache) {
    return cache.find("secret", secret.name(), secret.ns());
  };
  app.reconcile({"example.com/v1", "Website"}, reconcile,
                {.watches = {{.kind = {"v1", "Secret"}, .map = users_of, .metadata_only = true}},
                 .indexes = {{"secret", secret_of}}});
}
}
#pragma GCC diagnostic pop
#pragma GCC diagnostic push
namespace docs_tutorial_md_4 {
bool remove_dns_record(const std::string& name);  // yours

void add_controller(rw::Operator& app, const rw::Reconciler& reconcile) {
  const auto clean_up = [](const rw::Object& site, rw::Context&) {
    if (remove_dns_record(site.name())) return rw::CleanUp::done();
    return rw::CleanUp::again_after(std::chrono::seconds(10));
  };
  app.reconcile({"example.com/v1", "Website"}, reconcile,
                {.finalizer = {"example.com/dns", clean_up}});
}
}
#pragma GCC diagnostic pop
#include <rootward/testing/cluster.hpp>
#include <rootward/testing/host.hpp>
#pragma GCC diagnostic push
namespace docs_tutorial_md_5 {

bool becomes_ready(const std::string& program, const std::string& crd, const std::string& blog) {
  const rw::testing::Cluster cluster;
  cluster.apply(crd);
  const rw::testing::Process running({program, "--kubeconfig=" + cluster.kubeconfig()});
  const rw::Object site = cluster.apply(blog).front();
  return rw::testing::wait_until([&] {
    return cluster.client().get(site.kind(), site.key())->condition("Ready")["status"] == "True";
  });
}
}
#pragma GCC diagnostic pop
#include <iostream>
#include <rootward/rollout/snapshot.hpp>
#pragma GCC diagnostic push
namespace docs_verdicts_md_1 {

namespace rollout = rootward::rollout;

// From objects that you already hold.
rollout::Verdict judge(const rootward::Object& deployment,
                       const std::vector<rootward::Object>& replica_sets_and_pods, rootward::Time now) {
  return rollout::assess(deployment, replica_sets_and_pods, now);
}

// From a cluster, with one list of each kind.
void print_phases(const rootward::Client& client, rootward::Time now) {
  const auto snapshot = rollout::Snapshot::take(client, {.ns = "shop"});
  for (const auto& workload : snapshot.workloads()) {
    std::cout << to_string(snapshot.assess(workload.kind(), workload.key(), now).phase()) << '\n';
  }
}
}
#pragma GCC diagnostic pop
