// Where a Json value came from, such as spec.ports[0].name, for errors to quote. Thread-safe.
//
// A child finds its path through its parents. A missing child and a copy have no parent, so their
// path is saved in a note when they are made. Each thread keeps its last few notes, and an error
// about an older one names no field.
#pragma once

#include "rootward/kube/json.hpp"

namespace rootward::detail {

class JsonPath {
 public:
  static std::string of(const Json& json);  // printable; empty if it is unknown

  // A null that lasts as long as the process, and stands for a child that `parent` lacks.
  static const Json& missing(const Json& parent, std::string_view key);
  static const Json& missing(const Json& parent, std::size_t index);
  // The number of a note of the value's path, for a copy to carry. Zero if it has none.
  static std::uint64_t note(const Json& json);

 private:
  class Text;
  static void prepend_path(const Json& json, Text& text);
  static const Json& null_for(const Json& parent, Text& text);
  static std::uint64_t keep(const Text& text);
  static std::uint64_t number_of(const Json& root);
};

}  // namespace rootward::detail
