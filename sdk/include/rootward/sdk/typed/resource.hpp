// A custom resource whose spec and status are structs. A plain value. It converts to and from an
// Object, so a function that takes one can stand wherever one that takes an Object is wanted.
#pragma once

#include "rootward/sdk/detail/shape_of.hpp"
#include "rootward/sdk/operator.hpp"
#include "rootward/sdk/typed/crd.hpp"

namespace rootward {

// For anything that a field can hold. from_json throws DoesNotFit.
template <class T>
Json to_json(const T& value) {
  return detail::write_value(detail::shape_of<T>(), &value);
}
template <class T>
T from_json(const Json& json) {
  T value{};
  detail::read_value(detail::shape_of<T>(), json, &value);
  return value;
}

// The status of a kind that has none.
struct NoStatus {
  static constexpr void fields(auto) {}
};

namespace detail {

template <std::size_t Size>
struct Literal {
  constexpr Literal(const char (&literal)[Size]) {
    for (std::size_t i = 0; i < Size; ++i) text[i] = literal[i];
  }
  char text[Size]{};
};

// How strictly a part of an object is read. Where it is not strict, initializers fill the gaps.
enum class Fit { Strict, MayLackRequired, Loose };
struct Fits {
  Fit spec = Fit::Strict;
  Fit status = Fit::Strict;
};

Json make_crd(const Kind& kind, const CrdOptions& options, ShapeGetter spec, ShapeGetter status);

// Runs `handle` unless the object does not fit. The Object is the old one on a delete.
using TypedReview = std::function<admission::Decision(const Object&, Fits)>;
admission::Decision review_typed(const admission::Request& request, const Shape& spec,
                                 const Shape& status, Fit fit, const TypedReview& handle);
void check_typed_webhook(const Kind& kind, const admission::WebhookOptions& options);

}  // namespace detail

// What every Resource has besides its spec and status.
class ResourceBase {
 public:
  Key key() const { return stored_.key(); }
  std::string name() const { return stored_.name(); }
  std::string ns() const { return stored_.ns(); }
  std::string uid() const { return stored_.uid(); }
  std::string resource_version() const { return stored_.resource_version(); }
  std::int64_t generation() const { return stored_.generation(); }
  bool deleting() const { return stored_.deleting(); }
  Labels labels() const { return stored_.labels(); }
  std::optional<std::string> label(std::string_view key) const { return stored_.label(key); }
  std::optional<std::string> annotation(std::string_view key) const {
    return stored_.annotation(key);
  }
  std::optional<OwnerReference> controller() const { return stored_.controller(); }
  std::optional<Condition> condition(std::string_view type) const;  // as it was read

  void set_label(std::string_view key, std::string_view value);
  void set_annotation(std::string_view key, std::string_view value);
  Json& edit_metadata() { return stored_.edit("metadata"); }

  // The object as it was read, with the fields that the type does not know, and with any changes to
  // its metadata.
  const Object& stored() const& { return stored_; }
  Object stored() const&& { return stored_; }

 protected:
  ResourceBase(const Kind& kind, const Key& key);
  ResourceBase(const Kind& kind, const Object& object);

  void read(const char* part, const detail::Shape& shape, void* value, detail::Fit fit) const;
  // stored(), with what has changed in the two parts.
  Object written(const detail::Shape& spec_shape, const void* spec,
                 const detail::Shape& status_shape, const void* status) const;

 private:
  Object stored_;
  bool is_new_ = false;
};

// As in `using Website = Resource<"example.com/v1", "Website", Spec, Status>`.
template <detail::Literal ApiVersion, detail::Literal Name, class SpecType,
          class StatusType = NoStatus>
class Resource : public ResourceBase {
  static_assert(Described<SpecType> && Described<StatusType>,
                "rootward: a spec and a status need `static constexpr void fields(auto field)`");

 public:
  using Spec = SpecType;
  using Status = StatusType;

  static const Kind& type() {
    static const Kind kind(ApiVersion.text, Name.text);
    return kind;
  }
  // Its CustomResourceDefinition. Throws Error (BadInput) for a description that cannot work.
  static Json crd() {
    CrdOptions options;
    if constexpr (requires { Spec::crd(); }) options = Spec::crd();
    return detail::make_crd(type(), options, spec_shape,
                            std::is_same_v<Status, NoStatus> ? nullptr : status_shape);
  }

  // A new object.
  explicit Resource(const Key& key, Spec wanted = {})
      : ResourceBase(type(), key), spec(std::move(wanted)) {}
  // Throws DoesNotFit, or Error (BadInput) for an object of another kind or version.
  Resource(const Object& object) : Resource(object, detail::Fits()) {}
  // For a write. Whatever has not been changed stays as it was read, except for managedFields.
  operator Object() const {
    Object object = whole();
    object.erase({"metadata", "managedFields"});
    return object;
  }

  Spec spec{};
  Status status{};

 private:
  friend struct detail::TypedHandlers<Resource>;

  Resource(const Object& object, detail::Fits fits) : ResourceBase(type(), object) {
    read("spec", spec_shape(), &spec, fits.spec);
    read("status", status_shape(), &status, fits.status);
  }
  Object whole() const { return written(spec_shape(), &spec, status_shape(), &status); }
  static const detail::Shape& spec_shape() { return detail::shape_of<Spec>(); }
  static const detail::Shape& status_shape() { return detail::shape_of<Status>(); }
};

template <class T>
struct detail::TypedHandlers {
  using Decision = admission::Decision;
  using Request = admission::Request;

  template <class Handler>
  static admission::Validator validator(Handler handler, const admission::WebhookOptions& options) {
    constexpr bool wants_old =
        std::is_invocable_r_v<Decision, Handler&, const T&, const T*, const Request&>;
    static_assert(wants_old || std::is_invocable_r_v<Decision, Handler&, const T&, const Request&>,
                  "rootward: the validator must be callable as Decision(const T&, const Request&) "
                  "or Decision(const T&, const T* old, const Request&)");
    check_typed_webhook(T::type(), options);
    return [handler](const Request& request) mutable {
      const auto handle = [&](const Object& object, Fits fits) {
        const T typed(object, fits);
        if constexpr (wants_old) {
          if (request.operation() != admission::Operation::Update) {
            return handler(typed, static_cast<const T*>(nullptr), request);
          }
          const T old(request.old_object(), {Fit::Loose, Fit::Loose});
          return handler(typed, &old, request);
        } else {
          return handler(typed, request);
        }
      };
      return review_typed(request, T::spec_shape(), T::status_shape(), Fit::Strict, handle);
    };
  }

  template <class Handler>
  static admission::Mutator mutator(Handler handler, const admission::WebhookOptions& options) {
    static_assert(std::is_invocable_r_v<Decision, Handler&, T&, const Request&>,
                  "rootward: the mutator must be callable as Decision(T&, const Request&)");
    check_typed_webhook(T::type(), options);
    return [handler](Object& edited, const Request& request) mutable {
      const auto handle = [&](const Object& object, Fits fits) {
        T typed(object, fits);
        const Decision decision = handler(typed, request);
        if (request.operation() != admission::Operation::Delete) edited = typed.whole();
        return decision;
      };
      // The schema is checked after mutators, which may supply what is required.
      return review_typed(request, T::spec_shape(), T::status_shape(), Fit::MayLackRequired,
                          handle);
    };
  }
};

}  // namespace rootward
