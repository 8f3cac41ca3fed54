// The one exception that rootward throws. Its message says what was tried, on what, and the fix.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace rootward {

// This list will grow: give a switch over it a default.
enum class ErrorCode {
  BadInput,       // a flag, option, file or kubeconfig that cannot be used
  NotInPod,       // this process does not run in a Pod, or its Pod cannot be found
  Unreachable,    // no connection, a failed handshake, or an answer cut short
  Timeout,        // ours or the server's; a write may still have happened
  Stopped,        // the stop token fired
  BadResponse,    // an answer that is not Kubernetes'
  Unauthorized,   // 401
  Forbidden,      // 403 for a missing RBAC rule, which the message names
  Denied,         // rejected by admission: a webhook, a policy, a quota, a terminating namespace
  NotFound,       // 404 for an object
  NotServed,      // the cluster has no such kind
  AlreadyExists,  // 409 on create
  Conflict,       // any other 409, or an object that belongs to someone else
  Expired,        // a resourceVersion or continue token that the server cannot serve
  Invalid,        // 400, 413 or 422, or an apply that does not fit the schema
  Throttled,      // 429, after retries
  ServerError,    // any other status
};

class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message, int status = 0, std::string_view reason = {})
      : std::runtime_error(message), code_(code), status_(status), reason_(std::string(reason)) {}

  ErrorCode code() const { return code_; }
  int status() const { return status_; }  // the HTTP status, or 0
  // The server's word for it, such as "Conflict" or "NamespaceTerminating"; may be empty.
  std::string_view reason() const { return reason_.what(); }

 private:
  ErrorCode code_;
  int status_;
  std::runtime_error reason_;  // a string that copies without throwing
};

}  // namespace rootward
