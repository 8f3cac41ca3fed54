// A Tracker and a Reporter on the real cluster, and ways to read what they say.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <mutex>

#include "rootward/base/strings.hpp"
#include "rootward/rollout/reporter.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {

using Lines = std::vector<std::string>;

inline const Kind kShop("example.com/v1", "Shop");

class Tracking : public ClusterTest {
 protected:
  ~Tracking() override { stop(); }

  void start(rollout::TrackerOptions options = {}, const rollout::ReporterOptions& reporting = {},
             const std::optional<Client>& as = {}) {
    stop();
    options.namespaces = {ns};
    tracker.emplace(as.value_or(client), std::move(options));
    subscription_ = tracker->subscribe([this](const rollout::Change& change) {
      if (change.type() != rollout::Change::Type::Finished) return;
      const std::lock_guard lock(mutex_);
      outcomes_.push_back(
          fmt::format("{} {}", change.rollout().revision(), to_string(change.outcome())));
    });
    reporter_.emplace(as.value_or(client), *tracker, reporting);
    ASSERT_EVENTUALLY(tracker->ready());
  }

  void stop() {
    reporter_.reset();
    subscription_.reset();
    tracker.reset();
  }

  rollout::Rollout tracked(std::string_view name = "web") const {
    for (const rollout::Rollout& one : tracker->rollouts()) {
      if (one.key().name == name) return one;
    }
    throw std::runtime_error("it is not tracked");
  }

  // "REVISION Reason", then "/Cause" for a timeout, then " active".
  std::string state(std::string_view name = "web") const {
    const rollout::Rollout one = tracked(name);
    const rollout::Verdict& verdict = one.verdict();
    const bool timed_out = verdict.phase() == rollout::Phase::TimedOut;
    return fmt::format("{} {}{}{}{}", one.revision(), to_string(verdict.reason()),
                       timed_out ? "/" : "", timed_out ? to_string(verdict.cause()) : "",
                       one.active() ? " active" : "");
  }

  void await_state(const std::string& wanted, std::string_view name = "web") const {
    ASSERT_EVENTUALLY_EQ(state(name), wanted);
  }

  Lines outcomes() const {
    const std::lock_guard lock(mutex_);
    return outcomes_;
  }

  // Ours with this reason, or with any, in the order that kubectl shows them.
  std::vector<Object> events(std::string_view reason = "Rollout") const {
    std::vector<Object> all = list(kinds::kEvent);
    std::erase_if(all, [&](const Object& event) {
      return !event["reason"].string_or("").starts_with(reason);
    });
    std::stable_sort(all.begin(), all.end(), [](const Object& a, const Object& b) {
      return a["lastTimestamp"].as_string() < b["lastTimestamp"].as_string();
    });
    return all;
  }

  Lines messages(std::string_view reason) const {
    Lines lines;
    for (const Object& event : events(reason)) lines.push_back(event["message"].as_string());
    return lines;
  }

  // The message of the only such Event, once there is one.
  std::string only(std::string_view reason) const {
    EXPECT_EVENTUALLY_EQ(events(reason).size(), 1U)
        << reason << ::testing::PrintToString(messages("Rollout"));
    return messages(reason).at(0);
  }

  void await_message(const std::string& text) const {
    ASSERT_EVENTUALLY(detail::contains(detail::join(messages("Rollout"), "\n"), text))
        << ::testing::PrintToString(messages("Rollout"));
  }

  void release_all() const {
    for (const Object& one : list(kinds::kPod)) {
      if (!one.deleting()) cluster.release(one.key());
    }
  }

  std::optional<rollout::Tracker> tracker;

 private:
  mutable std::mutex mutex_;
  Lines outcomes_;
  rollout::Subscription subscription_;
  std::optional<rollout::Reporter> reporter_;
};

}  // namespace rootward::testing
