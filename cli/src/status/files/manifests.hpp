// The objects that manifests name, as `helm get manifest` and kustomize print them.
#pragma once

#include "status/query.hpp"

namespace rootward::cli {

// Sets the query's targets and namespaces, and returns warnings. Its selector and skips choose
// among the manifests. Throws Error (BadInput) naming the file, the document and the cause.
Lines read_manifests(const std::vector<std::string>& paths, const std::string& default_namespace,
                     Query& query);

}  // namespace rootward::cli
