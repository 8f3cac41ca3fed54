#include "drift_repair.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include "reconcile_call.hpp"
#include "rootward/base/strings.hpp"

namespace rootward::detail {
namespace {

constexpr const char* kRepairManager = "rootward-repair";

// The server's validation gives these no reason of their own.
constexpr std::array<std::string_view, 7> kClashOfChoices{
    "may not be specified when `value` is not empty",
    "may not have more than one field specified at a time",
    "may not specify more than 1 volume type",
    "may not specify more than 1 handler type",
    "may not be specified when strategy `type` is",
    "only allowed for updateStrategy",
    "can only be set when seccomp type is"};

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

bool is_list_of_containers(std::string_view key) {
  return key == "containers" || key == "initContainers";
}

// Such a key is a label or the like, and would need escaping in a path.
bool is_field_name(std::string_view key) {
  return key.find_first_of("/~") == std::string_view::npos;
}

// Whether this field, or each item of it, holds one of several alternatives.
bool is_choice(std::string_view key) {
  return key == "env" || key == "volumes" || key.ends_with("Probe") || key == "postStart" ||
         key == "preStop" || key == "strategy" || key == "updateStrategy" ||
         key == "seccompProfile";
}

bool has_other_choice(const Json& wanted, const Json& live) {
  if (wanted.contains("type")) return wanted["type"] != live["type"];
  return std::ranges::any_of(wanted.members(), [&](const Json::Member& ours) {
    if (ours.key == "valueFrom" && has_other_choice(ours.value, live[ours.key])) return true;
    return (ours.value.is_object() || ours.key == "value") && !live.contains(ours.key);
  });
}

void add_replacements(const Json& wanted, const Json& live, const std::string& path, Json& patch) {
  const std::string_view field = std::string_view(path).substr(path.rfind('/') + 1);
  const auto replace = [&patch](const std::string& place, const Json& value) {
    patch.push_back({{"op", "replace"}, {"path", place}, {"value", value}});
  };
  if (is_choice(field) && live.is_object() && has_other_choice(wanted, live)) {
    return replace(path, wanted);
  }
  for (const auto& [key, value] : wanted.members()) {
    if (!is_field_name(key)) continue;
    add_replacements(value, live[key], fmt::format("{}/{}", path, key), patch);
  }
  for (const Json& item : wanted.items()) {
    const std::optional<std::size_t> index = only_namesake(item, live);
    if (!index) continue;
    const std::string place = fmt::format("{}/{}", path, *index);
    const auto is_ours = [&item](const Json& port) { return is_same_port(item, port); };
    const bool renumbered = field == "ports" && std::ranges::none_of(live.items(), is_ours) &&
                            (item.contains("name") || path == "/spec/ports");
    if (renumbered || (is_choice(field) && has_other_choice(item, live[*index]))) {
      replace(place, item);
    } else {
      add_replacements(item, live[*index], place, patch);
    }
  }
}

void add_names(const Json& wanted, const Json& live, const std::string& path, Json& patch) {
  for (const auto& [key, value] : wanted.members()) {
    if (is_field_name(key) && (value.is_object() || is_list_of_containers(key))) {
      add_names(value, live[key], fmt::format("{}/{}", path, key), patch);
    }
  }
  for (const Json& ours : wanted.items()) {
    const auto is_ours_renamed = [&](const Json& other) {
      return !only_namesake(other, wanted) && other["image"] == ours["image"] &&
             other["command"].items() == ours["command"].items() &&
             other["args"].items() == ours["args"].items();
    };
    const auto& items = live.items();
    if (only_namesake(ours, live) || std::ranges::count_if(items, is_ours_renamed) != 1) continue;
    const auto index = std::ranges::find_if(items, is_ours_renamed) - items.begin();
    patch.push_back({{"op", "replace"},
                     {"path", fmt::format("{}/{}/name", path, index)},
                     {"value", ours["name"]}});
  }
}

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

bool repair(const Client& client, const Object& manifest, const std::string& uid,
            const decltype(add_replacements)& add_repairs) {
  const Client repairer = client.with_field_manager(kRepairManager);
  for (int tries = 1;; ++tries) {
    const std::optional<Object> live = client.get(manifest.kind(), manifest.key());
    if (!live || live->uid() != uid) return false;
    Json patch = Json::array();
    add_repairs(manifest["spec"], (*live)["spec"], "/spec", patch);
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

}  // namespace

bool is_merge_clash(const Error& error) {
  const std::string_view text = error.what();
  const auto says = [text](std::string_view part) { return contains(text, part); };
  const bool of_ports =
      says(".ports[") && (says("].name: Duplicate value") || says("].name: Required value"));
  return error.code() == ErrorCode::Invalid &&
         (of_ports || std::ranges::any_of(kClashOfChoices, says));
}

bool has_lost_container(const Json& manifest, const Json& fields) {
  return std::ranges::any_of(manifest.members(), [&fields](const Json::Member& member) {
    if (!member.value.is_object() && !is_list_of_containers(member.key)) return false;
    const Json& below = fields["f:" + member.key];
    if (member.value.is_object()) return has_lost_container(member.value, below);
    if (below.is_object() && below.empty()) return false;  // it is owned as a whole
    return std::ranges::any_of(member.value.items(), [&below](const Json& container) {
      return !below.contains("k:" + Json{{"name", container["name"]}}.dump());
    });
  });
}

bool replace_clashing_parts(const Client& client, const Object& manifest, const std::string& uid) {
  return repair(client, manifest, uid, add_replacements);
}

bool restore_container_names(const Client& client, const Object& manifest, const std::string& uid) {
  return repair(client, manifest, uid, add_names);
}

}  // namespace rootward::detail
