#include "rootward/base/time.hpp"

#include <fmt/chrono.h>
#include <algorithm>
#include <array>

#include "rootward/base/strings.hpp"

namespace rootward {
namespace {

namespace chrono = std::chrono;

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

// Whether `text` starts with `shape`, in which 0 stands for any digit.
bool starts_like(std::string_view text, std::string_view shape) {
  return text.size() >= shape.size() &&
         std::equal(shape.begin(), shape.end(), text.begin(), [](char wanted, char found) {
           return wanted == '0' ? is_digit(found) : wanted == found;
         });
}

int number_at(std::string_view text, std::size_t start, std::size_t size) {
  return detail::parse_number<int>(text.substr(start, size)).value_or(0);
}

std::optional<chrono::minutes> parse_offset(std::string_view zone) {
  if (zone == "Z" || zone == "z") return chrono::minutes(0);
  if (zone.size() != 6 || !(starts_like(zone, "+00:00") || starts_like(zone, "-00:00"))) return {};
  const int hours = number_at(zone, 1, 2);
  const int minutes = number_at(zone, 4, 2);
  if (hours > 23 || minutes > 59) return {};
  return chrono::minutes((zone.front() == '-' ? -1 : 1) * (hours * 60 + minutes));
}

std::optional<double> milliseconds_in(std::string_view unit) {
  constexpr std::array<std::pair<std::string_view, double>, 7> kUnits{
      {{"ns", 1e-6}, {"us", 1e-3}, {"µs", 1e-3}, {"ms", 1}, {"s", 1e3}, {"m", 6e4}, {"h", 36e5}}};
  for (const auto& [name, length] : kUnits) {
    if (name == unit) return length;
  }
  return {};
}

}  // namespace

std::optional<Time> parse_time(std::string_view text) {
  if (text.size() < 20 || !starts_like(text, "0000-00-00") ||
      (text[10] != 'T' && text[10] != 't' && text[10] != ' ') ||
      !starts_like(text.substr(11), "00:00:00")) {
    return {};
  }
  const chrono::year_month_day date(chrono::year(number_at(text, 0, 4)),
                                    chrono::month(number_at(text, 5, 2)),
                                    chrono::day(number_at(text, 8, 2)));
  const int hour = number_at(text, 11, 2);
  const int minute = number_at(text, 14, 2);
  const int second = number_at(text, 17, 2);
  if (!date.ok() || hour > 23 || minute > 59 || second > 60) return {};

  text.remove_prefix(19);
  chrono::nanoseconds fraction(0);
  if (starts_like(text, ".0")) {
    text.remove_prefix(1);
    for (int scale = 100'000'000; starts_like(text, "0"); scale /= 10, text.remove_prefix(1)) {
      fraction += chrono::nanoseconds((text.front() - '0') * scale);
    }
  }
  const auto offset = parse_offset(text);
  if (!offset) return {};

  constexpr chrono::sys_days kFirst = chrono::year(1900) / 1 / 1;
  constexpr chrono::sys_days kLast = chrono::year(2150) / 1 / 1;
  return std::clamp(chrono::sys_days(date), kFirst, kLast) + chrono::hours(hour) +
         chrono::minutes(minute) + chrono::seconds(second) - *offset +
         chrono::duration_cast<Time::duration>(fraction);
}

std::string format_micro_time(Time time) {
  const auto micros = chrono::floor<chrono::microseconds>(time.time_since_epoch());
  const auto seconds = chrono::floor<chrono::seconds>(micros);
  return fmt::format("{:%FT%T}.{:06}Z", fmt::gmtime(seconds.count()), (micros - seconds).count());
}

std::string format_time(Time time) {
  return format_micro_time(time).substr(0, 19) + "Z";
}

std::optional<Duration> parse_duration(std::string_view text) {
  if (text == "0") return Duration(0);
  if (text.empty()) return {};
  constexpr std::string_view kNumeric = "0123456789.";
  double total = 0;
  while (!text.empty()) {
    const std::string_view digits = text.substr(0, text.find_first_not_of(kNumeric));
    text.remove_prefix(digits.size());
    const std::string_view unit = text.substr(0, text.find_first_of(kNumeric));
    text.remove_prefix(unit.size());
    const auto count = detail::parse_number<double>(digits);
    const auto length = milliseconds_in(unit);
    if (!count || !length) return {};
    total += *count * *length;
  }
  const chrono::duration<double, std::milli> exact(total);
  if (exact > chrono::years(10)) return {};
  return chrono::round<Duration>(exact);
}

std::string format_duration(Duration duration) {
  if (duration < Duration(0)) return "-" + format_duration(-duration);
  if (duration == Duration(0)) return "0s";
  if (duration < chrono::seconds(1)) return fmt::format("{}ms", duration.count());
  const chrono::hh_mm_ss parts(duration);
  std::string out;
  if (parts.hours().count() != 0) out += fmt::format("{}h", parts.hours().count());
  if (parts.minutes().count() != 0) out += fmt::format("{}m", parts.minutes().count());
  const chrono::duration<double> seconds = duration % chrono::minutes(1);
  if (seconds.count() != 0) out += fmt::format("{}s", seconds.count());
  return out;
}

}  // namespace rootward
