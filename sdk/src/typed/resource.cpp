#include "rootward/sdk/typed/resource.hpp"

#include "controller/reconcile_call.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "shape.hpp"

namespace rootward {
namespace {

// An absent spec is read as an empty one, which may lack what is required. An absent status is
// merely not written yet.
void read_part(const Json& object, const std::string& part, const detail::Shape& shape, void* value,
               detail::Fit fit) {
  const Json& json = object[part];
  if (!json.is_null()) return detail::read_at(shape, json, value, part, fit);
  if (part == "spec") detail::read_at(shape, Json(), value, part, fit);
}

}  // namespace

Condition::Condition(const Json& entry) {
  detail::read_value(detail::shape_of<Condition>(), entry, this);
}

ResourceBase::ResourceBase(const Kind& kind, const Key& key)
    : stored_(detail::empty_object(kind, key)), is_new_(true) {}

ResourceBase::ResourceBase(const Kind& kind, const Object& object) : stored_(object) {
  if (const Kind given = object.kind(); given != kind) {
    throw bad_input("cannot read a {} of {} as a {} of {}", detail::in_quotes(given.name()),
                    detail::in_quotes(given.api_version()), kind.name(), kind.api_version());
  }
}

std::optional<Condition> ResourceBase::condition(std::string_view type) const {
  const Json& entry = stored_.condition(type);
  if (entry.is_null()) return {};
  Condition found;
  detail::read_at(detail::shape_of<Condition>(), entry, &found, "", detail::Fit::Loose);
  return found;
}

void ResourceBase::set_label(std::string_view key, std::string_view value) {
  stored_.set({"metadata", "labels", key}, value);
}

void ResourceBase::set_annotation(std::string_view key, std::string_view value) {
  stored_.set({"metadata", "annotations", key}, value);
}

void ResourceBase::read(const char* part, const detail::Shape& shape, void* value,
                        detail::Fit fit) const try {
  read_part(stored_, part, shape, value, fit);
} catch (const DoesNotFit& error) {
  throw DoesNotFit(
      fmt::format("cannot read {}: {}", detail::described(stored_.kind(), key()), error.what()),
      uid());
}

Object ResourceBase::written(const detail::Shape& spec_shape, const void* spec,
                             const detail::Shape& status_shape, const void* status) const {
  Object object = stored_;
  const auto write = [&](const std::string& part, const detail::Shape& shape, const void* value) {
    const std::shared_ptr<void> as_read = shape.make();
    read_part(stored_, part, shape, as_read.get(), detail::Fit::Loose);
    const Json before = detail::write_value(shape, as_read.get());
    const Json after = detail::write_value(shape, value);
    if (before != after)
      object.set(part, detail::with_changes(shape, stored_[part], before, after));
  };
  if (is_new_) {
    object.set("spec", detail::write_value(spec_shape, spec));
  } else {
    write("spec", spec_shape, spec);
  }
  write("status", status_shape, status);
  return object;
}

void detail::check_typed_webhook(const Kind& kind, const admission::WebhookOptions& options) {
  if (options.subresource.empty() || options.subresource == "status") return;
  throw bad_input("a review of the subresource {} has no {} in it. Pass the Kind and use Json",
                  in_quotes(options.subresource), kind.name());
}

admission::Decision detail::review_typed(const admission::Request& request, const Shape& spec,
                                         const Shape& status, Fit fit, const TypedReview& handle) {
  using admission::Decision;
  if (request.operation() == admission::Operation::Delete) {
    return handle(request.old_object(), {Fit::Loose, Fit::Loose});
  }
  // A request can change only one of the two parts, so the other must not be held against it.
  const bool of_status = request.subresource() == "status";
  const std::string part = of_status ? "status" : "spec";
  const Shape& shape = of_status ? status : spec;
  try {
    read_part(request.object(), part, shape, shape.make().get(), fit);
  } catch (const DoesNotFit& error) {
    // What is stored already must be able to lose its finalizers.
    if (request.operation() == admission::Operation::Update &&
        request.object()[part] == request.old_object()[part]) {
      return Decision::allow().with_warning(error.what());
    }
    return Decision::deny(error.what(), {.status = 422});
  }
  return handle(request.object(), of_status ? Fits{Fit::Loose, fit} : Fits{fit, Fit::Loose});
}

}  // namespace rootward
