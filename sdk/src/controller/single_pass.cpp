#include "single_pass.hpp"

#include <prometheus/registry.h>

#include "rootward/base/backoff.hpp"
#include "rootward/kube/log.hpp"

namespace rootward::detail {

SinglePass::SinglePass(std::vector<ControllerSpec> specs, Client client,
                       const std::vector<std::string>& namespaces)
    : client_(std::move(client)),
      controllers_(std::make_shared<ControllerSet>(std::move(specs), client_, namespaces,
                                                   std::make_shared<prometheus::Registry>(),
                                                   Filling::ByLists)) {
  set_write_hooks(client_,
                  std::shared_ptr<const WriteHooks>(controllers_, &controllers_->write_hooks()));
}

std::optional<Duration> SinglePass::reconcile(Controller& controller, const Key& key,
                                              const PassHooks& hooks,
                                              const rollout::Tracker* tracker) const {
  Json fields = {{"controller", controller.spec().options.name}};
  if (!key.ns.empty()) fields.set("namespace", key.ns);
  const log::Scope scope(fields.set("name", key.name));
  return controller.reconcile_now(
      {.client = client_.with_field_manager(controller.spec().options.field_manager),
       .tracker = tracker,
       .pass = &hooks},
      key);
}

rollout::Tracker ready_tracker(const Client& client, const Settings& settings,
                               const std::vector<std::string>& namespaces) {
  const RolloutOptions& wanted = settings.rollouts;
  rollout::Tracker tracker(client, {.namespaces = namespaces,
                                    .label_selector = wanted.label_selector,
                                    .root_kind = wanted.root_kind,
                                    .stop_at_kind = settings.general.stop_at_kind,
                                    .limits = wanted.limits,
                                    .custom_kinds = wanted.custom_kinds});
  const Instant deadline = Instant::clock::now() + std::chrono::minutes(5);
  while (!tracker.ready()) {
    if (!sleep_for(Duration(10), client.stop_token())) {
      throw Error(ErrorCode::Stopped, "interrupted");
    }
    if (Instant::clock::now() > deadline) {
      throw Error(ErrorCode::Timeout, "cannot list the workloads within 5m. The log has the cause");
    }
  }
  return tracker;
}

}  // namespace rootward::detail
