#include "json_patch.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <unordered_map>

namespace rootward::admission::detail {
namespace {

std::string member_path(std::string path, std::string_view key) {
  path += '/';
  for (const char letter : key) {
    if (letter == '~' || letter == '/') {
      path += letter == '~' ? "~0" : "~1";
    } else {
      path += letter;
    }
  }
  return path;
}

class Differ {
 public:
  void compare(const std::string& path, const Json& before, const Json& after) {
    if (before.is_object() && after.is_object()) return compare_objects(path, before, after);
    if (before.is_array() && after.is_array()) return compare_arrays(path, before, after);
    if (before != after) put("replace", path, after);
  }

  Json patch = Json::array();

 private:
  void put(std::string_view operation, const std::string& path, const Json& value) {
    patch.push_back({{"op", operation}, {"path", path}, {"value", value}});
  }
  void remove(const std::string& path) { patch.push_back({{"op", "remove"}, {"path", path}}); }

  void compare_objects(const std::string& path, const Json& before, const Json& after) {
    // A ConfigMap may have thousands of keys.
    std::unordered_map<std::string_view, const Json*> unmatched;
    for (const auto& [key, value] : after.members()) unmatched.emplace(key, &value);
    for (const auto& [key, value] : before.members()) {
      if (const auto match = unmatched.extract(key)) {
        compare(member_path(path, key), value, *match.mapped());
      } else {
        remove(member_path(path, key));
      }
    }
    for (const auto& [key, value] : after.members()) {
      if (unmatched.contains(key)) put("add", member_path(path, key), value);
    }
  }

  // Items that both end with are set aside, so that an insertion or removal does not rewrite them.
  void compare_arrays(const std::string& path, const Json& before, const Json& after) {
    std::size_t had = before.size();
    std::size_t has = after.size();
    while (had != has && had > 0 && has > 0 && before[had - 1] == after[has - 1]) {
      --had;
      --has;
    }
    const std::size_t shared = std::min(had, has);
    for (std::size_t i = 0; i < shared; ++i)
      compare(fmt::format("{}/{}", path, i), before[i], after[i]);
    for (std::size_t i = had; i > shared; --i) remove(fmt::format("{}/{}", path, i - 1));
    for (std::size_t i = shared; i < has; ++i) put("add", fmt::format("{}/{}", path, i), after[i]);
  }
};

}  // namespace

Json json_patch(const Json& before, const Json& after) {
  Differ differ;
  differ.compare("", before, after);
  return std::move(differ.patch);
}

}  // namespace rootward::admission::detail
