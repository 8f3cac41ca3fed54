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
  std::size_t at = object.find('"');
  while (at != std::string_view::npos) {
    const std::size_t key_end = skip_string(object, at);
    const std::size_t colon = object.find(':', key_end);
    if (colon == std::string_view::npos) break;
    const std::size_t end = skip_value(object, colon + 1);
    if (object.substr(at + 1, key_end - at - 2) == key) {
      return trimmed(object.substr(colon + 1, end - colon - 1));
    }
    at = object.find('"', end);
  }
  return {};
}

std::string string_member(std::string_view object, std::string_view key) {
  const std::string_view raw = raw_member(object, key);
  if (raw.size() < 2 || raw.front() != '"') return {};
  if (contains(raw, "\\")) return Json::parse(raw).string_or("");
  return std::string(raw.substr(1, raw.size() - 2));
}

}  // namespace rootward::detail
