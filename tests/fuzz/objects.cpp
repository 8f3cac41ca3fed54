#include "admission/src/guard/overrides.hpp"
#include "cli/src/status/output/for_programs.hpp"
#include "kinds/registry.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/rollout/snapshot.hpp"
#include "sdk/src/controller/cached_form.hpp"
#include "sdk/src/controller/field_paths.hpp"
#include "sdk/src/controller/parent.hpp"
#include "sdk/src/controller/stamp.hpp"
#include "sdk/src/controller/status_merge.hpp"
#include "sdk/src/controller/unmergeable_drift.hpp"
#include "tests/fuzz/targets.hpp"

namespace rootward::fuzz {
namespace {

void report(const rollout::Verdict& verdict) {
  require(!verdict.message().empty(), "a verdict says why");
  const cli::Verdicts verdicts{verdict};
  const auto shown = cli::Output::Shown;
  require(Json::parse(cli::as_json(verdicts, {}, shown))["items"].size() == 1,
          "a report in JSON is JSON");
  for (const std::string& text :
       {cli::as_text(verdicts, {}, shown), cli::as_junit(verdicts, {}, shown, {}),
        cli::as_github_annotations(verdicts, {}, {})}) {
    require(!detail::contains(text, "\x1b"), "a report cannot steer a terminal");
  }
}

// Its member "beside" lists the other objects, such as its Events, Pods or definition.
void judge_as(const Kind& kind, Object object) {
  object.set("apiVersion", kind.api_version()).set("kind", kind.name());
  rollout::Snapshot snapshot({.every_kind = true});
  accepts([&] { snapshot.add(object); });
  accepts([&] { snapshot.add(object["beside"]); });
  const Time start(std::chrono::seconds(1'800'000'000));
  for (const rollout::Snapshot::Workload& found : snapshot.workloads()) {
    snapshot.assess(found.kind(), found.key(), start + std::chrono::hours(24),
                    {.observed_start = start});
    report(snapshot.assess(found.kind(), found.key(), start));
  }
}

void read_managed_fields(const Object& object) {
  accepts([&] { detail::taken_fields(object, object["after"], "rootward"); });
  accepts([&] { detail::taken_fields(object["after"], object, "rootward"); });
  const std::string paths = detail::listed_paths(detail::changed_paths(object, object["after"]));
  require(printable(paths) == paths, "the names of changed fields are printable");
  accepts([&] {
    Json status = object["after"]["status"].is_object() ? object["after"]["status"] : Json();
    detail::add_own_fields(status, object, "rootward");
    detail::add_conditions(status, object, [](const std::string& type) { return type != "Ready"; });
    detail::another_wrote_conditions(object, "rootward");
  });
}

// It cuts the text up before anything has checked it.
void cache(std::string_view input) {
  const Kind kind("example.com/v1", "Widget");
  const Item item(kind, input);
  Object lean;
  Object whole;
  if (!accepts([&] { lean = detail::object_to_cache(item); })) return;
  if (!accepts([&] { whole = item.object(); }) || !whole["metadata"].is_object()) return;
  const auto form = detail::Form::Whole;
  require(detail::text_in_form(lean, form) == detail::text_in_form(whole, form),
          "an object is cached alike from a watch and from an answer");
  detail::stamp_on(lean, detail::stamp_name("rootward"));
  for (const Json& entry : lean["metadata"]["managedFields"].items()) {
    accepts([&] {
      const Json fields = Json::parse(detail::fields_text(entry));
      detail::has_lost_container(whole, fields);
      detail::order_of(whole, fields);
      detail::lost_fields(whole, fields);
    });
  }
}

}  // namespace

void objects(std::string_view input) {
  accepts([&] { admission::detail::OverrideAnnotation::in(input); });
  cache(input);
  Json json;
  if (!accepts([&] { json = Json::parse(input); }) || !json.is_object()) return;
  const Object object(json);
  detail::parent_of(object);
  read_managed_fields(object);
  judge_as({"example.com/v1", "Widget"}, object);
  const auto& kinds = rollout::detail::optional_kinds();
  judge_as(kinds[input.size() % kinds.size()]->kind, object);
  if (rollout::detail::find_judged_kind(object.kind()) != nullptr) judge_as(object.kind(), object);
}

}  // namespace rootward::fuzz
