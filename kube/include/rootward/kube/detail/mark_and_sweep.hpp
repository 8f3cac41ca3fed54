// Mark and sweep, by which every cache learns from a list what was deleted while no watch was open.
// A cache stores mark() in each entry that the Watch delivers. It belongs to one thread at a time.
#pragma once

#include <vector>

namespace rootward::detail {

class Relist {
 public:
  using Mark = unsigned;

  void start() { ++mark_; }
  Mark mark() const { return mark_; }

  // When the list has finished: the keys of `map` whose entry it did not deliver.
  template <class Map>
  std::vector<typename Map::key_type> missing(const Map& map) const {
    return missing(map, [](const auto&) { return true; });
  }
  // The same, for a list that covers only some of the keys.
  template <class Map, class Covers>
  std::vector<typename Map::key_type> missing(const Map& map, const Covers& covers) const {
    std::vector<typename Map::key_type> keys;
    for (const auto& [key, entry] : map) {
      if (entry.mark != mark_ && covers(key)) keys.push_back(key);
    }
    return keys;
  }

 private:
  Mark mark_ = 0;
};

}  // namespace rootward::detail
