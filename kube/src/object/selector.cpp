#include "rootward/kube/selector.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/name_syntax.hpp"

namespace rootward {

class LabelSelector::Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  std::vector<Requirement> all() {
    std::vector<Requirement> requirements;
    if (at_end()) return requirements;
    do {
      requirements.push_back(requirement());
    } while (take(","));
    if (!at_end()) reject("expected a comma");
    return requirements;
  }

 private:
  [[noreturn]] void reject(std::string_view cause) const {
    throw bad_input("invalid label selector {} at character {}: {}", detail::in_quotes(text_),
                    token_ + 1, cause);
  }

  bool at_end() {
    token_ = at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return at_ == text_.size();
  }

  bool take(std::string_view symbol) {
    if (at_end() || !text_.substr(at_).starts_with(symbol)) return false;
    at_ += symbol.size();
    return true;
  }

  std::string word() {
    if (at_end()) return {};
    at_ = std::min(text_.find_first_of(" \t\r\n=!(),<>", at_), text_.size());
    return std::string(text_.substr(token_, at_ - token_));
  }

  std::string value() {
    std::string text = word();
    if (!detail::is_label_value(text)) {
      reject("a value is up to 63 letters and digits, with -, _ or . between them");
    }
    return text;
  }

  std::string bound() {
    std::string text = value();
    if (!detail::parse_number<std::int64_t>(text)) reject("< and > take a whole number");
    return text;
  }

  std::vector<std::string> value_list() {
    if (!take("(")) reject("expected a list of values, such as (a,b)");
    std::vector<std::string> values;
    do {
      values.push_back(value());
    } while (take(","));
    if (!take(")")) reject("expected a comma or a closing bracket");
    return values;
  }

  Requirement requirement() {
    const bool negated = take("!");
    const std::string key = word();
    if (!detail::is_label_key(key))
      reject("expected a label's key, such as app or example.com/tier");
    if (negated) return {key, Operator::DoesNotExist, {}};
    if (at_end() || text_[at_] == ',') return {key, Operator::Exists, {}};
    if (take("==") || take("=")) return {key, Operator::In, {value()}};
    if (take("!=")) return {key, Operator::NotIn, {value()}};
    if (take(">")) return {key, Operator::GreaterThan, {bound()}};
    if (take("<")) return {key, Operator::LessThan, {bound()}};
    const std::string op = word();
    if (op != "in" && op != "notin") reject("expected =, !=, <, >, in or notin");
    return {key, op == "in" ? Operator::In : Operator::NotIn, value_list()};
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t token_ = 0;  // where the latest one starts
};

LabelSelector LabelSelector::parse(std::string_view text) {
  LabelSelector selector;
  selector.requirements_ = Parser(text).all();
  return selector;
}

bool LabelSelector::matches(const Labels& labels) const {
  return std::all_of(requirements_.begin(), requirements_.end(), [&](const Requirement& wanted) {
    const auto& [key, op, values] = wanted;
    const auto label = labels.find(key);
    if (label == labels.end()) return op == Operator::DoesNotExist || op == Operator::NotIn;
    if (op == Operator::Exists || op == Operator::DoesNotExist) return op == Operator::Exists;
    if (op == Operator::In || op == Operator::NotIn) {
      const bool listed = std::find(values.begin(), values.end(), label->second) != values.end();
      return listed == (op == Operator::In);
    }
    const auto number = detail::parse_number<std::int64_t>(label->second);
    const auto bound = detail::parse_number<std::int64_t>(values.front());
    return number && (op == Operator::GreaterThan ? number > bound : number < bound);
  });
}

std::string LabelSelector::text() const {
  std::vector<std::string> parts;
  for (const auto& [key, op, values] : requirements_) {
    const std::string listed = detail::join(values, ",");
    if (op == Operator::Exists || op == Operator::DoesNotExist) {
      parts.push_back(fmt::format("{}{}", op == Operator::DoesNotExist ? "!" : "", key));
    } else if (op == Operator::GreaterThan || op == Operator::LessThan) {
      parts.push_back(fmt::format("{}{}{}", key, op == Operator::GreaterThan ? ">" : "<", listed));
    } else if (values.size() == 1) {
      parts.push_back(fmt::format("{}{}{}", key, op == Operator::In ? "=" : "!=", listed));
    } else {
      parts.push_back(
          fmt::format("{}{}{})", key, op == Operator::In ? " in (" : " notin (", listed));
    }
  }
  return detail::join(parts, ",");
}

}  // namespace rootward
