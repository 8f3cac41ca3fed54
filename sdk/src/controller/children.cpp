#include "children.hpp"

#include <algorithm>

#include "finalizers.hpp"
#include "parent.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/client_hooks.hpp"
#include "rootward/kube/detail/managed_fields.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/managed/names.hpp"
#include "rootward/rollout/kinds.hpp"

namespace rootward::detail {
namespace {

constexpr Duration kAskToBlockAgain = std::chrono::minutes(5);

// The owner's reference comes first. An author's own choice of blockOwnerDeletion stays.
Json references_with(const Object& owner, const Json& references) {
  Json all = Json::array({controller_reference({owner.kind(), owner.name(), owner.uid()})});
  for (const Json& other : references.items()) {
    if (other["uid"] != owner.uid()) {
      all.push_back(other);
    } else if (other["blockOwnerDeletion"] == false) {
      all.edit(0).set("blockOwnerDeletion", false);
    }
  }
  return all;
}

// What they hold cannot be made again.
bool holds_data(const Kind& kind) {
  return kind.group().empty() &&
         (kind.name() == "Secret" || kind.name() == "PersistentVolumeClaim");
}

// The server's error would quote the value, and errors become Events.
void check_secret_values(const Object& manifest) {
  if (manifest.kind() != Kind("v1", "Secret")) return;
  for (const char* part : {"data", "stringData"}) {
    const Json& values = manifest[part];
    const auto is_text = [](const auto& one) {
      return one.value.is_string() || one.value.is_null();
    };
    if (values.is_null() || (values.is_object() && std::all_of(values.members().begin(),
                                                               values.members().end(), is_text))) {
      continue;
    }
    throw Error(ErrorCode::Invalid, fmt::format("cannot apply {}: its {} must be a map of strings",
                                                described(manifest.kind(), manifest.key()), part));
  }
}

}  // namespace

// Fills in or drops the namespace, and rejects what the garbage collector or our watch would miss.
Key Children::resolve_key(const CacheReader& reader, Key key) const {
  const std::optional<ApiResource> resource = call_.client().find_resource(reader.kind());
  const bool namespaced = !resource || resource->namespaced;
  if (!namespaced) key.ns.clear();
  if (namespaced && key.ns.empty()) key.ns = call_.object().ns();
  std::string why;
  if (key.name.empty()) {
    why = "it needs a metadata.name";
  } else if (is_elsewhere(key) && !reader.options().anywhere) {
    why =
        "Kubernetes lets a namespaced object own only what is in its namespace. To track it by "
        "label, add its kind to ControllerOptions::children with `anywhere = true`";
  } else if (namespaced && key.ns.empty()) {
    why = "its owner is cluster-scoped, so it needs a metadata.namespace";
  } else if (!reader.covers(key.ns) && reader.options().anywhere) {
    why = "we do not watch that namespace. Add it to the kind's `namespaces` in `children`";
  } else if (!reader.covers(key.ns)) {
    why = "we do not watch that namespace. Add it with --namespace, or use --all-namespaces";
  } else {
    return key;
  }
  throw bad_input("{} cannot own {}: {}", described(call_.object().kind(), call_.object().key()),
                  described(reader.kind(), key), why);
}

// Beyond the reach of an owner reference.
bool Children::is_elsewhere(const Key& key) const {
  return !call_.object().ns().empty() && key.ns != call_.object().ns();
}

// Where the object's children of a kind may be; empty for any namespace.
std::string_view Children::scope_of(const CacheReader& reader) const {
  return reader.options().anywhere ? std::string_view() : call_.object().ns();
}

void Children::mark_as_child(Json& object, const Key& key, const Json& references) const {
  if (!is_elsewhere(key)) {
    object.set({"metadata", "ownerReferences"}, references_with(call_.object(), references));
    return;
  }
  for (const Json& reference : references.items()) {
    // The garbage collector would not find our object from there, and would delete the child.
    if (reference["controller"] != true && reference["uid"] != call_.object().uid()) continue;
    throw bad_input(
        "the child {} is outside its owner's namespace, so leave out its ownerReferences",
        in_quotes(key.text()));
  }
  label_as_child(object, call_.object());
}

bool Children::controls(const EntryPtr& entry) const {
  return entry && entry->owner_uid_hash == stable_hash(call_.object().uid());
}

void Children::check_takeover(const Object& existing, const OwnedOptions& options) const {
  std::optional<Parent> owner = parent_of(existing);
  if (owner && owner->uid == call_.object().uid()) return;
  // Nothing collects what is left of an earlier object of our name, as after a restore.
  if (owner && owner->by_label() && owner->kind.same_as(call_.object().kind()) &&
      Key{owner->ns, owner->name} == call_.object().key()) {
    owner.reset();
  }
  std::string why;
  if (owner && !owner->by_label() && !is_elsewhere(existing.key()) &&
      owner->kind.same_as(call_.object().kind()) && owner->name == call_.object().name()) {
    why = "it belongs to another owner of this name, and should soon be collected";
  } else if (owner) {
    why = fmt::format("it belongs to {}. Choose another name",
                      described(owner->kind, {owner->ns, owner->name}));
  } else if (!options.adopt &&
             applied_entry(existing, field_manager_of(call_.client())) == nullptr) {
    why =
        "it exists, and this operator did not make it. Choose another name, or take it over with "
        "{.adopt = true}";
  } else if (const std::optional<Object> live = call_.read_self(); !live || live->deleting()) {
    // A deletion with --cascade=orphan has orphaned it, and our reference would get it collected.
    why = "its owner is being deleted";
  } else {
    return;
  }
  throw Error(ErrorCode::Conflict,
              fmt::format("cannot apply {}: {}", described(existing.kind(), existing.key()), why));
}

bool Children::may_block() const {
  return Instant::clock::now() >= policy_.may_not_block_until.load();
}

// Where OwnerReferencesPermissionEnforcement is on, setting blockOwnerDeletion takes a right, and
// so does any change to a reference. Only trying tells which form we may write.
Object Children::send(const Json& body, bool& blocking,
                      const std::function<Object(const Json&)>& request) {
  const Json& first = body["metadata"]["ownerReferences"][0];
  if (first["uid"] != call_.object().uid()) return request(body);  // it is tracked by label
  const auto attempt = [&] {
    Json sent = body;
    Json& reference = sent.edit("metadata").edit("ownerReferences").edit(0);
    if (blocking && !reference.contains("blockOwnerDeletion")) {
      reference.set("blockOwnerDeletion", true);
    }
    return request(sent);
  };
  try {
    return attempt();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Forbidden) throw;
  }
  blocking = !blocking;
  Object stored = attempt();
  policy_.may_not_block_until = blocking ? Instant() : Instant::clock::now() + kAskToBlockAgain;
  return stored;
}

