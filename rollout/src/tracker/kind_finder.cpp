#include "tracker/kind_finder.hpp"

#include <fmt/core.h>

#include "kinds/registry.hpp"
#include "rootward/base/backoff.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/log.hpp"

namespace rootward::rollout::detail {
namespace {

std::optional<TrackedKind> look_up(const Client& client, const KindFinder::Wanted& wanted,
                                   bool first_try) try {
  const auto* spelling = std::get_if<std::string>(&wanted);
  const std::optional<ApiResource> resource = spelling
                                                  ? client.find_resource_named(*spelling)
                                                  : client.find_resource(std::get<Kind>(wanted));
  if (resource) return describe_kind(client, *resource);
  if (spelling != nullptr && first_try) {
    log::warning(fmt::format(
        "the cluster has no kind {} to track, so we wait for it. `kubectl api-resources` lists "
        "the kinds",
        rootward::detail::in_quotes(*spelling)));
  }
  return {};
} catch (const std::exception& error) {
  log::debug(error.what());  // the watches report the same outage
  return {};
}

}  // namespace

KindFinder::KindFinder(Client client, std::vector<Wanted> wanted, Handlers handlers)
    : thread_([client = std::move(client), wanted = std::move(wanted),
               handlers = std::move(handlers)]() mutable {
        rootward::detail::Backoff pause(std::chrono::milliseconds(250), std::chrono::seconds(10));
        for (bool first = true;; first = false) {
          std::erase_if(wanted, [&](const Wanted& one) {
            std::optional<TrackedKind> type = look_up(client, one, first);
            if (type) handlers.found(one, std::move(*type));
            return type.has_value();
          });
          if (first) handlers.tried_all();
          if (wanted.empty() || !rootward::detail::sleep_for(pause.next(), client.stop_token()))
            return;
        }
      }) {}

}  // namespace rootward::rollout::detail
