#include "status/find_and_judge.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/wording.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/kube/watch.hpp"
#include "rootward/ownerref/walk.hpp"
#include "rootward/rollout/kinds.hpp"
#include "status/choose.hpp"
#include "status/files/saved_objects.hpp"
#include "status/finished_jobs.hpp"
#include "status/reading_plan.hpp"
#include "status/resolve.hpp"

namespace rootward::cli {
namespace {

using rollout::Snapshot;
using Workload = Snapshot::Workload;
using FindOwners = std::function<void(const Workload&, Judged&)>;

void judge_all(const Snapshot& snapshot, const Query& query, const FindOwners& find_owners,
               Look& look) {
  const Time now = query.now.value_or(std::chrono::system_clock::now());
  const TargetIndex targets(query.targets);
  const bool all = query.targets.empty() || needs_owners(query);
  look.warnings.insert(look.warnings.end(), snapshot.warnings().begin(), snapshot.warnings().end());
  for (const Workload& workload : snapshot.workloads()) {
    if (!(all && workload.top_level()) && targets.naming(workload.kind(), workload.key()).empty())
      continue;
    Judged& judged = look.objects.emplace_back(
        Judged{.verdict = snapshot.assess(workload.kind(), workload.key(), now, query.judging),
               .uid = workload.uid(),
               .owners = workload.owners(),
               .created = workload.created(),
               .started = workload.started(),
               .top_level = workload.top_level(),
               .selected = query.selector.matches(workload.labels())});
    if (find_owners && !judged.owners.empty() && rollout::is_judged_by_pods(workload.kind()))
      find_owners(workload, judged);
  }
}

// Walks up from each controller once, however many workloads it has.
class LiveOwners {
 public:
  LiveOwners(const Client& client, std::string stop_at_kind)
      : client_(client), options_{.stop_at_kind = std::move(stop_at_kind)} {}

  void operator()(const Workload& workload, Judged& judged) {
    const std::string& stop = options_.stop_at_kind;
    if (!stop.empty() && ownerref::kind_matches(stop, workload.kind()))
      return judged.owners.clear();
    const OwnerReference& controller = workload.owners().front();
    const auto [entry, added] = known_.try_emplace({workload.key().ns, controller.uid});
    auto& [owners, cut_short] = entry->second;
    if (added) {
      const auto chain = ownerref::walk_from(client_, controller, workload.key().ns, options_);
      const bool refused = chain.ending() == ownerref::Ending::Refused;
      for (const ownerref::Link& link : chain.links()) {
        // Otherwise, an unverified link is an owner that is gone, though another may have its name.
        if (link.verified() || refused) owners.push_back(link.reference());
      }
      if (refused) cut_short = chain.message();
    }
    judged.owners = owners;
    judged.owners_cut_short = cut_short;
  }

