// A Job can be deleted as soon as it has finished. For about an hour, its Events still say how.
#pragma once

#include "rootward/kube/client.hpp"
#include "status/query.hpp"

namespace rootward::cli {

// Adds a verdict for each named Job that `objects` lack, if its Events tell. Only a stop throws.
void add_finished_jobs(const Client& client, const Query& query, std::vector<Judged>& objects);

}  // namespace rootward::cli
