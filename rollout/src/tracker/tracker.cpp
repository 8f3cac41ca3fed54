// The thread that judges workloads and calls listeners, and what a Tracker answers.
#include <algorithm>
#include <set>
#include <utility>

#include "kinds/registry.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/ownerref/chain.hpp"
#include "tracker/tracker_impl.hpp"

namespace rootward::rollout {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestSleep = 10s;  // so that a clock that was set is noticed
constexpr auto kSmallestStep = 2s;
constexpr auto kMatchingPeriod = 250ms;

std::set<std::string> scopes_of(const TrackerOptions& options) {
  for (const std::string& ns : options.namespaces) check_namespace(ns);
  if (options.namespaces.empty()) return {""};
  return {options.namespaces.begin(), options.namespaces.end()};
}

}  // namespace

Tracker::Impl::Impl(const Client& client, TrackerOptions options, std::string inspected)
    : options_(std::move(options)),
      selector_(LabelSelector::parse(options_.label_selector)),
      inspected_(std::move(inspected)),
      stop_(client.stop_token()),
      client_(client.with_stop(stop_.get_token())) {
  std::vector<detail::KindFinder::Wanted> to_find = choose_kinds();
  if (!options_.find_owners && !options_.root_kind.empty()) {
    throw Error(ErrorCode::BadInput, "a tracker needs find_owners to select by root_kind");
  }
  const detail::RolloutStoreOptions judging{
      options_.limits, options_.settle,
      [this](const detail::Workload& workload) { return select(workload); },
      !selector_.empty() && selects_on_server()};
  for (const std::string& ns : scopes_of(options_)) {
    scopes_.push_back({ns, {judging, now()}});
    for (const detail::TrackedKind* type : watched_) scopes_.back().health.add(*type);
  }
  for (Scope& scope : scopes_) {
    for (const detail::TrackedKind* type : watched_) start_watch(scope, *type);
  }
  owners_.emplace(client_, detail::OwnerCache::Kinds{options_.root_kind, options_.stop_at_kind},
                  [this](const detail::Uid& controller) { owners_changed(controller); });
  if (!to_find.empty()) {
    const std::lock_guard lock(mutex_);
    finding_kinds_ = true;
    finder_.emplace(client_, std::move(to_find),
                    detail::KindFinder::Handlers{
                        .found = std::bind_front(&Impl::add_found_kind, this), .tried_all = [this] {
                          const std::lock_guard done(mutex_);
                          finding_kinds_ = false;
                          wake();
                        }});
  }
  thread_ = std::thread([this] { run(); });
}

Tracker::Impl::~Impl() {
  stop_.request_stop();
  thread_.join();
}

void Tracker::Impl::owners_changed(const detail::Uid& controller) {
  const std::lock_guard lock(mutex_);
  for (Scope& scope : scopes_) scope.store.touch_owned(controller, now());
  wake();
}

detail::Selection Tracker::Impl::select(const detail::Workload& workload) {
  using State = detail::Selection::State;
  if (std::ranges::count(tracked_, workload.type) == 0) return {State::Excluded};
  const bool inspected = is_inspectable() && workload.labels.find(inspected_);
  const bool selected = selector_.empty() ||
                        (selects_on_server() && !workload.type->is_revision() &&
                         workload.type != &detail::lone_pod_kind()) ||
                        selector_.matches(workload.labels.unpack());
  if (!selected && !inspected) return {State::Excluded};
  const Kind& kind = workload.kind();
  const bool stops_here =
      !owner_kinds_->stop_at.empty() && ownerref::kind_matches(owner_kinds_->stop_at, kind);
  detail::Owners owners;
  if (workload.controller && options_.find_owners && !stops_here) {
    owners = owners_->find(*workload.controller, workload.key.ns);
    if (!owners) return {State::Unknown};
  }
  const Kind& root = owners && !owners->empty() ? owners->back().kind : kind;
  if (selected &&
      (owner_kinds_->root.empty() || ownerref::kind_matches(owner_kinds_->root, root))) {
    return {State::Included, std::move(owners)};
  }
  return {inspected ? State::Hidden : State::Excluded, std::move(owners)};
}

// An Event waits until its Pod is known to belong to a rollout that is under way, or just over.
std::vector<detail::PodEvent> Tracker::Impl::match_pod_events() {
  std::vector<detail::PodEvent> matched;
  const Steady::time_point steady_now = Steady::now();
  std::erase_if(unmatched_, [&](const UnmatchedEvent& waiting) {
    const auto pod = waiting.scope->store.find_current_pod(waiting.event.subject);
    if (!pod || !(pod->rollout.active() ||
                  waiting.event.time < pod->rollout.completed().value_or(Time()) + 1s)) {
      return steady_now >= waiting.until;
    }
    matched.push_back({waiting.event, pod->rollout, pod->created});
    return true;
  });
  return matched;
}

void Tracker::Impl::wake() {
  sleeping_until_ = Time::min();
  woken_.notify_one();
}

void Tracker::Impl::follow_clock() {
  const Steady::time_point before = Steady::now();
  const Time origin = now() - before.time_since_epoch();
  if (Steady::now() - before > kSmallestStep / 2) return;  // we were paused between the readings
  const auto step = std::chrono::round<Duration>(origin - clock_origin_.value_or(origin));
  clock_origin_ = origin;
  if (std::chrono::abs(step) < kSmallestStep) return;
  for (Scope& scope : scopes_) scope.store.clock_stepped(step, now());
}

