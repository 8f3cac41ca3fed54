// Decisions about a controller's finalizer. Pure functions.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "rootward/admission/review.hpp"
#include "rootward/kube/selector.hpp"

namespace rootward::detail {

bool has_finalizer(const Object& object, std::string_view name);
// A JSON patch, which fails only if the finalizers have changed or the object was replaced.
Json finalizer_patch(const Object& object, const std::string& name, bool present);

// Copies of an operator may share a finalizer, and divide the objects by label_selector. Each
// writes its selector into an annotation of its own, so that none cleans up what another selects.
// `copy` is what tells this one from the others.
std::string selector_annotation(std::string_view finalizer, std::string_view copy);
bool recorded_selector_matches(const Object& object, std::string_view annotation);
// The annotations, other than `ours`, by which some copy claims the object's clean-up.
std::vector<std::string> other_claims(const Object& object, std::string_view finalizer,
                                      std::string_view ours);
// Says that a deletion waits for those claims, and how to end the wait.
std::string waiting_message(const Object& object, std::string_view finalizer,
                            const std::vector<std::string>& claims);
// It is being deleted, and has the finalizer, but is not selected.
bool awaits_clean_up_outside(const LabelSelector& selector, std::string_view finalizer,
                             const Object& object);

// Whether an update touches nothing but these finalizers and their annotations. Our own webhooks
// allow that, or an object that a stricter rule denies could never be reconciled or deleted.
bool changes_only(const std::set<std::string>& finalizers, const admission::Request& request);

}  // namespace rootward::detail
