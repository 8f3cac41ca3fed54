// What the client allows, in either version of HTTP.
#pragma once

#include <chrono>
#include <cstddef>

namespace rootward::http {

constexpr auto kIdleLife = std::chrono::seconds(60);    // the API server closes them after 90
constexpr std::size_t kMaxAnswerHeadBytes = 256 << 10;  // room for many Warning headers
constexpr std::chrono::milliseconds kLongestTimeout = std::chrono::years(10);  // cannot overflow

}  // namespace rootward::http
