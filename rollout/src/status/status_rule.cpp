// Parsing and running a test of `kubectl wait --for`.
#include "rootward/rollout/status_rule.hpp"

#include <algorithm>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/rollout/kinds.hpp"
#include "status/json_path.hpp"
#include "status/signals.hpp"

namespace rootward::rollout {
namespace {

constexpr std::size_t kLongestStatusTest = 1024;

// The first = that is outside a filter.
std::size_t end_of_tested_path(std::string_view text) {
  int depth = 0;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') {
      ++i;
    } else if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (depth > 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (c == '[' || c == ']') {
      depth += c == '[' ? 1 : -1;
    } else if (c == '=' && depth == 0) {
      return i;
    }
  }
  return std::string_view::npos;
}

// No shell has removed those that were copied into an annotation.
std::string_view without_outer_quotes(std::string_view text) {
  const bool quoted =
      text.size() > 1 && text.front() == text.back() && (text[0] == '\'' || text[0] == '"');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

bool has_wanted_condition(const Object& object, const std::string& type, const std::string& value) {
  using rootward::detail::lowercase;
  for (const Json& one : object["status"]["conditions"].items()) {
    if (lowercase(one["type"].string_or("")) != type || !one["status"].is_string()) continue;
    const Json& holder = one["observedGeneration"].is_int() ? one : object["status"];
    return !detail::is_behind(holder, object) && lowercase(one["status"].as_string()) == value;
  }
  return false;
}

}  // namespace

// With neither a condition nor a path, it is "create".
struct StatusTest::Parsed {
  std::string text{};
  std::string condition{};  // in lower case, as its value is
  std::optional<detail::FieldPath> path{};
  std::optional<std::string> value{};

  void read_condition(std::string_view rest) {
    const std::size_t equals = rest.find('=');
    condition = rootward::detail::lowercase(rest.substr(0, equals));
    value = equals == std::string_view::npos ? "true"
                                             : rootward::detail::lowercase(rest.substr(equals + 1));
    if (condition.empty()) throw bad_input("it names no condition, as condition=Ready does");
    if (value->empty() || value->starts_with('=')) {
      throw bad_input("one = and a status follow the type, as in condition=Ready=False");
    }
  }

  void read_path(std::string_view rest) {
    const std::size_t equals = end_of_tested_path(rest);
    std::string_view field = without_outer_quotes(rest.substr(0, equals));
    if (field.starts_with('{')) {
      if (!field.ends_with('}')) {
        throw bad_input("}} must end the path, as in jsonpath={{.status.phase}}=Running");
      }
      field = field.substr(1, field.size() - 2);
    }
    path = detail::FieldPath::parse(field);
    if (equals == std::string_view::npos) return;
    const std::string_view wanted = rootward::detail::trimmed(rest.substr(equals + 1));
    if (wanted.empty() || wanted.starts_with('=')) {
      throw bad_input("one = and a value follow the path; leave both out to accept any value");
    }
    value = without_outer_quotes(wanted);
  }
};

StatusTest StatusTest::parse(std::string_view text) {
  text = rootward::detail::trimmed(text);
  Parsed parsed{.text = std::string(text)};
  const std::string word = rootward::detail::lowercase(text);
  try {
    if (text.size() > kLongestStatusTest) {
      throw bad_input("it is longer than {} bytes", kLongestStatusTest);
    }
    if (word.starts_with("condition=")) {
      parsed.read_condition(text.substr(text.find('=') + 1));
    } else if (word.starts_with("jsonpath=")) {
      parsed.read_path(text.substr(text.find('=') + 1));
    } else if (word == "delete") {
      throw bad_input("to wait for a deletion, use kubectl wait --for=delete");
    } else if (word != "create") {
      throw bad_input("write create, condition=TYPE[=STATUS] or jsonpath={{.PATH}}[=VALUE]");
    }
  } catch (const Error& error) {
    throw bad_input("invalid test {}: {}", rootward::detail::in_quotes(text), error.what());
  }
  return StatusTest(std::make_shared<const Parsed>(std::move(parsed)));
}

bool StatusTest::passes(const Object& object) const {
  const Parsed& test = *parsed_;
  if (!test.condition.empty()) return has_wanted_condition(object, test.condition, *test.value);
  if (!test.path) return true;
  const std::vector<const Json*> found = test.path->find(object);
  // kubectl gives up on several values. We cannot, so each must match.
  return !found.empty() && std::ranges::all_of(found, [&](const Json* value) {
    if (!test.value) return true;
    const auto text = detail::scalar_text(*value);
    return text && rootward::detail::trimmed(*text) == *test.value;
  });
}

const std::string& StatusTest::text() const {
  return parsed_->text;
}

StatusRule StatusRule::parse(std::string_view text, std::optional<StatusTest> StatusRule::* test) {
  using rootward::detail::in_quotes;
  const std::size_t colon = text.find(':');
  if (colon == 0 || colon == std::string_view::npos || text.find_first_of("=/ ") < colon) {
    throw bad_input("{} is not KIND:TEST, such as widget:condition=Synced", in_quotes(text));
  }
  StatusRule rule{std::string(text.substr(0, colon))};
  if (const auto kind = built_in_kind_named(rule.kind); kind && is_judged_by_pods(*kind)) {
    throw bad_input("{} is judged by its Pods, so it takes no rule", in_quotes(rule.kind));
  }
  rule.*test = StatusTest::parse(text.substr(colon + 1));
  return rule;
}

}  // namespace rootward::rollout
