// What the tests of Context share: Widgets that own one ConfigMap for each of their parts.
#pragma once

#include <gmock/gmock.h>

#include "tests/sdk/running.hpp"

namespace rootward::testing {

using kinds::kConfigMap;

inline constexpr const char* kFinalizer = "tests.rootward.io/tidy";

inline Json config(std::string_view name, std::string_view text = "wanted") {
  return named(kConfigMap, name).set({"data", "text"}, text);
}

// One ConfigMap for each of spec.parts, and no others.
inline Next keep_parts(const Object& object, Context& context) {
  for (const Json& part : object["spec"]["parts"].items()) {
    context.apply_owned(config(part.as_string()));
  }
  context.prune();
  context.apply_status({{"observedGeneration", object.generation()},
                        {"conditions", Json::array({context.condition("Ready", true, "Done")})}});
  return Next::on_change();
}

class Contexts : public OperatorTest {
 protected:
  Object with_parts(std::string_view name, std::initializer_list<Json> parts) const {
    return widget(name, {{"parts", Json::array(parts)}});
  }
  void apply_as_the_operator(Json object) const {
    client.apply(object.set({"metadata", "namespace"}, ns), {.field_manager = options().name});
  }
  bool observed(std::string_view name) const {
    const Object object = get(kWidget, name);
    return object["status"]["observedGeneration"] == object.generation();
  }
  std::vector<std::string> configs() const {
    std::vector<std::string> names;
    for (const Object& each : list(kConfigMap)) {
      if (each.name() != "kube-root-ca.crt") names.push_back(each.name());
    }
    return names;
  }
  // Runs `act` in the first reconcile of a Widget. Returns what it threw, or "".
  std::string once(const std::function<void(const Object&, Context&)>& act) {
    std::string thrown;
    Tally progress;
    const Running app = start(
        [&](const Object& object, Context& context) {
          if (progress.add("begun") > 1) return Next::on_change();
          try {
            act(object, context);
          } catch (const Error& error) {
            thrown = error.what();
          }
          progress.add("ended");
          return Next::on_change();
        },
        {.owns = {kConfigMap, kinds::kNode}});
    EXPECT_EVENTUALLY(progress["ended"] == 1);
    return thrown;
  }

  Tally calls;
};

}  // namespace rootward::testing
