#include "unmergeable_drift.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <optional>

#include "rootward/base/strings.hpp"

namespace rootward::detail {
namespace {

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
    if (ours.key == "value") return live.contains("valueFrom");
    return ours.value.is_object() && !live.contains(ours.key);
  });
}

// The live ports, with each of ours in the place of those that have taken its name or its number.
Json ports_without_clashes(const Json& wanted, const Json& live, bool of_service) {
  const auto is_intact = [](const Json& ours, const Json& port) {
    return is_same_port(ours, port) && (!ours.contains("name") || ours["name"] == port["name"]);
  };
  const auto clashes = [&](const Json& ours, const Json& port) {
    // Only a Service's sole port may have no name.
    const bool nameless = !ours.contains("name") || !port.contains("name");
    return is_same_port(ours, port) ||
           (nameless ? of_service && live.size() == 1 : ours["name"] == port["name"]);
  };
  const std::vector<Json>& ours = wanted.items();
  Json ports = Json::array();
  for (const Json& port : live.items()) {
    const auto rival = std::ranges::find_if(ours, [&](auto& one) { return clashes(one, port); });
    if (rival == ours.end() ||
        std::ranges::any_of(ours, [&](auto& one) { return is_intact(one, port); })) {
      ports.push_back(port);
    } else if (const auto is_it = [&](auto& other) { return is_intact(*rival, other); };
               std::ranges::none_of(live.items(), is_it) &&
               std::ranges::none_of(ports.items(), is_it)) {
      ports.push_back(*rival);
    }
  }
  return ports;
}

void add_replacements(const Json& wanted, const Json& live, const std::string& path, Json& patch) {
  const std::string_view field = std::string_view(path).substr(path.rfind('/') + 1);
  const auto replace = [&patch](const std::string& place, const Json& value) {
    patch.push_back({{"op", "replace"}, {"path", place}, {"value", value}});
  };
  if (is_choice(field) && live.is_object() && has_other_choice(wanted, live)) {
    return replace(path, wanted);
  }
  if (field == "ports" && live.is_array()) {
    const Json ports = ports_without_clashes(wanted, live, path == "/spec/ports");
    if (ports != live) replace(path, ports);
    return;
  }
  for (const auto& [key, value] : wanted.members()) {
    if (!is_field_name(key)) continue;
    add_replacements(value, live[key], fmt::format("{}/{}", path, key), patch);
  }
  for (const Json& item : wanted.items()) {
    const std::optional<std::size_t> index = only_namesake(item, live);
    if (!index) continue;
    const std::string place = fmt::format("{}/{}", path, *index);
    if (is_choice(field) && has_other_choice(item, live[*index])) {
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
      // The item itself stays in the tree if it had an empty value, which the server never stored.
      return !below["k:" + Json{{"name", container["name"]}}.dump()].contains("f:name");
    });
  });
}

bool has_overridden_variable(const Json& manifest, const Json& live) {
  if (manifest["value"] == "" && live.contains("valueFrom")) return true;
  const auto in_member = [&live](const Json::Member& member) {
    return has_overridden_variable(member.value, live[member.key]);
  };
  const auto in_item = [&live](const Json& item) {
    if (item["value"] != "" && !item.contains("env")) return false;
    const std::optional<std::size_t> index = only_namesake(item, live);
    return index && has_overridden_variable(item, live[*index]);
  };
  return std::ranges::any_of(manifest.members(), in_member) ||
         std::ranges::any_of(manifest.items(), in_item);
}

Json clashing_parts_patch(const Json& manifest, const Json& live) {
  Json patch = Json::array();
  add_replacements(manifest["spec"], live["spec"], "/spec", patch);
  return patch;
}

Json container_names_patch(const Json& manifest, const Json& live) {
  Json patch = Json::array();
  add_names(manifest["spec"], live["spec"], "/spec", patch);
  return patch;
}

}  // namespace rootward::detail
