// The current state of all that a watch is about: from one tracker for each namespace, and by
// polling for the kinds that we may only get. Failures throw Error. For the main thread only.
#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>

#include "rootward/rollout/tracker.hpp"
#include "status/find_and_judge.hpp"
#include "status/watch/cluster_contact.hpp"

namespace rootward::cli {

// It takes over the log, which would tear the live view.
class FollowedObjects {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  FollowedObjects(const Client& client, const Query& query, const Look& first_look,
                  const Patience& patience);
  ~FollowedObjects();

  bool await_change(Duration limit);
  // Whether everything has been read once. It throws once contact has been lost for too long.
  bool check(Instant now);
  bool is_lost() const;

  struct State {
    std::vector<rollout::Rollout> rollouts;
    std::vector<rollout::Rollout> completed;  // since the last call; one may be replaced by now
    std::vector<Judged> objects;
  };
  State state(Instant now);
  // Whether state() may differ though no change was announced.
  bool polls() const;
  // What only has to exist is not watched, so this looks again. True if some of it is gone.
  bool find_deletions();
  Lines take_warnings();

 private:
  struct Part {
    rollout::Tracker tracker;
    ClusterContact contact;
    rollout::Subscription subscription;
  };

  void sort_targets(const Look& first_look);
  void remember_runs(const std::vector<rollout::Rollout>& current,
                     const std::vector<rollout::Rollout>& removed);
  void add_change(const rollout::Change& change);
  void account_for_unseen_jobs(std::vector<Judged>& objects, Instant now);
  void recover_missed_endings(std::vector<Judged>& objects, Instant now);

  const Client& client_;
  Query watched_;
  Query polled_;
  Query short_lived_;                       // the Jobs of the first look that may delete themselves
  std::map<Identity, Judged> unseen_jobs_;  // those that ran then, and that no tracker has had
  std::optional<Instant> unseen_until_;
  Query existing_;  // what only has to exist, and did at the first look
  std::vector<Identity> existing_objects_;
  Instant events_due_;
  std::vector<Judged> polled_objects_;
  Instant poll_due_;
  // What no tracker need have: an object that only has to exist, or a Job as it last was.
  std::map<Identity, Judged> settled_;
  std::set<std::string> removed_uids_;

  std::mutex mutex_;
  std::condition_variable news_;
  bool changed_ = false;
  std::vector<rollout::Rollout> completed_;
  std::vector<rollout::Rollout> removed_runs_;
  Lines warnings_;

  std::list<Part> parts_;
};

}  // namespace rootward::cli
