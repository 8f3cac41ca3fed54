#include "status/resolve.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <atomic>
#include <future>
#include <map>

#include "rootward/base/strings.hpp"
#include "rootward/base/wording.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/kube/watch.hpp"
#include "rootward/rollout/kinds.hpp"
#include "status/choose.hpp"

namespace rootward::cli {
namespace {

// A large cluster has hundreds of custom kinds, and each takes a request.
constexpr int kListsAtOnce = 12;
constexpr std::size_t kMostKindsNamed = 4;

const Kind kJobKind{"batch/v1", "Job"};

void resolve_argument(const Client& client, Target& target) {
  if (target.kind && rollout::is_judged_by_pods(*target.kind)) return;
  const std::optional<ApiResource> resource = target.kind
                                                  ? client.find_resource(*target.kind)
                                                  : client.find_resource_named(target.spelling);
  if (!resource) {
    throw Error(
        ErrorCode::NotServed,
        fmt::format("the cluster has no kind \"{}\". Write KIND/NAME, such as deployment/web; "
                    "`kubectl api-resources` lists the kinds",
                    target.spelling));
  }
  target.kind = resource->kind;
  target.namespaced = resource->namespaced;
}

std::optional<Kind> kind_spelled(const Client& client, const std::string& spelling) {
  if (auto kind = rollout::built_in_kind_named(spelling)) return kind;
  const std::optional<ApiResource> resource = client.find_resource_named(spelling);
  return resource ? std::optional(resource->kind) : std::nullopt;
}

enum class Holds { Nothing, Objects, Unknown };

Holds look_for(const Client& client, const Kind& kind, const Query& query) try {
  struct Found {};
  const auto stop_at_first = [](const Object& object) {
    if (!object.controller()) throw Found();
  };
  try {
    for (const std::string& ns : query.scopes()) {
      client.list(kind, stop_at_first,
                  {.ns = ns, .label_selector = query.selector.text(), .metadata_only = true});
    }
  } catch (const Found&) {
    return Holds::Objects;
  }
  return Holds::Nothing;
} catch (const Error& error) {
  // One broken extension, such as a conversion webhook, must not hide the rest.
  if (error.status() == 0 && !is_refusal(error)) throw;
  return error.code() == ErrorCode::NotServed ? Holds::Nothing : Holds::Unknown;
}

std::vector<Kind> kinds_to_look_for(const Client& client, const Query& query, Lines& warnings) {
  std::vector<Kind> kinds;
  Lines skipped;
  const TargetIndex skips(query.skips);
  for (const ApiResource& resource : client.resources()) {
    const Kind& kind = resource.kind;
    const auto is_it = [&](const Kind& known) { return known.same_as(kind); };
    const bool judged = rollout::is_custom_resource(kind) ||
                        std::ranges::any_of(rollout::other_built_in_kinds(), is_it);
    if (!judged || !resource.namespaced || !resource.watchable || kind == Kind("v1", "Pod"))
      continue;
    if (skips.naming(kind, {}).empty()) {
      kinds.push_back(kind);
    } else {
      skipped.push_back("every " + kind.name());
    }
  }
  if (!skipped.empty()) warnings.push_back("skipped: " + detail::join(skipped, ", "));
  return kinds;
}

}  // namespace

Lines resolve_kinds(const Client& client, Query& query) {
  Lines warnings;
  std::map<Kind, std::optional<ApiResource>> served;
  for (Target& target : query.targets) {
    if (!target.from_manifest) {
      resolve_argument(client, target);
      continue;
    }
    const auto [known, first] = served.try_emplace(*target.kind);
    if (first) known->second = client.find_resource(*target.kind);
    if (known->second) {
      target.namespaced = known->second->namespaced;
    } else if (!rollout::is_custom_resource(*target.kind)) {
      throw Error(
          ErrorCode::NotServed,
          fmt::format("the cluster has no kind {} in {}, which {} names; check its spelling",
                      detail::in_quotes(target.kind->name()),
                      detail::in_quotes(target.kind->api_version()),
                      detail::in_quotes(target.text())));
    } else if (first && !target.defined_in_release) {
      warnings.push_back(fmt::format(
          "the cluster does not serve {} of {} so far, and the release does not define it",
          target.kind->name(), target.kind->api_version()));
    }
  }
  for (Target& skip : query.skips) {
    if (!skip.kind) skip.kind = kind_spelled(client, skip.spelling);
  }
  for (rollout::StatusRule& rule : query.rules) {
    if (const auto kind = kind_spelled(client, rule.kind)) {
      rule.kind = fmt::format("{}.{}", kind->name(), kind->group());
    } else if (std::ranges::none_of(query.targets, [&](const Target& target) {
                 return rollout::spells(rule.kind, *target.kind);
               })) {
      throw Error(ErrorCode::NotServed,
                  fmt::format("a rule is for the kind {}, which the cluster does not have; "
                              "`kubectl api-resources` lists the kinds",
                              detail::in_quotes(rule.kind)));
    }
  }
  return warnings;
}

Lines find_kinds_in_scope(const Client& client, Query& query) {
  Lines warnings;
  const std::vector<Kind> kinds = kinds_to_look_for(client, query, warnings);
  std::vector<Holds> holds(kinds.size());
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> workers;
  while (std::ssize(workers) < kListsAtOnce) {
    workers.push_back(std::async(std::launch::async, [&] {
      for (std::size_t i = next++; i < kinds.size(); i = next++)
        holds[i] = look_for(client, kinds[i], query);
    }));
  }
  for (std::future<void>& worker : workers) worker.get();

  Lines unread;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (holds[i] == Holds::Unknown) {
      // Jobs matter most, and the list is cut short.
      unread.insert(kinds[i] == kJobKind ? unread.begin() : unread.end(),
                    truncated(kinds[i].name(), 63));
    } else if (holds[i] == Holds::Objects || kinds[i] == kJobKind) {  // an owner's Jobs count too
      query.scope_kinds.push_back(kinds[i]);
    }
  }
  if (!query.selector.empty() ||
      std::ranges::any_of(query.scope_kinds, rollout::is_custom_resource)) {
    query.scope_kinds.emplace_back("v1", "Pod");
  }
  if (!unread.empty()) warnings.push_back(unlisted_warning(unread));
  return warnings;
}

std::string unlisted_warning(const Lines& kinds) {
  return fmt::format(
      "not judged, since we cannot list them: {}. Grant `list` and `watch`, or --skip them",
      detail::list_first(kMostKindsNamed, kinds));
}

void check_namespaces(const Client& client, const Query& query, const Survey& survey) {
  // A release may be about to create its namespaces.
  if (!query.targets.empty() && query.targets.front().from_manifest) return;
  for (const std::string& ns : query.namespaces) {
    const auto is_in_it = [&](const rollout::Verdict& verdict) {
      return verdict.key().ns == ns && verdict.reason() != rollout::Reason::NotFound;
    };
    if (std::ranges::any_of(survey.verdicts, is_in_it)) continue;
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

}  // namespace rootward::cli
