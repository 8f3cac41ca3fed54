// Naming the fields that differ between two states of an object. Pure functions. Nothing that they
// return holds a field's value, so it is safe to show for a Secret.
#pragma once

#include <string>
#include <vector>

#include "rootward/kube/json.hpp"

namespace rootward::detail {

// A hash of each field with its value, sorted. It leaves out what changes with every write.
using Fingerprint = std::vector<std::uint64_t>;
Fingerprint fingerprint_of(const Json& object);

// These two give a bounded number of paths, such as "spec.ports[0].name".
std::vector<std::string> paths_not_in(const Fingerprint& earlier, const Json& object);
std::vector<std::string> changed_paths(const Json& before, const Json& after);

std::string listed_paths(const std::vector<std::string>& paths);  // the first few, on one line

struct TakenField {
  std::string path{};
  std::string manager{};    // who had it; empty if the field was absent
  std::uint64_t value = 0;  // a hash of what it is now
};
// What a write by `manager` took from others or added, by the managedFields around it.
std::vector<TakenField> taken_fields(const Json& before, const Json& after,
                                     const std::string& manager);

}  // namespace rootward::detail
