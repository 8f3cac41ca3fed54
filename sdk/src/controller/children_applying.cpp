// Applying a child, with no request if it is as we left it.
#include "children.hpp"
#include "drift_repair.hpp"
#include "parent.hpp"
#include "rootward/admission/guard.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/managed/names.hpp"
#include "unmergeable_drift.hpp"

namespace rootward::detail {
namespace {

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

struct Children::Wanted {
  const CacheReader& reader;
  Key key;
  Object manifest;
  bool blocking = false;  // whether its reference is to have blockOwnerDeletion
  std::uint64_t unblocking_digest = digest_of(manifest);

  std::uint64_t digest() const { return unblocking_digest + (blocking ? 1 : 0); }
  // One that blocks is left so, even while we may not ask for that.
  bool is_met_by(std::uint64_t applied) const {
    return applied == digest() || applied == unblocking_digest + 1;
  }
  Lost lost_from(const Entry& stamped) const {
    return lost_fields(manifest, *reader.applied_fields(stamped));
  }
};

// What this process saw the server answer counts for more than a stamp, which is only for a child
// that it has yet to apply.
bool Children::is_as_we_left_it(const Wanted& wanted, const Entry& cached) const {
  const CacheReader& reader = wanted.reader;
  if (reader.has_note(wanted.key)) {
    return reader.has_applied(wanted.key, wanted.unblocking_digest + 1) ||
           reader.has_applied(wanted.key, wanted.digest());
  }
  const std::optional<Stamp> stamp = reader.stamp(cached);
  if (!stamp || !wanted.is_met_by(stamp->digest) || cached.generation > stamp->generation ||
      call_.deps().pass != nullptr) {
    return false;
  }
  // The generation shows what the fields cannot, such as an empty list that has been filled.
  const Lost tolerated = cached.generation > 0 ? Lost::EmptyValues : Lost::Nothing;
  if (wanted.lost_from(cached) > tolerated || !reader.is_in_order(cached, wanted.manifest)) {
    return false;
  }
  reader.note_as_applied(wanted.key, cached, stamp->digest);
  return true;
}

// A stamp changes only along with something else, so that it causes no write of its own. `cached`
// is null if the child is not ours.
std::optional<Stamp> Children::stamp_for(const Wanted& wanted, const Entry* cached,
                                         bool exists) const {
  std::optional<Stamp> stamp = cached != nullptr ? wanted.reader.stamp(*cached) : std::nullopt;
  if (call_.deps().pass != nullptr) return stamp;  // a plan or a test shows the author's fields
  if (!exists) return Stamp{wanted.digest(), 1};
  if (!stamp || (stamp->digest == wanted.digest() && wanted.lost_from(*cached) != Lost::Values)) {
    return stamp;
  }
  return Stamp{wanted.digest(), cached->generation + 1};
}

// `uid` is empty for a child that should be absent, and `basis` if it may be in any version.
Object Children::apply(Wanted& wanted, const std::string& uid,
                       const std::optional<std::string>& basis,
                       const std::function<std::optional<Stamp>()>& stamp) {
  const auto request = [&](Object& body) {
    if (basis) {
      body.set({"metadata", "resourceVersion"}, uid.empty() ? managed::kNoSuchVersion : *basis);
    }
    if (!uid.empty()) body.set({"metadata", "uid"}, uid);
    const auto write = [&] {
      return wanted.reader.write(call_.client(), wanted.key, basis,
                                 [&] { return call_.client().apply(body); });
    };
    const std::optional<Stamp> value = stamp();
    if (!value) return write();
    put_stamp(body, wanted.reader.stamp_name(), *value);
    try {
      return write();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::Denied || admission::is_guard_denial(error)) throw;
    }
    // A policy on labels or annotations must not stop the work.
    remove_stamp(body, wanted.reader.stamp_name());
    return write();
  };
  Object stored = send(wanted.manifest, wanted.blocking, request);
  wanted.reader.note_applied(stored, wanted.digest());
  return stored;
}

// For a child whose stamp is missing, as after an adoption or an upgrade, or names another
// generation. Only an apply without this could tell whether anything else had changed.
void Children::add_stamp(Wanted& wanted, const Object& stored) try {
  const auto stamp = [&] { return Stamp{wanted.digest(), stored.generation()}; };
  try {
    apply(wanted, stored.uid(), stored.resource_version(), stamp);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Conflict) throw;
    apply(wanted, stored.uid(), std::nullopt, stamp);  // its own controller has answered already
  }
} catch (const Error& error) {
  log::debug(error.what());
}

