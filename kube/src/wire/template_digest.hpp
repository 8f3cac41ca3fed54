// Hashes a Pod template as its JSON streams past. See detail::template_digest for what it ignores.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rootward::detail {

inline std::uint64_t mix(std::uint64_t left, std::uint64_t right) {
  std::uint64_t bits = left * 0x9e3779b97f4a7c15 + right + 1;
  bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27U) * 0x94d049bb133111eb;
  return bits ^ bits >> 31U;
}

std::uint64_t quantity_digest(std::string_view text);  // however it is spelled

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
