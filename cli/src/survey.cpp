#include "survey.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "rootward/ownerref/walk.hpp"
#include "rootward/rollout/snapshot.hpp"
#include "saved_objects.hpp"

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

bool picks(const Target& target, const Workload& workload, const IsUnder& is_under) {
  if (!target.workload) return workload.top_level() && is_under(workload, target);
  return target.workload == workload.kind() && has_name(target, workload.key().name) &&
         (workload.top_level() || !target.name.empty());
}

Survey judge(const std::vector<Snapshot>& snapshots, const Query& query, const IsUnder& is_under) {
  const Time now = query.now.value_or(std::chrono::system_clock::now());
  std::map<std::tuple<std::string, std::string, std::string>, rollout::Verdict> verdicts;
  const auto assess = [&](const Snapshot& snapshot, const Kind& kind, const Key& key) {
    verdicts.try_emplace({key.ns, kind.name(), key.name}, snapshot.assess(kind, key, now));
  };

  Survey survey;
  std::set<const Target*> found;
  std::set<const Target*> judged;
  for (const Snapshot& snapshot : snapshots) {
    survey.warnings.insert(survey.warnings.end(), snapshot.warnings().begin(),
                           snapshot.warnings().end());
    for (const Workload& workload : snapshot.workloads()) {
      if (!in_scope(workload, query)) continue;
      const bool selected = query.selector.matches(workload.labels());
      bool picked = query.targets.empty() && workload.top_level();
      for (const Target& target : query.targets) {
        if (!picks(target, workload, is_under)) continue;
        picked = true;
        found.insert(&target);
        if (selected) judged.insert(&target);
      }
      if (picked && selected) assess(snapshot, workload.kind(), workload.key());
    }
  }

  for (const Target& target : query.targets) {
    if (judged.contains(&target)) continue;
    if (target.workload && !target.name.empty() && !found.contains(&target)) {
      const std::string ns = query.namespaces.size() == 1 ? query.namespaces.front() : "";
      assess(Snapshot(), *target.workload, {ns, target.name});
    } else if (!target.name.empty()) {
      survey.unmatched.push_back((target.workload ? "" : "workload under ") + target.text());
    }
  }
  for (const auto& [order, verdict] : verdicts) survey.verdicts.push_back(verdict);
  if (survey.verdicts.empty() && survey.unmatched.empty())
    survey.unmatched.emplace_back("workload");
  return survey;
}

// Asks for no more than the targets need, so that narrow rights are enough.
rollout::SnapshotOptions narrowed(const std::vector<Target>& targets) {
  rollout::SnapshotOptions options;
  bool has_owner = false;
  bool has_replica_set = false;
  for (const Target& target : targets) {
    if (target.workload) options.kinds.push_back(*target.workload);
    has_owner = has_owner || !target.workload;
    has_replica_set =
        has_replica_set || (target.workload && target.workload->name() == "ReplicaSet");
  }
  if (has_owner) {
    options.kinds = has_replica_set ? rollout::workload_kinds() : std::vector<Kind>();
  } else if (targets.size() == 1) {
    options.name = targets.front().name;
  }
  return options;
}

// Walks up from each controller once, however many workloads it has.
class LiveOwners {
 public:
  LiveOwners(const Client& client, const Query& query) : client_(client) {
    for (const Target& target : query.targets) {
      if (target.workload) continue;
      const std::optional<Resource> resource = client.find_resource_named(target.spelling);
      if (!resource) {
        throw Error(ErrorCode::NotServed,
                    "the cluster has no kind \"" + target.spelling +
                        "\". Write KIND/NAME, such as deployment/web; `kubectl api-resources` "
                        "lists the kinds");
      }
      kinds_[target.spelling] = resource->kind;
    }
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
      if ((link.verified() || refused) && link.kind().same_as(kinds_.at(target.spelling)) &&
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
  std::map<std::string, Kind> kinds_;  // by spelling
  std::map<Key, ownerref::Chain> chains_;
  std::set<std::string> warnings_;
};

}  // namespace

Survey survey_files(const std::vector<std::string>& paths, const Query& query) {
  std::vector<Snapshot> snapshots(1);
  for (const std::string& path : paths) add_saved_objects(path, snapshots.front());
  return judge(snapshots, query, [&](const Workload& workload, const Target& target) {
    const Kind* below = &workload.kind();
    for (const OwnerReference& owner : workload.owners()) {
      if (!query.stop_at_kind.empty() && spells(query.stop_at_kind, *below)) break;
      if (spells(target.spelling, owner.kind) && has_name(target, owner.name)) return true;
      below = &owner.kind;
    }
    return false;
  });
}

Survey survey_cluster(const Client& client, const Query& query) {
  LiveOwners owners(client, query);
  rollout::SnapshotOptions options = narrowed(query.targets);
  std::set<std::string> namespaces(query.namespaces.begin(), query.namespaces.end());
  if (namespaces.empty()) namespaces.emplace();
  std::vector<Snapshot> snapshots;
  for (const std::string& ns : namespaces) {
    options.ns = ns;
    snapshots.push_back(Snapshot::take(client, options));
  }
  Survey survey = judge(snapshots, query, [&](const Workload& workload, const Target& target) {
    return owners.is_under(workload, target);
  });
  survey.warnings.insert(survey.warnings.end(), owners.warnings().begin(), owners.warnings().end());
  return survey;
}

}  // namespace rootward::cli
