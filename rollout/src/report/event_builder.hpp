// Turns a tracker's changes into Events. Pure: changes go in, and Events come out.
#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "model/private_access.hpp"
#include "rootward/kube/event_recorder.hpp"
#include "tracker/listener.hpp"

namespace rootward::rollout::detail {

class EventBuilder {
 public:
  explicit EventBuilder(std::vector<Kind> subject_kinds)
      : subject_kinds_(std::move(subject_kinds)) {}

  std::vector<Event> events_for(const Change& change, Time now);
  std::optional<Event> forward(const PodEvent& pod_event, Time now);
  void mark_as_written(const Rollout& rollout, std::string_view step);

  // Whether a rollout that we found has completed so lately that its Events are still kept. Its
  // RolloutComplete is then due, if its RolloutStarted exists.
  static bool ended_lately(const Rollout& rollout, Time now);
  Event missed_completion(const Rollout& rollout, Time now) const;

  bool is_reporting_any() const { return !records_.empty(); }
  void forget_finished(Time now);

 private:
  struct EventRecords {
    std::string prefix{};  // of its Events' names
    std::set<std::string> recorded{};
    int created = 0;  // the furthest that it has come
    int ready = 0;
    std::map<std::string, int> forwarded{};  // by reason
    std::optional<Time> found{};             // if it began before we looked
    std::optional<Time> finished{};
    // As sorted.
    Time first_step{};
    Time last_outcome{};  // of this revision or one before
  };

  Event event(const Rollout& rollout, std::string_view step, std::string_view reason,
              std::string_view text) const;
  Event completion(const Rollout& rollout, std::optional<Duration> duration) const;
  void add_progress(const Rollout& rollout, EventRecords& records,
                    std::vector<Event>& events) const;
  void add_trouble(const Rollout& rollout, std::vector<Event>& events) const;
  static void set_times(Event& event, Time when, EventRecords& records);
  bool is_reporting(const Rollout& rollout) const;  // it is under way, or only just over
  EventRecords& open(const Rollout& rollout);
  void close(const Uid& workload, std::optional<Time> finished);

  std::vector<Kind> subject_kinds_;
  std::unordered_map<Uid, EventRecords, UidHash> records_;
  // The workload and revision of the last change, if that revision was replaced.
  std::pair<Uid, std::int64_t> last_replaced_;
};

}  // namespace rootward::rollout::detail
