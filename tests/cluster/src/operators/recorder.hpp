// Answers a unit test's requests from its given objects, and records the writes. A write is echoed
// to later reads, with just the bookkeeping that Context relies on. Thread-safe.
#pragma once

#include <mutex>
#include <set>

#include "rootward/kube/detail/interception.hpp"
#include "rootward/testing/unit.hpp"

namespace rootward::testing {

class CallRecorder {
 public:
  CallRecorder(Given given, std::string ns);

  static Client client_of(const std::shared_ptr<CallRecorder>& recorder,
                          const std::string& field_manager);

  void note_cluster_scoped(const Kind& kind);
  // Call it before any object of that kind is added.
  void note_conversion(admission::Conversion conversion);
  // The same for all versions that convert to each other.
  Kind filed_under(const Kind& kind) const;
  Object in_version(const Object& object, const Kind& kind) const;
  Object add(const Json& given);  // returns it as stored
  Object add_reconciled(const Json& given, const std::string& manager);
  void add_child(const Json& given, const Object& owner, const std::string& manager);

  Object find(const Kind& kind, const Key& key) const;  // empty if there is none
  std::vector<ApiCall> writes() const;

 private:
  const admission::Conversion* conversion_of(const Kind& kind) const;
  bool is_namespaced(const Kind& kind) const;
  Json answer(const ApiCall& call);
  void fail_if_asked(const ApiCall& call);
  Json list(const ApiCall& call) const;
  Json write(const ApiCall& call);

  mutable std::recursive_mutex mutex_;
  Given given_;
  const std::string ns_;
  std::map<std::pair<Kind, Key>, Object> objects_;
  std::vector<ApiCall> writes_;
  std::int64_t version_ = 100;
  std::vector<admission::Conversion> conversions_;
};

}  // namespace rootward::testing
