// An app that crashes while the database of its release is still starting has not failed yet. Its
// failure counts once the others have settled and it has failed again, or once the limit has
// passed. No I/O.
#pragma once

#include <chrono>
#include <map>
#include <set>

#include "status/output/report.hpp"

namespace rootward::cli {

class DependencyWait {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  explicit DependencyWait(Duration limit) : limit_(limit) {}

  void update(const Verdicts& verdicts, Instant now);
  bool excuses(const rollout::Verdict& verdict) const;
  Lines notes() const;

 private:
  struct Failure {
    Instant until;
    std::string title;
    // Once something has become ready that it may have lacked: when, and its last failure before.
    std::optional<Instant> helped{};
    std::optional<Time> failed_try{};
    bool excused = false;
  };

  bool awaits_retry(const rollout::Verdict& verdict, Failure& failure, Instant now) const;

  Duration limit_;
  std::map<Identity, Failure> failures_;
  std::set<Identity> unready_;  // what others may depend on
  Lines starting_;              // the titles of those that have not failed
};

}  // namespace rootward::cli
