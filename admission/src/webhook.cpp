#include "rootward/admission/webhook.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <set>
#include <utility>

#include "rootward/base/strings.hpp"
#include "rootward/http/url.hpp"
#include "webhook_impl.hpp"

namespace rootward::admission {

using detail::Hook;
using detail::require;
using rootward::detail::in_quotes;

namespace {

constexpr int kMostWorkers = 64;

Webhook webhook_from(std::string_view verb, Hook hook) {
  const WebhookOptions& options = hook.options;
  const std::string subject = fmt::format("the webhook for {}", in_quotes(hook.kind.name()));
  const std::string tail = rootward::detail::lowercase(fmt::format(
      "{}{}{}", hook.kind.name(), options.subresource.empty() ? "" : "-", options.subresource));
  std::string group(hook.kind.group());
  std::ranges::replace(group, '.', '-');
  hook.name = fmt::format("{}-{}", verb, tail);
  hook.path = fmt::format("/{}-{}-{}-{}", verb, group, hook.kind.version(), tail);

  require(hook.validator || hook.mutator, subject + " has no function");
  require(!hook.kind.name().empty() && !hook.kind.version().empty() &&
              http::percent_encode(hook.path.substr(1)) == hook.path.substr(1),
          subject +
              " needs one kind, such as Kind(\"apps/v1\", \"Deployment\"), and at most one "
              "subresource, with no wildcard");
  require(!options.operations.empty(), subject + " has no operations");
  require(options.timeout.count() >= 1 && options.timeout.count() <= 30,
          subject + " needs a timeout from 1 to 30 seconds");
  require(options.workers >= 1 && options.workers <= kMostWorkers,
          fmt::format("{} needs from 1 to {} workers", subject, kMostWorkers));
  const Json& selector = options.object_selector;
  require(selector.is_object() &&
              std::cmp_equal(selector.size(), int{selector.contains("matchLabels")} +
                                                  int{selector.contains("matchExpressions")}),
          subject + " has a bad object_selector: it takes matchLabels and matchExpressions");
  return hook.webhook();
}

}  // namespace

Webhook Webhook::validating(const Kind& kind, Validator validator, WebhookOptions options) {
  return webhook_from(
      "validate", {.kind = kind, .options = std::move(options), .validator = std::move(validator)});
}

Webhook Webhook::mutating(const Kind& kind, Mutator mutator, WebhookOptions options) {
  return webhook_from("mutate",
                      {.kind = kind, .options = std::move(options), .mutator = std::move(mutator)});
}

bool Hook::answers(std::string_view called) const {
  if (called == path) return true;
  const std::string_view own = path;
  const std::size_t at =
      own.rfind(fmt::format("-{}-{}", kind.version(), rootward::detail::lowercase(kind.name())));
  if (at == std::string_view::npos || !called.starts_with(own.substr(0, at + 1))) return false;
  called.remove_prefix(at + 1);
  const std::size_t end = called.find('-');
  return called.starts_with('v') && end != std::string_view::npos &&
         called.substr(end) == own.substr(at + 1 + kind.version().size());
}

std::vector<Hook> detail::distinct_hooks(const std::vector<Webhook>& webhooks) {
  std::set<std::string> taken;
  const auto make_distinct = [&](std::string& text) {
    const std::string stem = text;
    for (int number = 2; !taken.insert(text).second; ++number)
      text = fmt::format("{}-{}", stem, number);
  };
  std::vector<Hook> hooks;
  for (const Webhook& webhook : webhooks) {
    Hook& hook = hooks.emplace_back(Hook::of(webhook));
    make_distinct(hook.name);
    make_distinct(hook.path);
  }
  return hooks;
}

}  // namespace rootward::admission
