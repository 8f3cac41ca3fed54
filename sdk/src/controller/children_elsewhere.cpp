#include "children_elsewhere.hpp"

#include <algorithm>

#include "parent.hpp"
#include "rootward/kube/log.hpp"

namespace rootward::detail {
namespace {

// It asks the server, since the cache may lack what the last leader made, or a write that timed
// out.
std::map<Key, std::string> uids_of_labelled(const ReconcileCall& call, const CacheReader& reader) {
  const auto by_us = [&](const Json& entry) {
    return entry["manager"] == field_manager_of(call.client());
  };
  std::map<Key, std::string> uids;
  const auto visit = [&](const Object& child) {
    // Someone's copy of a child has its label too.
    if (child.deleting() || child.controller() ||
        std::ranges::none_of(child["metadata"]["managedFields"].items(), by_us)) {
      return;
    }
    uids.emplace(child.key(), child.uid());
  };
  std::vector<std::string> namespaces = reader.options().namespaces;
  if (namespaces.empty()) namespaces.emplace_back();
  for (const std::string& ns : namespaces) {
    call.client().list(reader.kind(), visit,
                       {.ns = ns,
                        .label_selector = kOwnerUidLabel + ("=" + call.object().uid()),
                        .metadata_only = true});
  }
  return uids;
}

}  // namespace

void delete_children_elsewhere(const ReconcileCall& call) {
  if (call.object().ns().empty()) return;  // its references reach everywhere
  for (const CacheReader* reader : call.readers().owned()) {
    if (!reader->options().anywhere || !call.client().find_resource(reader->kind())) continue;
    for (const auto& [key, uid] : uids_of_labelled(call, *reader)) {
      call.deps().client.remove(reader->kind(), key, {.uid = uid});
      if (call.deps().pass != nullptr) continue;
      log::info("deleted a child", {{"kind", reader->kind().name()}, {"child", key.text()}});
    }
  }
}

}  // namespace rootward::detail
