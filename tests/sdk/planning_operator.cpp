// An operator for the tests of --plan. Each of its flags stands for a change in a new version.
#include <iostream>

#include "rootward/rootward.hpp"

namespace rw = rootward;

namespace {

const rw::Kind kConfig("v1", "ConfigMap");
const rw::Kind kSecret("v1", "Secret");
const rw::Kind kDeployment("apps/v1", "Deployment");

rw::Json object_of(const rw::Kind& kind, const std::string& name) {
  return {
      {"apiVersion", kind.api_version()}, {"kind", kind.name()}, {"metadata", {{"name", name}}}};
}

rw::Json workload(const std::string& name, const std::string& setting, int replicas = 1) {
  const rw::Json labels = {{"app", name}};
  const rw::Json container = {
      {"name", "main"},
      {"image", "rootward.test/healthy"},
      {"env", rw::Json::array({{{"name", "SETTING"}, {"value", setting}}})}};
  return object_of(kDeployment, name)
      .set("spec", {{"replicas", replicas},
                    {"selector", {{"matchLabels", labels}}},
                    {"template",
                     {{"metadata", {{"labels", labels}}},
                      {"spec", {{"containers", rw::Json::array({container})}}}}}});
}

}  // namespace

int main(int argc, char** argv) try {
  rw::Operator app({.name = "planner", .plannable = true});
  bool newer = false;
  bool broken = false;
  app.flags().add("newer", newer, "Behave as the next version");
  app.flags().add("broken", broken, "Make a call that has no dry run");
  if (!app.parse_flags(argc, argv)) return 0;

  const auto reconcile = [&](const rw::Object& widget, rw::Context& context) {
    const auto key = [&](const char* name) { return rw::Key{widget.ns(), name}; };
    const rw::Client& client = context.client();
    const std::string password = newer ? "second-password" : "first-password";
    context.apply_owned(object_of(kSecret, "login").set("stringData", {{"password", password}}));
    context.apply_owned(object_of(kConfig, "settings").set("data", {{"mode", newer ? "b" : "a"}}));
    const std::string digest = rw::config_digest({*context.cache().get(kConfig, key("settings"))});
    context.apply_owned(workload("configured", digest));
    context.apply_owned(workload("leaky", "db://" + password));
    context.apply_owned(workload("scaled", "same", newer ? 2 : 1));
    context.create_owned(object_of(kConfig, newer ? "new" : "old"));
    client.get(kConfig, key(newer ? "new" : "old")).value();
    context.apply_owned(object_of(kConfig, newer ? "far-new" : "far-old")
                            .set({"metadata", "namespace"}, "kube-public"));
    context.prune();
    context.event(rw::EventType::Normal, newer ? "Newer" : "Older", "reconciled");
    context.apply_status({{"version", newer ? 2 : 1}});
    if (newer) {
      std::cerr << "planning: " << context.planning() << app.planning() << " by "
                << to_string(context.triggers().at(0).type) << '\n';
      app.client().remove(kConfig, key("bystander"));
      client.patch(kDeployment, key("other"), {{"spec", {{"replicas", 3}}}},
                   {.subresource = "scale"});
      client.create_subresource({"v1", "Pod"}, key("lone"), "eviction",
                                object_of({"policy/v1", "Eviction"}, "lone"));
    }
    if (broken) client.create_subresource({"v1", "Pod"}, key("absent"), "proxy", {});
    return rw::Next::on_change();
  };
  const auto clean_up = [](const rw::Object&, rw::Context& context) {
    if (!context.planning()) return rw::CleanUp::again_after(std::chrono::hours(1));
    std::cerr << "cleaning up\n";
    return rw::CleanUp::done();
  };
  const rw::Kind widgets("tests.rootward.io/v1", "Widget");
  app.expose_metrics();
  app.track_rollouts({.events = false});
  app.validate(widgets, [](const auto&) { return rw::admission::Decision::allow(); });
  app.reconcile(widgets, reconcile,
                {.owns = {kConfig, kSecret, kDeployment},
                 .watches = {{.kind = kConfig}},
                 .finalizer = {newer ? "tests.rootward.io/new" : "tests.rootward.io/old", clean_up},
                 .children = {{.kind = kConfig, .anywhere = true, .namespaces = {"kube-public"}}},
                 .timeout = std::chrono::minutes(1)});
  app.run(rw::stop_on_signals());
} catch (const rw::Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
