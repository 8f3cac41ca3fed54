// Which kinds a tracker watches, and how each watch fills the index.
#include <fmt/core.h>
#include <algorithm>
#include <set>

#include "kinds/registry.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/listing.hpp"
#include "rootward/kube/log.hpp"
#include "tracker/tracker_impl.hpp"

namespace rootward::rollout {

using detail::TrackedKind;

// Shared watches take far less memory, but a busy one costs more for each event.
constexpr std::size_t kMostUnsharedNamespaces = 4;

// Returns the kinds that only discovery can describe.
std::vector<detail::KindFinder::Wanted> Tracker::Impl::choose_kinds() {
  std::vector<detail::KindFinder::Wanted> to_find;
  std::set<const TrackedKind*> named;
  for (const Kind& kind : options_.kinds.empty() ? workload_kinds() : options_.kinds) {
    if (const TrackedKind* type = detail::find_judged_kind(kind)) {
      named.insert(type);
    } else {
      to_find.emplace_back(kind);
    }
  }
  for (const std::string& spelling : options_.track) {
    if (spelling.empty()) throw bad_input("a kind to track needs a name, such as jobs");
    if (const std::optional<Kind> kind = built_in_kind_named(spelling)) {
      named.insert(detail::find_judged_kind(*kind));
    } else {
      if (awaited_.insert(spelling).second) to_find.emplace_back(spelling);
    }
  }
  const bool needs_pods =
      std::ranges::any_of(named, [](const TrackedKind* type) { return type->rules.has_value(); });
  std::set<std::string> names;  // gauges and Events know a workload's kind by its name alone
  for (const auto* kinds : {&detail::built_in_kinds(), &detail::optional_kinds()}) {
    for (const TrackedKind* type : *kinds) {
      const bool tracked = named.contains(type);
      const auto needs_it = [&](const TrackedKind* owner) {
        return owner->has_revisions_of(*type);
      };
      const bool is_evidence = type == &detail::event_kind() ||
                               (type == &detail::pod_kind() && needs_pods) ||
                               std::ranges::any_of(tracked_, needs_it);
      if (tracked || (kinds == &detail::built_in_kinds() && type->is_workload()))
        names.insert(type->kind.name());
      if (tracked) tracked_.push_back(type);
      if (tracked || is_evidence) wanted_.insert(type);
      if ((tracked || is_evidence) && type->project) watched_.push_back(type);
    }
  }
  for (const CustomKind& custom : options_.custom_kinds) {
    const std::string name = rootward::detail::in_quotes(custom.kind.name());
    if (!custom.assess) throw bad_input("cannot track {}: it has no assess function", name);
    if (!names.insert(custom.kind.name()).second) {
      throw bad_input("cannot track {}: another workload kind has that name", name);
    }
    tracked_.push_back(&described_.emplace_back(detail::describe_kind(custom)));
    watched_.push_back(tracked_.back());
  }
  return to_find;
}

void Tracker::Impl::add_found_kind(const detail::KindFinder::Wanted& wanted, TrackedKind type) {
  std::unique_lock lock(mutex_);
  const auto* spelling = std::get_if<std::string>(&wanted);
  for (const TrackedKind* known : tracked_) {
    if (known->kind.same_as(type.kind)) {
      if (spelling != nullptr) awaited_.erase(*spelling);
      return;
    }
    // Only a spelled kind goes into gauges, which would mix the two up.
    if (known->kind.name() != type.kind.name() || spelling == nullptr) continue;
    lock.unlock();
    return log::error(fmt::format("cannot track {}: another tracked kind is also called {}",
                                  *spelling, type.kind.name()));
  }
  tracked_.push_back(&described_.emplace_back(std::move(type)));
  if (spelling != nullptr) {
    awaited_.erase(*spelling);
    const Kind& kind = described_.back().kind;
    for (StatusRule& rule : respelled_rules_[&described_.back()] = options_.status_rules) {
      if (rule.kind == *spelling) rule.kind = fmt::format("{}.{}", kind.name(), kind.group());
    }
  }
  for (Scope& scope : scopes_) {
    scope.health.add(described_.back());
    start_watch(scope, described_.back());
  }
}

// False if the watches must also bring the inspected workloads that the selector leaves out.
bool Tracker::Impl::selects_on_server() const {
  return inspected_.empty() || selector_.text() == inspected_;
}

void Tracker::Impl::start_watch(Scope& scope, const TrackedKind& type) {
  // A review's template is JSON, and an inspector compares it with ours.
  const bool protobuf = type.protobuf && !(is_inspectable() && type.is_workload());
  const Client client = protobuf ? rootward::detail::with_protobuf(client_) : client_;
  WatchOptions options{.ns = scope.ns,
                       .gather = options_.settle / 2,
                       .shared = scopes_.size() > kMostUnsharedNamespaces};
  if (type.role == TrackedKind::Role::Event) {
    options.quiet = true;
    event_watches_.emplace_back(client, type.kind, event_handlers(scope), options);
    return;
  }
  // A Deployment's ReplicaSets need not carry its labels, so select() chooses among those.
  if (type.role == TrackedKind::Role::Workload && selects_on_server()) {
    options.label_selector = selector_.text();
  }
  options.metadata_only = detail::fetches_metadata_only(type, options_.status_rules);
  options.handlers_sweep = true;
  watches_.emplace_back(client, type.kind, object_handlers(scope, type), options);
}

void Tracker::Impl::update(Scope& scope, const auto& change) {
  const std::lock_guard lock(mutex_);
  const std::optional<Time> before = scope.store.next_due();
  scope.store.touch(change(), now());
  const std::optional<Time> after = scope.store.next_due();
  if (after != before && after < sleeping_until_) wake();
}

// They keep the namespace's WatchHealth up to date.
WatchHandlers Tracker::Impl::health_handlers(Scope& scope, const TrackedKind& type) {
  const TrackedKind* const kind = &type;
  const auto update_health = [this, &scope](const auto& change) {
    const std::lock_guard lock(mutex_);
    change(scope.health, Steady::now());
    wake();
  };
  return {.list_started =
              [=] { update_health([=](auto& health, auto at) { health.listing(*kind, at); }); },
          .list_finished =
              [=] { update_health([=](auto& health, auto at) { health.listed(*kind, at); }); },
          .failed =
              [=](const Error& error) {
                update_health(
                    [&](auto& health, auto at) { health.failed(*kind, is_refusal(error), at); });
              },
          .watching =
              [=] { update_health([=](auto& health, auto at) { health.watching(*kind, at); }); }};
}

WatchHandlers Tracker::Impl::object_handlers(Scope& scope, const TrackedKind& type) {
  const auto mark = std::make_shared<detail::Mark>();
  const bool is_selected_here = type.is_revision() || type.role == TrackedKind::Role::Pod;
  const auto respelled = respelled_rules_.find(&type);
  const auto& rules =
      respelled != respelled_rules_.end() ? respelled->second : options_.status_rules;
  const detail::ReadOptions reading{is_inspectable() || (is_selected_here && !selector_.empty()),
                                    &wanted_, rules};
  detail::Index& index = scope.store.index();
  WatchHandlers handlers = health_handlers(scope, type);
  handlers.list_started = [mark, update_health = handlers.list_started] {
    ++*mark;
    update_health();
  };
  handlers.put = [this, &scope, &index, &type, mark, reading](const Item& item) {
    detail::Projection projection = type.project(type, item, reading);
    // Each namespace's watch of a cluster-scoped kind brings all of its objects.
    if (projection.ns.empty() && &scope != &scopes_.front()) return;
    update(scope, [&] { return index.put(std::move(projection), *mark); });
  };
  handlers.erase = [this, &scope, &index, &type, mark, reading](const Item& item) {
    const detail::Uid uid = detail::project_uid(item);
    update(scope, [&] {
      const detail::Workload* known = index.find(uid);
      if (known == nullptr || !known->runs_once()) return index.erase(uid);
      // A Job can be deleted the moment that it ends, and how it ended must still be told.
      detail::Projection last = type.project(type, item, reading);
      auto* workload = std::get_if<detail::Workload>(&last.value);
      if (workload == nullptr) return index.erase(uid);
      workload->gone = true;
      return index.put(std::move(last), *mark);
    });
  };
  handlers.list_finished = [this, &scope, &index, &type, mark,
                            update_health = handlers.list_finished] {
    update(scope, [&] { return index.sweep(type, {}, *mark); });
    update_health();
  };
  return handlers;
}

WatchHandlers Tracker::Impl::event_handlers(Scope& scope) {
  WatchHandlers handlers = health_handlers(scope, detail::event_kind());
  handlers.put = [this, &scope](const Item& item) { on_event(scope, detail::read_event(item)); };
  handlers.failed = [this, update_health = handlers.failed](const Error& error) {
    update_health(error);
    if (is_refusal(error) && std::ranges::any_of(watched_, &TrackedKind::needs_events) &&
        !warned_of_events_.exchange(true)) {
      log::warning(std::string("rollouts are judged without Events: ") + error.what());
    }
  };
  return handlers;
}

void Tracker::Impl::on_event(Scope& scope, detail::DecodedEvent event) {
  const bool recent = now() - event.time < kTimeToMatchEvents;
  const bool other_kinds = !options_.kinds.empty() || !options_.track.empty();
  if (detail::Projection projection = event.projection(other_kinds);
      std::holds_alternative<detail::CachedEvent>(projection.value)) {
    const bool may_match = !ready_ || event.cached.topic == detail::Topic::Rejected || recent;
    update(scope, [&] {
      detail::Index& index = scope.store.index();
      const bool wanted = index.is_troubled(projection.owner) ||
                          (may_match && index.event_count() < kMostUnmatchedEvents);
      return wanted ? index.put(std::move(projection)) : detail::ChangedWorkloads();
    });
  }
  if (event.subject_kind != "Pod" || !(recent || ready_)) return;
  // Its Pod or its rollout may be a few seconds behind it.
  const auto patience = std::chrono::seconds(recent ? 5 : 0);
  const std::lock_guard lock(mutex_);
  if (!matches_pod_events_ || unmatched_.size() >= kMostUnmatchedEvents) return;
  if (unmatched_.empty()) wake();
  unmatched_.push_back({std::move(event), &scope, Steady::now() + patience});
}

}  // namespace rootward::rollout
