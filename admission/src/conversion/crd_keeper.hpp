// Keeps spec.conversion of one CustomResourceDefinition pointing at us, with our CAs. The rest of
// the definition is its installer's. One thread at a time.
#pragma once

#include <atomic>

#include "registration/configurations.hpp"
#include "rootward/admission/conversion.hpp"
#include "rootward/managed/repair_backoff.hpp"
#include "rootward/managed/syncer.hpp"

namespace rootward::admission::detail {

class CrdKeeper {
 public:
  // Both must outlive it.
  CrdKeeper(const Conversion& conversion, managed::Syncer& syncer)
      : conversion_(conversion), syncer_(syncer) {}

  // The definition, if it is ours to keep; otherwise any problem is reported. Throws Error.
  std::optional<Object> fetch(const Installation& installation, const Route& route);
  // Whether `live` now calls us along `route`. Throws Error.
  bool sync(const Object& live, const Installation& installation, const Route& route);
  static bool trusts(const Object& live, const std::string& bundle);

  bool take_change() { return changed_.exchange(false); }  // since the last call

 private:
  void watch();

  const Conversion& conversion_;
  managed::Syncer& syncer_;
  managed::RepairBackoff repairs_;
  Json written_ = nullptr;  // the clientConfig that we last wrote
  std::atomic<bool> changed_ = false;
  std::optional<Watch> watch_;  // last, since it sets changed_
};

}  // namespace rootward::admission::detail
