// What the soak checks at its end. Pure functions: each returns its complaints.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rootward/kube/object.hpp"

namespace rootward::testing {

using Complaints = std::vector<std::string>;

// Between the text of a scrape and the output of `rootward status -o json`.
Complaints differences(std::string_view scrape, const Json& status);

// Among rollouts' Events. No workload may have had the same template twice.
Complaints doubled_events(const std::vector<Object>& events, int rollouts);

// Between the sample's Apps, and all the workloads and Services that it has made.
Complaints unconverged(const std::vector<Object>& apps, const std::vector<Object>& children);

// Of readings taken at a steady pace: the medians of the second quarter, by when the process has
// warmed up, and of the last.
struct Trend {
  double early = 0;
  double late = 0;
};
Trend trend_of(const std::vector<double>& readings);

}  // namespace rootward::testing
