#include "field_paths.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <functional>

#include "rootward/base/strings.hpp"
#include "rootward/base/text.hpp"
#include "stamp.hpp"

namespace rootward::detail {
namespace {

constexpr std::size_t kMostPaths = 32;

using VisitField = std::function<void(const std::string& path, std::uint64_t hash)>;

std::string path_below(const std::string& path, std::string_view name) {
  return fmt::format("{}{}{}", path, path.empty() ? "" : ".", name);
}

void visit_fields(const Json& value, const std::string& path, const VisitField& visit) {
  if (path == "metadata.managedFields" || path == "metadata.resourceVersion" ||
      path == "metadata.generation" || contains(path, kStampPrefix)) {
    return;
  }
  if (value.empty()) return visit(path, stable_hash(path + "=" + value.dump()));
  for (const auto& [name, member] : value.members()) {
    visit_fields(member, path_below(path, name), visit);
  }
  for (std::size_t i = 0; i < value.items().size(); ++i) {
    visit_fields(value[i], fmt::format("{}[{}]", path, i), visit);
  }
}

// In fieldsV1, "f:" starts a field's name. An item of a list is told by its content, of which only
// a name is shown.
std::string managed_path_below(const std::string& path, std::string_view step) {
  if (step.starts_with("f:")) return path_below(path, step.substr(2));
  const std::string name =
      step.starts_with("k:") ? Json::parse(step.substr(2))["name"].string_or("") : "";
  return fmt::format("{}[{}]", path, name.empty() ? "*" : name);
}

// Null if there is none, or if the step itself is the value.
const Json& value_below(const Json& value, std::string_view step) {
  static const Json kAbsent = nullptr;
  if (step.starts_with("f:")) return value[step.substr(2)];
  if (!step.starts_with("k:")) return kAbsent;
  const Json keys = Json::parse(step.substr(2));
  for (const Json& item : value.items()) {
    const auto same = [&](const Json::Member& key) { return item[key.key] == key.value; };
    if (std::all_of(keys.members().begin(), keys.members().end(), same)) return item;
  }
  return kAbsent;
}

// The leaves of one fieldsV1 tree that the other lacks. `value` is the object's part at `path`.
void add_missing_leaves(const Json& tree, const Json& other, const Json& value,
                        const std::string& path, const std::string& manager,
                        std::vector<TakenField>& found) {
  for (const auto& [step, below] : tree.members()) {
    if (step == "." || contains(step, kStampPrefix) || found.size() == kMostPaths) continue;
    const Json& part = value_below(value, step);
    if (!below.empty()) {
      add_missing_leaves(below, other[step], part, managed_path_below(path, step), manager, found);
    } else if (!other.contains(step)) {
      found.push_back({managed_path_below(path, step), manager, stable_hash(part.dump())});
    }
  }
}

const Json& same_entry_in(const Json& object, const Json& entry) {
  static const Json kNone;
  for (const Json& other : object["metadata"]["managedFields"].items()) {
    const auto same = [&](const char* field) { return other[field] == entry[field]; };
    if (same("manager") && same("operation") && same("subresource")) return other;
  }
  return kNone;
}

}  // namespace

Fingerprint fingerprint_of(const Json& object) {
  Fingerprint hashes;
  visit_fields(object, "", [&](const std::string&, std::uint64_t hash) { hashes.push_back(hash); });
  std::ranges::sort(hashes);
  return hashes;
}

std::vector<std::string> paths_not_in(const Fingerprint& earlier, const Json& object) {
  std::vector<std::string> paths;
  visit_fields(object, "", [&](const std::string& path, std::uint64_t hash) {
    if (paths.size() < kMostPaths && !std::ranges::binary_search(earlier, hash)) {
      paths.push_back(path);
    }
  });
  return paths;
}

std::vector<std::string> changed_paths(const Json& before, const Json& after) {
  std::vector<std::string> paths = paths_not_in(fingerprint_of(before), after);
  for (std::string& removed : paths_not_in(fingerprint_of(after), before)) {
    if (std::ranges::count(paths, removed) == 0) paths.push_back(std::move(removed));
  }
  return paths;
}

std::string listed_paths(const std::vector<std::string>& paths) {
  constexpr std::size_t kShown = 5;
  std::vector<std::string> shown;
  for (const std::string& path : paths) {
    if (shown.size() < kShown) shown.push_back(truncated(printable(path), 120));
  }
  return join(shown, ", ") + (paths.size() > kShown ? " and more" : "");
}

std::vector<TakenField> taken_fields(const Json& before, const Json& after,
                                     const std::string& manager) {
  std::vector<TakenField> taken;
  for (const Json& entry : before["metadata"]["managedFields"].items()) {
    if (entry["manager"] == manager) continue;
    add_missing_leaves(entry["fieldsV1"], same_entry_in(after, entry)["fieldsV1"], after, "",
                       entry["manager"].string_or("unknown"), taken);
  }
  if (!taken.empty()) return taken;
  for (const Json& entry : after["metadata"]["managedFields"].items()) {
    if (entry["manager"] != manager) continue;
    add_missing_leaves(entry["fieldsV1"], same_entry_in(before, entry)["fieldsV1"], after, "", "",
                       taken);
  }
  return taken;
}

}  // namespace rootward::detail
