// Choosing, among the objects that were read, those that a query is about. Pure.
#pragma once

#include <functional>
#include <unordered_map>

#include "status/query.hpp"

namespace rootward::cli {

class TargetIndex {
 public:
  explicit TargetIndex(const std::vector<Target>& targets);

  // An object with no namespace is cluster-scoped, or a manifest that goes wherever it is applied.
  std::vector<const Target*> naming(const Kind& kind, const Key& key) const;

 private:
  std::unordered_multimap<std::string, const Target*> by_name_;  // "" for a whole kind
};

// Gives the verdict on a named object that is not there. Empty: it is only reported as unmatched.
using JudgeAbsent = std::function<std::optional<rollout::Verdict>(const Target&, const Key&)>;

Survey choose(const std::vector<Judged>& objects, const Query& query,
              const JudgeAbsent& judge_absent);

}  // namespace rootward::cli
