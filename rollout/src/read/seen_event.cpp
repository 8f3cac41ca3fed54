#include "read/seen_event.hpp"

#include "read/records.hpp"

namespace rootward::rollout::detail {
namespace {

struct EventRecord {
  std::string name;
  std::string uid;
  std::string subject_uid;
  std::string subject_name;
  std::string type;
  std::string reason;
  std::string message;
  Time created;
  Time last;
  Time happened;
  Time repeated;
};

constexpr std::array kOwnMetadata{text<&EventRecord::name>("name", 1),
                                  text<&EventRecord::uid>("uid", 5),
                                  timestamp<&EventRecord::created>("creationTimestamp", 8)};
constexpr std::array kSubject{text<&EventRecord::subject_name>("name", 3),
                              text<&EventRecord::subject_uid>("uid", 4)};
constexpr std::array kSeries{timestamp<&EventRecord::repeated>("lastObservedTime", 2)};
constexpr std::array kEvent{
    group("metadata", 1, kOwnMetadata),
    group("involvedObject", 2, kSubject),
    text<&EventRecord::reason>("reason", 3),
    text<&EventRecord::message>("message", 4),
    timestamp<&EventRecord::last>("lastTimestamp", 7),
    text<&EventRecord::type>("type", 9),
    timestamp<&EventRecord::happened>("eventTime", 10),
    group("series", 11, kSeries),
};

}  // namespace

SeenEvent read_event(const Item& item) {
  EventRecord record;
  decode(item, kEvent, record);
  const Time stated = std::max({record.last, record.happened, record.repeated});
  // Kubernetes' writers end a name with the instant in hexadecimal, which is finer than its times.
  const std::size_t instant = record.name.find_last_not_of("0123456789abcdef") + 1;
  return {record.name.substr(instant, 16) +
              rootward::detail::hex(rootward::detail::stable_hash(record.uid)).substr(8),
          Uid::of(record.subject_uid),
          std::move(record.subject_name),
          record.type == "Warning",
          truncated(record.reason, 128),
          kept(record.message),
          stated != Time() ? stated : record.created};
}

}  // namespace rootward::rollout::detail
