#include "causes/symptom.hpp"

#include <algorithm>
#include <tuple>

#include "causes/crash_loop.hpp"
#include "causes/events.hpp"
#include "causes/signs.hpp"

namespace rootward::rollout::detail {
namespace {

// A registry that says no does so at once, so a shorter retry is no sign of a change.
constexpr auto kPromisingPull = std::chrono::seconds(3);

Stamp last_of(const Note* note) {
  return note != nullptr ? note->last : Stamp();
}

class Examiner {
 public:
  Examiner(const Pod& pod, std::span<const Note> notes, const Limits& limits, Stamp fault_began,
           Clock& clock)
      : pod_(pod), notes_(notes), limits_(limits), fault_began_(fault_began), clock_(clock) {}

  Symptom run() {
    if (pod_.terminating) return {.pod = &pod_, .sign = Sign::Terminating, .since = pod_.deletion};
    Symptom worst = plain(Sign::None);
    if (!pod_.trouble) return worst;
    bool initializing = false;
    bool excused = false;
    for (const ContainerTrouble& container : pod_.trouble->containers) {
      if (initializing && container.sign == Sign::Waiting && !container.last_run) continue;
      initializing = initializing || (container.init && !container.ready);
      const Symptom found = of_container(container);
      if (found.sign != Sign::None && found.comes_before(worst)) worst = found;
      excused = excused || found.excused;
    }
    worst.excused = excused;
    if (!pod_.ready && (worst.sign == Sign::None || has_no_node())) {
      worst = plain(pod_.trouble->sign);
    }
    if (worst.sign != Sign::None) add_event(worst);
    return worst;
  }

 private:
  Symptom plain(Sign sign) const {
    return {.pod = &pod_, .sign = sign, .since = pod_.ready_changed};
  }

  bool has_no_node() const {
    const Sign sign = pod_.trouble->sign;
    return sign == Sign::Unschedulable || sign == Sign::SchedulingGate || sign == Sign::NotPlaced;
  }

  Symptom of_container(const ContainerTrouble& container) {
    Symptom found = plain(container.sign);
    found.container = &container;
    found.message = container.message;
    if (cannot_start(container.sign)) {
      add_start_failure(found);
      return found;
    }
    if (container.last_run && add_crashes(found, *container.last_run)) return found;
    if (container.sign == Sign::Starting) {
      // Each restart brings a new budget, which must not go on for ever.
      const bool fresh = !container.last_run || (container.last_run->sign != Sign::StartupKill &&
                                                 container.ended_runs < limits_.crash_loop_runs);
      found.excused = fresh && clock_.within(container.running_since, container.startup_budget);
    }
    return found;
  }

  void add_start_failure(Symptom& found) {
    const ContainerTrouble& container = *found.container;
    const bool pull = is_pull(container.sign);
    const Note* error =
        find_note(notes_, pull ? Topic::PullError : Topic::StartError, container.name);
    if (container.bare_back_off && error != nullptr) {
      found.sign = error->sign;
      found.message = error->message;
    }
    found.last_failed_try = last_of(error);
    const auto grace = meaning_of(found.sign).grace;
    if (grace == nullptr) {
      found.doomed = true;
      return;
    }
    const PodTrouble& trouble = *pod_.trouble;
    const Stamp since = std::max({trouble.last_step, trouble.last_transition,
                                  container.last_run ? container.last_run->finished : Stamp(),
                                  error != nullptr ? error->first : fault_began_});
    found.doomed = clock_.elapsed(since, limits_.*grace) &&
                   !(pull && is_pulling_again(container, since, limits_.*grace));
  }

  // The status keeps the old error all through a retry, so only Events show one.
  bool is_pulling_again(const ContainerTrouble& container, Stamp since, Duration grace) {
    const Note* pulling = find_note(notes_, Topic::Pulling, container.name);
    const Stamp failed = std::max(last_of(find_note(notes_, Topic::PullError, container.name)),
                                  last_of(find_note(notes_, Topic::PullBackOff, container.name)));
    if (pulling == nullptr || pulling->last <= failed || (!failed && pulling->count < 2)) {
      return false;
    }
    const bool had_failed = Clock(pulling->last.time()).elapsed(since, grace);
    return !had_failed || clock_.elapsed(pulling->last, kPromisingPull);
  }

  bool add_crashes(Symptom& found, const Run& run) {
    using State = Crashes::State;
    const Crashes crashes = crashes_of(*found.container, pod_, limits_, clock_);
    if (crashes.state == State::Over) return false;
    found.sign = run.sign;
    for (const Topic topic : {Topic::ProbeKill, Topic::Hook}) {
      const Note* note = find_note(notes_, topic, found.container->name);
      if (note != nullptr && note->last >= run.started && run.sign != Sign::OutOfMemory) {
        found.sign = note->sign;
      }
    }
    found.last_failed_try = run.finished;
    if (run.finished && found.container->reason == "CrashLoopBackOff") {
      found.next_try = Stamp(run.finished.time() + found.container->back_off);
    }
    found.doomed = crashes.state == State::Looping;
    found.excused = crashes.state == State::WithinGrace;
    // Being Ready between crashes is no progress.
    if (found.doomed) found.since = std::min(found.since, crashes.since);
    return true;
  }

  // An Event from a stage that the Pod has passed would mislead.
  bool is_relevant(const Note& note, const Symptom& found) const {
    const ContainerTrouble* container = found.container;
    if (note.topic >= Topic::OtherWarning) return true;
    if (note.topic <= Topic::Autoscaler) return has_no_node();
    if (container == nullptr) return found.sign == Sign::NodeSilent;
    if (!note.about.empty() && note.about != container->name) return false;
    const bool unstarted = container->state == ContainerState::Waiting && !is_crash(found.sign);
    if (note.topic <= Topic::Sandbox) {
      return unstarted && !cannot_start(found.sign) &&
             note.last >= last_of(find_note(notes_, Topic::Pulling));
    }
    if (note.topic <= Topic::PullBackOff) {
      return is_pull(found.sign) || (unstarted && note.topic == Topic::Pulling);
    }
    if (note.topic == Topic::StartError && unstarted) return true;
    const Stamp run = container->last_run && is_crash(found.sign) ? container->last_run->started
                                                                  : container->running_since;
    return !unstarted && note.last >= run;
  }

  void add_event(Symptom& found) const {
    for (const Note& note : notes_) {
      if (is_relevant(note, found) && tells_more(note, found.event)) found.event = &note;
    }
    const Note* event = found.event;
    if (event == nullptr || found.sign < Sign::Unschedulable) return;
    const bool explains = (found.sign == Sign::Waiting && event->topic <= Topic::Sandbox) ||
                          (found.sign == Sign::Unschedulable && event->topic == Topic::Autoscaler);
    if (explains && event->sign != Sign::None) found.sign = event->sign;
    if (is_fault(found.sign)) found.last_failed_try = event->last;
  }

  const Pod& pod_;
  const std::span<const Note> notes_;
  const Limits& limits_;
  const Stamp fault_began_;
  Clock& clock_;
};

}  // namespace

bool Symptom::comes_before(const Symptom& other) const {
  return std::tuple(!doomed, sign, pod->name.view()) <
         std::tuple(!other.doomed, other.sign, other.pod->name.view());
}

Symptom examine(const Pod& pod, std::span<const Note> notes, const Limits& limits,
                Stamp fault_began, Clock& clock) {
  return Examiner(pod, notes, limits, fault_began, clock).run();
}

}  // namespace rootward::rollout::detail
