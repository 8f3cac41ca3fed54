// One object of a list or watch, still encoded. It points into the connection's buffer, so it is
// valid only during the callback that receives it.
#pragma once

#include <string>
#include <string_view>

#include "rootward/kube/object.hpp"

namespace rootward {
namespace detail {
struct ItemAccess;
}

class Item {
 public:
  Item(const Kind& kind, std::string_view bytes) : kind_(&kind), bytes_(bytes) {}

  const Kind& kind() const { return *kind_; }
  std::string_view bytes() const { return bytes_; }

  // These two skip over the rest of the object.
  Key key() const;
  std::string resource_version() const;

  // The whole tree, with apiVersion and kind filled in. It is large: keep only what you need.
  Object object() const;

 private:
  friend struct detail::ItemAccess;

  const Kind* kind_;
  std::string_view bytes_;
  bool protobuf_ = false;  // only ever for rootward's own readers
};

}  // namespace rootward