// After a failed apply. It first mends what would make the next one fail too.
bool Children::may_try_again(const Wanted& wanted, const std::string& uid,
                             const Error& error) const {
  if (error.code() == ErrorCode::Conflict) return true;
  return is_merge_clash(error) && !uid.empty() && call_.deps().pass == nullptr &&
         repair_drift(call_.client(), wanted.manifest, uid, clashing_parts_patch);
}

// Only under the manifest that was last applied is it certain that a missing container was there.
void Children::undo_renaming(const Wanted& wanted, const Entry& cached) const {
  const std::optional<Stamp> stamp = wanted.reader.stamp(cached);
  if (stamp && wanted.is_met_by(stamp->digest) && call_.deps().pass == nullptr &&
      has_lost_container(wanted.manifest, *wanted.reader.applied_fields(cached))) {
    repair_drift(call_.client(), wanted.manifest, cached.uid, container_names_patch);
  }
}

bool Children::undo_override(const Wanted& wanted, const Object& stored) const {
  return call_.deps().pass == nullptr &&
         has_overridden_variable(wanted.manifest["spec"], stored["spec"]) &&
         repair_drift(call_.client(), wanted.manifest, stored.uid(), clashing_parts_patch);
}

Applied Children::write(Object manifest, const OwnedOptions& options, Existing existing) {
  if (const PassHooks* pass = call_.deps().pass; pass != nullptr && pass->wanted) {
    pass->wanted(manifest);
  }
  const CacheReader& reader = call_.readers().owned(manifest.kind());
  const Key key = resolve_key(reader, manifest.key());
  std::int64_t& generation = wanted_[{&reader, key}];
  check_secret_values(manifest);
  Json& metadata = manifest.edit("metadata");
  for (const char* field : {"namespace", "uid", "resourceVersion", "managedFields"}) {
    metadata.erase(field);
  }
  if (!key.ns.empty()) metadata.set("namespace", key.ns);
  remove_stamp(manifest, reader.stamp_name());  // it may have been read from the cluster
  mark_as_child(manifest, key, metadata["ownerReferences"]);
  Wanted wanted{reader, key, std::move(manifest), is_elsewhere(key) || may_block()};
  const bool stamps = existing == Existing::Update && takes_stamp(reader.kind());
  const bool first = !reader.has_note(key);

  std::string uid;  // without one, we take it to be absent
  std::string version;
  EntryPtr cached = reader.get(key);
  if (controls(cached)) {
    uid = cached->uid;
    version = cached->version;
    generation = cached->generation;
    if (existing == Existing::Leave || is_as_we_left_it(wanted, *cached)) return Applied::Unchanged;
    undo_renaming(wanted, *cached);
  }
  for (int tries = 1;; ++tries) {
    std::optional<std::string> basis;
    if (uid.empty() || tries <= kTriesWithVersion) basis = version;
    try {
      std::optional<Stamp> stamp;
      Object stored = apply(wanted, uid, basis, [&] {
        const Entry* ours = controls(cached) ? cached.get() : nullptr;
        return stamp = stamps ? stamp_for(wanted, ours, !uid.empty()) : std::nullopt;
      });
      if (!uid.empty() && undo_override(wanted, stored)) {
        stored = apply(wanted, uid, std::nullopt, [&] { return stamp; });
      }
      generation = stored.generation();
      if (uid.empty()) return Applied::Created;
      const bool changed = stored.resource_version() != version;
      // One that is ahead, after a change of metadata alone, would hide the next change.
      const bool lacks_stamp = !stamp || (generation > 0 && stamp->generation != generation);
      const bool may_stamp = changed || (first && !stamp && is_safe_to_stamp(reader.kind()));
      if (stamps && lacks_stamp && may_stamp && call_.deps().pass == nullptr) {
        add_stamp(wanted, stored);
      }
      return changed ? Applied::Changed : Applied::Unchanged;
    } catch (const Error& error) {
      if (tries == kMostWriteTries || !may_try_again(wanted, uid, error)) throw;
    }
    const Object live = reader.read(call_.client(), key).value_or(Object());
    cached = reader.get(key);
    uid = live.uid();
    version = live.resource_version();
    if (!uid.empty()) check_takeover(live, options);
    if (!uid.empty() && existing == Existing::Leave) return adopt(reader, live);
  }
}

}  // namespace rootward::detail
