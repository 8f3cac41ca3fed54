// The objects that a reconciled object owns: applying, keeping and pruning them during one
// reconcile. One thread at a time.
#pragma once

#include "reconcile_call.hpp"
#include "schedule.hpp"

namespace rootward::detail {

// What a controller's reconciles share.
struct ChildPolicy {
  std::vector<std::string> other_managers{};   // of the other controllers of its kind
  std::atomic<Instant> may_not_block_until{};  // after a 403 for blockOwnerDeletion
};

class Children {
 public:
  Children(const ReconcileCall& call, ChildPolicy& policy) : call_(call), policy_(policy) {}

  enum class Existing { Update, Leave };

  // See Context. This is apply_owned or create_owned, by what happens to an existing object.
  Applied write(Object manifest, const OwnedOptions& options, Existing existing);
  std::vector<Key> owned(const Kind& kind) const;
  bool keep(const Kind& kind, Key key);
  void prune();
  void prune(const std::vector<const CacheReader*>& readers);
  rollout::Summary rollouts() const;

 private:
  // In children_applying.cpp.
  struct Wanted;
  bool is_as_we_left_it(const Wanted& wanted, const Entry& cached) const;
  std::optional<Stamp> stamp_for(const Wanted& wanted, const Entry* cached, bool exists) const;
  Object apply(Wanted& wanted, const std::string& uid, const std::optional<std::string>& basis,
               const std::function<std::optional<Stamp>()>& stamp);
  void add_stamp(Wanted& wanted, const Object& stored);
  bool may_try_again(const Wanted& wanted, const std::string& uid, const Error& error) const;
  bool undo_override(const Wanted& wanted, const Object& stored) const;
  void undo_renaming(const Wanted& wanted, const Entry& cached) const;

  Applied adopt(const CacheReader& reader, const Object& child);
  bool may_block() const;
  Object send(const Json& body, bool& blocking, const std::function<Object(Object&)>& request);
  Key resolve_key(const CacheReader& reader, Key key) const;
  bool is_elsewhere(const Key& key) const;
  std::string_view scope_of(const CacheReader& reader) const;
  void mark_as_child(Json& object, const Key& key, const Json& references) const;
  bool controls(const EntryPtr& entry) const;
  void check_takeover(const Object& existing, const OwnedOptions& options) const;
  bool may_prune() const;
  bool is_ours_alone(const Object& child) const;

  const ReconcileCall& call_;
  ChildPolicy& policy_;
  // What prune() spares, each with the generation that it is known to have, or zero.
  std::map<std::pair<const CacheReader*, Key>, std::int64_t> wanted_;
};

}  // namespace rootward::detail
