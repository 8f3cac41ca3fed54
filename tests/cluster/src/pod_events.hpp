// Writes one Pod's Events as a kubelet does: a repeat raises the count. One thread at a time.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "container.hpp"
#include "rootward/kube/client.hpp"

namespace rootward::testing {

class PodEventWriter {
 public:
  void write(const Client& client, const Object& pod, const PodEvent& event);

 private:
  std::map<std::uint64_t, std::pair<std::string, int>> written_;  // each one's name and count
};

}  // namespace rootward::testing
