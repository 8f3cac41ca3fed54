// What `rootward status` was asked about but has no verdict on, so that none of it passes in
// silence.
#pragma once

#include <set>
#include <string>

#include "status/find_and_judge.hpp"
#include "status/output/report.hpp"

namespace rootward::cli {

// Throws Error (NotFound) if a namespace in which nothing was found does not exist.
void check_namespaces(const Client& client, const Query& query, const Survey& survey);

// False if it names only workloads.
bool may_leave_kinds_out(const Query& query);
void warn_of_kinds(const std::set<std::string>& kinds, Lines& warnings);
// Of the kinds that run Pods and are not judged, if the query's scope has any that we may list.
Lines warnings_of_jobs(const Client& client, const Query& query);

}  // namespace rootward::cli
