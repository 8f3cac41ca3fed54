// The error for a flag, option or file that cannot be used: `throw bad_input("no {}", name)`.
#pragma once

#include <fmt/core.h>

#include "rootward/base/error.hpp"

namespace rootward {

template <class... Values>
Error bad_input(fmt::format_string<Values...> message, Values&&... values) {
  return {ErrorCode::BadInput, fmt::format(message, std::forward<Values>(values)...)};
}

}  // namespace rootward
