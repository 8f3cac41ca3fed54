#include "rootward/kube/documents.hpp"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cctype>
#include <iterator>

#include "parsers.hpp"
#include "rootward/base/strings.hpp"

namespace rootward {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

[[noreturn]] void reject_text(std::string_view before, std::string_view cause) {
  throw detail::syntax_error("text", before, cause);
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  namespace utf = boost::locale::utf;
  std::u16string units;
  for (; bytes.size() >= 2; bytes.remove_prefix(2)) {
    const unsigned char high = bytes[big_endian ? 0 : 1];
    const unsigned char low = bytes[big_endian ? 1 : 0];
    units += static_cast<char16_t>(high << 8U | low);
  }
  std::string out;
  utf::code_point point = 0;
  for (auto next = units.begin(); next != units.end();) {
    point = utf::utf_traits<char16_t>::decode(next, units.end());
    if (point == utf::illegal) reject_text(out, "this is not valid UTF-16");
    if (point != utf::incomplete) utf::utf_traits<char>::encode(point, std::back_inserter(out));
  }
  if (point == utf::incomplete || !bytes.empty())
    reject_text(out, "the UTF-16 text ends inside a character");
  return out;
}

std::string to_utf8(std::string_view bytes) {
  if (bytes.starts_with("\x1f\x8b"))
    reject_text({}, "this is compressed; unpack it with gunzip first");
  // Without a byte-order mark, UTF-16 shows by the NUL in its first character.
  const bool long_enough = bytes.size() >= 2;
  if (bytes.starts_with("\xff\xfe") || (long_enough && bytes[1] == 0)) {
    return from_utf16(bytes, false);
  }
  if (bytes.starts_with("\xfe\xff") || (long_enough && bytes[0] == 0)) {
    return from_utf16(bytes, true);
  }
  return std::string(bytes);
}

// Valid UTF-8 with plain line ends. Files that were joined have a byte-order mark at the start of
// each.
std::string clean_text(std::string_view bytes) {
  const std::string text = to_utf8(bytes);
  std::string out;
  out.reserve(text.size());
  for (std::string_view rest = text; !rest.empty();) {
    const auto byte = static_cast<unsigned char>(rest.front());
    const std::size_t length = byte < 0x80 ? 1 : detail::utf8_length(rest);
    if (length == 0) reject_text(out, "this is not UTF-8; save the file as UTF-8");
    if (byte == '\r') {
      if (!rest.starts_with("\r\n") && !rest.starts_with("\r\r\n")) out += '\n';
    } else if (byte < 0x20 && byte != '\n' && byte != '\t') {
      reject_text(out, "JSON and YAML cannot hold this control character");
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

// Just past the object or array that opens at `start`; the text's end if there is none.
std::size_t end_of_value(std::string_view text, std::size_t start) {
  if (text[start] != '{' && text[start] != '[') return text.size();
  std::size_t end = detail::skip_value(text, start + 1);
  while (end < text.size() && text[end] == ',') end = detail::skip_value(text, end + 1);
  return std::min(end + 1, text.size());
}

// Parses the text from `start` to `end`. On an error it parses it again behind blanks, so that the
// message counts lines from the very start.
auto parse_part(const auto& parse, std::string_view text, std::size_t start, std::size_t end,
                RepeatedKeys repeated) {
  try {
    return parse(text.substr(start, end - start), repeated);
  } catch (const Error&) {
    if (start == 0) throw;
    std::string padded(text.substr(0, end));
    std::replace_if(padded.data(), padded.data() + start, [](char c) { return c != '\n'; }, ' ');
    return parse(padded, repeated);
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
      documents.push_back(parse_part(detail::parse_json, clean, at, end, repeated));
      at = end;
      continue;
    }
    const std::size_t end = end_of_yaml(clean, at);
    std::vector<Json> more = parse_part(detail::parse_yaml, clean, at, end, repeated);
    std::move(more.begin(), more.end(), std::back_inserter(documents));
    at = end;
  }
  return documents;
}

}  // namespace rootward
