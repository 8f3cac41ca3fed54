// One request to the API server, and the Error for each way in which the server can reject it.
#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "rootward/kube/error.hpp"
#include "rootward/kube/kind.hpp"
#include "rootward/kube/time.hpp"

namespace rootward::detail {

// What a call needs of RBAC.
struct Access {
  std::vector<std::string> verbs{};
  std::string group{};
  std::string resource{};  // with any "/subresource"; empty for discovery
  std::string ns{};
};

struct Call {
  std::string method = "GET";
  std::string target{};
  std::string accept = "application/json";
  std::string content_type{};
  std::string body{};
  std::string action{};  // completes "cannot ...": `get pods "web" in namespace "shop"`
  Access access{};
  Kind kind{};                // empty for discovery
  std::string object_name{};  // if the URL has one
  Duration timeout{};
  Duration stream_time{};   // how long a watch's body may take; zero: `timeout`
  Duration silence_time{};  // how long it may pause; zero: no limit
  Duration gather{};        // see http::ClientRequest
  std::stop_token stop{};
  std::function<void()> on_readable{};  // see http::ClientRequest

  void add_query(std::string_view name, std::string_view value);  // nothing, if `value` is empty
  // Its message is "cannot ACTION: WHY".
  Error failure(ErrorCode code, std::string_view why, int status = 0,
                std::string_view reason = {}) const;
};

// The Error for a failure that the server reported. `body` is a Status, or any text.
Error api_error(const Call& call, int status, std::string_view body);

// The words of a Warning header, whose form is: 299 - "text", with quotes inside it escaped.
std::string warning_text(std::string_view value);

}  // namespace rootward::detail
