// Json to and from text.
#include "parsers.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <ostream>
#include <unordered_map>

#include "rapidjson.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/raw_json.hpp"
#include "rootward/kube/text.hpp"

namespace rootward {

// RapidJSON's handler; the names are its own.
class detail::JsonBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonBuilder> {
 public:
  explicit JsonBuilder(RepeatedKeys repeated) : repeated_(repeated) {}

  bool Null() { return add<std::nullptr_t>(); }
  bool Bool(bool value) { return add<bool>(value); }
  bool String(const char* text, unsigned size, bool) {
    return is_whole({text, size}) && add<std::string>(text, size);
  }

  bool RawNumber(const char* text, unsigned size, bool) {
    if (const auto whole = parse_number<std::int64_t>({text, size}))
      return add<std::int64_t>(*whole);
    if (const auto number = parse_number<double>({text, size})) return add<double>(*number);
    problem_ = "the number is out of range";
    return false;
  }

  bool Key(const char* text, unsigned size, bool) {
    if (!is_whole({text, size})) return false;
    if (Members& members = members_of(*open_.back()); members.empty()) members.reserve(4);
    open_.back()->add_member(std::string_view(text, size));
    return true;
  }

  bool StartObject() { return open<Json::Members>(); }
  bool StartArray() { return open<std::vector<Json>>(); }
  bool EndArray(unsigned) { return close(); }
  bool EndObject(unsigned) { return drop_repeated_keys(*open_.back()) && close(); }

  Json take() { return std::move(result_); }
  const std::string& problem() const { return problem_; }

 private:
  using Members = std::vector<std::unique_ptr<Json::Member>>;
  static Members& members_of(Json& object) { return std::get<Json::Members>(object.value_).list_; }

  static bool may_repeat_a_key(const Members& members) {
    if (members.size() > 24) return true;  // comparing each pair would cost more than hashing
    for (std::size_t i = 1; i < members.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        if (members[i]->key == members[j]->key) return true;
      }
    }
    return false;
  }

  // RapidJSON refuses only the first half of a surrogate pair alone, and encodes the second.
  bool is_whole(std::string_view text) {
    for (std::size_t at = 0; (at = text.find('\xed', at)) != std::string_view::npos; ++at) {
      if (detail::utf8_length(text.substr(at)) != 0) continue;
      problem_ = "the surrogate pair in string is invalid";
      return false;
    }
    return true;
  }

  bool drop_repeated_keys(Json& object) {
    Members& members = members_of(object);
    if (!may_repeat_a_key(members)) return true;
    std::unordered_map<std::string, std::size_t> places;
    Members kept;
    for (auto& member : members) {
      const auto [place, first] = places.try_emplace(member->key, kept.size());
      if (first) {
        kept.push_back(std::move(member));
      } else if (repeated_ == RepeatedKeys::Refuse && kept[place->second]->value != member->value) {
        problem_ = "in the object that ends here, " + repeated_key_cause(member->key);
        return false;
      } else {
        kept[place->second] = std::move(member);
      }
    }
    members = std::move(kept);
    object.link_children();
    return true;
  }

  // Values are made where they will stay, since each move of a container visits its children.
  Json& next_value() {
    if (open_.empty()) return result_;
    Json& parent = *open_.back();
    return parent.is_array() ? parent.add_item() : members_of(parent).back()->value;
  }

  template <class Type>
  bool add(const auto&... arguments) {
    next_value().value_.emplace<Type>(arguments...);
    return true;
  }

