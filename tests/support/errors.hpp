// Looking at the Error that a call throws.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "rootward/kube/error.hpp"

namespace rootward::testing {

// The message. The test fails unless the call throws an Error with this code.
inline std::string refusal_of(const std::function<void()>& call,
                              ErrorCode code = ErrorCode::BadInput) {
  try {
    call();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

}  // namespace rootward::testing
