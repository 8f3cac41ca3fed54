#include "rootward/managed/object_writer.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <utility>

#include "rootward/base/strings.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"
#include "webhook_entries.hpp"

namespace rootward::managed {

namespace {

using Clock = std::chrono::steady_clock;

// Not the client's, so that an author's own apply of the same object cannot remove our fields.
constexpr std::string_view kFieldManager = "rootward";
constexpr std::string_view kDigestNote = "rootward.io/digest";
constexpr std::string_view kWriterNote = "rootward.io/written-by";
constexpr std::string_view kPortsNote = "rootward.io/ports";
// An apply with a version that no object has can create, and nothing else.
constexpr std::string_view kNoSuchVersion = "1";

std::string digest(const Intent& intent) {
  return rootward::detail::hex(rootward::detail::stable_hash(
      fmt::format("{}{}", intent.object.dump(), intent.owner ? intent.owner->uid : "")));
}

std::string describe(const Object& object) {
  return fmt::format("{} {}", object.kind().name(), printable(object.key().text()));
}

// The server leaves out a field that holds its type's zero.
bool is_zero(const Json& value) {
  return value.empty() && !value.bool_or(false) && value.number_or(0) == 0 &&
         value.string_or("").empty();
}

// For lists to which others may add.
Json items_of(const Json& live, const Json& wanted) {
  Json found = Json::array();
  for (const Json& item : wanted.items()) {
    const auto holds = [&](const Json& other) { return fields_of(other, item) == item; };
    if (std::any_of(live.items().begin(), live.items().end(), holds)) found.push_back(item);
  }
  return found;
}

Json view_of(const Object& live, const Intent& intent) {
  const auto controller = live.controller();
  return {{"fields", fields_of(live, intent.object)},
          {"narrowed", mended_webhooks(live["webhooks"], intent.object["webhooks"]).has_value()},
          {"digest", live.annotation(kDigestNote).value_or("")},
          {"owned", controller == intent.owner}};
}

bool same_port(const Json& one, const Json& other) {
  return one["port"] == other["port"] &&
         one["protocol"].string_or("TCP") == other["protocol"].string_or("TCP");
}

// Apply knows a port by its number, and removes one only if no other manager has touched it. This
// returns `ports` without those that `before` records as ours and `wanted` has moved or dropped.
Json mended_ports(const Json& ports, const Object& before, const Json& wanted) {
  const auto record = before.annotation(kPortsNote);
  const auto& ours = wanted.items();
  Json result = Json::array();
  for (const Json& port : ports.items()) {
    const auto namesake = std::find_if(
        ours.begin(), ours.end(), [&](const Json& own) { return own["name"] == port["name"]; });
    const bool was_ours =
        record ? rootward::detail::contains(fmt::format(",{},", *record),
                                            fmt::format(",{},", port["name"].string_or("?")))
               : namesake != ours.end();
    if (!was_ours) {
      result.push_back(port);
    } else if (namesake != ours.end()) {
      result.push_back(same_port(port, *namesake) ? port : *namesake);
    }
  }
  return result;
}

// A merge patch for what apply cannot displace; empty if nothing is in the way.
Json clearing_patch(const Object& live, const Object& before, const Intent& intent) {
  Json patch;
  const auto controller = live.controller();
  if (intent.owner && controller && controller->uid != intent.owner->uid) {
    Json references = Json::array({controller_reference(*intent.owner)});
    for (const Json& reference : live["metadata"]["ownerReferences"].items()) {
      const std::string uid = reference["uid"].string_or("");
      if (uid != controller->uid && uid != intent.owner->uid) references.push_back(reference);
    }
    patch.set({"metadata", "ownerReferences"}, std::move(references));
  }
  const Json& ports = live["spec"]["ports"];
  Json mended = mended_ports(ports, before, intent.object["spec"]["ports"]);
  if (!mended.empty() && mended != ports) patch.set({"spec", "ports"}, std::move(mended));
  if (auto webhooks = mended_webhooks(live["webhooks"], intent.object["webhooks"])) {
    patch.set("webhooks", std::move(*webhooks));
  }
  if (!patch.empty()) patch.set({"metadata", "resourceVersion"}, live.resource_version());
  return patch;
}

Json configuration(const std::optional<Object>& live, const Intent& intent,
                   const ownerref::Link& pod) {
  Json object = intent.object;
  object.set({"metadata", "annotations", kDigestNote}, digest(intent));
  object.set({"metadata", "annotations", kWriterNote}, pod.name());
  std::vector<std::string> names;
  for (const Json& port : intent.object["spec"]["ports"].items()) {
    names.push_back(port["name"].string_or(""));
  }
  if (!names.empty()) {
    object.set({"metadata", "annotations", kPortsNote}, rootward::detail::join(names, ","));
  }
  Json reference = intent.owner ? controller_reference(*intent.owner) : Json(nullptr);
  if (live) {
    // We judged this very version to be ours, and its owner to be alive.
    object.set({"metadata", "uid"}, live->uid());
    object.set({"metadata", "resourceVersion"}, live->resource_version());
    // Any change to a reference, even dropping blockOwnerDeletion, would need `delete`.
    for (const Json& existing : (*live)["metadata"]["ownerReferences"].items()) {
      if (fields_of(existing, reference) == reference) reference = existing;
    }
  } else {
    object.set({"metadata", "resourceVersion"}, kNoSuchVersion);
  }
  if (intent.owner) object.set({"metadata", "ownerReferences"}, Json::array({reference}));
  return object;
}

Object write(const Client& client, const std::optional<Object>& live, const Intent& intent,
             const ownerref::Link& pod) {
  const auto apply = [&](const std::optional<Object>& base) {
    return client.apply(configuration(base, intent, pod),
                        {.field_manager = std::string(kFieldManager)});
  };
  if (!live) return apply(live);
  const auto clear = [&](const Json& patch) {
    return client.with_field_manager(std::string(kFieldManager))
        .patch(intent.object.kind(), live->key(), patch);
  };
  Object stored;
  try {
    stored = apply(live);
  } catch (const Error& error) {
    const Json patch = clearing_patch(*live, *live, intent);
    if (error.code() != ErrorCode::Invalid || patch.empty()) throw;
    return apply(clear(patch));
  }
  const Json leftovers = clearing_patch(stored, *live, intent);
  return leftovers.contains("spec") || leftovers.contains("webhooks") ? clear(leftovers) : stored;
}

bool runs(const Client& client, const ownerref::Link& ours, const std::string& name) {
  if (name.empty() || name == ours.name()) return false;
  try {
    const auto pod = client.get(ours.kind(), {ours.ns(), name});
    if (!pod || pod->deleting()) return false;
    const std::string phase = (*pod)["status"]["phase"].string_or("");
    return phase != "Succeeded" && phase != "Failed";
  } catch (const Error& error) {
    if (error.code() == ErrorCode::Forbidden || error.code() == ErrorCode::BadInput) return false;
    throw;
  }
}

// Names whoever last took one of its fields, as far as the object tells.
std::string contest_warning(const std::optional<Object>& live, const Intent& intent) {
  std::string rival;
  std::string latest;
  const Object none;
  for (const Json& entry : (live ? *live : none)["metadata"]["managedFields"].items()) {
    const std::string manager = entry["manager"].string_or("");
    if (manager == kFieldManager || entry["time"].string_or("") < latest) continue;
    latest = entry["time"].string_or("");
    rival = fmt::format(", probably {},", rootward::detail::in_quotes(manager));
  }
  return fmt::format(
      "another writer{} keeps {}{}, so we repair it less and less often. Have that writer leave it "
      "alone",
      rival, live ? "changing " : "deleting ", describe(intent.object));
}

// How the client words OwnerReferencesPermissionEnforcement's refusal.
constexpr std::string_view kOwnerRefusal = "changing an owner";

bool needs_delete(const Error& error) {
  return error.code() == ErrorCode::Forbidden &&
         rootward::detail::contains(error.what(), kOwnerRefusal);
}

}  // namespace

bool was_written(const Intent& intent, const Object& live) {
  return live.annotation(kDigestNote) == digest(intent);
}

std::optional<std::string> writer_of(const Object& live) {
  return live.annotation(kWriterNote);
}

Json fields_of(const Json& live, const Json& wanted) {
  if (wanted.is_null() || (live.is_null() && is_zero(wanted))) return wanted;
  if (wanted.is_array() && live.is_array() && live.size() == wanted.size()) {
    Json result = Json::array();
    for (std::size_t i = 0; i < wanted.size(); ++i) result.push_back(fields_of(live[i], wanted[i]));
    return result;
  }
  if (!wanted.is_object()) return live;
  Json result;
  for (const auto& [key, value] : wanted.members()) {
    if (key == "selector" || key == "labels") {
      // An empty value counts here. A selector is replaced whole: one more label changes it.
      Json held = live[key];
      for (const auto& member : live[key].members()) {
        if (key == "labels" && !value.contains(member.key)) held.erase(member.key);
      }
      result.set(key, held.empty() && value.empty() ? value : held);
    } else if (value.is_array() && (key == "ports" || key == "finalizers")) {
      result.set(key, items_of(live[key], value));
    } else {
      result.set(key, fields_of(live[key], value));
    }
  }
  return result;
}

ObjectWriter::Outcome ObjectWriter::sync(const Client& client, const std::optional<Object>& live,
                                         const Intent& intent, const ownerref::Link& pod,
                                         const std::function<bool()>& owners_stand) {
  std::string refusal;
  try {
    return sync_once(client, live, intent, pod, owners_stand);
  } catch (const Error& error) {
    if (!live || !intent.owner || !needs_delete(error)) throw;
    // Without the client's "cannot apply" or "cannot patch", so that the problem stays one.
    refusal = error.what();
    refusal.erase(0, refusal.find(kOwnerRefusal));
  }
  // All but the owner can still be kept.
  Outcome outcome = sync_once(client, live, {intent.object, live->controller()}, pod, owners_stand);
  outcome.state = State::Failed;
  outcome.problem = fmt::format("cannot make {} the owner of {}: {}",
                                ownerref::Link(*intent.owner, {}).text(), describe(*live), refusal);
  return outcome;
}

std::optional<ObjectWriter::Outcome> ObjectWriter::settled(const Object& live,
                                                           const Intent& intent) {
  const Json view = view_of(live, intent);
  if (view["fields"] == intent.object && view["owned"].as_bool() && !view["narrowed"].as_bool() &&
      was_written(intent, live)) {
    achieved_ = digest(intent);
    return Outcome{.object = live};
  }
  if (achieved_ != digest(intent) || view != altered_) return std::nullopt;
  return Outcome{State::Failed,
                 fmt::format("{} is not stored as we write it, and is left so: a mutating webhook "
                             "or policy changes it, or its schema drops one of our fields",
                             describe(live)),
                 live};
}

void ObjectWriter::reject(const Error& error, std::string attempt) {
  const bool ending = error.reason() == "NamespaceTerminating";
  rejection_ = {.attempt = std::move(attempt),
                .until = ending ? Clock::time_point::max() : Clock::now() + backoff_.next(),
                .state = ending ? State::OwnerGoing : State::Failed,
                .problem = ending ? "" : error.what()};
}

ObjectWriter::Outcome ObjectWriter::sync_once(const Client& client,
                                              const std::optional<Object>& live,
                                              const Intent& intent, const ownerref::Link& pod,
                                              const std::function<bool()>& owners_stand) {
  if (live) {
    if (live->deleting()) {
      return {State::Failed,
              fmt::format(
                  "{} is being deleted, and will be made again once its finalizers have let it go",
                  describe(*live)),
              live};
    }
    if (auto outcome = settled(*live, intent)) return std::move(*outcome);
    // Each replica has its way once, and then defers to a later writer for as long as that one's
    // Pod runs. So the newest wins an upgrade, with no clocks to compare.
    if (achieved_ == digest(intent) && !was_written(intent, *live) &&
        live->annotation(kDigestNote) &&
        runs(client, pod, live->annotation(kWriterNote).value_or(""))) {
      return {.state = State::Superseded, .object = live};
    }
  }
  if (achieved_ == digest(intent)) {
    const std::string change = live ? view_of(*live, intent).dump() : "";
    if (!repairs_.may_repair(rootward::detail::stable_hash(change), Clock::now())) {
      return {State::Failed, contest_warning(live, intent), live};
    }
  }
  std::string attempt = fmt::format("{}{}", digest(intent), live ? live->resource_version() : "");
  if (attempt != rejection_.attempt || Clock::now() >= rejection_.until) {
    if (!owners_stand()) return {.state = State::OwnerGoing, .object = live};
    try {
      const Object stored = write(client, live, intent, pod);
      Json fields;
      if (intent.owner) fields.set("owner", ownerref::Link(*intent.owner, {}).text());
      log::info(fmt::format("{}{}", live ? "updated " : "created ", describe(stored)), fields);
      backoff_.reset();
      repairs_.wrote(Clock::now());
      rejection_ = {};
      achieved_ = digest(intent);
      altered_ = view_of(stored, intent);
      return *settled(stored, intent);
    } catch (const Error& error) {
      // Apply answers an unknown field with 500. A missing right is tried on every pass.
      const bool lasting = error.code() == ErrorCode::Invalid ||
                           error.code() == ErrorCode::Denied || error.status() == 500;
      if (!lasting) throw;
      reject(error, std::move(attempt));
    }
  }
  return {rejection_.state, rejection_.problem, live};
}

}  // namespace rootward::managed
