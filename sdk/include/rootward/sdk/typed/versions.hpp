// The versions of one kind, and the conversions between them. A plain value: its const functions
// are as thread-safe as the conversions.
#pragma once

#include "rootward/sdk/typed/resource.hpp"

namespace rootward {

namespace detail {

struct Settings;
// Throws Error (BadInput) if the versions do not go together, or the kind has some already.
void add_versions(Settings& settings, const Versions& versions);

struct KindVersion {
  Kind kind{};
  Json (*crd)() = nullptr;
  ShapeGetter spec = nullptr;
  ShapeGetter status = nullptr;
  bool served = true;
  std::optional<std::string> deprecation{};
};

// The spec and the status of one typed object.
struct TypedParts {
  ResourceBase* object = nullptr;
  void* spec = nullptr;
  void* status = nullptr;
};
using PartsVisitor = std::function<void(const TypedParts& from, const TypedParts& to)>;

struct ConversionStep {
  std::size_t from = 0;  // both are indexes of versions
  std::size_t to = 0;
  // Makes an object of each version, and calls `fill`, the author's function and `take` on them.
  std::function<void(const PartsVisitor& fill, const PartsVisitor& take)> run{};
};

struct VersionGraph {
  std::vector<KindVersion> versions{};  // the storage version is first
  std::vector<ConversionStep> steps{};  // each is next to its reverse: step i's is i ^ 1
};

}  // namespace detail

struct RoundTripOptions {
  std::vector<Object> objects{};  // of any version, besides the random ones
  int random_objects = 100;       // of each version
  std::uint64_t seed = 1;
  // Fields that another version is known not to express, such as "spec.ports[].name".
  std::vector<std::string> carried{};
  // What to draw from for a field that has a pattern, a format or a rule, by its path.
  std::map<std::string, std::vector<Json>> values{};
};

// Whatever sets it up throws Error (BadInput) for a type of another kind.
class Versions {
 public:
  template <class Storage>
  static Versions stored_as() {
    Versions versions;
    versions.add<Storage>();
    return versions;
  }

  // `up` is void(const Old&, New&), and `down` is void(const New&, Old&). The second argument
  // already has each field that the two types name alike.
  template <class Old, class New, class Up, class Down>
  Versions& convert(Up up, Down down) {
    static_assert(std::is_invocable_v<const Up&, const Old&, New&> &&
                      std::is_invocable_v<const Down&, const New&, Old&>,
                  "rootward: the conversions must be callable as void(const Old&, New&) and "
                  "void(const New&, Old&)");
    link(step<Old, New>(std::move(up)), step<New, Old>(std::move(down)));
    return *this;
  }
  // Its clients get a warning; an empty one leaves the wording to the API server.
  template <class T>
  Versions& deprecate(const std::string& warning = {}) {
    const std::size_t index = add<T>();
    graph_.versions[index].deprecation = warning;
    return *this;
  }
  // Objects that are still stored in it stay readable in the other versions.
  template <class T>
  Versions& stop_serving() {
    const std::size_t index = add<T>();
    graph_.versions[index].served = false;
    return *this;
  }

  // The CustomResourceDefinition with every version. It calls the operator that runs with `options`
  // in the namespace `ns`. Throws Error (BadInput) if the versions do not go together.
  Json crd(const OperatorOptions& options, const std::string& ns) const;
  // As the webhook converts it. Throws Error (Invalid), naming the object and the field.
  Object converted(const Object& object, const std::string& api_version) const;
  // For a test: a sentence for each field that a conversion and its reverse lose or fail on.
  std::vector<std::string> round_trip_losses(const RoundTripOptions& options = {}) const;

 private:
  friend void detail::add_versions(detail::Settings& settings, const Versions& versions);

  Versions() = default;
  // Private, since without spec.conversion the API server would prune a renamed field.
  Json bare_crd() const;

  template <class T>
  std::size_t add() {
    return add({T::type(), T::crd, detail::shape_of<typename T::Spec>,
                detail::shape_of<typename T::Status>});
  }
  template <class From, class To, class Function>
  detail::ConversionStep step(Function function) {
    const auto run = [function](const detail::PartsVisitor& fill,
                                const detail::PartsVisitor& take) {
      From from{Key()};
      To to{Key()};
      const detail::TypedParts source{&from, &from.spec, &from.status};
      const detail::TypedParts target{&to, &to.spec, &to.status};
      fill(source, target);
      function(std::as_const(from), to);
      take(source, target);
    };
    return {add<From>(), add<To>(), run};
  }
  std::size_t add(detail::KindVersion version);
  void link(detail::ConversionStep up, detail::ConversionStep down);

  detail::VersionGraph graph_;
};

}  // namespace rootward
