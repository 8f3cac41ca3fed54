#include "seen_event.hpp"

#include "records.hpp"

namespace rootward::rollout::detail {
namespace {

struct Record {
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

constexpr std::array kOwnMetadata{text<&Record::name>("name", 1), text<&Record::uid>("uid", 5),
                                  timestamp<&Record::created>("creationTimestamp", 8)};
constexpr std::array kSubject{text<&Record::subject_name>("name", 3),
                              text<&Record::subject_uid>("uid", 4)};
constexpr std::array kSeries{timestamp<&Record::repeated>("lastObservedTime", 2)};
constexpr std::array kEvent{
    group("metadata", 1, kOwnMetadata),
    group("involvedObject", 2, kSubject),
    text<&Record::reason>("reason", 3),
    text<&Record::message>("message", 4),
    timestamp<&Record::last>("lastTimestamp", 7),
    text<&Record::type>("type", 9),
    timestamp<&Record::happened>("eventTime", 10),
    group("series", 11, kSeries),
};

}  // namespace

SeenEvent read_event(const Item& item) {
  Record record;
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
