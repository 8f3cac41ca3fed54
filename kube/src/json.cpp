#include "rootward/kube/json.hpp"

#include <algorithm>
#include <cmath>

#include "rootward/kube/detail/strings.hpp"
#include "rootward/kube/error.hpp"

namespace rootward {
namespace {

using Items = std::vector<Json>;
using Members = std::vector<Json::Member>;

const Json& null_json() {
  static const Json null(nullptr);
  return null;
}

std::string_view type_name(const Json& json) {
  if (json.is_null()) return "nothing";
  if (json.is_bool()) return "a boolean";
  if (json.is_number()) return "a number";
  if (json.is_string()) return "a string";
  return json.is_array() ? "an array" : "an object";
}

[[noreturn]] void wrong_type(std::string_view wanted, const Json& found) {
  throw Error(ErrorCode::BadInput,
              detail::concat("expected ", wanted, " in JSON, but found ", type_name(found)));
}

template <class List>
auto find_member(List& members, std::string_view key) {
  return std::find_if(members.begin(), members.end(),
                      [key](const Json::Member& member) { return member.key == key; });
}

bool same_members(const Members& left, const Members& right) {
  if (left.size() != right.size()) return false;
  for (std::size_t i = 0; i < left.size(); ++i) {
    const auto twin = right[i].key == left[i].key ? right.begin() + static_cast<std::ptrdiff_t>(i)
                                                  : find_member(right, left[i].key);
    if (twin == right.end() || twin->value != left[i].value) return false;
  }
  return true;
}

}  // namespace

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
  for (const auto& [key, value] : members) std::get<Members>(value_).emplace_back(key, value);
}

Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json::~Json() = default;

// Both assignments go through a temporary, since `other` may be one of our own children.
Json& Json::operator=(const Json& other) {
  Json copy(other);
  value_.swap(copy.value_);
  return *this;
}

Json& Json::operator=(Json&& other) noexcept {
  Json taken(std::move(other));
  value_.swap(taken.value_);
  return *this;
}

Json Json::array(std::initializer_list<Json> items) {
  Json result(nullptr);
  result.value_ = Items(items);
  return result;
}

bool Json::is_null() const {
  return std::holds_alternative<std::nullptr_t>(value_);
}
bool Json::is_bool() const {
  return std::holds_alternative<bool>(value_);
}
bool Json::is_number() const {
  return std::holds_alternative<std::int64_t>(value_) || std::holds_alternative<double>(value_);
}
bool Json::is_string() const {
  return std::holds_alternative<std::string>(value_);
}
bool Json::is_array() const {
  return std::holds_alternative<Items>(value_);
}
bool Json::is_object() const {
  return std::holds_alternative<Members>(value_);
}

bool Json::is_int() const {
  // Some writers give 3 as 3.0. Past 2^53 a double no longer says which integer it was.
  const auto* number = std::get_if<double>(&value_);
  return number != nullptr ? std::trunc(*number) == *number && std::abs(*number) <= 0x1p53
                           : std::holds_alternative<std::int64_t>(value_);
}

const Json& Json::operator[](std::string_view key) const {
  const Members& all = members();
  const auto found = find_member(all, key);
  return found == all.end() ? null_json() : found->value;
}

const Json& Json::operator[](std::size_t index) const {
  return index < items().size() ? items()[index] : null_json();
}

bool Json::contains(std::string_view key) const {
  return find_member(members(), key) != members().end();
}

std::size_t Json::size() const {
  return items().size() + members().size();
}

const Items& Json::items() const {
  static const Items none;
  const auto* found = std::get_if<Items>(&value_);
  return found != nullptr ? *found : none;
}

const Members& Json::members() const {
  static const Members none;
  const auto* found = std::get_if<Members>(&value_);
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
  if (!is_bool()) wrong_type("a boolean", *this);
  return std::get<bool>(value_);
}

std::int64_t Json::as_int() const {
  if (!is_int()) wrong_type("a whole number", *this);
  const auto* whole = std::get_if<std::int64_t>(&value_);
  return whole != nullptr ? *whole : static_cast<std::int64_t>(std::get<double>(value_));
}

double Json::as_number() const {
  if (!is_number()) wrong_type("a number", *this);
  const auto* whole = std::get_if<std::int64_t>(&value_);
  return whole != nullptr ? static_cast<double>(*whole) : std::get<double>(value_);
}

const std::string& Json::as_string() const {
  if (!is_string()) wrong_type("a string", *this);
  return std::get<std::string>(value_);
}

Json& Json::edit(std::string_view key) {
  if (is_null()) value_ = Members();
  if (!is_object()) wrong_type("an object to hold " + detail::in_quotes(key), *this);
  auto& all = std::get<Members>(value_);
  const auto found = find_member(all, key);
  return found != all.end() ? found->value : all.emplace_back(key, nullptr).value;
}

Json& Json::edit(std::size_t index) {
  if (index >= items().size()) {
    wrong_type(detail::concat("an array of at least ", index + 1, " items"), *this);
  }
  return std::get<Items>(value_)[index];
}

Json& Json::set(std::string_view key, Json value) {
  edit(key) = std::move(value);
  return *this;
}

Json& Json::set(std::initializer_list<std::string_view> path, Json value) {
  Json* target = this;
  for (const std::string_view key : path) target = &target->edit(key);
  *target = std::move(value);
  return *this;
}

Json& Json::push_back(Json item) {
  if (is_null()) value_ = Items();
  if (!is_array()) wrong_type("an array to append to", *this);
  std::get<Items>(value_).push_back(std::move(item));
  return *this;
}

bool Json::erase(std::string_view key) {
  if (!contains(key)) return false;
  auto& all = std::get<Members>(value_);
  all.erase(find_member(all, key));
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
  return true;
}

bool Json::operator==(const Json& other) const {
  if (is_int() && other.is_int()) return as_int() == other.as_int();
  if (is_number() && other.is_number()) return as_number() == other.as_number();
  if (value_.index() != other.value_.index()) return false;
  if (is_bool()) return as_bool() == other.as_bool();
  if (is_string()) return as_string() == other.as_string();
  return items() == other.items() && same_members(members(), other.members());
}

}  // namespace rootward
