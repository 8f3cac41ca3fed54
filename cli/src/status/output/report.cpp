#include "status/output/report.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/base/wording.hpp"
#include "rootward/kube/json.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::cli {
namespace {

using rollout::Finding;
using rollout::Phase;
using rollout::Reason;
using rollout::Verdict;

constexpr std::size_t kCulpritsShown = 10;
constexpr std::size_t kFindingsShown = 10;

// The workload is doing as it was told, and only a person can take it further.
bool stopped_on_purpose(const Verdict& verdict) {
  return verdict.reason() == Reason::OnDelete || verdict.reason() == Reason::PartitionReached;
}

std::vector<Finding> findings_of(const Verdict& verdict, const Diagnoses& diagnoses) {
  const auto found = diagnoses.find(identity(verdict));
  return found != diagnoses.end() ? found->second : rollout::findings(verdict);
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
  if (finding.log().empty() && !finding.log_command().empty()) {
    add("Log:", fmt::format("see `{}`", finding.log_command()));
  }
  if (!finding.log().empty()) add("Log:", "the last lines of " + finding.pods().at(0));
  for (const std::string& line : finding.log()) text += fmt::format("    | {}\n", printable(line));
  return text;
}

Json strings(const std::vector<std::string>& texts) {
  Json array = Json::array();
  for (const std::string& text : texts) array.push_back(text);
  return array;
}

Json finding_json(const Finding& finding, Output output) {
  const bool shown = output == Output::Shown;
  return {{"pods", strings(finding.pods())},
          {"container", finding.container()},
          {"initContainer", finding.init_container()},
          {"state", finding.state()},
          {"exitCode", finding.exit_code() ? Json(*finding.exit_code()) : Json(nullptr)},
          {"summary", finding.summary()},
          {"latestEvent", finding.latest_event()},
          {"advice", finding.advice()},
          {"probeOutput", shown ? finding.probe_output() : ""},
          {"terminationMessage", shown ? finding.termination_message() : ""},
          {"logCommand", finding.log_command()},
          {"log", strings(finding.log())},
          {"missing", strings(finding.missing())}};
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

}  // namespace

Identity identity(const Verdict& verdict) {
  return {verdict.key().ns, verdict.kind().name(), verdict.key().name};
}

bool is_stuck(const Verdict& verdict) {
  return verdict.phase() == Phase::Failed || verdict.phase() == Phase::TimedOut;
}

std::string title(const Verdict& verdict) {
  return verdict.kind().name() + " " + verdict.key().text();
}

std::string as_text(const Verdicts& verdicts, const Diagnoses& diagnoses, Output output) {
  std::string text;
  std::map<Phase, int> counts;
  for (const Verdict& verdict : verdicts) {
    const std::vector<Finding> findings = findings_of(verdict, diagnoses);
    text += verdict_text(verdict, findings, output);
    if (!findings.empty() && &verdict != &verdicts.back()) text += '\n';
    ++counts[verdict.phase()];
  }
  if (verdicts.size() < 2) return text;
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [phase, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, to_string(phase)));
  }
  return fmt::format("{}\n{} workloads: {}\n", text, verdicts.size(), detail::join(parts, ", "));
}

std::string as_json(const Verdicts& verdicts, const Diagnoses& diagnoses, Output output) {
  Json items = Json::array();
  for (const Verdict& verdict : verdicts) {
    Json diagnosis = Json::array();
    for (const Finding& finding : findings_of(verdict, diagnoses))
      diagnosis.push_back(finding_json(finding, output));
    const rollout::Replicas& replicas = verdict.replicas();
    items.push_back({
        {"apiVersion", verdict.kind().api_version()},
        {"kind", verdict.kind().name()},
        {"namespace", verdict.key().ns},
        {"name", verdict.key().name},
        {"revision", verdict.revision()},
        {"phase", to_string(verdict.phase())},
        {"reason", to_string(verdict.reason())},
        {"cause", to_string(verdict.cause())},
        {"message", verdict.message()},
        {"event", verdict.event()},
        {"culprits", strings(verdict.culprits())},
        {"replicas",
         {{"desired", replicas.desired},
          {"updated", replicas.updated},
          {"ready", replicas.ready},
          {"available", replicas.available},
          {"old", replicas.old}}},
        {"diagnosis", std::move(diagnosis)},
    });
  }
  return Json().set("items", std::move(items)).dump(2) + "\n";
}

ExitCode exit_code(const Verdicts& verdicts, bool all_matched) {
  if (std::ranges::count(verdicts, Phase::Failed, &Verdict::phase) > 0) return kFailed;
  if (std::ranges::count(verdicts, Phase::TimedOut, &Verdict::phase) > 0) return kTimedOut;
  const bool unfinished = std::ranges::any_of(verdicts, [](const Verdict& one) {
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
