#include "rootward/managed/object_writer.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <utility>

#include "rootward/base/strings.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/managed/names.hpp"
#include "webhook_entries.hpp"

namespace rootward::managed {

namespace {

using Clock = std::chrono::steady_clock;

// Not the client's, so that an author's own apply of the same object cannot remove our fields.
constexpr std::string_view kFieldManager = "rootward";
constexpr std::string_view kDigestAnnotation = "rootward.io/digest";
constexpr std::string_view kWriterAnnotation = "rootward.io/written-by";
constexpr std::string_view kPortsAnnotation = "rootward.io/ports";

std::string digest(const Desired& desired) {
  return rootward::detail::hex(rootward::detail::stable_hash(
      fmt::format("{}{}", desired.object.dump(), desired.owner ? desired.owner->uid : "")));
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
    if (std::ranges::any_of(live.items(), holds)) found.push_back(item);
  }
  return found;
}

Json view_of(const Object& live, const Desired& desired) {
  const auto controller = live.controller();
  return {
      {"fields", fields_of(live, desired.object)},
      {"narrowed", corrected_webhooks(live["webhooks"], desired.object["webhooks"]).has_value()},
      {"digest", live.annotation(kDigestAnnotation).value_or("")},
      {"owned", controller == desired.owner}};
}

bool same_port(const Json& one, const Json& other) {
  return one["port"] == other["port"] &&
         one["protocol"].string_or("TCP") == other["protocol"].string_or("TCP");
}

// Apply knows a port by its number, and removes one only if no other manager has touched it. This
// returns `ports` without those that `before` records as ours and `wanted` has moved or dropped.
Json corrected_ports(const Json& ports, const Object& before, const Json& wanted) {
  const auto record = before.annotation(kPortsAnnotation);
  const auto& ours = wanted.items();
  Json result = Json::array();
  for (const Json& port : ports.items()) {
    const auto same_name =
        std::ranges::find_if(ours, [&](const Json& own) { return own["name"] == port["name"]; });
    const bool was_ours =
        record ? rootward::detail::contains(fmt::format(",{},", *record),
                                            fmt::format(",{},", port["name"].string_or("?")))
               : same_name != ours.end();
    if (!was_ours) {
      result.push_back(port);
    } else if (same_name != ours.end()) {
      result.push_back(same_port(port, *same_name) ? port : *same_name);
    }
  }
  return result;
}

// A merge patch that removes what an apply cannot; empty if there is nothing of the kind.
Json removal_patch(const Object& live, const Object& before, const Desired& desired) {
  Json patch;
  const auto controller = live.controller();
  if (desired.owner && controller && controller->uid != desired.owner->uid) {
    Json references = Json::array({controller_reference(*desired.owner)});
    for (const Json& reference : live["metadata"]["ownerReferences"].items()) {
      const std::string uid = reference["uid"].string_or("");
      if (uid != controller->uid && uid != desired.owner->uid) references.push_back(reference);
    }
    patch.set({"metadata", "ownerReferences"}, std::move(references));
  }
  const Json& ports = live["spec"]["ports"];
  Json corrected = corrected_ports(ports, before, desired.object["spec"]["ports"]);
  if (!corrected.empty() && corrected != ports) patch.set({"spec", "ports"}, std::move(corrected));
  if (auto webhooks = corrected_webhooks(live["webhooks"], desired.object["webhooks"])) {
    patch.set("webhooks", std::move(*webhooks));
  }
  if (!patch.empty()) patch.set({"metadata", "resourceVersion"}, live.resource_version());
  return patch;
}

Json configuration(const std::optional<Object>& live, const Desired& desired,
                   const ownerref::Link& pod) {
  Json object = desired.object;
  object.set({"metadata", "annotations", kDigestAnnotation}, digest(desired));
  object.set({"metadata", "annotations", kWriterAnnotation}, pod.name());
  std::vector<std::string> names;
  for (const Json& port : desired.object["spec"]["ports"].items()) {
    names.push_back(port["name"].string_or(""));
  }
  if (!names.empty()) {
    object.set({"metadata", "annotations", kPortsAnnotation}, rootward::detail::join(names, ","));
  }
  Json reference = desired.owner ? controller_reference(*desired.owner) : Json(nullptr);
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
  if (desired.owner) object.set({"metadata", "ownerReferences"}, Json::array({reference}));
  return object;
}

Object write(const Client& client, const std::optional<Object>& live, const Desired& desired,
             const ownerref::Link& pod) {
  const auto apply = [&](const std::optional<Object>& base) {
    return client.apply(configuration(base, desired, pod),
                        {.field_manager = std::string(kFieldManager)});
  };
  if (!live) return apply(live);
  const auto clear = [&](const Json& patch) {
    return client.with_field_manager(std::string(kFieldManager))
        .patch(desired.object.kind(), live->key(), patch);
  };
  Object stored;
  try {
    stored = apply(live);
  } catch (const Error& error) {
    const Json patch = removal_patch(*live, *live, desired);
    if (error.code() != ErrorCode::Invalid || patch.empty()) throw;
    return apply(clear(patch));
  }
  const Json leftovers = removal_patch(stored, *live, desired);
  return leftovers.contains("spec") || leftovers.contains("webhooks") ? clear(leftovers) : stored;
}

bool pod_is_running(const Client& client, const ownerref::Link& ours, const std::string& name) try {
  if (name.empty() || name == ours.name()) return false;
  const auto pod = client.get(ours.kind(), {ours.ns(), name});
  if (!pod || pod->deleting()) return false;
  const std::string phase = (*pod)["status"]["phase"].string_or("");
  return phase != "Succeeded" && phase != "Failed";
} catch (const Error& error) {
  if (error.code() == ErrorCode::Forbidden || error.code() == ErrorCode::BadInput) return false;
  throw;
}

// Names the last other field manager, who is probably the one that undoes our writes.
std::string other_writer_warning(const std::optional<Object>& live, const Desired& desired) {
  std::string other_writer;
  std::string latest;
  const Object none;
  for (const Json& entry : (live ? *live : none)["metadata"]["managedFields"].items()) {
    const std::string manager = entry["manager"].string_or("");
    if (manager == kFieldManager || entry["time"].string_or("") < latest) continue;
    latest = entry["time"].string_or("");
    other_writer = fmt::format(", probably {},", rootward::detail::in_quotes(manager));
  }
  return fmt::format(
      "another writer{} keeps {}{}, so we repair it less and less often. Have that writer leave it "
      "alone",
      other_writer, live ? "changing " : "deleting ", describe(desired.object));
}

// How the client words OwnerReferencesPermissionEnforcement's 403.
constexpr std::string_view kOwnerDenial = "changing an owner";

bool needs_delete(const Error& error) {
  return error.code() == ErrorCode::Forbidden &&
         rootward::detail::contains(error.what(), kOwnerDenial);
}

}  // namespace

