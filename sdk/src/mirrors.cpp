#include "mirrors.hpp"

#include <algorithm>

#include "rootward/kube/detail/client_hooks.hpp"
#include "rootward/kube/detail/strings.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/selector.hpp"
#include "thrown.hpp"

namespace rootward {
namespace detail {
namespace {

Entry identity_of(const Object& object) {
  return {object.uid(), object.resource_version(), object.generation()};
}

const Json& fields_applied(const Object& object, std::string_view manager) {
  const Json& records = object["metadata"]["managedFields"];
  for (const Json& record : records.items()) {
    if (record["manager"] == manager && record["operation"] == "Apply" &&
        !record.contains("subresource")) {
      return record;
    }
  }
  return records[records.size()];  // null
}

Mirror::Project owned_projection(const Kind& owner_kind, const std::string& manager) {
  return [owner_kind, manager](const Object& object) -> EntryPtr {
    const std::optional<OwnerReference> owner = object.controller();
    if (!owner || !owner->kind.same_as(owner_kind)) return nullptr;
    // Our root owner may be of the reconciled kind, and its metrics Service is not for pruning.
    if (object.label("app.kubernetes.io/managed-by") == "rootward" &&
        object.label("rootward.io/name")) {
      return nullptr;
    }
    Entry entry = identity_of(object);
    entry.text = owner->name;
    entry.indexed.emplace_back(0, owner->uid);
    // Whoever changes a field of ours takes it out of our record, and a busy status touches neither
    // that nor the generation.
    const Json& record = fields_applied(object, manager);
    entry.fingerprint = stable_hash(entry.generation > 0 && !record.is_null()
                                        ? concat(entry.generation, record.dump())
                                        : entry.version);
    return std::make_shared<const Entry>(std::move(entry));
  };
}

// A kind without generations passes every change.
bool same_generation(const EntryPtr& before, const EntryPtr& after) {
  return before && after && before->uid == after->uid && after->generation > 0 &&
         before->generation == after->generation;
}

bool holds_finalizer(const Entry& entry, const ControllerOptions& options) {
  if (!options.finalizer.clean_up) return false;
  const Json object = Json::parse(entry.text);
  const std::vector<Json>& all = object["metadata"]["finalizers"].items();
  return std::find(all.begin(), all.end(), Json(options.finalizer.name)) != all.end();
}

void sort_distinct(std::vector<Key>& keys) {
  std::sort(keys.begin(), keys.end());
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
}

}  // namespace

bool applied_by(const Object& object, std::string_view manager) {
  return !fields_applied(object, manager).is_null();
}

std::uint64_t digest_of(const Json& json) {
  return stable_hash(json.dump());
}

Mirrors::Mirrors(const Client& client, const Kind& kind, const ControllerOptions& options,
                 const std::vector<std::string>& namespaces, std::function<void(const Key&)> wake)
    : kind_(kind), options_(options), wake_(std::move(wake)), client_(client) {
  cached_.emplace_back(
      kind, namespaces, whole(kind, options.label_selector),
      [this](const Key& key, const EntryPtr& before, const EntryPtr& after) {
        const bool muted = options_.generation_only && same_generation(before, after) &&
                           holds_finalizer(*before, options_) == holds_finalizer(*after, options_);
        if (open_ && !muted) wake_(key);
      });
  for (const Watched& watched : options.watches) {
    cached_.emplace_back(
        watched.kind, watched.namespaces.empty() ? namespaces : watched.namespaces,
        whole(watched.kind, watched.label_selector),
        [this, &watched](const Key&, const EntryPtr& before, const EntryPtr& after) {
          if (watched.generation_only && same_generation(before, after)) return;
          for (const EntryPtr& entry : {before, after}) wake_mapped(watched, entry);
        });
  }
  for (const Kind& each : options.owns) {
    owned_.emplace_back(each, namespaces, owned_projection(kind, field_manager_of(client)),
                        [this](const Key& key, const EntryPtr& before, const EntryPtr& after) {
                          if (before) wake_owner(key.ns, before->text);
                          if (after && (!before || before->text != after->text)) {
                            wake_owner(key.ns, after->text);
                          }
                        });
  }

  follow(own(), {.label_selector = options.label_selector});
  for (std::size_t i = 0; i < options.watches.size(); ++i) {
    const Watched& watched = options.watches[i];
    follow(cached_[i + 1],
           {.label_selector = watched.label_selector, .metadata_only = watched.metadata_only});
  }
  for (Part& part : owned_) follow(part, {.metadata_only = true});
}

Mirror::Project Mirrors::whole(const Kind& kind, const std::string& selector) const {
  return [this, kind, wanted = LabelSelector::parse(selector)](const Object& object) -> EntryPtr {
    if (!wanted.empty() && !wanted.matches(object.labels())) return nullptr;
    Entry entry = identity_of(object);
    Object trimmed = object;
    trimmed.edit("metadata").erase("managedFields");
    entry.text = trimmed.dump();
    entry.text.shrink_to_fit();
    entry.fingerprint = digest_of(object["status"]);
    for (std::size_t i = 0; i < options_.indexes.size(); ++i) {
      const Index& index = options_.indexes[i];
      if (!index.kind.same_as(kind)) continue;
      try {
        for (std::string& value : index.values(trimmed)) {
          entry.indexed.emplace_back(i, std::move(value));
        }
      } catch (...) {
        log::error("an index function failed: " + thrown(),
                   {{"index", index.name}, {"key", object.key().text()}});
      }
    }
    return std::make_shared<const Entry>(std::move(entry));
  };
}

void Mirrors::follow(Part& part, WatchOptions options) {
  Mirror& mirror = part.mirror;
  for (std::size_t feed = 0; feed < mirror.feeds().size(); ++feed) {
    options.handlers_sweep = true;
    options.ns = mirror.feeds()[feed];
    WatchHandlers handlers{
        .list_started = [&mirror, feed] { mirror.list_started(feed); },
        .put = [&mirror, feed](const Item& item) { mirror.put(feed, item.object()); },
        .erase = [&mirror, feed](const Item& item) { mirror.erase(feed, item.key()); },
        .list_finished = [&mirror, feed] { mirror.list_finished(feed); },
        .failed = [&mirror, feed](const Error& error) { mirror.failed(feed, error); }};
    watches_.emplace_back(part.kind, Watch(client_, part.kind, std::move(handlers), options));
  }
}

void Mirrors::open() {
  open_ = true;
  for (const Key& key : own().mirror.keys()) wake_(key);
}

// An object that is not cached yet will be woken when it is.
void Mirrors::wake_owner(const std::string& ns, const std::string& name) const {
  if (!open_) return;
  for (const Key& key : {Key{ns, name}, Key{"", name}}) {
    if (cached_.front().mirror.get(key)) return wake_(key);
  }
}

void Mirrors::wake_mapped(const Watched& watched, const EntryPtr& entry) const {
  if (!open_ || !entry || !watched.map) return;
  const Object object(Json::parse(entry->text));
  try {
    for (const Key& key : watched.map(object, cache())) {
      wake_owner(key.ns.empty() ? object.ns() : key.ns, key.name);
    }
  } catch (...) {
    log::error("a mapping function failed: " + thrown(),
               {{"kind", watched.kind.name()}, {"key", object.key().text()}});
  }
}

bool Mirrors::ready() const {
  if (ready_) return true;
  for (const auto& [kind, watch] : watches_) {
    const WatchStatus status = watch.status();
    if (!status.synced && !status.refused) return false;
  }
  return ready_ = true;
}

std::vector<WatchStatus> Mirrors::watches() const {
  std::vector<WatchStatus> reports;
  for (const auto& [kind, watch] : watches_) {
    // Only discovery knows the plural, and a scrape must not wait for the cluster.
    if (const std::optional<Resource> resource = known_resource(client_, kind)) {
      reports.push_back(watch.status());
      reports.back().resource = resource->plural;
    }
  }
  return reports;
}

Mirrors::Part& Mirrors::owned(const Kind& kind) {
  for (Part& part : owned_) {
    if (part.kind.same_as(kind)) return part;
  }
  throw Error(ErrorCode::BadInput,
              concat("the controller of ", kind_.name(), " owns no kind ", in_quotes(kind.name()),
                     " of ", in_quotes(kind.api_version()), ". Add it to ControllerOptions::owns"));
}

std::vector<const Mirror*> Mirrors::filled(const Kind& kind, std::string_view ns) const {
  std::vector<const Mirror*> found;
  for (const Part& part : cached_) {
    if (!part.kind.same_as(kind) || !part.mirror.covers(ns)) continue;
    if (const std::optional<Error> gap = part.mirror.gap(ns)) throw Error(*gap);
    found.push_back(&part.mirror);
  }
  if (!found.empty()) return found;
  throw Error(ErrorCode::BadInput,
              concat("the controller of ", kind_.name(), " caches no ", in_quotes(kind.name()),
                     ns.empty() ? "" : " in namespace " + in_quotes(ns),
                     ". Add it to ControllerOptions::watches, or ask the client"));
}

std::string_view Mirrors::namespace_for(const Kind& kind, std::string_view ns) const {
  const std::optional<Resource> resource = known_resource(client_, kind);
  return resource && !resource->namespaced ? std::string_view() : ns;
}

std::optional<Object> Mirrors::get(const Kind& kind, const Key& key) const {
  const std::optional<Resource> resource = known_resource(client_, kind);
  const Key exact{std::string(namespace_for(kind, key.ns)), key.name};
  if (resource && resource->namespaced && key.ns.empty()) {
    // Any default would answer "absent" for an object that is elsewhere.
    throw Error(ErrorCode::BadInput, concat("cannot look up the ", kind.name(), ' ',
                                            in_quotes(key.name), ": its key needs a namespace"));
  }
  for (const Mirror* mirror : filled(kind, exact.ns)) {
    if (const EntryPtr entry = mirror->get(exact)) return Object(Json::parse(entry->text));
  }
  return {};
}

std::vector<Key> Mirrors::keys(const Kind& kind, std::string_view ns) const {
  ns = namespace_for(kind, ns);
  std::vector<Key> all;
  for (const Mirror* mirror : filled(kind, ns)) {
    for (Key& key : mirror->keys(ns)) all.push_back(std::move(key));
  }
  sort_distinct(all);
  return all;
}

std::vector<Key> Mirrors::find(std::string_view index, std::string_view value,
                               std::string_view ns) const {
  for (std::size_t i = 0; i < options_.indexes.size(); ++i) {
    if (options_.indexes[i].name != index) continue;
    ns = namespace_for(options_.indexes[i].kind, ns);
    std::vector<Key> all;
    for (const Mirror* mirror : filled(options_.indexes[i].kind, ns)) {
      for (Key& key : mirror->find(i, value, ns)) all.push_back(std::move(key));
    }
    sort_distinct(all);
    return all;
  }
  throw Error(ErrorCode::BadInput,
              concat("the controller of ", kind_.name(), " has no index ", in_quotes(index),
                     ". Add it to ControllerOptions::indexes"));
}

}  // namespace detail

std::optional<Object> Cache::get(const Kind& kind, const Key& key) const {
  return mirrors_->get(kind, key);
}

std::vector<Key> Cache::keys(const Kind& kind, std::string_view ns) const {
  return mirrors_->keys(kind, ns);
}

std::vector<Key> Cache::find(std::string_view index, std::string_view value,
                             std::string_view ns) const {
  return mirrors_->find(index, value, ns);
}

}  // namespace rootward
