#include "status/output/for_programs.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/base/strings.hpp"
#include "rootward/kube/json.hpp"
#include "rootward/kube/text.hpp"
#include "status/output/terminal.hpp"

namespace rootward::cli {
namespace {

using rollout::Finding;
using rollout::Verdict;

// GitHub shows no more than ten of a step's errors.
constexpr std::size_t kMostAnnotations = 10;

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

Json verdict_json(const Verdict& verdict, const Diagnoses& diagnoses, Output output) {
  Json diagnosis = Json::array();
  for (const Finding& finding : findings_of(verdict, diagnoses))
    diagnosis.push_back(finding_json(finding, output));
  const rollout::Replicas& replicas = verdict.replicas();
  return {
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
  };
}

using Escapes = std::initializer_list<std::pair<std::string_view, std::string_view>>;

std::string escaped(std::string_view text, Escapes escapes) {
  std::string result;
  while (!text.empty()) {
    const auto* found =
        std::ranges::find_if(escapes, [&](const auto& one) { return text.starts_with(one.first); });
    const bool plain = found == escapes.end();
    result += plain ? text.substr(0, 1) : found->second;
    text.remove_prefix(plain ? 1 : found->first.size());
  }
  return result;
}

// `text` is printable, but for line ends. XML forbids two more characters.
std::string xml(std::string_view text) {
  return escaped(text, {{"&", "&amp;"},
                        {"<", "&lt;"},
                        {">", "&gt;"},
                        {"\"", "&quot;"},
                        {"\xef\xbf\xbe", "\\ufffe"},
                        {"\xef\xbf\xbf", "\\uffff"}});
}

std::string test_case(std::string_view group, std::string_view name, std::string_view inside) {
  return fmt::format("    <testcase classname=\"{}\" name=\"{}\"{}\n", xml(printable(group)),
                     xml(printable(name)),
                     inside.empty() ? "/>" : fmt::format(">\n      {}\n    </testcase>", inside));
}

std::string failure_element(std::string_view type, std::string_view message,
                            std::string_view detail) {
  return fmt::format(R"(<failure type="{}" message="{}">{}</failure>)", type,
                     xml(printable(message)), xml(detail));
}

std::string annotation(std::string_view level, std::string_view title, std::string_view text) {
  return fmt::format(
      "::{} title={}::{}\n", level,
      escaped(without_ci_commands(printable(title)), {{"%", "%25"}, {":", "%3A"}, {",", "%2C"}}),
      escaped(without_ci_commands(std::string(detail::trimmed(text))),
              {{"%", "%25"}, {"\n", "%0A"}}));
}

}  // namespace

std::string as_json(const Verdicts& verdicts, const Diagnoses& diagnoses, Output output) {
  Json items = Json::array();
  for (const Verdict& verdict : verdicts) items.push_back(verdict_json(verdict, diagnoses, output));
  return Json().set("items", std::move(items)).dump(2) + "\n";
}

std::string JsonLines::update(const Verdicts& verdicts, const Diagnoses& diagnoses) {
  std::string text;
  for (const Verdict& verdict : verdicts) {
    Json line = verdict_json(verdict, diagnoses, output_);
    std::string plain = line.dump();
    std::string& last = last_[identity(verdict)];
    if (last == plain) continue;
    last = std::move(plain);
    text += line.set("time", format_time(std::chrono::system_clock::now())).dump() + "\n";
  }
  return text;
}

std::string as_junit(const Verdicts& verdicts, const Diagnoses& diagnoses, Output output,
                     const Conclusion& conclusion) {
  std::string cases;
  std::size_t failures = conclusion.complaints.size();
  // CI systems show only one of the cases that share a name.
  std::map<std::string, int> uses;
  for (const Verdict& verdict : verdicts) ++uses[title(verdict)];
  for (const Verdict& verdict : verdicts) {
    const std::string name = uses[title(verdict)] == 1
                                 ? short_title(verdict)
                                 : std::get<1>(identity(verdict)) + "/" + verdict.key().name;
    const bool passes = is_success(verdict, conclusion.strict);
    failures += passes ? 0 : 1;
    cases += test_case(verdict.key().ns.empty() ? "cluster" : verdict.key().ns, name,
                       passes ? ""
                              : failure_element(to_string(verdict.reason()), verdict.message(),
                                                as_text({verdict}, diagnoses, output)));
  }
  for (const std::string& complaint : conclusion.complaints) {
    cases += test_case("rootward", complaint, failure_element("NotFinished", complaint, ""));
  }
  const std::string counts = fmt::format(R"(tests="{}" failures="{}" errors="0" time="{:.3f}")",
                                         verdicts.size() + conclusion.complaints.size(), failures,
                                         std::chrono::duration<double>(conclusion.elapsed).count());
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="rootward" {0}>
  <testsuite name="rootward status" {0}>
{1}  </testsuite>
</testsuites>
)",
                     counts, cases);
}

std::string as_github_annotations(const Verdicts& verdicts, const Diagnoses& diagnoses,
                                  const Conclusion& conclusion) {
  std::string text;
  std::size_t count = 0;
  for (const Verdict* verdict : in_order_of_cause(verdicts)) {
    if (verdict->phase() == rollout::Phase::Complete || count++ >= kMostAnnotations) continue;
    // Annotations show on a pull request, so they hold nothing that a program printed.
    text += annotation(is_stuck(*verdict) ? "error" : "warning",
                       fmt::format("{} is {}", title(*verdict), to_string(verdict->phase())),
                       as_text({*verdict}, diagnoses, Output::Hidden));
  }
  for (const std::string& complaint : conclusion.complaints)
    text += annotation("error", "rootward", printable(complaint));
  return text;
}

}  // namespace rootward::cli
