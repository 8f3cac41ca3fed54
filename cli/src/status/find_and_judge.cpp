#include "status/find_and_judge.hpp"

#include <algorithm>

#include "rootward/ownerref/walk.hpp"
#include "rootward/rollout/snapshot.hpp"
#include "status/files/saved_objects.hpp"
#include "status/unjudged.hpp"

namespace rootward::cli {
namespace {

using rollout::Snapshot;
using Workload = Snapshot::Workload;

// A workload's owners, nearest first and as far up as the query looks.
struct Ancestry {
  std::vector<OwnerReference> owners{};
  std::string cut_short{};  // why there may be more
};
using FindAncestry = std::function<Ancestry(const Workload&)>;

bool has_name(const Target& target, const std::string& name) {
  return target.name.empty() || target.name == name;
}

bool in_scope(const Workload& workload, const Query& query) {
  // A manifest that names no namespace goes wherever it is applied.
  const std::string& ns = workload.key().ns;
  return query.namespaces.empty() || ns.empty() ||
         std::find(query.namespaces.begin(), query.namespaces.end(), ns) != query.namespaces.end();
}

// Sorts workloads into the query's targets, and accounts for the targets that get none.
class Picker {
 public:
  struct Candidate {
    const Kind& kind;
    const Key& key;
    bool top_level = true;
    bool selected = true;
  };

  // `kinds` is empty if there is no cluster to resolve them.
  Picker(const Query& query, const OwnerKinds& kinds) : query_(query), kinds_(kinds) {}

  bool wants(const Candidate& workload, const std::function<Ancestry()>& ancestry) {
    bool picked = query_.targets.empty() && workload.top_level;
    bool named = picked;
    for (const Target& target : query_.targets) {
      const bool picks = target.workload ? target.workload == workload.kind &&
                                               has_name(target, workload.key.name) &&
                                               (workload.top_level || !target.name.empty())
                                         : workload.top_level && is_under(ancestry(), target);
      if (!picks) continue;
      picked = true;
      named = named || target.workload;
      found_.insert(&target);
      if (workload.selected) judged_.insert(&target);
    }
    if (picked && !named) {
      through_owners_.emplace(workload.key.ns, workload.kind.name(), workload.key.name);
    }
    return picked && workload.selected;
  }

  void add(const rollout::Verdict& verdict) { verdicts_.try_emplace(identity(verdict), verdict); }

  Survey finish(const JudgeAbsent& judge_absent) {
    Survey survey{.warnings = {warnings_.begin(), warnings_.end()},
                  .through_owners = std::move(through_owners_)};
    for (const Target& target : query_.targets) {
      if (judged_.contains(&target) || target.name.empty()) continue;
      if (!target.workload) {
        survey.unmatched.push_back("workload under " + target.text());
        survey.childless.push_back(target.text());
      } else if (found_.contains(&target)) {
        survey.unmatched.push_back(target.text());
      } else {
        const std::string ns = query_.namespaces.size() == 1 ? query_.namespaces.front() : "";
        add(judge_absent(*target.workload, {ns, target.name}));
      }
    }
    for (const auto& [order, verdict] : verdicts_) survey.verdicts.push_back(verdict);
    if (survey.verdicts.empty() && survey.unmatched.empty())
      survey.unmatched.emplace_back("workload");
    return survey;
  }

 private:
  bool is_under(const Ancestry& ancestry, const Target& target) {
    const auto resolved = kinds_.find(target.spelling);
    for (const OwnerReference& owner : ancestry.owners) {
      const bool of_kind = resolved != kinds_.end() ? owner.kind.same_as(resolved->second.kind)
                                                    : spells(target.spelling, owner.kind);
      if (of_kind && has_name(target, owner.name)) return true;
    }
    if (!ancestry.cut_short.empty()) {
      warnings_.insert("some workloads may be left out: " + ancestry.cut_short);
    }
    return false;
  }

  const Query& query_;
  const OwnerKinds& kinds_;
  std::set<std::string> warnings_;
  std::set<const Target*> found_;
  std::set<const Target*> judged_;
  std::set<Identity> through_owners_;
  std::map<Identity, rollout::Verdict> verdicts_;
};

Survey judge(const std::vector<Snapshot>& snapshots, const Query& query, const OwnerKinds& kinds,
             const FindAncestry& ancestry_of) {
  const Time now = query.now.value_or(std::chrono::system_clock::now());
  Picker picker(query, kinds);
  std::vector<std::string> warnings;
  for (const Snapshot& snapshot : snapshots) {
    warnings.insert(warnings.end(), snapshot.warnings().begin(), snapshot.warnings().end());
    for (const Workload& workload : snapshot.workloads()) {
      if (in_scope(workload, query) &&
          picker.wants({workload.kind(), workload.key(), workload.top_level(),
                        query.selector.matches(workload.labels())},
                       [&] { return ancestry_of(workload); })) {
        picker.add(snapshot.assess(workload.kind(), workload.key(), now, query.judging));
      }
    }
  }
  Survey survey = picker.finish(
      [&](const Kind& kind, const Key& key) { return Snapshot().assess(kind, key, now); });
  survey.warnings.insert(survey.warnings.begin(), warnings.begin(), warnings.end());
  return survey;
}

// Walks up from each controller once, however many workloads it has.
class LiveOwners {
 public:
  LiveOwners(const Client& client, std::string stop_at_kind)
      : client_(client), options_{.stop_at_kind = std::move(stop_at_kind)} {}

