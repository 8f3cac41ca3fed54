#include "rootward/kube/detail/managed_fields.hpp"

#include <algorithm>

namespace rootward::detail {

const Json* applied_entry(const Json& object, std::string_view manager,
                          std::string_view subresource) {
  for (const Json& entry : object["metadata"]["managedFields"].items()) {
    if (entry["manager"] == manager && entry["operation"] == "Apply" &&
        entry["subresource"].string_or("") == subresource) {
      return &entry;
    }
  }
  return nullptr;
}

bool fields_within(const Json& some, const Json& all) {
  return std::all_of(some.members().begin(), some.members().end(), [&](const Json::Member& field) {
    return field.key == "." ||
           (all.contains(field.key) && fields_within(field.value, all[field.key]));
  });
}

}  // namespace rootward::detail
