// Filling a snapshot from saved documents, and saying what is wrong with those that are broken.
#include <fmt/core.h>
#include <algorithm>
#include <charconv>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/text.hpp"
#include "snapshot/snapshot_impl.hpp"
#include "status/status.hpp"

namespace rootward::rollout {
namespace {

using detail::TrackedKind;

[[noreturn]] void throw_bad_document(std::string_view place, std::string_view cause) {
  throw bad_input("{}{}{}", place, place.empty() ? "" : ": ", cause);
}

// Passing over a misspelt workload as "some other kind" could hide its failure.
void check_spelling(const Kind& kind) {
  if (kind.group() == "apps") {
    throw_bad_document({}, "the group apps has no such kind; check its spelling and capitals");
  }
  for (const Kind& known : workload_kinds()) {
    if (kind.group().empty() && kind.name() == known.name()) {
      throw_bad_document({}, "apiVersion must be " + known.api_version());
    }
  }
  if (kind.group().empty() && rootward::detail::lowercase(kind.name()) == "pod") {
    throw_bad_document({}, "kind must be spelled Pod");
  }
}

Kind kind_in(const Json& json, const Kind& implied, std::string_view place) {
  if (!json.is_object()) throw_bad_document(place, "this is not a Kubernetes object");
  for (const char* field : {"apiVersion", "kind"}) {
    if (!json[field].is_null() && !json[field].is_string()) {
      throw_bad_document(place, fmt::format("{} must be a string", field));
    }
  }
  Kind kind(json["apiVersion"].string_or(implied.api_version()),
            json["kind"].string_or(implied.name()));
  if (kind.name().empty()) {
    // kubectl writes a list's kind last, and YAML that is cut between lines is still YAML.
    throw_bad_document(place, json.contains("items")
                                  ? "this list has no kind, so it may be cut off"
                                  : "this has no kind, so it is not a Kubernetes object");
  }
  if (kind.api_version().empty() && kind.name() != "List")
    throw_bad_document(place, "this has no apiVersion");
  if (kind.same_as(Kind("meta.k8s.io/v1", "Table"))) {
    throw_bad_document(place, "this is a Table, not objects; save them with -o yaml or -o json");
  }
  if (kind == Kind("v1", "Status")) {
    throw_bad_document(
        place, "this is an API server's error: " + printable(json["message"].string_or("")));
  }
  return kind;
}

// What no API server would store.
void check_whole(const Json& object, const TrackedKind& type) {
  if (type.role == TrackedKind::Role::Event) return;
  if (object["metadata"]["name"].string_or("").empty())
    throw_bad_document({}, "metadata.name is missing");
  if (!type.is_workload() || !type.rules) return;
  if (object["spec"].is_null()) throw_bad_document({}, "spec is missing, so it may be cut off");
  if (object["spec"]["replicas"].int_or(0) < 0)
    throw_bad_document({}, "spec.replicas must not be negative");
  const Json& status = object["status"];
  if (status["replicas"].is_null() &&
      (status["readyReplicas"].int_or(0) > 0 || status["availableReplicas"].int_or(0) > 0)) {
    throw_bad_document({}, "status counts ready Pods but has no replicas, so it may be cut off");
  }
}

std::optional<OwnerReference> controller_in(const Json& metadata) {
  return Object({{"metadata", {{"ownerReferences", metadata["ownerReferences"]}}}}).controller();
}

}  // namespace

void Snapshot::Impl::add(const Json& json, const Kind& implied, const std::string& place,
                         std::size_t first_item) {
  const Kind kind = kind_in(json, implied, place);
  const std::string& name = kind.name();
  // A custom kind's name may end in "List" too, but then it has a name of its own.
  if (name.ends_with("List") && json["metadata"]["name"].is_null()) {
    if (!json["items"].is_array() && !json["items"].is_null()) {
      throw_bad_document(place, "items must be a list");
    }
    const Kind of_items(kind.api_version(), name.substr(0, name.size() - 4));
    add_all(json["items"], of_items, fmt::format("{}{}items", place, place.empty() ? "" : "."),
            first_item);
    last_page_of_[name] = json["metadata"]["continue"].string_or("").empty();
    return;
  }
  const Key key{json["metadata"]["namespace"].string_or(""),
                json["metadata"]["name"].string_or("")};
  try {
    add_object(json, kind, key.ns);
  } catch (const Error& error) {
    const std::string object = printable(rootward::detail::trimmed(name + " " + key.text()));
    throw_bad_document(place.empty() ? object : fmt::format("{} ({})", place, object),
                       error.what());
  }
}

void Snapshot::Impl::add_all(const Json& items, const Kind& implied, std::string_view place,
                             std::size_t first_item) {
  for (std::size_t i = 0; i < items.size(); ++i)
    add(items[i], implied, fmt::format("{}[{}]", place, first_item + i));
}

void Snapshot::Impl::add_object(const Json& object, const Kind& kind, const std::string& ns) {
  const Json& metadata = object["metadata"];
  const std::string uid = metadata["uid"].string_or("");
  const TrackedKind* type = detail::find_kind(kind);
  const bool is_pod = type == &detail::pod_kind();
  if (!uid.empty() && !record_version(fmt::format("{}/{}", ns, uid), metadata)) return;
  if (const auto id = detail::Uid::of(uid); id && id.text() != uid) odd_uids_[id] = uid;
  const std::optional<OwnerReference> controller = controller_in(metadata);
  if (controller && !is_pod) controllers_[uid] = *controller;
  const bool may_be_revision =
      type != nullptr && type->role == TrackedKind::Role::WorkloadOrRevision;
  // A Pod that no workload owns gets a verdict of its own, if Pods do.
  const bool is_part =
      is_pod && controller &&
      (!wanted_.contains(&detail::lone_pod_kind()) || is_judged_by_pods(controller->kind));
  if (controller &&
      (is_part || (may_be_revision && detail::find_kind(controller->kind) != nullptr))) {
    children_.emplace(detail::Uid::of(fmt::format("{}/{}", ns, controller->uid)), kind.name());
  }
  if (type == nullptr) check_spelling(kind);
  // What has no name, such as a tool's settings, is no object of a cluster.
  const bool other = type == nullptr && !metadata["name"].is_null();
  const TrackedKind* judged = other || is_pod ? judged_kind(kind) : nullptr;
  const bool bare_pod = is_pod && !controller;
  if (judged == nullptr && (bare_pod || (type == nullptr && !kind.same_as({"v1", "Node"})))) {
    // Other projects have a StatefulSet too.
    const bool ambiguous = !bare_pod && detail::find_kind({"apps/v1", kind.name()}) != nullptr;
    other_kinds_.insert(ambiguous ? fmt::format("{}.{}", kind.name(), kind.group()) : kind.name());
  }
  if (type == nullptr) type = judged;
  if (type == nullptr) return;
  const auto is_it = [&](const Kind& named) { return named.same_as(kind); };
  put(*type, Item(kind, object.dump()), !is_pod || std::ranges::any_of(options_.kinds, is_it));
  check_whole(object, *type);
  seen_.emplace(type, ns);
  if (kind.name() == "CustomResourceDefinition") add_definition(Object(object));
}

// It says whether its objects are to have a status, wherever they stand in the input.
void Snapshot::Impl::add_definition(const Object& definition) {
  const Json& spec = definition["spec"];
  const std::string version = spec["versions"][0]["name"].string_or("");
  const Kind defined(fmt::format("{}/{}", spec["group"].string_or(""), version),
                     spec["names"]["kind"].string_or(""));
  if (!is_custom_resource(defined) || judged_kind(defined) == nullptr) return;
  TrackedKind& type = described_.at({std::string(defined.group()), defined.name()});
  type.hints = detail::hints_in(definition, type.kind.version());
}

// False if a newer copy is here already.
bool Snapshot::Impl::record_version(const std::string& id, const Json& metadata) {
  const std::string text = metadata["resourceVersion"].string_or("");
  std::uint64_t version = 0;
  std::from_chars(text.data(), text.data() + text.size(), version);
  std::uint64_t& newest = versions_[detail::Uid::of(id)];
  newest = std::max(newest, version);
  return newest == version;
}

void Snapshot::add(const Json& document) {
  add_part(document, 0);
}

void Snapshot::add_part(const Json& list, std::size_t first_item) {
  if (list.is_array()) return impl_->add_all(list, {}, {}, first_item);
  impl_->add(list, {}, {}, first_item);
}

std::set<std::string> Snapshot::other_kinds() const {
  std::set<std::string> kinds = impl_->other_kinds_;
  for (const auto& [controller, kind] : impl_->children_) {
    if (!impl_->versions_.contains(controller)) kinds.insert(kind + " without its owner");
  }
  return kinds;
}

bool Snapshot::lacks_pages() const {
  return std::ranges::any_of(impl_->last_page_of_, [](const auto& list) { return !list.second; });
}

}  // namespace rootward::rollout
