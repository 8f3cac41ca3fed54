#include "rootward/base/strings.hpp"

#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/locale/utf.hpp>
#include <locale>
#include <numeric>

#include "rootward/base/error.hpp"
#include "rootward/base/text.hpp"

namespace rootward {
namespace {

using Utf8 = boost::locale::utf::utf_traits<char>;

bool is_space(char byte) {
  return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

// C1 controls, line separators and bidirectional overrides.
bool is_unicode_control(std::uint32_t point) {
  return (point >= 0x80 && point < 0xa0) || (point >= 0x2028 && point <= 0x202e) ||
         (point >= 0x2066 && point <= 0x2069);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const char* next = text.data();
    const auto byte = static_cast<unsigned char>(*next);
    const std::size_t length = detail::utf8_length(text);
    if (byte == '\n' || byte == '\r' || byte == '\t') {
      out += byte == '\n' ? "\\n" : byte == '\r' ? "\\r" : "\\t";
    } else if (length == 0 || byte < 0x20 || byte == 0x7f) {
      out += fmt::format("\\x{:02x}", byte);
    } else if (const std::uint32_t point = Utf8::decode_valid(next); is_unicode_control(point)) {
      out += fmt::format("\\u{:04x}", point);
    } else {
      out += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return out;
}

std::string truncated(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  const std::string_view mark = std::string_view("...").substr(0, max_bytes);
  std::size_t kept = max_bytes - mark.size();
  while (kept > 0 && Utf8::is_trail(text[kept])) --kept;
  return fmt::format("{}{}", text.substr(0, kept), mark);
}

namespace detail {

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongestName = 400;  // room for any namespace and name, and most paths
  return fmt::format("\"{}\"", printable(truncated(text, kLongestName)));
}

std::string lowercase(std::string_view text) {
  std::string out(text);
  // Boost's to_lower would look the facet up again for each letter.
  std::use_facet<std::ctype<char>>(std::locale::classic())
      .tolower(out.data(), out.data() + out.size());
  return out;
}

std::string_view trimmed(std::string_view text) {
  return boost::algorithm::trim_copy_if(text, is_space);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  boost::algorithm::split(parts, text, [separator](char byte) { return byte == separator; });
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

std::string hex(std::uint64_t number) {
  return fmt::format("{:016x}", number);
}

std::string base64_encode(std::string_view bytes) {
  std::string out(bytes.size() / 3 * 4 + 5, '\0');  // with the padding and a NUL
  out.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(out.data()),
                             reinterpret_cast<const unsigned char*>(bytes.data()),
                             static_cast<int>(bytes.size())));
  return out;
}

std::string base64_decode(std::string_view text) {
  // OpenSSL takes only whole groups of the standard alphabet, and reads any "=" as a zero.
  std::string digits(text.substr(0, text.find_last_not_of("= \t\r\n") + 1));
  std::erase_if(digits, is_space);
  std::ranges::replace(digits, '-', '+');
  std::ranges::replace(digits, '_', '/');
  const std::size_t count = digits.size();
  digits.resize((count + 3) / 4 * 4, 'A');
  std::string out(digits.size(), '\0');
  if (contains(digits, "=") ||
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(out.data()),
                      reinterpret_cast<const unsigned char*>(digits.data()),
                      static_cast<int>(digits.size())) < 0) {
    throw Error(ErrorCode::BadInput, "it is not base64");
  }
  if (count % 4 == 1) throw Error(ErrorCode::BadInput, "its base64 is cut short");
  out.resize(count * 3 / 4);
  return out;
}

std::size_t utf8_length(std::string_view text) {
  auto next = text.begin();
  const auto point = Utf8::decode(next, text.end());
  return boost::locale::utf::is_valid_codepoint(point) ? next - text.begin() : 0;
}

}  // namespace detail
}  // namespace rootward
