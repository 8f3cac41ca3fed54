#include "pass.hpp"

#include <algorithm>

#include "rootward/kube/detail/client_hooks.hpp"
#include "rootward/kube/detail/strings.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::detail {
namespace {

// An object that others write without pause would defeat every precondition, so after this many
// tries a write rests on the read just before it.
constexpr int kTriesWithVersion = 2;
constexpr int kMostTries = 16;

// An apply with a version that no object has can create, and nothing else.
constexpr const char* kNoSuchVersion = "1";

bool holds(const Json& list, const Json& item) {
  return std::find(list.items().begin(), list.items().end(), item) != list.items().end();
}

Json outline(const Kind& kind, const Key& key) {
  Json object = {{"apiVersion", kind.api_version()},
                 {"kind", kind.name()},
                 {"metadata", {{"name", key.name}}}};
  if (!key.ns.empty()) object.set({"metadata", "namespace"}, key.ns);
  return object;
}

std::string described(const Kind& kind, const Key& key) {
  return concat(printable(kind.name()), ' ', in_quotes(key.text()));
}

// Its tests fail only if the finalizers themselves have changed, or the object was replaced.
Json finalizer_patch(const Object& object, const std::string& name, bool present) {
  const Json& before = object["metadata"]["finalizers"];
  Json after = Json::array();
  for (const Json& each : before.items()) {
    if (each != name) after.push_back(each);
  }
  if (present) after.push_back(name);
  return Json::array({{{"op", "test"}, {"path", "/metadata/uid"}, {"value", object.uid()}},
                      {{"op", "test"}, {"path", "/metadata/finalizers"}, {"value", before}},
                      {{"op", "add"}, {"path", "/metadata/finalizers"}, {"value", after}}});
}

void set_controller(Object& manifest, const Object& owner) {
  Json references = Json::array({controller_reference({owner.kind(), owner.name(), owner.uid()})});
  for (const Json& other : manifest["metadata"]["ownerReferences"].items()) {
    if (other["uid"] != owner.uid()) references.push_back(other);
  }
  manifest.set({"metadata", "ownerReferences"}, std::move(references));
}

}  // namespace

Pass::Pass(const Tools& tools, Mirrors& mirrors, Object object)
    : tools_(tools), mirrors_(mirrors), cache_(mirrors.cache()), object_(std::move(object)) {}

std::optional<Object> Pass::read(Part& part, const Key& key, const GetOptions& options) const {
  return part.mirror.through(key, {}, [&] { return tools_.client.get(part.kind, key, options); });
}

std::optional<Object> Pass::read_self() const {
  std::optional<Object> live = read(mirrors_.own(), object_.key());
  if (!live || live->uid() != object_.uid()) return {};
  return live;
}

bool Pass::has_finalizer(const std::string& name) const {
  return holds(object_["metadata"]["finalizers"], name);
}

bool Pass::set_finalizer(const std::string& name, bool present) {
  Part& own = mirrors_.own();
  const Key key = object_.key();
  for (int tries = 1; has_finalizer(name) != present; ++tries) {
    if (present && object_.deleting()) return false;
    try {
      // Whatever else has changed is in the answer, which is what gets reconciled: so no wake.
      object_ = *own.mirror.through(key, object_.resource_version(), [&] {
        return tools_.client.patch(own.kind, key, finalizer_patch(object_, name, present),
                                   {.type = PatchType::Json});
      });
      break;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::NotFound) return false;
      if (error.code() != ErrorCode::Invalid && error.code() != ErrorCode::Conflict) throw;
      std::optional<Object> live = read_self();
      if (!live) return false;
      if (live->resource_version() == object_.resource_version() || tries == kMostTries) throw;
      object_ = std::move(*live);
    }
  }
  object_.edit("metadata").erase("managedFields");
  return !(present && object_.deleting());
}

