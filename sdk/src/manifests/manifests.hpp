// What --print-manifests and --print-crds do.
#pragma once

#include <string>
#include <vector>

#include "settings.hpp"

namespace rootward::detail {

// What the command line asks for.
struct PrintRequest {
  bool manifests = false;
  bool crds = false;
  std::string image{};
  std::string ns{};
  std::vector<std::string> arguments{};  // for the Deployment

  bool wanted() const { return manifests || crds; }
};

// Parsing `flags` then fills in `request`, which must outlive it, but for its arguments.
void add_print_flags(Flags& flags, PrintRequest& request);
// Whether this flag of ours means anything in a Pod.
bool is_passed_on(std::string_view flag);

// In the order in which to apply them. Pure. Both throw Error (BadInput).
std::vector<Object> manifests_for(Settings settings, const PrintRequest& request);
void print_manifests(const Settings& settings, const PrintRequest& request);

}  // namespace rootward::detail
