#include "guard/overrides.hpp"

#include <algorithm>

#include "rootward/admission/guard.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/raw_json.hpp"

namespace rootward::admission::detail {
namespace {

using rootward::detail::raw_member;
using rootward::detail::stable_hash;

constexpr std::size_t kMostGrants = 4096;
constexpr std::size_t kLongestManagedFields = std::size_t{128} << 10;  // they are read as a tree
// The API server's times are whole seconds, and by its own clock.
constexpr auto kClockSlack = std::chrono::seconds(2);

}  // namespace

std::string OverrideAnnotation::reason_in(std::string_view object) {
  const std::string_view annotations = raw_member(raw_member(object, "metadata"), "annotations");
  return std::string(
      rootward::detail::trimmed(rootward::detail::string_member(annotations, kGuardOverride)));
}

OverrideAnnotation OverrideAnnotation::in(std::string_view object) {
  OverrideAnnotation annotation{.reason = reason_in(object)};
  if (annotation.reason.empty()) return annotation;
  const std::string_view text = raw_member(raw_member(object, "metadata"), "managedFields");
  if (text.empty() || text.size() > kLongestManagedFields) return annotation;
  const std::string field = std::string("f:") + kGuardOverride;
  const Json writers = Json::parse(text);
  for (const Json& writer : writers.items()) {
    const Json& fields = writer["fieldsV1"];
    const Json& annotations = fields["f:metadata"]["f:annotations"];
    const std::optional<Time> time = parse_time(writer["time"].string_or(""));
    if (!annotations.contains(field) || !time ||
        (annotation.written && *annotation.written <= *time))
      continue;
    annotation.written = time;
    annotation.written_alone = fields.size() == 1 && fields["f:metadata"].size() == 1 &&
                               annotations.size() == (annotations.contains(".") ? 2U : 1U);
  }
  return annotation;
}

bool Overrides::is_unused(const Workload& stored, const OverrideAnnotation& annotation,
                          std::optional<Time> rolled, Time now) {
  if (annotation.reason.empty()) return false;
  const std::uint64_t reason = stable_hash(annotation.reason);
  const auto known = grants_.find(stored.uid);
  const bool seen =
      known != grants_.end() && known->second.reason == reason &&
      !(annotation.written_alone && annotation.written > known->second.given + kClockSlack);
  if (!seen) {
    if (!annotation.written) return false;
    const bool used = rolled && *rolled >= *annotation.written;
    remember(stored.uid, {reason, std::min(*annotation.written, now), stored.template_digest,
                          used ? std::optional<std::int64_t>(0) : std::nullopt});
  }
  const Grant& grant = grants_.at(stored.uid);
  return now < grant.given + lifetime_ && grant.template_digest == stored.template_digest &&
         !(grant.used_by && stored.generation >= *grant.used_by);
}

void Overrides::record_set(const Workload& stored, const std::string& reason,
                           std::uint64_t template_digest, Time now) {
  remember(stored.uid, {stable_hash(reason), now, template_digest});
}

void Overrides::record_used(const Workload& stored) {
  const auto known = grants_.find(stored.uid);
  if (known != grants_.end() && !known->second.used_by) {
    known->second.used_by = stored.generation + 1;
  }
}

void Overrides::remember(const rollout::detail::Uid& uid, const Grant& grant) {
  if (grants_.size() >= kMostGrants && !grants_.contains(uid)) {
    grants_.erase(
        std::ranges::min_element(grants_, {}, [](const auto& each) { return each.second.given; }));
  }
  grants_[uid] = grant;
}

}  // namespace rootward::admission::detail
