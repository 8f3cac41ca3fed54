// A stamp on a child says which manifest a controller last applied, so that it need not apply it
// again after a restart. Its form is stored in users' clusters. Pure functions.
#pragma once

#include "rootward/kube/object.hpp"

namespace rootward::detail {

inline constexpr std::string_view kStampPrefix = "rootward.io/applied-";

struct Stamp {
  std::uint64_t digest = 0;
  std::int64_t generation = 0;  // that the apply gave the child
};

// It ignores the order of members. A change to it would make every operator write every child.
std::uint64_t digest_of(const Json& json);

std::string stamp_name(std::string_view field_manager);
std::optional<Stamp> stamp_on(const Object& child, std::string_view name);
void put_stamp(Object& manifest, std::string_view name, const Stamp& stamp);
void remove_stamp(Object& manifest, std::string_view name);

// A Secret gets none, since a digest would let a reader of metadata test guesses at its values.
bool takes_stamp(const Kind& kind);
// Whether a write that only adds a stamp is known to restart nothing. Pods are often rolled on a
// ConfigMap's version, and a custom resource's controller may copy annotations to its Pods.
bool is_safe_to_stamp(const Kind& kind);

// Whether the kind has lists that are merged by a key, but no generation. Its metadata then shows
// no trace of a new order.
bool hides_new_order(const Kind& kind);
// A digest of the order in which an object has the list items that a fieldsV1 tree names.
std::uint64_t order_of(const Json& object, const Json& fields);

// What of a manifest is absent from a fieldsV1 tree. Whoever changes or removes an applied field
// takes it out of the applier's tree, but an empty list may never have been in it.
enum class Lost { Nothing, EmptyValues, Values };
Lost lost_fields(const Json& manifest, const Json& fields);

}  // namespace rootward::detail
