// Following, until there is an answer, the objects that `rootward status --watch` was asked
// about. Failures throw Error.
#pragma once

#include <functional>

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
  Duration dependencies = std::chrono::minutes(5);  // see DependencyWait
};

// Shows progress on `descriptor`, and gives `on_look` the verdicts each time that it looks. A stop
// throws only if the cluster has not answered yet.
Answer watch_until_answered(const Client& client, const Query& query, int descriptor,
                            const Patience& patience = {},
                            const std::function<void(const Verdicts&)>& on_look = {});

}  // namespace rootward::cli
