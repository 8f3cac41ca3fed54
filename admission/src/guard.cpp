#include "rootward/admission/guard.hpp"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "guard_rules.hpp"
#include "hook.hpp"
#include "rootward/kube/detail/raw_json.hpp"
#include "rootward/kube/detail/strings.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::admission {
namespace detail {
namespace {

using rollout::detail::Neighbour;
using rollout::detail::Neighbourhood;
using rollout::detail::Uid;
using rootward::detail::concat;
using rootward::detail::raw_member;
using Clock = std::chrono::steady_clock;

// What a review says, before the caches are asked.
struct Proposal {
  Uid uid{};
  Edit edit{};
  // A Scale tells nothing of these.
  std::optional<Workload> before{};
  std::optional<Workload> after{};
  std::string override_reason{};
};

std::string override_in(std::string_view object) {
  const std::string_view annotations = raw_member(raw_member(object, "metadata"), "annotations");
  return std::string(
      rootward::detail::trimmed(rootward::detail::string_member(annotations, kGuardOverride)));
}

Proposal read_update(const Request& request) {
  const std::string_view before = RequestAccess::old_object_text(request);
  const std::string_view after = RequestAccess::object_text(request);
  Proposal proposal{.before = rollout::detail::project_workload(Item(request.kind(), before)),
                    .after = rollout::detail::project_workload(Item(request.kind(), after)),
                    .override_reason = override_in(after)};
  proposal.uid = proposal.before->uid;
  proposal.edit = compare(*proposal.before, *proposal.after);
  proposal.edit.overrides =
      !proposal.override_reason.empty() && proposal.override_reason != override_in(before);
  return proposal;
}

Proposal read_scale(const Request& request) {
  // Zero is left out.
  const auto replicas = [](const Object& scale) { return scale["spec"]["replicas"].int_or(0); };
  return {.uid = Uid::of(request.old_object().uid()),
          .edit = {.scales_down = replicas(request.object()) < replicas(request.old_object())}};
}

// Rollouts that were admitted, and that the tracker has yet to show.
class Reservations {
 public:
  explicit Reservations(Duration length) : length_(length) {}

  void add(const Proposal& proposal, Clock::time_point now) {
    if (now >= next_sweep_) {
      std::erase_if(held_, [&](const auto& entry) { return entry.second.until <= now; });
      next_sweep_ = now + length_;
    }
    held_[proposal.uid] = {proposal.before->generation + 1, aim_of(proposal), now + length_};
  }

  bool holds(const rollout::Rollout& rollout, Clock::time_point now) const {
    const auto found = held_.find(rollout::detail::uid_of(rollout));
    return found != held_.end() && now < found->second.until &&
           rollout.generation() < found->second.generation;
  }

  // The API server asks again when its write meets a conflict, and so does a client.
  bool repeats(const Proposal& proposal) const {
    const auto found = held_.find(proposal.uid);
    return found != held_.end() && proposal.after && found->second.aim == aim_of(proposal);
  }

 private:
  using Aim = std::pair<std::uint64_t, int>;
  struct Reservation {
    std::int64_t generation = 0;
    Aim aim{};
    Clock::time_point until{};
  };

  static Aim aim_of(const Proposal& proposal) {
    return {proposal.after->template_digest, proposal.after->partition};
  }

  Duration length_;
  Clock::time_point next_sweep_{};
  std::unordered_map<Uid, Reservation, rollout::detail::UidHash> held_;
};

struct Ruling {
  Rule rule = Rule::Harmless;
  std::string mode{};  // the label's value
  std::optional<Obstacle> obstacle{};
  std::string_view blindness{};

  bool denied() const { return obstacle && mode == "deny"; }
};

bool is_mode(std::string_view label) {
  return label == "warn" || label == "deny";
}

std::string_view blindness_of(const Neighbourhood& around) {
  using Cache = Neighbourhood::Cache;
  if (around.cache == Cache::Cold) return "its caches are still cold";
  if (around.cache == Cache::Stale) return "its caches are stale, or it may not read all it needs";
  return around.self ? "" : "it has not seen this workload yet";
}

class Guard {
 public:
  Guard(rollout::Tracker tracker, GuardOptions options)
      : tracker_(std::move(tracker)),
        options_(std::move(options)),
        reservations_(options_.reservation) {}

