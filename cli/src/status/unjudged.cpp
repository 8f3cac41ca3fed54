#include "status/unjudged.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/base/wording.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/kube/watch.hpp"
#include "rootward/rollout/snapshot.hpp"

namespace rootward::cli {
namespace {

constexpr std::size_t kMostKindsNamed = 20;

bool is_asked_about(const Object& object, const Query& query) {
  const std::optional<OwnerReference> owner = object.controller();
  const auto names = [](const Target& target, const Kind& kind, const std::string& name) {
    return spells(target.spelling, kind) && (target.name.empty() || target.name == name);
  };
  return query.targets.empty() ||
         std::any_of(query.targets.begin(), query.targets.end(), [&](const Target& target) {
           return names(target, object.kind(), object.name()) ||
                  (owner && names(target, owner->kind, owner->name));
         });
}

}  // namespace

void check_namespaces(const Client& client, const Query& query, const Survey& survey) {
  for (const std::string& ns : query.namespaces) {
    const auto is_in_it = [&](const rollout::Verdict& verdict) {
      return verdict.key().ns == ns && verdict.reason() != rollout::Reason::NotFound;
    };
    if (std::any_of(survey.verdicts.begin(), survey.verdicts.end(), is_in_it)) continue;
    try {
      if (client.get({"v1", "Namespace"}, {"", ns})) continue;
    } catch (const Error& error) {
      if (is_refusal(error)) continue;  // few pipelines may read namespaces
      throw;
    }
    throw Error(
        ErrorCode::NotFound,
        fmt::format(
            "the cluster at {} has no namespace \"{}\". Check -n, and the kubeconfig's context",
            client.server(), ns));
  }
}

bool may_leave_kinds_out(const Query& query) {
  return query.targets.empty() ||
         std::any_of(query.targets.begin(), query.targets.end(),
                     [](const Target& target) { return !target.workload; });
}

void warn_of_kinds(const std::set<std::string>& kinds, Lines& warnings) {
  if (kinds.empty()) return;
  Lines names;
  for (const std::string& kind : kinds) names.push_back(truncated(kind, 63));
  Lines judged;
  for (const Kind& kind : rollout::workload_kinds()) judged.push_back(kind.name() + "s");
  warnings.push_back(fmt::format("not judged: {}. Only {} are",
                                 detail::list_first(kMostKindsNamed, names),
                                 detail::list_all(judged, "and")));
}

Lines warnings_of_jobs(const Client& client, const Query& query) {
  Lines warnings;
  if (!may_leave_kinds_out(query)) return warnings;
  std::set<std::string> found;
  for (const Kind& kind : {Kind("batch/v1", "Job"), Kind("batch/v1", "CronJob")}) {
    const auto add = [&](const Object& object) {
      if (is_asked_about(object, query)) found.insert(kind.name());
    };
    for (const std::string& ns : scopes(query)) try {
        client.list(kind, add,
                    {.ns = ns, .label_selector = query.selector.text(), .metadata_only = true});
      } catch (const Error& error) {
        if (error.code() == ErrorCode::Stopped) throw;
      }
  }
  warn_of_kinds(found, warnings);
  return warnings;
}

}  // namespace rootward::cli
