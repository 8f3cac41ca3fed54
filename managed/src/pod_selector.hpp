// The Service selector that picks our workload's Pods, old and new. Thread-safe.
#pragma once

#include <string>

#include "rootward/kube/client.hpp"
#include "rootward/ownerref/chain.hpp"

namespace rootward::managed {

// What a Pod labels itself with when nothing else tells its workload's Pods from others.
inline constexpr std::string_view kWorkloadLabel = "rootward.io/workload-uid";

struct PodSelector {
  Labels labels{};        // empty: there can be no Service, and the warning says why
  std::string warning{};  // how it may select too much or too little
  bool guessed = false;   // the workload could not be read, so an earlier answer may be better
};

// Pure. `workload` and `revision` (the Pod's controller, if that is below the workload) are whole
// objects, or null where unread. No labels and no warning means that the Pod must label itself.
PodSelector choose_selector(const ownerref::Chain& chain, const Json& workload,
                            const Json& revision);

// Reads what choose_selector needs, and labels our Pod if it must. Throws Error, except for 403.
PodSelector find_selector(const Client& client, const ownerref::Chain& chain);

Labels labels_in(const Json& object);
// Pure. Whether a Service's spec.selector picks a Pod with these labels.
bool selects(const Json& selector, const Labels& pod_labels);

}  // namespace rootward::managed
