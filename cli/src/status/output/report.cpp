#include "status/output/report.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <utility>

#include "rootward/base/wording.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/rollout/kinds.hpp"

namespace rootward::cli {
namespace {

using rollout::Finding;
using rollout::Phase;
using rollout::Reason;
using rollout::Verdict;

constexpr std::size_t kCulpritsShown = 10;
constexpr std::size_t kFindingsShown = 10;
constexpr std::size_t kMostUnfolded = 3;  // if all are complete

// The workload is doing as it was told, and only a person can take it further.
bool stopped_on_purpose(const Verdict& verdict) {
  return verdict.reason() == Reason::OnDelete || verdict.reason() == Reason::PartitionReached;
}

std::string finding_text(const Finding& finding, const Verdict& verdict, Output output) {
  std::string text;
  const auto add = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) text += fmt::format("  {:10} {}\n", label, printable(value));
  };
  const std::size_t pods = finding.pods().size();
  add(pods == 1 ? "Pod:" : fmt::format("{} Pods:", pods),
      detail::list_first(kCulpritsShown, finding.pods()));
  add("Container:", finding.container() + (finding.init_container() ? " (init)" : ""));
  add("State:",
      finding.state() +
          (finding.exit_code() ? fmt::format(", exit code {}", *finding.exit_code()) : ""));
  // The message has a Pod's name where a summary has "it".
  const std::string& summary = finding.summary();
  if (verdict.message().find(summary.substr(summary.starts_with("it ") ? 2 : 0)) ==
      std::string::npos) {
    add("Detail:", summary);
  }
  add("Event:", finding.latest_event());
  add("Advice:", finding.advice());
  for (const std::string& detail : finding.missing()) add("Missing:", detail);
  if (output == Output::Shown) {
    add("Probe:", finding.probe_output());
    add("Message:", finding.termination_message());
  } else if (!finding.probe_output().empty() || !finding.termination_message().empty()) {
    add("Output:",
        fmt::format("left out, as it may hold secrets; see `kubectl -n {} describe pod {}`",
                    verdict.key().ns, finding.pods().at(0)));
  }
  if (finding.log().empty() || output == Output::Hidden) {
    if (!finding.log_command().empty()) add("Log:", fmt::format("see `{}`", finding.log_command()));
    return text;
  }
  add("Log:", "the last lines of " + finding.pods().at(0));
  for (const std::string& line : finding.log()) text += fmt::format("    | {}\n", printable(line));
  return text;
}

std::string verdict_text(const Verdict& verdict, const std::vector<Finding>& findings,
                         Output output) {
  const Phase phase = verdict.phase();
  std::string text = fmt::format(
      "{}: {} ({}{}){}{}\n", printable(title(verdict)), to_string(phase),
      to_string(verdict.reason()),
      phase == Phase::TimedOut ? fmt::format(", cause {}", to_string(verdict.cause())) : "",
      phase == Phase::Complete ? ": " : "\n  ", printable(verdict.message()));
  if (findings.empty() && !verdict.event().empty()) {
    text += fmt::format("  Event: {}\n", printable(verdict.event()));
  }
  for (std::size_t i = 0; i < std::min(findings.size(), kFindingsShown); ++i) {
    text += "\n" + finding_text(findings[i], verdict, output);
  }
  if (findings.size() > kFindingsShown) {
    text += fmt::format("\n  -o json lists {} more\n", findings.size() - kFindingsShown);
  }
  return text;
}

// What follows from something else comes after it.
int place_in_report(const Verdict& verdict) {
  if (verdict.phase() == Phase::Complete) return 5;
  if (!is_stuck(verdict)) return 4;
  if (!verdict.because().empty()) return 3;
  const rollout::Cause cause = verdict.cause();
  if (cause == rollout::Cause::CrashLooping) return 1;
  return cause == rollout::Cause::NotReady || cause == rollout::Cause::Unschedulable ? 2 : 0;
}

