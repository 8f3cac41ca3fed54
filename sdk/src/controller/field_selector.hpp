// A field selector, as kubectl's --field-selector takes it. An immutable value. It is matched here
// as well as by the server, because readers share a watch, and our own writes are cached too.
#pragma once

#include <vector>

#include "rootward/kube/object.hpp"

namespace rootward::detail {

class FieldSelector {
 public:
  // "spec.nodeName=a,status.phase!=Failed". Throws Error (BadInput).
  static FieldSelector parse(std::string_view text);

  bool matches(const Json& object) const;
  bool needs_whole_object() const;
  // The part that every API server can select on. Any other field would fail the watch.
  std::string for_server(const Kind& kind) const;

 private:
  struct Term {
    std::string path;
    std::string value;
    bool equal;
  };
  std::vector<Term> terms_;
};

}  // namespace rootward::detail
