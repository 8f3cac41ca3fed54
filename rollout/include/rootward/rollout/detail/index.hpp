// The cache of projections: objects by uid, and children by their owner's. Changing one object
// takes constant time. One thread at a time, or several that only read.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "rootward/rollout/detail/judge.hpp"

namespace rootward::rollout::detail {

// To relist in place, put with a new mark until the list ends, and then sweep.
using Mark = std::uint16_t;

// The workloads whose evidence changed: none after a no-op, and two after an adoption. A workload
// that was itself erased is among them, and find() no longer finds it.
using Touched = std::vector<Uid>;

struct PodPlace {
  const Pod* pod = nullptr;
  Uid owner{};     // its controller
  Uid workload{};  // the same, or that one's Deployment
};

class Index {
 public:
  Index();
  Index(Index&&) noexcept;
  ~Index();

  Touched put(Projection projection, Mark mark = 0);
  Touched erase(const Uid& uid);
  // Erases the objects of `source` in `ns` (empty: everywhere) that carry another mark.
  Touched sweep(Source source, std::string_view ns, Mark mark);

  // Events expire, but what they said may still hold. So a note stays until its subject is well or
  // gone, and this drops those that are also older than `before`.
  void forget_notes(Time before);
  bool is_troubled(const Uid& subject) const;  // an owner, or a Pod with trouble
  std::size_t note_count() const { return notes_.size(); }

  // What these give is valid until the index next changes.
  const Workload* find(const Uid& uid) const;
  std::optional<PodPlace> find_pod(const Uid& uid) const;
  void each_workload(const std::function<void(const Workload&)>& visit) const;
  Evidence evidence(const Workload& workload, const Gaps& gaps = {}) const;

 private:
  struct WorkloadEntry {
    Workload workload;
    Mark mark;
  };
  // The children of one owner, which may come before it and outlast it.
  struct Family {
    Uid owner;
    std::size_t ns;  // hashed
    std::vector<Revision> revisions;
    std::vector<Pod> pods;
  };
  struct Place;
  struct Places;

  void put_note(const Projection& projection, Note note, Touched& touched);
  void put_workload(Workload workload, Mark mark, Touched& touched);
  template <class Child>
  void put_child(const Projection& projection, Child child, std::vector<Child> Family::* list,
                 Mark mark, Touched& touched);
  template <class Child>
  void remove_slot(std::vector<Child>& children, std::uint32_t slot);
  void erase_into(const Uid& uid, Touched& touched);
  const Uid& workload_of(const Family& family) const;
  void touch_owner(const Family& family, Touched& touched) const;
  const Family* family_of(const Uid& owner, std::string_view ns) const;

  std::unordered_map<Uid, WorkloadEntry, UidHash> workloads_;
  std::unordered_map<Uid, Family, UidHash> families_;
  std::unique_ptr<Places> places_;  // of revisions and Pods
  Notes notes_;
};

}  // namespace rootward::rollout::detail
