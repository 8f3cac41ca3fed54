#pragma once

#include <fmt/core.h>
#include <array>
#include <functional>
#include <string>

#include "rootward/http/failure.hpp"

namespace rootward::testing {

// What `call` returns, or "TYPE: message".
inline std::string outcome(const std::function<std::string()>& call) try {
  return call();
} catch (const http::Failure& failure) {
  constexpr std::array kNames{"BadSetting", "Network", "Tls", "Timeout", "Stopped", "Protocol"};
  return fmt::format("{}: {}", kNames.at(static_cast<std::size_t>(failure.type())), failure.what());
}

}  // namespace rootward::testing
