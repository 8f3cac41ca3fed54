// Instants and durations, as Kubernetes writes them. Pure functions.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace rootward {

using Time = std::chrono::system_clock::time_point;
using Duration = std::chrono::milliseconds;

// RFC 3339. Years outside 1900 to 2150 are clamped, so that adding a duration cannot overflow.
std::optional<Time> parse_time(std::string_view text);
std::string format_time(Time time);        // 2026-01-02T03:04:05Z
std::string format_micro_time(Time time);  // 2026-01-02T03:04:05.000000Z

// Go's syntax: "90s", "1h30m", "1.5m", "250ms" or "0". Not negative, and at most ten years.
std::optional<Duration> parse_duration(std::string_view text);
std::string format_duration(Duration duration);  // "250ms", "1.5s", "7m", "1h2m3s"

}  // namespace rootward
