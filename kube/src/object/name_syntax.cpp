#include "rootward/kube/detail/name_syntax.hpp"

#include <algorithm>

#include "rootward/base/strings.hpp"

namespace rootward::detail {
namespace {

bool is_lower_or_digit(char c) {
  return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
}

bool is_letter_or_digit(char c) {
  return is_lower_or_digit(c) || (c >= 'A' && c <= 'Z');
}

// Starts and ends with a plain character, and may have `punctuation` between.
bool is_word(std::string_view text, bool (*is_plain)(char), std::string_view punctuation) {
  const auto allowed = [&](char c) { return is_plain(c) || contains(punctuation, {&c, 1}); };
  return !text.empty() && is_plain(text.front()) && is_plain(text.back()) &&
         std::ranges::all_of(text, allowed);
}

}  // namespace

bool is_dns_label(std::string_view text) {
  return text.size() <= 63 && is_word(text, is_lower_or_digit, "-");
}

bool is_label_key(std::string_view text) {
  if (const auto slash = text.find('/'); slash != std::string_view::npos) {
    const auto valid = [](std::string_view part) { return is_word(part, is_lower_or_digit, "-"); };
    if (slash > 253 || !std::ranges::all_of(split(text.substr(0, slash), '.'), valid)) return false;
    text.remove_prefix(slash + 1);
  }
  return !text.empty() && is_label_value(text);
}

bool is_label_value(std::string_view text) {
  return text.empty() || (text.size() <= 63 && is_word(text, is_letter_or_digit, "-_."));
}

}  // namespace rootward::detail