  Decision review(const Request& request) {
    if (request.operation() != Operation::Update) return Decision::allow();
    const bool scale = request.subresource() == "scale";
    Proposal proposal = scale ? read_scale(request) : read_update(request);
    proposal.edit.by_controller = is_kubernetes_controller(request.user().name());

    // The new label counts, so that changing it is a way out.
    Ruling ruling{.rule = decide(proposal.edit, {})};
    if (!scale) {
      const auto label = proposal.after->labels.find(kGuardLabel);
      if (!label) return Decision::allow();
      if (!is_mode(*label)) {
        return Decision::allow().with_warning(concat(kGuardPrefix, kGuardLabel, " is \"", *label,
                                                     "\", which guards nothing. Use warn or deny"));
      }
      ruling.mode = *label;
    }
    const bool may_object = ruling.rule == Rule::Clear || ruling.rule == Rule::Override;
    if (may_object && !consult(request, proposal, ruling)) return Decision::allow();
    if (options_.on_decision && (may_object || !scale)) {
      options_.on_decision(to_string(ruling.rule), ruling.denied()   ? "deny"
                                                   : ruling.obstacle ? "warn"
                                                                     : "allow");
    }
    return answer(request, proposal, ruling);
  }

 private:
  // Looks and reserves as one step. False if the workload turns out not to be guarded.
  bool consult(const Request& request, Proposal& proposal, Ruling& ruling) {
    const std::lock_guard lock(mutex_);
    const Clock::time_point now = Clock::now();
    Neighbourhood around =
        rollout::detail::neighbourhood(tracker_, proposal.uid, request.key().ns, kGuardLabel);
    ruling.blindness = blindness_of(around);
    Edit& edit = proposal.edit;
    if (proposal.after) {
      edit.reverts =
          edit.alters_template && std::count(around.templates.begin(), around.templates.end(),
                                             proposal.after->template_digest) != 0;
    } else {
      // What caches that are current lack is unlabelled, or a Deployment's ReplicaSet.
      if (around.cached ? !is_mode(around.label) : around.cache == Neighbourhood::Cache::Current) {
        return false;
      }
      ruling.mode = around.label;
      edit.to_owned_replica_set =
          around.controlled && RequestAccess::resource(request) == "replicasets";
    }

    Situation situation{.known = ruling.blindness.empty()};
    std::optional<Obstacle> sibling;
    if (situation.known) {
      situation.own = own_standing(*around.self, proposal, now);
      sibling = busiest(around.siblings, now);
      situation.sibling_busy = sibling.has_value();
    }
    ruling.rule = decide(edit, situation);
    if (ruling.rule == Rule::Sibling) ruling.obstacle = std::move(sibling);
    if (ruling.rule == Rule::Rolling) {
      ruling.obstacle = {.rollout = around.self->rollout, .starting = around.self->starting};
    }
    if (edit.starts_rollout && !ruling.denied() && !request.dry_run() &&
        rollout::detail::follows_template(*proposal.after)) {
      reservations_.add(proposal, now);
    }
    return true;
  }

  Standing own_standing(Neighbour& self, const Proposal& proposal, Clock::time_point now) const {
    // The review's old object may be newer than the cache.
    if (proposal.before && rollout::detail::is_starting(*proposal.before, self.rollout)) {
      self.starting = true;
    }
    // A fix that was never stored must not stand in the way of the next.
    if (standing_of(self) == Standing::Settled && reservations_.holds(self.rollout, now) &&
        !reservations_.repeats(proposal)) {
      self.starting = true;
    }
    return standing_of(self);
  }

