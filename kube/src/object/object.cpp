#include "rootward/kube/object.hpp"

namespace rootward {
namespace {

const std::string& text_of(const Json& value) {
  static const std::string none;
  return value.is_string() ? value.as_string() : none;
}

std::optional<std::string> optional_text(const Json& value) {
  if (!value.is_string()) return {};
  return value.as_string();
}

Kind kind_of(const Json& json) {
  return {text_of(json["apiVersion"]), text_of(json["kind"])};
}

}  // namespace

Kind Object::kind() const {
  return kind_of(*this);
}
Key Object::key() const {
  return {ns(), name()};
}
const std::string& Object::name() const& {
  return text_of((*this)["metadata"]["name"]);
}
const std::string& Object::ns() const& {
  return text_of((*this)["metadata"]["namespace"]);
}
const std::string& Object::uid() const& {
  return text_of((*this)["metadata"]["uid"]);
}
const std::string& Object::resource_version() const& {
  return text_of((*this)["metadata"]["resourceVersion"]);
}
std::int64_t Object::generation() const {
  return (*this)["metadata"]["generation"].int_or(0);
}
bool Object::deleting() const {
  return !(*this)["metadata"]["deletionTimestamp"].is_null();
}

Labels Object::labels() const {
  Labels all;
  for (const Member& member : (*this)["metadata"]["labels"].members()) {
    all[member.key] = text_of(member.value);
  }
  return all;
}

std::optional<std::string> Object::label(std::string_view name) const {
  return optional_text((*this)["metadata"]["labels"][name]);
}

std::optional<std::string> Object::annotation(std::string_view name) const {
  return optional_text((*this)["metadata"]["annotations"][name]);
}

std::optional<OwnerReference> Object::controller() const {
  for (const Json& reference : (*this)["metadata"]["ownerReferences"].items()) {
    if (reference["controller"].bool_or(false)) {
      return OwnerReference{kind_of(reference), text_of(reference["name"]),
                            text_of(reference["uid"])};
    }
  }
  return {};
}

const Json& Object::condition(std::string_view type) const& {
  const Json& conditions = (*this)["status"]["conditions"];
  std::size_t index = 0;
  while (index < conditions.size() && text_of(conditions[index]["type"]) != type) ++index;
  return conditions[index];
}

Json controller_reference(const OwnerReference& owner) {
  return {{"apiVersion", owner.kind.api_version()},
          {"kind", owner.kind.name()},
          {"name", owner.name},
          {"uid", owner.uid},
          {"controller", true}};
}

}  // namespace rootward
