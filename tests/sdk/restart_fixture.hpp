// Runs an operator for one reconcile at a time, so that a test can change children while it is
// down.
#pragma once

#include "tests/sdk/context_fixture.hpp"

namespace rootward::testing::restart {

using kinds::kDeployment;
using kinds::kService;
using kinds::kStatefulSet;

inline const Kind kSecret("v1", "Secret");
inline const Kind kAccount("v1", "ServiceAccount");
inline const Kind kRole("rbac.authorization.k8s.io/v1", "Role");
inline const Kind kGadget("tests.rootward.io/v1", "Gadget");

inline Json yaml(std::string_view text) {
  return parse_documents(text).front();
}

inline Json web(std::string_view name) {
  return deployment(name, {.replicas = 0, .env = {{"A", "1"}, {"B", "2"}}});
}

inline Json dns(std::string_view name) {
  return named(kService, name).set("spec", yaml(R"(
ports: [{name: tcp, port: 53}, {name: udp, port: 53, protocol: UDP}]
selector: {app: dns})"));
}

class Restart : public Contexts {
 protected:
  static void SetUpTestSuite() {
    Contexts::SetUpTestSuite();
    shared_cluster().apply_object(crd(kGadget));
  }

  struct Pass {
    double writes = 0;
    std::vector<std::string> changed{};
  };

  // Starts an operator, and stops it after its first reconcile.
  Pass run(const std::vector<Json>& children) {
    Pass pass;
    Tally progress;
    const auto reconcile = [&](const Object&, Context& context) {
      if (progress.add("begun") > 1) return Next::on_change();
      for (const Json& child : children) {
        if (context.apply_owned(child) == Applied::Unchanged) continue;
        pass.changed.push_back(child["metadata"]["name"].as_string());
      }
      progress.add("ended");
      return Next::on_change();
    };
    const Running app = start(reconcile, {.owns = {kAccount, kConfigMap, kDeployment, kGadget,
                                                   kRole, kSecret, kService, kStatefulSet}});
    EXPECT_EVENTUALLY(progress["ended"] == 1);
    pass.writes = app.writes();
    return pass;
  }

  void edit(const Kind& kind, std::string_view name, std::string_view operations) const {
    client.patch(kind, key(name), Json::parse(operations), {.type = PatchType::Json});
  }

  const Object owner = widget("w");
};

}  // namespace rootward::testing::restart
