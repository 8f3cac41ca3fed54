// Registration and certificates, with the real API server calling by URL.
#include <fmt/core.h>
#include <atomic>
#include <mutex>
#include <thread>

#include "rootward/http/failure.hpp"
#include "tests/admission/fixture.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using admission::Operation;
using admission::Server;

const Kind kWidget("example.com/v1", "Widget");

Decision refuse_bad(const Request& request) {
  return request.object().label("bad") ? Decision::deny("it is bad") : Decision::allow();
}

class Webhooks : public WebhookFixture {
 protected:
  static void SetUpTestSuite() { shared_cluster().apply_object(crd(kWidget)); }

  Server start(const std::vector<Webhook>& webhooks,
               const admission::ServingOptions& serving = by_url()) const {
    return {account.client(), webhooks, {.name = "op", .namespaces = {ns}, .serving = serving}};
  }

  // What the API server says to a dry run.
  std::string refusal(const std::string& where, bool bad, const Kind& kind = kWidget) const {
    Json object = named(kind, "probe");
    object.set({"metadata", "namespace"}, where);
    if (bad) object.set({"metadata", "labels", "bad"}, "yes");
    return error_of([&] { client.create(object, {.dry_run = true}); });
  }
  bool guarded(const std::string& where, const Kind& kind = kWidget) const {
    return detail::contains(refusal(where, true, kind), "it is bad");
  }

  Object configuration(const Kind& kind = kValidating) const {
    return get(kind, "op-webhook." + ns);
  }
  std::string bundle() const {
    return detail::base64_decode(
        configuration()["webhooks"][0]["clientConfig"]["caBundle"].string_or(""));
  }
  std::string in_secret(const char* key) const {
    return detail::base64_decode(get(kSecret, "op-webhook")["data"][key].string_or(""));
  }
  // Whether a new connection succeeds; one that is kept open would hide a mismatch.
  static bool trusted(const Server& server, const std::string& ca) try {
    return post(server.port(), ca, "/", "").status == 404;
  } catch (const http::Failure&) {
    return false;
  }

  const Account account = cluster.service_account(key("op"), webhook_rights("op", ns));
  const Webhook validator = Webhook::validating(kWidget, refuse_bad);
};

TEST_F(Webhooks, ADefaulterLeavesFieldsThatItDoesNotKnow) {
  const auto set_defaults = [](Object& widget, const Request&) {
    if (!widget["spec"].contains("size")) widget.set({"spec", "size"}, 3);
    widget.set({"metadata", "annotations", "example.com/seen-as"}, widget.name());
    return Decision::allow().with_warning("size\nis now 3");
  };
  const Server server = start({Webhook::mutating(kWidget, set_defaults), validator});
  ASSERT_EVENTUALLY(
      guarded(ns) &&
      kubectl({"create", "--dry-run=server", "-f-"}, named(kWidget, "probe").dump()).err ==
          "Warning: size\\nis now 3\n");
  Json spec{{"future", {{"big", 9007199254740993}, {"list", Json::array({0.1, "é", Json()})}}}};
  Json widget = named(kWidget, "");
  widget.set("metadata", {{"generateName", "w-"}, {"namespace", ns}}).set("spec", spec);
  const Object stored = client.create(widget);
  EXPECT_EQ(stored["spec"], spec.set("size", 3));
  EXPECT_EQ(stored.annotation("example.com/seen-as"), "");
}

TEST_F(Webhooks, HandlersSeeEachOperationAndTheUserSeesTheirAnswer) {
  std::mutex mutex;
  std::vector<std::string> seen;
  const auto record = [&](const Request& request) {
    if (request.key().name == "probe") return refuse_bad(request);
    if (request.object()["spec"]["size"] == 8) throw std::runtime_error("out of ideas");
    if (request.object()["spec"]["size"] == 9) return Decision::deny("nine", {.status = 422});
    const std::lock_guard lock(mutex);
    seen.push_back(fmt::format("{} {} {}>{}{}", to_string(request.operation()),
                               request.user().name(), request.old_object()["spec"]["size"].dump(),
                               request.object()["spec"]["size"].dump(),
                               request.dry_run() ? " dry" : ""));
    return Decision::allow();
  };
  const Server server = start({Webhook::validating(
      kWidget, record, {.operations = {Operation::Create, Operation::Update, Operation::Delete}})});
  ASSERT_EVENTUALLY(guarded(ns));
  const auto resize = [&](int size, bool dry_run = false) {
    client.patch(kWidget, key("w"), {{"spec", {{"size", size}}}}, {.dry_run = dry_run});
  };
  apply(named(kWidget, "w"));
  resize(1);
  resize(2, true);
  EXPECT_THAT(error_of([&] { resize(8); }), HasSubstr("out of ideas (HTTP 500)"));
  EXPECT_THAT(error_of([&] { resize(9); }), HasSubstr("nine (HTTP 422)"));
  client.remove(kWidget, key("w"));
  const std::lock_guard lock(mutex);
  seen.erase(std::unique(seen.begin(), seen.end()),
             seen.end());  // a stale cache makes it ask twice
  EXPECT_THAT(seen, ::testing::ElementsAre("CREATE admin null>null", "UPDATE admin null>1",
                                           "UPDATE admin 1>2 dry", "DELETE admin 1>null"));
}

