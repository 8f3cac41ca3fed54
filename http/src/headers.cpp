#include "rootward/http/headers.hpp"

#include <strings.h>

#include <algorithm>
#include <cstring>

#include "rootward/http/failure.hpp"

namespace rootward::http {
namespace {

bool has_control(std::string_view text) {
  return std::any_of(text.begin(), text.end(),
                     [](unsigned char byte) { return byte < 0x20 || byte == 0x7f; });
}

bool is_token(std::string_view name) {
  return !name.empty() && std::all_of(name.begin(), name.end(), [](unsigned char byte) {
    return byte > ' ' && byte < 0x7f && std::strchr("\"(),/:;<=>?@[\\]{}", byte) == nullptr;
  });
}

}  // namespace

std::string_view header(const Headers& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (key.size() == name.size() && strncasecmp(key.data(), name.data(), name.size()) == 0) {
      return value;
    }
  }
  return {};
}

void append_headers(std::string& out, const Headers& headers) {
  for (const auto& [name, value] : headers) {
    // The value stays out of the message: it may be a token.
    if (!is_token(name)) throw bad_setting("a header's name holds a character that is not allowed");
    if (has_control(value)) throw bad_setting("the " + name + " header holds a control character");
    out.append(name).append(": ").append(value).append("\r\n");
  }
}

}  // namespace rootward::http
