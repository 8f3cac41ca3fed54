// What is cached of Events: for each subject, the latest word on each topic. One thread at a time,
// or several that only read.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "rootward/rollout/detail/trouble.hpp"

namespace rootward::rollout::detail {

// causes/events.cpp says which Events belong to each.
enum class Topic : std::uint8_t {
  // Before the Pod has a node.
  Scheduling,
  Autoscaler,
  // Before a container starts.
  Attach,
  Mount,
  MountTimeout,
  Sandbox,
  // While one cannot start.
  Pulling,
  PullSecret,
  PullError,
  PullBackOff,
  StartError,
  // Once it has run.
  Readiness,
  Liveness,
  ProbeKill,
  Hook,
  CrashBackOff,
  // At any time.
  OtherWarning,
  CreateRefused,
  // Several of these are kept, since their number matters.
  Rejected,
  Recreated,
  // Not kept.
  Routine,
};

struct Note {
  Uid uid{};  // the Event's; for a rejection, the Pod's
  Topic topic = Topic::Routine;
  Sign sign = Sign::None;
  std::uint8_t rank = 0;  // a higher one tells more
  int count = 1;
  Stamp first{};
  Stamp last{};
  std::string about{};  // the container; for a rejection, the Pod
  std::string reason{};
  std::string message{};
  std::string output{};  // of a probe or hook, so it may hold secrets

  std::string text() const { return reason + ": " + message; }
  bool operator==(const Note&) const = default;
};

// A reference reaches only its own namespace, so no one can speak of an object from outside it.
std::size_t hash_namespace(std::string_view ns);

class Notes {
 public:
  // False if it says nothing new.
  bool put(const Uid& subject, std::size_t ns, Note note);
  std::span<const Note> about(const Uid& subject, std::string_view ns) const;
  void erase_if(const std::function<bool(const Uid& subject, const Note&)>& test);
  std::size_t size() const { return size_; }

  // A StatefulSet or DaemonSet deletes a failed Pod at once, so only the Pod's name then leads from
  // its Events to its owner. They are filed under this.
  static Uid by_name(std::string_view owner) { return Uid::of(owner); }

 private:
  struct Subject {
    Uid uid;
    std::vector<Note> notes;
  };

  std::unordered_map<Uid, Subject, UidHash> subjects_;
  std::size_t size_ = 0;
};

}  // namespace rootward::rollout::detail
