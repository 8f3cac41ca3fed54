// What a Webhook holds, and the parts of a review that authors do not see. Plain values.
#pragma once

#include "rootward/admission/webhook.hpp"

namespace rootward::admission::detail {

// After a hook's path, for an entry that fails open though the hook does not.
inline constexpr std::string_view kFailOpenSuffix = "/fail-open";

struct Hook {
  Kind kind{};
  std::vector<std::string> resources{};  // of the kind's group; empty: ask discovery for its own
  std::string name{};                    // its entry is NAME.rootward.io
  std::string path{};
  WebhookOptions options{};
  Validator validator{};  // one of these two
  Mutator mutator{};
  bool internal = false;  // it is ours, so it is not counted, and sees only our namespace

  // Whether `called` is its path, or would be if it were written for another version of its kind.
  bool answers(std::string_view called) const;

  static const Hook& of(const Webhook& webhook) { return *webhook.hook_; }
  Webhook webhook() const { return Webhook(std::make_shared<const Hook>(*this)); }
};

inline std::string_view without_fail_open(std::string_view path) {
  if (path.ends_with(kFailOpenSuffix)) path.remove_suffix(kFailOpenSuffix.size());
  return path;
}

inline void require(bool condition, const std::string& otherwise) {
  if (!condition) throw Error(ErrorCode::BadInput, otherwise);
}

// Numbers the names and paths that would repeat.
std::vector<Hook> distinct_hooks(const std::vector<Webhook>& webhooks);

struct RequestAccess {
  // As Request::parse, without a copy. If it throws, `review` is as it was.
  static Request take(std::string& review);
  // As they were sent; empty if absent or null.
  static std::string_view object_text(const Request& request);
  static std::string_view old_object_text(const Request& request);
  static const std::string& resource(const Request& request);  // the plural
  static void abandon(const Request& request);                 // fires its stop token
};

// The uid of a review that Request::parse rejected; empty if it has none.
std::string uid_in(std::string_view review);

// The AdmissionReview that answers. An empty `patch` is left out.
std::string response_text(const std::string& uid, const Decision& decision, const Json& patch);

}  // namespace rootward::admission::detail
