// Keeping the children that are wanted, and deleting the rest.
#include <algorithm>

#include "children.hpp"
#include "finalizers.hpp"
#include "parent.hpp"
#include "rootward/kube/detail/client_hooks.hpp"
#include "rootward/kube/detail/managed_fields.hpp"
#include "rootward/kube/log.hpp"

namespace rootward::detail {
namespace {

// What they hold cannot be made again.
bool holds_data(const Kind& kind) {
  return kind.group().empty() &&
         (kind.name() == "Secret" || kind.name() == "PersistentVolumeClaim");
}

}  // namespace

std::vector<Key> Children::owned(const Kind& kind) const {
  const CacheReader& reader = call_.readers().owned(kind);
  if (const std::optional<Error> gap = reader.gap(scope_of(reader))) throw Error(*gap);
  return reader.owned_by(call_.object().uid());
}

bool Children::keep(const Kind& kind, Key key) {
  const CacheReader& reader = call_.readers().owned(kind);
  key = resolve_key(reader, std::move(key));
  if (const std::optional<Error> gap = reader.gap(key.ns)) throw Error(*gap);
  const EntryPtr cached = reader.get(key);
  std::int64_t& generation = wanted_[{&reader, key}];
  if (!controls(cached)) return false;
  generation = std::max(generation, cached->generation);
  return true;
}

// A deletion cannot be undone, so it never relies on a cached spec. Reading a newer spec triggers
// another reconcile.
bool Children::may_prune() const {
  const std::optional<Object> live = call_.read_self();
  if (!live || live->deleting() != call_.object().deleting()) return false;
  if (has_finalizer(*live, "orphan")) return false;
  if (live->generation() > 0) return live->generation() == call_.object().generation();
  const auto content = [](Json object) {
    object.erase("metadata");
    object.erase("status");
    return object;
  };
  return content(*live) == content(call_.object());
}

// Others may make objects for the same owner, as Kubernetes makes a Service's slices.
bool Children::is_ours_alone(const Object& child) const {
  const auto applied = [&](const std::string& manager) {
    return applied_entry(child, manager) != nullptr;
  };
  return parent_of(child).value_or(Parent()).uid == call_.object().uid() &&
         applied(field_manager_of(call_.client())) &&
         std::ranges::none_of(policy_.other_managers, applied);
}

void Children::prune() {
  std::vector<const CacheReader*> readers = call_.readers().owned();
  std::erase_if(readers, [](const CacheReader* reader) { return holds_data(reader->kind()); });
  prune(readers);
}

void Children::prune(const std::vector<const CacheReader*>& readers) {
  // The failure may have come before what is wanted was applied.
  if (handling_failure()) return;
  bool checked = false;
  for (const CacheReader* reader : readers) {
    // Once it is listed, each of its objects wakes its owner.
    if (reader->gap(scope_of(*reader))) continue;
    for (const Key& key : reader->owned_by(call_.object().uid())) {
      if (wanted_.contains({reader, key})) continue;
      if (!checked && !may_prune()) return;
      checked = true;
      const std::optional<Object> live = reader->read(call_.client(), key);
      if (!live || live->deleting() || !is_ours_alone(*live)) continue;
      try {
        // This client's write hooks tell the cache.
        call_.deps().client.remove(reader->kind(), key, {.uid = live->uid()});
        if (const PassHooks* pass = call_.deps().pass; pass != nullptr) {
          if (pass->pruned) pass->pruned(reader->kind(), key);
          continue;
        }
        log::info("pruned", {{"kind", reader->kind().name()}, {"pruned", key.text()}});
      } catch (const Error& error) {
        if (error.code() != ErrorCode::Conflict) throw;  // replaced by a new object
      }
    }
  }
}

}  // namespace rootward::detail
