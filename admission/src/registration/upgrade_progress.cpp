#include "upgrade_progress.hpp"

#include "rootward/base/strings.hpp"
#include "rootward/kube/watch.hpp"

namespace rootward::admission::detail {
namespace {

constexpr const char* kRevisionLabel = "controller-revision-hash";

bool is_apps(const ownerref::Link& link, std::string_view kind) {
  return link.verified() && link.kind().same_as({"apps/v1", kind});
}

std::int64_t revision_number(const Object& object) {
  const std::string text = object.annotation("deployment.kubernetes.io/revision").value_or("");
  return rootward::detail::parse_number<std::int64_t>(text).value_or(0);
}

bool has_old_pods(const Object& workload, std::string_view all, std::string_view updated) {
  const Json& status = workload["status"];
  return status["observedGeneration"].int_or(0) < workload.generation() ||
         status[updated].int_or(0) < status[all].int_or(0);
}

}  // namespace

void Upgrade::begin(std::optional<ownerref::Chain> chain) {
  chain_ = std::move(chain);
  state_.reset();
  if (has_just_settled()) settles_at_.reset();
}

std::optional<Object> Upgrade::get(const Kind& kind, const std::string& name) const try {
  return client_.get(kind, {chain_->start().ns(), name});
} catch (const Error& error) {
  if (!is_refusal(error) && error.code() != ErrorCode::BadInput) throw;
  return {};
}

Upgrade::State Upgrade::read() const {
  if (!chain_ || chain_->links().size() < 2) return {};
  const auto& links = chain_->links();
  const bool deployed =
      links.size() > 2 && is_apps(links[1], "ReplicaSet") && is_apps(links[2], "Deployment");
  const bool stateful = is_apps(links[1], "StatefulSet");
  if (!deployed && !stateful && !is_apps(links[1], "DaemonSet")) return {};
  const auto owner = get(links[1].kind(), links[1].name());
  if (!owner) return {};

  if (deployed) {
    const auto deployment = get(links[2].kind(), links[2].name());
    if (!deployment) return {};
    // A rollback gives the old ReplicaSet the highest number.
    return {revision_number(*owner) >= revision_number(*deployment),
            has_old_pods(*deployment, "replicas", "updatedReplicas")};
  }
  Labels ours = links[0].labels();
  if (stateful) {
    return {(*owner)["status"]["updateRevision"] == ours[kRevisionLabel],
            has_old_pods(*owner, "replicas", "updatedReplicas")};
  }
  return {owner->annotation("deprecated.daemonset.template.generation") ==
              ours["pod-template-generation"],
          has_old_pods(*owner, "currentNumberScheduled", "updatedNumberScheduled")};
}

const Upgrade::State& Upgrade::state() {
  if (state_) return *state_;
  state_ = read();
  if (state_->mixed) {
    settles_at_.reset();
  } else if (was_mixed_) {
    settles_at_ = Clock::now() + settle_;
  }
  was_mixed_ = state_->mixed;
  return *state_;
}

bool Upgrade::has_other_versions() {
  return state().mixed || settles_at_.has_value();
}

bool Upgrade::is_newer_than(const std::string& pod) {
  if (state().current != true) return false;
  const ownerref::Link& ours = chain_->start();
  const auto theirs = get(ours.kind(), pod);
  if (!theirs) return false;
  Labels labels = ours.labels();
  const bool same_revision = theirs->controller() == ours.controller() &&
                             theirs->label(kRevisionLabel).value_or("") == labels[kRevisionLabel];
  // The Pod of another workload under our name is reported, and not overwritten.
  const auto controller = theirs->controller();
  if (same_revision || !controller) return false;
  if (chain_->contains(controller->uid)) return true;
  const auto set = get(controller->kind, controller->name);
  return set && set->controller() && set->controller() == chain_->links()[1].controller() &&
         controller->kind.same_as({"apps/v1", "ReplicaSet"});
}

std::string Upgrade::port_name(int port) {
  const auto pod = chain_ ? get(chain_->start().kind(), chain_->start().name()) : std::nullopt;
  if (!pod) return {};
  for (const char* list : {"containers", "initContainers"}) {
    for (const Json& container : (*pod)["spec"][list].items()) {
      for (const Json& declared : container["ports"].items()) {
        if (declared["containerPort"] == port) return declared["name"].string_or("");
      }
    }
  }
  return {};
}

}  // namespace rootward::admission::detail
