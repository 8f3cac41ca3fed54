#include "status/signals.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <limits>

#include "rootward/base/strings.hpp"
#include "rootward/base/text.hpp"
#include "rootward/base/time.hpp"
#include "status/vocabulary.hpp"

namespace rootward::rollout::detail {
namespace {

constexpr std::size_t kMostSignals = 256;
constexpr std::size_t kMostNameBytes = 80;

StatusCondition status_condition_from(const Json& json, const Object& object) {
  const Wording status(json["status"].is_bool() ? json["status"].dump()
                                                : quoted_text(json["status"]));
  const Wording severity(quoted_text(json["severity"]));
  StatusCondition one{.type = quoted_text(json["type"], kMostNameBytes),
                      .reason = quoted_text(json["reason"], kMostNameBytes),
                      .message = quoted_text(json["message"], 400),
                      .changed = stamp_in(json["lastTransitionTime"]),
                      .severe = severity.is("error"),
                      .minor = severity.is("warning info"),
                      .stale = is_behind(json, object)};
  one.current = !one.stale && generation_seen_by(json);
  if (status.is("true false")) one.holds = status.is("true");
  return one;
}

// A route or a policy has conditions for each thing that it attaches to.
void add_nested_conditions(StatusSignals& signals, const Object& object) {
  for (const auto& member : object["status"].members()) {
    if (signals.conditions.empty() && Wording(member.key).ends_with("status")) {
      signals.conditions = conditions_in(member.value["conditions"], object);
    }
    for (const Json& item : member.value.items()) {
      for (StatusCondition& one : conditions_in(item["conditions"], object)) {
        if (signals.conditions.size() == kMostSignals) return;
        one.nested = true;
        signals.conditions.push_back(std::move(one));
      }
    }
  }
}

// An object may be ready as a whole while it has turned down one of its parts, such as a listener.
void add_rejected_parts(StatusSignals& signals, const Object& object) {
  for (const auto& member : object["status"].members()) {
    for (const Json& item : member.value.items()) {
      for (StatusCondition& one : conditions_in(item["conditions"], object)) {
        if (signals.conditions.size() >= kMostSignals) return;
        if (!one.is_false() || one.stale ||
            !Wording(one.name()).has("accepted resolved programmed"))
          continue;
        if (const std::string name = quoted_text(item["name"], kMostNameBytes); !name.empty())
          one.message = "for " + name + (one.message.empty() ? "" : ", " + one.message);
        one.nested = true;
        signals.conditions.push_back(std::move(one));
      }
    }
  }
}

// Each controller answers only for its own parents, so none reports one that does not exist.
std::string unanswered_reference(const Object& object) {
  for (const auto& [key, references] : object["spec"].members()) {
    if (!key.ends_with("Refs")) continue;
    const std::string noun = key.substr(0, key.size() - 4);
    const Json& answers = object["status"][noun + "s"];
    if (!answers[0][noun + "Ref"].is_object() || references.size() > kMostSignals) continue;
    for (const Json& reference : references.items()) {
      const auto answers_it = [&, field = noun + "Ref"](const Json& answer) {
        return answer[field]["name"] == reference["name"];
      };
      if (std::ranges::any_of(answers.items(), answers_it)) continue;
      return fmt::format("no controller has reported on its {} {}; check that this exists",
                         truncated(noun, kMostNameBytes),
                         quoted_text(reference["name"], kMostNameBytes));
    }
  }
  return {};
}

void add_state(StatusSignals& signals, const std::string& key, const Json& value) {
  constexpr std::string_view kNames = "phase state status health";
  const Wording name(key);
  const bool is_outcome = value.is_object() && name.ends_with("result operation");
  if (!(name.ends_with(kNames) || is_outcome) ||
      name.starts_with("desired target previous requested"))
    return;
  const bool primary = name.is(kNames) || (name.size() == 2 && name.starts_with("current overall"));
  const std::string path = truncated(key, kMostNameBytes);
  if (std::string text = quoted_text(value, kMostNameBytes); !text.empty()) {
    signals.states.push_back({path, std::move(text), primary});
  }
  for (const char* inner : {"phase", "state", "status", "health"}) {
    if (std::string text = quoted_text(value[inner], kMostNameBytes); !text.empty()) {
      signals.states.push_back({path + "." + inner, std::move(text), primary});
    }
  }
}

// A controller may be Ready while the steps or targets that it lists are not.
void add_parts(StatusSignals& signals, const Json& value, const std::string& path, int depth) {
  if (depth == 0 || signals.parts.size() >= kMostSignals) return;
  for (const Json& item : value.items()) add_parts(signals, item, path + "[*]", depth - 1);
  for (const auto& [key, inner] : value.members()) {
    if ((key == "phase" || key == "health") && inner.is_string() && !path.empty()) {
      signals.parts.push_back({path.substr(1) + "." + key, quoted_text(inner, kMostNameBytes)});
    } else if (!inner.empty() && !Wording(key).has("history previous last conditions")) {
      add_parts(signals, inner, path + "." + truncated(key, 32), depth - 1);
    }
  }
}

std::string error_text_in(const Json& status) {
  for (const char* key : {"failureMessage", "failureReason", "errorMessage", "errorMsg", "errMsg",
                          "error", "errors"}) {
    const Json& value = status[key].is_array() ? status[key][0] : status[key];
    std::string text = quoted_text(value.is_object() ? value["message"] : value);
    if (!text.empty() && !Wording(text).is("none nil null false")) return text;
  }
  return {};
}

std::optional<int> first_count(const Json& holder, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (holder[key].is_int()) return count_in(holder[key]);
  }
  return {};
}

// "2/3", as kubectl prints it.
void add_ratio(StatusCounters& counters, std::string_view text) {
  const auto sides = rootward::detail::split(text, '/');
  if (sides.size() != 2 || !counters.shortfall.empty()) return;
  const auto ready = rootward::detail::parse_number<int>(sides[0]);
  const auto wanted = rootward::detail::parse_number<int>(sides[1]);
  if (!ready || !wanted || *ready >= *wanted) return;
  counters.shortfall = fmt::format("{} of {} are ready", *ready, *wanted);
  counters.full = false;
}

StatusCounters counters_in(const Object& object) {
  const Json& status = object["status"];
  const auto total = first_count(status, {"replicas"});
  auto desired = first_count(object["spec"], {"replicas", "instances"});
  if (!desired) desired = first_count(status, {"desiredReplicas", "desiredNumberScheduled"});
  const bool none_wanted = desired == 0 && total == 0;
  if (!desired) desired = total;
  const auto updated = first_count(status, {"updatedReplicas", "updatedNumberScheduled"});
  const auto available = first_count(status, {"availableReplicas", "numberAvailable"});
  auto ready =
      first_count(status, {"readyReplicas", "numberReady", "availableReplicas", "readyInstances"});
  // Go leaves a zero out.
  if (!ready && (none_wanted || count_in(status["unavailableReplicas"]) > 0 ||
                 status["fullyLabeledReplicas"].is_int())) {
    ready = 0;
  }
  if (!desired || !ready) return {};
  StatusCounters counters{.replicas = {*desired, updated.value_or(total.value_or(*ready)), *ready,
                                       available.value_or(*ready)}};
  if (*ready < *desired) {
    counters.shortfall = fmt::format("{} of {} replicas are ready", *ready, *desired);
  } else if (updated && *updated < std::max(*desired, total.value_or(0))) {
    counters.shortfall = fmt::format("{} of {} replicas are updated", *updated,
                                     std::max(*desired, total.value_or(0)));
    const int kept = count_in(object["spec"]["updateStrategy"]["rollingUpdate"]["partition"]);
    counters.held = kept > 0 && *updated >= *desired - kept;
  }
  counters.full = counters.shortfall.empty() && (*desired > 0 || none_wanted);
  return counters;
}

}  // namespace

