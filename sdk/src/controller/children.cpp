// Deciding whether a child may be ours, and marking it so.
#include "children.hpp"

#include <algorithm>

#include "parent.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/client_hooks.hpp"
#include "rootward/kube/detail/managed_fields.hpp"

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
        "it exists, and this operator did not make it. Delete it, choose another name, or take it "
        "over with {.adopt = true}";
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
                      const std::function<Object(Object&)>& request) {
  // Else it is tracked by label.
  const bool referenced = body["metadata"]["ownerReferences"][0]["uid"] == call_.object().uid();
  const auto attempt = [&] {
    Object sent(body);
    if (referenced && blocking) {
      Json& reference = sent.edit("metadata").edit("ownerReferences").edit(0);
      if (!reference.contains("blockOwnerDeletion")) reference.set("blockOwnerDeletion", true);
    }
    return request(sent);
  };
  if (!referenced) return attempt();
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

}  // namespace rootward::detail