Applied Children::write(Object manifest, const OwnedOptions& options, Existing existing) {
  const CacheReader& reader = call_.readers().owned(manifest.kind());
  const Key key = resolve_key(reader, manifest.key());
  std::int64_t& generation = wanted_[{&reader, key}];
  check_secret_values(manifest);
  Json& metadata = manifest.edit("metadata");
  for (const char* field : {"namespace", "uid", "resourceVersion", "managedFields"}) {
    metadata.erase(field);
  }
  if (!key.ns.empty()) metadata.set("namespace", key.ns);
  mark_as_child(manifest, key, metadata["ownerReferences"]);
  bool blocking = is_elsewhere(key) || may_block();
  const auto digest = [base = digest_of(manifest)](bool blocks) { return base + (blocks ? 1 : 0); };

  std::string uid;  // without one, we take it to be absent
  std::string version;
  if (const EntryPtr cached = reader.get(key); controls(cached)) {
    uid = cached->uid;
    version = cached->version;
    generation = cached->generation;
    if (existing == Existing::Leave || reader.has_applied(key, digest(true)) ||
        reader.has_applied(key, digest(blocking))) {
      return Applied::Unchanged;
    }
  }
  for (int tries = 1;; ++tries) {
    Object body = manifest;
    std::optional<std::string> basis;
    if (uid.empty() || tries <= kTriesWithVersion) {
      basis = version;
      body.set({"metadata", "resourceVersion"}, uid.empty() ? managed::kNoSuchVersion : version);
    }
    if (!uid.empty()) body.set({"metadata", "uid"}, uid);
    try {
      const Object stored = send(body, blocking, [&](const Json& sent) {
        return reader.write(call_.client(), key, basis, [&] { return call_.client().apply(sent); });
      });
      reader.note_applied(stored, digest(blocking));
      generation = stored.generation();
      if (uid.empty()) return Applied::Created;
      return stored.resource_version() == version ? Applied::Unchanged : Applied::Changed;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::Conflict || tries == kMostWriteTries) throw;
    }
    const Object live = reader.read(call_.client(), key).value_or(Object());
    uid = live.uid();
    version = live.resource_version();
    if (!uid.empty()) check_takeover(live, options);
    if (!uid.empty() && existing == Existing::Leave) return adopt(reader, live);
  }
}

