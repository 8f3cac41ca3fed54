// The status writes of one reconcile. Additions and changes are written at once, but what they
// omit is removed only by finish(), so a reconcile that fails removes nothing. One thread at a
// time.
#pragma once

#include "reconcile_call.hpp"

namespace rootward::detail {

struct Shape;

// Which types of condition are a controller's own. The server records that only for a keyed list,
// so for any other it is learned from what is written. Thread-safe.
class ConditionOwners {
 public:
  explicit ConditionOwners(bool kind_is_shared) : kind_is_shared_(kind_is_shared) {}

  void note_ours(const Json& conditions);
  bool any_is_ours(const Json& conditions);
  // `by_another` says that someone else wrote the list that holds it.
  bool belongs_to_another(const std::string& type, bool by_another);

 private:
  const bool kind_is_shared_;  // by several controllers
  std::mutex mutex_;
  std::set<std::string> ours_;
  std::set<std::string> theirs_;
};

class StatusWriter {
 public:
  StatusWriter(const ReconcileCall& call, ConditionOwners& owners) : call_(call), owners_(owners) {}

  // See Context.
  void apply(const Json& status);
  void set_condition(Json condition);
  void keep_fields_unknown_to(const Shape& shape) { shape_ = &shape; }

  void finish();  // call it if the reconciler has returned

 private:
  enum class Omitted { Keep, Remove };

  const Object& latest();
  bool is_applied(const Json& status);
  void add(const Json& part);
  void write(const Json& status, Omitted omitted);
  bool read();
  Json body_for(const Json& status, Omitted omitted);
  void send(const Json& status, bool with_version);

  const ReconcileCall& call_;
  ConditionOwners& owners_;
  std::optional<Object> latest_;  // if we know more than the reconcile began with
  std::optional<Json> whole_;     // what our part of the status should be in the end
  Json conditions_;               // a status with those that were set one by one
  std::uint64_t applied_ = 0;     // the digest of what was last written, if nothing else stayed
  const Shape* shape_ = nullptr;  // of a typed status
};

}  // namespace rootward::detail