detail::Right write_right(std::string group, std::string resource, std::string name) {
  return {std::move(group),
          std::move(resource),
          {"get", "list", "watch", "create", "patch", "delete"},
          std::move(name)};
}

bool was_written(const Desired& desired, const Object& live) {
  return live.annotation(kDigestAnnotation) == digest(desired);
}

std::optional<std::string> writer_of(const Object& live) {
  return live.annotation(kWriterAnnotation);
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
                                         const Desired& desired, const ownerref::Link& pod,
                                         const std::function<bool()>& owners_exist) {
  std::string denial;
  try {
    return sync_once(client, live, desired, pod, owners_exist);
  } catch (const Error& error) {
    if (!live || !desired.owner || !needs_delete(error)) throw;
    // Drop the client's "cannot apply" or "cannot patch", so that the problem is logged once.
    denial = error.what();
    denial.erase(0, denial.find(kOwnerDenial));
  }
  // Everything but the owner can still be written.
  Outcome outcome =
      sync_once(client, live, {desired.object, live->controller()}, pod, owners_exist);
  outcome.state = State::Failed;
  outcome.problem = fmt::format("cannot make {} the owner of {}: {}",
                                ownerref::Link(*desired.owner, {}).text(), describe(*live), denial);
  return outcome;
}

std::optional<ObjectWriter::Outcome> ObjectWriter::outcome_if_stored(const Object& live,
                                                                     const Desired& desired) {
  const Json view = view_of(live, desired);
  if (view["fields"] == desired.object && view["owned"].as_bool() && !view["narrowed"].as_bool() &&
      was_written(desired, live)) {
    stored_digest_ = digest(desired);
    return Outcome{.object = live};
  }
  if (stored_digest_ != digest(desired) || view != altered_) return std::nullopt;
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
                                              const Desired& desired, const ownerref::Link& pod,
                                              const std::function<bool()>& owners_exist) {
  if (live) {
    if (live->deleting()) {
      return {State::Failed,
              fmt::format(
                  "{} is being deleted, and will be made again once its finalizers have let it go",
                  describe(*live)),
              live};
    }
    if (auto outcome = outcome_if_stored(*live, desired)) return std::move(*outcome);
    // Each replica writes once, and then defers to a later writer for as long as that one's Pod
    // runs. So the newest replica wins during an upgrade, with no clocks to compare.
    if (stored_digest_ == digest(desired) && !was_written(desired, *live) &&
        live->annotation(kDigestAnnotation) &&
        pod_is_running(client, pod, live->annotation(kWriterAnnotation).value_or(""))) {
      return {.state = State::Superseded, .object = live};
    }
  }
  if (stored_digest_ == digest(desired)) {
    const std::string change = live ? view_of(*live, desired).dump() : "";
    if (!repairs_.may_repair(rootward::detail::stable_hash(change), Clock::now())) {
      return {State::Failed, other_writer_warning(live, desired), live};
    }
  }
  std::string attempt = fmt::format("{}{}", digest(desired), live ? live->resource_version() : "");
  if (attempt != rejection_.attempt || Clock::now() >= rejection_.until) {
    if (!owners_exist()) return {.state = State::OwnerGoing, .object = live};
    try {
      const Object stored = write(client, live, desired, pod);
      Json fields;
      if (desired.owner) fields.set("owner", ownerref::Link(*desired.owner, {}).text());
      log::info(fmt::format("{}{}", live ? "updated " : "created ", describe(stored)), fields);
      backoff_.reset();
      repairs_.wrote(Clock::now());
      rejection_ = {};
      stored_digest_ = digest(desired);
      altered_ = view_of(stored, desired);
      return *outcome_if_stored(stored, desired);
    } catch (const Error& error) {
      // Apply answers an unknown field with 500. A missing right is tried on every sync.
      const bool lasting = error.code() == ErrorCode::Invalid ||
                           error.code() == ErrorCode::Denied || error.status() == 500;
      if (!lasting) throw;
      reject(error, std::move(attempt));
    }
  }
  return {rejection_.state, rejection_.problem, live};
}

}  // namespace rootward::managed
