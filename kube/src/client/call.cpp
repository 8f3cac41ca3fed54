#include "call.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/base/strings.hpp"
#include "rootward/http/url.hpp"
#include "rootward/kube/json.hpp"
#include "rootward/kube/text.hpp"
#include "wire/protobuf.hpp"

namespace rootward::detail {
namespace {

std::string between(std::string_view text, std::string_view before, std::string_view after) {
  const std::size_t start = text.find(before);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + before.size());
  const std::size_t end = text.find(after);
  return std::string(text.substr(0, end == std::string_view::npos ? 0 : end));
}

std::string rule_advice(const Access& access) {
  std::vector<std::string> verbs(access.verbs.size());
  std::transform(access.verbs.begin(), access.verbs.end(), verbs.begin(), in_quotes);
  return fmt::format(
      "Add this rule to {} bound to it: {{apiGroups: [{}], resources: [{}], verbs: [{}]}}",
      access.ns.empty() ? "a ClusterRole" : "a Role in namespace " + in_quotes(access.ns),
      in_quotes(access.group), in_quotes(access.resource), join(verbs, ", "));
}

// Empty unless the 403 is RBAC's. The server's message is: `User "U" cannot VERB resource "R" in
// ...`.
std::string missing_rbac_rule(Access access, std::string_view message) {
  if (contains(message, "admission webhook")) return {};
  if (contains(message, "cannot set an ownerRef on a resource you can't delete")) {
    access.verbs = {"delete"};
    return "changing an owner needs `delete`, which our account lacks. " + rule_advice(access);
  }
  if (contains(message, "cannot set blockOwnerDeletion")) {
    return "blockOwnerDeletion needs `update` on the owner's finalizers. Grant that, or omit it";
  }
  const std::string user = between(message, "User \"", "\" cannot ");
  const std::string verb = between(message, "\" cannot ", " resource \"");
  if (user.empty() || verb.empty()) {
    // Some servers give no reason when an apply may not create.
    const bool bare = trimmed(message).ends_with("is forbidden:") && !access.resource.empty();
    return bare ? "our account lacks the right. " + rule_advice(access) : "";
  }
  const std::string resource = between(message, " resource \"", "\"");
  if (resource != access.resource ||
      std::count(access.verbs.begin(), access.verbs.end(), verb) == 0) {
    access = {{verb},
              between(message, "in API group \"", "\""),
              resource,
              between(message, "in the namespace \"", "\"")};
  }
  return fmt::format("user {} may not {} {}. {}", in_quotes(user), printable(verb),
                     printable(resource), rule_advice(access));
}

ErrorCode code_of(int status, const std::string& reason, const Json& body) {
  if (reason == "ResourceVersionTooLarge") return ErrorCode::Expired;
  const std::string message = body["message"].string_or("");
  // The messages of a webhook and of a ValidatingAdmissionPolicy. Each may choose its own status.
  if (status != 500 &&
      (contains(message, "denied the request") || contains(message, "' denied request"))) {
    return ErrorCode::Denied;
  }
  // The server answers 500 to an apply that does not fit the schema.
  if (contains(message, "failed to create typed patch object")) {
    return ErrorCode::Invalid;
  }
  switch (status) {
    case 400:
    case 413:
    case 422:
      return ErrorCode::Invalid;
    case 401:
      return ErrorCode::Unauthorized;
    case 403:
      return ErrorCode::Denied;
    case 404:
      // An unknown path gives plain text, or a Status with this message and no details.
      return body["details"].empty() || contains(message, "the requested resource")
                 ? ErrorCode::NotServed
                 : ErrorCode::NotFound;
    case 409:
      return reason == "AlreadyExists" ? ErrorCode::AlreadyExists : ErrorCode::Conflict;
    case 410:
      return ErrorCode::Expired;
    case 429:
      return ErrorCode::Throttled;
    case 504:
      return ErrorCode::Timeout;
    default:
      return ErrorCode::ServerError;
  }
}

// Discovery had listed the resource, or there would have been no call.
std::string unserved_advice(const Call& call) {
  const Access& access = call.access;
  if (access.group.empty() || contains(access.resource, "/")) return {};
  const std::string version = between(call.target, fmt::format("/apis/{}/", access.group), "/");
  return fmt::format(
      ". The cluster no longer serves {} in {}/{}. Serve that version in its "
      "CustomResourceDefinition, or use one that `kubectl api-resources` lists",
      printable(access.resource), printable(access.group), printable(version));
}

Json status_in(std::string_view body) {
  try {
    return has_envelope(body) ? protobuf_status(body) : Json::parse(body);
  } catch (const Error&) {
    return nullptr;  // proxies, throttling and unknown paths answer in plain text
  }
}

}  // namespace

void Call::add_query(std::string_view name, std::string_view value) {
  if (value.empty()) return;
  target +=
      fmt::format("{}{}={}", contains(target, "?") ? '&' : '?', name, http::percent_encode(value));
}

Error Call::failure(ErrorCode code, std::string_view why, int status,
                    std::string_view reason) const {
  return {code, fmt::format("cannot {}: {}", action, why), status, reason};
}

Error api_error(const Call& call, int status, std::string_view body) {
  const Json answer = status_in(body);
  const std::string message = answer["message"].string_or(trimmed(body));
  std::string reason = answer["reason"].string_or("");
  for (const Json& cause : answer["details"]["causes"].items()) {
    const std::string finer = cause["reason"].string_or("");
    if (finer == "NamespaceTerminating" || finer == "ResourceVersionTooLarge") reason = finer;
  }

  const std::string right = status == 403 ? missing_rbac_rule(call.access, message) : "";
  if (!right.empty()) return call.failure(ErrorCode::Forbidden, right, status, reason);
  const ErrorCode code = code_of(status, reason, answer);
  std::string text = printable(truncated(message, 2000));
  // A 500 would send the reader to the server, when the fault is in the object.
  if (code != ErrorCode::Invalid || status != 500) {
    text += fmt::format("{}(HTTP {})", message.empty() ? "" : " ", status);
  }
  if (code == ErrorCode::NotServed) text += unserved_advice(call);
  return call.failure(code, text, status, reason);
}

std::string warning_text(std::string_view value) {
  const std::size_t quote = value.find('"');
  if (quote == std::string_view::npos) return std::string(value);
  std::string text;
  for (std::size_t at = quote + 1; at < value.size() && value[at] != '"'; ++at) {
    if (value[at] == '\\' && at + 1 < value.size()) ++at;
    text += value[at];
  }
  return text;
}

}  // namespace rootward::detail
