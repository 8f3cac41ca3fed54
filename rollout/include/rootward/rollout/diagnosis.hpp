// Why a rollout is stuck, and what to do. Immutable values; diagnose() is thread-safe.
// All of their text quotes the cluster, so show it through printable().
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rootward/kube/client.hpp"
#include "rootward/rollout/verdict.hpp"

namespace rootward::rollout {

namespace detail {
struct FindingData;
}

// One cause, and every Pod that shows it. The details are those of the first Pod.
class Finding {
 public:
  // Sorted. Empty when no Pod is at fault, as when none can be created.
  const std::vector<std::string>& pods() const;
  const std::string& container() const;  // empty if none is at fault
  bool init_container() const;
  const std::string& state() const;      // "CrashLoopBackOff", "Unschedulable"
  std::optional<int> exit_code() const;  // of the last run that ended
  const std::string& summary() const;    // all of that, as a phrase
  const std::string& advice() const;

  // The most telling one, as "Reason: message", without what a probe or hook printed.
  const std::string& latest_event() const;
  const std::string& log_command() const;  // for kubectl; empty if the container has not run

  // The program's own output. It may hold secrets, so keep it out of Events, metrics, statuses and
  // CI logs.
  const std::string& termination_message() const;
  const std::string& probe_output() const;      // or a hook's
  const std::vector<std::string>& log() const;  // the last lines; only diagnose() fills it

  const std::vector<std::string>& missing() const;  // what diagnose() could not fetch, and why

 private:
  friend struct detail::Access;
  explicit Finding(std::shared_ptr<const detail::FindingData> data) : data_(std::move(data)) {}

  std::shared_ptr<const detail::FindingData> data_;
};

// What the verdict's own objects show, the most Pods first. Empty unless someone needs to act.
std::vector<Finding> findings(const Verdict& verdict);

struct DiagnoseOptions {
  int log_lines = 20;  // 0: fetch no log
  std::size_t log_bytes = std::size_t{8} << 10;
};

// The same, with the end of the log, and an Event if the verdict had none, for the first ten
// findings. A detail that cannot be had is named in missing(); only a stop throws.
std::vector<Finding> diagnose(const Client& client, const Verdict& verdict,
                              const DiagnoseOptions& options = {});

}  // namespace rootward::rollout
