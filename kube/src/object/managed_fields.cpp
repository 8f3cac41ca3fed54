#include "rootward/kube/detail/managed_fields.hpp"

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

}  // namespace rootward::detail