  template <class Container>
  bool open() {
    if (open_.size() == detail::kMaxJsonDepth) {
      problem_ = fmt::format("it is nested over {} levels deep", detail::kMaxJsonDepth);
      return false;
    }
    Json& container = next_value();
    container.value_.emplace<Container>();
    open_.push_back(&container);
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  RepeatedKeys repeated_;
  std::vector<Json*> open_;
  Json result_;
  std::string problem_;
};

namespace {

std::string cause_of(const rapidjson::ParseResult& failure, std::string_view text) {
  const std::string_view rest = text.substr(std::min(failure.Offset(), text.size()));
  if ((rest.starts_with('}') || rest.starts_with(']')) &&
      detail::trimmed(text.substr(0, failure.Offset())).ends_with(',')) {
    return "remove the comma before this bracket";
  }
  std::string cause = rapidjson::GetParseError_En(failure.Code());
  if (cause.ends_with('.')) cause.pop_back();
  return detail::lowercase(cause.substr(0, 1)) + cause.substr(1);
}

// How many bytes at the start are UTF-8.
std::size_t valid_utf8_size(std::string_view text) {
  std::size_t at = 0;
  for (std::uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, text.data() + at, sizeof word);
    if ((word & 0x8080808080808080) != 0) break;
  }
  while (at < text.size()) {
    const bool ascii = static_cast<unsigned char>(text[at]) < 0x80;
    const std::size_t length = ascii ? 1 : detail::utf8_length(text.substr(at));
    if (length == 0) break;
    at += length;
  }
  return at;
}

void write_string(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    const auto is_plain = [](char one) {
      return one >= ' ' && one < 0x7f && one != '"' && one != '\\';
    };
    const auto plain =
        static_cast<std::size_t>(std::ranges::find_if_not(text, is_plain) - text.begin());
    out.append(text.data(), plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const auto byte = static_cast<unsigned char>(text.front());
    const std::size_t length = byte < 0x80 ? 1 : detail::utf8_length(text);
    if (byte == '"' || byte == '\\') {
      out += '\\';
      out += text.front();
    } else if (byte == '\n') {
      out += "\\n";
    } else if (byte < 0x20 || byte == 0x7f) {
      out += fmt::format("\\u{:04x}", byte);
    } else if (length == 0) {
      out += "\\ufffd";
    } else if (byte == 0xc2 && static_cast<unsigned char>(text[1]) < 0xa0) {
      // C1 controls are legal in JSON, but JSON is often printed to a terminal.
      out += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[1]));
    } else {
      out += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  out += '"';
}

void write_number(std::string& out, const Json& json) {
  if (json.is_int()) {
    out += std::to_string(json.as_int());
  } else if (!std::isfinite(json.as_number())) {
    out += "null";
  } else {
    std::array<char, 32> digits{};
    out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), json.as_number()).ptr);
  }
}

void write(std::string& out, const Json& json, std::size_t indent, std::size_t depth) {
  const auto new_line = [&](std::size_t level) {
    if (indent != 0) out.append("\n").append(indent * level, ' ');
  };
  if (json.is_string()) {
    write_string(out, json.as_string());
  } else if (json.is_object()) {
    const Json::Members& members = json.members();
    out += '{';
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (i != 0) out += ',';
      new_line(depth + 1);
      write_string(out, members[i].key);
      out += ':';
      if (indent != 0) out += ' ';
      write(out, members[i].value, indent, depth + 1);
    }
    if (!members.empty()) new_line(depth);
    out += '}';
  } else if (json.is_array()) {
    const std::vector<Json>& items = json.items();
    out += '[';
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (i != 0) out += ',';
      new_line(depth + 1);
      write(out, items[i], indent, depth + 1);
    }
    if (!items.empty()) new_line(depth);
    out += ']';
  } else if (json.is_number()) {
    write_number(out, json);
  } else {
    out += json.is_null() ? "null" : json.as_bool() ? "true" : "false";
  }
}

}  // namespace

Error detail::syntax_error(std::string_view what, std::string_view before, std::string_view cause) {
  const auto line = 1 + std::ranges::count(before, '\n');
  const std::size_t column = before.size() - (before.rfind('\n') + 1) + 1;
  return {ErrorCode::BadInput,
          fmt::format("invalid {} at line {}, column {}: {}", what, line, column, cause)};
}

std::string detail::repeated_key_cause(std::string_view key) {
  return fmt::format("the key {} has two values. Remove one", in_quotes(truncated(key, 64)));
}

Json Json::parse(std::string_view text) {
  return detail::parse_json(text, RepeatedKeys::KeepLast);
}

Json detail::parse_json(std::string_view text, RepeatedKeys repeated) {
  detail::JsonBuilder builder(repeated);
  rapidjson::MemoryStream input(text.data(), text.size());
  rapidjson::Reader reader;
  // The builder limits the depth, so it need not be iterative.
  const rapidjson::ParseResult result =
      reader.Parse<rapidjson::kParseNumbersAsStringsFlag>(input, builder);
  const auto reject = [text](std::size_t offset, std::string_view cause) {
    throw syntax_error("JSON", text.substr(0, offset), cause);
  };
  // One pass over the text is much cheaper than the reader's check of each character.
  const std::size_t valid = valid_utf8_size(text);
  if (valid < (result.IsError() ? result.Offset() : text.size())) {
    reject(valid, "invalid encoding in string");
  }
  if (!builder.problem().empty()) reject(result.Offset(), builder.problem());
  if (result.IsError()) {
    const bool cut = input.Tell() == text.size() && result.Offset() + 1 >= text.size();
    reject(result.Offset(), cut ? "the text ends too soon" : cause_of(result, text));
  }
  if (input.Tell() != text.size()) reject(input.Tell(), "a NUL byte follows the value");
  return builder.take();
}

std::string Json::dump(int indent) const {
  std::string out;
  write(out, *this, static_cast<std::size_t>(std::max(indent, 0)), 0);
  return out;
}

void detail::append_json(std::string& text, const Json& json) {
  write(text, json, 0, 0);
}

void detail::append_json_string(std::string& text, std::string_view content) {
  write_string(text, content);
}

std::ostream& operator<<(std::ostream& out, const Json& json) {
  return out << json.dump();
}

}  // namespace rootward
