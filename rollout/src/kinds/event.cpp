#include "kinds/event.hpp"

#include "causes/classify_event.hpp"
#include "index/event_cache.hpp"
#include "kinds/decode/metadata.hpp"
#include "kinds/registry.hpp"

namespace rootward::rollout::detail {
namespace {

struct EventRecord {
  std::string name;
  std::string ns;
  std::string uid;
  std::string subject_kind;
  std::string subject_uid;
  std::string subject_name;
  std::string field_path;
  std::string type;
  std::string reason;
  std::string message;
  std::int64_t count = 0;
  std::int64_t repeats = 0;
  Time created;
  Time first;
  Time last;
  Time happened;
  Time repeated;
};

constexpr std::array kOwnMetadata{
    text<&EventRecord::name>("name", 1), text<&EventRecord::ns>("namespace", 3),
    text<&EventRecord::uid>("uid", 5), timestamp<&EventRecord::created>("creationTimestamp", 8)};
constexpr std::array kSubject{
    text<&EventRecord::subject_kind>("kind", 1), text<&EventRecord::subject_name>("name", 3),
    text<&EventRecord::subject_uid>("uid", 4), text<&EventRecord::field_path>("fieldPath", 7)};
constexpr std::array kSeries{integer<&EventRecord::repeats>("count", 1),
                             timestamp<&EventRecord::repeated>("lastObservedTime", 2)};
constexpr std::array kEvent{
    group("metadata", 1, kOwnMetadata),
    group("involvedObject", 2, kSubject),
    text<&EventRecord::reason>("reason", 3),
    text<&EventRecord::message>("message", 4),
    timestamp<&EventRecord::first>("firstTimestamp", 6),
    timestamp<&EventRecord::last>("lastTimestamp", 7),
    integer<&EventRecord::count>("count", 8),
    text<&EventRecord::type>("type", 9),
    timestamp<&EventRecord::happened>("eventTime", 10),
    group("series", 11, kSeries),
    // As events.k8s.io spells them, which only files hold.
    group("regarding", 0, kSubject),
    text<&EventRecord::message>("note", 0),
    timestamp<&EventRecord::first>("deprecatedFirstTimestamp", 0),
    timestamp<&EventRecord::last>("deprecatedLastTimestamp", 0),
    integer<&EventRecord::count>("deprecatedCount", 0),
};

// From "spec.containers{NAME}".
std::string container_in(std::string_view path) {
  const std::size_t open = path.find('{');
  if (open == std::string_view::npos || !path.ends_with('}')) return {};
  return truncated(path.substr(open + 1, path.size() - open - 2), 64);
}

}  // namespace

DecodedEvent read_event(const Item& item) {
  EventRecord record;
  decode(item, kEvent, record);
  Time latest = std::max({record.first, record.last, record.happened, record.repeated});
  if (latest == Time()) latest = record.created;
  const bool warning = record.type == "Warning";

  CachedEvent cached = classify_event(warning, record.reason, record.message);
  cached.uid = Uid::of(record.uid.empty() ? record.name : record.uid);
  cached.count = counter(std::max({record.count, record.repeats, std::int64_t{1}}));
  cached.last = Stamp(latest);
  cached.first = Stamp(std::max(record.first, record.happened));
  if (!cached.first) cached.first = cached.last;
  cached.about = container_in(record.field_path);

  // Kubernetes' writers end a name with the instant in hexadecimal, which is finer than its times.
  const std::size_t instant = record.name.find_last_not_of("0123456789abcdef") + 1;
  return {.id = record.name.substr(instant, 16) +
                rootward::detail::hex(rootward::detail::stable_hash(record.uid)).substr(8),
          .ns = std::move(record.ns),
          .subject = Uid::of(record.subject_uid),
          .subject_kind = std::move(record.subject_kind),
          .subject_name = truncated(record.subject_name, 253),
          .warning = warning,
          .time = latest,
          .cached = std::move(cached)};
}

Projection DecodedEvent::projection(bool of_any_kind) const {
  Projection made{.type = &event_kind(), .owner = subject, .ns = ns};
  const bool of_pod = subject_kind == "Pod";
  const bool judged = of_any_kind || of_pod || find_kind({"apps/v1", subject_kind}) != nullptr;
  if (!subject || !judged || cached.topic == Topic::Routine) return made;
  CachedEvent& filed = made.value.emplace<CachedEvent>(cached);
  if (cached.topic == Topic::Rejected && of_pod) {
    made.owner =
        EventCache::by_name(std::string_view(subject_name).substr(0, subject_name.rfind('-')));
    filed.uid = subject;
    filed.about = subject_name;
  }
  return made;
}

const TrackedKind& event_kind() {
  static const TrackedKind kind{
      .kind = {"v1", "Event"},
      .resource = "events",
      .role = TrackedKind::Role::Event,
      .protobuf = true,
      .project = [](const TrackedKind&, const Item& item, const ReadOptions& options) {
        return read_event(item).projection(options.wanted != nullptr);
      }};
  return kind;
}

}  // namespace rootward::rollout::detail
