// Converts an object between two neighbouring versions. As thread-safe as the author's function.
#pragma once

#include "rootward/sdk/typed/versions.hpp"

namespace rootward::detail {

inline constexpr const char* kCarriedAnnotation = "rootward.io/carried-fields";

// Both take the index of a step, and throw with a message that names the field.
// Only what the author's function gives.
Json plainly_converted(const VersionGraph& graph, std::size_t step, const Json& object);
// With the annotation: what it held for the new version is put back, and what the new version
// cannot hold goes in.
Json losslessly_converted(const VersionGraph& graph, std::size_t step, const Json& object);

// The loss_record of all but apiVersion, kind and metadata.
Json object_loss(const KindVersion& version, const Json& original, const Json& returned);
// As the type would write it, with every default and one spelling for each value.
Json normalized(const KindVersion& version, Json object);

}  // namespace rootward::detail
