#include "renumbered_ports.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "reconcile_call.hpp"
#include "rootward/base/strings.hpp"

namespace rootward::detail {
namespace {

constexpr const char* kRepairManager = "rootward-ports";

bool is_same_port(const Json& a, const Json& b) {
  return a["port"] == b["port"] && a["containerPort"] == b["containerPort"] &&
         a["protocol"].string_or("TCP") == b["protocol"].string_or("TCP");
}

// A Service's only port may have no name, and is matched all the same.
std::optional<std::size_t> only_namesake(const Json& item, const Json& list) {
  const auto same = [&item](const Json& other) {
    return other["name"].string_or("") == item["name"].string_or("");
  };
  const auto& items = list.items();
  if (std::ranges::count_if(items, same) != 1) return {};
  return std::ranges::find_if(items, same) - items.begin();
}

void add_replacements(const Json& wanted, const Json& live, const std::string& path, Json& patch) {
  for (const auto& [key, value] : wanted.members()) {
    // Such a key is a label or the like, and would need escaping.
    if (key.find_first_of("/~") != std::string::npos) continue;
    add_replacements(value, live[key], fmt::format("{}/{}", path, key), patch);
  }
  for (const Json& item : wanted.items()) {
    const std::optional<std::size_t> index = only_namesake(item, live);
    if (!index) continue;
    const std::string place = fmt::format("{}/{}", path, *index);
    const auto is_ours = [&item](const Json& port) { return is_same_port(item, port); };
    if (!path.ends_with("/ports")) {
      add_replacements(item, live[*index], place, patch);
    } else if (std::ranges::none_of(live.items(), is_ours) &&
               (item.contains("name") || path == "/spec/ports")) {
      patch.push_back({{"op", "replace"}, {"path", place}, {"value", item}});
    }
  }
}

// The server answers Conflict if the version, and so perhaps a position, has changed.
Object patch_version(const Client& client, const Object& object, Json patch) {
  patch.push_back({{"op", "replace"},
                   {"path", "/metadata/resourceVersion"},
                   {"value", object.resource_version()}});
  return client.patch(object.kind(), object.key(), patch, {.type = PatchType::Json});
}

// A port that a patch still owned would stay when the manifest drops it.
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

bool is_clash_of_port_names(const Error& error) {
  const std::string_view text = error.what();
  return error.code() == ErrorCode::Invalid && contains(text, ".ports[") &&
         (contains(text, "].name: Duplicate value") || contains(text, "].name: Required value"));
}

bool restore_renumbered_ports(const Client& client, const Object& manifest, const Object& live) {
  Json patch = Json::array();
  add_replacements(manifest["spec"], live["spec"], "/spec", patch);
  if (patch.empty()) return false;
  const Client repairer = client.with_field_manager(kRepairManager);
  disown(repairer, patch_version(repairer, live, std::move(patch)));
  return true;
}

}  // namespace rootward::detail
