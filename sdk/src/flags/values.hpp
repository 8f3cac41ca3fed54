// Reading the values of flags and options. Pure; each throws Error (BadInput) with the cause.
#pragma once

#include <charconv>
#include <cmath>
#include <string>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/http/url.hpp"
#include "rootward/kube/time.hpp"

namespace rootward::detail {

inline Duration checked_duration(const std::string& text) {
  const std::optional<Duration> duration = parse_duration(text);
  if (!duration) throw bad_input("{} is not a duration such as 90s, 5m or 1h30m", in_quotes(text));
  return *duration;
}

// A Kubernetes quantity, such as 64Mi, 1.5G or 5e7.
inline std::size_t checked_bytes(const std::string& text) {
  double number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string_view suffix(end);
  const bool binary = suffix.size() == 2 && suffix.back() == 'i';
  const std::size_t power =
      suffix.empty() ? 0 : std::string_view(binary ? "\nKMGT" : "\nkMGT").find(suffix.front());
  if (failure == std::errc() && power != std::string_view::npos && (binary || suffix.size() < 2)) {
    number *= std::pow(binary ? 1024.0 : 1000.0, static_cast<double>(power));
    if (number >= 1 && number < 0x1p50) return static_cast<std::size_t>(number);
  }
  throw bad_input("{} is not an amount of memory such as 64Mi or 1G", in_quotes(text));
}

inline int port_in(const std::string& address) try {
  return http::Address::parse(address).port;
} catch (const http::Failure& failure) {
  throw bad_input("{} is not an address: {}", in_quotes(address), failure.what());
}

}  // namespace rootward::detail