 private:
  const Client& client_;
  ownerref::WalkOptions options_;
  std::map<Key, std::pair<std::vector<OwnerReference>, std::string>> known_;
};

// A Secret's data is fetched only for a rule that tests it.
bool hides_data(const Query& query, const Kind& kind) {
  return kind.same_as({"v1", "Secret"}) &&
         std::ranges::none_of(query.rules, [&](const rollout::StatusRule& rule) {
           return rollout::spells(rule.kind, kind);
         });
}

// Whoever may apply an object may get it, though perhaps not list its kind.
void get_by_name(const Client& client, const Query& query, const rollout::SnapshotOptions& part,
                 Snapshot& snapshot, Look& look) {
  for (const auto& [kind, refusal] : snapshot.refused()) {
    bool named = false;
    for (const Target& target : query.targets) {
      if (!target.is_of(kind) || (target.namespaced && target.ns.value_or(part.ns) != part.ns))
        continue;
      named = true;
      try {
        if (target.name.empty() || (part.ns.empty() && target.namespaced)) throw Error(refusal);
        if (const auto object = client.get(kind, {part.ns, target.name},
                                           {.metadata_only = hides_data(query, kind)}))
          snapshot.add(*object);
      } catch (const Error& error) {
        if (!is_refusal(error)) throw;
        throw Error(error.code(), fmt::format("{}. To go on without it, pass --skip {}",
                                              refusal.what(), target.text()));
      }
    }
    if (named) {
      look.unlisted.insert(kind);
    } else if (kind.name() != "Pod") {  // the snapshot warns of those where they matter
      look.warnings.push_back(unlisted_warning({kind.name()}));
    }
  }
}

void warn_of_absent_namespaces(const Look& look, const Query& query, Lines& warnings) {
  if (query.namespaces.size() < 2) return;
  std::set<std::string> seen;
  for (const Judged& object : look.objects) seen.insert(object.verdict.key().ns);
  for (const std::string& ns : query.namespaces) {
    if (!seen.contains(ns)) warnings.push_back("the input has no workload in namespace " + ns);
  }
}

}  // namespace

rollout::Verdict judge_absent(const Kind& kind, const Key& key, const Query& query,
                              std::optional<Time> since) {
  return Snapshot({.every_kind = true})
      .assess(kind, key, query.now.value_or(std::chrono::system_clock::now()),
              {.limits = query.judging.limits, .observed_start = since});
}

Look look_at_cluster(const Client& client, const Query& query) {
  FindOwners find_owners;
  if (needs_owners(query))
    find_owners = LiveOwners(client, ownerref::resolve_kind(client, query.stop_at_kind));
  Look look;
  for (const rollout::SnapshotOptions& part : reading_plan(query)) {
    Snapshot snapshot = Snapshot::take(client, part);
    get_by_name(client, query, part, snapshot, look);
    judge_all(snapshot, query, find_owners, look);
  }
  // Each namespace may give the same one.
  std::set<std::string> said;
  std::erase_if(look.warnings, [&](const std::string& text) { return !said.insert(text).second; });
  add_finished_jobs(client, query, look.objects);
  return look;
}

Survey survey_of(const Look& look, const Query& query) {
  Survey survey = choose(look.objects, query, [&](const Target& target, const Key& key) {
    const bool judged = target.kind && (!query.saved || !target.may_own);
    return judged ? std::optional(judge_absent(*target.kind, key, query)) : std::nullopt;
  });
  survey.warnings.insert(survey.warnings.begin(), look.warnings.begin(), look.warnings.end());
  return survey;
}

Survey survey_cluster(const Client& client, const Query& query) {
  return survey_of(look_at_cluster(client, query), query);
}

Survey survey_files(const std::vector<std::string>& paths, const Query& query) {
  rollout::SnapshotOptions options{.status_rules = query.rules, .every_kind = true};
  for (const Target& target : query.targets) {
    if (target.kind) options.kinds.push_back(*target.kind);
  }
  Snapshot snapshot(options);
  Look look;
  bool has_manifests = false;
  for (const std::string& path : paths)
    has_manifests = add_saved_objects(path, snapshot) || has_manifests;
  if (snapshot.lacks_pages()) {
    throw bad_input(
        "a saved list has metadata.continue, so it is cut off after one page. Save it with "
        "`kubectl get`, which fetches every page");
  }
  const auto stop_at_kind = [&](const Workload& workload, Judged& judged) {
    const Kind* below = &workload.kind();
    std::size_t kept = 0;
    while (kept < judged.owners.size() && !rollout::spells(query.stop_at_kind, *below))
      below = &judged.owners[kept++].kind;
    judged.owners.resize(kept);
  };
  judge_all(snapshot, query, stop_at_kind, look);
  Survey survey = survey_of(look, query);
  if (const std::set<std::string> left = snapshot.other_kinds();
      !left.empty() && (query.targets.empty() || needs_owners(query))) {
    survey.warnings.push_back(fmt::format("not judged: {}. Save owners with what they own",
                                          detail::join({left.begin(), left.end()}, ", ")));
  }
  warn_of_absent_namespaces(look, query, survey.warnings);
  if (has_manifests) {
    survey.warnings.emplace_back(
        "the input has manifests, which hold no state. To judge what they name in the cluster, add "
        "--live or --watch");
  }
  return survey;
}

}  // namespace rootward::cli
