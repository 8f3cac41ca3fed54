#include "rootward/sdk/cache.hpp"

#include <algorithm>

#include "controller_cache.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/client_hooks.hpp"

namespace rootward {
namespace {

// Readers of one kind may overlap.
template <class Lookup>
std::vector<Key> distinct_keys(const std::vector<const detail::CacheReader*>& readers,
                               Lookup lookup) {
  std::vector<Key> all;
  for (const auto* reader : readers) std::ranges::move(lookup(*reader), std::back_inserter(all));
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

}  // namespace

std::optional<Object> Cache::get(const Kind& kind, const Key& key) const {
  const std::optional<ApiResource> resource = detail::known_resource(readers_->client_, kind);
  const Key exact{std::string(readers_->namespace_for(kind, key.ns)), key.name};
  if (resource && resource->namespaced && key.ns.empty()) {
    // Any default would answer "absent" for an object that is elsewhere.
    throw bad_input("cannot look up the {} {}: its key needs a namespace", kind.name(),
                    detail::in_quotes(key.name));
  }
  for (const detail::CacheReader* reader : readers_->filled(kind, exact.ns)) {
    if (const detail::EntryPtr entry = reader->get(exact)) return reader->object(*entry);
  }
  return {};
}

std::vector<Key> Cache::keys(const Kind& kind, std::string_view ns) const {
  ns = readers_->namespace_for(kind, ns);
  return distinct_keys(readers_->filled(kind, ns), [&](auto& reader) { return reader.keys(ns); });
}

std::vector<Key> Cache::find(std::string_view index, std::string_view value,
                             std::string_view ns) const {
  const auto named = std::ranges::find(readers_->options_.indexes, index, &Index::name);
  if (named == readers_->options_.indexes.end()) {
    throw bad_input("the controller of {} has no index {}. Add it to ControllerOptions::indexes",
                    readers_->kind_.name(), detail::in_quotes(index));
  }
  ns = readers_->namespace_for(named->kind, ns);
  return distinct_keys(readers_->filled(named->kind, ns),
                       [&](auto& reader) { return reader.find(index, value, ns); });
}

}  // namespace rootward
