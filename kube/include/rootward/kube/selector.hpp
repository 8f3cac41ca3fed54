// A label selector, as kubectl's -l takes it. An immutable value.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rootward/kube/object.hpp"

namespace rootward {

class LabelSelector {
 public:
  LabelSelector() = default;  // matches everything

  // "app=web,tier!=db,env in (a,b),zone notin (c),canary,!legacy,shard>2".
  // Throws Error (BadInput) with the place and the cause.
  static LabelSelector parse(std::string_view text);

  bool matches(const Labels& labels) const;
  bool empty() const { return requirements_.empty(); }
  std::string text() const;  // as ListOptions::label_selector takes it

 private:
  enum class Operator { In, NotIn, Exists, DoesNotExist, GreaterThan, LessThan };
  struct Requirement {
    std::string key;
    Operator op;
    std::vector<std::string> values;
  };
  class Parser;

  std::vector<Requirement> requirements_;
};

}  // namespace rootward
