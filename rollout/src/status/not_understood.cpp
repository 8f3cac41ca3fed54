// The flag that settles a status which no rule can read. People paste it into a shell, so nothing
// but plain characters from the cluster goes into it.
#include <fmt/core.h>
#include <algorithm>

#include "rootward/base/strings.hpp"
#include "status/general_rules.hpp"
#include "status/json_path.hpp"
#include "status/status.hpp"

namespace rootward::rollout::detail {
namespace {

bool is_safe_to_paste(std::string_view text, std::string_view also, std::size_t most = 64) {
  // A text that was cut would never match.
  return !text.empty() && text.size() <= most && std::ranges::all_of(text, [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
           c == '_' || c == '.' || also.find(c) != std::string_view::npos;
  });
}

// Empty unless the object passes it now.
std::string test_of_field(const Object& object, std::string path) {
  std::ranges::replace(path, '\'', '"');
  if (!is_safe_to_paste(path, "[]?()@=\"/", 100)) return {};
  try {
    const std::vector<const Json*> found = FieldPath::parse(path).find(object);
    const auto value = found.size() == 1 ? scalar_text(*found.front()) : std::nullopt;
    if (!value || !is_safe_to_paste(*value, " /:")) return {};
    return fmt::format("jsonpath={{{}}}={}", path, *value);
  } catch (const Error&) {
    return {};  // a column may use more of JSONPath than a test can
  }
}

std::string likely_test(const Object& object, const StatusSignals& signals,
                        const StatusHints& hints) {
  for (const StatusState& state : signals.states) {
    std::string test =
        test_of_field(object, state.path.empty() ? ".status" : ".status." + state.path);
    if (!test.empty()) return test;
  }
  for (auto one = signals.conditions.rbegin(); one != signals.conditions.rend(); ++one) {
    if (one->is_true() && !one->nested && is_safe_to_paste(one->type, "/")) {
      return "condition=" + one->type;
    }
  }
  for (const PrinterColumn& column : hints.columns) {
    if (std::string test = test_of_field(object, column.path); !test.empty()) return test;
  }
  // An address or an id differs each time, so only its presence is asked for.
  for (const auto& [key, value] : object["status"].members()) {
    if (key == "observedGeneration" || key == "conditions" || value.is_null()) continue;
    if (is_safe_to_paste(key, "") && !rootward::detail::contains(key, ".")) {
      return fmt::format("jsonpath={{.status.{}}}{}", key, value.bool_or(false) ? "=true" : "");
    }
  }
  return "create";
}

}  // namespace

std::string kind_for_flag(const Kind& kind) {
  std::string text = rootward::detail::lowercase(kind.name());
  if (!is_safe_to_paste(text, "")) return "KIND";
  return is_safe_to_paste(kind.group(), "", 100) ? fmt::format("{}.{}", text, kind.group()) : text;
}

Reading not_understood(const Object& object, const StatusSignals& signals,
                       const StatusHints& hints) {
  return {.reason = Reason::NotUnderstood,
          .message = fmt::format(
              "no rule can read its status. If it is ready now, pass --ready-when '{}:{}'",
              kind_for_flag(object.kind()), likely_test(object, signals, hints)),
          .advice = "Say when it is ready, by that flag or the annotation rootward.io/ready-when"};
}

}  // namespace rootward::rollout::detail
