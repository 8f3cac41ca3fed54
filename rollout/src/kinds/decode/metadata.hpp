// The fields that all kinds share: metadata and conditions. A record lives for one decoding, and a
// table names its fields in JSON and numbers them in protobuf. Pure functions.
#pragma once

#include <algorithm>
#include <limits>

#include "causes/symptom_table.hpp"
#include "model/tracked_kind.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/field_table.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::rollout::detail {

using rootward::detail::child;
using rootward::detail::decode;
using rootward::detail::each;
using rootward::detail::flag;
using rootward::detail::group;
using rootward::detail::integer;
using rootward::detail::text;
using rootward::detail::text_map;
using rootward::detail::timestamp;

struct OwnerRecord {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;
  bool controller = false;
};

struct Metadata {
  std::string name;
  std::string ns;
  std::string uid;
  std::int64_t generation = 0;
  Time created;
  std::optional<Time> deletion;
  std::vector<OwnerRecord> owners;

  bool keeps_labels = false;
  Labels labels;
  bool skipped = false;
  std::uint64_t revision_label = 0;
  std::int64_t revision_number = 0;
  std::int64_t template_generation = 0;
  std::string default_container;
  std::optional<std::string> timeout;
  std::optional<std::string> health_check_timeout;
  std::optional<std::string> rollout_timeout;
  std::optional<std::string> stable_for;
  std::optional<std::string> crash_loop_grace;

  void label(std::string_view key, std::string_view value);
  void annotation(std::string_view key, std::string_view value);

  std::optional<OwnerReference> controller() const;
  Uid identity(const Kind& kind) const;
  // A projection that has no value yet, and its controller's kind if that is a built-in one.
  std::pair<Projection, const TrackedKind*> start_projection(const TrackedKind& type) const;
};

inline constexpr std::array kOwner{
    text<&OwnerRecord::kind>("kind", 1),
    text<&OwnerRecord::name>("name", 3),
    text<&OwnerRecord::uid>("uid", 4),
    text<&OwnerRecord::api_version>("apiVersion", 5),
    flag<&OwnerRecord::controller>("controller", 6),
};

inline constexpr std::array kMetadata{
    text<&Metadata::name>("name", 1),
    text<&Metadata::ns>("namespace", 3),
    text<&Metadata::uid>("uid", 5),
    integer<&Metadata::generation>("generation", 7),
    timestamp<&Metadata::created>("creationTimestamp", 8),
    timestamp<&Metadata::deletion>("deletionTimestamp", 9),
    text_map<&Metadata::label>("labels", 11),
    text_map<&Metadata::annotation>("annotations", 12),
    each<&Metadata::owners>("ownerReferences", 13, kOwner),
};

struct Condition {
  std::string type;
  std::string status;
  std::string reason;
  std::string message;
  Time changed;
  Time updated;
};

// Each kind numbers these differently. The message follows the reason.
constexpr auto condition_fields(std::uint32_t changed, std::uint32_t reason) {
  return std::array{
      text<&Condition::type>("type", 1),
      text<&Condition::status>("status", 2),
      timestamp<&Condition::changed>("lastTransitionTime", changed),
      text<&Condition::reason>("reason", reason),
      text<&Condition::message>("message", reason + 1),
  };
}

inline const Condition* find_condition(const std::vector<Condition>& all, std::string_view type) {
  const auto found =
      std::find_if(all.begin(), all.end(), [&](const Condition& one) { return one.type == type; });
  return found == all.end() ? nullptr : &*found;
}

inline int counter(std::int64_t number) {
  return static_cast<int>(std::clamp<std::int64_t>(number, 0, std::numeric_limits<int>::max()));
}

}  // namespace rootward::rollout::detail
