// An amount of a resource, such as "500m" or "1.5Gi". A plain value, exact to a billionth.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "rootward/kube/json.hpp"

namespace rootward {

// Anything that would make one larger than 2^63 - 1, or its negative, throws Error (BadInput).
class Quantity {
 public:
  Quantity() = default;
  explicit Quantity(std::string_view text);  // throws Error (BadInput)
  static std::optional<Quantity> parse(std::string_view text);

  // In Kubernetes' canonical form: "1.5Gi" gives "1536Mi". A sum keeps its first term's notation.
  std::string text() const;
  operator Json() const { return text(); }
  // These two round away from zero.
  std::int64_t value() const;
  std::int64_t milli_value() const;

  Quantity operator+(const Quantity& other) const;
  Quantity operator-(const Quantity& other) const { return *this + other * -1; }
  Quantity operator*(std::int64_t factor) const;
  Quantity& operator+=(const Quantity& other) { return *this = *this + other; }
  Quantity& operator-=(const Quantity& other) { return *this = *this - other; }

  bool operator==(const Quantity& other) const { return std::is_eq(*this <=> other); }
  std::strong_ordering operator<=>(const Quantity& other) const {
    return whole_ != other.whole_ ? whole_ <=> other.whole_ : nanos_ <=> other.nanos_;
  }

 private:
  enum class Notation { Decimal, Binary, Exponent };
  struct Exact;

  std::int64_t whole_ = 0;
  std::int32_t nanos_ = 0;  // has the sign of the whole amount
  Notation notation_ = Notation::Decimal;
};

}  // namespace rootward
