#include "status/choose.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <map>

#include "rootward/base/wording.hpp"
#include "rootward/rollout/kinds.hpp"
#include "rootward/rollout/release.hpp"

namespace rootward::cli {
namespace {

using rollout::Verdict;

constexpr std::size_t kMostNamed = 10;

bool is_workload(const Kind& kind) {
  return std::ranges::count(rollout::workload_kinds(), kind) > 0;
}

class Chooser {
 public:
  Chooser(const std::vector<Judged>& objects, const Query& query)
      : query_(query), targets_(query.targets), skips_(query.skips) {
    for (const Judged& object : objects) {
      const Key& key = object.verdict.key();
      if (!key.ns.empty() && !query.namespaces.empty() &&
          std::ranges::count(query.namespaces, key.ns) == 0)
        continue;
      objects_.push_back(&object);
      if (!object.selected || !object.top_level || !is_workload(object.verdict.kind())) continue;
      latest_[key.ns] = std::max(latest_[key.ns], object.started);
      for (const OwnerReference& owner : object.owners) {
        latest_[owner.uid] = std::max(latest_[owner.uid], object.started);
      }
    }
  }

  Survey run(const JudgeAbsent& judge_absent) {
    for (const Judged* object : objects_) {
      if (query_.targets.empty() ? is_in_release(*object) : is_named(*object)) take(*object);
    }
    for (const Judged* object : objects_) {
      if (object->top_level && rollout::is_judged_by_pods(object->verdict.kind()))
        take_if_owned(*object);
    }
    for (const auto& [id, object] : taken_) add_verdict(*object);
    for (const Target& target : query_.targets) {
      if (!target.name.empty() && !matched_.contains(&target)) account_for(target, judge_absent);
    }
    for (const auto& [id, verdict] : verdicts_) survey_.verdicts.push_back(verdict);
    if (survey_.verdicts.empty() && survey_.unmatched.empty()) {
      // Hooks may be gone, but if nothing else was named, nothing shows that there is a release.
      survey_.unmatched = absent_hooks_;
      if (skipped_.empty()) survey_.unmatched.emplace_back("workload");
    }
    warn_of("left out, since they failed before the latest rollout began; name one to see why: {}",
            failed_earlier_);
    warn_of("skipped: {}", skipped_);
    warn_of("left out, since no rule can read their status; name one to see why: {}",
            not_understood_);
    for (const std::string& why : cut_short_) {
      survey_.warnings.push_back("some workloads may be left out: " + why);
    }
    return std::move(survey_);
  }

 private:
  // With no target.
  bool is_in_release(const Judged& object) {
    const Verdict& verdict = object.verdict;
    if (!object.top_level || !object.selected) return false;
    if (is_workload(verdict.kind())) return true;
    const bool deliberate = query_.saved || !query_.selector.empty();
    if (rollout::is_judged_by_pods(verdict.kind())) {
      // People leave Pods of their own behind in a namespace.
      if (!deliberate && verdict.kind().name() == "Pod") return false;
      if (!rollout::is_unrelated_run(verdict, object.owners, latest_[verdict.key().ns]))
        return true;
      // It may be the migration that ran just before this release's workloads were applied.
      if (is_stuck(verdict) && object.owners.empty() && !is_skipped(verdict))
        failed_earlier_.insert(short_title(verdict));
      return false;
    }
    // Its owner answers for what is owned.
    return query_.saved || object.owners.empty();
  }

  bool is_named(const Judged& object) {
    bool named = false;
    for (const Target* target : targets_.naming(object.verdict.kind(), object.verdict.key())) {
      if (target->name.empty() && !object.top_level) continue;
      found_.insert(target);
      // A selector narrows what is beneath an owner, which need not have the labels itself.
      if (!object.selected && (!target->may_own || target->name.empty())) continue;
      matched_.insert(target);
      named = true;
      if (!target->name.empty() && !target->may_be_absent && is_workload(object.verdict.kind()))
        survey_.required.insert(identity(object.verdict));
      if (target->from_manifest) always_shown_.insert(&object);
    }
    return named;
  }

  bool is_skipped(const Verdict& verdict) const {
    return verdict.asks_to_be_skipped() || !skips_.naming(verdict.kind(), verdict.key()).empty();
  }

  bool take(const Judged& object) {
    const Verdict& verdict = object.verdict;
    if (is_skipped(verdict)) {
      skipped_.insert(short_title(verdict));
      return false;
    }
    if (!rollout::is_judged_by_pods(verdict.kind())) beneath_[object.uid];
    return taken_.try_emplace(identity(verdict), &object).second;
  }

