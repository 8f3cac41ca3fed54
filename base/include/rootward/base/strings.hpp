// Small string helpers that the libraries share. Pure functions.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rootward::detail {

inline constexpr std::string_view kSpace = " \t\r\n";

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Empty unless all of `text` is one number that fits. An integer may be given its base.
template <class Number, class... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number number{};
  const auto [end, failure] =
      std::from_chars(text.data(), text.data() + text.size(), number, base...);
  if (failure != std::errc() || end != text.data() + text.size()) return {};
  return number;
}

std::string in_quotes(std::string_view text);  // printable, cut if long, between double quotes
std::string lowercase(std::string_view text);  // ASCII only
std::string_view trimmed(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);  // keeps empty parts
std::string join(const std::vector<std::string>& parts, std::string_view separator);
// How many bytes must be added, removed or replaced to make one the other.
std::size_t edit_distance(std::string_view from, std::string_view to);

// FNV-1a. The names of objects in users' clusters derive from it, so it must never change.
std::uint64_t stable_hash(std::string_view text);
std::string hex(std::uint64_t number);  // 16 digits

std::string base64_encode(std::string_view bytes);
// Standard or URL-safe, padded or not; skips white space. Throws Error (BadInput).
std::string base64_decode(std::string_view text);

// The length of the valid UTF-8 character that starts `text`, or 0.
std::size_t utf8_length(std::string_view text);

}  // namespace rootward::detail