TEST_F(Webhooks, NamesakesInTwoNamespacesKeepApartAndUninstallAlone) {
  const std::string other = cluster.create_namespace();
  const Account second = cluster.service_account({other, "op"}, webhook_rights("op", other));
  const Server theirs(second.client(), {validator},
                      {.name = "op", .namespaces = {other}, .serving = by_url()});
  {
    const Server ours = start({validator});
    ASSERT_EVENTUALLY(guarded(ns) && guarded(other));
    EXPECT_THAT(refusal("default", true), IsEmpty());
    EXPECT_EQ(configuration().generation(), 1);
  }
  EXPECT_THAT(refusal(ns, false), HasSubstr("failed calling webhook"));

  const std::vector<std::string> left{"ValidatingWebhookConfiguration/op-webhook." + ns,
                                      "Secret/op-webhook"};
  EXPECT_EQ(admission::uninstall(client, "op", {.ns = ns, .dry_run = true}), left);
  EXPECT_EQ(admission::uninstall(client, "op", {.ns = ns}), left);
  EXPECT_THAT(admission::uninstall(client, "op", {.ns = ns}), IsEmpty());
  EXPECT_EVENTUALLY_EQ(refusal(ns, true), "");
  EXPECT_TRUE(guarded(other));
}

TEST_F(Webhooks, WhatOurPodsNeedFailsOpenInOurNamespaceAlone) {
  const std::string other = cluster.create_namespace();
  for (const auto& scope : {std::vector<std::string>(), std::vector{ns, other}}) {
    const admission::WebhookOptions labelled{
        .object_selector = {{"matchLabels", {{"bad", "yes"}}}}};
    {
      const Server server(account.client(),
                          {Webhook::validating(kinds::kConfigMap, refuse_bad, labelled)},
                          {.name = "op", .namespaces = scope, .serving = by_url()});
      ASSERT_EVENTUALLY(guarded(ns, kinds::kConfigMap) && guarded(other, kinds::kConfigMap));
      EXPECT_EQ(guarded("default", kinds::kConfigMap), scope.empty());
    }
    EXPECT_THAT(refusal(ns, true, kinds::kConfigMap), IsEmpty());
    EXPECT_THAT(refusal("kube-system", true, kinds::kConfigMap), IsEmpty());
    EXPECT_THAT(refusal(other, true, kinds::kConfigMap), HasSubstr("failed calling webhook"));
  }
}

TEST_F(Webhooks, AFaultyHandlerCannotStopOurOwnPods) {
  const std::string other = cluster.create_namespace();
  const auto faulty = [](const Request&) -> Decision { throw std::runtime_error("a bug"); };
  const Server server(
      account.client(),
      {Webhook::validating(kinds::kConfigMap, faulty,
                           {.object_selector = {{"matchLabels", {{"bad", "yes"}}}}})},
      {.name = "op", .namespaces = {ns, other}, .serving = by_url()});
  ASSERT_EVENTUALLY(detail::contains(refusal(other, true, kinds::kConfigMap), "a bug"));
  EXPECT_THAT(refusal(ns, true, kinds::kConfigMap), IsEmpty());
}

TEST_F(Webhooks, AWebhookOnNamespacesSeesThoseThatWeDoNotWorkIn) {
  const Kind namespaces("v1", "Namespace");
  const Server server = start({Webhook::validating(
      namespaces, refuse_bad, {.object_selector = {{"matchLabels", {{"bad", "yes"}}}}})});
  EXPECT_EVENTUALLY(guarded("", namespaces));
}

TEST_F(Webhooks, DriftIsRepairedAndAnEarlierVersionsWebhooksGo) {
  const auto keep = [](Object&, const Request&) { return Decision::allow(); };
  {
    const Server earlier = start({Webhook::mutating(kWidget, keep), validator});
    ASSERT_EVENTUALLY(earlier.registered());
    EXPECT_EQ(configuration(kMutating)["webhooks"].size(), 1U);
  }
  const Server server = start({validator});
  ASSERT_EVENTUALLY(guarded(ns) && server.registered());
  EXPECT_TRUE(configuration(kMutating)["webhooks"].empty());

  const Object wanted = configuration();
  client.patch(kValidating, wanted.key(),
               Json::array({{{"op", "remove"}, {"path", "/webhooks/0/clientConfig/caBundle"}}}),
               {.type = PatchType::Json});
  EXPECT_EVENTUALLY_EQ(Json(configuration()["webhooks"]), wanted["webhooks"]);
  client.remove(kValidating, wanted.key());
  EXPECT_EVENTUALLY_EQ(Json(configuration()["webhooks"]), wanted["webhooks"]);
}

