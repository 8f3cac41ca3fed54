#include "rootward/kube/documents.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <cctype>
#include <iterator>
#include <string>

#include "json_text.hpp"
#include "rootward/kube/detail/strings.hpp"
#include "rootward/kube/error.hpp"
#include "yaml.hpp"

namespace rootward {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// `before` is all the text up to the fault.
[[noreturn]] void refuse(std::string_view before, std::string_view cause) {
  const auto line = 1 + std::count(before.begin(), before.end(), '\n');
  const std::size_t column = before.size() - (before.rfind('\n') + 1) + 1;
  throw Error(ErrorCode::BadInput,
              fmt::format("invalid text at line {}, column {}: {}", line, column, cause));
}

void append_utf8(std::string& out, char32_t code) {
  const int extra = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>((extra == 0 ? 0 : 0xff80 >> extra) | code >> (6 * extra));
  for (int i = extra - 1; i >= 0; --i) out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3f));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  std::string out;
  const auto next = [&]() -> char32_t {
    if (bytes.size() < 2) refuse(out, "the UTF-16 text ends inside a character");
    const auto high = static_cast<unsigned char>(bytes[big_endian ? 0 : 1]);
    const auto low = static_cast<unsigned char>(bytes[big_endian ? 1 : 0]);
    bytes.remove_prefix(2);
    return high * 256U + low;
  };
  while (!bytes.empty()) {
    char32_t code = next();
    if (code >= 0xd800 && code < 0xe000) {
      const char32_t second = code < 0xdc00 ? next() : 0;
      if (second < 0xdc00 || second >= 0xe000) refuse(out, "this is not valid UTF-16");
      code = 0x10000 + ((code - 0xd800) << 10U) + (second - 0xdc00);
    }
    append_utf8(out, code);
  }
  return out;
}

std::string to_utf8(std::string_view bytes) {
  if (bytes.starts_with("\x1f\x8b")) refuse({}, "this is compressed; unpack it with gunzip first");
  // Without a mark, UTF-16 shows by the NUL in its first character.
  const bool long_enough = bytes.size() >= 2;
  if (bytes.starts_with("\xff\xfe") || (long_enough && bytes[1] == 0)) {
    return from_utf16(bytes, false);
  }
  if (bytes.starts_with("\xfe\xff") || (long_enough && bytes[0] == 0)) {
    return from_utf16(bytes, true);
  }
  return std::string(bytes);
}

// Valid UTF-8 with plain line ends. Files that were joined have a mark at the start of each.
std::string clean_text(std::string_view bytes) {
  const std::string text = to_utf8(bytes);
  std::string out;
  out.reserve(text.size());
  for (std::string_view rest = text; !rest.empty();) {
    const auto byte = static_cast<unsigned char>(rest.front());
    const std::size_t length = byte < 0x80 ? 1 : detail::utf8_length(rest);
    if (length == 0) refuse(out, "this is not UTF-8; save the file as UTF-8");
    if (byte == '\r') {
      if (!rest.starts_with("\r\n") && !rest.starts_with("\r\r\n")) out += '\n';
    } else if (byte < 0x20 && byte != '\n' && byte != '\t') {
      refuse(out, "JSON and YAML cannot hold this control character");
    } else if (length == 1) {
      out += rest.front();
    } else if (!rest.starts_with(kByteOrderMark) || (!out.empty() && out.back() != '\n')) {
      out += rest.substr(0, length);
    }
    rest.remove_prefix(length);
  }
  return out;
}

// Flow-style YAML starts with brackets too, but not with a quoted key. Deciding at the start keeps
// broken JSON from being read as some other YAML.
bool looks_like_json(std::string_view text) {
  const std::size_t start = text.find_first_not_of(detail::kSpace);
  if (start == std::string_view::npos || (text[start] != '{' && text[start] != '[')) return false;
  const std::size_t first = text.find_first_not_of(" \t\n{[", start);
  return first == std::string_view::npos || detail::contains("\"]}-", text.substr(first, 1)) ||
         std::isdigit(static_cast<unsigned char>(text[first])) != 0;
}

// Just past the object or array that opens at `start`; the text's end if none does, or closes.
std::size_t end_of_value(std::string_view text, std::size_t start) {
  if (text[start] != '{' && text[start] != '[') return text.size();
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t i = start; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return i + 1;
    }
  }
  return text.size();
}

// The text from `start` to `end`, behind blanks, so that an error counts lines from the very start.
std::string in_place(std::string_view text, std::size_t start, std::size_t end) {
  std::string padded(text.substr(0, end));
  std::replace_if(padded.data(), padded.data() + start, [](char c) { return c != '\n'; }, ' ');
  return padded;
}

Json parse_part(std::string_view text, std::size_t start, std::size_t end, RepeatedKeys repeated) {
  try {
    return detail::parse_json(text.substr(start, end - start), repeated);
  } catch (const Error&) {
    return detail::parse_json(in_place(text, start, end), repeated);
  }
}

// Where YAML that starts at `start` ends: at the next of kubectl's JSON outputs, if one was
// appended. Only they have a brace on a line of its own, at the margin, above that key.
std::size_t end_of_yaml(std::string_view text, std::size_t start) {
  const std::size_t json = text.find("\n{\n    \"apiVersion\":", start);
  return json == std::string_view::npos ? text.size() : json + 1;
}

bool starts_yaml(std::string_view rest) {
  return rest.starts_with('#') || rest.starts_with("---") || rest.starts_with("...") ||
         rest.starts_with("apiVersion:") || rest.starts_with("kind:");
}

}  // namespace

std::vector<Json> parse_documents(std::string_view text, RepeatedKeys repeated) {
  const std::string clean = clean_text(text);
  std::vector<Json> documents;
  for (std::size_t at = 0; at < clean.size(); at = clean.find_first_not_of(detail::kSpace, at)) {
    if (at == 0 ? looks_like_json(clean) : !starts_yaml(std::string_view(clean).substr(at))) {
      at = clean.find_first_not_of(detail::kSpace, at);
      const std::size_t end = end_of_value(clean, at);
      documents.push_back(parse_part(clean, at, end, repeated));
      at = end;
      continue;
    }
    const std::size_t end = end_of_yaml(clean, at);
    std::vector<Json> more;
    try {
      more = end - at == clean.size() ? detail::parse_yaml(clean, repeated)
                                      : detail::parse_yaml(clean.substr(at, end - at), repeated);
    } catch (const Error&) {
      if (at == 0) throw;
      more = detail::parse_yaml(in_place(clean, at, end), repeated);
    }
    std::move(more.begin(), more.end(), std::back_inserter(documents));
    at = end;
  }
  return documents;
}

}  // namespace rootward