// Returns when there will next be work, if nothing changes.
Time Tracker::Impl::judge_due(std::vector<Change>& changes) {
  follow_clock();
  Time next = now() + kLongestSleep;
  if (!owner_kinds_) owner_kinds_ = owners_->kinds();
  if (!owner_kinds_ || finding_kinds_) return next;
  const bool forgets = ready_ && Steady::now() >= event_cleanup_due_;
  if (forgets) event_cleanup_due_ = Steady::now() + kTimeToMatchEvents;
  for (Scope& scope : scopes_) {
    if (const std::optional<detail::MissingKinds> missing = scope.health.missing(Steady::now())) {
      if (forgets) scope.store.index().drop_stale_events(now() - kTimeToMatchEvents);
      scope.store.advance(now(), *missing, changes);
      const Time due = scope.store.next_due().value_or(next);
      // Being a little late lets one wake-up serve many workloads.
      next = std::min(next, due <= now() ? due : std::max(due, now() + options_.settle / 2));
    } else {
      next = std::min(next, now() + detail::WatchHealth::kCatchingUp);
    }
  }
  return next;
}

void Tracker::Impl::run() {
  Listeners listeners;
  Steady::time_point alarm;  // sleeping_until_, by a clock that cannot be set
  while (!stop_.stop_requested()) {
    std::vector<Rollout> known;
    std::vector<Change> changes;
    std::vector<detail::PodEvent> pod_events;
    std::unique_lock lock(mutex_);
    woken_.wait_until(lock, stop_.get_token(), alarm,
                      [this] { return sleeping_until_ == Time::min(); });
    const Listeners new_listeners = std::exchange(new_listeners_, {});
    if (!new_listeners.empty()) {
      for (const Scope& scope : scopes_) scope.store.add_rollouts(known);
    }
    try {
      sleeping_until_ = judge_due(changes);
      pod_events = match_pod_events();
      if (!unmatched_.empty()) sleeping_until_ = std::min(sleeping_until_, now() + kMatchingPeriod);
      alarm = Steady::now() + std::min<Steady::duration>(sleeping_until_ - now(), kLongestSleep);
    } catch (const std::exception& error) {
      lock.unlock();
      log::error(std::string("cannot judge a workload: ") + error.what());
      lock.lock();
      wake();
    }
    const bool caught_up = std::all_of(scopes_.begin(), scopes_.end(),
                                       [](const Scope& scope) { return scope.store.caught_up(); });
    lock.unlock();

    for (const auto& listener : new_listeners) {
      for (const Rollout& rollout : known)
        listener->deliver(detail::Access::change(Change::Type::Found, rollout));
      listeners.push_back(listener);
    }
    std::erase_if(listeners, [](const auto& listener) { return listener->ended(); });
    for (const Change& change : changes) {
      for (const auto& listener : listeners) listener->deliver(change);
    }
    for (const detail::PodEvent& event : pod_events) {
      for (const auto& listener : listeners) listener->deliver(event);
    }
    if (caught_up) ready_ = true;
  }
}

Subscription Tracker::Impl::subscribe(detail::Listener::Handlers handlers) {
  const std::lock_guard lock(mutex_);
  if (handlers.pod_event) matches_pod_events_ = true;
  const auto listener = std::make_shared<detail::Listener>(std::move(handlers));
  new_listeners_.push_back(listener);
  wake();
  return Subscription({listener.get(), [listener](void*) { listener->end(); }});
}

std::vector<std::string> Tracker::Impl::namespaces() const {
  std::vector<std::string> all;
  for (const Scope& scope : scopes_) all.push_back(scope.ns);
  return all;
}

Tracker::Tracker(const Client& client, TrackerOptions options)
    : impl_(std::make_shared<Impl>(client, std::move(options))) {}

std::vector<Kind> Tracker::kinds() const {
  std::vector<Kind> all;
  const std::lock_guard lock(impl_->mutex_);
  for (const detail::TrackedKind* type : impl_->tracked_) all.push_back(type->kind);
  return all;
}

bool Tracker::ready() const {
  return impl_->ready_;
}

std::vector<Rollout> Tracker::rollouts() const {
  std::vector<Rollout> all;
  const std::lock_guard lock(impl_->mutex_);
  for (const Impl::Scope& scope : impl_->scopes_) scope.store.add_rollouts(all);
  return all;
}

std::vector<Rollout> Tracker::owned_by(std::string_view uid) const {
  std::vector<Rollout> owned;
  const std::lock_guard lock(impl_->mutex_);
  for (const Impl::Scope& scope : impl_->scopes_)
    scope.store.add_owned(detail::Uid::of(uid), owned);
  return owned;
}

Subscription Tracker::subscribe(std::function<void(const Change&)> listener) const {
  return impl_->subscribe({std::move(listener)});
}

std::vector<WatchStatus> Tracker::watches() const {
  std::vector<WatchStatus> reports;
  const std::lock_guard lock(impl_->mutex_);
  for (const Watch& running : impl_->watches_) reports.push_back(running.status());
  for (const std::string& spelling : impl_->awaited_)
    reports.push_back({.refused = true, .resource = spelling});
  return reports;
}

}  // namespace rootward::rollout
