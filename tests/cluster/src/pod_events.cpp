#include "pod_events.hpp"

#include <fmt/core.h>
#include "rootward/base/strings.hpp"
#include "steering.hpp"

namespace rootward::testing {

void PodEventWriter::write(const Client& client, const Object& pod, const PodEvent& event) {
  const auto id =
      detail::stable_hash(fmt::format("{}{}{}", pod.uid(), event.field_path, event.message));
  auto& [name, count] = written_[id];
  if (name.empty()) {  // as a kubelet names it, by the instant
    const auto instant = static_cast<std::uint64_t>(Time::clock::now().time_since_epoch().count());
    name = fmt::format("{}.{}", pod.name().substr(0, 200), detail::hex(instant));
  }
  const Key key{pod.ns(), name};
  const auto now = format_time(Time::clock::now());
  const Json subject{{"apiVersion", "v1"}, {"kind", "Pod"},    {"namespace", pod.ns()},
                     {"name", pod.name()}, {"uid", pod.uid()}, {"fieldPath", event.field_path}};
  try {
    if (++count > 1) {
      client.patch({"v1", "Event"}, key, {{"count", count}, {"lastTimestamp", now}});
      return;
    }
    client.create({{"apiVersion", "v1"},
                   {"kind", "Event"},
                   {"metadata", {{"namespace", key.ns}, {"name", key.name}}},
                   {"involvedObject", subject},
                   {"type", event.warning ? "Warning" : "Normal"},
                   {"reason", event.reason},
                   {"message", event.message},
                   {"source", {{"component", event.component}, {"host", pod["spec"]["nodeName"]}}},
                   {"reportingComponent", event.component},
                   {"firstTimestamp", shown(pod, Time::clock::now())},
                   {"lastTimestamp", now},
                   {"count", 1}});
  } catch (const Error&) {
    // Like a kubelet, lose it, as in a terminating namespace, and start afresh if it recurs.
    written_.erase(id);
  }
}

}  // namespace rootward::testing
