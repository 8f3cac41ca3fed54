#include "survey.hpp"

#include <algorithm>

#include "rootward/ownerref/walk.hpp"
#include "rootward/rollout/snapshot.hpp"
#include "saved_objects.hpp"
#include "unjudged.hpp"

namespace rootward::cli {
namespace {

using rollout::Snapshot;
using Workload = Snapshot::Workload;
using IsUnder = std::function<bool(const Workload&, const Target&)>;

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

  explicit Picker(const Query& query) : query_(query) {}

  bool wants(const Candidate& workload, const std::function<bool(const Target&)>& is_under) {
    bool picked = query_.targets.empty() && workload.top_level;
    bool named = picked;
    for (const Target& target : query_.targets) {
      const bool picks = target.workload ? target.workload == workload.kind &&
                                               has_name(target, workload.key.name) &&
                                               (workload.top_level || !target.name.empty())
                                         : workload.top_level && is_under(target);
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
    Survey survey{.through_owners = std::move(through_owners_)};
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
  const Query& query_;
  std::set<const Target*> found_;
  std::set<const Target*> judged_;
  std::set<Identity> through_owners_;
  std::map<Identity, rollout::Verdict> verdicts_;
};

Survey judge(const std::vector<Snapshot>& snapshots, const Query& query, const IsUnder& is_under) {
  const Time now = query.now.value_or(std::chrono::system_clock::now());
  Picker picker(query);
  std::vector<std::string> warnings;
  for (const Snapshot& snapshot : snapshots) {
    warnings.insert(warnings.end(), snapshot.warnings().begin(), snapshot.warnings().end());
    for (const Workload& workload : snapshot.workloads()) {
      if (in_scope(workload, query) &&
          picker.wants({workload.kind(), workload.key(), workload.top_level(),
                        query.selector.matches(workload.labels())},
                       [&](const Target& target) { return is_under(workload, target); })) {
        picker.add(snapshot.assess(workload.kind(), workload.key(), now, query.judging));
      }
    }
  }
  Survey survey = picker.finish(
      [&](const Kind& kind, const Key& key) { return Snapshot().assess(kind, key, now); });
  survey.warnings = std::move(warnings);
  return survey;
}

// Walks up from each controller once, however many workloads it has.
class LiveOwners {
 public:
  LiveOwners(const Client& client, const Query& query)
      : client_(client), kinds_(owner_kinds(client, query)) {
    if (!kinds_.empty() && !query.stop_at_kind.empty()) {
      options_.stop_at_kind = ownerref::resolve_kind(client, query.stop_at_kind);
    }
  }

  bool is_under(const Workload& workload, const Target& target) {
    if (workload.owners().empty()) return false;
    if (!options_.stop_at_kind.empty() &&
        ownerref::kind_matches(options_.stop_at_kind, workload.kind())) {
      return false;
    }
    const ownerref::Chain& chain = chain_from(workload.owners().front(), workload.key().ns);
    const bool refused = chain.ending() == ownerref::Ending::Refused;
    for (const ownerref::Link& link : chain.links()) {
      // An unverified link is otherwise an owner that is gone, perhaps replaced by a namesake.
      if ((link.verified() || refused) && link.kind().same_as(kinds_.at(target.spelling).kind) &&
          has_name(target, link.name())) {
        return true;
      }
    }
    if (refused) warnings_.insert("some workloads may be left out: " + chain.message());
    return false;
  }

  const std::set<std::string>& warnings() const { return warnings_; }

 private:
  const ownerref::Chain& chain_from(const OwnerReference& owner, const std::string& ns) {
    const Key id{ns, owner.uid};
    const auto known = chains_.find(id);
    if (known != chains_.end()) return known->second;
    return chains_.emplace(id, ownerref::walk_from(client_, owner, ns, options_)).first->second;
  }

  const Client& client_;
  ownerref::WalkOptions options_;
  OwnerKinds kinds_;
  std::map<Key, ownerref::Chain> chains_;
  std::set<std::string> warnings_;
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
  Survey survey = judge(snapshots, query, [&](const Workload& workload, const Target& target) {
    const Kind* below = &workload.kind();
    for (const OwnerReference& owner : workload.owners()) {
      if (!query.stop_at_kind.empty() && spells(query.stop_at_kind, *below)) break;
      if (spells(target.spelling, owner.kind) && has_name(target, owner.name)) return true;
      below = &owner.kind;
    }
    return false;
  });
  if (may_leave_kinds_out(query)) warn_of_kinds(snapshots.front().other_kinds(), survey.warnings);
  for (const std::string& ns : query.namespaces) {
    const auto is_in_it = [&](const Workload& workload) { return workload.key().ns == ns; };
    if (query.namespaces.size() > 1 &&
        std::ranges::none_of(snapshots.front().workloads(), is_in_it)) {
      survey.warnings.push_back("the input has no workload in namespace " + ns);
    }
  }
  return survey;
}

Survey survey_cluster(const Client& client, const Query& query) {
  LiveOwners owners(client, query);
  rollout::SnapshotOptions options{.kinds = kinds_needed(query)};
  if (query.targets.size() == 1 && query.targets.front().workload)
    options.name = query.targets.front().name;
  std::vector<Snapshot> snapshots;
  for (const std::string& ns : scopes(query)) {
    options.ns = ns;
    snapshots.push_back(Snapshot::take(client, options));
  }
  Survey survey = judge(snapshots, query, [&](const Workload& workload, const Target& target) {
    return owners.is_under(workload, target);
  });
  survey.warnings.insert(survey.warnings.end(), owners.warnings().begin(), owners.warnings().end());
  return survey;
}

Survey survey_rollouts(const std::vector<rollout::Rollout>& rollouts, const Query& query,
                       const OwnerKinds& owners, const JudgeAbsent& judge_absent) {
  Picker picker(query);
  for (const rollout::Rollout& rollout : rollouts) {
    const auto is_under = [&](const Target& target) {
      return std::any_of(rollout.owners().begin(), rollout.owners().end(),
                         [&](const OwnerReference& owner) {
                           return owner.kind.same_as(owners.at(target.spelling).kind) &&
                                  has_name(target, owner.name);
                         });
    };
    if (picker.wants({rollout.kind(), rollout.key()}, is_under)) picker.add(rollout.verdict());
  }
  return picker.finish(judge_absent);
}

}  // namespace rootward::cli
