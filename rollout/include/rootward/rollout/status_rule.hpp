// Saying when an object is ready or has failed, where its status does not tell by itself. Values.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "rootward/kube/object.hpp"

namespace rootward::rollout {

// A test as `kubectl wait --for` takes it: "create", "condition=Synced", "condition=Ready=False",
// "jsonpath={.status.endpoint}" or "jsonpath={.status.phase}=Running".
class StatusTest {
 public:
  static StatusTest parse(std::string_view text);  // throws Error (BadInput)

  bool passes(const Object& object) const;
  const std::string& text() const;

 private:
  struct Parsed;
  explicit StatusTest(std::shared_ptr<const Parsed> parsed) : parsed_(std::move(parsed)) {}

  std::shared_ptr<const Parsed> parsed_;
};

// For each object of a kind that is not judged by its Pods. An object's rootward.io/ready-when and
// rootward.io/failed-when annotations apply where no rule gives that test.
struct StatusRule {
  std::string kind{};  // see spells()
  std::optional<StatusTest> ready_when{};
  std::optional<StatusTest> failed_when{};

  // From "KIND:TEST", as the flags take it. `test` says which of the two it is. Throws Error
  // (BadInput).
  static StatusRule parse(std::string_view text, std::optional<StatusTest> StatusRule::* test);
};

}  // namespace rootward::rollout
