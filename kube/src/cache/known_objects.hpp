// What a Watch has delivered, so that a list can show what was deleted while nobody watched. Each
// object is kept as a small JSON text, with only what identifies it. One thread at a time.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rootward/kube/detail/mark_and_sweep.hpp"
#include "rootward/kube/item.hpp"

namespace rootward::detail {

class KnownObjects {
 public:
  void start_list() { relist_.start(); }
  // Returns the object of the same name that this one has replaced, if there was one.
  std::optional<std::string> put(const Item& item);
  void erase(const Key& key) { known_.erase(key); }
  // Forgets and returns the objects that the list lacked.
  std::vector<std::string> finish_list();

 private:
  struct Known {
    std::string uid{};
    std::string text{};
    Relist::Mark mark = 0;
  };

  std::map<Key, Known> known_;
  Relist relist_;
};

}  // namespace rootward::detail
