#include "rootward/kube/json.hpp"

#include <fmt/core.h>
#include <cmath>

#include "json_path.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"

namespace rootward {
namespace {

using detail::JsonPath;
using Items = std::vector<Json>;

std::string_view type_name(const Json& json) {
  if (json.is_null()) return "nothing";
  if (json.is_bool()) return "a boolean";
  if (json.is_number()) return "a number";
  if (json.is_string()) return "a string";
  return json.is_array() ? "an array" : "an object";
}

[[noreturn]] void wrong_type(std::string_view wanted, const Json& found) {
  const std::string path = JsonPath::of(found);
  throw bad_input("expected {}{}, but found {}", wanted, path.empty() ? " in JSON" : " at " + path,
                  type_name(found));
}

// members.size() if there is none.
std::size_t index_of(const Json::Members& members, std::string_view key) {
  std::size_t index = 0;
  while (index < members.size() && members[index].key != key) ++index;
  return index;
}

bool same_members(const Json::Members& left, const Json::Members& right) {
  if (left.size() != right.size()) return false;
  for (std::size_t i = 0; i < left.size(); ++i) {
    const std::size_t twin = right[i].key == left[i].key ? i : index_of(right, left[i].key);
    if (twin == right.size() || right[twin].value != left[i].value) return false;
  }
  return true;
}

}  // namespace

Json::Members::Members() = default;
Json::Members::Members(Members&& other) noexcept = default;
Json::Members::~Members() = default;

Json::Members::Members(const Members& other) {
  list_.reserve(other.size());
  for (const Member& member : other) list_.push_back(std::make_unique<Member>(member));
}

Json::Members& Json::Members::operator=(Members other) noexcept {
  list_.swap(other.list_);
  return *this;
}

Json::Members::operator std::vector<Member>() const {
  return {begin(), end()};
}

Json::Json() : value_(Members()) {}
Json::Json(std::nullptr_t) : value_(nullptr) {}
Json::Json(std::string text) : value_(std::move(text)) {}
Json::Json(std::string_view text) : value_(std::string(text)) {}
Json::Json(double number) : value_(number) {}
Json::Json(BoolTag, bool value) : value_(value) {}
Json::Json(IntTag, std::int64_t value) : value_(value) {}

Json::Json(const char* text) : value_(nullptr) {
  if (text != nullptr) value_ = std::string(text);
}

Json::Json(std::initializer_list<Member> members) : Json() {
  for (const Member& member : members) set(member.key, member.value);
}

Json::Json(const std::map<std::string, std::string>& members) : Json() {
  for (const auto& [key, value] : members) add_member(key).value_ = value;
}

Json::Json(const Json& other) : place_(JsonPath::note(other.unboxed())) {
  copy_value(other);
}

Json::Json(Json&& other) noexcept
    : value_(std::move(other.value_)), place_(other.parent_ == nullptr ? other.place_ : 0) {
  link_children();
}

Json::~Json() = default;

// Both assignments go through a temporary, since `other` may be one of our own children.
Json& Json::operator=(const Json& other) {
  return *this = Json(other);
}

Json& Json::operator=(Json&& other) noexcept {
  if (parent_ == nullptr) place_ = other.parent_ == nullptr ? other.place_ : 0;
  Value taken(std::move(other.value_));
  value_ = std::move(taken);
  link_children();
  return *this;
}

const Json& Json::unboxed() const {
  const auto* box = std::get_if<Box>(&value_);
  return box != nullptr ? **box : *this;
}

void Json::copy_value(const Json& other) {
  const auto copy = [this]<class Type>(const Type& value) {
    if constexpr (std::same_as<Type, Box>) {
      copy_value(*value);
    } else if constexpr (std::same_as<Type, Items>) {
      value_.emplace<Items>().reserve(value.size());
      for (const Json& item : value) add_item().copy_value(item);
    } else if constexpr (std::same_as<Type, Members>) {
      value_.emplace<Members>().list_.reserve(value.size());
      for (const Member& member : value) add_member(member.key).copy_value(member.value);
    } else {
      value_.emplace<Type>(value);
    }
  };
  std::visit(copy, other.value_);
}

Json& Json::add_member(std::string_view key) {
  auto& all = std::get<Members>(value_).list_;
  Json& child = all.emplace_back(std::make_unique<Member>(key, nullptr))->value;
  child.parent_ = this;
  child.place_ = all.size() - 1;
  return child;
}

Json& Json::add_item() {
  auto& all = std::get<Items>(value_);
  Json& child = *all.emplace_back(nullptr).value_.emplace<Box>(std::make_unique<Json>(nullptr));
  child.parent_ = this;
  child.place_ = all.size() - 1;
  return child;
}

void Json::link_children() noexcept {
  auto link = [this, index = std::uint64_t{0}](Json& child) mutable {
    child.parent_ = this;
    child.place_ = index++;
  };
  if (auto* members = std::get_if<Members>(&value_)) {
    for (const auto& member : members->list_) link(member->value);
  } else if (auto* items = std::get_if<Items>(&value_)) {
    for (Json& item : *items) link(*std::get<Box>(item.value_));
  }
}

Json Json::array(std::initializer_list<Json> items) {
  Json result(nullptr);
  result.value_.emplace<Items>().reserve(items.size());
  for (const Json& item : items) result.add_item().copy_value(item);
  return result;
}

bool Json::is_null() const {
  return std::holds_alternative<std::nullptr_t>(unboxed().value_);
}
bool Json::is_bool() const {
  return std::holds_alternative<bool>(unboxed().value_);
}
bool Json::is_number() const {
  return std::holds_alternative<std::int64_t>(unboxed().value_) ||
         std::holds_alternative<double>(unboxed().value_);
}
bool Json::is_string() const {
  return std::holds_alternative<std::string>(unboxed().value_);
}
bool Json::is_array() const {
  return std::holds_alternative<Items>(unboxed().value_);
}
bool Json::is_object() const {
  return std::holds_alternative<Members>(unboxed().value_);
}

bool Json::is_int() const {
  // Some writers give 3 as 3.0. Past 2^53 a double no longer says which integer it was.
  const auto* number = std::get_if<double>(&unboxed().value_);
  return number != nullptr ? std::trunc(*number) == *number && std::abs(*number) <= 0x1p53
                           : std::holds_alternative<std::int64_t>(unboxed().value_);
}

const Json& Json::operator[](std::string_view key) const& {
  const Members& all = members();
  const std::size_t index = index_of(all, key);
  return index < all.size() ? all[index].value : JsonPath::missing(unboxed(), key);
}

const Json& Json::operator[](std::size_t index) const& {
  return index < items().size() ? items()[index].unboxed() : JsonPath::missing(unboxed(), index);
}

bool Json::contains(std::string_view key) const {
  return index_of(members(), key) < members().size();
}

std::size_t Json::size() const {
  return items().size() + members().size();
}

const Items& Json::items() const& {
  static const Items none;
  const auto* found = std::get_if<Items>(&unboxed().value_);
  return found != nullptr ? *found : none;
}

const Json::Members& Json::members() const& {
  static const Members none;
  const auto* found = std::get_if<Members>(&unboxed().value_);
  return found != nullptr ? *found : none;
}

bool Json::bool_or(bool fallback) const {
  return is_bool() ? as_bool() : fallback;
}
std::int64_t Json::int_or(std::int64_t fallback) const {
  return is_int() ? as_int() : fallback;
}
double Json::number_or(double fallback) const {
  return is_number() ? as_number() : fallback;
}
std::string Json::string_or(std::string_view fallback) const {
  return is_string() ? as_string() : std::string(fallback);
}

bool Json::as_bool() const {
  if (!is_bool()) wrong_type("a boolean", unboxed());
  return std::get<bool>(unboxed().value_);
}

std::int64_t Json::as_int() const {
  if (!is_int()) wrong_type("a whole number", unboxed());
  const auto* whole = std::get_if<std::int64_t>(&unboxed().value_);
  return whole != nullptr ? *whole : static_cast<std::int64_t>(std::get<double>(unboxed().value_));
}

double Json::as_number() const {
  if (!is_number()) wrong_type("a number", unboxed());
  const auto* whole = std::get_if<std::int64_t>(&unboxed().value_);
  return whole != nullptr ? static_cast<double>(*whole) : std::get<double>(unboxed().value_);
}

const std::string& Json::as_string() const& {
  if (!is_string()) wrong_type("a string", unboxed());
  return std::get<std::string>(unboxed().value_);
}

Json& Json::edit(std::string_view key) & {
  if (is_null()) value_ = Members();
  if (!is_object()) wrong_type("an object to hold " + detail::in_quotes(key), *this);
  Members& all = std::get<Members>(value_);
  const std::size_t index = index_of(all, key);
  return index < all.size() ? all.list_[index]->value : add_member(key);
}

Json& Json::edit(std::size_t index) & {
  if (index >= items().size()) {
    wrong_type(fmt::format("an array of at least {} items", index + 1), *this);
  }
  return *std::get<Box>(std::get<Items>(value_)[index].value_);
}

Json& Json::set(std::string_view key, Json value) & {
  edit(key) = std::move(value);
  return *this;
}

Json& Json::set(std::initializer_list<std::string_view> path, Json value) & {
  Json* target = this;
  for (const std::string_view key : path) target = &target->edit(key);
  *target = std::move(value);
  return *this;
}

Json& Json::push_back(Json item) & {
  if (is_null()) value_ = Items();
  if (!is_array()) wrong_type("an array to append to", *this);
  add_item() = std::move(item);
  return *this;
}

Json Json::set(std::string_view key, Json value) && {
  return std::move(set(key, std::move(value)));
}
Json Json::set(std::initializer_list<std::string_view> path, Json value) && {
  return std::move(set(path, std::move(value)));
}
Json Json::push_back(Json item) && {
  return std::move(push_back(std::move(item)));
}

bool Json::erase(std::string_view key) {
  if (!contains(key)) return false;
  Members& all = std::get<Members>(value_);
  all.list_.erase(all.list_.begin() + static_cast<std::ptrdiff_t>(index_of(all, key)));
  link_children();
  return true;
}

bool Json::erase(std::initializer_list<std::string_view> path) {
  Json* parent = this;
  for (const std::string_view& key : path) {
    if (&key == path.end() - 1) return parent->erase(key);
    if (!parent->contains(key)) break;
    parent = &parent->edit(key);
  }
  return false;
}

bool Json::erase(std::size_t index) {
  if (index >= items().size()) return false;
  auto& all = std::get<Items>(value_);
  all.erase(all.begin() + static_cast<std::ptrdiff_t>(index));
  link_children();
  return true;
}

bool Json::operator==(const Json& other) const {
  if (is_int() && other.is_int()) return as_int() == other.as_int();
  if (is_number() && other.is_number()) return as_number() == other.as_number();
  if (unboxed().value_.index() != other.unboxed().value_.index()) return false;
  if (is_bool()) return as_bool() == other.as_bool();
  if (is_string()) return as_string() == other.as_string();
  return items() == other.items() && same_members(members(), other.members());
}

}  // namespace rootward