// Only its owner references change, or what stands for them.
Applied Children::adopt(const CacheReader& reader, const Object& child) {
  const Key key = child.key();
  wanted_[{&reader, key}] = child.generation();
  if (parent_of(child).value_or(Parent()).uid == call_.object().uid()) return Applied::Unchanged;
  Json patch = {{"metadata", {{"resourceVersion", child.resource_version()}}}};
  mark_as_child(patch, key, child["metadata"]["ownerReferences"]);
  bool blocking = may_block();
  send(patch, blocking, [&](const Json& sent) {
    return reader.write(call_.client(), key, {},
                        [&] { return call_.client().patch(reader.kind(), key, sent); });
  });
  return Applied::Changed;
}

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

rollout::Summary Children::rollouts() const {
  const bool given = call_.deps().pass != nullptr && call_.deps().pass->rollouts;
  if (call_.deps().tracker == nullptr && !given) {
    throw bad_input("Context::rollouts() needs Operator::track_rollouts()");
  }
  const std::vector<Kind> workloads =
      given ? rollout::workload_kinds() : call_.deps().tracker->kinds();
  const std::vector<WatchStatus> watches =
      given ? std::vector<WatchStatus>() : call_.deps().tracker->watches();
  // The verdict on the reconciled kind is read from the status that this summary goes into.
  const auto is_ours = [ours = call_.object().kind()](const Kind& kind) {
    return kind.same_as(ours) && rollout::is_custom_resource(kind);
  };
  rollout::SummaryOptions options;
  for (const CacheReader* reader : call_.readers().owned()) {
    const auto is_it = [&](const Kind& kind) { return kind.same_as(reader->kind()); };
    const auto awaits_it = [&](const WatchStatus& watch) {
      return !watch.synced && watch.refused && rollout::is_custom_resource(reader->kind()) &&
             rollout::spells(watch.resource, reader->kind());
    };
    if (is_ours(reader->kind()) ||
        (std::ranges::none_of(workloads, is_it) && std::ranges::none_of(watches, awaits_it))) {
      continue;
    }
    for (const auto& [which, generation] : wanted_) {
      if (which.first != reader || generation == 0 || is_elsewhere(which.second)) continue;
      Object expected(empty_object(reader->kind(), which.second));
      expected.set({"metadata", "generation"}, generation);
      // The tracker may still know an earlier object of this name.
      if (const EntryPtr cached = reader->get(which.second)) {
        expected.set({"metadata", "uid"}, cached->uid);
      }
      options.expected.push_back(std::move(expected));
    }
  }
  if (given) return call_.deps().pass->rollouts(std::move(options));
  std::vector<rollout::Rollout> owned = call_.deps().tracker->owned_by(call_.object().uid());
  std::erase_if(owned, [&](const rollout::Rollout& one) { return is_ours(one.kind()); });
  return rollout::Summary(std::move(owned), options);
}

}  // namespace rootward::detail
