#include "status/files/manifests.hpp"

#include <algorithm>
#include <map>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/wording.hpp"
#include "rootward/kube/document_parts.hpp"
#include "rootward/rollout/kinds.hpp"
#include "status/files/saved_objects.hpp"

namespace rootward::cli {
namespace {

// `helm template` prints this to standard output when it pulls a chart from a registry.
bool is_pull_report(const Json& document) {
  return document.size() <= 2 && document.contains("Pulled");
}

// The registry knows each built-in kind in one version.
Kind as_judged(const Kind& kind) {
  const auto known = rollout::built_in_kind_named(fmt::format("{}.{}", kind.name(), kind.group()));
  return known && known->same_as(kind) ? *known : kind;
}

class ManifestReader {
 public:
  ManifestReader(const std::string& default_namespace, const Query& query)
      : default_namespace_(default_namespace), query_(query) {}

  void add(const Json& document) {
    if (is_list(document)) {
      for (const Json& item : (document.is_array() ? document : document["items"]).items())
        add(item);
    } else if (!is_pull_report(document)) {
      add_object(Object(document));
    }
  }

  std::vector<Target> take_targets() {
    std::vector<Target> all;
    for (auto& [id, target] : targets_) {
      const auto defined =
          defined_.find(fmt::format("{}.{}", target.kind->name(), target.kind->group()));
      target.defined_in_release = defined != defined_.end();
      if (target.defined_in_release) target.namespaced = defined->second;
      all.push_back(std::move(target));
    }
    return all;
  }

  std::set<std::string> skipped;
  bool any = false;

 private:
  void add_object(const Object& object) {
    const Kind kind = as_judged(object.kind());
    if (kind.name().empty() || kind.api_version().empty()) {
      throw bad_input("this has no apiVersion and kind, so it is not a Kubernetes object");
    }
    if (kind.group() == "kustomize.config.k8s.io") {
      throw bad_input("this is a kustomization; pipe `kubectl kustomize FOLDER` into `-f -`");
    }
    any = true;
    if (kind.name() == "CustomResourceDefinition") {
      const Json& spec = object["spec"];
      defined_[fmt::format("{}.{}", spec["names"]["kind"].string_or(""),
                           spec["group"].string_or(""))] = spec["scope"] != "Cluster";
    }
    const Json& name = object["metadata"]["name"];
    const Json& ns = object["metadata"]["namespace"];
    if ((!name.is_null() && !name.is_string()) || (!ns.is_null() && !ns.is_string())) {
      throw bad_input("metadata.name and metadata.namespace must be strings; put them in quotes");
    }
    const std::string prefix = object["metadata"]["generateName"].string_or("");
    const std::optional<std::string> hook = object.annotation("helm.sh/hook");
    if (object.name().empty() && (prefix.empty() || !hook)) {
      throw bad_input("this {} has no metadata.name{}", kind.name(),
                      prefix.empty() ? ""
                                     : ". To follow objects with generated names, pipe in the "
                                       "output of `kubectl create -o yaml`");
    }
    if (!query_.selector.matches(object.labels())) return;
    Target target{
        .spelling = kind.name(),
        .name = object.name().empty() ? prefix : object.name(),
        .kind = kind,
        .ns = object.ns().empty() ? default_namespace_ : object.ns(),
        .may_own = rollout::is_custom_resource(kind),
        .may_delete_itself = kind == Kind("batch/v1", "Job") &&
                             (hook || !object["spec"]["ttlSecondsAfterFinished"].is_null()),
        .may_be_absent = hook.has_value(),
        .from_manifest = true};
    check_namespace(*target.ns);
    const bool other_occasion =
        hook && !detail::contains(*hook, "install") && !detail::contains(*hook, "upgrade");
    if (other_occasion || object.annotation("rootward.io/skip") == "true") {
      skipped.insert(target.text());
      return;
    }
    targets_.insert_or_assign(identity(kind, {*target.ns, target.name}), std::move(target));
  }

  const std::string& default_namespace_;
  const Query& query_;
  std::map<Identity, Target> targets_;
  std::map<std::string, bool> defined_;  // by KIND.GROUP: whether it is namespaced
};

}  // namespace

Lines read_manifests(const std::vector<std::string>& paths, const std::string& default_namespace,
                     Query& query) {
  ManifestReader reader(default_namespace, query);
  for (const std::string& path : paths) {
    // Charts often repeat a label, and kubectl and Helm let that pass.
    each_document(path, RepeatedKeys::KeepLast,
                  [&](const Json& document) { reader.add(document); });
  }
  if (!reader.any)
    throw bad_input(
        "the input names no object. If a command should have printed it, check that it worked");
  query.targets = reader.take_targets();
  if (query.targets.empty())
    throw bad_input("--selector or annotations leave out every object of the input");
  query.selector = {};
  std::set<std::string> namespaces;
  for (const Target& target : query.targets) namespaces.insert(*target.ns);
  query.namespaces.assign(namespaces.begin(), namespaces.end());
  if (reader.skipped.empty()) return {};
  return {"skipped: " + detail::list_first(10, {reader.skipped.begin(), reader.skipped.end()})};
}

}  // namespace rootward::cli
