#include "causes/pod_health.hpp"

#include <algorithm>
#include <tuple>

#include "causes/classify_event.hpp"
#include "causes/crash_loop.hpp"
#include "causes/symptom_table.hpp"

namespace rootward::rollout::detail {
namespace {

// A registry that says no does so at once, so a shorter retry is no sign of a change.
constexpr auto kPromisingPull = std::chrono::seconds(3);

Stamp last_of(const CachedEvent* cached) {
  return cached != nullptr ? cached->last : Stamp();
}

class PodChecker {
 public:
  PodChecker(const Pod& pod, std::span<const CachedEvent> events, const Limits& limits,
             Stamp fault_began, Clock& clock)
      : pod_(pod), events_(events), limits_(limits), fault_began_(fault_began), clock_(clock) {}

  PodHealth run() {
    if (pod_.terminating)
      return {.pod = &pod_, .symptom = Symptom::Terminating, .since = pod_.deletion};
    PodHealth worst = plain(Symptom::None);
    if (!pod_.trouble) return worst;
    bool initializing = false;
    bool within_grace = false;
    for (const ContainerTrouble& container : pod_.trouble->containers) {
      if (initializing && container.symptom == Symptom::Waiting && !container.last_run) continue;
      initializing = initializing || (container.init && !container.ready);
      const PodHealth found = of_container(container);
      if (found.symptom != Symptom::None && found.comes_before(worst)) worst = found;
      within_grace = within_grace || found.within_grace;
    }
    worst.within_grace = within_grace;
    if (!pod_.ready && (worst.symptom == Symptom::None || has_no_node())) {
      worst = plain(pod_.trouble->symptom);
    }
    if (worst.symptom != Symptom::None) add_event(worst);
    return worst;
  }

 private:
  PodHealth plain(Symptom symptom) const {
    return {.pod = &pod_, .symptom = symptom, .since = pod_.ready_changed};
  }

  bool has_no_node() const {
    const Symptom symptom = pod_.trouble->symptom;
    return symptom == Symptom::Unschedulable || symptom == Symptom::SchedulingGate ||
           symptom == Symptom::NotPlaced;
  }

  PodHealth of_container(const ContainerTrouble& container) {
    PodHealth found = plain(container.symptom);
    found.container = &container;
    found.message = container.message;
    if (cannot_start(container.symptom)) {
      add_start_failure(found);
      return found;
    }
    if (container.last_run && add_crashes(found, *container.last_run)) return found;
    if (container.symptom == Symptom::Starting) {
      // Each restart brings a new budget, which must not go on for ever.
      const bool fresh =
          !container.last_run || (container.last_run->symptom != Symptom::StartupKill &&
                                  container.ended_runs < limits_.crash_loop_runs);
      found.within_grace =
          fresh && clock_.within(container.running_since, container.startup_budget);
    }
    return found;
  }

  void add_start_failure(PodHealth& found) {
    const ContainerTrouble& container = *found.container;
    const bool pull = is_pull(container.symptom);
    const CachedEvent* error =
        find_event(events_, pull ? Topic::PullError : Topic::StartError, container.name);
    if (container.bare_back_off && error != nullptr) {
      found.symptom = error->symptom;
      found.message = error->message;
    }
    found.last_failed_try = last_of(error);
    const auto grace = row_of(found.symptom).grace;
    if (grace == nullptr) {
      found.failed = true;
      return;
    }
    const PodTrouble& trouble = *pod_.trouble;
    const Stamp since = std::max({trouble.last_step, trouble.last_transition,
                                  container.last_run ? container.last_run->finished : Stamp(),
                                  error != nullptr ? error->first : fault_began_});
    found.failed = clock_.elapsed(since, limits_.*grace) &&
                   !(pull && is_pulling_again(container, since, limits_.*grace));
  }

