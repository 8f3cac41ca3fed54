#include "report.hpp"

#include <algorithm>
#include <map>

#include "rootward/kube/json.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::cli {
namespace {

using rollout::Phase;
using rollout::Reason;
using rollout::Verdict;

constexpr std::size_t kCulpritsShown = 10;

std::string title(const Verdict& verdict) {
  return verdict.kind().name() + " " + verdict.key().text();
}

// The workload is doing as it was told, and only a person can take it further.
bool stopped_on_purpose(const Verdict& verdict) {
  return verdict.reason() == Reason::OnDelete || verdict.reason() == Reason::PartitionReached;
}

std::string listed(const std::vector<std::string>& names) {
  std::string text;
  for (std::size_t i = 0; i < names.size() && i < kCulpritsShown; ++i) {
    text += (i == 0 ? "" : ", ") + names[i];
  }
  if (names.size() <= kCulpritsShown) return text;
  return text + " and " + std::to_string(names.size() - kCulpritsShown) + " more";
}

}  // namespace

std::string as_text(const Verdict& verdict) {
  std::string why(to_string(verdict.reason()));
  if (verdict.phase() == Phase::TimedOut)
    why += ", cause " + std::string(to_string(verdict.cause()));
  std::string text =
      printable(title(verdict)) + ": " + std::string(to_string(verdict.phase())) + " (" + why + ")";
  text +=
      (verdict.phase() == Phase::Complete ? ": " : "\n  ") + printable(verdict.message()) + "\n";
  if (!verdict.culprits().empty())
    text += "  Pods: " + printable(listed(verdict.culprits())) + "\n";
  return text;
}

std::string as_text(const Verdicts& verdicts) {
  std::string text;
  std::map<Phase, int> counts;
  for (const Verdict& verdict : verdicts) {
    text += as_text(verdict);
    ++counts[verdict.phase()];
  }
  if (verdicts.size() < 2) return text;
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [phase, count] : counts) {
    parts.push_back(std::to_string(count) + " " + std::string(to_string(phase)));
  }
  return text + "\n" + std::to_string(verdicts.size()) + " workloads: " + listed(parts) + "\n";
}

std::string as_json(const Verdicts& verdicts) {
  Json items = Json::array();
  for (const Verdict& verdict : verdicts) {
    Json culprits = Json::array();
    for (const std::string& name : verdict.culprits()) culprits.push_back(name);
    const rollout::Replicas& replicas = verdict.replicas();
    items.push_back({
        {"kind", verdict.kind().name()},
        {"namespace", verdict.key().ns},
        {"name", verdict.key().name},
        {"phase", to_string(verdict.phase())},
        {"reason", to_string(verdict.reason())},
        {"cause", to_string(verdict.cause())},
        {"message", verdict.message()},
        {"culprits", std::move(culprits)},
        {"replicas",
         {{"desired", replicas.desired},
          {"updated", replicas.updated},
          {"ready", replicas.ready},
          {"available", replicas.available},
          {"old", replicas.old}}},
    });
  }
  return Json().set("items", std::move(items)).dump(2) + "\n";
}

ExitCode exit_code(const Verdicts& verdicts, bool all_matched) {
  const auto any = [&](const auto& test) {
    return std::any_of(verdicts.begin(), verdicts.end(), test);
  };
  if (any([](const Verdict& one) { return one.phase() == Phase::Failed; })) return kFailed;
  if (any([](const Verdict& one) { return one.phase() == Phase::TimedOut; })) return kTimedOut;
  const bool unfinished = any([](const Verdict& one) {
    return one.phase() != Phase::Complete && !stopped_on_purpose(one);
  });
  return unfinished || !all_matched ? kNotFinished : kComplete;
}

std::vector<std::string> warnings_about(const Verdicts& verdicts) {
  std::vector<std::string> warnings;
  for (const Verdict& verdict : verdicts) {
    if (!stopped_on_purpose(verdict)) continue;
    warnings.push_back(title(verdict) + " is not fully rolled out, and will not go on by itself (" +
                       std::string(to_string(verdict.reason())) + ")");
  }
  return warnings;
}

}  // namespace rootward::cli
