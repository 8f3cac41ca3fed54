#include "rootward/typed.hpp"

#include "rootward/k8s/apps.hpp"
#include "rootward/k8s/core.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/sdk/secrets.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/sdk/versioned_kinds.hpp"
#include "versions/carry.hpp"
#include "versions/step.hpp"

namespace rootward::fuzz {
namespace {

namespace pools = testing::pools;

// A member of each sort that a field can have.
struct EverySort {
  bool on = false;
  int count = 1;
  std::int64_t large = 0;
  double ratio = 0;
  std::string text;
  ConditionStatus word = ConditionStatus::Unknown;
  IntOrString port;
  std::optional<Quantity> size;
  std::optional<Duration> every;
  std::optional<Time> since;
  std::optional<Json> any;
  std::map<std::string, int> weights;
  std::vector<pools::SlotV2> slots;
  std::vector<Condition> conditions;

  static constexpr void fields(auto field) {
    field("on", &EverySort::on);
    field("count", &EverySort::count);
    field("large", &EverySort::large);
    field("ratio", &EverySort::ratio);
    field("text", &EverySort::text);
    field("word", &EverySort::word);
    field("port", &EverySort::port);
    field("size", &EverySort::size);
    field("every", &EverySort::every);
    field("since", &EverySort::since);
    field("any", &EverySort::any);
    field("weights", &EverySort::weights);
    field("slots", &EverySort::slots, {.keys = {"name"}});
    field("conditions", &EverySort::conditions);
  }
};

void read_own_type(const Json& json) {
  using Thing = Resource<"example.com/v1", "Thing", EverySort>;
  Object object(json);
  object.set("apiVersion", "example.com/v1").set("kind", "Thing");
  std::optional<Thing> thing;
  if (!accepts([&] { thing.emplace(object); })) return;
  require(Object(*thing)["spec"] == object["spec"], "what is not changed stays as it was read");
  thing->spec.count = 7;
  thing->spec.slots.push_back({"added", 1});
  require(Object(*thing)["spec"]["slots"].size() == thing->spec.slots.size(),
          "a change is written");
}

template <class BuiltIn>
void read_built_in(const Json& json) {
  Json written;
  if (!accepts([&] { written = BuiltIn::from(json); })) return;
  require(Json(BuiltIn::from(written)) == written, "a built-in type reads what it writes");
}

// Anyone who may edit an object may edit its annotation of carried fields.
void convert(Object object) {
  static const Versions versions = pools::two_versions<pools::V1>();
  const Json records = object["carried"];  // far more inputs are valid here than inside a string
  object.erase("carried");
  for (const auto& [version, record] : records.members()) {
    detail::with_record(record, object);
    detail::lost_fields(record);
  }
  accepts([&] {
    if (!records.is_null())
      object.set({"metadata", "annotations", detail::kCarriedAnnotation}, records.dump());
    for (const Kind& kind : {pools::V1::type(), pools::V2::type(), pools::V1::type()}) {
      const Object converted = versions.converted(object, kind.api_version());
      require(converted.kind() == kind && converted.key() == object.key(),
              "a conversion gives the same object in the version that was asked for");
      object = converted;
    }
  });
}

}  // namespace

void typed(std::string_view input) {
  log::set_level(log::Level::Error);  // each bad annotation is a warning
  Json json;
  if (!accepts([&] { json = Json::parse(input); }) || !json.is_object()) return;
  read_own_type(json);
  read_built_in<k8s::Deployment>(json);
  read_built_in<k8s::Service>(json);
  convert(Object(json));
  accepts([&] { secret_value(json, "key"); });
  accepts([&] { config_digest({json}); });
}

}  // namespace rootward::fuzz
