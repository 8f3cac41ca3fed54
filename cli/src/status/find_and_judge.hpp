// Reading and judging, once, the objects that `rootward status` was asked about. Failures throw
// Error.
#pragma once

#include "rootward/kube/client.hpp"
#include "status/query.hpp"

namespace rootward::cli {

struct Look {
  std::vector<Judged> objects{};
  Lines warnings{};
  std::set<Kind> unlisted{};  // the kinds that we may not list, and so fetched by name
};

Look look_at_cluster(const Client& client, const Query& query);
Survey survey_of(const Look& look, const Query& query);
Survey survey_cluster(const Client& client, const Query& query);  // both
Survey survey_files(const std::vector<std::string>& paths, const Query& query);

// `since` is when a watcher first missed it.
rollout::Verdict judge_absent(const Kind& kind, const Key& key, const Query& query,
                              std::optional<Time> since = {});

}  // namespace rootward::cli
