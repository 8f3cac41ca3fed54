#include "json_framing.hpp"

#include <fmt/core.h>

#include "rootward/base/strings.hpp"
#include "rootward/kube/error.hpp"

namespace rootward::detail {
namespace {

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

bool ListSplitter::entering_items() const {
  std::string_view before = without_items_;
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
        without_items_ += byte;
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
    if (!in_items_) keep(without_items_, bytes.substr(at, 1));
  }
  if (in_items_ && depth_ > 2) keep(partial_item_, bytes.substr(item_start));
}

const std::string& ListSplitter::finish() const {
  if (depth_ != 0 || in_string_ || without_items_.empty()) {
    throw Error(ErrorCode::BadResponse, "the server's list was cut short");
  }
  return without_items_;
}

void LineSplitter::feed(std::string_view bytes, const Visit& visit) {
  for (auto end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    visit_joined(partial_line_, bytes.substr(0, end), visit);
    bytes.remove_prefix(end + 1);
  }
  keep(partial_line_, bytes);
}

}  // namespace rootward::detail
