#include "rootward/kube/detail/listing.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <utility>

#include "resource_call.hpp"
#include "rootward/kube/detail/field_table.hpp"
#include "wire/json_framing.hpp"
#include "wire/protobuf.hpp"

namespace rootward::detail {
namespace {

constexpr int kMostRestarts = 2;

// Returns the page's metadata.
Json read_page(const ResourceCall& call, const std::function<void(const Item&)>& visit) {
  bool protobuf = false;
  ListSplitter json_items;
  ProtobufListSplitter protobuf_items;
  const Visit each = [&](std::string_view bytes) {
    visit(protobuf ? ItemAccess::protobuf(call.kind, bytes) : Item(call.kind, bytes));
  };
  call.stream({.opened = [&](bool in_protobuf) { protobuf = in_protobuf; },
               .piece =
                   [&](std::string_view piece) {
                     protobuf ? protobuf_items.feed(piece, each) : json_items.feed(piece, each);
                   }});
  const Json list = protobuf ? protobuf_items.finish() : parse_answer(call, json_items.finish());
  // Taking some other document for an empty list would empty a cache.
  const Json& items = list["items"];
  const bool named = list.contains("items") || list["kind"].string_or("").ends_with("List");
  if (!named || !(items.is_null() || items == Json::array())) {
    throw call.failure(ErrorCode::BadResponse, "the answer is not a list");
  }
  return list["metadata"];
}

ResourceCall list_call(const Client& client, const Kind& kind, const ListOptions& options) {
  // Suggesting `list` alone would get a watcher a second 403.
  ResourceCall call(client, "list", {"list", "watch"},
                    {.kind = kind, .key = {.ns = options.ns}, .all_namespaces = true});
  call.select(options, "PartialObjectMetadataList");
  call.gather = Duration(2);  // the server writes item by item
  return call;
}

}  // namespace

std::string field_equals(std::string_view field, std::string_view value) {
  std::string selector = fmt::format("{}=", field);
  for (const char byte : value) {
    if (byte == '\\' || byte == ',' || byte == '=') selector += '\\';
    selector += byte;
  }
  return selector;
}

std::string newest_version(const Client& client, const Kind& kind, const ListOptions& options) {
  // A label selector would make the server search. The field selector stays: RBAC may require it.
  ResourceCall call = list_call(
      client, kind,
      {.ns = options.ns, .field_selector = options.field_selector, .metadata_only = true});
  call.add_query("limit", "1");
  return read_page(call, [](const Item&) {})["resourceVersion"].string_or("");
}

Client with_protobuf(Client client) {
  ClientAccess::protobuf(client) = true;
  return client;
}

std::int64_t roomy_page_size(std::int64_t items, std::size_t bytes, Duration time,
                             Duration timeout) {
  constexpr std::int64_t kMostBytes = 16 << 20;
  // Only the time shows how much the server read, if it sends just the metadata.
  const Duration most_time = std::min<Duration>(timeout / 8, std::chrono::seconds(3));
  return std::min(items * kMostBytes / std::max<std::int64_t>(static_cast<std::int64_t>(bytes), 1),
                  items * most_time / std::max(time, Duration(1)));
}

std::string list_items(const Client& client, const Kind& kind,
                       const std::function<void(const Item&)>& visit,
                       const std::function<void()>& restart, const ListOptions& options,
                       Pages pages) {
  std::string next;
  std::int64_t limit = options.page_size;
  for (int restarts = 0;;) {
    ResourceCall call = list_call(client, kind, options);
    // Pages that keep expiring will never end, and one long answer costs us no more memory.
    if (options.page_size > 0 && restarts < kMostRestarts) {
      call.add_query("limit", std::to_string(limit));
    }
    call.add_query("continue", next);
    try {
      const auto began = std::chrono::steady_clock::now();
      std::int64_t items = 0;
      std::size_t bytes = 0;
      const Json metadata = read_page(call, [&](const Item& item) {
        ++items;
        bytes += item.bytes().size();
        visit(item);
      });
      if (pages == Pages::Growing) {
        const auto time = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - began);
        limit = std::max<std::int64_t>(roomy_page_size(items, bytes, time, call.timeout),
                                       options.page_size);
      }
      const std::string last = std::exchange(next, metadata["continue"].string_or(""));
      if (next.empty()) return metadata["resourceVersion"].string_or("");
      if (next == last) {
        throw call.failure(ErrorCode::BadResponse, "the server sends the same page again");
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::Expired || next.empty()) throw;
      ++restarts;
      next.clear();
      restart();
    }
  }
}

}  // namespace rootward::detail
