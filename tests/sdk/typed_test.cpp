// Typed resources and their CRDs, on the real API server.
#include <gmock/gmock.h>

#include "rootward/kube/documents.hpp"
#include "tests/sdk/running.hpp"
#include "tests/sdk/typed_kinds.hpp"
#include "tests/support/errors.hpp"

namespace rootward::testing::shops {
namespace {

using admission::Decision;
using admission::Request;
using ::testing::HasSubstr;

Json yaml(std::string_view text) {
  return parse_documents("v: " + std::string(text)).front()["v"];
}

struct Nothing {
  static constexpr void fields(auto) {}
  static CrdOptions crd() { return {.plural = "malls-of-ours", .cluster_scoped = true}; }
};
using Mall = Resource<"tests.rootward.io/v1", "Mall", Nothing>;

class Typed : public OperatorTest {
 protected:
  static void SetUpTestSuite() {
    shared_cluster().apply(Shop::crd().dump() + Mall::crd().dump() +
                           testing::crd(Stall::type()).dump());
  }
  Object put(const Kind& kind, std::string_view name, std::string_view spec) const {
    return apply(named(kind, name).set("spec", yaml(spec)));
  }
  std::string warnings(std::string_view name) const {
    std::string text;
    for (const Object& event : list({"v1", "Event"})) {
      if (event["involvedObject"]["name"] != name || event["type"] != "Warning") continue;
      text += event["message"].as_string() + "\n";
    }
    return text;
  }
  bool warned(std::string_view name, std::string_view text) const {
    return warnings(name).find(text) != std::string::npos;
  }
};

TEST_F(Typed, TheServerFillsInTheInitializers) {
  EXPECT_EQ(put(Shop::type(), "a", "{owner: ann, tills: [{name: x}]}")["spec"], yaml(R"({
      owner: ann, replicas: 1, tier: Free, open: true, discount: 0.5, storage: 1Gi, timeout: 1m30s,
      staff: {least: 1, most: 5}, tills: [{name: x, port: 80}]})"));
  EXPECT_FALSE(get(Shop::type(), "a").contains("status"));
  // The server publishes a schema a moment after it starts to serve the kind.
  const auto explain = [&] { return kubectl({"explain", "shops.spec.owner"}); };
  EXPECT_EVENTUALLY(explain().out.find("Who runs it.") != std::string::npos) << explain().err;
}

TEST_F(Typed, TheServerEnforcesEachOption) {
  put(Shop::type(), "a", "{owner: ann, lease: {namespace: q}, tills: [{name: x, serial: s}]}");
  for (const auto& [change, message] : std::vector<std::pair<const char*, const char*>>{
           {"{owner: null}", "spec.owner: Required"},
           {"{owner: Ann}", "should match"},
           {"{owner: bob}", "is immutable"},
           {"{lease: null}", "lease.namespace cannot be added or removed"},
           {"{tills: [{name: x}]}", "serial cannot be added or removed"},
           {"{tills: [{name: x, serial: t}]}", "is immutable"},
           {"{tills: [{name: b}, {name: b}]}", "Duplicate"},
           {"{tills: [{port: 1}]}", "name: Required"},
           {"{tills: [{name: b, port: 65536}]}", "less than or equal to 65535"},
           {"{tills: [{name: b}, {name: c}, {name: d}, {name: e}]}", "at most 3"},
           {"{shifts: {a: {}, b: {}, c: {}}}", "at most 2"},
           {"{replicas: -1}", "greater than or equal to 0"},
           {"{replicas: 13}", "is unlucky"},
           {"{discount: 0.8}", "less than or equal to 0.75"},
           {"{staff: {least: 9}}", "least is over most"},
           {"{tier: Gold}", "Unsupported value"},
           {"{tags: [odd]}", "Unsupported value"},
           {"{tags: [new, new]}", "Duplicate"},
           {"{storage: lots}", "spec.storage"},
           {"{timeout: soon}", "spec.timeout"},
           {"{opened: today}", "date-time"},
           {"{door: true}", "spec.door"},
           {"{address: here}", "ipv4"}}) {
    const Json patch = {{"spec", yaml(change)}};
    EXPECT_THAT(refusal_of([&] { client.patch<Shop>(key("a"), patch); }, ErrorCode::Invalid),
                HasSubstr(message));
  }
  for (const auto& [name, message] :
       {std::pair("far-too-long", "metadata.name"), std::pair("ann", "named after its owner")}) {
    const Key named_so = key(name);
    EXPECT_THAT(
        refusal_of([&] { client.create(Shop(named_so, from_json<Spec>({{"owner", "ann"}}))); },
                   ErrorCode::Invalid),
        HasSubstr(message));
  }
}

TEST_F(Typed, KubectlSeesTheNamesColumnsScaleAndScope) {
  put(Shop::type(), "a", "{owner: ann, tier: Paid}");
  EXPECT_EVENTUALLY(kubectl({"get", "shp"}).out.find("TIER") != std::string::npos);
  EXPECT_THAT(kubectl({"get", "retail"}).out, HasSubstr("Paid"));
  kubectl({"scale", "shop/a", "--replicas=4"});
  EXPECT_EQ(client.get<Shop>(key("a"))->spec.replicas, 4);
  const ApiResource malls = client.find_resource(Mall::type()).value();
  EXPECT_EQ(malls.plural, "malls-of-ours");
  EXPECT_FALSE(malls.namespaced || malls.has_status);
}

TEST_F(Typed, TheClientKeepsWhatItDoesNotKnowOrChange) {
  put(Stall::type(), "a", R"({owner: ann, later: 1, storage: 1024Mi, timeout: 90s, door: front,
      opened: "2026-01-02T04:04:05.5+01:00", extra: [1, {a: b}], lease: {later: 2},
      tills: [{name: x, later: 3}, {name: z, later: 4}], shifts: {day: {later: 5}},
      spares: [{least: 2, later: 6}, {least: 3, later: 7}, {least: 4, later: 8}]})");
  Stall stall = client.get<Stall>(key("a")).value();
  EXPECT_EQ(stall.spec.storage, Quantity("1Gi"));
  EXPECT_EQ(stall.spec.door, IntOrString("front"));
  EXPECT_EQ(format_time(*stall.spec.opened), "2026-01-02T03:04:05Z");
  stall.spec.tills = {{"w", 81, {}}, {"z", 82, {}}};
  stall.spec.spares = {{4, 9}, {3, 5}};
  stall.spec.shifts["day"].most = 7;
  stall.spec.lease->ns = "q";
  EXPECT_EQ(client.replace(stall)["spec"], yaml(R"({
      owner: ann, later: 1, storage: 1024Mi, timeout: 90s, door: front,
      opened: "2026-01-02T04:04:05.5+01:00", extra: [1, {a: b}], lease: {later: 2, namespace: q},
      tills: [{name: w, port: 81}, {name: z, port: 82, later: 4}], shifts: {day: {later: 5, most: 7}},
      spares: [{least: 4, most: 9, later: 8}, {least: 3, later: 7}]})"));
  std::vector<std::string> owners;
  client.list<Stall>([&](const Stall& each) { owners.push_back(each.spec.owner); }, {.ns = ns});
  EXPECT_EQ(owners, std::vector<std::string>{"ann"});
  EXPECT_TRUE(client.remove<Stall>(key("a")));
}

Next count_shops(const Stall& stall, Context& context) {
  const std::optional<Shop> shop = context.cache().get<Shop>({stall.ns(), stall.spec.owner});
  context.apply_status(Status{.replicas = shop ? shop->spec.replicas : 0,
                              .note = "",
                              .conditions = {context.condition("Ready", true, "Counted")}});
  return Next::on_change();
}

TEST_F(Typed, AReconcilerWatchesMapsAndKeepsUnknownStatus) {
  put(Stall::type(), "a", "{owner: big}");
  client.apply_status(named(Stall::type(), "a")
                          .set({"metadata", "namespace"}, ns)
                          .set("status", {{"later", 1}, {"note", "stale"}}),
                      {.field_manager = options().name});
  const auto to_stall = [](const Shop& shop, const Cache&) {
    return std::vector<Key>{{shop.ns(), shop.spec.owner}};
  };
  const Running app(options(), [&](Operator& set_up) {
    set_up.reconcile<Stall>(count_shops, {.watches = {{.kind = Shop::type(), .map = to_stall}}});
  });
  ASSERT_EVENTUALLY(client.get<Stall>(key("a"))->condition("Ready").has_value());
  put(Shop::type(), "big", "{owner: a, replicas: 7}");
  EXPECT_EVENTUALLY_EQ(client.get<Stall>(key("a"))->status.replicas, 7);
  EXPECT_EVENTUALLY(!get(Stall::type(), "a")["status"].contains("note"));
  EXPECT_EQ(get(Stall::type(), "a")["status"]["later"], 1);
}

TEST_F(Typed, AnObjectThatDoesNotFitIsReportedAndCanGo) {
  put(Stall::type(), "bad", "{owner: ann, tills: [{name: x, port: eighty}]}");
  put(Stall::type(), "good", "{owner: ann}");
  Tally seen;
  const auto note = [&](const Stall& stall, Context&) {
    seen.add(stall.name());
    return Next::on_change();
  };
  const auto tidy = [&](const Stall& stall, Context&) {
    seen.add("tidied " + stall.spec.owner);
    return CleanUp::done();
  };
  const Running app(options(), [&](Operator& set_up) {
    set_up.reconcile<Stall>(note, {.finalizer = {"tests.rootward.io/tidy", tidy}});
  });
  ASSERT_EVENTUALLY(warned("bad", "spec.tills[0].port must be a whole number"));
  ASSERT_EVENTUALLY(seen["good"] > 0);
  EXPECT_EVENTUALLY_EQ(app.sum("controller_runtime_terminal_reconcile_errors_total"), 1);
  client.remove<Stall>(key("bad"));
  EXPECT_FALSE(exists(Stall::type(), "bad"));
  EXPECT_EQ(seen["bad"], 0);

  client.patch(Stall::type(), key("good"), {{"spec", {{"owner", nullptr}}}});
  client.remove<Stall>(key("good"));
  ASSERT_EVENTUALLY(warned("good", "spec.owner is required. Correct the field, or remove the"));
  client.patch(Stall::type(), key("good"), {{"spec", {{"owner", "bob"}}}});
  EXPECT_EVENTUALLY(!exists(Stall::type(), "good"));
  EXPECT_EQ(seen["tidied bob"], 1);
}

// A type that is only for writing, as the built-in kinds are.
struct Notice {
  static const Kind& type() { return kinds::kConfigMap; }
  operator Json() const { return named(type(), name); }

