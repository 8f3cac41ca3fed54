#include "plan.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/base/strings.hpp"

namespace rootward::detail {
namespace {

// A dry run keeps the resourceVersion, but caches and Context tell a change by it. So answers get
// versions from here on, which no cluster reaches.
constexpr std::int64_t kFirstPlannedVersion = 900'000'000'000'000'000;

bool is_planned_version(const Json& version) {
  return parse_number<std::int64_t>(version.string_or("")).value_or(0) >= kFirstPlannedVersion;
}

bool is_whole_object(const ApiCall& call) {
  return call.subresource.empty() &&
         (call.verb == ApiCall::Verb::Create || call.verb == ApiCall::Verb::Apply ||
          call.verb == ApiCall::Verb::Replace);
}

Error planned_absence(const ApiCall& call) {
  return {ErrorCode::NotFound, fmt::format("cannot {}: the plan deletes it", call.text()), 404};
}

}  // namespace

Client Plan::client_of(const std::shared_ptr<Plan>& plan) {
  const auto answer = [plan](const ApiCall& call, const Forward& forward) {
    return call.writes() ? plan->write(call, forward) : plan->read(call, forward);
  };
  return intercepted(plan->real_, {.answer = answer, .dry_run = true});
}

Json Plan::read(const ApiCall& call, const Forward& forward) {
  std::unique_lock lock(mutex_);
  const auto found = objects_.find({call.kind, call.key});
  if (call.verb == ApiCall::Verb::Get && found != objects_.end()) {
    const std::string_view action = found->second.action();
    if (action == "delete") throw planned_absence(call);
    if (is_planned_version(found->second.wanted["metadata"]["resourceVersion"])) {
      return found->second.wanted;
    }
  }
  lock.unlock();
  Json answer = forward(call.body);
  if (!is_secret(call.kind)) return answer;
  lock.lock();
  secrets_.note(answer);
  for (const Json& item : answer["items"].items()) secrets_.note(item);
  return answer;
}

Json Plan::write(const ApiCall& call, const Forward& forward) {
  std::unique_lock lock(mutex_);
  if (is_secret(call.kind)) secrets_.note(call.body);
  if (call.dry_run || call.kind.name() == "Event") {
    lock.unlock();
    return forward(call.body);
  }
  const auto found = objects_.find({call.kind, call.key});
  const std::string_view action = found == objects_.end() ? "" : found->second.action();
  if (action == "create" || action == "replace" || action == "delete") {
    return write_unstored(call, found->second);
  }
  const auto ns = objects_.find({{"v1", "Namespace"}, {"", call.key.ns}});
  if (is_whole_object(call) && ns != objects_.end() && ns->second.action() == "create") {
    return write_unstored(call, objects_[{call.kind, call.key}]);
  }
  lock.unlock();
  RecordedWrite write = dry_run(call, forward);
  lock.lock();
  return note(call, std::move(write));
}

RecordedWrite Plan::dry_run(const ApiCall& call, const Forward& forward) const {
  constexpr int kMostTries = 5;
  for (int tries = 1;; ++tries) {
    RecordedWrite write = record_write(real_, call, [&](const Object& before) {
      Json body = call.body;
      if (is_planned_version(body["metadata"]["resourceVersion"])) {
        body.set({"metadata", "resourceVersion"}, before.resource_version());
      }
      return forward(body);
    });
    // What the running operator wrote between the two requests is not our change.
    if (tries == kMostTries || write.before.empty() || write.answer.kind() != call.kind ||
        write.before.resource_version() == write.answer.resource_version()) {
      return write;
    }
  }
}

// The server cannot try a write that builds on a creation or a deletion which it never stored.
Json Plan::write_unstored(const ApiCall& call, Planned& planned) {
  const bool exists = !planned.wanted.empty();
  if (!exists && !is_whole_object(call)) throw planned_absence(call);
  if (call.verb == ApiCall::Verb::Remove) return std::exchange(planned.wanted, Object());
  if (!is_whole_object(call)) return planned.wanted;
  if (exists && call.verb == ApiCall::Verb::Create) {
    throw Error(ErrorCode::AlreadyExists,
                fmt::format("cannot {}: the plan has created it already", call.text()), 409);
  }
  Object wanted(call.body);
  wanted.set({"metadata", "uid"},
             exists ? planned.wanted.uid() : fmt::format("planned-{}", writes_));
  wanted.set({"metadata", "generation"}, 1);
  if (!call.key.ns.empty()) wanted.set({"metadata", "namespace"}, call.key.ns);
  planned.replaced = !planned.stored.empty();
  return planned.wanted = with_new_version(std::move(wanted));
}

Json Plan::note(const ApiCall& call, RecordedWrite write) {
  if (is_secret(call.kind)) {
    secrets_.note(write.before);
    secrets_.note(write.answer);
  }
  const bool of_object = write.answer.kind() == call.kind;
  // A review or a token is an answer, and is never stored.
  if (call.subresource == "token" || (of_object && write.answer.uid().empty())) return write.answer;
  Planned& planned = objects_[{call.kind, call.key.name.empty() ? write.answer.key() : call.key}];
  if (planned.stored.empty()) planned.stored = planned.wanted = write.before;

  const bool removal = call.verb == ApiCall::Verb::Remove || call.subresource == "eviction";
  if (removal && write.before_known) {
    if (!write.before.deleting()) planned.wanted = Object();
    return write.answer;
  }
  if (call.subresource == "scale" && !write.before["spec"]["replicas"].is_null()) {
    const Json replicas = write.answer["spec"]["replicas"].int_or(0);
    planned.effects["scale"].fields = changes_between(
        {{"spec.replicas", write.before["spec"]["replicas"]}}, {{"spec.replicas", replicas}});
    return write.answer;
  }
  if (!of_object || !write.before_known) {
    planned.other_writes.insert(call.text());
    return write.answer;
  }
  const bool applies = call.verb == ApiCall::Verb::Apply || call.verb == ApiCall::Verb::ApplyStatus;
  Effect& effect = planned.effects[applies ? call.subresource + " " + call.field_manager
                                           : fmt::format("~{:09}", ++writes_)];
  effect = {changes_between(leaves_of(write.before), leaves_of(write.answer)),
            write.before["spec"]["template"] != write.answer["spec"]["template"]};
  if (effect.fields.empty() && !effect.new_template &&
      !is_planned_version(planned.wanted["metadata"]["resourceVersion"])) {
    return write.answer;
  }
  if (call.subresource == "status" && !planned.wanted.empty()) {
    planned.wanted.set("status", write.answer["status"]);
    planned.wanted.set({"metadata", "managedFields"}, write.answer["metadata"]["managedFields"]);
    return planned.wanted = with_new_version(planned.wanted);
  }
  return planned.wanted = with_new_version(std::move(write.answer));
}

Object Plan::with_new_version(Object object) {
  object.set({"metadata", "resourceVersion"}, std::to_string(kFirstPlannedVersion + ++writes_));
  return object;
}

FieldChanges Plan::Planned::fields() const {
  FieldChanges all;
  for (const auto& [writer, effect] : effects) {
    for (const auto& [path, change] : effect.fields) all[path] = change;
  }
  return all;
}

bool Plan::Planned::new_template() const {
  return std::ranges::any_of(effects, [](const auto& one) { return one.second.new_template; });
}

std::string_view Plan::Planned::action() const {
  if (stored.empty() != wanted.empty()) return stored.empty() ? "create" : "delete";
  if (replaced) return "replace";
  const bool changed = !stored.empty() && (new_template() || !fields().empty());
  return changed || !other_writes.empty() ? "change" : "";
}

}  // namespace rootward::detail
