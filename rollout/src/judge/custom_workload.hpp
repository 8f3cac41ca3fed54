// Fits an author's own workload kind to the model. The functions are pure, if the author's is.
#pragma once

#include "rootward/rollout/detail/judge.hpp"

namespace rootward::rollout::detail {

// `custom` must outlive the projection.
Projection project_custom(const Item& item, const CustomKind& custom, Source source);
Judgement judge_custom(const Workload& workload);

}  // namespace rootward::rollout::detail
