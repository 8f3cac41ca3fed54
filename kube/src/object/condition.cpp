#include "rootward/kube/detail/condition.hpp"

#include "rootward/kube/detail/current_time.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/kube/time.hpp"

namespace rootward::detail {

Json condition(const Object& owner, std::string_view type, std::optional<bool> status,
               std::string_view reason, std::string_view message) {
  constexpr std::size_t kLongestMessage = 32768;  // metav1.Condition's limit
  const Json& before = owner.condition(type);
  const char* const word = !status ? "Unknown" : *status ? "True" : "False";
  const std::string now = format_time(current_time());
  return {{"type", type},
          {"status", word},
          {"observedGeneration", owner.generation()},
          {"lastTransitionTime",
           before["status"] == word ? before["lastTransitionTime"].string_or(now) : now},
          {"reason", reason},
          {"message", truncated(printable(message), kLongestMessage)}};
}

}  // namespace rootward::detail
