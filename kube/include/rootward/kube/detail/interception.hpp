// Stands between a Client and the API server, for plans and tests. Thread-safe.
#pragma once

#include <functional>

#include "rootward/kube/api_call.hpp"

namespace rootward::detail {

// Sends the request with this body, and returns the server's answer.
using Forward = std::function<Json(const Json& body)>;

struct Interception {
  // Returns the answer, which for a log is a string. It gets every write, and every read but
  // watches, discovery and lists in protobuf.
  std::function<Json(const ApiCall&, const Forward&)> answer{};
  bool dry_run = false;  // no write is stored, whatever `answer` forwards
  // If this is set there is no server: it stands in for discovery, and nothing is ever sent.
  std::function<ApiResource(const Kind&)> resource{};
};

// A client with the same settings, and connections and write hooks of its own. Neither it nor a
// copy of it can get round the interception.
Client intercepted(const Client& client, Interception interception);
// One that needs no credentials. `interception.resource` must be set.
Client serverless_client(const std::string& ns, const std::string& field_manager,
                         Interception interception);

}  // namespace rootward::detail
