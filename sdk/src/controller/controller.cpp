#include "controller.hpp"

#include <fmt/core.h>
#include <random>

#include "children_elsewhere.hpp"
#include "deadline.hpp"
#include "finalizers.hpp"
#include "metric_family.hpp"
#include "rootward/admission/guard.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/base/thrown.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/time.hpp"

namespace rootward::detail {
namespace {

// If the other copy of the operator is running, it has usually cleaned up by then.
constexpr Duration kQuietWait = std::chrono::seconds(5);
constexpr Duration kRemindAfter = std::chrono::minutes(10);  // Events expire

std::vector<std::string> other_managers(const ControllerSpec& spec,
                                        const std::vector<ControllerSpec>& all) {
  std::vector<std::string> managers;
  for (const ControllerSpec& other : all) {
    if (&other != &spec && other.kind.same_as(spec.kind)) {
      managers.push_back(other.options.field_manager);
    }
  }
  return managers;
}

// The guard says to wait for a rollout, which is no fault of ours. Call it from a catch block.
bool is_held_by_guard() try { throw; } catch (const Error& error) {
  return admission::is_guard_denial(error);
} catch (...) {
  return false;
}

// Once the deadline has passed, the call has failed, whatever it returns or throws.
template <class Call>
std::optional<Duration> within(const std::optional<Deadline>& deadline, Duration timeout,
                               const Call& call) {
  std::string detail;
  try {
    const std::optional<Duration> again = call();
    if (!deadline || !deadline->passed()) return again;
  } catch (...) {
    if (!deadline || !deadline->passed()) throw;
    detail = ": " + thrown();
  }
  throw Error(ErrorCode::Timeout, fmt::format("the reconcile took longer than its timeout of {}{}",
                                              format_duration(timeout), detail));
}

}  // namespace

Controller::Controller(const ControllerSpec& spec, const std::vector<ControllerSpec>& all,
                       SharedCache& cache, const Client& client,
                       const std::vector<std::string>& namespaces, prometheus::Registry& registry)
    : spec_(spec),
      registry_(registry),
      queue_({spec_.options.first_retry, spec_.options.longest_retry, std::random_device()()},
             spec_.options.name, spec_.options.workers, registry),
      readers_(cache, client, spec_, namespaces, std::bind_front(&WorkQueue::add, &queue_)),
      child_policy_{.other_managers = other_managers(spec, all)},
      condition_owners_(!child_policy_.other_managers.empty()) {}

void Controller::start(const Dependencies& deps) {
  // Before the first reconciles, so that no key falls between the two.
  if (spec_.options.enqueuer) {
    enqueuer_.emplace(*spec_.options.enqueuer, [this](const Key& key) {
      readers_.wake_owner(key.ns, key.name, {TriggerType::Enqueued});
    });
  }
  readers_.open();
  if (deps.tracker != nullptr) {
    verdicts_ = deps.tracker->subscribe([this](const rollout::Change& change) {
      for (const OwnerReference& owner : change.rollout().owners()) {
        if (!owner.kind.same_as(spec_.kind)) continue;
        const Key& key = change.rollout().key();
        const Kind* kind = &*workload_kinds_.insert(change.rollout().kind()).first;
        readers_.wake_owner(key.ns, owner.name,
                            {.type = TriggerType::Rollout,
                             .listed = change.type() == rollout::Change::Type::Found,
                             .kind = kind,
                             .key = key});
      }
    });
  }
  Dependencies ours = deps;
  ours.client = deps.client.with_field_manager(spec_.options.field_manager);
  for (int i = 0; i < spec_.options.workers; ++i) {
    workers_.emplace_back([this, ours] { work(ours); });
  }
  log::info("reconciling",
            {{"controller", spec_.options.name}, {"workers", spec_.options.workers}});
}

void Controller::join() {
  enqueuer_.reset();
  workers_.clear();
  verdicts_.reset();
}

void Controller::work(const Dependencies& deps) {
  const std::stop_token stop = deps.client.stop_token();
  while (const std::optional<WorkQueue::Turn> turn = queue_.take(stop)) {
    const Key& key = turn->key;
    if (const auto wait = suspects_.wait(key, turn->causes, Instant::clock::now())) {
      queue_.defer(*turn, *wait);
      continue;
    }
    queue_.count_triggers(turn->causes);
    Json fields = {{"controller", spec_.options.name}};
    if (!key.ns.empty()) fields.set("namespace", key.ns);
    const log::Scope scope(fields.set("name", key.name));
    try {
      const std::optional<Duration> again = process(deps, key, turn->causes);
      if (!queue_.succeeded(key, again)) continue;
      const auto [entry, reader] = readers_.subject(key);
      const bool cleaning = entry && reader->object(*entry).deleting();
      log::warning(
          cleaning ? "clean_up keeps asking to run again at once, so it is slowed down. Give "
                     "CleanUp::again_after a longer delay"
                   : "the reconciler keeps asking to run again at once, so it is slowed down. Give "
                     "Next::after a delay that lies in the future",
          {{"delay_ms", again->count()}});
    } catch (...) {
      handle_failure(key, stop);
    }
  }
}

void Controller::handle_failure(const Key& key, const std::stop_token& stop) try {
  if (!stop.stop_requested()) throw;
  queue_.postponed(key);
} catch (const TerminalError& error) {
  queue_.gave_up(key);
  log::error(error.what(), {{"retry_in", "after a change"}});
} catch (const Error& error) {
  const bool waiting = admission::is_guard_denial(error);
  const Duration wait = waiting ? queue_.postponed(key) : queue_.failed(key);
  (waiting ? log::info : log::error)(error.what(), {{"retry_in", format_duration(wait)}});
} catch (...) {
  log::error("the reconciler failed: " + thrown(),
             {{"retry_in", format_duration(queue_.failed(key))}});
}

std::optional<Duration> Controller::reconcile_now(const Dependencies& deps, const Key& key) {
  Causes causes;
  for (const Trigger& given : deps.pass->triggers) {
    causes.push_back({.type = given.type, .kind = &given.kind, .key = given.key});
  }
  if (causes.empty()) causes.push_back({TriggerType::Start});
  return process(deps, key, causes);
}

std::optional<Duration> Controller::process(const Dependencies& deps, const Key& key,
                                            const Causes& causes) {
  while (const std::optional<Object> removed = readers_.take_removed(key)) {
    try {
      spec_.options.on_removed(*removed);
    } catch (...) {
      log::error("on_removed failed: " + thrown());
    }
  }
  const auto [entry, reader] = readers_.subject(key);
  if (!entry) {
    suspects_.forget(key);
    return {};
  }
  std::optional<Deadline> deadline;
  std::optional<Dependencies> limited;
  if (spec_.options.timeout > Duration::zero()) {
    deadline.emplace(deps.client.stop_token(), spec_.options.timeout);
    limited.emplace(deps).client = deps.client.with_stop(deadline->token());
  }
  ReconcileCall call(limited ? *limited : deps, readers_, *reader, reader->object(*entry));
  call.set_causes(causes);
  const Instant began = Instant::clock::now();
  TurnTrace trace(causes, suspects_.has(key, began));
  try {
    const std::optional<Duration> again =
        within(deadline, spec_.options.timeout, [&] { return reconcile(call); });
    explain(call, causes, trace, began);
    return again;
  } catch (...) {
    explain(call, causes, trace, began);
    if (!deps.client.stop_token().stop_requested() && !is_held_by_guard()) {
      call.event(EventType::Warning, "ReconcileFailed",
                 (call.object().deleting() ? "the deletion is blocked: " : "") + thrown());
    }
    throw;
  }
}

void Controller::explain(const ReconcileCall& call, const Causes& causes, const TurnTrace& trace,
                         Instant began) {
  const Instant now = Instant::clock::now();
  trace.log(std::chrono::ceil<Duration>(now - began));
  if (call.deps().pass != nullptr) return;  // nothing wakes a single pass, so it cannot loop
  const auto finding = suspects_.judge(call.object().key(), causes, trace.writes(), now);
  if (!finding) return;
  call.event(EventType::Warning, finding->reason, finding->message);
  if (finding->is_new) log::warning(finding->message);
}

std::optional<Duration> Controller::reconcile(ReconcileCall& call) try {
  const Object& object = call.object();
  const Finalizer& finalizer = spec_.options.finalizer;
  if (call.deps().planning() && object.deleting()) return {};
  if (finalizer.clean_up && !object.deleting() && !call.deps().planning()) {
    // An object that we can never reconcile needs no clean-up, and must stay free to go.
    if (spec_.check_fit && !has_finalizer(object, finalizer.name)) spec_.check_fit(object);
    call.record_selector(own_claim(call.deps()), spec_.options.label_selector);
    // These writes update `object`, which may turn out to be being deleted.
    if (!call.set_finalizer(finalizer.name, true) && !object.deleting()) return {};
  }
  Children children(call, child_policy_);
  StatusWriter status(call, condition_owners_);
  Context context(call, children, status);
  if (!object.deleting()) {
    const Next next = spec_.reconciler(object, context);
    status.finish();
    return next.delay();
  }
  // The status is never finished here: a later try may need any of it.
  if (!finalizer.clean_up || !has_finalizer(object, finalizer.name)) return {};
  if (const std::optional<Duration> wait = wait_for_other_copy(call)) return wait;
  const std::optional<Duration> delay = finalizer.clean_up(object, context).delay();
  if (delay) return delay;
  delete_children_elsewhere(call);
  call.set_finalizer(finalizer.name, false);
  return {};
} catch (const DoesNotFit& error) {
  if (error.uid() != call.object().uid()) throw;  // an edit to another object might not wake us
  if (!call.object().deleting()) throw TerminalError(error);
  // Cleaning up by a half-read object could remove the wrong thing.
  throw TerminalError(
      fmt::format("{}. Correct the field, or remove the finalizer {} to skip the clean-up",
                  error.what(), spec_.options.finalizer.name));
}

// The annotation by which this copy of the operator claims an object. Replicas that share a Lease
// are one copy, even if the selector has changed. Without a Lease, the selector tells copies apart.
std::string Controller::own_claim(const Dependencies& deps) const {
  const ControllerOptions& options = spec_.options;
  return selector_annotation(
      options.finalizer.name,
      deps.lease.empty() ? options.label_selector : fmt::format("{} {}", deps.lease, options.name));
}

// A copy that is gone looks like one that is down for now. Cleaning up in its place could leak what
// only it can reach, so a person decides.
std::optional<Duration> Controller::wait_for_other_copy(const ReconcileCall& call) const {
  const Object& object = call.object();
  const std::string& finalizer = spec_.options.finalizer.name;
  if (LabelSelector::parse(spec_.options.label_selector).matches(object.labels())) return {};
  const std::vector<std::string> claims = other_claims(object, finalizer, own_claim(call.deps()));
  if (claims.empty()) return {};
  const std::optional<Time> since =
      parse_time(object["metadata"]["deletionTimestamp"].string_or(""));
  if (since && std::chrono::system_clock::now() < *since + kQuietWait) return kQuietWait;
  const std::string message = waiting_message(object, finalizer, claims);
  call.event(EventType::Warning, "CleanUpWaiting", message);
  log::warning(message);
  return kRemindAfter;
}

void Controller::update_gauges() {
  queue_.update_gauges();
  suspects_.forget_expired(Instant::clock::now());
  std::map<prometheus::Labels, bool> blocked;
  for (const auto* readers : {&readers_.readable(), &readers_.owned()}) {
    for (const CacheReader* reader : *readers) {
      for (const auto& [code, reason] : {std::pair(ErrorCode::NotServed, "NotServed"),
                                         std::pair(ErrorCode::Forbidden, "Forbidden")}) {
        blocked[{{"controller", spec_.options.name},
                 {"group", std::string(reader->kind().group())},
                 {"kind", reader->kind().name()},
                 {"reason", reason}}] |= reader->refused(code);
      }
    }
  }
  auto& gauges = family<Gauge>(registry_, "rootward_controller_watch_blocked",
                               "1 while a controller cannot watch a kind that it needs.");
  for (const auto& [labels, is_blocked] : blocked) gauges.Add(labels).Set(is_blocked ? 1 : 0);
}

}  // namespace rootward::detail