TEST_F(Webhooks, WaitsForRightsAndKindsAndLeavesOthersObjectsAlone) {
  const Kind later("example.com/v1", "Latecomer");
  admission::ServingOptions serving = by_url();
  serving.recheck = 200ms;
  const Account poor = cluster.service_account(key("poor"));
  const Server server(poor.client(), {Webhook::validating(later, refuse_bad)},
                      {.name = "op", .namespaces = {ns}, .serving = serving});
  const auto says = [&](std::string_view text) {
    return detail::contains(detail::join(server.problems(), "\n"), text);
  };
  EXPECT_EVENTUALLY(says("may not get secrets"));
  EXPECT_FALSE(server.ready());

  const Object foreign = apply(named(kSecret, "op-webhook"));
  cluster.grant(poor, webhook_rights("op", ns));
  EXPECT_EVENTUALLY(says("op-webhook is not ours"));
  EXPECT_EQ(get(kSecret, "op-webhook").resource_version(), foreign.resource_version());
  client.remove(kSecret, foreign.key());
  EXPECT_EVENTUALLY(says("waits for the cluster to serve Latecomer") && server.ready());
  client.apply(crd(later));
  EXPECT_EVENTUALLY(guarded(ns, later) && server.registered());
}

TEST_F(Webhooks, MountedCertificatesNeedNoSecret) {
  const TempDir folder;
  const Issued first;
  const Issued second;
  first.mount(folder);
  admission::ServingOptions serving = by_url();
  serving.recheck = 200ms;
  serving.certificates = {.path = folder.path(), .propagation = 200ms};
  const Server server = start({validator}, serving);
  ASSERT_EVENTUALLY(guarded(ns));
  second.mount(folder);
  ASSERT_EVENTUALLY(trusted(server, second.ca.certificate_pem));
  EXPECT_EQ(bundle(), first.ca.certificate_pem + second.ca.certificate_pem);
  EXPECT_FALSE(exists(kSecret, "op-webhook"));
}

TEST_F(Webhooks, ReplicasAgreeOnOneCaAndRotateItWithNoFailedRequest) {
  // Both register the first one's URL, as replicas share a Service.
  admission::ServingOptions serving = by_url();
  serving.recheck = 200ms;
  serving.certificates = {.propagation = 2s, .overlap = 8s};
  admission::ServingOptions beside = serving;
  beside.bind_address = "127.0.0.1:0";
  const Account second = cluster.service_account(key("late"), webhook_rights("op", ns));
  const Client connected = second.client();
  const Server prompt = start({validator}, serving);
  const Server late(connected, {validator}, {.name = "op", .namespaces = {ns}, .serving = beside});
  ASSERT_EVENTUALLY(guarded(ns) && prompt.registered() && late.registered());
  const std::string old_ca = in_secret("ca.crt");
  EXPECT_EQ(bundle(), old_ca);
  EXPECT_EQ(configuration().generation(), 1);

  std::atomic<int> sent = 0;
  const std::jthread stream([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++sent) {
      const std::string published = bundle();
      EXPECT_THAT(refusal(ns, false), IsEmpty());
      EXPECT_TRUE(trusted(prompt, published));
      EXPECT_TRUE(trusted(late, published));
    }
  });
  cluster.revoke_all(second);
  ASSERT_EVENTUALLY(!late.registered());
  ASSERT_EQ(kubectl({"annotate", "secret", "op-webhook", "rootward.io/rotate=1"}).exit_code, 0);
  ASSERT_EVENTUALLY(!trusted(prompt, old_ca));
  const std::string new_ca = in_secret("ca.crt");
  EXPECT_EQ(bundle(), old_ca + new_ca);
  EXPECT_TRUE(trusted(late, old_ca));

  cluster.grant(second, webhook_rights("op", ns));
  EXPECT_EVENTUALLY(trusted(late, new_ca));
  EXPECT_EVENTUALLY_EQ(bundle(), new_ca);
  client.remove(kSecret, key("op-webhook"));
  EXPECT_EVENTUALLY(!trusted(prompt, new_ca) && !trusted(late, new_ca));
  EXPECT_GT(sent, 10);
}

}  // namespace
}  // namespace rootward::testing
