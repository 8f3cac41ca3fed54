// Turns the chart, the kustomizations and the sidecar's files into objects, and objects into the
// rights that they grant. Thread-safe.
#pragma once

#include <fmt/core.h>
#include <filesystem>
#include <set>

#include "rootward/base/environment.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/documents.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {

using Words = std::vector<std::string>;

inline std::string output_of(const RunResult& result) {
  if (result.exit_code != 0) throw Error(ErrorCode::BadInput, result.err);
  return result.out;
}

inline constexpr const char* kChart = "deploy/chart";

// `values` goes to a command that takes them.
inline RunResult helm(Arguments arguments, const std::string& values = {},
                      const char* chart = kChart) {
  const TempDir home;
  arguments.insert(arguments.begin(), find_tool("helm"));
  if (!values.empty()) {
    arguments.insert(arguments.end(),
                     {source_path(chart), "--values", home.write("values.yaml", values)});
  }
  return run(arguments, {.env = {{"HOME", home.path()}}});
}

// A user's kustomization of `base`, which is a folder of deploy/kustomize. Returns its folder.
inline std::string write_overlay(const TempDir& folder, const std::string& base,
                                 const Words& components, const std::string& ns,
                                 const std::string& more = {}) {
  // kustomize takes no absolute path.
  const std::string root =
      std::filesystem::relative(source_path("deploy/kustomize"), folder.path()).string() + "/";
  Json overlay{{"resources", Json::array({root + base})}};
  if (!ns.empty()) overlay.set("namespace", ns).set("transformers", Json::array({root + "names"}));
  for (const std::string& name : components) {
    overlay.edit("components").push_back(fmt::format("{}components/{}", root, name));
  }
  if (!more.empty()) {
    const Json extra = parse_documents(more).at(0);
    for (const auto& [field, value] : extra.members()) overlay.set(field, value);
  }
  folder.write("kustomization.yaml", overlay.dump());
  return folder.path();
}

// A file of deploy/sidecar, filled in as the manual says.
inline std::string sidecar_file(const std::string& file, const std::string& name,
                                const std::string& account) {
  return output_of(run({"sed", fmt::format("s/my-operator/{}/; s/my-account/{}/", name, account),
                        source_path("deploy/sidecar/" + file)}));
}

// One verb on one resource. An empty namespace or name stands for any.
struct Right {
  std::string ns;
  std::string group;
  std::string resource;
  std::string name;
  std::string verb;

  auto operator<=>(const Right&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Right& right) {
    return out << right.verb << ' ' << right.group << '/' << right.resource << '/' << right.name
               << " in " << (right.ns.empty() ? "the cluster" : right.ns);
  }
};

inline void add_rights(std::set<Right>& rights, const std::string& ns, const Json& rule) {
  const Json names = rule.contains("resourceNames") ? rule["resourceNames"] : Json::array({""});
  for (const Json& group : rule["apiGroups"].items()) {
    for (const Json& resource : rule["resources"].items()) {
      for (const Json& name : names.items()) {
        for (const Json& verb : rule["verbs"].items()) {
          rights.insert(
              {ns, group.as_string(), resource.as_string(), name.as_string(), verb.as_string()});
        }
      }
    }
  }
}

// What these documents bind to a service account. Those that name no namespace are in its own.
inline std::set<Right> rights_of(const std::string& documents, const Key& account) {
  const auto objects = parse_documents(documents);
  const auto place = [&](const Json& object) {
    return object["kind"].as_string().starts_with("Cluster")
               ? ""
               : object["metadata"]["namespace"].string_or(account.ns);
  };
  std::set<Right> rights;
  for (const Json& binding : objects) {
    const Json& subject = binding["subjects"][0];
    if (subject["name"] != account.name ||
        subject["namespace"].string_or(place(binding)) != account.ns) {
      continue;
    }
    for (const Json& role : objects) {
      if (role["kind"] != binding["roleRef"]["kind"] || place(role) != place(binding) ||
          role["metadata"]["name"] != binding["roleRef"]["name"]) {
        continue;
      }
      for (const Json& rule : role["rules"].items()) add_rights(rights, place(role), rule);
    }
  }
  return rights;
}

}  // namespace rootward::testing