std::string summary_of(const Verdicts& verdicts) {
  std::map<Phase, int> counts;
  bool all_workloads = true;
  for (const Verdict& verdict : verdicts) {
    ++counts[verdict.phase()];
    all_workloads =
        all_workloads && std::ranges::count(rollout::workload_kinds(), verdict.kind()) > 0;
  }
  Lines parts;
  for (const auto& [phase, count] : counts)
    parts.push_back(fmt::format("{} {}", count, to_string(phase)));
  return fmt::format("{} {}: {}\n", verdicts.size(), all_workloads ? "workloads" : "objects",
                     detail::join(parts, ", "));
}

// Plain "Service" would send the reader to the wrong object if Knative's is meant.
std::string kind_in_title(const Kind& kind) {
  const bool ambiguous =
      rollout::is_custom_resource(kind) && rollout::built_in_kind_named(kind.name());
  return ambiguous ? fmt::format("{}.{}", kind.name(), kind.group()) : kind.name();
}

}  // namespace

// Two projects may give their kinds one name, as Knative's Service shows.
Identity identity(const Kind& kind, const Key& key) {
  return {key.ns,
          rollout::is_custom_resource(kind) ? fmt::format("{}.{}", kind.name(), kind.group())
                                            : kind.name(),
          key.name};
}

Identity identity(const Verdict& verdict) {
  return identity(verdict.kind(), verdict.key());
}

std::vector<Finding> findings_of(const Verdict& verdict, const Diagnoses& diagnoses) {
  const auto found = diagnoses.find(identity(verdict));
  return found != diagnoses.end() ? found->second : rollout::findings(verdict);
}

std::vector<const Verdict*> in_order_of_cause(const Verdicts& verdicts) {
  std::vector<const Verdict*> ordered;
  for (const Verdict& verdict : verdicts) ordered.push_back(&verdict);
  std::ranges::sort(ordered, {},
                    [](const Verdict* one) { return std::pair(place_in_report(*one), one); });
  return ordered;
}

std::string short_title(const Verdict& verdict) {
  return kind_in_title(verdict.kind()) + "/" + verdict.key().name;
}

bool is_success(const Verdict& verdict, bool strict) {
  return verdict.phase() == Phase::Complete || (!strict && stopped_on_purpose(verdict));
}

bool is_stuck(const Verdict& verdict) {
  return verdict.phase() == Phase::Failed || verdict.phase() == Phase::TimedOut;
}

std::string title(const Verdict& verdict) {
  return kind_in_title(verdict.kind()) + " " + verdict.key().text();
}

std::string as_text(const Verdicts& verdicts, const Diagnoses& diagnoses, Output output) {
  const auto complete =
      static_cast<std::size_t>(std::ranges::count(verdicts, Phase::Complete, &Verdict::phase));
  const bool folds = complete > (complete == verdicts.size() ? kMostUnfolded : 1);
  std::string text;
  Lines folded;
  bool in_block = false;
  for (const Verdict* verdict : in_order_of_cause(verdicts)) {
    if (std::exchange(in_block, false)) text += '\n';
    if (folds && verdict->phase() == Phase::Complete) {
      folded.push_back(short_title(*verdict));
      continue;
    }
    const std::vector<Finding> findings = findings_of(*verdict, diagnoses);
    text += verdict_text(*verdict, findings, output);
    in_block = !findings.empty();
  }
  if (folds)
    text += fmt::format("complete: {}\n", printable(detail::list_first(kCulpritsShown, folded)));
  return verdicts.size() < 2 ? text : text + "\n" + summary_of(verdicts);
}

ExitCode exit_code(const Verdicts& verdicts, bool all_matched) {
  if (std::ranges::count(verdicts, Phase::Failed, &Verdict::phase) > 0) return kFailed;
  if (std::ranges::count(verdicts, Phase::TimedOut, &Verdict::phase) > 0) return kTimedOut;
  const bool unfinished =
      std::ranges::any_of(verdicts, [](const Verdict& one) { return !is_success(one, false); });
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
