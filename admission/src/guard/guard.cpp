// Answering a review of a change to a guarded workload.
#include "rootward/admission/detail/guard_webhooks.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <charconv>
#include <mutex>

#include "guard/overrides.hpp"
#include "guard/reservations.hpp"
#include "guard/rules.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/raw_json.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"
#include "webhook_impl.hpp"

namespace rootward::admission {
namespace detail {
namespace {

using rootward::detail::raw_member;
using Clock = std::chrono::steady_clock;

// What a review says, before the caches are asked.
struct ProposedChange {
  Uid uid{};
  Edit edit{};
  std::optional<Workload> before{};  // for a Scale, it is read only to look for an override
  std::optional<Workload> after{};   // never for a Scale
  OverrideAnnotation old_override{};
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

ProposedChange read_update(const Request& request) {
  const std::string_view before = RequestAccess::old_object_text(request);
  const std::string_view after = RequestAccess::object_text(request);
  ProposedChange proposal{.before = rollout::detail::project_workload(Item(request.kind(), before)),
                          .after = rollout::detail::project_workload(Item(request.kind(), after)),
                          .old_override = OverrideAnnotation::in(before),
                          .new_override = OverrideAnnotation::reason_in(after)};
  proposal.uid = proposal.before->uid;
  proposal.edit = compare(*proposal.before, *proposal.after);
  return proposal;
}

ProposedChange read_scale(const Request& request) {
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
  std::string_view why_unchecked{};
  std::optional<rollout::Rollout> own{};
  std::string override_reason{};  // of the one that let it through

  bool denied() const { return obstacle && mode == "deny"; }
};

bool is_mode(std::string_view label) {
  return label == "warn" || label == "deny";
}

std::string_view why_unchecked(const Siblings& known) {
  if (known.cache == Freshness::Cold) return "its caches are still cold";
  if (known.cache == Freshness::Stale)
    return "its caches are stale, or it may not read all it needs";
  return known.self ? "" : "it has not seen this workload yet";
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
    ProposedChange proposal = scale ? read_scale(request) : read_update(request);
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
    if ((may_object || has_override) && !check_cache(request, proposal, ruling)) {
      return Decision::allow();
    }
    if (scale && ruling.obstacle && read_workload(request, proposal, ruling)) {
      ruling = {};
      if (!check_cache(request, proposal, ruling)) return Decision::allow();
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
  bool read_workload(const Request& request, ProposedChange& proposal, const Ruling& ruling) const
      try {
    const Kind& kind = ruling.own->kind();
    std::string text;
    // By a list, since tracking has no right to `get`.
    rollout::detail::client_of(tracker_)
        .with_timeout(std::chrono::seconds(1))
        .list(kind, [&](const Object& workload) { text = workload.dump(); },
              {.ns = request.key().ns, .field_selector = "metadata.name=" + request.key().name});
    proposal.old_override = OverrideAnnotation::in(text);
    if (proposal.old_override.reason.empty() || is_too_large(text)) return false;
    proposal.before = rollout::detail::project_workload(Item(kind, text));
    return true;
  } catch (const Error&) {
    return false;
  }

  // Looks and reserves as one step. False if the workload turns out not to be guarded.
  bool check_cache(const Request& request, ProposedChange& proposal, Ruling& ruling) {
    const std::lock_guard lock(mutex_);
    const Clock::time_point now = Clock::now();
    std::optional<std::string_view> group;
    if (proposal.after) group = proposal.after->labels.find(kGuardGroup).value_or("");
    Siblings known = find_siblings(tracker_, proposal.uid, request.key().ns, group);
    if (known.self) ruling.own = known.self->rollout;
    ruling.why_unchecked = why_unchecked(known);
    Edit& edit = proposal.edit;
    if (proposal.after) {
      edit.reverts = edit.alters_template &&
                     std::ranges::count(known.templates, proposal.after->template_digest) != 0;
    } else {
      // What caches that are current lack is unlabelled, or a Deployment's ReplicaSet.
      if (known.cached ? !is_mode(known.label) : known.cache == Freshness::Current) {
        return false;
      }
      ruling.mode = known.label;
      edit.to_owned_replica_set =
          known.controlled && RequestAccess::resource(request) == "replicasets";
    }

    Situation situation{.known = ruling.why_unchecked.empty()};
    std::optional<Obstacle> sibling;
    if (situation.known) {
      situation.own = own_activity(*known.self, proposal, now);
      situation.own_in_trouble =
          is_in_trouble(*known.self, options_.stalled_after, std::chrono::system_clock::now());
      sibling = busiest(known.others, now);
      situation.sibling_busy = sibling.has_value();
    }
    ruling.rule = decide(edit, situation);
    if (ruling.rule == Rule::Sibling) ruling.obstacle = std::move(sibling);
    if (ruling.rule == Rule::Rolling) {
      ruling.obstacle = {.rollout = known.self->rollout, .starting = known.self->starting};
    }
    apply_override(proposal, known.self, request.dry_run(), ruling);
    if (edit.starts_rollout && !ruling.denied() && !request.dry_run() &&
        ruling.rule != Rule::Controller && follows_template(*proposal.after)) {
      reservations_.add(*proposal.before, *proposal.after, now);
    }
    return true;
  }

  // Lifts an objection if an override allows, and records what an admitted change does to that.
  void apply_override(const ProposedChange& proposal, const std::optional<GuardedRollout>& self,
                      bool dry_run, Ruling& ruling) {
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
      overrides_.record_set(stored, proposal.new_override, meant_for.template_digest, now);
    }
    if (!edit.by_controller && (edit.starts_rollout || edit.scales_down)) {
      overrides_.record_used(stored);
    } else if (proposal.after && proposal.new_override.empty()) {
      overrides_.record_removed(stored);
    }
  }

  Activity own_activity(GuardedRollout& self, const ProposedChange& proposal,
                        Clock::time_point now) const {
    // The review's old object may be newer than the cache.
    if (proposal.before && is_starting(*proposal.before, self.rollout)) {
      self.starting = true;
    }
    // A fix that was never stored must not stand in the way of the next.
    if (activity_of(self) == Activity::Settled && !is_broken(self.rollout.verdict().phase()) &&
        reservations_.holds(self.rollout, now) &&
        !(proposal.after && reservations_.repeats(*proposal.after))) {
      self.starting = true;
    }
    return activity_of(self);
  }

  // A broken one before a rolling one, since waiting will not fix it.
  std::optional<Obstacle> busiest(std::vector<GuardedRollout>& others,
                                  Clock::time_point now) const {
    const GuardedRollout* worst = nullptr;
    int busy = 0;
    for (GuardedRollout& sibling : others) {
      // A reserved change may be the one that adds the label.
      if (!is_mode(sibling.label) || activity_of(sibling) == Activity::Settled) {
        sibling.starting = reservations_.holds(sibling.rollout, now);
        if (!sibling.starting) continue;
      }
      ++busy;
      if (worst == nullptr || activity_of(sibling) > activity_of(*worst)) worst = &sibling;
    }
    if (worst == nullptr) return {};
    return Obstacle{worst->rollout, true, worst->starting, busy - 1, worst->group};
  }

  static Decision answer(const Request& request, const ProposedChange& proposal,
                         const Ruling& ruling) {
    Decision decision = Decision::allow();
    if (ruling.obstacle) {
      std::string text =
          objection(*ruling.obstacle, !proposal.old_override.reason.empty(), ruling.denied());
      if (ruling.denied()) return Decision::deny(std::move(text));
      decision = decision.with_warning(std::move(text));
    } else if (ruling.rule == Rule::CannotTell) {
      decision = unchecked(ruling.why_unchecked);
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

rollout::Tracker guard_tracker(const Client& client, rollout::TrackerOptions options) {
  return rollout::detail::inspectable_tracker(client, std::move(options), kGuardLabel);
}

std::vector<Webhook> rollout_guard(const rollout::Tracker& tracker, GuardOptions options) {
  require(rollout::detail::is_inspectable(tracker),
          "the guard needs a tracker from guard_tracker()");
  require(options.reservation >= Duration::zero() && options.reservation <= std::chrono::hours(1),
          "the guard's reservation must be from zero to an hour");
  for (const Duration period : {options.stalled_after, options.override_lifetime}) {
    require(period >= Duration::zero() && period <= std::chrono::days(1),
            "the guard's stalled_after and override_lifetime must be from zero to a day");
  }
  const auto guard = std::make_shared<Guard>(tracker, std::move(options));
  Hook scale{.kind = {"apps/v1", "Deployment"},
             .resources = rollout::detail::workload_resources(true),
             .name = "guard-scale",
             .path = "/guard-scale",
             // While we hang, each change waits for the whole timeout.
             .options = {.operations = {Operation::Update},
                         .fail_open = true,
                         .timeout = std::chrono::seconds(3),
                         .workers = 2},
             .validator = [guard](const Request& request) { return guard->review(request); }};

  Hook workloads = scale;
  std::ranges::copy(rollout::detail::workload_resources(false),
                    std::back_inserter(workloads.resources));
  workloads.name = "guard";
  workloads.path = "/guard";
  workloads.options.object_selector = {
      {"matchExpressions", Json::array({{{"key", kGuardLabel}, {"operator", "Exists"}}})}};
  scale.options.subresource = "scale";  // its object has no labels to select by
  return {workloads.webhook(), scale.webhook()};
}

}  // namespace detail

bool is_guard_denial(const Error& error) {
  return error.code() == ErrorCode::Denied &&
         rootward::detail::contains(error.what(),
                                    fmt::format("denied the request: {}", detail::kGuardPrefix));
}

}  // namespace rootward::admission