  Ancestry operator()(const Workload& workload) {
    const std::string& stop = options_.stop_at_kind;
    if (workload.owners().empty() ||
        (!stop.empty() && ownerref::kind_matches(stop, workload.kind()))) {
      return {};
    }
    const OwnerReference& controller = workload.owners().front();
    const auto [entry, added] = known_.try_emplace({workload.key().ns, controller.uid});
    if (!added) return entry->second;
    const auto chain = ownerref::walk_from(client_, controller, workload.key().ns, options_);
    const bool refused = chain.ending() == ownerref::Ending::Refused;
    for (const ownerref::Link& link : chain.links()) {
      // Otherwise, an unverified link is an owner that is gone, though another may have its name.
      if (link.verified() || refused) entry->second.owners.push_back(link.reference());
    }
    if (refused) entry->second.cut_short = chain.message();
    return entry->second;
  }

 private:
  const Client& client_;
  ownerref::WalkOptions options_;
  std::map<Key, Ancestry> known_;
};

}  // namespace

OwnerKinds owner_kinds(const Client& client, const Query& query) {
  OwnerKinds kinds;
  for (const Target& target : query.targets) {
    if (target.workload) continue;
    const std::optional<Resource> resource = client.find_resource_named(target.spelling);
    if (!resource) {
      throw Error(ErrorCode::NotServed,
                  "the cluster has no kind \"" + target.spelling +
                      "\". Write KIND/NAME, such as deployment/web; `kubectl api-resources` "
                      "lists the kinds");
    }
    kinds[target.spelling] = *resource;
  }
  return kinds;
}

std::vector<Kind> kinds_needed(const Query& query) {
  std::vector<Kind> kinds;
  bool has_owner = false;
  bool has_replica_set = false;
  for (const Target& target : query.targets) {
    if (target.workload) kinds.push_back(*target.workload);
    has_owner = has_owner || !target.workload;
    has_replica_set =
        has_replica_set || (target.workload && target.workload->name() == "ReplicaSet");
  }
  if (!has_owner) return kinds;
  return has_replica_set ? rollout::workload_kinds() : std::vector<Kind>();
}

std::set<std::string> scopes(const Query& query) {
  if (query.namespaces.empty()) return {""};
  return {query.namespaces.begin(), query.namespaces.end()};
}

Survey survey_files(const std::vector<std::string>& paths, const Query& query) {
  std::vector<Snapshot> snapshots(1);
  for (const std::string& path : paths) add_saved_objects(path, snapshots.front());
  if (snapshots.front().lacks_pages()) {
    throw Error(ErrorCode::BadInput,
                "a saved list has metadata.continue, so it is cut off after one page. Save it with "
                "`kubectl get`, which fetches every page");
  }
  Survey survey = judge(snapshots, query, {}, [&](const Workload& workload) {
    Ancestry ancestry;
    const Kind* below = &workload.kind();
    for (const OwnerReference& owner : workload.owners()) {
      if (!query.stop_at_kind.empty() && spells(query.stop_at_kind, *below)) break;
      ancestry.owners.push_back(owner);
      below = &owner.kind;
    }
    return ancestry;
  });
  if (may_leave_kinds_out(query)) warn_of_kinds(snapshots.front().other_kinds(), survey.warnings);
  if (query.namespaces.size() < 2) return survey;
  std::set<std::string> seen;
  for (const Workload& workload : snapshots.front().workloads()) seen.insert(workload.key().ns);
  for (const std::string& ns : query.namespaces) {
    if (!seen.contains(ns))
      survey.warnings.push_back("the input has no workload in namespace " + ns);
  }
  return survey;
}

Survey survey_cluster(const Client& client, const Query& query) {
  const OwnerKinds kinds = owner_kinds(client, query);
  const bool stops = !kinds.empty() && !query.stop_at_kind.empty();
  const LiveOwners owners(client, stops ? ownerref::resolve_kind(client, query.stop_at_kind) : "");
  rollout::SnapshotOptions options{.kinds = kinds_needed(query)};
  if (query.targets.size() == 1 && query.targets.front().workload)
    options.name = query.targets.front().name;
  std::vector<Snapshot> snapshots;
  for (const std::string& ns : scopes(query)) {
    options.ns = ns;
    snapshots.push_back(Snapshot::take(client, options));
  }
  return judge(snapshots, query, kinds, owners);
}

Survey survey_rollouts(const std::vector<rollout::Rollout>& rollouts, const Query& query,
                       const OwnerKinds& owners, const JudgeAbsent& judge_absent) {
  Picker picker(query, owners);
  for (const rollout::Rollout& rollout : rollouts) {
    if (picker.wants({rollout.kind(), rollout.key()}, [&] { return Ancestry{rollout.owners()}; })) {
      picker.add(rollout.verdict());
    }
  }
  return picker.finish(judge_absent);
}

}  // namespace rootward::cli