  // The status keeps the old error all through a retry, so only Events show one.
  bool is_pulling_again(const ContainerTrouble& container, Stamp since, Duration grace) {
    const CachedEvent* pulling = find_event(events_, Topic::Pulling, container.name);
    const Stamp failed = std::max(last_of(find_event(events_, Topic::PullError, container.name)),
                                  last_of(find_event(events_, Topic::PullBackOff, container.name)));
    if (pulling == nullptr || pulling->last <= failed || (!failed && pulling->count < 2)) {
      return false;
    }
    const bool had_failed = Clock(pulling->last.time()).elapsed(since, grace);
    return !had_failed || clock_.elapsed(pulling->last, kPromisingPull);
  }

  bool add_crashes(PodHealth& found, const Run& run) {
    using State = Crashes::State;
    const Crashes crashes = crashes_of(*found.container, pod_, limits_, clock_);
    if (crashes.state == State::Over) return false;
    found.symptom = run.symptom;
    for (const Topic topic : {Topic::ProbeKill, Topic::Hook}) {
      const CachedEvent* cached = find_event(events_, topic, found.container->name);
      if (cached != nullptr && cached->last >= run.started && run.symptom != Symptom::OutOfMemory) {
        found.symptom = cached->symptom;
      }
    }
    found.last_failed_try = run.finished;
    if (run.finished && found.container->reason == "CrashLoopBackOff") {
      found.next_try = Stamp(run.finished.time() + found.container->back_off);
    }
    found.failed = crashes.state == State::Looping;
    found.within_grace = crashes.state == State::WithinGrace;
    // Being Ready between crashes is no progress.
    if (found.failed) found.since = std::min(found.since, crashes.since);
    return true;
  }

  // An Event from a stage that the Pod has passed would mislead.
  bool is_relevant(const CachedEvent& cached, const PodHealth& found) const {
    const ContainerTrouble* container = found.container;
    if (cached.topic >= Topic::OtherWarning) return true;
    if (cached.topic <= Topic::Autoscaler) return has_no_node();
    if (container == nullptr) return found.symptom == Symptom::NodeSilent;
    if (!cached.about.empty() && cached.about != container->name) return false;
    const bool unstarted = container->state == ContainerState::Waiting && !is_crash(found.symptom);
    if (cached.topic <= Topic::Sandbox) {
      return unstarted && !cannot_start(found.symptom) &&
             cached.last >= last_of(find_event(events_, Topic::Pulling));
    }
    if (cached.topic <= Topic::PullBackOff) {
      return is_pull(found.symptom) || (unstarted && cached.topic == Topic::Pulling);
    }
    if (cached.topic == Topic::StartError && unstarted) return true;
    const Stamp run = container->last_run && is_crash(found.symptom) ? container->last_run->started
                                                                     : container->running_since;
    return !unstarted && cached.last >= run;
  }

  void add_event(PodHealth& found) const {
    for (const CachedEvent& cached : events_) {
      if (is_relevant(cached, found) && tells_more(cached, found.event)) found.event = &cached;
    }
    const CachedEvent* event = found.event;
    if (event == nullptr || found.symptom < Symptom::Unschedulable) return;
    const bool explains =
        (found.symptom == Symptom::Waiting && event->topic <= Topic::Sandbox) ||
        (found.symptom == Symptom::Unschedulable && event->topic == Topic::Autoscaler);
    if (explains && event->symptom != Symptom::None) found.symptom = event->symptom;
    if (is_fault(found.symptom)) found.last_failed_try = event->last;
  }

  const Pod& pod_;
  const std::span<const CachedEvent> events_;
  const Limits& limits_;
  const Stamp fault_began_;
  Clock& clock_;
};

}  // namespace

bool PodHealth::comes_before(const PodHealth& other) const {
  return std::tuple(!failed, symptom, pod->name.view()) <
         std::tuple(!other.failed, other.symptom, other.pod->name.view());
}

PodHealth check_pod(const Pod& pod, std::span<const CachedEvent> events, const Limits& limits,
                    Stamp fault_began, Clock& clock) {
  return PodChecker(pod, events, limits, fault_began, clock).run();
}

}  // namespace rootward::rollout::detail
