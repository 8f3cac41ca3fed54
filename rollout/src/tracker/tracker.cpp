#include <fmt/core.h>
#include <algorithm>
#include <set>
#include <utility>

#include "judge/custom_workload.hpp"
#include "judge/traits.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/listing.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/ownerref/chain.hpp"
#include "tracker/tracker_impl.hpp"

namespace rootward::rollout {
namespace {

using namespace std::chrono_literals;
using detail::Source;
using Steady = std::chrono::steady_clock;

constexpr std::size_t kMostCustomKinds = 100;
constexpr auto kLongestSleep = 10s;  // so that a clock that was set is noticed
constexpr auto kSmallestStep = 2s;
// An Event can reach us before its Pod does, or before the Pod's status shows the trouble.
constexpr auto kTimeToMatchEvents = 1min;
constexpr std::size_t kMostUnmatchedNotes = 4096;

bool tracks(const TrackerOptions& options, Source source) {
  const auto is_it = [source](const Kind& kind) { return detail::source_of(kind) == source; };
  return detail::is_workload(source) &&
         (options.kinds.empty() || std::any_of(options.kinds.begin(), options.kinds.end(), is_it));
}

bool needs(const TrackerOptions& options, Source source) {
  return source == Source::Pod || source == Source::Event || tracks(options, source) ||
         std::any_of(detail::kWorkloadSources.begin(), detail::kWorkloadSources.end(),
                     [&](Source workload) {
                       return tracks(options, workload) &&
                              detail::traits_of(workload).revisions == source;
                     });
}

std::vector<Source> sources_of(const TrackerOptions& options) {
  std::vector<Source> sources;
  for (std::size_t i = 0;
       i < static_cast<std::size_t>(Source::Custom) + options.custom_kinds.size(); ++i) {
    const auto source = static_cast<Source>(i);
    if (source >= Source::Custom || needs(options, source)) sources.push_back(source);
  }
  return sources;
}

// Templates' digests compare only within one encoding. A ControllerRevision's template is JSON in
// either, so the kinds that have those are read in JSON.
bool reads_protobuf(const TrackerOptions& options, Source source) {
  if (source == Source::Deployment || source == Source::ReplicaSet) return !options.for_guard;
  return source == Source::Pod || source == Source::ControllerRevision;
}

void check_kinds(const TrackerOptions& options) {
  const auto refuse = [](const Kind& kind, std::string_view why) {
    throw Error(ErrorCode::BadInput,
                fmt::format("cannot track {}: {}", rootward::detail::in_quotes(kind.name()), why));
  };
  for (const Kind& kind : options.kinds) {
    if (!detail::is_workload(detail::source_of(kind).value_or(Source::Pod))) {
      refuse(kind, "it is not one of the four kinds of the group apps. Give it as a custom kind");
    }
  }
  // Gauges and Events know a workload's kind by its name alone.
  std::set<std::string> names;
  for (const Source source : detail::kWorkloadSources) names.insert(detail::kind_of(source).name());
  for (const CustomKind& custom : options.custom_kinds) {
    if (!custom.assess) refuse(custom.kind, "it has no assess function");
    if (!names.insert(custom.kind.name()).second)
      refuse(custom.kind, "another workload kind has that name");
    if (names.size() > kMostCustomKinds) refuse(custom.kind, "there are too many custom kinds");
  }
}

std::set<std::string> scopes_of(const TrackerOptions& options) {
  for (const std::string& ns : options.namespaces) check_namespace(ns);
  if (options.namespaces.empty()) return {""};
  return {options.namespaces.begin(), options.namespaces.end()};
}

}  // namespace

Tracker::Impl::Impl(const Client& client, TrackerOptions options)
    : options_(std::move(options)),
      selector_(LabelSelector::parse(options_.label_selector)),
      stop_(client.stop_token()),
      client_(client.with_stop(stop_.get_token())) {
  check_kinds(options_);
  if (!options_.find_owners && !options_.root_kind.empty()) {
    throw Error(ErrorCode::BadInput, "a tracker needs find_owners to select by root_kind");
  }
  const detail::LedgerOptions judging{
      options_.limits, options_.settle,
      [this](const detail::Workload& workload) { return place(workload); }, !selector_.empty()};
  for (const std::string& ns : scopes_of(options_)) {
    scopes_.push_back({ns, {judging, now()}});
    for (const Source source : sources_of(options_)) scopes_.back().feeds.add(source);
  }
  for (Scope& scope : scopes_) {
    for (const Source source : sources_of(options_)) {
      if (source != Source::Event) watches_.push_back(watch(scope, source));
    }
    event_watches_.push_back(watch_events(scope));
  }
  owners_.emplace(client_, detail::OwnerCache::Kinds{options_.root_kind, options_.stop_at_kind},
                  [this](const detail::Uid& controller) { owners_changed(controller); });
  thread_ = std::thread([this] { run(); });
}

Tracker::Impl::~Impl() {
  stop_.request_stop();
  thread_.join();
}

template <class Function>
void Tracker::Impl::update(Scope& scope, const Function& change) {
  const std::lock_guard lock(mutex_);
  const std::optional<Time> before = scope.ledger.next_due();
  scope.ledger.touch(change(), now());
  const std::optional<Time> after = scope.ledger.next_due();
  if (after != before && after < sleeping_until_) wake();
}

const CustomKind* Tracker::Impl::custom_kind(Source source) const {
  if (source < Source::Custom) return nullptr;
  return &options_.custom_kinds.at(static_cast<std::size_t>(source) -
                                   static_cast<std::size_t>(Source::Custom));
}

// They tell the feeds how the watch is doing.
WatchHandlers Tracker::Impl::feed_handlers(Scope& scope, Source source) {
  const auto tell = [this, &scope](const auto& change) {
    const std::lock_guard lock(mutex_);
    change(scope.feeds, Steady::now());
    wake();
  };
  return {.list_started = [=] { tell([=](auto& feeds, auto at) { feeds.listing(source, at); }); },
          .list_finished = [=] { tell([=](auto& feeds, auto at) { feeds.listed(source, at); }); },
          .failed =
              [=](const Error& error) {
                tell([&](auto& feeds, auto at) { feeds.failed(source, is_refusal(error), at); });
              },
          .watching = [=] { tell([=](auto& feeds, auto at) { feeds.watching(source, at); }); }};
}

Watch Tracker::Impl::watch(Scope& scope, Source source) {
  const CustomKind* custom = custom_kind(source);
  const auto mark = std::make_shared<detail::Mark>();
  const bool labelled = options_.for_guard || (source == Source::ReplicaSet && !selector_.empty());
  detail::Index& index = scope.ledger.index();
  WatchHandlers handlers = feed_handlers(scope, source);
  handlers.list_started = [mark, tell_feeds = handlers.list_started] {
    ++*mark;
    tell_feeds();
  };
  handlers.put = [this, &scope, &index, mark, custom, source, labelled](const Item& item) {
    detail::Projection projection = custom != nullptr
                                        ? detail::project_custom(item, *custom, source)
                                        : detail::project(item, labelled);
    update(scope, [&] { return index.put(std::move(projection), *mark); });
  };
  handlers.erase = [this, &scope, &index](const Item& item) {
    const detail::Uid uid = detail::project_uid(item);
    update(scope, [&] { return index.erase(uid); });
  };
  handlers.list_finished = [this, &scope, &index, source, mark,
                            tell_feeds = handlers.list_finished] {
    update(scope, [&] { return index.sweep(source, scope.ns, *mark); });
    tell_feeds();
  };
  // A Deployment's ReplicaSets need not carry its labels, so place() selects among those.
  const bool selected = source < Source::ReplicaSet || custom != nullptr;
  return {reads_protobuf(options_, source) ? rootward::detail::with_protobuf(client_) : client_,
          custom != nullptr ? custom->kind : detail::kind_of(source),
          std::move(handlers),
          {.ns = scope.ns,
           .label_selector = selected ? selector_.text() : "",
           .gather = options_.settle / 2,
           .handlers_sweep = true}};
}

Watch Tracker::Impl::watch_events(Scope& scope) {
  WatchHandlers handlers = feed_handlers(scope, Source::Event);
  handlers.put = [this, &scope](const Item& item) { hear_event(scope, detail::read_event(item)); };
  handlers.failed = [this, tell_feeds = handlers.failed](const Error& error) {
    tell_feeds(error);
    // For the other kinds, Events only add detail.
    const auto needs_them = [this](Source source) {
      return tracks(options_, source) && detail::traits_of(source).refusals_in_events;
    };
    if (is_refusal(error) && std::ranges::any_of(detail::kWorkloadSources, needs_them) &&
        !warned_of_events_.exchange(true)) {
      log::warning(std::string("rollouts are judged without Events: ") + error.what());
    }
  };
  return {rootward::detail::with_protobuf(client_),
          detail::kind_of(Source::Event),
          std::move(handlers),
          {.ns = scope.ns, .quiet = true, .gather = options_.settle / 2}};
}

void Tracker::Impl::hear_event(Scope& scope, const detail::SeenEvent& event) {
  if (detail::Projection projection = event.projection();
      std::holds_alternative<detail::Note>(projection.value)) {
    const bool may_match = !ready_ || event.note.topic == detail::Topic::Rejected ||
                           now() - event.time < kTimeToMatchEvents;
    update(scope, [&] {
      detail::Index& index = scope.ledger.index();
      const bool wanted = index.is_troubled(projection.owner) ||
                          (may_match && index.note_count() < kMostUnmatchedNotes);
      return wanted ? index.put(std::move(projection)) : detail::Touched();
    });
  }
  if (event.subject_kind != "Pod") return;
  const std::lock_guard lock(event_listeners_->mutex);
  for (const EventListener& listener : event_listeners_->all) listener(event);
}

Subscription Tracker::Impl::subscribe_to_pod_events(EventListener call) const {
  const std::lock_guard lock(event_listeners_->mutex);
  const auto place = event_listeners_->all.insert(event_listeners_->all.end(), std::move(call));
  return Subscription({&*place, [listeners = event_listeners_, place](void*) {
                         const std::lock_guard end_lock(listeners->mutex);
                         listeners->all.erase(place);
                       }});
}

void Tracker::Impl::owners_changed(const detail::Uid& controller) {
  const std::lock_guard lock(mutex_);
  for (Scope& scope : scopes_) scope.ledger.touch_owned(controller, now());
  wake();
}

detail::Placement Tracker::Impl::place(const detail::Workload& workload) {
  using State = detail::Placement::State;
  if (!workload.custom && !tracks(options_, workload.source)) return {State::Excluded};
  if (workload.source == Source::ReplicaSet && !selector_.empty() &&
      !selector_.matches(workload.labels.unpack())) {
    return {State::Excluded};
  }
  const Kind& kind = workload.kind();
  const bool stops_here = !kinds_->stop_at.empty() && ownerref::kind_matches(kinds_->stop_at, kind);
  detail::Owners owners;
  if (workload.controller && options_.find_owners && !stops_here) {
    owners = owners_->find(*workload.controller, workload.key.ns);
    if (!owners) return {State::Unknown};
  }
  const Kind& root = owners && !owners->empty() ? owners->back().kind : kind;
  const bool wanted = kinds_->root.empty() || ownerref::kind_matches(kinds_->root, root);
  return {wanted ? State::Included : State::Excluded, std::move(owners)};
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
  for (Scope& scope : scopes_) scope.ledger.clock_stepped(step, now());
}

// Returns when there will next be work, if nothing changes.
Time Tracker::Impl::judge_due(std::vector<Change>& changes) {
  follow_clock();
  Time next = now() + kLongestSleep;
  if (!kinds_) kinds_ = owners_->kinds();
  if (!kinds_) return next;
  const bool forgets = ready_ && Steady::now() >= notes_due_;
  if (forgets) notes_due_ = Steady::now() + kTimeToMatchEvents;
  for (Scope& scope : scopes_) {
    if (const std::optional<detail::Gaps> gaps = scope.feeds.gaps(Steady::now())) {
      if (forgets) scope.ledger.index().forget_notes(now() - kTimeToMatchEvents);
      scope.ledger.advance(now(), *gaps, changes);
      const Time due = scope.ledger.next_due().value_or(next);
      // Being a little late lets one wake-up serve many workloads.
      next = std::min(next, due <= now() ? due : std::max(due, now() + options_.settle / 2));
    } else {
      next = std::min(next, now() + detail::Feeds::kCatchingUp);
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
    std::unique_lock lock(mutex_);
    woken_.wait_until(lock, stop_.get_token(), alarm,
                      [this] { return sleeping_until_ == Time::min(); });
    const Listeners newcomers = std::exchange(newcomers_, {});
    if (!newcomers.empty()) {
      for (const Scope& scope : scopes_) scope.ledger.add_rollouts(known);
    }
    try {
      sleeping_until_ = judge_due(changes);
      alarm = Steady::now() + std::min<Steady::duration>(sleeping_until_ - now(), kLongestSleep);
    } catch (const std::exception& error) {
      lock.unlock();
      log::error(std::string("cannot judge a workload: ") + error.what());
      lock.lock();
      wake();
    }
    const bool caught_up = std::all_of(scopes_.begin(), scopes_.end(),
                                       [](const Scope& scope) { return scope.ledger.caught_up(); });
    lock.unlock();

    for (const auto& listener : newcomers) {
      for (const Rollout& rollout : known)
        listener->deliver(detail::Access::change(Change::Type::Found, rollout));
      listeners.push_back(listener);
    }
    std::erase_if(listeners, [](const auto& listener) { return listener->ended(); });
    for (const Change& change : changes) {
      for (const auto& listener : listeners) listener->deliver(change);
    }
    if (caught_up) ready_ = true;
  }
}

std::vector<Rollout> Tracker::Impl::rollouts() const {
  std::vector<Rollout> all;
  const std::lock_guard lock(mutex_);
  for (const Scope& scope : scopes_) scope.ledger.add_rollouts(all);
  return all;
}

std::vector<Rollout> Tracker::Impl::owned_by(const detail::Uid& owner) const {
  std::vector<Rollout> owned;
  const std::lock_guard lock(mutex_);
  for (const Scope& scope : scopes_) scope.ledger.add_owned(owner, owned);
  return owned;
}

Subscription Tracker::Impl::subscribe(std::function<void(const Change&)> call) {
  const auto listener = std::make_shared<detail::Listener>(std::move(call));
  const std::lock_guard lock(mutex_);
  newcomers_.push_back(listener);
  wake();
  return Subscription({listener.get(), [listener](void*) { listener->end(); }});
}

std::vector<WatchStatus> Tracker::Impl::watches() const {
  std::vector<WatchStatus> reports;
  reports.reserve(watches_.size());
  for (const Watch& running : watches_) reports.push_back(running.status());
  return reports;
}

std::vector<Kind> Tracker::Impl::kinds() const {
  std::vector<Kind> all;
  for (const Source source : detail::kWorkloadSources) {
    if (tracks(options_, source)) all.push_back(detail::kind_of(source));
  }
  for (const CustomKind& custom : options_.custom_kinds) all.push_back(custom.kind);
  return all;
}

std::vector<std::string> Tracker::Impl::namespaces() const {
  std::vector<std::string> all;
  for (const Scope& scope : scopes_) all.push_back(scope.ns);
  return all;
}

std::optional<detail::CurrentPod> Tracker::Impl::find_current_pod(const detail::Uid& uid) const {
  const std::lock_guard lock(mutex_);
  for (const Scope& scope : scopes_) {
    if (auto pod = scope.ledger.find_current_pod(uid)) return pod;
  }
  return {};
}

Tracker::Tracker(const Client& client, TrackerOptions options)
    : impl_(std::make_shared<Impl>(client, std::move(options))) {}

std::vector<Kind> Tracker::kinds() const {
  return impl_->kinds();
}
bool Tracker::ready() const {
  return impl_->ready();
}
std::vector<Rollout> Tracker::rollouts() const {
  return impl_->rollouts();
}
std::vector<Rollout> Tracker::owned_by(std::string_view uid) const {
  return impl_->owned_by(detail::Uid::of(uid));
}
Subscription Tracker::subscribe(std::function<void(const Change&)> listener) const {
  return impl_->subscribe(std::move(listener));
}
std::vector<WatchStatus> Tracker::watches() const {
  return impl_->watches();
}

}  // namespace rootward::rollout
