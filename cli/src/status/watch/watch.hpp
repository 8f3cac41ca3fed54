// Following, until there is an answer, the workloads that `rootward status --watch` was asked
// about. Failures throw Error.
#pragma once

#include "status/find_and_judge.hpp"

namespace rootward::cli {

struct Answer {
  Survey survey{};
  bool cut_short = false;              // by the client's stop token
  std::vector<std::string> awaited{};  // what is still to come, besides the verdicts
};

struct Patience {
  // How long contact may be lost midway.
  Duration refusal = std::chrono::seconds(30);
  Duration outage = std::chrono::minutes(5);
  Duration old_failure = std::chrono::seconds(60);  // see EarlierFailures
  Duration autoscaler = std::chrono::minutes(5);    // its period is 15 s by default
};

// Shows progress on `descriptor`. A stop throws only if the cluster has not answered yet.
Answer watch_until_answered(const Client& client, const Query& query, int descriptor,
                            const Patience& patience = {});

}  // namespace rootward::cli
