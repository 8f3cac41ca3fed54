#include "controller_set.hpp"

#include <algorithm>

#include "rootward/kube/detail/client_hooks.hpp"

namespace rootward::detail {

ControllerSet::ControllerSet(std::vector<ControllerSpec> specs, const Client& client,
                             const std::vector<std::string>& namespaces,
                             std::shared_ptr<prometheus::Registry> registry, Filling filling)
    : specs_(std::move(specs)), registry_(std::move(registry)), cache_(client) {
  assign_field_managers(specs_, field_manager_of(client));
  for (const ControllerSpec& spec : specs_) {
    controllers_.emplace_back(spec, specs_, cache_, client, namespaces, *registry_);
  }
  write_hooks_.write = std::bind_front(&SharedCache::write, &cache_);
  write_hooks_.find = std::bind_front(&SharedCache::find, &cache_);
  write_hooks_.applies_status = [this](const Kind& kind, const std::string& manager) {
    return std::ranges::any_of(specs_, [&](const ControllerSpec& spec) {
      return spec.kind.same_as(kind) && spec.options.field_manager == manager;
    });
  };
  cache_.start(filling);
}

}  // namespace rootward::detail
