// Hashes a Pod template as its JSON streams past. See detail::template_digest for what it ignores.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rootward::detail {

class TemplateDigest {
 public:
  void open(bool list);
  void key(std::string_view name) { levels_.back().key = name; }
  void scalar(std::string_view text, bool quoted);
  void close();

  std::size_t depth() const { return levels_.size(); }
  std::uint64_t value() const { return value_; }  // once the outermost object is closed

 private:
  struct Level {
    bool list = false;
    std::uint64_t hash = 0;
    std::string key{};
  };

  void add(std::uint64_t hash);
  bool at_quantity() const;

  std::vector<Level> levels_;
  std::uint64_t value_ = 0;
};

}  // namespace rootward::detail
