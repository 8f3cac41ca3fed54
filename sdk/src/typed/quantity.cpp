#include "rootward/sdk/quantity.hpp"

#include <algorithm>
#include <limits>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"

namespace rootward {
namespace {

__extension__ using Nanos = __int128;

constexpr Nanos kNanosInOne = 1'000'000'000;
constexpr Nanos kMostNanos = std::numeric_limits<std::int64_t>::max() * kNanosInOne;
constexpr std::string_view kDecimalSuffixes = "num kMGTPE";  // from 10^-9, in steps of 10^3
constexpr std::string_view kBinarySuffixes = "KMGTPE";

[[noreturn]] void quantity_overflow() {
  throw bad_input("a quantity must be below 8Ei");
}

void times_1024(std::string& digits) {
  int carry = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    carry += (*digit - '0') * 1024;
    *digit = static_cast<char>('0' + carry % 10);
    carry /= 10;
  }
  digits.insert(0, std::to_string(carry));
}

// digits * 10^power, rounded up. Empty if it is too large.
std::optional<Nanos> scaled_digits(const std::string& digits, std::int64_t power) {
  const auto count = static_cast<std::int64_t>(digits.size());
  Nanos total = 0;
  for (std::int64_t i = 0; i < count + power && (i < count || total != 0); ++i) {
    total = total * 10 + (i < count ? digits[i] - '0' : 0);
    if (total > kMostNanos) return {};
  }
  const std::size_t kept = std::clamp<std::int64_t>(count + power, 0, count);
  if (digits.find_first_not_of('0', kept) != std::string::npos) ++total;
  if (total > kMostNanos) return {};
  return total;
}

std::int64_t divided_outwards(Nanos nanos, Nanos unit) {
  const Nanos result = (nanos + (nanos < 0 ? 1 - unit : unit - 1)) / unit;
  if (result > kMostNanos / kNanosInOne || result < -kMostNanos / kNanosInOne) {
    throw bad_input("the quantity has too many thousandths for 64 bits");
  }
  return static_cast<std::int64_t>(result);
}

}  // namespace

struct Quantity::Exact {
  static Nanos of(const Quantity& amount) { return amount.whole_ * kNanosInOne + amount.nanos_; }

  static Quantity make(Nanos nanos, Notation notation) {
    if (nanos > kMostNanos || nanos < -kMostNanos) quantity_overflow();
    Quantity amount;
    amount.whole_ = static_cast<std::int64_t>(nanos / kNanosInOne);
    amount.nanos_ = static_cast<std::int32_t>(nanos % kNanosInOne);
    amount.notation_ = notation;
    return amount;
  }
};

Quantity::Quantity(std::string_view text) {
  const std::optional<Quantity> parsed = parse(text);
  if (!parsed) {
    throw bad_input("{} is not a quantity below 8Ei, such as 500m, 2 or 1.5Gi",
                    detail::in_quotes(text));
  }
  *this = *parsed;
}

std::optional<Quantity> Quantity::parse(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  std::string digits(text.substr(0, text.find_first_not_of("0123456789.")));
  std::string_view suffix = text.substr(digits.size());
  std::int64_t power = 9;
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    power -= static_cast<std::int64_t>(digits.size() - point);
  }
  if (digits.empty() || detail::contains(digits, ".")) return {};

  Notation notation = Notation::Decimal;
  if (suffix.size() == 2 && suffix[1] == 'i') {
    const std::size_t step = kBinarySuffixes.find(suffix[0]);
    if (step == std::string_view::npos) return {};
    for (std::size_t i = 0; i <= step; ++i) times_1024(digits);
    notation = Notation::Binary;
  } else if (suffix.size() == 1) {
    const std::size_t step = kDecimalSuffixes.find(suffix[0]);
    if (step == std::string_view::npos || suffix == " ") return {};
    power += static_cast<std::int64_t>(step) * 3 - 9;
  } else if (!suffix.empty()) {
    if ((suffix[0] != 'e' && suffix[0] != 'E') || detail::contains(suffix, "+-")) return {};
    const auto exponent = detail::parse_number<int>(suffix.substr(suffix[1] == '+' ? 2 : 1));
    if (!exponent) return {};
    power += *exponent;
    notation = Notation::Exponent;
  }
  const std::optional<Nanos> nanos = scaled_digits(digits, power);
  if (!nanos) return {};
  return Exact::make(negative ? -*nanos : *nanos, notation);
}

std::string Quantity::text() const {
  Nanos count = Exact::of(*this);
  if (count == 0) return "0";
  std::size_t step = 0;
  if (notation_ == Notation::Binary && nanos_ == 0 && (whole_ >= 1024 || whole_ <= -1024)) {
    std::int64_t units = whole_;
    for (; units % 1024 == 0; units /= 1024) ++step;
    return step == 0 ? std::to_string(units)
                     : fmt::format("{}{}i", units, kBinarySuffixes[step - 1]);
  }
  for (; count % 1000 == 0; count /= 1000) ++step;
  if (step == 3) return fmt::format("{}", count);
  if (notation_ == Notation::Exponent) {
    return fmt::format("{}e{}", count, static_cast<int>(step) * 3 - 9);
  }
  return fmt::format("{}{}", count, kDecimalSuffixes[step]);
}

std::int64_t Quantity::value() const {
  return divided_outwards(Exact::of(*this), kNanosInOne);
}

std::int64_t Quantity::milli_value() const {
  return divided_outwards(Exact::of(*this), kNanosInOne / 1000);
}

Quantity Quantity::operator+(const Quantity& other) const {
  const Nanos own = Exact::of(*this);
  return Exact::make(own + Exact::of(other), own == 0 ? other.notation_ : notation_);
}

Quantity Quantity::operator*(std::int64_t factor) const {
  const Nanos own = Exact::of(*this);
  const Nanos room = factor == 0 ? kMostNanos : kMostNanos / (factor < 0 ? -Nanos(factor) : factor);
  if (own > room || own < -room) quantity_overflow();
  return Exact::make(own * factor, notation_);
}

}  // namespace rootward
