#include "status/json_path.hpp"

#include <algorithm>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"

namespace rootward::rollout::detail {
namespace {

bool take_mark(std::string_view& rest, std::string_view mark) {
  if (!rest.starts_with(mark)) return false;
  rest.remove_prefix(mark.size());
  return true;
}

void take_spaces(std::string_view& rest) {
  while (take_mark(rest, " ")) continue;
}

void expect_mark(std::string_view& rest, std::string_view mark) {
  take_spaces(rest);
  if (take_mark(rest, mark)) return;
  throw bad_input("{} is missing {}", mark,
                  rest.empty() ? "at the end" : "before " + rootward::detail::in_quotes(rest));
}

std::string take_until(std::string_view& rest, std::string_view ends) {
  std::string text;
  while (!rest.empty() && ends.find(rest.front()) == std::string_view::npos) {
    if (rest.front() == '\\' && rest.size() > 1) rest.remove_prefix(1);
    text += rest.front();
    rest.remove_prefix(1);
  }
  return text;
}

std::optional<std::string> take_quoted(std::string_view& rest) {
  if (!rest.starts_with('"') && !rest.starts_with('\'')) return {};
  const std::string_view quote = rest.substr(0, 1);
  rest.remove_prefix(1);
  std::string text = take_until(rest, quote);
  expect_mark(rest, quote);
  return text;
}

}  // namespace

FieldPath::Step FieldPath::take_bracket(std::string_view& rest, bool in_filter) {
  if (auto name = take_quoted(rest)) return {.text = std::move(*name)};
  if (take_mark(rest, "*")) return {.type = Step::Type::Each};
  if (!take_mark(rest, "?(")) {
    const auto index = rootward::detail::parse_number<std::int64_t>(take_until(rest, "]"));
    if (index) return {.type = Step::Type::Index, .index = *index};
    throw bad_input("brackets hold one index, *, a 'quoted' name or ?(@.field==\"value\")");
  }
  if (in_filter) throw bad_input("a filter cannot hold another");
  expect_mark(rest, "@");
  Step filter{.type = Step::Type::Filter, .subject = take_steps(rest, true)};
  take_spaces(rest);
  if (take_mark(rest, "==")) {
    filter.equal = true;
  } else if (take_mark(rest, "!=")) {
    filter.equal = false;
  } else if (!rest.starts_with(')')) {
    throw bad_input("a filter compares with == or !=, as in [?(@.type==\"Ready\")]");
  }
  if (filter.equal) {
    take_spaces(rest);
    const auto quoted = take_quoted(rest);
    filter.text = quoted ? *quoted : take_until(rest, ") ]");
    if (!quoted && (filter.text.empty() || filter.text.front() == '@')) {
      throw bad_input("a filter compares with a value, as in [?(@.type==\"Ready\")]");
    }
  }
  expect_mark(rest, ")");
  return filter;
}

std::vector<FieldPath::Step> FieldPath::take_steps(std::string_view& rest, bool in_filter) {
  std::vector<Step> steps;
  while (true) {
    if (take_mark(rest, "[")) {
      steps.push_back(take_bracket(rest, in_filter));
      expect_mark(rest, "]");
    } else if (take_mark(rest, ".")) {
      if (rest.starts_with('.')) throw bad_input(".. is not supported; give the whole path");
      if (rest.starts_with('[')) continue;
      if (take_mark(rest, "*")) {
        steps.push_back({.type = Step::Type::Each});
        continue;
      }
      steps.push_back({.text = take_until(rest, ".[]{}()=!<>,'\" ")});
      if (steps.back().text.empty()) throw bad_input("a field's name must follow each dot");
    } else {
      return steps;
    }
  }
}

FieldPath FieldPath::parse(std::string_view text) {
  text = rootward::detail::trimmed(text);
  take_mark(text, "$");
  if (text.empty()) throw bad_input("the path is empty");
  const std::string whole = (text.starts_with('.') ? "" : ".") + std::string(text);
  std::string_view rest = whole;
  FieldPath path;
  path.steps_ = take_steps(rest, false);
  if (!rest.empty()) throw bad_input("{} is no part of a path", rootward::detail::in_quotes(rest));
  return path;
}

bool FieldPath::lets_through(const Step& filter, const Json& item) {
  return std::ranges::any_of(follow(filter.subject, item), [&](const Json* value) {
    return !filter.equal || (scalar_text(*value) == filter.text) == *filter.equal;
  });
}

std::vector<const Json*> FieldPath::follow(const std::vector<Step>& steps, const Json& root) {
  std::vector<const Json*> found{&root};
  for (const Step& step : steps) {
    std::vector<const Json*> next;
    for (const Json* value : found) {
      if (step.type == Step::Type::Field) {
        next.push_back(&(*value)[step.text]);
      } else if (step.type == Step::Type::Index) {
        const std::int64_t at = step.index + (step.index < 0 ? std::ssize(value->items()) : 0);
        if (at >= 0) next.push_back(&(*value)[static_cast<std::size_t>(at)]);
      } else {
        const bool each = step.type == Step::Type::Each;
        for (std::size_t i = 0; i < value->items().size(); ++i) {
          if (each || lets_through(step, (*value)[i])) next.push_back(&(*value)[i]);
        }
        for (const auto& member : value->members()) {
          if (each) next.push_back(&member.value);
        }
      }
    }
    std::erase_if(next, [](const Json* value) { return value->is_null(); });
    found = std::move(next);
  }
  return found;
}

std::vector<const Json*> FieldPath::find(const Json& root) const {
  return follow(steps_, root);
}

std::optional<std::string> scalar_text(const Json& value) {
  if (value.is_string()) return value.as_string();
  if (value.is_bool() || value.is_number()) return value.dump();
  return {};
}

}  // namespace rootward::rollout::detail
