// Reads what the node stand-in wrote about a Pod.
#pragma once

#include <map>

#include "tests/support/cluster_test.hpp"

namespace rootward::testing {

class NodeTest : public ClusterTest {
 protected:
  Json status(std::string_view name) const { return get(kinds::kPod, name)["status"]; }
  Json main_of(std::string_view name) const { return status(name)["containerStatuses"][0]; }
  Json condition(std::string_view name, std::string_view type) const {
    return get(kinds::kPod, name).condition(type);
  }
  bool is_ready(std::string_view name) const {
    return condition(name, "Ready")["status"] == "True";
  }

  std::map<std::string, std::int64_t> event_counts(std::string_view name,
                                                   std::string_view by = "reason") const {
    std::map<std::string, std::int64_t> counts;
    for (const auto& event : list(kinds::kEvent)) {
      if (event["involvedObject"]["name"] != name) continue;
      counts[event[by].as_string()] += event["count"].int_or(0);
    }
    return counts;
  }
};

}  // namespace rootward::testing
