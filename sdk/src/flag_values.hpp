// Reading the values of flags and options. Pure; each throws Error (BadInput) with the cause.
#pragma once

#include <string>

#include "rootward/http/failure.hpp"
#include "rootward/http/url.hpp"
#include "rootward/kube/detail/strings.hpp"
#include "rootward/kube/error.hpp"
#include "rootward/kube/time.hpp"

namespace rootward::detail {

[[noreturn]] inline void refuse_setting(const std::string& why) {
  throw Error(ErrorCode::BadInput, why);
}

inline Duration checked_duration(const std::string& text) {
  const std::optional<Duration> duration = parse_duration(text);
  if (!duration) refuse_setting(in_quotes(text) + " is not a duration such as 90s, 5m or 1h30m");
  return *duration;
}

inline int port_in(const std::string& address) try {
  return http::Address::parse(address).port;
} catch (const http::Failure& failure) {
  refuse_setting(concat(in_quotes(address), " is not an address: ", failure.what()));
}

}  // namespace rootward::detail
