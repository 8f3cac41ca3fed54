// Compares the runs of the crash check.
//
// Two undisturbed runs show which values are generated: those that differ between them. A run that
// was cut must match them in all the rest. A generated value may be anything, but it must not be
// replaced more often than they replace it, and must still be wherever they copy it.
#include "rootward/testing/crash_check.hpp"

#include <algorithm>
#include <atomic>
#include <future>

#include "controller/single_pass.hpp"
#include "crash_run.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/wording.hpp"

namespace rootward::testing {
namespace {

struct ValuePlace {
  std::string object;
  std::string path;

  std::string text() const { return object + " " + path; }
  Json in(const CrashRun& run) const {
    const auto found = run.objects.find(object);
    if (found == run.objects.end() || !found->second.leaves.contains(path)) return nullptr;
    return found->second.leaves.at(path);
  }
  int rewrites_in(const CrashRun& run) const {
    const auto& rewrites = run.objects.at(object).rewrites;
    return rewrites.contains(path) ? rewrites.at(path) : 0;
  }
};

bool holds_copy(const CrashRun& run, const ValuePlace& holder, const ValuePlace& original) {
  constexpr std::size_t kShortest = 8;  // shorter values may match by chance
  const std::string value = original.in(run).string_or("");
  return value.size() >= kShortest && detail::contains(holder.in(run).string_or(""), value);
}

class Undisturbed {
 public:
  Undisturbed(const CrashRun& first, const CrashRun& second) : first_(first), second_(second) {
    for (const auto& [name, object] : first.objects) {
      if (!second.objects.contains(name)) continue;
      for (const auto& [path, change] :
           detail::changes_between(object.leaves, second.objects.at(name).leaves)) {
        generated_.push_back({name, path});
      }
    }
  }

  std::vector<std::string> differences(const CrashRun& run) const {
    std::vector<std::string> found;
    for (const auto& [name, object] : run.objects) {
      if (!first_.objects.contains(name)) found.push_back(name + " should not exist");
    }
    for (const auto& [name, expected] : first_.objects) {
      if (!run.objects.contains(name)) {
        found.push_back(name + " is missing");
        continue;
      }
      for (const auto& [path, change] :
           detail::changes_between(expected.leaves, run.objects.at(name).leaves)) {
        if (is_generated({name, path}, change.after)) continue;
        detail::SecretValues secrets = run.secrets;
        secrets.add(first_.secrets);
        found.push_back(name + " differs in " + secrets.describe(expected.kind, path, change));
      }
    }
    for (const ValuePlace& place : generated_) check_generated(run, place, found);
    return found;
  }

 private:
  bool is_generated(const ValuePlace& place, const Json& value) const {
    const auto is_it = [&](const ValuePlace& each) { return each.text() == place.text(); };
    return std::ranges::any_of(generated_, is_it) &&
           (!value.is_null() || place.in(second_).is_null());
  }

  void check_generated(const CrashRun& run, const ValuePlace& place,
                       std::vector<std::string>& found) const {
    if (place.in(run).is_null()) return;
    const int usual = std::max(place.rewrites_in(first_), place.rewrites_in(second_));
    // A status that changes as work goes on does so as often as it happens to be looked at.
    if (place.rewrites_in(run) > usual && (usual == 0 || !place.path.starts_with("status."))) {
      found.push_back(place.text() + " is generated, and was replaced after it had been stored");
    }
    for (const ValuePlace& original : generated_) {
      if (!holds_copy(first_, place, original) || !holds_copy(second_, place, original) ||
          original.in(run).is_null() || holds_copy(run, place, original)) {
        continue;
      }
      const bool mutual = holds_copy(first_, original, place);
      if (mutual && place.text() > original.text()) continue;
      found.push_back(place.text() + " no longer matches " + original.text());
    }
  }

  const CrashRun& first_;
  const CrashRun& second_;
  std::vector<ValuePlace> generated_;
};

std::vector<CrashRun> run_each(const CrashScenario& scenario,
                               const std::vector<std::optional<CrashCut>>& cuts) {
  std::vector<CrashRun> runs(cuts.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < cuts.size(); i = next++)
      runs[i] = run_with_cut(scenario, cuts[i]);
  };
  std::vector<std::future<void>> others;
  for (int i = 1; i < scenario.options.runs_at_once; ++i) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& other : others) other.get();
  return runs;
}

rollout::Tracker tracker_for(const Cluster& cluster, const Registration& registration) {
  Operator app({.name = "operator"});
  detail::OperatorAccess::set_client(app, cluster.client());
  registration(app);
  detail::Settings settings = detail::OperatorAccess::settings(app);
  settings.rollouts.limits.stable_for = Duration::zero();  // else each run could wait 10 s
  settings.rollouts.label_selector.clear();                // the check waits for every workload
  settings.rollouts.root_kind.clear();
  return detail::ready_tracker(cluster.client(), settings, {});
}

}  // namespace

std::string CrashReport::text() const {
  return detail::join(problems, "\n");
}

CrashReport check_crash_safety(const Cluster& cluster, const Registration& registration,
                               const std::vector<Json>& objects, const CrashCheckOptions& options) {
  const rollout::Tracker tracker = tracker_for(cluster, registration);
  const CrashScenario scenario{cluster, registration, objects, options, tracker};
  const std::vector<CrashRun> whole = run_each(scenario, {std::nullopt, std::nullopt});
  for (const CrashRun& run : whole) {
    if (!run.trouble.empty()) return {.problems = {"With no crash at all, " + run.trouble}};
  }
  const Undisturbed undisturbed(whole[0], whole[1]);
  constexpr std::size_t kMostShown = 5;
  if (const auto found = undisturbed.differences(whole[1]); !found.empty()) {
    return {.problems = {"Two runs with no crash differ, as they do if a name is random: " +
                         detail::list_first(kMostShown, found)}};
  }

  std::vector<std::optional<CrashCut>> cuts;
  for (int write = 1; write <= std::max(whole[0].writes, whole[1].writes); ++write) {
    cuts.emplace_back(CrashCut{write - 1, false});
    cuts.emplace_back(CrashCut{write, true});
  }
  CrashReport report;
  for (const CrashRun& run : run_each(scenario, cuts)) {
    if (run.cut.empty()) continue;  // this run needed fewer writes
    ++report.cuts;
    const std::vector<std::string> found =
        run.trouble.empty() ? undisturbed.differences(run) : std::vector{run.trouble};
    if (found.empty()) continue;
    report.problems.push_back(
        fmt::format("Killed {}: {}", run.cut, detail::list_first(kMostShown, found)));
  }
  return report;
}

}  // namespace rootward::testing
