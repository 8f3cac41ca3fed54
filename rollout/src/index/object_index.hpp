// The cache of projections: objects by uid, and children by their owner's. Changing one object
// takes constant time. One thread at a time, or several that only read.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "judge/judge.hpp"
#include "model/uid_map.hpp"

namespace rootward::rollout::detail {

// To relist in place, put with a new mark until the list ends, and then sweep.
using Mark = std::uint16_t;

// The workloads whose evidence changed: none after a no-op, and two after an adoption. A workload
// that was itself erased is among them, and find() no longer finds it.
using ChangedWorkloads = std::vector<Uid>;

struct PodWithOwners {
  const Pod* pod = nullptr;
  Uid owner{};     // its controller
  Uid workload{};  // the same, or that one's Deployment
};

class Index {
 public:
  Index();
  Index(Index&&) noexcept;
  ~Index();

  ChangedWorkloads put(Projection projection, Mark mark = 0);
  ChangedWorkloads erase(const Uid& uid);
  // Erases the objects of `type` in `ns` (empty: everywhere) that carry another mark.
  ChangedWorkloads sweep(const TrackedKind& type, std::string_view ns, Mark mark);

  // Events expire, but what they said may still hold. So one stays until its subject is well or
  // gone, and this drops those that are also older than `before`.
  void drop_stale_events(Time before);
  bool is_troubled(const Uid& subject) const;  // an owner, or a Pod with trouble
  std::size_t event_count() const { return events_.size(); }

  // What these give is valid until the index next changes.
  const Workload* find(const Uid& uid) const;
  std::optional<PodWithOwners> find_pod(const Uid& uid) const;
  void each_workload(const std::function<void(const Workload&)>& visit) const;
  Evidence evidence(const Workload& workload, const MissingKinds& missing = {}) const;

 private:
  struct WorkloadEntry {
    Workload workload;
    Mark mark;
  };
  // The children of one owner, which may come before it and outlast it.
  struct Children {
    Uid owner;
    std::size_t ns;  // hashed
    const TrackedKind* revision_kind;
    std::vector<Revision> revisions;
    std::vector<Pod> pods;
  };
  struct Location;
  struct Locations;

  void put_event(const Projection& projection, CachedEvent cached, ChangedWorkloads& touched);
  void put_workload(Workload workload, Mark mark, ChangedWorkloads& touched);
  template <class Child>
  void put_child(const Projection& projection, Child child, std::vector<Child> Children::* list,
                 Mark mark, ChangedWorkloads& touched);
  template <class Child>
  void remove_slot(std::vector<Child>& list, std::uint32_t slot);
  void erase_into(const Uid& uid, ChangedWorkloads& touched);
  const Uid& workload_of(const Children& children) const;
  void touch_owner(const Children& children, ChangedWorkloads& touched) const;
  const Children* children_of(const Uid& owner, std::string_view ns) const;

  UidMap<WorkloadEntry> workloads_;
  UidMap<Children> children_;
  std::unique_ptr<Locations> locations_;  // of revisions and Pods
  EventCache events_;
};

}  // namespace rootward::rollout::detail
