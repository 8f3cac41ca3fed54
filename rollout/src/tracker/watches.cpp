// Which kinds a tracker watches, and how each watch fills the index.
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

void Tracker::Impl::choose_kinds() {
  const auto check = [](bool holds, const Kind& kind, std::string_view otherwise) {
    if (!holds)
      throw bad_input("cannot track {}: {}", rootward::detail::in_quotes(kind.name()), otherwise);
  };
  std::set<const TrackedKind*> named;
  for (const Kind& kind : options_.kinds) {
    const TrackedKind* type = detail::find_kind(kind);
    check(type != nullptr && type->is_workload(), kind,
          "it is not a built-in workload kind. Give it as a custom kind");
    named.insert(type);
  }
  std::set<std::string> names;  // gauges and Events know a workload's kind by its name alone
  for (const TrackedKind* type : detail::built_in_kinds()) {
    if (type->is_workload()) names.insert(type->kind.name());
    const bool tracked = type->is_workload() && (named.empty() || named.contains(type));
    const auto needs_it = [&](const TrackedKind* owner) { return owner->has_revisions_of(*type); };
    const bool always = !type->is_workload() && !type->is_revision();
    if (tracked || always || std::ranges::any_of(tracked_, needs_it)) watched_.push_back(type);
    if (tracked) tracked_.push_back(type);
  }
  for (const CustomKind& custom : options_.custom_kinds) {
    check(custom.assess != nullptr, custom.kind, "it has no assess function");
    check(names.insert(custom.kind.name()).second, custom.kind,
          "another workload kind has that name");
    tracked_.push_back(&custom_kinds_.emplace_back(detail::describe_kind(custom)));
    watched_.push_back(tracked_.back());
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
  WatchOptions options{.ns = scope.ns, .gather = options_.settle / 2};
  if (type.role == TrackedKind::Role::Event) {
    options.quiet = true;
    event_watches_.emplace_back(client, type.kind, event_handlers(scope), options);
    return;
  }
  // A Deployment's ReplicaSets need not carry its labels, so select() chooses among those.
  if (type.role == TrackedKind::Role::Workload && selects_on_server()) {
    options.label_selector = selector_.text();
  }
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
  const bool keeps_labels = is_inspectable() || (type.is_revision() && !selector_.empty());
  detail::Index& index = scope.store.index();
  WatchHandlers handlers = health_handlers(scope, type);
  handlers.list_started = [mark, update_health = handlers.list_started] {
    ++*mark;
    update_health();
  };
  handlers.put = [this, &scope, &index, &type, mark, keeps_labels](const Item& item) {
    detail::Projection projection = type.project(type, item, keeps_labels);
    update(scope, [&] { return index.put(std::move(projection), *mark); });
  };
  handlers.erase = [this, &scope, &index](const Item& item) {
    const detail::Uid uid = detail::project_uid(item);
    update(scope, [&] { return index.erase(uid); });
  };
  handlers.list_finished = [this, &scope, &index, &type, mark,
                            update_health = handlers.list_finished] {
    update(scope, [&] { return index.sweep(type, scope.ns, *mark); });
    update_health();
  };
  return handlers;
}

WatchHandlers Tracker::Impl::event_handlers(Scope& scope) {
  WatchHandlers handlers = health_handlers(scope, detail::event_kind());
  handlers.put = [this, &scope](const Item& item) { on_event(scope, detail::read_event(item)); };
  handlers.failed = [this, update_health = handlers.failed](const Error& error) {
    update_health(error);
    if (is_refusal(error) && std::ranges::any_of(tracked_, &TrackedKind::needs_events) &&
        !warned_of_events_.exchange(true)) {
      log::warning(std::string("rollouts are judged without Events: ") + error.what());
    }
  };
  return handlers;
}

void Tracker::Impl::on_event(Scope& scope, detail::DecodedEvent event) {
  const bool recent = now() - event.time < kTimeToMatchEvents;
  if (detail::Projection projection = event.projection();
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
