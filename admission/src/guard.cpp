#include "rootward/admission/guard.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <charconv>
#include <mutex>

#include "guard_rules.hpp"
#include "hook.hpp"
#include "overrides.hpp"
#include "reservations.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/raw_json.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::admission {
namespace detail {
namespace {

using rollout::detail::Neighbour;
using rollout::detail::Neighbourhood;
using rollout::detail::Uid;
using rootward::detail::raw_member;
using Clock = std::chrono::steady_clock;

// What a review says, before the caches are asked.
struct Proposal {
  Uid uid{};
  Edit edit{};
  std::optional<Workload> before{};  // for a Scale, it is read only to look for an override
  std::optional<Workload> after{};   // never for a Scale
  OverrideNote old_override{};
  std::string new_override{};

  bool sets_override() const {
    return !new_override.empty() && new_override != old_override.reason;
  }
};

// Labels, owners and conditions can take fifty times their text. The long parts are streamed.
bool is_too_large(std::string_view workload) {
  constexpr std::size_t kMostHeld = std::size_t{64} << 10;
  if (workload.size() <= kMostHeld) return false;
  const std::string_view metadata = raw_member(workload, "metadata");
  return workload.size() > kMostHeld + raw_member(raw_member(workload, "spec"), "template").size() +
                               raw_member(metadata, "annotations").size() +
                               raw_member(metadata, "managedFields").size();
}

Decision unchecked(std::string_view why) {
  return Decision::allow().with_warning(
      fmt::format("{}the change is allowed unchecked, because {}", kGuardPrefix, why));
}

Proposal read_update(const Request& request) {
  const std::string_view before = RequestAccess::old_object_text(request);
  const std::string_view after = RequestAccess::object_text(request);
  Proposal proposal{.before = rollout::detail::project_workload(Item(request.kind(), before)),
                    .after = rollout::detail::project_workload(Item(request.kind(), after)),
                    .old_override = OverrideNote::in(before),
                    .new_override = OverrideNote::reason_in(after)};
  proposal.uid = proposal.before->uid;
  proposal.edit = compare(*proposal.before, *proposal.after);
  return proposal;
}

Proposal read_scale(const Request& request) {
  const auto replicas = [](std::string_view scale) {
    const std::string_view digits = raw_member(raw_member(scale, "spec"), "replicas");
    std::int64_t number = 0;  // zero is left out
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return number;
  };
  const std::string_view before = RequestAccess::old_object_text(request);
  return {
      .uid = Uid::of(rootward::detail::string_member(raw_member(before, "metadata"), "uid")),
      .edit = {.scales_down = replicas(RequestAccess::object_text(request)) < replicas(before)}};
}

struct Ruling {
  Rule rule = Rule::Harmless;
  std::string mode{};  // the label's value
  std::optional<Obstacle> obstacle{};
  std::string_view blindness{};
  std::optional<rollout::Rollout> own{};
  std::string override_reason{};  // of the one that let it through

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
        reservations_(options_.reservation),
        overrides_(options_.override_lifetime) {}

  Decision review(const Request& request) {
    if (request.operation() != Operation::Update) return Decision::allow();
    const bool scale = request.subresource() == "scale";
    if (is_too_large(RequestAccess::old_object_text(request)) ||
        is_too_large(RequestAccess::object_text(request))) {
      return unchecked("the workload is over 64 KiB without its template and annotations");
    }
    Proposal proposal = scale ? read_scale(request) : read_update(request);
    proposal.edit.by_controller = is_kubernetes_controller(request.user().name());

    // The new label counts, so that changing it is a way out.
    Ruling ruling{.rule = decide(proposal.edit, {})};
    if (!scale) {
      const auto label = proposal.after->labels.find(kGuardLabel);
      if (!label) return Decision::allow();
      if (!is_mode(*label)) {
        return Decision::allow().with_warning(
            fmt::format("{}{} is \"{}\", which guards nothing. Use warn or deny", kGuardPrefix,
                        kGuardLabel, *label));
      }
      ruling.mode = *label;
    }
    const bool may_object = ruling.rule == Rule::Clear;
    // Another change matters only for what it does to an override.
    const bool has_override = !proposal.old_override.reason.empty() || proposal.sets_override();
    if ((may_object || has_override) && !consult(request, proposal, ruling)) {
      return Decision::allow();
    }
    if (scale && ruling.obstacle && read_workload(request, proposal, ruling)) {
      ruling = {};
      if (!consult(request, proposal, ruling)) return Decision::allow();
    }
    if (options_.on_decision && (may_object || !scale)) {
      options_.on_decision(to_string(ruling.rule), ruling.denied()   ? "deny"
                                                   : ruling.obstacle ? "warn"
                                                                     : "allow");
    }
    return answer(request, proposal, ruling);
  }

 private:
  // A Scale has no annotations. False if the workload has no override, or cannot be read in time.
  bool read_workload(const Request& request, Proposal& proposal, const Ruling& ruling) const try {
    const Kind& kind = ruling.own->kind();
    const std::string text = rollout::detail::read_workload(tracker_, kind, request.key());
    proposal.old_override = OverrideNote::in(text);
    if (proposal.old_override.reason.empty() || is_too_large(text)) return false;
    proposal.before = rollout::detail::project_workload(Item(kind, text));
    return true;
  } catch (const Error&) {
    return false;
  }

