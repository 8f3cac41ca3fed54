// Judging an owner together with the workloads beneath it.
#include <fmt/core.h>
#include <algorithm>

#include "causes/reason_table.hpp"
#include "model/private_access.hpp"
#include "rootward/base/wording.hpp"
#include "rootward/rollout/release.hpp"

namespace rootward::rollout {
namespace detail {
namespace {

bool is_gravest(const Verdict& a, const Verdict& b) {
  return std::tuple(severity_of(a.phase()), a.kind().name(), a.key()) <
         std::tuple(severity_of(b.phase()), b.kind().name(), b.key());
}

bool is_stuck(Phase phase) {
  return phase == Phase::Failed || phase == Phase::TimedOut;
}

// The owner's verdict follows the workload's, whose own diagnosis has the rest.
Judgement following(const Judgement& own, const Verdict& workload) {
  Judgement judgement{.phase = workload.phase(),
                      .reason = workload.reason(),
                      .cause = workload.cause(),
                      .expiry = judgement_of(workload).expiry,
                      .replicas = own.replicas,
                      .progress = own.progress,
                      .because = fmt::format("{}/{}", workload.kind().name(), workload.key().name)};
  // A workload that goes is one step of the owner's rollout.
  if (workload.phase() == Phase::Terminating) {
    judgement.phase = Phase::Progressing;
    judgement.reason = Reason::Updating;
  }
  const std::string_view joint = own.silent                     ? ""
                                 : own.phase == Phase::Complete ? ", but "
                                                                : ", because ";
  judgement.message =
      fmt::format("{}{}{} is {}: {}", own.silent ? "" : own.message, joint, judgement.because,
                  workload.phase() == Phase::Failed ? "failing" : to_string(workload.phase()),
                  workload.message());
  // An operator that is built on rootward has already said it.
  if (!own.silent && own.message.ends_with(judgement.because + ": " + workload.message())) {
    judgement.message = own.message;
  }
  return judgement;
}

}  // namespace

Judgement with_workloads(Judgement own, std::span<const Verdict> beneath) {
  const bool skipped = own.skipped;
  if (!own.alone.empty()) own = Judgement(own.alone.front());
  own.skipped = skipped;
  // While its controller is behind, the workloads are about to change.
  const bool behind = own.reason == Reason::NotObserved && !own.silent;
  if (beneath.empty() || behind || own.phase == Phase::Terminating || own.phase == Phase::Paused) {
    return own;
  }
  const Verdict& gravest = *std::ranges::min_element(beneath, is_gravest);
  Judgement judgement;
  if (gravest.phase() == Phase::Complete) {
    if (!own.silent) return own;
    judgement = {
        .phase = Phase::Complete,
        .reason = Reason::RolledOut,
        .message = fmt::format("all is complete beneath it: {}",
                               rootward::detail::count_of(std::ssize(beneath), "workload"))};
  } else if (is_stuck(own.phase) && !is_stuck(gravest.phase())) {
    // Some controllers say "failed" of all that is not ready yet.
    if (gravest.phase() != Phase::Progressing || !own.retried) return own;
    judgement = following(own, gravest);
  } else {
    judgement = following(own, gravest);
  }
  judgement.silent = own.silent;
  judgement.pod_fault = own.pod_fault;
  judgement.skipped = own.skipped;
  judgement.valid_until = own.valid_until;
  judgement.alone.push_back(std::move(own));
  return judgement;
}

}  // namespace detail

Verdict with_workloads(const Verdict& owner, std::span<const Verdict> beneath) {
  return detail::Access::verdict(owner.kind(), owner.key(), owner.revision(),
                                 detail::with_workloads(detail::judgement_of(owner), beneath));
}

bool is_unrelated_run(const Verdict& run, std::span<const OwnerReference> owners,
                      std::optional<Time> latest_rollout) {
  if (!owners.empty() && owners.front().kind.same_as({"batch/v1", "CronJob"})) return true;
  return run.ended() && run.ended() < latest_rollout;
}

}  // namespace rootward::rollout
