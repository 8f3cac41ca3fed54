// Settling, with the cluster's help, which kinds a query is about. Failures throw Error.
#pragma once

#include "rootward/kube/client.hpp"
#include "status/query.hpp"

namespace rootward::cli {

// Gives each target, skip and rule its kind, and returns warnings.
Lines resolve_kinds(const Client& client, Query& query);

// For a query with no target: sets `scope_kinds` to those that have objects in its scope, and
// returns a warning about those that we may not list.
Lines find_kinds_in_scope(const Client& client, Query& query);

// Throws Error (NotFound) if a namespace in which nothing was found does not exist.
void check_namespaces(const Client& client, const Query& query, const Survey& survey);

// One line about kinds that nobody named, and that could not be listed.
std::string unlisted_warning(const Lines& kinds);

}  // namespace rootward::cli
