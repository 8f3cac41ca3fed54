#include "json_framing.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/kube/detail/strings.hpp"
#include "rootward/kube/error.hpp"
#include "rootward/kube/json.hpp"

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

// To the comma or bracket that ends the value.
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

void keep(std::string& partial, std::string_view bytes) {
  if (partial.size() + bytes.size() > kMaxItemBytes) {
    throw Error(ErrorCode::BadResponse,
                fmt::format("the server sent an object of over {} MiB", kMaxItemBytes >> 20U));
  }
  partial += bytes;
}

// Visits what is in `partial` followed by `last`, with no copy when the piece arrived whole.
void visit_joined(std::string& partial, std::string_view last, const Visit& visit) {
  if (partial.empty()) return visit(last);
  keep(partial, last);
  visit(partial);
  partial.clear();
  if (partial.capacity() > std::size_t{64} << 10) partial.shrink_to_fit();
}

}  // namespace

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

bool ListSplitter::entering_items() const {
  std::string_view before = shell_;
  const auto take = [&](std::string_view last) {
    before = before.substr(0, before.find_last_not_of(kSpace) + 1);
    if (!before.ends_with(last)) return false;
    before.remove_suffix(last.size());
    return true;
  };
  return depth_ == 1 && take(":") && take("\"items\"") && (take(",") || take("{"));
}

void ListSplitter::feed(std::string_view bytes, const Visit& visit) {
  std::size_t item_start = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const char byte = bytes[at];
    if (in_string_) {
      in_string_ = escaped_ || byte != '"';
      escaped_ = !escaped_ && byte == '\\';
    } else if (in_items_ && depth_ == 2 && byte != '{' && byte != ']') {
      if (byte != ',' && kSpace.find(byte) == std::string_view::npos) {
        throw Error(ErrorCode::BadResponse, "the server's list holds an item that is no object");
      }
    } else if (byte == '"') {
      in_string_ = true;
    } else if (byte == '{' || byte == '[') {
      if (in_items_ && depth_ == 2) item_start = at;
      if (byte == '[' && !in_items_ && entering_items()) {
        shell_ += byte;
        in_items_ = true;
      }
      ++depth_;
    } else if (byte == '}' || byte == ']') {
      --depth_;
      if (in_items_ && depth_ == 2) {
        visit_joined(partial_item_, bytes.substr(item_start, at + 1 - item_start), visit);
      }
      if (depth_ == 1) in_items_ = false;
    }
    if (!in_items_) keep(shell_, bytes.substr(at, 1));
  }
  if (in_items_ && depth_ > 2) keep(partial_item_, bytes.substr(item_start));
}

const std::string& ListSplitter::finish() const {
  if (depth_ != 0 || in_string_ || shell_.empty()) {
    throw Error(ErrorCode::BadResponse, "the server's list was cut short");
  }
  return shell_;
}

void LineSplitter::feed(std::string_view bytes, const Visit& visit) {
  for (auto end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    visit_joined(partial_line_, bytes.substr(0, end), visit);
    bytes.remove_prefix(end + 1);
  }
  keep(partial_line_, bytes);
}

}  // namespace rootward::detail
