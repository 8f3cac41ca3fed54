#include "status/status.hpp"

namespace rootward::rollout {
struct StatusTest::Parsed {
  std::string text;
};
StatusTest StatusTest::parse(std::string_view text) {
  return StatusTest(std::make_shared<Parsed>(Parsed{std::string(text)}));
}
bool StatusTest::passes(const Object&) const {
  return false;
}
const std::string& StatusTest::text() const {
  return parsed_->text;
}
namespace detail {
Reading read_any_status(const Object&, const StatusHints&) {
  return {.has_status = false};
}
Reading apply_status_rules(Reading general, const Object&, std::span<const StatusRule>) {
  return general;
}
StatusHints hints_in(const Object&, std::string_view) {
  return {};
}
}  // namespace detail
}  // namespace rootward::rollout
