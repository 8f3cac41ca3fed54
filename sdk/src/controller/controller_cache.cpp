#include "controller_cache.hpp"

#include "finalizers.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/base/thrown.hpp"
#include "rootward/kube/detail/client_hooks.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/managed/names.hpp"

namespace rootward::detail {
namespace {

bool is_child_of(const Kind& owner_kind, const Object& object) {
  const std::optional<OwnerReference> owner = object.controller();
  // Our root owner may be of the reconciled kind, and its metrics Service is not for pruning.
  return owner && owner->kind.same_as(owner_kind) &&
         !(object.label(managed::kManagedByLabel) == "rootward" &&
           object.label(managed::kNameLabel));
}

// False for a kind that has no generations.
bool same_generation(const EntryPtr& before, const EntryPtr& after) {
  return before && after && before->uid == after->uid && after->generation > 0 &&
         before->generation == after->generation;
}

// Controllers that each write their failure into a status would otherwise end each other's backoff.
Wake wake_for(const EntryPtr& before, const EntryPtr& after) {
  if (!before || !after || !after->own_status || before->text.empty() || after->text.empty()) {
    return Wake::Change;
  }
  const auto rest = [](const Entry& entry) {
    Json object = Json::parse(entry.text);
    object.erase("status");
    object.erase({"metadata", "resourceVersion"});
    return object;
  };
  return rest(*before) == rest(*after) ? Wake::OwnStatus : Wake::Change;
}

}  // namespace

ControllerCache::ControllerCache(SharedCache& shared, const Client& client,
                                 const ControllerSpec& spec,
                                 const std::vector<std::string>& namespaces,
                                 std::function<void(const Key&, Wake)> wake)
    : client_(client), kind_(spec.kind), options_(spec.options), wake_(std::move(wake)) {
  const LabelSelector selector = LabelSelector::parse(options_.label_selector);
  readable_.push_back(
      &shared.add({.kind = kind_,
                   .namespaces = namespaces,
                   .selector = selector,
                   .indexes = indexes_of(kind_),
                   .changed = std::bind_front(&ControllerCache::own_changed, this)}));
  if (options_.finalizer.clean_up && !selector.empty()) {
    const auto filter = [this, selector](const Object& object) {
      return awaits_clean_up_outside(selector, options_.finalizer.name, object);
    };
    const auto changed = [this](const Key& key, const EntryPtr& before, const EntryPtr& after) {
      // Also when it goes, so that the queue forgets it.
      if (open_) wake_(key, wake_for(before, after));
    };
    unselected_ = &shared.add(
        {.kind = kind_, .namespaces = namespaces, .filter = filter, .changed = changed});
  }
  for (std::size_t i = 0; i < options_.watches.size(); ++i) {
    const Watched& watched = options_.watches[i];
    const auto changed = [this, i](const Key&, const EntryPtr& before, const EntryPtr& after) {
      watched_changed(i, before, after);
    };
    readable_.push_back(
        &shared.add({.kind = watched.kind,
                     .form = watched.metadata_only ? Form::Metadata : Form::Whole,
                     .namespaces = watched.namespaces.empty() ? namespaces : watched.namespaces,
                     .selector = LabelSelector::parse(watched.label_selector),
                     .indexes = indexes_of(watched.kind),
                     .changed = changed}));
  }
  for (const Kind& kind : options_.owns) {
    owned_.push_back(
        &shared.add({.kind = kind,
                     .form = Form::Identity,
                     .namespaces = namespaces,
                     .filter = std::bind_front(is_child_of, kind_),
                     .field_manager = options_.field_manager,
                     .changed = std::bind_front(&ControllerCache::owned_changed, this)}));
  }
}

std::vector<Index> ControllerCache::indexes_of(const Kind& kind) const {
  std::vector<Index> found = options_.indexes;
  std::erase_if(found, [&](const Index& index) { return !index.kind.same_as(kind); });
  return found;
}

void ControllerCache::open() {
  open_ = true;
  for (const CacheReader* reader : {readable_.front(), unselected_}) {
    if (reader == nullptr) continue;
    for (const Key& key : reader->keys()) wake_(key, Wake::Change);
  }
}

void ControllerCache::own_changed(const Key& key, const EntryPtr& before, const EntryPtr& after) {
  if (!open_) return;
  if (options_.on_removed && before && (!after || after->uid != before->uid)) {
    const std::lock_guard lock(mutex_);
    removed_.emplace(key, before);
  }
  const auto finalized = [this](const EntryPtr& entry) {
    return options_.finalizer.clean_up &&
           has_finalizer(readable_.front()->object(*entry), options_.finalizer.name);
  };
  const bool muted = options_.generation_only && same_generation(before, after) &&
                     finalized(before) == finalized(after);
  if (!muted) wake_(key, wake_for(before, after));
}

void ControllerCache::watched_changed(std::size_t which, const EntryPtr& before,
                                      const EntryPtr& after) const {
  const Watched& watched = options_.watches[which];
  if (!open_ || !watched.map || (watched.generation_only && same_generation(before, after))) return;
  const Wake wake = wake_for(before, after);
  for (const EntryPtr& entry : {before, after}) {
    if (!entry) continue;
    const Object object = readable_[which + 1]->object(*entry);
    try {
      for (const Key& key : watched.map(object, cache())) {
        wake_owner(key.ns.empty() ? object.ns() : key.ns, key.name, wake);
      }
    } catch (...) {
      log::error("a mapping function failed: " + thrown(),
                 {{"kind", watched.kind.name()}, {"key", object.key().text()}});
    }
  }
}

void ControllerCache::owned_changed(const Key& key, const EntryPtr& before,
                                    const EntryPtr& after) const {
  if (before) wake_owner(key.ns, before->owner_name, wake_for(before, after));
  if (after && (!before || before->owner_name != after->owner_name)) {
    wake_owner(key.ns, after->owner_name);
  }
}

// An object that is not cached yet will be woken when it is.
void ControllerCache::wake_owner(const std::string& ns, const std::string& name, Wake wake) const {
  if (!open_) return;
  for (const Key& key : {Key{ns, name}, Key{"", name}}) {
    if (subject(key).first) return wake_(key, wake);
  }
}

std::pair<EntryPtr, const CacheReader*> ControllerCache::subject(const Key& key) const {
  for (const CacheReader* reader : {readable_.front(), unselected_}) {
    if (EntryPtr entry = reader != nullptr ? reader->get(key) : nullptr) return {entry, reader};
  }
  return {};
}

std::optional<Object> ControllerCache::take_removed(const Key& key) {
  const std::lock_guard lock(mutex_);
  const auto found = removed_.lower_bound(key);
  if (found == removed_.end() || found->first != key) return {};
  return readable_.front()->object(*removed_.extract(found).mapped());
}

const CacheReader& ControllerCache::owned(const Kind& kind) const {
  for (const CacheReader* reader : owned_) {
    if (reader->kind().same_as(kind)) return *reader;
  }
  throw bad_input("the controller of {} owns no kind {} of {}. Add it to ControllerOptions::owns",
                  kind_.name(), in_quotes(kind.name()), in_quotes(kind.api_version()));
}

std::vector<const CacheReader*> ControllerCache::filled(const Kind& kind,
                                                        std::string_view ns) const {
  std::vector<const CacheReader*> found;
  for (const CacheReader* reader : readable_) {
    if (!reader->kind().same_as(kind) || !reader->covers(ns)) continue;
    if (const std::optional<Error> gap = reader->gap(ns)) throw Error(*gap);
    found.push_back(reader);
  }
  if (!found.empty()) return found;
  throw bad_input(
      "the controller of {} caches no {}{}. Add it to "
      "ControllerOptions::watches, or ask the client",
      kind_.name(), in_quotes(kind.name()), ns.empty() ? "" : " in namespace " + in_quotes(ns));
}

std::string_view ControllerCache::namespace_for(const Kind& kind, std::string_view ns) const {
  const std::optional<ApiResource> resource = known_resource(client_, kind);
  return resource && !resource->namespaced ? std::string_view() : ns;
}

}  // namespace rootward::detail
