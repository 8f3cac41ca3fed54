// Walks from workloads' controllers to their roots on a thread of its own, so that no watch or
// verdict waits for a request. Each owner is walked once, and again now and then. Thread-safe.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "rootward/base/backoff.hpp"
#include "rootward/kube/client.hpp"
#include "tracker/history.hpp"

namespace rootward::rollout::detail {

class OwnerCache {
 public:
  struct Kinds {
    std::string root{};
    std::string stop_at{};
  };

  // `changed` is called under no lock with a controller whose owners are new, or with none once
  // kinds() has an answer. The thread runs until the client's token fires.
  OwnerCache(Client client, Kinds spellings, std::function<void(const Uid&)> changed);
  ~OwnerCache();

  // As ownerref::kind_matches takes them; empty until discovery has answered.
  std::optional<Kinds> kinds() const;

  // The controller and those above it. Null until first walked; kept while the result is held.
  Owners find(const OwnerReference& controller, const std::string& ns);

 private:
  using Clock = std::chrono::steady_clock;
  using Id = std::pair<Uid, std::string>;

  struct Entry {
    OwnerReference controller{};
    Owners owners{};
    Duration retry{};
    bool asked = true;  // since the last walk
  };

  void run(const Kinds& spellings);
  bool resolve(const Kinds& spellings);
  void walk(const Id& id, std::unique_lock<std::mutex>& lock);

  const Client client_;
  const std::function<void(const Uid&)> changed_;
  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::optional<Kinds> kinds_;
  std::map<Id, Entry> entries_;
  std::set<std::pair<Clock::time_point, Id>> queue_;
  std::set<std::string> reported_;
  rootward::detail::Backoff jitter_{std::chrono::milliseconds(250), std::chrono::seconds(15)};
  std::thread thread_;
};

}  // namespace rootward::rollout::detail
