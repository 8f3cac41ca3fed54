#include "rootward/kube/error.hpp"

namespace rootward {

Error::Error(ErrorCode code, const std::string& message, int status, std::string_view reason)
    : std::runtime_error(message), code_(code), status_(status), reason_(std::string(reason)) {}

}  // namespace rootward
