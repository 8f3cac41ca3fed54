// The tutorial's operator, as the page has it, in a Pod.
#include <gmock/gmock.h>

#include "rootward/base/environment.hpp"
#include "rootward/kube/documents.hpp"
#include "rootward/testing/prometheus.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {
namespace {

std::string block_with(std::string_view text) {
  const std::string page =
      detail::read_file(source_path("docs/operators/tutorial.md"), "the tutorial");
  const std::size_t start = page.find('\n', page.rfind("```cpp", page.find(text))) + 1;
  return page.substr(start, page.find("```", start) - start);
}

using Tutorial = ClusterTest;

TEST_F(Tutorial, GivesAWholeOperatorInFortyLines) {
  const std::string program = block_with("rw::Next reconcile(") + block_with("int main(");
  EXPECT_THAT(program, ::testing::HasSubstr("int main("));
  EXPECT_LE(std::count(program.begin(), program.end(), '\n'), 40);

  const RunResult printed = run({built_program("tutorial-operator"), "--print-manifests"});
  for (const Json& object : parse_documents(printed.out)) {
    if (object["kind"] != "Deployment") cluster.apply_object(object, ns);
  }
  const Object root = apply(
      deployment("websites", {.command = {built_program("tutorial-operator"),
                                          "--metrics-bind-address=$(ROOTWARD_POD_ADDRESS):8383",
                                          "--health-probe-bind-address=0"},
                              .service_account = "websites"}));
  const Kind website("example.com/v1", "Website");
  apply(named(website, "blog").set({"spec", "image"}, "nginx"));
  ASSERT_EVENTUALLY_EQ(get(website, "blog").condition("Ready")["status"], "True");
  EXPECT_EVENTUALLY(get(kinds::kService, "websites-metrics").controller().value().uid ==
                    root.uid());

  apply(named(website, "blog").set({"spec", "image"}, images::kCrashing));
  ASSERT_EVENTUALLY_EQ(get(website, "blog").condition("Ready")["reason"], "CrashLooping");
  const std::string address = cluster.pod_address(ready_pods("app=websites").front().key());
  EXPECT_EVENTUALLY(sample_value(http_get("http://" + address + ":8383/metrics").body,
                                 "rootward_rollout_status",
                                 {{"workload", "blog"}, {"phase", "failed"}}));
  client.remove(website, key("blog"));
  EXPECT_EVENTUALLY(!exists(kinds::kDeployment, "blog"));
}

}  // namespace
}  // namespace rootward::testing