void Pass::apply_status(const Json& status) {
  if (!status.is_object()) throw Error(ErrorCode::BadInput, "a status must be a JSON object");
  Part& own = mirrors_.own();
  const Key key = object_.key();
  const std::uint64_t digest = digest_of(status);
  std::string version = object_.resource_version();
  if (const EntryPtr cached = own.mirror.get(key); cached && cached->uid == object_.uid()) {
    if (own.mirror.has_applied(key, digest)) return;
    if (cached->version == version && object_["status"] == status) return;
    version = cached->version;
  }
  for (int tries = 1;; ++tries) {
    Json body = outline(own.kind, key).set("status", status);
    std::optional<std::string> basis;
    if (tries <= kTriesWithVersion) body.set({"metadata", "resourceVersion"}, *(basis = version));
    try {
      const auto send = [&] { return tools_.client.apply_status(body); };
      return own.mirror.note_applied(*own.mirror.through(key, basis, send), digest);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::Conflict && error.status() != 404) throw;
      const std::optional<Object> live = read_self();
      if (!live) return;
      if (error.status() == 404) {
        throw Error(ErrorCode::BadInput,
                    concat("cannot write the status of ", described(own.kind, key),
                           ": its kind has no status subresource. Add `subresources: {status: {}}`"
                           " to its CustomResourceDefinition"));
      }
      if (tries == kMostTries) throw;
      version = live->resource_version();
    }
  }
}

// Fills in or drops the namespace, and refuses what the garbage collector or our watch would miss.
Key Pass::place(const Part& part, Key key) const {
  const std::optional<Resource> resource = tools_.client.find_resource(part.kind);
  const bool namespaced = !resource || resource->namespaced;
  if (!namespaced) key.ns.clear();
  if (namespaced && key.ns.empty()) key.ns = object_.ns();
  std::string why;
  if (key.name.empty()) {
    why = "it needs a metadata.name";
  } else if (!object_.ns().empty() && key.ns != object_.ns()) {
    why =
        "Kubernetes lets a namespaced object own only what is in its namespace. Write it with "
        "the client, and delete it in a finalizer";
  } else if (namespaced && key.ns.empty()) {
    why = "its owner is cluster-scoped, so it needs a metadata.namespace";
  } else if (!part.mirror.covers(key.ns)) {
    why = "we do not watch that namespace. Add it with --namespace, or use --all-namespaces";
  } else {
    return key;
  }
  throw Error(ErrorCode::BadInput, concat(described(object_.kind(), object_.key()), " cannot own ",
                                          described(part.kind, key), ": ", why));
}

bool Pass::controls(const EntryPtr& entry) const {
  return entry && entry->indexed.front().second == object_.uid();
}

void Pass::check_takeover(const Object& existing, const OwnedOptions& options) const {
  const std::optional<OwnerReference> owner = existing.controller();
  if (owner && owner->uid == object_.uid()) return;
  std::string why;
  if (owner && owner->kind.same_as(object_.kind()) && owner->name == object_.name()) {
    why = "it belongs to another owner of this name, and should soon be collected";
  } else if (owner) {
    why = concat("it belongs to ", described(owner->kind, {"", owner->name}),
                 ". Choose another name");
  } else if (!options.adopt && !applied_by(existing, field_manager_of(tools_.client))) {
    why =
        "it exists, and this operator did not make it. Choose another name, or take it over with "
        "{.adopt = true}";
  } else if (const std::optional<Object> live = read_self(); !live || live->deleting()) {
    // A deletion with --cascade=orphan has set it free, and our reference would get it collected.
    why = "its owner is being deleted";
  } else {
    return;
  }
  throw Error(ErrorCode::Conflict,
              concat("cannot apply ", described(existing.kind(), existing.key()), ": ", why));
}

Applied Pass::apply_owned(Json manifest, const OwnedOptions& options) {
  Object body(std::move(manifest));
  Part& part = mirrors_.owned(body.kind());
  const Key key = place(part, body.key());
  std::int64_t& generation = wanted_[{&part, key}];
  for (const char* field : {"namespace", "uid", "resourceVersion", "managedFields"}) {
    body.edit("metadata").erase(field);
  }
  if (!key.ns.empty()) body.set({"metadata", "namespace"}, key.ns);
  set_controller(body, object_);
  const std::uint64_t digest = digest_of(body);

  Entry known;  // without a uid, we take it to be absent
  if (const EntryPtr cached = part.mirror.get(key); controls(cached)) {
    known = *cached;
    generation = known.generation;
    if (part.mirror.has_applied(key, digest)) return Applied::Unchanged;
  }
  for (int tries = 1;; ++tries) {
    Json sent = body;
    std::optional<std::string> basis;
    if (known.uid.empty() || tries <= kTriesWithVersion) {
      basis = known.version;
      sent.set({"metadata", "resourceVersion"}, known.uid.empty() ? kNoSuchVersion : *basis);
    }
    if (!known.uid.empty()) sent.set({"metadata", "uid"}, known.uid);
    try {
      const Object stored =
          *part.mirror.through(key, basis, [&] { return tools_.client.apply(sent); });
      part.mirror.note_applied(stored, digest);
      generation = stored.generation();
      if (known.uid.empty()) return Applied::Created;
      return stored.resource_version() == known.version ? Applied::Unchanged : Applied::Changed;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::Conflict || tries == kMostTries) throw;
    }
    const std::optional<Object> live = read(part, key, {.metadata_only = true});
    if (live) check_takeover(*live, options);
    known = live ? Entry{live->uid(), live->resource_version()} : Entry();
  }
}

