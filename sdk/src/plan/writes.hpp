// The record of a write, and how two states of an object differ. Plans and the crash check share
// these. Thread-safe.
#pragma once

#include <map>
#include <set>

#include "rootward/kube/detail/interception.hpp"

namespace rootward::detail {

struct RecordedWrite {
  Object before{};  // empty if there was no such object
  Object answer{};
  bool before_known = true;  // false if we may not read it
};

// Reads the object through `reader`, which must not be intercepted, and then calls `send` with it.
RecordedWrite record_write(const Client& reader, const ApiCall& call,
                           const std::function<Json(const Object& before)>& send);

// Each value that has no parts, by a path such as spec.containers[name=web].image. What the server
// changes at every write is left out.
using Leaves = std::map<std::string, Json>;
Leaves leaves_of(const Json& object);

struct FieldChange {
  Json before = nullptr;  // null if absent
  Json after = nullptr;
};
using FieldChanges = std::map<std::string, FieldChange>;
FieldChanges changes_between(const Leaves& before, const Leaves& after);

bool is_secret(const Kind& kind);

// The values of the Secrets that it has been shown, so that copies of them can be hidden too. One
// thread at a time.
class SecretValues {
 public:
  void note(const Json& secret);
  void add(const SecretValues& other) {
    values_.insert(other.values_.begin(), other.values_.end());
  }
  std::string hidden_in(std::string text) const;
  // One printable line: `PATH: BEFORE -> AFTER`. It shows no value of a Secret.
  std::string describe(const Kind& kind, const std::string& path, const FieldChange& change) const;

 private:
  std::set<std::string> values_;
};

}  // namespace rootward::detail
