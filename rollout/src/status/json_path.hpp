// The part of kubectl's JSONPath that picks out fields. It has no recursion, so a search visits
// each value at most once for the path and once for a filter. A value.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rootward/kube/json.hpp"

namespace rootward::rollout::detail {

class FieldPath {
 public:
  // Without braces. Throws Error (BadInput).
  static FieldPath parse(std::string_view text);

  std::vector<const Json*> find(const Json& root) const;  // never a null

 private:
  struct Step {
    enum class Type { Field, Index, Each, Filter };
    Type type = Type::Field;
    std::string text{};  // the field, or what a filter compares with
    std::int64_t index = 0;
    std::vector<Step> subject{};  // of a filter
    std::optional<bool> equal{};  // empty: the subject need only exist
  };

  static std::vector<Step> take_steps(std::string_view& rest, bool in_filter);
  static Step take_bracket(std::string_view& rest, bool in_filter);
  static std::vector<const Json*> follow(const std::vector<Step>& steps, const Json& root);
  static bool lets_through(const Step& filter, const Json& item);

  std::vector<Step> steps_;
};

// As kubectl compares it. Empty for an object, a list or null.
std::optional<std::string> scalar_text(const Json& value);

}  // namespace rootward::rollout::detail
