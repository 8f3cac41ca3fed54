// Children that no owner reference can reach: in other namespaces, or cluster-scoped.
#include "tests/sdk/context_fixture.hpp"

namespace rootward::testing {
namespace {

using ::testing::HasSubstr;

class Elsewhere : public Contexts {
 protected:
  Json far_config(std::string_view name, std::string_view text = "wanted") const {
    return config(name, text).set({"metadata", "namespace"}, far);
  }
  Object far_away(const std::string& name) const {
    return client.get(kConfigMap, {far, name}).value_or(Object());
  }
  Running spread() {
    return start(
        [this](const Object& object, Context& context) {
          EXPECT_EQ(get(kWidget, object.name())["metadata"]["finalizers"][0], kFinalizer);
          context.apply_owned(config(object.name()));
          context.create_owned(named(role, ns + object.name()));
          try {
            for (const Json& part : object["spec"]["parts"].items()) {
              context.apply_owned(far_config(part.as_string()));
            }
          } catch (const Error& error) {
            context.apply_status({{"error", error.what()}});
            return Next::on_change();
          }
          context.prune();
          context.apply_status({{"observedGeneration", object.generation()}});
          return Next::on_change();
        },
        {.finalizer = {kFinalizer},
         .children = {{.kind = kConfigMap, .anywhere = true, .namespaces = {far}},
                      {.kind = role, .anywhere = true}}});
  }

  const std::string far = cluster.create_namespace();
  const Kind role{"rbac.authorization.k8s.io/v1", "ClusterRole"};
};

TEST_F(Elsewhere, ChildrenAreRepairedPrunedAndDeletedWithTheirOwner) {
  const Object owner = with_parts("w", {"a", "b"});
  {
    const Running app = spread();
    ASSERT_EVENTUALLY(observed("w"));
    EXPECT_EQ(far_away("a").label("rootward.io/owner-uid"), owner.uid());
    EXPECT_FALSE(far_away("a")["metadata"].contains("ownerReferences"));
    EXPECT_TRUE(get(kConfigMap, "w").controller());
    client.patch(kConfigMap, {far, "a"}, {{"data", {{"text", "drift"}}}});
    ASSERT_EVENTUALLY_EQ(far_away("a")["data"]["text"], "wanted");
    client.patch(kConfigMap, {far, "a"}, {{"metadata", {{"labels", nullptr}}}});
    ASSERT_EVENTUALLY(far_away("a").label("rootward.io/owner-uid"));
    client.remove(role, {"", ns + "w"});
    ASSERT_EVENTUALLY(client.get(role, {"", ns + "w"}));

    Json copy = far_config("copy");
    for (const char* part : {"labels", "annotations"}) {
      copy.set({"metadata", part}, far_away("a")["metadata"][part]);
    }
    client.create(copy);
    with_parts("w", {"a"});
    ASSERT_EVENTUALLY(far_away("b").empty());
    EXPECT_EQ(app.errors(), 0);
  }
  client.remove(kWidget, key("w"));
  const Running app = spread();
  ASSERT_EVENTUALLY(!exists(kWidget, "w"));
  EXPECT_TRUE(far_away("a").empty());
  EXPECT_FALSE(client.get(role, {"", ns + "w"}));
  EXPECT_FALSE(far_away("copy").empty());
}

TEST_F(Elsewhere, NothingIsTakenFromAStrangerOrAnotherOwner) {
  client.create(far_config("theirs", "theirs"));
  client.apply(far_config("earlier", "by the client"), {.field_manager = options().name});
  const Object first = with_parts("first", {"earlier"});
  const Running app = spread();
  ASSERT_EVENTUALLY(observed("first"));
  with_parts("second", {"earlier"});
  with_parts("third", {"theirs"});
  const auto error_of = [&](const char* name) {
    return get(kWidget, name)["status"]["error"].string_or("");
  };
  ASSERT_EVENTUALLY(!error_of("second").empty() && !error_of("third").empty());
  EXPECT_THAT(error_of("second"), HasSubstr("belongs to Widget \"" + ns + "/first\""));
  EXPECT_THAT(error_of("third"), HasSubstr("did not make it"));
  for (const char* name : {"second", "third"}) client.remove(kWidget, key(name));
  ASSERT_EVENTUALLY(!exists(kWidget, "second") && !exists(kWidget, "third"));
  EXPECT_EQ(far_away("theirs")["data"]["text"], "theirs");
  EXPECT_EQ(far_away("earlier").label("rootward.io/owner-uid"), first.uid());
}

TEST_F(Elsewhere, AnOwnerThatIsMadeAgainGetsWhatItsNamesakeLeft) {
  with_parts("w", {"a"});
  {
    const Running app = spread();
    ASSERT_EVENTUALLY(observed("w"));
  }
  client.patch(kWidget, key("w"), {{"metadata", {{"finalizers", nullptr}}}});
  client.remove(kWidget, key("w"));
  ASSERT_EVENTUALLY(!exists(kConfigMap, "w"));
  const Object successor = with_parts("w", {"a"});
  const Running app = spread();
  ASSERT_EVENTUALLY(observed("w"));
  EXPECT_EQ(far_away("a").label("rootward.io/owner-uid"), successor.uid());
  EXPECT_EQ(client.get(role, {"", ns + "w"})->label("rootward.io/owner-uid"), successor.uid());
}

}  // namespace
}  // namespace rootward::testing
