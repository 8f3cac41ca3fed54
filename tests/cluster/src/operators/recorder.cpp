#include "recorder.hpp"

#include <algorithm>

#include "controller/field_selector.hpp"
#include "controller/parent.hpp"
#include "manifests/known_kinds.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/managed_fields.hpp"
#include "rootward/kube/selector.hpp"
#include "rootward/sdk/secrets.hpp"

namespace rootward::testing {
namespace {

Json merge_patched(Json target, const Json& patch) {
  if (!patch.is_object()) return patch;
  if (!target.is_object()) target = Json();
  for (const auto& [name, value] : patch.members()) {
    if (value.is_null()) {
      target.erase(name);
    } else {
      target.set(name, merge_patched(target[name], value));
    }
  }
  return target;
}

// Context prunes, adopts and merges a status by what managedFields says.
void mark_applied(Object& object, const std::string& manager, const std::string& subresource) {
  Json entry = {{"manager", manager}, {"operation", "Apply"}, {"subresource", subresource}};
  for (const auto& [name, value] : object[subresource].members()) {
    entry.set({"fieldsV1", "f:" + subresource, "f:" + name}, Json());
  }
  Json entries = Json::array({entry});
  for (const Json& other : object["metadata"]["managedFields"].items()) {
    if (other["manager"] != manager || other["subresource"].string_or("") != subresource) {
      entries.push_back(other);
    }
  }
  object.set({"metadata", "managedFields"}, entries);
}

Error refused(const ApiCall& call, ErrorCode code, std::string_view why) {
  return {code, fmt::format("cannot {}: {}", call.text(), why),
          code == ErrorCode::NotFound ? 404 : 409};
}

// A reconciler that reads a Secret back looks for its values in `data`.
Object with_string_data_encoded(Object object) {
  if (object.kind() != Kind("v1", "Secret")) return object;
  const Json plain = object["stringData"];
  for (const auto& [name, value] : plain.members()) {
    object.set({"data", name}, to_base64(value.string_or("")));
  }
  object.erase("stringData");
  return object;
}

Object written_over(const Object& stored, const ApiCall& call) {
  Object next = stored;
  if (call.verb == Verb::Patch && call.patch_type == PatchType::Json) {
    for (const Json& step : call.body.items()) {
      if (step["op"] == "add" && step["path"] == "/metadata/finalizers") {
        next.set({"metadata", "finalizers"}, step["value"]);
      }
    }
  } else if (call.verb == Verb::Patch) {
    next = Object(merge_patched(stored, call.body));
  } else if (call.subresource == "status") {
    next.set("status", call.body["status"]);
  } else if (call.verb == Verb::Apply &&
             detail::applied_entry(stored, call.field_manager) == nullptr) {
    next = Object(merge_patched(stored, call.body));
  } else {
    next = Object(call.body);
    if (stored.contains("status")) next.set("status", stored["status"]);
    for (const auto& [name, value] : stored["metadata"].members()) {
      if (name == "labels" || name == "annotations" || next["metadata"].contains(name)) continue;
      next.set({"metadata", name}, value);
    }
  }
  if (call.verb == Verb::Apply || call.verb == Verb::ApplyStatus) {
    mark_applied(next, call.field_manager, call.subresource);
  }
  return next;
}

}  // namespace

CallRecorder::CallRecorder(Given given, std::string ns)
    : given_(std::move(given)), ns_(std::move(ns)) {}

Client CallRecorder::client_of(const std::shared_ptr<CallRecorder>& recorder,
                               const std::string& field_manager) {
  const auto resource = [recorder](const Kind& kind) {
    const std::string singular = detail::lowercase(kind.name());  // only messages show the plural
    return ApiResource{kind, singular + "s", singular, {}, recorder->is_namespaced(kind), true};
  };
  return detail::serverless_client(
      recorder->ns_, field_manager,
      {.answer = [recorder](const ApiCall& call,
                            const detail::Forward&) { return recorder->answer(call); },
       .resource = resource});
}

void CallRecorder::note_cluster_scoped(const Kind& kind) {
  const std::lock_guard lock(mutex_);
  given_.cluster_scoped.push_back(kind);
}

void CallRecorder::note_conversion(admission::Conversion conversion) {
  const std::lock_guard lock(mutex_);
  conversions_.push_back(std::move(conversion));
}

const admission::Conversion* CallRecorder::conversion_of(const Kind& kind) const {
  for (const admission::Conversion& each : conversions_) {
    if (each.kind.same_as(kind) && std::ranges::count(each.api_versions, kind.api_version()) > 0) {
      return &each;
    }
  }
  return nullptr;
}

Kind CallRecorder::filed_under(const Kind& kind) const {
  const std::lock_guard lock(mutex_);
  const admission::Conversion* conversion = conversion_of(kind);
  return conversion != nullptr ? conversion->kind : kind;
}

Object CallRecorder::in_version(const Object& object, const Kind& kind) const {
  const std::lock_guard lock(mutex_);
  const admission::Conversion* conversion = conversion_of(kind);
  if (conversion == nullptr || object.kind() == kind) return object;
  return conversion->convert(object, kind.api_version());
}

bool CallRecorder::is_namespaced(const Kind& kind) const {
  const std::lock_guard lock(mutex_);
  return !detail::built_in_names(kind).value_or(detail::KindNames()).cluster_scoped &&
         std::ranges::none_of(given_.cluster_scoped, std::bind_front(&Kind::same_as, kind));
}

Object CallRecorder::add(const Json& given) {
  const std::lock_guard lock(mutex_);
  Object object = with_string_data_encoded(Object(given));
  if (object.kind().name().empty() || object.kind().version().empty() || object.name().empty()) {
    throw bad_input("each object of a test needs an apiVersion, a kind and a metadata.name");
  }
  const auto fill = [&object](const char* field, const Json& value) {
    if (object["metadata"][field].is_null()) object.set({"metadata", field}, value);
  };
  if (is_namespaced(object.kind())) fill("namespace", ns_);
  // The same in each call, and fit for a label, as a child in another namespace needs.
  fill("uid",
       "uid-" + detail::hex(detail::stable_hash(object.kind().name() + "/" + object.key().text())));
  fill("generation", 1);
  fill("resourceVersion", std::to_string(++version_));
  version_ =
      std::max(version_, detail::parse_number<std::int64_t>(object.resource_version()).value_or(0));
  return objects_[{filed_under(object.kind()), object.key()}] = object;
}

Object CallRecorder::add_reconciled(const Json& given, const std::string& manager) {
  Object object(given);
  if (!object["status"].empty() && detail::applied_entry(object, manager, "status") == nullptr) {
    mark_applied(object, manager, "status");
  }
  return add(object);
}

void CallRecorder::add_child(const Json& given, const Object& owner, const std::string& manager) {
  Object child(given);
  const bool elsewhere = !owner.ns().empty() && (!is_namespaced(child.kind()) ||
                                                 (!child.ns().empty() && child.ns() != owner.ns()));
  const bool has_parent = detail::parent_of(child).has_value();
  if (!has_parent && elsewhere) {
    detail::label_as_child(child, owner);
  } else if (!has_parent) {
    child.edit("metadata")
        .edit("ownerReferences")
        .push_back(controller_reference({owner.kind(), owner.name(), owner.uid()})
                       .set("blockOwnerDeletion", true));
  }
  mark_applied(child, manager, "");
  add(child);
}

Object CallRecorder::find(const Kind& kind, const Key& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = objects_.find({filed_under(kind), key});
  return found == objects_.end() ? Object() : in_version(found->second, kind);
}

std::vector<ApiCall> CallRecorder::writes() const {
  const std::lock_guard lock(mutex_);
  return writes_;
}

Json CallRecorder::answer(const ApiCall& call) {
  const std::lock_guard lock(mutex_);
  fail_if_asked(call);
  if (call.verb == Verb::List) return list(call);
  if (call.verb == Verb::ReadLog && given_.logs.contains(call.key.name)) {
    return given_.logs[call.key.name];
  }
  const bool creates =
      call.subresource.empty() && (call.verb == Verb::Create || call.verb == Verb::Apply);
  if (!creates && !objects_.contains({filed_under(call.kind), call.key})) {
    throw refused(call, ErrorCode::NotFound, "the test gives no such object");
  }
  if (!call.writes()) return find(call.kind, call.key);
  Json result = write(call);
  writes_.push_back(call);
  return result;
}

void CallRecorder::fail_if_asked(const ApiCall& call) {
  const auto found = std::ranges::find_if(given_.failures, [&](const FailingCall& failing) {
    return failing.verb.value_or(call.verb) == call.verb &&
           (failing.kind == Kind() || failing.kind.same_as(call.kind)) &&
           (failing.name.empty() || failing.name == call.key.name);
  });
  if (found == given_.failures.end()) return;
  const Error error = found->error;
  if (found->times > 0 && --found->times == 0) given_.failures.erase(found);
  throw Error(error);
}

Json CallRecorder::list(const ApiCall& call) const {
  const LabelSelector selector = LabelSelector::parse(call.label_selector);
  const auto fields = detail::FieldSelector::parse(call.field_selector);
  const Kind filed = filed_under(call.kind);
  Json items = Json::array();
  for (const auto& [which, stored] : objects_) {
    if (which.first != filed || (!call.key.ns.empty() && call.key.ns != stored.ns())) continue;
    const Object object = in_version(stored, call.kind);
    if (selector.matches(object.labels()) && fields.matches(object)) items.push_back(object);
  }
  return {{"metadata", {{"resourceVersion", std::to_string(version_)}}}, {"items", items}};
}

Json CallRecorder::write(const ApiCall& call) {
  const Object stored = find(call.kind, call.key);
  if (!call.subresource.empty() && call.subresource != "status") return call.body;
  if (call.verb == Verb::Remove) {
    objects_.erase({filed_under(call.kind), call.key});
    return {{"apiVersion", "v1"}, {"kind", "Status"}, {"status", "Success"}};
  }
  if (!stored.empty()) {
    if (call.verb == Verb::Create) throw refused(call, ErrorCode::AlreadyExists, "it exists");
    // This is how apply_owned learns that the name is taken.
    const Json& basis = call.body["metadata"]["resourceVersion"];
    if (basis.is_string() && basis != stored.resource_version()) {
      throw refused(call, ErrorCode::Conflict, "its resourceVersion has changed");
    }
  }
  Object next = with_string_data_encoded(written_over(stored, call));
  if (call.dry_run || next == stored) return next;
  next.set({"metadata", "resourceVersion"}, std::to_string(++version_));
  if (next.name().empty()) {
    next.set({"metadata", "name"},
             next["metadata"]["generateName"].string_or("") + std::to_string(version_));
  }
  if (!stored.empty() && next["spec"] != stored["spec"]) {
    next.set({"metadata", "generation"}, stored.generation() + 1);
  }
  return add(next);
}

}  // namespace rootward::testing
