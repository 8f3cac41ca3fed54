// One turn of one object: the reads and writes behind a Context. One thread at a time.
// Writes carry the version that they build on, so they cannot hit a namesake, and the cache can
// tell their echoes from news. A conflict is mended here, by reading and trying again.
#pragma once

#include "mirrors.hpp"
#include "rootward/rollout/tracker.hpp"

namespace rootward::detail {

// What an Operator lends to its controllers while it leads.
struct Tools {
  Client client;  // its token fires when reconciling must end
  const EventRecorder* recorder = nullptr;
  const rollout::Tracker* tracker = nullptr;  // null unless rollouts are tracked
};

class Pass {
 public:
  Pass(const Tools& tools, Mirrors& mirrors, Object object);

  const Tools& tools() const { return tools_; }
  const Cache& cache() const { return cache_; }
  const Object& object() const { return object_; }

  bool has_finalizer(const std::string& name) const;
  // These two update object(). False if it is gone, or too late to add one.
  bool add_finalizer(const std::string& name) { return set_finalizer(name, true); }
  bool remove_finalizer(const std::string& name) { return set_finalizer(name, false); }

  // See Context.
  void apply_status(const Json& status);
  Applied apply_owned(Json manifest, const OwnedOptions& options);
  std::vector<Key> owned(const Kind& kind) const;
  bool keep(const Kind& kind, Key key);
  void prune();
  rollout::Summary rollouts() const;

 private:
  using Part = Mirrors::Part;

  bool set_finalizer(const std::string& name, bool present);
  std::optional<Object> read(Part& part, const Key& key, const GetOptions& options = {}) const;
  std::optional<Object> read_self() const;
  Key place(const Part& part, Key key) const;
  bool controls(const EntryPtr& entry) const;
  void check_takeover(const Object& existing, const OwnedOptions& options) const;
  bool may_prune() const;

  const Tools& tools_;
  Mirrors& mirrors_;
  const Cache cache_;
  Object object_;
  // What prune() spares, each with the generation that it is known to have, or zero.
  std::map<std::pair<const Part*, Key>, std::int64_t> wanted_;
};

}  // namespace rootward::detail
