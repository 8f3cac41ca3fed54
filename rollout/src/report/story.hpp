// Turns a tracker's changes into Events. Pure: changes go in, Events come out.
//
// An Event's name says which rollout and step it tells, so that every replica and every restart
// gives the same one. Names sort in the story's order, since kubectl often leaves ties that way.
#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "read/seen_event.hpp"
#include "rootward/kube/event_recorder.hpp"
#include "rootward/rollout/detail/access.hpp"

namespace rootward::rollout::detail {

class Storyteller {
 public:
  explicit Storyteller(std::vector<Kind> subject_kinds)
      : subject_kinds_(std::move(subject_kinds)) {}

  std::vector<Event> tell(const Change& change, Time now);
  // `pod_created` is of the Event's Pod, which belongs to the current revision of `rollout`.
  std::optional<Event> forward(const SeenEvent& seen, Time pod_created, const Rollout& rollout,
                               Time now);

  // Whether a rollout that we found is complete, lately enough for Events to be kept. The Event
  // that ends its story is then due, if the one that opening_of() names exists.
  static bool ended_lately(const Rollout& rollout, Time now);
  static std::string opening_of(const Rollout& rollout);
  // What an opening would have been called, had its ReplicaSet not been refused at first.
  static std::string without_digest(std::string opening);
  Event missed_ending(const Rollout& rollout, Time now) const;

  bool remembers(const Rollout& rollout) const;  // it is under way, or only just over
  bool remembers_any() const { return !memories_.empty(); }
  void forget_finished(Time now);

 private:
  struct Memory {
    std::string prefix{};  // of its Events' names
    std::set<std::string> told{};
    int created = 0;  // the furthest that it has come
    int ready = 0;
    std::map<std::string, int> forwarded{};  // by reason
    std::optional<Time> found{};             // if it began before we looked
    std::optional<Time> finished{};
    // As sorted.
    Time opened{};
    Time last_outcome{};  // of this revision or one before
  };

  Event event(const Rollout& rollout, std::string_view step, std::string_view reason,
              std::string_view text) const;
  Event completion(const Rollout& rollout, std::optional<Duration> duration) const;
  void add_progress(const Rollout& rollout, Memory& memory, std::vector<Event>& events) const;
  void add_trouble(const Rollout& rollout, std::vector<Event>& events) const;
  static void place_in_time(Event& event, Time when, Memory& memory);
  Memory& open(const Rollout& rollout);
  void close(const Uid& workload, std::optional<Time> finished);

  std::vector<Kind> subject_kinds_;
  std::unordered_map<Uid, Memory, UidHash> memories_;
  std::pair<Uid, std::int64_t>
      gave_way_;  // the workload and revision of the last change, if it did
};

}  // namespace rootward::rollout::detail
