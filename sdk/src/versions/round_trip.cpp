// Versions::round_trip_losses, and the random objects that it tries.
#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "carry.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/thrown.hpp"
#include "rootward/kube/text.hpp"
#include "step.hpp"

namespace rootward {
namespace detail {
namespace {

// Keeps to a field's limits, but not to CEL rules. It gives null where it cannot make a value.
class RandomValues {
 public:
  explicit RandomValues(const RoundTripOptions& options)
      : options_(options), engine_(options.seed) {}

  Json value(const Shape& type, const ShapeField& field, const std::string& path) {
    if (const auto given = options_.values.find(path); given != options_.values.end()) {
      return one_of(given->second);
    }
    const Shape& shape = type.present();
    const Json& limits = field.leaf_keywords;
    switch (shape.sort) {
      case Sort::Struct:
        return members(shape, path);
      case Sort::List:
      case Sort::Map:
        return items(shape, field, path);
      case Sort::Bool:
        return between(0, 1) == 1;
      case Sort::Int32:
      case Sort::Int64:
      case Sort::Number:
        return number(shape.sort, limits);
      case Sort::Enum:
        return shape.enumerators.at(engine_() % shape.enumerators.size()).first;
      case Sort::Amount:
        return fmt::format("{}{}", between(1, 2000), one_of({"", "m", "k", "Mi"}).as_string());
      case Sort::Span:
        return fmt::format("{}{}", between(1, 2000), one_of({"ms", "s", "m"}).as_string());
      case Sort::DateTime:
        return format_time(Time() + std::chrono::seconds(between(1, 2'000'000'000)));
      case Sort::Embedded:
        return {{"any", between(0, 99)}};
      case Sort::IntOrText:
        return between(0, 1) == 1 ? number(Sort::Int32, limits) : text(limits);
      default:
        return text(limits);
    }
  }

 private:
  std::int64_t between(std::int64_t low, std::int64_t high) {
    if (high <= low) return low;
    return low + static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(high - low + 1));
  }
  Json one_of(const std::vector<Json>& all) {
    return all.empty() ? Json(nullptr) : all[engine_() % all.size()];
  }

  // Mostly small, but sometimes large enough to show a narrowing.
  Json number(Sort sort, const Json& limits) {
    const double widest = sort == Sort::Int32 ? 2e9 : 1e15;
    const double reach = between(0, 3) == 0 ? widest : 100;
    const double top = std::min(limits["maximum"].number_or(widest), widest);
    const double low = std::max(limits["minimum"].number_or(std::min(0.0, top) - reach), -widest);
    const double high = std::min(top, low + 2 * reach);
    if (sort == Sort::Number) return low + (high - low) * static_cast<double>(between(0, 64)) / 64;
    return between(std::llround(std::ceil(low)), std::llround(std::floor(high)));
  }

  Json text(const Json& limits) {
    if (limits.contains("enum")) return one_of(limits["enum"].items());
    if (limits.contains("pattern") || limits.contains("format")) return nullptr;
    constexpr std::string_view kLetters = "abcxyzABC0189-./:, ";
    const std::int64_t least = limits["minLength"].int_or(0);
    std::string out;
    for (auto left = between(least, std::min(limits["maxLength"].int_or(least + 12), least + 12));
         left > 0; --left) {
      out += kLetters[engine_() % kLetters.size()];
    }
    return out;
  }

  Json members(const Shape& shape, const std::string& path) {
    Json object;
    for (const ShapeField& field : shape.fields) {
      if (!field.required && between(0, 3) == 0) continue;
      Json member = value(field.type(), field, path + "." + field.name);
      if (!member.is_null()) object.set(field.name, std::move(member));
    }
    return object;
  }

  Json items(const Shape& shape, const ShapeField& field, const std::string& path) {
    const bool list = shape.sort == Sort::List;
    const int least = field.min_items.value_or(0);
    const std::vector<std::string> keys = list_keys(field);
    Json all = list ? Json::array() : Json();
    std::set<std::string> seen;
    for (auto left = between(least, std::min(field.max_items.value_or(least + 3), least + 3));
         left > 0; --left) {
      Json item = value(shape.inner(), field, path + "[]");
      if (item.is_null()) continue;
      std::string identity = keys.empty() ? item.dump() : "";
      for (const std::string& key : keys) identity += item[key].dump();
      if (!list) {
        all.set(fmt::format("key{}", left), std::move(item));
      } else if (seen.insert(identity).second) {
        all.push_back(std::move(item));
      }
    }
    return all;
  }

  const RoundTripOptions& options_;
  std::mt19937_64 engine_;
};

class RoundTrips {
 public:
  RoundTrips(const VersionGraph& graph, const RoundTripOptions& options)
      : graph_(graph), options_(options) {}

  void check(const Json& object) {
    for (std::size_t step = 0; step < graph_.steps.size(); ++step) {
      const KindVersion& from = graph_.versions[graph_.steps[step].from];
      if (object["apiVersion"] != from.kind.api_version()) continue;
      const std::string trip = fmt::format("from {} to {} and back", from.kind.version(),
                                           graph_.versions[graph_.steps[step].to].kind.version());
      try {
        compare(from, step, object, trip);
      } catch (...) {
        const std::string why = thrown();
        note(trip + " fails " + why.substr(0, why.find(':')),
             fmt::format("converting {} fails: {}, for {}", trip, why, shown(object)));
      }
    }
  }

  std::vector<std::string> losses;

 private:
  static std::string shown(const Json& value) {
    return value.is_null() ? "nothing" : truncated(value.dump(), 300);
  }
  void note(const std::string& subject, const std::string& sentence) {
    if (noted_.insert(subject).second) losses.push_back(printable(sentence));
  }
  bool expected(const std::string& path) const {
    return std::ranges::any_of(options_.carried, [&](const std::string& carried) {
      return path == carried || path.starts_with(carried + ".") || path.starts_with(carried + "[");
    });
  }

  // The annotation would hide a mistake in the functions, so they are first tried without it.
  void compare(const KindVersion& from, std::size_t step, const Json& object,
               const std::string& trip) {
    const auto report = [&](const LostField& field) {
      note(trip + field.path, fmt::format("{} is lost {}: {} became {}", field.path, trip,
                                          shown(field.original), shown(field.returned)));
    };
    const Json plain =
        plainly_converted(graph_, step ^ 1U, plainly_converted(graph_, step, object));
    for (const LostField& field :
         lost_fields(object_loss(from, normalized(from, object), normalized(from, plain)))) {
      if (!expected(field.path)) report(field);
    }
    const Json whole =
        losslessly_converted(graph_, step ^ 1U, losslessly_converted(graph_, step, object));
    for (const LostField& field : lost_fields(object_loss(from, object, whole))) report(field);
  }

  const VersionGraph& graph_;
  const RoundTripOptions& options_;
  std::set<std::string> noted_;
};

}  // namespace
}  // namespace detail

std::vector<std::string> Versions::round_trip_losses(const RoundTripOptions& options) const {
  bare_crd();  // which checks that the versions go together
  detail::RoundTrips trips(graph_, options);
  for (const Object& object : options.objects) {
    if (std::ranges::count(graph_.versions, object.kind(), &detail::KindVersion::kind) == 0) {
      throw bad_input("the object {} is in none of the versions", printable(object.key().text()));
    }
    trips.check(object);
  }
  detail::RandomValues random(options);
  for (const detail::KindVersion& version : graph_.versions) {
    Json object = {{"apiVersion", version.kind.api_version()},
                   {"kind", version.kind.name()},
                   {"metadata", {{"name", "random"}}}};
    trips.check(object);  // server-side apply converts objects as bare as this
    for (int i = 0; i < options.random_objects; ++i) {
      object.set("spec", random.value(version.spec(), {}, "spec"));
      if (!version.status().fields.empty()) {
        object.set("status", random.value(version.status(), {}, "status"));
      }
      trips.check(object);
    }
  }
  return std::move(trips.losses);
}

}  // namespace rootward
