// Assertions that wait, up to a minute, for what they check. An exception counts as "not yet".
// What is streamed into one is evaluated only on failure, after the wait.
//
//   ASSERT_EVENTUALLY(exists(kinds::kService, "web")) << process.err();
//   EXPECT_EVENTUALLY_EQ(get(kinds::kDeployment, "web")["status"]["replicas"].int_or(0), 3);
#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "rootward/kube/time.hpp"

namespace rootward::testing {

// For another deadline: EXPECT_TRUE(eventually([&] { return ...; }, 3min)).
::testing::AssertionResult eventually(const std::function<bool()>& condition,
                                      Duration timeout = std::chrono::seconds(60));

template <class Read, class Wanted>
::testing::AssertionResult eventually_equal(const Read& read, const Wanted& wanted) {
  std::string last = "nothing";
  auto result = eventually([&] {
    const auto value = read();
    last = ::testing::PrintToString(value);
    return value == wanted;
  });
  return result << "; wanted " << ::testing::PrintToString(wanted) << ", last saw " << last;
}

}  // namespace rootward::testing

#define EXPECT_EVENTUALLY(...) \
  EXPECT_TRUE(::rootward::testing::eventually([&] { return static_cast<bool>(__VA_ARGS__); }))
#define ASSERT_EVENTUALLY(...) \
  ASSERT_TRUE(::rootward::testing::eventually([&] { return static_cast<bool>(__VA_ARGS__); }))
#define EXPECT_EVENTUALLY_EQ(actual, ...) \
  EXPECT_TRUE(::rootward::testing::eventually_equal([&] { return actual; }, __VA_ARGS__))
#define ASSERT_EVENTUALLY_EQ(actual, ...) \
  ASSERT_TRUE(::rootward::testing::eventually_equal([&] { return actual; }, __VA_ARGS__))
