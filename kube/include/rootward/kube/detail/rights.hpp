// The RBAC rules that a feature needs. Each feature declares its own, beside the code that makes
// the requests, and tests compare the manual and the shipped manifests with them. Plain values.
#pragma once

#include <string>
#include <vector>

namespace rootward::detail {

struct Right {
  // The first two take a Role. Watched takes a ClusterRole under --all-namespaces.
  enum class Scope { OwnNamespace, Watched, Cluster };

  std::string group{};     // empty for the core group
  std::string resource{};  // the plural, with any "/subresource"
  std::vector<std::string> verbs{};
  std::string name{};  // the rule's one resourceName; empty for every object
  Scope scope = Scope::OwnNamespace;
  bool optional = false;  // few installations need it, so the shipped manifests leave it out
};

using Rights = std::vector<Right>;

// For an EventRecorder. It patches only to count a repeat, which an Event with a name never has.
Right event_right(bool counts_repeats);

}  // namespace rootward::detail
