// What a struct's description can say of its members, and the member types that we supply.
//
//   static constexpr void fields(auto field) {
//     field("replicas", &Spec::replicas, {.doc = "How many Pods.", .min = 0});
//     field.rule("self.replicas != 2", "two replicas have no quorum");
//   }
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "rootward/sdk/context.hpp"
#include "rootward/sdk/quantity.hpp"

namespace rootward {

struct CelRule {
  std::string_view rule{};
  std::string_view message{};
};

// It refers to its text, so write it inside the call of `field`.
struct FieldOptions {
  std::string_view doc{};
  bool required = false;
  bool immutable = false;  // it cannot be changed, added or removed after the object's creation
  // On a list or a map, these seven hold for each value in it.
  std::optional<double> min{};
  std::optional<double> max{};
  std::optional<int> min_length{};
  std::optional<int> max_length{};
  std::string_view pattern{};
  std::string_view format{};  // such as "ipv4"
  std::initializer_list<std::string_view> one_of{};
  std::optional<int> min_items{};  // of a list or a map
  std::optional<int> max_items{};
  std::initializer_list<std::string_view> keys{};  // the fields that identify a list's item
  bool unique = false;                             // a list of scalars is a set
  std::initializer_list<CelRule> rules{};
};

// A port's number or name, or a count or percentage.
class IntOrString {
 public:
  IntOrString() : value_(0) {}
  template <std::integral Integer>
  IntOrString(Integer number) : value_(number) {}
  IntOrString(std::string text) : value_(std::move(text)) {}
  IntOrString(const char* text) : value_(text) {}

  bool is_int() const { return value_.is_int(); }
  // These two throw Error (BadInput) if it holds the other.
  std::int64_t as_int() const { return value_.as_int(); }
  std::string as_string() const { return value_.as_string(); }
  operator Json() const { return value_; }
  bool operator==(const IntOrString&) const = default;

 private:
  Json value_;
};

constexpr void enum_values(ConditionStatus, auto value) {
  value("True", ConditionStatus::True);
  value("False", ConditionStatus::False);
  value("Unknown", ConditionStatus::Unknown);
}

// An entry of status.conditions. A list of them is keyed by `type`.
struct Condition {
  Condition() = default;
  Condition(const Json& entry);  // from Context::condition or rollout::Summary::condition
  bool operator==(const Condition&) const = default;

  std::string type;
  ConditionStatus status = ConditionStatus::Unknown;
  std::string reason;
  std::string message;
  std::optional<std::int64_t> observed_generation;
  Time last_transition_time;

  static constexpr void fields(auto field) {
    field("type", &Condition::type, {.required = true});
    field("status", &Condition::status, {.required = true});
    field("reason", &Condition::reason, {.required = true});
    field("message", &Condition::message);
    field("observedGeneration", &Condition::observed_generation);
    field("lastTransitionTime", &Condition::last_transition_time, {.required = true});
  }
};

}  // namespace rootward
