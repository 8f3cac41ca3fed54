// One call of a reconciler: its object, and what Children and StatusWriter share. One thread at a
// time. Each write carries the resourceVersion that it builds on, so it cannot hit a new object of
// the same name, and the cache can tell it from others' changes. A conflict is read and retried.
#pragma once

#include "controller_cache.hpp"
#include "rootward/rollout/tracker.hpp"

namespace rootward::detail {

// An object that others write without pause would defeat every precondition, so after this many
// tries a write relies on the read just before it.
inline constexpr int kTriesWithVersion = 2;
inline constexpr int kMostWriteTries = 16;

// How a plan or a test differs from a running operator. Each function is optional.
struct PassHooks {
  bool planning = false;                      // no finalizer is edited, and no clean_up runs
  std::function<void(const Event&)> event{};  // no Event is written
  std::function<void(const Kind&, const Key&)> pruned{};
  std::function<void(const Object&)> wanted{};  // each child, whether or not it is then written
  std::function<rollout::Summary(rollout::SummaryOptions)> rollouts{};  // in place of a tracker
  std::vector<Trigger> triggers{};                                      // empty: Start
};

// What controllers use of their Operator while it leads.
struct Dependencies {
  Client client;  // its token fires when reconciling must end
  const EventRecorder* recorder = nullptr;
  const rollout::Tracker* tracker = nullptr;  // null unless rollouts are tracked
  std::string lease{};                        // that we hold; empty without an election
  const PassHooks* pass = nullptr;            // only in a SinglePass, which has no recorder

  bool planning() const { return pass != nullptr && pass->planning; }
};

class ReconcileCall {
 public:
  ReconcileCall(const Dependencies& deps, const ControllerCache& readers, const CacheReader& own,
                Object object);

  const Dependencies& deps() const { return deps_; }
  // For writes through a CacheReader, which caches the answer itself.
  const Client& client() const { return client_; }
  const ControllerCache& readers() const { return readers_; }
  const CacheReader& own() const { return own_; }
  const Object& object() const { return object_; }

  void set_causes(const Causes& causes) { causes_ = &causes; }  // which must outlive this
  std::vector<Trigger> triggers() const { return triggers_of(causes_ ? *causes_ : Causes()); }

  std::optional<Object> read_self() const;  // from the server; empty if gone or replaced
  void event(EventType type, std::string_view reason, std::string_view message) const;

  // These two update object().
  void record_selector(const std::string& annotation, const std::string& selector);
  bool set_finalizer(const std::string& name, bool present);  // false if gone, or too late to add

 private:
  const Dependencies& deps_;
  const Client client_;
  const ControllerCache& readers_;
  const CacheReader& own_;
  Object object_;
  const Causes* causes_ = nullptr;
};

// True in a catch block, and while an exception unwinds the stack.
bool handling_failure();

Json empty_object(const Kind& kind, const Key& key);  // only apiVersion, kind, name and namespace
std::string described(const Kind& kind, const Key& key);

}  // namespace rootward::detail
