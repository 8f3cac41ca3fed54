#include "controller_cache.hpp"

#include "finalizers.hpp"
#include "parent.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/base/thrown.hpp"
#include "rootward/kube/detail/client_hooks.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/managed/names.hpp"

namespace rootward::detail {
namespace {

bool is_child_of(const Kind& owner_kind, bool anywhere, const Object& object) {
  const std::optional<Parent> owner = parent_of(object);
  // Our root owner may be of the reconciled kind, and its metrics Service is not for pruning.
  return owner && owner->kind.same_as(owner_kind) && (anywhere || !owner->by_label()) &&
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

// Whether a predicate says that this change is of no interest.
bool is_declined(const Predicate& wake_if, const CacheReader& reader, const EntryPtr& before,
                 const EntryPtr& after) try {
  if (!wake_if || !before || !after || before->uid != after->uid) return false;
  const Object now = reader.object(*after);
  return !now.deleting() && !wake_if(reader.object(*before), now);
} catch (const DoesNotFit&) {
  return false;  // the reconciler reports it, or this is the edit that corrects it
} catch (...) {
  log::error("a predicate failed: " + thrown(), {{"kind", reader.kind().name()}});
  return false;
}

Cause cause_in(const CacheReader& reader, Cause cause) {
  cause.listed = reader.listing(cause.key.ns);
  return cause;
}

std::vector<std::string> namespaces_for(const Owned& child, std::vector<std::string> operators) {
  if (!child.anywhere) return operators;
  if (child.namespaces.empty() || operators.empty()) return {};
  operators.insert(operators.end(), child.namespaces.begin(), child.namespaces.end());
  return operators;
}

}  // namespace

ControllerCache::ControllerCache(SharedCache& shared, const Client& client,
                                 const ControllerSpec& spec,
                                 const std::vector<std::string>& namespaces,
                                 std::function<void(const Key&, Wake, Cause)> wake)
    : client_(client), kind_(spec.kind), options_(spec.options), wake_(std::move(wake)) {
  const LabelSelector selector = LabelSelector::parse(options_.label_selector);
  readable_.push_back(&shared.add({.kind = kind_,
                                   .namespaces = namespaces,
                                   .selector = selector,
                                   .indexes = indexes_of(kind_),
                                   .changed = std::bind_front(&ControllerCache::own_changed, this),
                                   .fields = FieldSelector::parse(options_.field_selector)}));
  if (options_.finalizer.clean_up && !selector.empty()) {
    const auto filter = [this, selector](const Object& object) {
      return awaits_clean_up_outside(selector, options_.finalizer.name, object);
    };
    const auto changed = [this](const Key& key, const EntryPtr& before, const EntryPtr& after) {
      // Also when it goes, so that the queue forgets it.
      if (!open_) return;
      wake_(key, wake_for(before, after),
            cause_in(*unselected_, cause_of(TriggerType::Object, kind_, key, before, after)));
    };
    unselected_ = &shared.add(
        {.kind = kind_, .namespaces = namespaces, .filter = filter, .changed = changed});
  }
  for (std::size_t i = 0; i < options_.watches.size(); ++i) {
    const Watched& watched = options_.watches[i];
    const auto changed = std::bind_front(&ControllerCache::watched_changed, this, i);
    readable_.push_back(
        &shared.add({.kind = watched.kind,
                     .form = watched.metadata_only ? Form::Metadata : Form::Whole,
                     .namespaces = watched.namespaces.empty() ? namespaces : watched.namespaces,
                     .selector = LabelSelector::parse(watched.label_selector),
                     .indexes = indexes_of(watched.kind),
                     .changed = changed,
                     .fields = FieldSelector::parse(watched.field_selector)}));
  }
  for (const Kind& kind : options_.owns) {
    const Owned* given = child_options(options_, kind);
    const Owned child = given != nullptr ? *given : Owned();
    owned_.push_back(&shared.add(
        {.kind = kind,
         .form = Form::Identity,
         .namespaces = namespaces_for(child, namespaces),
         .filter = std::bind_front(is_child_of, kind_, child.anywhere),
         .field_manager = options_.field_manager,
         .changed = std::bind_front(&ControllerCache::owned_changed, this, owned_.size()),
         .keeps_text = static_cast<bool>(child.wake_if),
         .anywhere = child.anywhere}));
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
    for (const Key& key : reader->keys()) wake_(key, Wake::Change, {TriggerType::Start});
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
  const bool muted = ((options_.generation_only && same_generation(before, after)) ||
                      is_declined(options_.wake_if, *readable_.front(), before, after)) &&
                     finalized(before) == finalized(after);
  if (muted) return;
  wake_(key, wake_for(before, after),
        cause_in(*readable_.front(), cause_of(TriggerType::Object, kind_, key, before, after)));
}

void ControllerCache::watched_changed(std::size_t which, const Key& changed, const EntryPtr& before,
                                      const EntryPtr& after) const {
  const Watched& watched = options_.watches[which];
  if (!open_ || !watched.map || (watched.generation_only && same_generation(before, after))) return;
  const bool declined = is_declined(watched.wake_if, *readable_[which + 1], before, after);
  if (declined && !options_.finalizer.clean_up) return;
  const Cause cause = cause_in(
      *readable_[which + 1], cause_of(TriggerType::Watched, watched.kind, changed, before, after));
  const Wake wake = wake_for(before, after);
  std::set<Key> woken;  // both states usually give the same keys, and one change is one trigger
  for (const EntryPtr& entry : {before, after}) {
    if (!entry) continue;
    const Object object = readable_[which + 1]->object(*entry);
    try {
      for (const Key& key : watched.map(object, cache())) {
        const auto [full, is_new] = woken.insert({key.ns.empty() ? object.ns() : key.ns, key.name});
        if (is_new) wake_owner(full->ns, full->name, cause, wake, declined);
      }
    } catch (...) {
      log::error("a mapping function failed: " + thrown(),
                 {{"kind", watched.kind.name()}, {"key", object.key().text()}});
    }
  }
}

void ControllerCache::owned_changed(std::size_t which, const Key& key, const EntryPtr& before,
                                    const EntryPtr& after) const {
  if (!open_) return;
  const Kind& kind = options_.owns[which];
  const Owned* child = child_options(options_, kind);
  const bool same_owner = before && after && before->owner_name == after->owner_name;
  const bool declined = same_owner && before->owner_uid_hash == after->owner_uid_hash &&
                        child != nullptr &&
                        is_declined(child->wake_if, *owned_[which], before, after);
  const Cause cause =
      cause_in(*owned_[which], cause_of(TriggerType::Child, kind, key, before, after));
  // The owner of a child that is tracked by label is NAMESPACE/NAME.
  const auto wake = [&](const std::string& owner, Wake how) {
    const std::size_t slash = owner.find('/');
    if (slash == std::string::npos) return wake_owner(key.ns, owner, cause, how, declined);
    wake_owner(owner.substr(0, slash), owner.substr(slash + 1), cause, how, declined);
  };
  if (before) wake(before->owner_name, wake_for(before, after));
  if (after && !same_owner) wake(after->owner_name, Wake::Change);
}

// An object that is not cached yet will be woken when it is.
void ControllerCache::wake_owner(const std::string& ns, const std::string& name, const Cause& cause,
                                 Wake wake, bool only_if_deleting) const {
  if (!open_) return;
  for (const Key& key : {Key{ns, name}, Key{"", name}}) {
    const auto [entry, reader] = subject(key);
    if (!entry) continue;
    // A clean-up may be waiting for the very change that a predicate declined.
    if (only_if_deleting && !(options_.finalizer.clean_up && reader->object(*entry).deleting()))
      return;
    return wake_(key, wake, cause);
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
