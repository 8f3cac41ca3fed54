#include "drift_repair.hpp"

#include "reconcile_call.hpp"

namespace rootward::detail {
namespace {

constexpr const char* kRepairManager = "rootward-repair";

// The server answers Conflict if the version, and so perhaps a position, has changed.
Object patch_version(const Client& client, const Object& object, Json patch) {
  patch.push_back({{"op", "replace"},
                   {"path", "/metadata/resourceVersion"},
                   {"value", object.resource_version()}});
  return client.patch(object.kind(), object.key(), patch, {.type = PatchType::Json});
}

// An item that a patch still owned would stay when the manifest drops it.
void disown(const Client& client, Object object) {
  for (int tries = 1;; ++tries) {
    Json kept = Json::array();
    for (const Json& entry : object["metadata"]["managedFields"].items()) {
      if (entry["manager"] != kRepairManager) kept.push_back(entry);
    }
    const Json removal = {{"op", "replace"}, {"path", "/metadata/managedFields"}, {"value", kept}};
    try {
      patch_version(client, object, Json::array({removal}));
      return;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::Conflict || tries == kMostWriteTries) throw;
    }
    object = client.get(object.kind(), object.key()).value_or(object);
  }
}

}  // namespace

bool repair_drift(const Client& client, const Object& manifest, const std::string& uid,
                  DriftPatch patch_for) {
  const Client repairer = client.with_field_manager(kRepairManager);
  for (int tries = 1;; ++tries) {
    const std::optional<Object> live = client.get(manifest.kind(), manifest.key());
    if (!live || live->uid() != uid) return false;
    Json patch = patch_for(manifest, *live);
    if (patch.empty()) return false;
    Object repaired;
    try {
      repaired = patch_version(repairer, *live, std::move(patch));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::Conflict || tries == kMostWriteTries) throw;
      continue;
    }
    disown(repairer, std::move(repaired));
    return true;
  }
}

}  // namespace rootward::detail
