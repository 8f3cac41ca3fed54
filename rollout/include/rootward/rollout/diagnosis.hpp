// Why a rollout is stuck, and what to do. Immutable values; diagnose() is thread-safe.
// All of their text quotes the cluster, so show it through printable().
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rootward/kube/client.hpp"
#include "rootward/rollout/verdict.hpp"

namespace rootward::rollout {

namespace detail {
struct FindingData {
  std::vector<std::string> pods{};
  std::string example_uid{};
  std::string container{};
  bool init_container = false;
  std::string state{};
  std::optional<int> exit_code{};
  std::string summary{};
  std::string advice{};
  bool has_run = false;    // so there is a log
  bool restarted = false;  // the telling log is the previous run's
  std::string latest_event{};
  std::vector<std::string> log{};
  std::vector<std::string> missing{};

  bool operator==(const FindingData&) const = default;
};
}  // namespace detail

// One cause, and every Pod that shows it. The details are those of the first Pod.
class Finding {
 public:
  explicit Finding(detail::FindingData data) : data_(std::move(data)) {}  // for rootward's own use

  // Sorted. Empty when no Pod is at fault, as when none can be created.
  const std::vector<std::string>& pods() const { return data_.pods; }
  const std::string& container() const { return data_.container; }  // empty if none is at fault
  bool init_container() const { return data_.init_container; }
  const std::string& state() const { return data_.state; }  // "CrashLoopBackOff", "Unschedulable"
  std::optional<int> exit_code() const { return data_.exit_code; }  // of the last run that ended
  const std::string& summary() const { return data_.summary; }      // all of that, as a phrase
  const std::string& advice() const { return data_.advice; }

  // Only diagnose() fills these three.
  const std::string& latest_event() const { return data_.latest_event; }  // "Reason: message"
  // The last lines. They may hold secrets, so keep them out of Events, metrics and statuses.
  const std::vector<std::string>& log() const { return data_.log; }
  const std::vector<std::string>& missing() const { return data_.missing; }  // details, and why

 private:
  detail::FindingData data_;
};

// What the verdict's own objects show, the most Pods first. Empty unless someone needs to act.
std::vector<Finding> findings(const Verdict& verdict);

struct DiagnoseOptions {
  int log_lines = 20;  // 0: fetch no log
  std::size_t log_bytes = std::size_t{8} << 10;
};

// The same, with the latest Event and the end of the log, for the first ten findings. A detail that
// cannot be had is named in missing(); only a stop throws.
std::vector<Finding> diagnose(const Client& client, const Verdict& verdict,
                              const DiagnoseOptions& options = {});

}  // namespace rootward::rollout
