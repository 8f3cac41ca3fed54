#include "rootward/kube/version.hpp"

namespace rootward {

std::string_view version() {
  return ROOTWARD_VERSION;
}

}  // namespace rootward
