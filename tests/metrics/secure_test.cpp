// /metrics behind TLS, TokenReview and SubjectAccessReview.
#include <fmt/core.h>
#include <atomic>
#include <future>

#include "metrics/src/endpoint/authorizer.hpp"
#include "rootward/http/client.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/http/pki.hpp"
#include "rootward/metrics/endpoint.hpp"
#include "rootward/testing/prometheus.hpp"
#include "tests/metrics/service_fixture.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using metrics::Authorizer;
using metrics::AuthResult;
using ::testing::HasSubstr;
using ::testing::Not;

// The rules of docs/on-call/secure-metrics.md.
const Rights kReviewer{
    .cluster_rules = {{{"authentication.k8s.io"}, {"tokenreviews"}, {"create"}},
                      {{"authorization.k8s.io"}, {"subjectaccessreviews"}, {"create"}}}};
const Kind kBinding("rbac.authorization.k8s.io/v1", "ClusterRoleBinding");

// Through its namespace's group, which shows that groups are passed on. Returns once it holds.
void let_scrape(const Cluster& cluster, const Account& account) {
  cluster.apply(fmt::format(R"(
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{name: scraper}}
rules: [{{nonResourceURLs: [/metrics], verbs: [get]}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: scraper}}
subjects: [{{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts:{}"}}]
metadata: {{name: {}}})",
                            account.ns(), account.ns()));
  ASSERT_EVENTUALLY(
      cluster.kubectl({"--kubeconfig", account.kubeconfig(), "auth", "can-i", "get", "/metrics"})
          .exit_code == 0);
}

Account new_scraper(const Cluster& cluster) {
  Account account = cluster.service_account({cluster.create_namespace("monitoring"), "prometheus"});
  let_scrape(cluster, account);
  return account;
}

std::string bearer(const Account& account) {
  return "Bearer " + account.token();
}

// "STATUS BODY", or why there was none. Without a CA, any certificate will do.
std::string scrape(int port, const std::string& authorization, const std::string& ca = "") try {
  const http::Client client(
      {.url = http::Url::parse(fmt::format("127.0.0.1:{}", port)),
       .tls = http::TlsContext::client({.ca_pem = ca, .verify = !ca.empty()})});
  http::ClientRequest request{.target = "/metrics"};
  if (!authorization.empty()) request.headers.emplace_back("Authorization", authorization);
  auto response = client.send(request);
  return fmt::format("{} {}", response.status(), response.read_all(std::size_t{1} << 24));
} catch (const http::Failure& failure) {
  return failure.what();
}

std::string status(int port, const std::string& authorization, const std::string& ca = "") {
  return scrape(port, authorization, ca).substr(0, 3);
}

struct Issued {
  explicit Issued(const std::string& host = "127.0.0.1", Duration life = 1h) {
    const Time now = std::chrono::system_clock::now();
    const auto authority =
        http::make_authority({"CA " + format_micro_time(now), now - 2h, now + 1h});
    ca = authority.certificate_pem;
    pair = http::issue({"metrics", now - 2h, now + life, {host}}, authority);
  }

  void write_to(const TempDir& folder) const {
    folder.write("tls.crt", pair.certificate_pem);
    folder.write("tls.key", pair.key_pem);
  }

  std::string ca;
  http::KeyPair pair;
};

class SecureMetrics : public ServiceFixture {
 protected:
  Arguments sidecar(const Account& account, Arguments flags = {}) const {
    flags.insert(flags.begin(),
                 {built_program("rootward"), "sidecar", "--health-probe-bind-address=0",
                  "--log-level=debug", fmt::format("--metrics-bind-address=127.0.0.1:{}", port),
                  "--kubeconfig", account.kubeconfig()});
    return flags;
  }

  TempDir folder;
  const int port = free_port();
  const Account op = cluster.service_account(key("op"), kReviewer);
  const Account scraper = new_scraper(cluster);
};

TEST_F(SecureMetrics, OnlyThoseWhomRbacAllowsGetThemAndNoTokenIsShown) {
  const Process process(sidecar(op, {"--metrics-secure"}), {.merge_output = true});
  ASSERT_EVENTUALLY(detail::contains(scrape(port, bearer(scraper)), "rootward_operator_info"))
      << process.out();
  EXPECT_EQ(status(port, "bearer  " + scraper.token()), "200");
  for (const std::string& header :
       Arguments{"", "Bearer", "Bearer s3cr3t", "Bearer s3cr3t \xff", "Basic " + scraper.token(),
                 scraper.token(), bearer(scraper) + "x"}) {
    EXPECT_EQ(scrape(port, header), "401 Send a bearer token that the API server accepts\n");
  }
  EXPECT_THAT(scrape(port, bearer(op)),
              ::testing::StartsWith("403 Bind your account to a ClusterRole"));
  EXPECT_EQ(http_get(fmt::format("http://127.0.0.1:{}/metrics", port),
                     {.headers = {{"Authorization", bearer(scraper)}}})
                .status,
            0);
  EXPECT_EQ(process.terminate(), 0);
  EXPECT_THAT(process.out(), HasSubstr("a scraper lacks `get`"));
  for (const std::string& secret : Arguments{"s3cr3t", scraper.token().substr(0, 30)}) {
    EXPECT_THAT(process.out(), Not(HasSubstr(secret)));
  }
}

TEST_F(SecureMetrics, WithoutOurOwnRightsAllAreDeniedAndTheRuleIsLoggedOnce) {
  const Account bare = cluster.service_account(key("bare"));
  const Process process(sidecar(bare, {"--metrics-secure"}), {.merge_output = true});
  ASSERT_EVENTUALLY_EQ(status(port, bearer(scraper)), "503");
  cluster.grant(bare, {.cluster_rules = {kReviewer.cluster_rules.front()}});
  EXPECT_EQ(status(port, bearer(scraper)), "503");
  cluster.grant(bare, kReviewer);
  EXPECT_EQ(status(port, bearer(scraper)), "200");
  EXPECT_EQ(occurrences(process.out(), "cannot check scrapers"), 1U);
  EXPECT_THAT(process.out(), HasSubstr("Add this rule to a ClusterRole"));
  EXPECT_THAT(process.out(), Not(HasSubstr(scraper.token().substr(0, 30))));
}

TEST_F(SecureMetrics, AnswersAreReusedWhileFreshAndRevocationThenHolds) {
  Authorizer lasting(op.client(), {.fresh = 1h});
  Authorizer brief(op.client(), {.fresh = 0s, .pause = 1min});
  Authorizer hasty(op.client(), {.fresh = 0s, .pause = 0s});  // as if the API server were slow
  for (Authorizer* gate : {&lasting, &brief, &hasty}) {
    EXPECT_EQ(gate->admit(bearer(scraper)), AuthResult::Allowed);
    EXPECT_EQ(gate->admit(bearer(op)), AuthResult::Forbidden);
  }
  client.remove(kBinding, {"", scraper.ns()});
  let_scrape(cluster, op);  // after which the removal holds too
  EXPECT_EQ(brief.admit(bearer(scraper)), AuthResult::Forbidden);
  EXPECT_EQ(brief.admit(bearer(op)), AuthResult::Allowed);
  EXPECT_EVENTUALLY(hasty.admit(bearer(scraper)) == AuthResult::Forbidden);
  EXPECT_EQ(lasting.admit(bearer(op)), AuthResult::Forbidden);

  // Denials are bounded, and push out only each other.
  for (int i = 0; i < 256; ++i)
    ASSERT_EQ(lasting.admit(fmt::format("Bearer bad-{}", i)), AuthResult::Unauthenticated);
  EXPECT_EQ(lasting.admit(bearer(scraper)), AuthResult::Allowed);
  EXPECT_EQ(lasting.admit(bearer(op)), AuthResult::Allowed);
}

TEST_F(SecureMetrics, TheCertificateFollowsItsFilesButNotToABadPair) {
  const Issued first;
  const Issued second;
  first.write_to(folder);
  const Process process(sidecar(op, {"--metrics-secure", "--metrics-cert-path", folder.path()}),
                        {.merge_output = true});
  ASSERT_EVENTUALLY_EQ(status(port, "", first.ca), "401");
  const auto keeps_the_first = [&](const char* words) {
    EXPECT_EVENTUALLY(status(port, "", first.ca) == "401" && detail::contains(process.out(), words))
        << process.out();
    EXPECT_EQ(status(port, bearer(scraper), first.ca), "200");
  };
  const auto errors = [&](const Issued& issued) {
    return sample_value(scrape(port, bearer(scraper), issued.ca),
                        "rootward_certificate_reload_errors_total", {{"server", "metrics"}});
  };
  EXPECT_EQ(errors(first), 0);
  folder.write("tls.crt", second.pair.certificate_pem);
  keeps_the_first("key does not belong to its certificate. The last pair stays in use");
  EXPECT_GT(errors(first), 0);
  Issued("127.0.0.1", -1h).write_to(folder);
  keeps_the_first("it has expired");
  second.write_to(folder);
  EXPECT_EVENTUALLY_EQ(status(port, bearer(scraper), second.ca), "200");
}

TEST_F(SecureMetrics, TheWebhooksFailedReloadsAreCountedApart) {
  const Issued issued;
  issued.write_to(folder);
  const Process process(
      sidecar(op, {"--metrics-secure", "--guard", "--webhook-register=false",
                   "--webhook-bind-address=127.0.0.1:0", "--webhook-cert-path", folder.path()}));
  const auto errors = [&](const char* server) {
    return sample_value(scrape(port, bearer(scraper)), "rootward_certificate_reload_errors_total",
                        {{"server", server}});
  };
  ASSERT_EVENTUALLY(errors("webhook") == 0) << process.err();
  folder.write("tls.key", "damaged");
  EXPECT_EVENTUALLY(errors("webhook") > 0);
  EXPECT_EQ(errors("metrics"), 0);
}

TEST_F(SecureMetrics, TheServiceMonitorWaitsForOurOwnCaAndThenNamesIt) {
  cluster.apply_object(crd(kMonitor));
  grant({kReadPods, kReadRevisions, kReadDeployments, kKeepService, kKeepMonitor});
  apply(deployment(
      "op", {.command = {built_program("rootward"), "sidecar", "--health-probe-bind-address=0",
                         "--metrics-bind-address=$(ROOTWARD_POD_ADDRESS):8443", "--metrics-secure"},
             .service_account = "op"}));
  const Key own_pod = ready_pods("app=op").front().key();
  ASSERT_EVENTUALLY(detail::contains(cluster.pod_log(own_pod), "waits for a certificate"));
  EXPECT_THAT(cluster.pod_log(own_pod), HasSubstr("secrets"));
  EXPECT_FALSE(exists(kMonitor, "op-metrics"));

  grant({{{""}, {"secrets"}, kKeepService.verbs, {"op-webhook"}}});
  patch_service(R"({"metadata": {"annotations": {"look": "again"}}})");
  ASSERT_EVENTUALLY(exists(kMonitor, "op-metrics"));
  const std::string host = fmt::format("op-metrics.{}.svc", ns);
  EXPECT_EQ(get(kMonitor, "op-metrics")["spec"]["endpoints"][0]["tlsConfig"],
            (Json{{"serverName", host},
                  {"ca", {{"secret", {{"name", "op-webhook"}, {"key", "ca-bundle.crt"}}}}}}));
  const Object secret = get({"v1", "Secret"}, "op-webhook");
  const auto file = [&](const char* name) {
    return detail::base64_decode(secret["data"][name].as_string());
  };
  EXPECT_EQ(owner_of(secret), "Deployment/op");
  EXPECT_TRUE(http::serves_host(file("metrics.crt"), host));
  EXPECT_EQ(http::verification_error(file("metrics.crt"), file("ca-bundle.crt"),
                                     std::chrono::system_clock::now()),
            "");
}

TEST_F(SecureMetrics, SettingsThatCannotWorkAreRefusedAtTheStart) {
  const auto refuses = [&](const Arguments& flags, const char* words) {
    const RunResult result = run(sidecar(op, flags));
    EXPECT_EQ(result.exit_code, 2);
    EXPECT_THAT(result.err, HasSubstr(words));
  };
  const std::string path = "--metrics-cert-path=" + folder.path();
  refuses({path}, "--metrics-cert-path needs --metrics-secure");
  refuses({"--metrics-secure", "--service-monitor-ca-secret=ca"}, "needs --metrics-cert-path");
  refuses({"--metrics-secure", path}, "cannot read the metrics certificate");
  folder.write("tls.crt", "");
  folder.write("tls.key", "");
  refuses({"--metrics-secure", path}, "holds no PEM certificate");
  EXPECT_THAT(
      [] {
        metrics::Endpoint(metrics::EndpointOptions{.bind_address = "127.0.0.1:0", .secure = true});
      },
      ::testing::ThrowsMessage<Error>(HasSubstr("need EndpointOptions::client")));
}

TEST_F(SecureMetrics, PrometheusScrapesAsTheServiceMonitorSays) {
  cluster.apply_object(crd(kMonitor));
  grant({kReadPods, kReadRevisions, kReadDeployments, kKeepService, kKeepMonitor});
  const Issued issued(fmt::format("op-metrics.{}.svc", ns));
  issued.write_to(folder);
  apply(deployment(
      "op",
      {.command = {built_program("rootward"), "sidecar", "--health-probe-bind-address=0",
                   "--metrics-bind-address=$(ROOTWARD_POD_ADDRESS):8443", "--metrics-secure",
                   "--metrics-cert-path=" + folder.path(), "--service-monitor-ca-secret=op-tls"},
       .service_account = "op"}));
  ASSERT_EVENTUALLY(exists(kMonitor, "op-metrics"));
  EXPECT_EQ(ports(), "https:8443");
  const Json endpoint = get(kMonitor, "op-metrics")["spec"]["endpoints"][0];
  EXPECT_EQ(endpoint["tlsConfig"]["ca"],
            Json::parse(R"({"secret": {"name": "op-tls", "key": "ca.crt"}})"));

  // As prometheus-operator would put it, with the files that Prometheus' Pod would have.
  const auto options = [&](const Account& account) {
    const std::string token =
        folder.write(account.ns() + endpoint["bearerTokenFile"].as_string(), account.token());
    const Json tls{{"server_name", endpoint["tlsConfig"]["serverName"]},
                   {"ca_file", folder.write("ca.crt", issued.ca)}};
    return PrometheusOptions{
        .ns = ns,
        .port_name = endpoint["port"].as_string(),
        .job = {{"scheme", endpoint["scheme"]}, {"bearer_token_file", token}, {"tls_config", tls}}};
  };
  const Prometheus allowed(cluster, options(scraper));
  const Prometheus denied(cluster, options(op));
  EXPECT_EVENTUALLY(allowed.value("rootward_metrics_service_synced{endpoint='https'}") == 1);
  EXPECT_EVENTUALLY(denied.value("up") == 0);
  EXPECT_TRUE(denied.query("rootward_operator_info").empty());
}

TEST(SecureMetricsInAnOutage, AKnownScraperIsServedAndStrangersCannotStarveIt) {
  Cluster cluster({.controllers = false, .nodes = 0});
  const Client client = cluster.service_account({"default", "op"}, kReviewer).client();
  const Account scraper = cluster.service_account({"kube-system", "prometheus"});
  let_scrape(cluster, scraper);
  std::optional<metrics::Endpoint> endpoint(
      metrics::EndpointOptions{.bind_address = "127.0.0.1:0", .secure = true, .client = client});
  const int port = endpoint->port();
  Authorizer renewing(client, {.fresh = 0s, .review = 1h});
  Authorizer graceless(client, {.fresh = 0s, .grace = 0s});
  ASSERT_EQ(status(port, bearer(scraper)), "200");
  for (Authorizer* gate : {&renewing, &graceless})
    ASSERT_EQ(gate->admit(bearer(scraper)), AuthResult::Allowed);

  cluster.freeze_api_server();
  std::atomic<int> turned_away = 0;
  std::atomic<int> answered = 0;
  std::vector<std::future<std::string>> strangers;
  strangers.reserve(std::size_t{3} * Authorizer::kMostNewTokens);
  for (int i = 0; i < 3 * Authorizer::kMostNewTokens; ++i) {
    strangers.push_back(std::async(std::launch::async, [&, i] {
      std::string result = status(port, fmt::format("Bearer stranger-{}", i));
      ++(result == "429" ? turned_away : answered);
      return result;
    }));
  }
  EXPECT_EVENTUALLY(turned_away + answered >= 2 * Authorizer::kMostNewTokens);
  EXPECT_GT(turned_away, 0);
  EXPECT_EQ(status(port, bearer(scraper)), "200");
  for (int i = 0; i < 3; ++i) EXPECT_EQ(renewing.admit(bearer(scraper)), AuthResult::Allowed);
  endpoint.reset();
  for (auto& stranger : strangers) EXPECT_NE(stranger.get(), "200");

  cluster.kill_api_server();
  for (int i = 0; i < 3; ++i) EXPECT_EQ(renewing.admit(bearer(scraper)), AuthResult::Allowed);
  EXPECT_EQ(renewing.admit("Bearer " + cluster.token()), AuthResult::Unknown);
  EXPECT_EQ(graceless.admit(bearer(scraper)), AuthResult::Unknown);
}

}  // namespace
}  // namespace rootward::testing
