#include "rootward/kube/detail/raw_json.hpp"

#include "parsers.hpp"
#include "rootward/base/strings.hpp"

namespace rootward::detail {
namespace {

// From a string's opening quote to just past its closing one.
std::size_t skip_string(std::string_view text, std::size_t at) {
  for (++at; at < text.size(); ++at) {
    if (text[at] == '"') return at + 1;
    if (text[at] == '\\') ++at;
  }
  return text.size();
}

// The first from `at` on. It moves `at` past it, unless its key is `sought`: then the value runs on
// to the end of the text.
std::optional<RawMember> next_member(std::string_view object, std::size_t& at,
                                     std::optional<std::string_view> sought = {}) {
  const std::size_t start = object.find_first_of("\"}", at);
  if (start == std::string_view::npos || object[start] == '}') return {};
  const std::size_t key_end = skip_string(object, start);
  const std::size_t colon = object.find(':', key_end);
  if (colon == std::string_view::npos) return {};
  const std::string_view key = object.substr(start + 1, key_end - start - 2);
  if (key == sought) return RawMember{key, trimmed(object.substr(colon + 1))};
  at = skip_value(object, colon + 1);
  return RawMember{key, trimmed(object.substr(colon + 1, at - colon - 1))};
}

}  // namespace

std::size_t skip_value(std::string_view text, std::size_t at) {
  int depth = 0;
  while (at < text.size()) {
    const char byte = text[at];
    if (byte == '"') {
      at = skip_string(text, at);
      continue;
    }
    if (byte == '{' || byte == '[') ++depth;
    if (byte == '}' || byte == ']') --depth;
    if (depth < 0 || (depth == 0 && byte == ',')) break;
    ++at;
  }
  return at;
}

std::string_view raw_member(std::string_view object, std::string_view key) {
  for (std::size_t at = 0; const std::optional<RawMember> member = next_member(object, at);) {
    if (member->key == key) return member->value;
  }
  return {};
}

std::string_view raw_metadata(std::string_view object, std::string_view key) {
  for (std::size_t at = 0; const auto member = next_member(object, at, "metadata");) {
    if (member->key != "metadata") continue;
    return member->value.starts_with('{') ? raw_member(member->value, key) : std::string_view();
  }
  return {};
}

std::vector<RawMember> raw_members(std::string_view object) {
  std::vector<RawMember> all;
  for (std::size_t at = 0; const std::optional<RawMember> member = next_member(object, at);) {
    all.push_back(*member);
  }
  return all;
}

std::vector<std::string_view> raw_items(std::string_view array) {
  std::vector<std::string_view> all;
  for (std::size_t at = array.find('['); at < array.size() && array[at] != ']';) {
    const std::size_t start = at + 1;
    at = skip_value(array, start);
    const std::string_view item = trimmed(array.substr(start, at - start));
    if (!item.empty()) all.push_back(item);
  }
  return all;
}

std::string raw_string(std::string_view value) {
  if (value.size() < 2 || value.front() != '"') return {};
  if (contains(value, "\\")) return Json::parse(value).string_or("");
  return std::string(value.substr(1, value.size() - 2));
}

std::string string_member(std::string_view object, std::string_view key) {
  return raw_string(raw_member(object, key));
}

}  // namespace rootward::detail
