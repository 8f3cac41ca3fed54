// The parts of a status that can tell how its object is. A field of the wrong type is absent, and
// each text and list is bounded. Pure.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rootward/kube/object.hpp"
#include "rootward/rollout/detail/reading.hpp"

namespace rootward::rollout::detail {

struct StatusCondition {
  std::string type{};
  std::string reason{};
  std::string message{};
  std::optional<bool> holds{};  // empty for Unknown
  Stamp changed{};
  bool severe = false;   // its severity is Error
  bool minor = false;    // or Warning or Info
  bool stale = false;    // it is about an earlier generation
  bool current = false;  // it names this generation
  bool nested = false;

  bool is_true() const { return holds == true; }
  bool is_false() const { return holds == false; }
  std::string_view name() const;  // the type without its domain
  std::string detail() const;     // " (Reason): message", or as much of that as there is
};

struct StatusState {
  std::string path{};  // below the status: "phase"
  std::string value{};
  bool primary = false;  // of the object as a whole, and not of a part or a step
};

struct StatusCounters {
  Replicas replicas{};
  std::string shortfall{};  // in words; empty if there is none
  bool held = false;        // a partition keeps the rest from being updated
  bool full = false;        // they show that all are ready
};

struct StatusSignals {
  std::vector<StatusCondition> conditions{};
  std::vector<StatusState> states{};
  std::vector<StatusState> parts{};  // the phases of the entries in its lists
  std::optional<bool> ready_flag{};
  std::string unanswered{};  // a reference of the spec that the status does not list, in words
  std::string error{};
  std::string message{};
  StatusCounters counters{};

  Stamp latest_change() const;  // of any condition
};

StatusSignals signals_in(const Object& object);

// The latest of each type in that list.
std::vector<StatusCondition> conditions_in(const Json& list, const Object& object);
// With an empty type if there is none.
StatusCondition condition_named(const Object& object, std::string_view type);

// Ready, if status.loadBalancer has an entry.
std::optional<Reading> read_load_balancer(const Object& object);

// holder.observedGeneration, which some write as a string.
std::optional<std::int64_t> generation_seen_by(const Json& holder);
// Whether that is a number below the object's generation.
bool is_behind(const Json& holder, const Object& object);
Reading not_observed_yet(const Object& object);

// A string on one line, cut if long, with no full stop. Empty for any other type.
std::string quoted_text(const Json& value, std::size_t most_bytes = 240);
Stamp stamp_in(const Json& value);
int count_in(const Json& value);

}  // namespace rootward::rollout::detail