std::vector<Key> Pass::owned(const Kind& kind) const {
  const Part& part = mirrors_.owned(kind);
  if (const std::optional<Error> gap = part.mirror.gap(object_.ns())) throw Error(*gap);
  return part.owned_by(object_.uid());
}

bool Pass::keep(const Kind& kind, Key key) {
  Part& part = mirrors_.owned(kind);
  key = place(part, std::move(key));
  if (const std::optional<Error> gap = part.mirror.gap(key.ns)) throw Error(*gap);
  const EntryPtr cached = part.mirror.get(key);
  std::int64_t& generation = wanted_[{&part, key}];
  if (!controls(cached)) return false;
  generation = std::max(generation, cached->generation);
  return true;
}

// A deletion cannot be taken back, so it never rests on a cached spec. Reading a newer one wakes
// us.
bool Pass::may_prune() const {
  const std::optional<Object> live = read_self();
  if (!live || live->deleting() != object_.deleting()) return false;
  if (holds((*live)["metadata"]["finalizers"], "orphan")) return false;
  if (live->generation() > 0) return live->generation() == object_.generation();
  const auto substance = [](Json object) {
    object.erase("metadata");
    object.erase("status");
    return object;
  };
  return substance(*live) == substance(object_);
}

void Pass::prune() {
  bool checked = false;
  for (Part& part : mirrors_.owned()) {
    // Once it is listed, each object that it brings wakes its owner.
    if (part.mirror.gap(object_.ns())) continue;
    for (const Key& key : part.owned_by(object_.uid())) {
      if (wanted_.contains({&part, key})) continue;
      if (!checked && !may_prune()) return;
      checked = true;
      const std::optional<Object> live = read(part, key, {.metadata_only = true});
      if (!live || live->deleting()) continue;
      if (live->controller().value_or(OwnerReference()).uid != object_.uid()) continue;
      // Others may make objects for the same controller, as Kubernetes makes a Service's slices.
      if (!applied_by(*live, field_manager_of(tools_.client))) continue;
      try {
        tools_.client.remove(part.kind, key, {.uid = live->uid()});
        log::info("pruned", {{"kind", part.kind.name()}, {"pruned", key.text()}});
      } catch (const Error& error) {
        if (error.code() != ErrorCode::Conflict) throw;  // a namesake has replaced it
      }
    }
  }
}

rollout::Summary Pass::rollouts() const {
  if (tools_.tracker == nullptr) {
    throw Error(ErrorCode::BadInput, "Context::rollouts() needs Operator::track_rollouts()");
  }
  const std::vector<Kind> workloads = tools_.tracker->kinds();
  rollout::SummaryOptions options;
  for (const Part& part : mirrors_.owned()) {
    const auto is_it = [&](const Kind& kind) { return kind.same_as(part.kind); };
    if (std::none_of(workloads.begin(), workloads.end(), is_it)) continue;
    for (const auto& [which, generation] : wanted_) {
      if (which.first != &part || generation == 0) continue;
      Object expected(outline(part.kind, which.second));
      expected.set({"metadata", "generation"}, generation);
      // The tracker may still know a namesake that is gone.
      if (const EntryPtr cached = part.mirror.get(which.second)) {
        expected.set({"metadata", "uid"}, cached->uid);
      }
      options.expected.push_back(std::move(expected));
    }
  }
  return rollout::Summary(tools_.tracker->owned_by(object_.uid()), options);
}

}  // namespace rootward::detail
