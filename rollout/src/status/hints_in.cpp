// What a CustomResourceDefinition tells of its objects' status.
#include "status/signals.hpp"
#include "status/status.hpp"

namespace rootward::rollout::detail {
namespace {

constexpr std::size_t kMostPrinterColumns = 16;

// The API server prunes what a schema does not name.
bool can_hold_nothing(const Json& schema) {
  const Json& others = schema["additionalProperties"];
  return schema["type"].string_or("") == "object" && schema["properties"].empty() &&
         !others.is_object() && !others.bool_or(false) &&
         !schema["x-kubernetes-preserve-unknown-fields"].bool_or(false);
}

StatusHints hints_in_version(const Json& version) {
  StatusHints hints{.use = StatusUse::Possibly};
  for (const Json& column : version["additionalPrinterColumns"].items()) {
    std::string path = quoted_text(column["jsonPath"]);
    const bool reads_status =
        path == ".status" || path.starts_with(".status.") || path.starts_with(".status[");
    if (reads_status && hints.columns.size() < kMostPrinterColumns) {
      hints.columns.push_back({quoted_text(column["name"], 64), std::move(path)});
    }
  }
  const Json& schema = version["schema"]["openAPIV3Schema"]["properties"]["status"];
  const bool mentioned =
      version["subresources"]["status"].is_object() || !schema.is_null() || !hints.columns.empty();
  if (!mentioned || can_hold_nothing(schema)) return {.use = StatusUse::Never};
  if (!hints.columns.empty()) hints.use = StatusUse::Expected;
  return hints;
}

}  // namespace

StatusHints hints_in(const Object& definition, std::string_view version) {
  for (const Json& one : definition["spec"]["versions"].items()) {
    if (one["name"].string_or("") == version) return hints_in_version(one);
  }
  return {.use = StatusUse::Possibly};
}

}  // namespace rootward::rollout::detail
