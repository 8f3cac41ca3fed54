// A function that the API server should call, and for what. An immutable value, cheap to copy.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "rootward/admission/review.hpp"
#include "rootward/kube/time.hpp"

namespace rootward::admission {

namespace detail {
struct Hook;
}

// Both are called from several threads at once.
using Validator = std::function<Decision(const Request& request)>;
// Edits `object`, a copy of request.object(). Only what it changes is sent back.
using Mutator = std::function<Decision(Object& object, const Request& request)>;

struct WebhookOptions {
  std::vector<Operation> operations{Operation::Create, Operation::Update};
  std::string subresource{};  // such as "status", in place of the object itself
  Json object_selector{};     // with matchLabels or matchExpressions; the old or new must match
  // Let changes through while we are down, and when the handler throws or overruns.
  bool fail_open = false;
  std::chrono::seconds timeout{10};  // from 1 to 30. The handler has nine tenths of it
  int workers = 4;                   // the most calls at once
};

class Webhook {
 public:
  // These throw Error (BadInput) for a bad option.
  static Webhook validating(const Kind& kind, Validator validator, WebhookOptions options = {});
  static Webhook mutating(const Kind& kind, Mutator mutator, WebhookOptions options = {});

 private:
  friend struct detail::Hook;
  explicit Webhook(std::shared_ptr<const detail::Hook> hook) : hook_(std::move(hook)) {}

  std::shared_ptr<const detail::Hook> hook_;
};

}  // namespace rootward::admission