std::string_view StatusCondition::name() const {
  return std::string_view(type).substr(type.find_last_of("/.") + 1);
}

std::string StatusCondition::detail() const {
  return (reason.empty() || reason == type ? "" : " (" + reason + ")") +
         (message.empty() || message == reason ? "" : ": " + message);
}

Stamp StatusSignals::latest_change() const {
  Stamp latest;
  for (const StatusCondition& one : conditions) latest = std::max(latest, one.changed);
  return latest;
}

std::vector<StatusCondition> conditions_in(const Json& list, const Object& object) {
  std::vector<StatusCondition> all;
  // Some controllers append for ever, so the end matters most.
  for (std::size_t i = list.size() - std::min(list.size(), kMostSignals); i < list.size(); ++i) {
    StatusCondition one = status_condition_from(list[i], object);
    if (one.type.empty()) continue;
    const auto known = std::ranges::find(all, one.type, &StatusCondition::type);
    if (known == all.end()) {
      all.push_back(std::move(one));
    } else if (known->changed <= one.changed) {
      *known = std::move(one);
    }
  }
  return all;
}

StatusCondition condition_named(const Object& object, std::string_view type) {
  return status_condition_from(object.condition(type), object);
}

StatusSignals signals_in(const Object& object) {
  const Json& status = object["status"];
  StatusSignals signals{.conditions = conditions_in(status["conditions"], object),
                        .unanswered = unanswered_reference(object),
                        .error = error_text_in(status),
                        .message = quoted_text(status["message"]),
                        .counters = counters_in(object)};
  if (signals.message.empty()) signals.message = quoted_text(status["reason"]);
  if (signals.conditions.empty()) {
    add_nested_conditions(signals, object);
  } else {
    add_rejected_parts(signals, object);
  }
  if (status.is_string()) signals.states.push_back({"", quoted_text(status, kMostNameBytes), true});
  for (const auto& [key, value] : status.members()) {
    if (Wording(key).has("ready")) add_ratio(signals.counters, quoted_text(value, 24));
    if (signals.states.size() < kMostSignals) add_state(signals, key, value);
  }
  add_parts(signals, status, "", 6);
  // The primary ones go first, in order. clang warns inside libstdc++ 12's std::stable_partition.
  for (auto end = signals.states.begin(), at = end; at != signals.states.end(); ++at) {
    if (at->primary) std::rotate(end++, at, at + 1);
  }
  for (const char* key : {"ready", "isReady", "readyToUse", "healthy"}) {
    if (status[key].is_bool()) {
      signals.ready_flag = signals.ready_flag.value_or(true) && status[key].as_bool();
    }
  }
  return signals;
}