  // A broken one before a rolling one, since waiting will not mend it.
  std::optional<Obstacle> busiest(std::vector<Neighbour>& siblings, Clock::time_point now) const {
    const Neighbour* worst = nullptr;
    int busy = 0;
    for (Neighbour& sibling : siblings) {
      // A reserved change may be the one that adds the label.
      if (!is_mode(sibling.label) || standing_of(sibling) == Standing::Settled) {
        sibling.starting = reservations_.holds(sibling.rollout, now);
        if (!sibling.starting) continue;
      }
      ++busy;
      if (worst == nullptr || standing_of(sibling) > standing_of(*worst)) worst = &sibling;
    }
    if (worst == nullptr) return {};
    return Obstacle{worst->rollout, true, worst->starting, busy - 1};
  }

  static Decision answer(const Request& request, const Proposal& proposal, const Ruling& ruling) {
    Decision decision = Decision::allow();
    if (ruling.obstacle) {
      std::string text = objection(*ruling.obstacle, !proposal.after, ruling.denied());
      if (ruling.denied()) return Decision::deny(std::move(text));
      decision = decision.with_warning(std::move(text));
    } else if (ruling.rule == Rule::Blind) {
      decision = decision.with_warning(
          concat(kGuardPrefix, "the change is allowed unchecked, because ", ruling.blindness));
    } else if (ruling.rule == Rule::Controller || ruling.rule == Rule::OwnedReplicaSet) {
      return decision;
    }

    const Edit& edit = proposal.edit;
    if (edit.overrides) {
      const std::string reason = truncated(proposal.override_reason, 1000);
      decision = decision.with_audit_annotation("override", reason);
      if (!request.dry_run()) {
        log::info(
            "the rollout guard was overridden",
            {{"kind", request.kind().name()}, {"user", request.user().name()}, {"why", reason}});
      }
    }
    if (edit.alters_template || edit.starts_rollout) {
      if (const std::string why = why_held(*proposal.after); !why.empty()) {
        decision = decision.with_warning(concat(kGuardPrefix, "this change to ",
                                                request.kind().name(), ' ', request.key().text(),
                                                " will not roll out by itself: ", why));
      }
    }
    return decision;
  }

  const rollout::Tracker tracker_;
  const GuardOptions options_;
  std::mutex mutex_;
  Reservations reservations_;
};

}  // namespace
}  // namespace detail

std::vector<Webhook> rollout_guard(const rollout::Tracker& tracker, GuardOptions options) {
  if (!rollout::detail::is_for_guard(tracker)) {
    throw Error(ErrorCode::BadInput, "the guard needs a tracker with TrackerOptions::for_guard");
  }
  if (options.reservation < Duration::zero() || options.reservation > std::chrono::hours(1)) {
    throw Error(ErrorCode::BadInput, "the guard's reservation must be from zero to an hour");
  }
  const auto guard = std::make_shared<detail::Guard>(tracker, std::move(options));
  detail::Hook scale{
      .kind = {"apps/v1", "Deployment"},
      .resources = {"deployments", "replicasets", "statefulsets"},
      .name = "guard-scale",
      .path = "/guard-scale",
      // While we hang, each change waits for the whole timeout.
      .options = {.operations = {Operation::Update},
                  .fail_open = true,
                  .timeout = std::chrono::seconds(3),
                  .workers = 2},
      .validator = [guard](const Request& request) { return guard->review(request); }};

  detail::Hook workloads = scale;
  workloads.resources.emplace_back("daemonsets");
  workloads.name = "guard";
  workloads.path = "/guard";
  workloads.options.object_selector = {
      {"matchExpressions", Json::array({{{"key", kGuardLabel}, {"operator", "Exists"}}})}};
  scale.options.subresource = "scale";  // its object has no labels to select by
  return {workloads.webhook(), scale.webhook()};
}

bool is_guard_denial(const Error& error) {
  return error.code() == ErrorCode::Denied &&
         rootward::detail::contains(
             error.what(), rootward::detail::concat("denied the request: ", detail::kGuardPrefix));
}

}  // namespace rootward::admission
