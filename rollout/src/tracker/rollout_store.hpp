// The rollouts of one namespace, or of all: the cache, each workload's history, and one queue that
// says which to judge when. It does no I/O, and belongs to one thread at a time.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "index/object_index.hpp"
#include "model/private_access.hpp"
#include "tracker/history.hpp"

namespace rootward::rollout::detail {

struct Selection {
  // A hidden workload is judged, but only a CacheView shows it.
  enum class State { Unknown, Excluded, Hidden, Included };
  State state = State::Unknown;
  Owners owners{};
};

struct RolloutStoreOptions {
  Limits limits{};
  // A change waits this long, so that a burst is judged once and other watches can catch up.
  Duration settle{};
  // Whether a workload is wanted, and under whom. While Unknown, it waits for touch_owned().
  std::function<Selection(const Workload&)> select{};
  bool selective = false;  // the watches bring only workloads with some labels
};

struct CurrentPod {
  Rollout rollout;
  Time created;
};

class RolloutStore {
 public:
  RolloutStore(RolloutStoreOptions options, Time now)
      : options_(std::move(options)), opened_(now) {}

  Index& index() { return index_; }
  const Index& index() const { return index_; }

  // Each queues workloads to be judged.
  void touch(const ChangedWorkloads& workloads, Time now);
  void touch_owned(const Uid& owner, Time now);
  void touch_all(Time now);
  void clock_stepped(Duration step, Time now);

  std::optional<Time> next_due() const;
  // Judges a bounded number of the workloads that are due.
  void advance(Time now, const MissingKinds& missing, std::vector<Change>& changes);
  // True from the time that every workload first had its verdict.
  bool caught_up() const { return advanced_ && backlog_ == 0; }

  const Rollout* find_rollout(const Uid& uid) const;  // even a hidden one
  void add_rollouts(std::vector<Rollout>& out) const;
  void add_owned(const Uid& owner, std::vector<Rollout>& out, bool hidden_too = false) const;
  // Empty unless the Pod is of its workload's current revision.
  std::optional<CurrentPod> find_current_pod(const Uid& uid) const;

 private:
  struct Entry {
    std::optional<History> history{};
    std::optional<Rollout> rollout{};
    Boxed<Rollout> outgoing{};
    Owners owners{};
    Uid controller{};
    RevisionId revision{};  // the current one, if known
    Time due = Time::max();
    Time not_before{};   // it is not judged again before this
    Stamp first_seen{};  // first, which is long before its first verdict if those are held
    bool in_backlog = false;
    bool excluded = false;
    bool shown = false;  // listeners know of `rollout`
  };

  void schedule(const Uid& uid, Entry& entry, Time due);
  void review(const Uid& uid, Time now, std::vector<Change>& changes);
  void touch_owners(const std::vector<Uid>& owners, Time now);
  std::vector<Verdict> verdicts_beneath(const Uid& owner) const;
  bool is_old(const Evidence& evidence, Time first_seen, Time now) const;
  void judge_entry(const Workload& workload, Entry& entry, Time now, std::vector<Change>& changes);
  Verdict make_verdict(const Workload& workload, std::int64_t revision, Judgement judgement);
  void file_under_owners(const Uid& uid, Entry& entry, const Uid& controller, Owners owners);

  RolloutStoreOptions options_;
  Time opened_;
  Index index_;
  MissingKinds missing_;
  UidMap<Entry> entries_;
  std::set<std::pair<Time, Uid>> queue_;
  std::set<std::pair<Uid, Uid>> owned_;  // an owner at any height, and a workload
  // The last complete verdict of each kind and size.
  std::map<std::pair<const TrackedKind*, int>, Verdict> complete_;
  bool advanced_ = false;
  std::size_t backlog_ = 0;  // workloads from the first lists that await their first verdict
};

}  // namespace rootward::rollout::detail
