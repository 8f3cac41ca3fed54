// Values by uid, which never move. One thread at a time, or several that only read.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "rootward/rollout/detail/compact_types.hpp"

namespace rootward::rollout::detail {

// A std::unordered_map follows chains of nodes, and in a large cluster each is a cache miss. This
// is no larger, and touches only the node that it finds.
template <class Value>
class UidMap {
 public:
  Value* find(const Uid& uid) { return value_of(uid); }
  const Value* find(const Uid& uid) const { return value_of(uid); }
  Value& at(const Uid& uid) { return nodes_->at(place_of(uid))->value; }
  const Value& at(const Uid& uid) const { return nodes_->at(place_of(uid))->value; }
  bool contains(const Uid& uid) const { return places_.contains(uid); }
  std::size_t size() const { return places_.size(); }

  // The value, and whether it is new.
  std::pair<Value&, bool> find_or_add(const Uid& uid) {
    if (Value* known = find(uid)) return {*known, false};
    nodes_->push_back(std::make_unique<Node>(Node{uid, {}}));
    places_.insert(static_cast<Place>(nodes_->size() - 1));
    return {nodes_->back()->value, true};
  }

  bool erase(const Uid& uid) {
    const auto found = places_.find(uid);
    if (found == places_.end()) return false;
    const Place freed = *found;
    places_.erase(found);
    if (const auto last = static_cast<Place>(nodes_->size() - 1); freed != last) {
      places_.erase(last);
      std::swap((*nodes_)[freed], nodes_->back());
      places_.insert(freed);
    }
    nodes_->pop_back();
    return true;
  }

  // Calls `visit(uid, value)`, which must neither add nor erase. Values come much as they were
  // added, and so by name, in which order a scrape compresses best.
  void each(const auto& visit) {
    for (const auto& node : *nodes_) visit(std::as_const(node->uid), node->value);
  }
  void each(const auto& visit) const {
    for (const auto& node : *nodes_) visit(std::as_const(node->uid), std::as_const(node->value));
  }

 private:
  struct Node {
    Uid uid;
    Value value;
  };
  using Nodes = std::vector<std::unique_ptr<Node>>;
  using Place = std::uint32_t;

  struct ByUid {
    using is_transparent = void;
    const Nodes* nodes;

    static const Uid& of(const Uid& uid) { return uid; }
    const Uid& of(Place place) const { return (*nodes)[place]->uid; }
    std::size_t operator()(const auto& key) const { return UidHash()(of(key)); }
    bool operator()(const auto& a, const auto& b) const { return of(a) == of(b); }
  };

  // Past the end if it is absent.
  std::size_t place_of(const Uid& uid) const {
    const auto found = places_.find(uid);
    return found == places_.end() ? nodes_->size() : *found;
  }
  Value* value_of(const Uid& uid) const {
    const std::size_t place = place_of(uid);
    return place == nodes_->size() ? nullptr : &(*nodes_)[place]->value;
  }

  std::unique_ptr<Nodes> nodes_ = std::make_unique<Nodes>();  // places_ refers to it, across moves
  boost::unordered_flat_set<Place, ByUid, ByUid> places_{0, ByUid{nodes_.get()},
                                                         ByUid{nodes_.get()}};
};

}  // namespace rootward::rollout::detail