std::optional<Reading> read_load_balancer(const Object& object) {
  const Json& entry = object["status"]["loadBalancer"]["ingress"][0];
  if (!entry.is_object()) return {};
  const std::string address = quoted_text(entry[entry["ip"].is_string() ? "ip" : "hostname"]);
  return Reading{Reason::Ready, address.empty() ? "its controller has taken it up"
                                                : "it has the address " + address};
}

std::optional<std::int64_t> generation_seen_by(const Json& holder) {
  const Json& seen = holder["observedGeneration"];
  if (seen.is_int()) return seen.as_int();
  return rootward::detail::parse_number<std::int64_t>(seen.string_or(""));
}

bool is_behind(const Json& holder, const Object& object) {
  const auto seen = generation_seen_by(holder);
  return seen && object.generation() > 0 && *seen < object.generation();
}

Reading not_observed_yet(const Object& object) {
  return {
      .reason = Reason::NotObserved,
      .message = fmt::format("its controller has yet to act on generation {}", object.generation()),
      .advice = "Check that its controller is running, and read its log"};
}

std::string quoted_text(const Json& value, std::size_t most_bytes) {
  if (!value.is_string()) return {};
  std::string_view whole = rootward::detail::trimmed(value.as_string());
  while (whole.ends_with('.')) whole.remove_suffix(1);
  std::string text = truncated(whole, most_bytes);
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  return text;
}

Stamp stamp_in(const Json& value) {
  const auto time = value.is_string() ? parse_time(value.as_string()) : std::nullopt;
  return time ? Stamp(*time) : Stamp();
}

int count_in(const Json& value) {
  return static_cast<int>(
      std::clamp<std::int64_t>(value.int_or(0), 0, std::numeric_limits<int>::max()));
}

}  // namespace rootward::rollout::detail
