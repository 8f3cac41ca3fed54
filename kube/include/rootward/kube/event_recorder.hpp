// Writes Events (core/v1) from a bounded queue, on a thread of its own, so that recording never
// waits for the cluster. An Event is retried all through an outage, and for up to 45 min if the
// server rejects it. It needs `create` and `patch` on events. Thread-safe.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "rootward/kube/client.hpp"

namespace rootward {

enum class EventType { Normal, Warning };

struct Event {
  OwnerReference subject{};  // the involvedObject; `kubectl describe` finds its Events by uid
  std::string ns{};          // the subject's; ignored if its kind is cluster-scoped
  EventType type = EventType::Normal;
  std::string reason{};   // UpperCamelCase
  std::string message{};  // cut to 1024 bytes
  Labels annotations{};
  // With a name, an Event is written once, however many writers record it. Without, repeats are
  // counted on one Event, and a subject is limited to about 25 and then one in 5 min, for its
  // Normal Events and for each reason of its Warnings.
  std::string name{};
  bool essential = false;           // when the queue is full, others make room for it
  std::optional<Time> time{};       // empty: now
  std::optional<Time> sort_time{};  // its lastTimestamp, by which kubectl sorts; empty: `time`
  // Events about a cluster-scoped subject are kept in "default". If `message` quotes what belongs
  // in `ns`, this message is used there instead; an empty text leaves the Event out.
  std::optional<std::string> message_elsewhere{};
};

struct RecorderOptions {
  std::string component = "rootward";  // the "From" of `kubectl describe`
  std::size_t capacity = 1024;         // of the queue; essential Events may take 16 times as many
  // Asked before each try, which may be long after record(). While it is false, an Event with no
  // name is dropped. One with a name waits for a minute, or for 45 if it is essential.
  std::function<bool()> enabled{};
};

class EventRecorder {
 public:
  explicit EventRecorder(const Client& client, RecorderOptions options = {});
  EventRecorder(EventRecorder&&) noexcept;
  EventRecorder& operator=(EventRecorder&&) noexcept;
  ~EventRecorder();  // stops at once; flush() first to keep what is queued

  void record(Event event) const;
  // Waits until each Event is written, or has been rejected once more. False if that took too long.
  bool flush(Duration timeout) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rootward
