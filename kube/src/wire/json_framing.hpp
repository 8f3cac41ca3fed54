// Finds where JSON values begin and end without parsing them, so that lists and watches can be cut
// into items as their bytes arrive. What is inside an item is checked when it is decoded.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "rootward/kube/detail/raw_json.hpp"

namespace rootward::detail {

// A megabyte of "<" reads back as six, and admission can grow an object further.
constexpr std::size_t kMaxItemBytes = std::size_t{32} << 20;

using Visit = std::function<void(std::string_view)>;

// Cuts {"items": [...], ...} into items, holding at most one at a time.
class ListSplitter {
 public:
  void feed(std::string_view bytes, const Visit& visit);
  // The list with an empty "items". Throws if it was cut short.
  const std::string& finish() const;

 private:
  bool entering_items() const;

  std::string without_items_;
  std::string partial_item_;
  int depth_ = 0;
  bool in_items_ = false;
  bool in_string_ = false;
  bool escaped_ = false;
};

// Cuts a watch into its lines. A last line with no end is never visited.
class LineSplitter {
 public:
  void feed(std::string_view bytes, const Visit& visit);
  bool midway() const { return !partial_line_.empty(); }

 private:
  std::string partial_line_;
};

}  // namespace rootward::detail