  void take_if_owned(const Judged& object) {
    const Verdict& verdict = object.verdict;
    bool owned = false;
    for (const OwnerReference& owner : object.owners) {
      const auto siblings = beneath_.find(owner.uid);
      // A file may hold the workloads of an owner, and not the owner.
      auto targets = targets_.naming(owner.kind, {verdict.key().ns, owner.name});
      std::erase_if(targets, [](const Target* target) { return !target->may_own; });
      if (targets.empty() && (siblings == beneath_.end() || !query_.targets.empty())) continue;
      owned = true;
      if (!object.selected ||
          rollout::is_unrelated_run(verdict, object.owners, latest_[owner.uid]) ||
          !skips_.naming(owner.kind, {verdict.key().ns, owner.name}).empty()) {
        continue;
      }
      matched_.insert(targets.begin(), targets.end());
      if (take(object) && !query_.targets.empty()) survey_.through_owners.insert(identity(verdict));
      if (siblings != beneath_.end() && taken_.contains(identity(verdict)))
        siblings->second.push_back(verdict);
    }
    if (!owned && !object.owners_cut_short.empty() && !query_.targets.empty())
      cut_short_.insert(object.owners_cut_short);
  }

  void add_verdict(const Judged& object) {
    const auto beneath = beneath_.find(object.uid);
    if (beneath == beneath_.end()) {
      verdicts_.emplace(identity(object.verdict), object.verdict);
      return;
    }
    const Verdict verdict = rollout::with_workloads(object.verdict, beneath->second);
    const bool unnamed = query_.targets.empty() && !query_.saved;
    if (verdict.silent() && !beneath->second.empty()) {
      if (!always_shown_.contains(&object)) return;  // its workloads say it all
    } else if (verdict.reason() == rollout::Reason::Exists) {
      if (unnamed) return;
      if (rollout::is_custom_resource(verdict.kind())) {
        survey_.newest_bare_owner = std::max(survey_.newest_bare_owner, object.created);
      }
    } else if (verdict.phase() == rollout::Phase::Unknown && unnamed && query_.selector.empty()) {
      not_understood_.insert(short_title(verdict));
      return;
    }
    verdicts_.emplace(identity(verdict), verdict);
  }

  void account_for(const Target& target, const JudgeAbsent& judge_absent) {
    Key key{target.ns.value_or(query_.namespaces.size() == 1 ? query_.namespaces.front() : ""),
            target.name};
    if (!target.namespaced) key.ns.clear();
    if (target.may_be_absent) {
      skipped_.insert(target.text() + " (a hook that is not there)");
      absent_hooks_.push_back(target.text());
    } else if (const auto verdict =
                   found_.contains(&target) ? std::nullopt : judge_absent(target, key)) {
      verdicts_.emplace(identity(*verdict), *verdict);
    } else {
      survey_.unmatched.push_back(target.may_own ? target.text() + ", nor any workload under it,"
                                                 : target.text());
    }
  }

  void warn_of(fmt::format_string<std::string> text, const std::set<std::string>& names) {
    if (names.empty()) return;
    survey_.warnings.push_back(
        fmt::format(text, detail::list_first(kMostNamed, {names.begin(), names.end()})));
  }

  const Query& query_;
  const TargetIndex targets_;
  const TargetIndex skips_;
  std::vector<const Judged*> objects_;
  // When the latest rollout began, by namespace and by owner's uid.
  std::map<std::string, std::optional<Time>> latest_;

  std::set<const Target*> found_;
  std::set<const Target*> matched_;  // and selected
  std::map<Identity, const Judged*> taken_;
  std::set<const Judged*> always_shown_;
  std::map<std::string, Verdicts> beneath_;  // by the uid of each taken object that may own some

  std::map<Identity, Verdict> verdicts_;
  std::set<std::string> skipped_;
  Lines absent_hooks_;
  std::set<std::string> failed_earlier_;
  std::set<std::string> not_understood_;
  std::set<std::string> cut_short_;
  Survey survey_;
};

}  // namespace

TargetIndex::TargetIndex(const std::vector<Target>& targets) {
  for (const Target& target : targets) by_name_.emplace(target.name, &target);
}

std::vector<const Target*> TargetIndex::naming(const Kind& kind, const Key& key) const {
  std::vector<const Target*> found;
  for (const std::string& name : {key.name, std::string()}) {
    for (auto [at, end] = by_name_.equal_range(name); at != end; ++at) {
      const Target& target = *at->second;
      const bool there =
          key.ns.empty() || !target.namespaced || target.ns.value_or(key.ns) == key.ns;
      if (there && target.is_of(kind)) found.push_back(&target);
    }
  }
  return found;
}

Survey choose(const std::vector<Judged>& objects, const Query& query,
              const JudgeAbsent& judge_absent) {
  return Chooser(objects, query).run(judge_absent);
}

}  // namespace rootward::cli
