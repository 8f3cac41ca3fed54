// Fills a record from JSON text by its field table, in one pass and with no tree.
#include <fmt/core.h>
#include <algorithm>
#include <cmath>

#include "json/rapidjson.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/field_table.hpp"
#include "rootward/kube/text.hpp"
#include "template_digest.hpp"

namespace rootward::detail {
namespace {

using Type = Field::Type;

std::string_view wanted_by(Type type) {
  switch (type) {
    case Type::Text:
      return "a string";
    case Type::Integer:
      return "a whole number";
    case Type::Flag:
      return "true or false";
    case Type::Timestamp:
      return "a time such as 2026-01-02T03:04:05Z";
    case Type::List:
      return "a list";
    default:
      return "an object";
  }
}

std::optional<std::int64_t> whole_number(std::string_view text) {
  if (const auto whole = parse_number<std::int64_t>(text)) return whole;
  const auto number = parse_number<double>(text);
  if (!number || std::trunc(*number) != *number || std::abs(*number) > 0x1p53) return {};
  return static_cast<std::int64_t>(*number);
}

// RapidJSON's handler; the names are its own.
class FieldReader : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, FieldReader> {
 public:
  FieldReader(std::span<const Field> fields, void* record) : root_{fields, record} {
    levels_.reserve(8);
  }

  bool Null() {
    if (levels_.empty()) wrong_type("an object", "null");
    return true;
  }
  bool Bool(bool value) { return scalar(Type::Flag, value ? "true" : "false"); }
  bool RawNumber(const char* text, unsigned size, bool) {
    return scalar(Type::Integer, {text, size});
  }
  bool String(const char* text, unsigned size, bool) { return scalar(Type::Text, {text, size}); }
  bool StartObject() { return open(false); }
  bool StartArray() { return open(true); }
  bool EndObject(unsigned) { return close(); }
  bool EndArray(unsigned) { return close(); }

  bool Key(const char* text, unsigned size, bool) {
    if (skipped_depth_ != 0) return true;
    const std::string_view name(text, size);
    Level& level = levels_.back();
    if (digest_.depth() != 0) {
      digest_.key(name);
    } else if (level.shape == Type::TextMap) {
      map_key_ = name;
    } else {
      const auto found = std::ranges::find(level.fields, name, &Field::name);
      level.field = found == level.fields.end() ? nullptr : &*found;
    }
    return true;
  }

 private:
  struct Level {
    std::span<const Field> fields{};
    void* record = nullptr;
    Type shape = Type::Message;
    const Field* field = nullptr;  // the one being read; in a list or map, the list or map's own
    std::size_t items = 0;
  };

  [[noreturn]] void wrong_type(std::string_view wanted, std::string_view found) const {
    std::string path;
    for (const Level& level : levels_) {
      if (level.shape == Type::List) {
        path += fmt::format("[{}]", level.items - 1);
      } else {
        path += fmt::format("{}{}", path.empty() ? "" : ".",
                            level.shape == Type::TextMap ? printable(map_key_) : level.field->name);
      }
    }
    throw bad_input("{} must be {}, not {}", path.empty() ? "the item" : path, wanted, found);
  }

  // The type that the next value must have, or nothing if no one wants it.
  std::optional<Type> next_type() {
    if (levels_.empty()) return Type::Message;
    Level& level = levels_.back();
    if (skipped_depth_ != 0 || level.field == nullptr) return {};
    if (level.shape == Type::Message) return level.field->type;
    ++level.items;
    return level.shape == Type::List ? Type::Message : Type::Text;
  }

  bool scalar(Type found, std::string_view text) {
    if (digest_.depth() != 0) {
      digest_.scalar(text, found == Type::Text);
      return true;
    }
    const std::optional<Type> wanted = next_type();
    if (!wanted) return true;
    FieldValue value{.key = map_key_, .text = text};
    bool fits = *wanted == found;
    if (*wanted == Type::Timestamp) {
      const auto time = parse_time(text);
      fits = time.has_value();
      value.time = time.value_or(Time());
    } else if (found == Type::Integer) {
      const auto number = whole_number(text);
      fits = fits && number.has_value();
      value.number = number.value_or(0);
    } else if (found == Type::Flag) {
      value.number = text == "true" ? 1 : 0;
    }
    if (!fits) {
      const std::string shown = truncated(text, 40);
      wrong_type(wanted_by(*wanted), found == Type::Text ? in_quotes(shown) : shown);
    }
    levels_.back().field->store(levels_.back().record, value);
    return true;
  }

  bool open(bool list) {
    if (digest_.depth() != 0) {
      digest_.open(list);
      return digest_.depth() < kMaxJsonDepth;
    }
    const std::optional<Type> wanted = next_type();
    if (!wanted) return ++skipped_depth_ < kMaxJsonDepth;
    const bool object =
        *wanted == Type::Message || *wanted == Type::TextMap || *wanted == Type::Digest;
    if (list ? *wanted != Type::List : !object) {
      wrong_type(wanted_by(*wanted), list ? "a list" : "an object");
    }
    if (levels_.empty()) {
      levels_.push_back(root_);
      return true;
    }
    const Field& field = *levels_.back().field;
    void* record = levels_.back().record;
    if (*wanted == Type::Digest) {
      digest_.open(false);
    } else if (*wanted == Type::Message) {
      levels_.push_back({{field.children, field.child_count}, field.enter(record)});
    } else {
      levels_.push_back({.record = record, .shape = *wanted, .field = &field});
    }
    return true;
  }

  bool close() {
    if (digest_.depth() != 0) {
      digest_.close();
      if (digest_.depth() == 0) {
        levels_.back().field->store(levels_.back().record,
                                    {.number = static_cast<std::int64_t>(digest_.value())});
      }
    } else if (skipped_depth_ != 0) {
      --skipped_depth_;
    } else {
      levels_.pop_back();
    }
    return true;
  }

  Level root_;
  std::vector<Level> levels_;
  std::size_t skipped_depth_ = 0;
  std::string map_key_;
  TemplateDigest digest_;
};

}  // namespace

void decode_json(std::string_view text, std::span<const Field> fields, void* record) {
  FieldReader handler(fields, record);
  rapidjson::MemoryStream input(text.data(), text.size());
  if (rapidjson::Reader().Parse<kSaxFlags>(input, handler).IsError() ||
      input.Tell() != text.size()) {
    // It throws with the place and the cause, but first builds a tree of up to twenty times the
    // text.
    if (text.size() <= std::size_t{128} << 10) Json::parse(text);
    throw bad_input("the item is not JSON");
  }
}

}  // namespace rootward::detail
