// Client::list that builds no Json trees, for readers that decode items by a field table.
#pragma once

#include <functional>
#include <string>

#include "rootward/kube/client.hpp"
#include "rootward/kube/item.hpp"

namespace rootward::detail {

// The field selector "FIELD=VALUE", whatever the value holds.
std::string field_equals(std::string_view field, std::string_view value);

// A copy whose Watch and list_items() ask for protobuf, and take JSON from a server that has none.
// Their items can be decoded by field tables only, so never give it to Client::list, and set
// `handlers_sweep` on a Watch that has an `erase` handler.
Client with_protobuf(Client client);

// With `Growing`, ListOptions::page_size is that of the first page, and the least.
enum class Pages { Even, Growing };

// How many items fill a page that neither strains the server nor nears the request's timeout, by
// what the last page's `items` took.
std::int64_t roomy_page_size(std::int64_t items, std::size_t bytes, Duration time,
                             Duration timeout);

// Returns the list's resourceVersion. A list that expires between pages starts again: `restart` is
// then called, and must discard what was visited.
std::string list_items(const Client& client, const Kind& kind,
                       const std::function<void(const Item&)>& visit,
                       const std::function<void()>& restart, const ListOptions& options,
                       Pages pages = Pages::Even);

}  // namespace rootward::detail