  // Looks and reserves as one step. False if the workload turns out not to be guarded.
  bool consult(const Request& request, Proposal& proposal, Ruling& ruling) {
    const std::lock_guard lock(mutex_);
    const Clock::time_point now = Clock::now();
    rollout::detail::SiblingLabels labels{.guard = kGuardLabel, .group = kGuardGroup};
    if (proposal.after) labels.group_value = proposal.after->labels.find(kGuardGroup).value_or("");
    Neighbourhood around =
        rollout::detail::neighbourhood(tracker_, proposal.uid, request.key().ns, labels);
    if (around.self) ruling.own = around.self->rollout;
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
      situation.own_in_trouble =
          is_in_trouble(*around.self, options_.stalled_after, std::chrono::system_clock::now());
      sibling = busiest(around.siblings, now);
      situation.sibling_busy = sibling.has_value();
    }
    ruling.rule = decide(edit, situation);
    if (ruling.rule == Rule::Sibling) ruling.obstacle = std::move(sibling);
    if (ruling.rule == Rule::Rolling) {
      ruling.obstacle = {.rollout = around.self->rollout, .starting = around.self->starting};
    }
    apply_override(proposal, around.self, request.dry_run(), ruling);
    if (edit.starts_rollout && !ruling.denied() && !request.dry_run() &&
        ruling.rule != Rule::Controller && rollout::detail::follows_template(*proposal.after)) {
      reservations_.add(*proposal.before, *proposal.after, now);
    }
    return true;
  }

  // Lifts an objection if an override allows, and notes what an admitted change does to that.
  void apply_override(const Proposal& proposal, const std::optional<Neighbour>& self, bool dry_run,
                      Ruling& ruling) {
    if (!proposal.before) return;
    const Workload& stored = *proposal.before;
    const Time now = std::chrono::system_clock::now();
    std::optional<Time> rolled;
    if (self) rolled = self->starting ? now : self->rollout.started();
    const bool unused = overrides_.is_unused(stored, proposal.old_override, rolled, now);
    if (ruling.obstacle && (proposal.sets_override() || unused)) {
      ruling.rule = Rule::Override;
      ruling.obstacle.reset();
      ruling.override_reason =
          proposal.sets_override() ? proposal.new_override : proposal.old_override.reason;
    }
    if (dry_run || ruling.denied()) return;
    const Edit& edit = proposal.edit;
    if (proposal.sets_override()) {
      const Workload& meant_for = edit.starts_rollout ? stored : *proposal.after;
      overrides_.note_set(stored, proposal.new_override, meant_for.template_digest, now);
    }
    if (!edit.by_controller && (edit.starts_rollout || edit.scales_down)) {
      overrides_.note_used(stored);
    } else if (proposal.after && proposal.new_override.empty()) {
      overrides_.note_removed(stored);
    }
  }

  Standing own_standing(Neighbour& self, const Proposal& proposal, Clock::time_point now) const {
    // The review's old object may be newer than the cache.
    if (proposal.before && rollout::detail::is_starting(*proposal.before, self.rollout)) {
      self.starting = true;
    }
    // A fix that was never stored must not stand in the way of the next.
    if (standing_of(self) == Standing::Settled && !is_broken(self.rollout.verdict().phase()) &&
        reservations_.holds(self.rollout, now) &&
        !(proposal.after && reservations_.repeats(*proposal.after))) {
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
    return Obstacle{worst->rollout, true, worst->starting, busy - 1, worst->group};
  }

  static Decision answer(const Request& request, const Proposal& proposal, const Ruling& ruling) {
    Decision decision = Decision::allow();
    if (ruling.obstacle) {
      std::string text =
          objection(*ruling.obstacle, !proposal.old_override.reason.empty(), ruling.denied());
      if (ruling.denied()) return Decision::deny(std::move(text));
      decision = decision.with_warning(std::move(text));
    } else if (ruling.rule == Rule::Blind) {
      decision = unchecked(ruling.blindness);
    } else if (ruling.rule == Rule::Controller || ruling.rule == Rule::OwnedReplicaSet) {
      return decision;
    }

    const Edit& edit = proposal.edit;
    // Under `warn` the change would have passed without it.
    if (ruling.rule == Rule::Override && ruling.mode == "deny") {
      const std::string reason = truncated(ruling.override_reason, 1000);
      decision = decision.with_audit_annotation("override", reason);
      if (!request.dry_run()) {
        log::info("the rollout guard was overridden", {{"kind", ruling.own->kind().name()},
                                                       {"user", request.user().name()},
                                                       {"why", reason}});
      }
    }
    if (edit.alters_template || edit.starts_rollout) {
      if (const std::string why = why_held(*proposal.after); !why.empty()) {
        decision = decision.with_warning(
            fmt::format("{}this change to {} {} will not roll out by itself: {}", kGuardPrefix,
                        request.kind().name(), request.key().text(), why));
      }
    }
    return decision;
  }

  const rollout::Tracker tracker_;
  const GuardOptions options_;
  std::mutex mutex_;
  Reservations reservations_;
  Overrides overrides_;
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
  for (const Duration period : {options.stalled_after, options.override_lifetime}) {
    detail::require(period >= Duration::zero() && period <= std::chrono::days(1),
                    "the guard's stalled_after and override_lifetime must be from zero to a day");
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
         rootward::detail::contains(error.what(),
                                    fmt::format("denied the request: {}", detail::kGuardPrefix));
}

}  // namespace rootward::admission
