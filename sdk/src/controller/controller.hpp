// One controller's queue and workers. It works only between start() and join(), which belong to
// one thread. The rest is thread-safe.
#pragma once

#include <thread>

#include "children.hpp"
#include "enqueuer_link.hpp"
#include "status_writer.hpp"
#include "suspects.hpp"
#include "work_queue.hpp"

namespace rootward::detail {

class Controller {
 public:
  // `all` includes `spec`. They, the cache and the registry must outlive it.
  Controller(const ControllerSpec& spec, const std::vector<ControllerSpec>& all, SharedCache& cache,
             const Client& client, const std::vector<std::string>& namespaces,
             prometheus::Registry& registry);

  // What `deps` points to must last until join(), which waits for their client's token.
  void start(const Dependencies& deps);
  void join();

  // For a SinglePass, which never calls start().
  const ControllerSpec& spec() const { return spec_; }
  std::vector<Key> keys() const { return readers_.readable().front()->keys(); }
  bool selects(const Key& key) const { return readers_.subject(key).first != nullptr; }
  std::optional<Duration> reconcile_now(const Dependencies& deps, const Key& key);

  bool busy() { return queue_.busy(); }
  bool idle() { return queue_.idle(); }
  void update_gauges();

 private:
  void work(const Dependencies& deps);
  void handle_failure(const Key& key, const std::stop_token& stop);
  std::optional<Duration> process(const Dependencies& deps, const Key& key, const Causes& causes);
  void explain(const ReconcileCall& call, const Causes& causes, const TurnTrace& trace,
               Instant began);
  std::optional<Duration> reconcile(ReconcileCall& call);
  std::string own_claim(const Dependencies& deps) const;
  std::optional<Duration> wait_for_other_copy(const ReconcileCall& call) const;

  const ControllerSpec& spec_;
  prometheus::Registry& registry_;
  WorkQueue queue_;
  ControllerCache readers_;
  ChildPolicy child_policy_;
  ConditionOwners condition_owners_;
  Suspects suspects_;
  std::set<Kind> workload_kinds_;  // for Cause::kind to point to
  rollout::Subscription verdicts_;
  std::optional<EnqueuerLink> enqueuer_;
  std::vector<std::jthread> workers_;
};

}  // namespace rootward::detail
