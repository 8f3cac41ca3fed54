// Server-side apply removes what a manager once set and now leaves out. These work out what to
// send so that it does not. Pure functions.
#pragma once

#include <functional>

#include "rootward/kube/object.hpp"

namespace rootward::detail {

// Whether `status` already has every value of `part`.
bool has_values(const Json& status, const Json& part);
// Whether `next` lacks no field and no list entry of `status`, whatever their values.
bool has_fields(const Json& next, const Json& status);

// Replaces the status's condition of that type, or adds it.
void put_condition(Json& status, const Json& condition);

// Adds what `manager` has set in the live object's status, and `status` lacks.
void add_own_fields(Json& status, const Object& live, std::string_view manager);

// Unless its schema says `x-kubernetes-list-type: map`, the list of conditions is one field, which
// each writer replaces whole. If so, this adds the live conditions of the types that `keep`
// accepts.
void add_conditions(Json& status, const Object& live,
                    const std::function<bool(const std::string& type)>& keep);
// Whether someone else was the last to change such a list.
bool another_wrote_conditions(const Object& live, std::string_view manager);

}  // namespace rootward::detail
