// Decoding only some fields of an object. A table names the fields that a reader needs, and
// decoding fills a plain record from it without building a tree. Each field has its JSON name and
// its protobuf number.
//
//   constexpr std::array kStatus{text<&Record::phase>("phase", 1),
//                                each<&Record::conditions>("conditions", 2, kCondition)};
//   constexpr std::array kPod{child<&Record::meta>("metadata", 1, kMetadata),
//                             group("status", 3, kStatus)};
//   Record record;
//   decode(item, kPod, record);
//
// Absent and null fields leave the record as it was, so std::optional members show absence. But
// protobuf spells out most zeros and empty strings that JSON omits: give them no other meaning.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "rootward/kube/item.hpp"
#include "rootward/kube/time.hpp"

namespace rootward::detail {

struct FieldValue {
  std::string_view key{};   // TextMap only
  std::string_view text{};  // valid only during the call
  std::int64_t number = 0;  // Integer, Flag, and Digest's bits
  Time time{};
};

struct Field {
  enum class Type : std::uint8_t { Text, Integer, Flag, Timestamp, TextMap, Digest, Message, List };

  std::string_view name;
  std::uint32_t number;
  Type type;
  void (*store)(void* record, const FieldValue& value) = nullptr;
  void* (*enter)(void* record) = nullptr;  // the record that `children` fill
  const Field* children = nullptr;
  std::size_t child_count = 0;
  bool holds_json = false;
};

// A table whose fields all fill a `Record`, so that a mismatch does not compile.
template <class Record>
struct FieldOf : Field {};

template <class Record, class Member>
Record record_of(Member Record::*);
template <auto member>
using RecordOf = decltype(record_of(member));

template <auto member>
auto& member_in(void* record) {
  return static_cast<RecordOf<member>*>(record)->*member;
}

// Into a std::string or an optional one.
template <auto member>
constexpr FieldOf<RecordOf<member>> text(std::string_view name, std::uint32_t number) {
  return {{name, number, Field::Type::Text,
           [](void* record, const FieldValue& value) { member_in<member>(record) = value.text; }}};
}

// Into a std::int64_t or an optional one.
template <auto member>
constexpr FieldOf<RecordOf<member>> integer(std::string_view name, std::uint32_t number) {
  return {{name, number, Field::Type::Integer, [](void* record, const FieldValue& value) {
             member_in<member>(record) = value.number;
           }}};
}

// Into a bool or an optional one.
template <auto member>
constexpr FieldOf<RecordOf<member>> flag(std::string_view name, std::uint32_t number) {
  return {{name, number, Field::Type::Flag, [](void* record, const FieldValue& value) {
             member_in<member>(record) = value.number != 0;
           }}};
}

// Into a Time or an optional one.
template <auto member>
constexpr FieldOf<RecordOf<member>> timestamp(std::string_view name, std::uint32_t number) {
  return {{name, number, Field::Type::Timestamp,
           [](void* record, const FieldValue& value) { member_in<member>(record) = value.time; }}};
}

// A map of strings, such as labels. Calls the member function `void (string_view key, string_view
// value)` for each entry, which keeps what it wants.
template <auto method>
constexpr FieldOf<RecordOf<method>> text_map(std::string_view name, std::uint32_t number) {
  return {{name, number, Field::Type::TextMap, [](void* record, const FieldValue& value) {
             (static_cast<RecordOf<method>*>(record)->*method)(value.key, value.text);
           }}};
}

// Hashes a Pod template into a std::uint64_t. As the Deployment controller does, it ignores the
// order of keys, nulls, the label pod-template-hash, and how a quantity is spelled. Digests
// compare only within one encoding.
template <auto member>
constexpr FieldOf<RecordOf<member>> template_digest(std::string_view name, std::uint32_t number) {
  return {{name, number, Field::Type::Digest, [](void* record, const FieldValue& value) {
             member_in<member>(record) = static_cast<std::uint64_t>(value.number);
           }}};
}

// A nested object whose fields go into the same record.
template <class Record, std::size_t size>
constexpr FieldOf<Record> group(std::string_view name, std::uint32_t number,
                                const std::array<FieldOf<Record>, size>& fields) {
  return {{name, number, Field::Type::Message, nullptr, [](void* record) { return record; },
           fields.data(), size}};
}

// The same for a RawExtension, which is JSON in either encoding: its fields need no numbers.
template <class Record, std::size_t size>
constexpr FieldOf<Record> json_group(std::string_view name, std::uint32_t number,
                                     const std::array<FieldOf<Record>, size>& fields) {
  FieldOf<Record> field = group(name, number, fields);
  field.holds_json = true;
  return field;
}

// A nested object that fills a member record. An optional one is engaged when the object is there.
template <auto member, class Child, std::size_t size>
constexpr FieldOf<RecordOf<member>> child(std::string_view name, std::uint32_t number,
                                          const std::array<FieldOf<Child>, size>& fields) {
  const auto enter = [](void* record) -> void* {
    auto& target = member_in<member>(record);
    if constexpr (requires { target.has_value(); }) {
      return static_cast<Child*>(&target.emplace());
    } else {
      return static_cast<Child*>(&target);
    }
  };
  return {{name, number, Field::Type::Message, nullptr, enter, fields.data(), size}};
}

// A list of objects, appended to a std::vector of records.
template <auto member, class Child, std::size_t size>
constexpr FieldOf<RecordOf<member>> each(std::string_view name, std::uint32_t number,
                                         const std::array<FieldOf<Child>, size>& fields) {
  const auto enter = [](void* record) -> void* {
    return static_cast<Child*>(&member_in<member>(record).emplace_back());
  };
  return {{name, number, Field::Type::List, nullptr, enter, fields.data(), size}};
}

struct ItemAccess {
  static Item protobuf(const Kind& kind, std::string_view bytes) {
    Item item(kind, bytes);
    item.protobuf_ = true;
    return item;
  }
  static bool is_protobuf(const Item& item) { return item.protobuf_; }
};

void decode_json(std::string_view text, std::span<const Field> fields, void* record);
void decode_protobuf(std::string_view bytes, std::span<const Field> fields, void* record);

// Throws Error (BadInput) naming the path of a wrongly typed field, as in "spec.replicas".
// For a tree: decode(Item(kind, object.dump()), ...).
template <class Record, std::size_t size>
void decode(const Item& item, const std::array<FieldOf<Record>, size>& fields, Record& record) {
  static_assert(sizeof(FieldOf<Record>) == sizeof(Field));
  const auto read = ItemAccess::is_protobuf(item) ? decode_protobuf : decode_json;
  read(item.bytes(), {static_cast<const Field*>(fields.data()), size}, &record);
}

}  // namespace rootward::detail
