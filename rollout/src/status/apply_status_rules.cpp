// Users' tests, on top of what the rules for a kind have read.
#include <fmt/core.h>

#include "rootward/base/text.hpp"
#include "rootward/rollout/kinds.hpp"
#include "status/general_rules.hpp"
#include "status/status.hpp"

namespace rootward::rollout::detail {
namespace {

std::string test_in_words(const StatusTest& test) {
  return truncated(test.text(), 120);
}

// What the object itself says is the best account of why a test came out as it did.
std::string account_of(const Reading& general) {
  const bool tells = general.has_status && (general.reason == Reason::NotReady ||
                                            general.reason == Reason::ReportedFailure);
  return tells ? "; " + general.message : "";
}

Reading under_ready_when(Reading general, const Object& object, const StatusTest& test) {
  const bool passes = test.passes(object);
  if (passes && is_behind(object["status"], object)) return not_observed_yet(object);
  if (passes) return {Reason::Ready, "it passes " + test_in_words(test)};
  if (general.has_status &&
      (general.reason == Reason::ReportedFailure || general.reason == Reason::Suspended ||
       general.reason == Reason::NotObserved)) {
    return general;
  }
  const bool lacks_data = object.kind().same_as({"v1", "Secret"}) && !object.contains("data");
  return {
      .reason = Reason::NotReady,
      .message = fmt::format("it has yet to pass {}{}{}", test_in_words(test), account_of(general),
                             lacks_data ? "; an annotation's test sees only a Secret's "
                                          "metadata, so use --ready-when for its data"
                                        : ""),
      .advice = "Compare the test with what `kubectl get -o yaml` shows",
      .events_may_fail = general.events_may_fail};
}

}  // namespace

Reading apply_status_rules(Reading general, const Object& object,
                           std::span<const StatusRule> rules) {
  std::optional<StatusTest> ready_when;
  std::optional<StatusTest> failed_when;
  const Kind kind = object.kind();
  for (const StatusRule& rule : rules) {
    if (!spells(rule.kind, kind)) continue;
    if (rule.ready_when) ready_when = rule.ready_when;
    if (rule.failed_when) failed_when = rule.failed_when;
  }
  for (const auto& [name, test] : {std::pair("rootward.io/ready-when", &ready_when),
                                   std::pair("rootward.io/failed-when", &failed_when)}) {
    const Json& text = object["metadata"]["annotations"][name];
    if (*test || text.is_null()) continue;
    try {
      *test = StatusTest::parse(text.string_or(""));
    } catch (const Error& error) {
      return {.reason = Reason::NotUnderstood,
              .message = fmt::format("its annotation {} holds an {}", name, error.what()),
              .advice = "Correct the annotation, or override it with the flag of that name"};
    }
  }

  const Replicas replicas = general.replicas;
  if (failed_when && failed_when->passes(object)) {
    // The failure may be that of the generation which was just replaced.
    if (is_behind(object["status"], object) && general.reason == Reason::NotObserved)
      return general;
    return {.reason = Reason::ReportedFailure,
            .message = fmt::format("it has failed by the test {}{}", test_in_words(*failed_when),
                                   account_of(general)),
            .retried = false,
            .replicas = replicas};
  }
  if (failed_when) general.events_may_fail = false;
  if (failed_when && general.reason == Reason::ReportedFailure) {
    Reading rest = is_custom_resource(kind) ? read_all_but_failures(object) : Reading();
    general = rest.reason == Reason::Ready ? std::move(rest)
                                           : Reading{Reason::NotReady, std::move(general.message)};
  }
  if (ready_when) general = under_ready_when(std::move(general), object, *ready_when);
  general.replicas = replicas;
  return general;
}

}  // namespace rootward::rollout::detail
