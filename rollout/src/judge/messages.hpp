// The words of a verdict. They never depend on the time, so that a verdict changes only when a rule
// does. Pure functions.
#pragma once

#include <string>

#include "judge/facts.hpp"

namespace rootward::rollout::detail {

// What a rule found.
struct Ruling {
  Phase phase = Phase::Progressing;
  Reason reason = Reason::PodsNotReady;
  Cause cause = Cause::None;
  Pods culprits{};
  // The best Pod and container to show, where the rule knows better than "the first".
  const Pod* pod = nullptr;
  const ContainerTrouble* container = nullptr;
  Duration limit{};  // of the clock that ran out
};

std::string explain(const Ruling& ruling, const Facts& facts);
std::string explain_absence(const Ruling& ruling, Source source);

std::string describe(const ContainerTrouble& container);
std::string describe_refusal(const Facts& facts);
// Containers that merely wait their turn say the least. Null if there is none.
const ContainerTrouble* most_telling(const PodTrouble& trouble);

// By name, among those that pass `test`; null if none does.
template <class Test>
const Pod* first_of(const Pods& pods, const Test& test) {
  const Pod* first = nullptr;
  for (const Pod* pod : pods) {
    if (test(*pod) && (first == nullptr || pod->name.view() < first->name.view())) first = pod;
  }
  return first;
}

inline const Pod* first_of(const Pods& pods) {
  return first_of(pods, [](const Pod&) { return true; });
}

}  // namespace rootward::rollout::detail