  std::string name;
};

TEST_F(Typed, ChildrenMayBeOfAnyTypeThatNamesItsKind) {
  put(Stall::type(), "a", "{owner: ann}");
  const auto make = [](const Stall& stall, Context& context) {
    context.apply_owned(Notice{stall.spec.owner});
    context.apply_owned(Shop({.name = "child"}, from_json<Spec>({{"owner", "cy"}})));
    context.prune<Notice>();
    return Next::on_change();
  };
  const Running app(options(), [&](Operator& set_up) {
    set_up.reconcile<Stall>(make, {.owns = kinds_of<Notice, Shop>()});
  });
  ASSERT_EVENTUALLY(client.get<Shop>(key("child")).has_value());
  EXPECT_EQ(client.get<Notice>(key("ann")).value().controller().value().name, "a");
  client.patch<Stall>(key("a"), {{"spec", {{"owner", "bob"}}}});
  EXPECT_EVENTUALLY(!exists(Notice::type(), "ann") && exists(Notice::type(), "bob"));
}

TEST_F(Typed, WebhooksChangeOnlyWhatTheHandlerDid) {
  put(Stall::type(), "old", "{owner: ann, replicas: many}");
  OperatorOptions serving = options();
  serving.webhooks.bind_address = "127.0.0.1:" + std::to_string(free_port());
  serving.webhooks.url = "https://" + serving.webhooks.bind_address;
  const Running app(serving, [](Operator& set_up) {
    set_up.mutate<Stall>([](Stall& stall, const Request&) {
      if (stall.spec.owner.empty()) stall.spec.owner = "nobody";
      return Decision::allow();
    });
    set_up.validate<Stall>([](const Stall& stall, const Stall* old, const Request&) {
      const bool shrinks = old != nullptr && stall.spec.storage < old->spec.storage;
      return shrinks ? Decision::deny("it shrinks") : Decision::allow();
    });
  });
  ASSERT_EVENTUALLY(put(Stall::type(), "a", "{later: 1}")["spec"] ==
                    yaml("{later: 1, owner: nobody}"));
  const char* const spelt =
      "{owner: ann, storage: 2048Mi, timeout: 120s, tills: [{name: x, z: 1}]}";
  EXPECT_EQ(put(Stall::type(), "b", spelt)["spec"], yaml(spelt));
  const auto denial = [&](const Json& spec) -> std::string {
    try {
      client.patch(Stall::type(), key("b"), {{"spec", spec}}, {.dry_run = true});
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_EVENTUALLY(denial({{"storage", "1Gi"}}).find("it shrinks") != std::string::npos);
  EXPECT_THAT(denial({{"tier", "Gold"}}), HasSubstr("spec.tier must be one of Free, Paid"));
  EXPECT_EQ(annotate(Stall::type(), "old", "yes").annotation("poke"), "yes");
}

}  // namespace
}  // namespace rootward::testing::shops
