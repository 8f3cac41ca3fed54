#include "yaml.hpp"

#include <algorithm>
#include <array>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"

namespace rootward::detail {
namespace {

// Kubernetes reads YAML 1.1, in which these words are not strings.
bool needs_no_quotes(std::string_view text) {
  constexpr std::array kWords{"y", "n", "yes", "no", "on", "off", "true", "false", "null"};
  const std::string lower = lowercase(text);
  return !lower.empty() && lower.front() >= 'a' && lower.front() <= 'z' &&
         lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789./_-") == std::string::npos &&
         std::ranges::find(kWords, lower) == kWords.end();
}

char32_t code_point(std::string_view character) {
  const auto first = static_cast<unsigned char>(character.front());
  char32_t code = character.size() == 1 ? first : first & (0x7fU >> character.size());
  for (const char byte : character.substr(1)) {
    code = code << 6 | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  return code;
}

std::string yaml_string(std::string_view text) {
  if (needs_no_quotes(text)) return std::string(text);
  std::string out = "\"";
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view character = rest.substr(0, utf8_length(rest));
    if (character.empty()) throw bad_input("{} is not UTF-8, which YAML needs", in_quotes(text));
    rest.remove_prefix(character.size());
    const char32_t code = code_point(character);
    // JSON leaves some of these bare, but YAML forbids them or takes them for the end of a line.
    if (code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x2028 || code == 0x2029 ||
        code == 0xfeff || code == 0xfffe || code == 0xffff) {
      out += code == '\n' ? "\\n" : fmt::format("\\u{:04x}", static_cast<unsigned>(code));
    } else {
      if (code == '"' || code == '\\') out += '\\';
      out += character;
    }
  }
  return out + '"';
}

// Empty for a value that takes lines of its own.
std::string on_one_line(const Json& value) {
  if (value.is_string()) return yaml_string(value.as_string());
  if (value.empty()) return value.dump();
  if (value.is_object()) return {};
  std::vector<std::string> items;
  for (const Json& item : value.items()) {
    if (!item.empty()) return {};
    items.push_back(on_one_line(item));
  }
  const std::string line = "[" + join(items, ", ") + "]";
  return line.size() <= 60 ? line : "";
}

// The first line is indented already.
void write_block(std::string& out, const Json& value, std::size_t indent) {
  for (std::size_t i = 0; i < value.size(); ++i) {
    if (i > 0) out.append(indent, ' ');
    const Json& child = value.is_array() ? value[i] : value.members()[i].value;
    out += value.is_array() ? "-" : yaml_string(value.members()[i].key) + ":";
    if (const std::string line = on_one_line(child); !line.empty()) {
      out += fmt::format(" {}\n", line);
    } else {
      out += value.is_array() ? " " : "\n" + std::string(indent + 2, ' ');
      write_block(out, child, indent + 2);
    }
  }
}

}  // namespace

std::string to_yaml(const Json& object) {
  std::string out;
  write_block(out, object, 0);
  return out;
}

}  // namespace rootward::detail
