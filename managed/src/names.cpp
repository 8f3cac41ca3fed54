#include "rootward/managed/names.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/base/strings.hpp"

namespace rootward::managed {

namespace {

constexpr std::size_t kLongestLabel = 63;
constexpr std::size_t kLongestDomain = 253;
constexpr std::size_t kHashDigits = 8;

bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}

bool is_lower_or_digit(char c) {
  return is_lower(c) || (c >= '0' && c <= '9');
}

bool is_alphanumeric(char c) {
  return is_lower_or_digit(c) || (c >= 'A' && c <= 'Z');
}

// Starts and ends with a plain character, and may have `punctuation` between.
bool is_word(std::string_view text, bool (*is_plain)(char), std::string_view punctuation) {
  return !text.empty() && is_plain(text.front()) && is_plain(text.back()) &&
         std::all_of(text.begin(), text.end(), [&](char c) {
           return is_plain(c) || punctuation.find(c) != std::string_view::npos;
         });
}

// A DNS label of at most `room` characters that starts with a letter.
std::string mended(std::string_view name, std::size_t room) {
  std::string stem = rootward::detail::lowercase(name);
  std::replace_if(stem.begin(), stem.end(), [](char c) { return !is_lower_or_digit(c); }, '-');
  if (stem.empty() || !is_lower(stem.front())) stem = fmt::format("x{}", stem);
  stem.resize(std::min(stem.size(), room - kHashDigits - 1));
  stem.resize(stem.find_last_not_of('-') + 1);
  // FNV's high bits hardly depend on the last characters, so take the low ones.
  const std::string hash = rootward::detail::hex(rootward::detail::stable_hash(name));
  return fmt::format("{}-{}", stem, hash.substr(hash.size() - kHashDigits));
}

}  // namespace

std::string service_name(std::string_view name, std::string_view purpose) {
  std::string plain = fmt::format("{}-{}", name, purpose);
  if (is_dns_label(plain) && is_lower(plain.front())) return plain;
  return fmt::format("{}-{}", mended(name, kLongestLabel - purpose.size() - 1), purpose);
}

Labels marks(std::string_view name) {
  return {
      {"app.kubernetes.io/managed-by", "rootward"},
      {"rootward.io/name", is_label_value(name) ? std::string(name) : mended(name, kLongestLabel)}};
}

Labels webhook_labels(std::string_view name, std::string_view ns) {
  Labels all = marks(name);
  all["rootward.io/service"] = "webhook";
  all["rootward.io/namespace"] = ns;
  return all;
}

bool has_labels(const Labels& labels, const Labels& wanted) {
  return std::includes(labels.begin(), labels.end(), wanted.begin(), wanted.end());
}

std::string labels_text(const Labels& labels) {
  std::string text;
  for (const auto& [key, value] : labels)
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", key, value);
  return text;
}

bool is_dns_label(std::string_view text) {
  return text.size() <= kLongestLabel && is_word(text, is_lower_or_digit, "-");
}

bool is_label_key(std::string_view text) {
  if (const auto slash = text.find('/'); slash != std::string_view::npos) {
    const auto parts = rootward::detail::split(text.substr(0, slash), '.');
    const auto is_part = [](std::string_view part) {
      return is_word(part, is_lower_or_digit, "-");
    };
    if (slash > kLongestDomain || !std::all_of(parts.begin(), parts.end(), is_part)) return false;
    text.remove_prefix(slash + 1);
  }
  return !text.empty() && is_label_value(text);
}

bool is_label_value(std::string_view text) {
  return text.empty() || (text.size() <= kLongestLabel && is_word(text, is_alphanumeric, "-_."));
}

}  // namespace rootward::managed
