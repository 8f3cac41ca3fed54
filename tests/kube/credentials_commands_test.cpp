// The commands reach the cluster that kubectl does, as the user that it does.
#include <fmt/core.h>
#include "tests/kube/credentials_fixture.hpp"

namespace rootward::testing {
namespace {

class Commands : public CredentialsTest {
 protected:
  // Of a Pod whose account is bob's, in the namespace "runner".
  Environment in_a_pod() const {
    folder.write("account/token", bob.token());
    folder.write("account/ca.crt", world().ca);
    folder.write("account/namespace", "runner");
    return {{"KUBERNETES_SERVICE_HOST", "127.0.0.1"},
            {"KUBERNETES_SERVICE_PORT", std::to_string(api_port())},
            {"ROOTWARD_SERVICE_ACCOUNT_DIR", folder.path("account")}};
  }

  void write_home(std::string_view text) const { folder.write("home/.kube/config", text); }

  std::string error_of(Arguments argv, const Arguments& flags, Environment env = {}) const {
    argv.insert(argv.end(), flags.begin(), flags.end());
    env.insert({"HOME", folder.path("home")});
    return run(argv, {.env = env, .directory = folder.path()}).err;
  }

  std::string status_error(const Arguments& flags, const Environment& env = {}) const {
    return error_of({built_program("rootward"), "status"}, flags, env);
  }

  void expect_commands(const std::string& words, const Arguments& flags,
                       const Environment& env) const {
    for (Arguments argv : {Arguments{"status"}, {"owners", "pod/p"}, {"uninstall", "app"}}) {
      argv.insert(argv.begin(), built_program("rootward"));
      EXPECT_THAT(error_of(argv, flags, env), HasSubstr(words)) << argv[1];
    }
  }

  void expect_as_kubectl(const std::string& user, const Arguments& flags) const {
    SCOPED_TRACE(detail::join(flags, " ").substr(0, 100));
    EXPECT_THAT(error_of({find_tool("kubectl"), "get", "deployments"}, flags),
                HasSubstr("User \"" + user + "\" cannot"));
    expect_commands("user \"" + user + "\" may not", flags, {});
  }
};

TEST_F(Commands, PreferAKubeconfigToTheirPodUnlikeTheSidecar) {
  write_home(kubeconfig(as_ada));
  expect_commands(ada.user(), {}, in_a_pod());
  EXPECT_THAT(status_error({}, in_a_pod()), HasSubstr("in namespace \"runner\""));
  EXPECT_THAT(status_error({}), HasSubstr("in namespace \"default\""));

  Environment env = in_a_pod();
  env["HOME"] = folder.path("home");
  Arguments argv{built_program("rootward"), "sidecar", "--metrics-bind-address=0",
                 "--health-probe-bind-address=0"};
  const Process sidecar(argv, {.env = env});
  EXPECT_EVENTUALLY(detail::contains(sidecar.err(), bob.user())) << sidecar.err();
  argv.push_back("--token=" + ada.token());
  const Process overridden(argv, {.env = env});
  EXPECT_EVENTUALLY(detail::contains(overridden.err(), ada.user())) << overridden.err();
}

TEST_F(Commands, UseTheirPodWhenNothingElseChoosesACluster) {
  expect_commands(bob.user(), {}, in_a_pod());
  for (const char* unset : {"", "apiVersion: v1\nkind: Config\ncurrent-context: \"\"\n"}) {
    write_home(unset);
    expect_commands(bob.user(), {}, in_a_pod());
  }
  expect_commands(ada.user(), {"--token", ada.token()}, in_a_pod());
  expect_commands("may not impersonate", {"--as=eve"}, in_a_pod());
  expect_commands("it has no cluster \"prod\"", {"--cluster=prod"}, in_a_pod());
  write_home("current-context: gone\n");
  expect_commands("it has no context \"gone\"", {}, in_a_pod());
}

TEST_F(Commands, NeverGiveTheirPodsTokenToAnotherServer) {
  Gateway gateway(world().serving);
  EXPECT_THAT(status_error({"--server", gateway.url, "--insecure-skip-tls-verify"}, in_a_pod()),
              HasSubstr("system:anonymous"));
  EXPECT_EQ(gateway.header("Authorization"), "");
}

TEST_F(Commands, TakeKubectlsConnectionFlags) {
  const std::string& server = world().cluster.server();
  folder.write("ca.crt", world().ca);
  expect_as_kubectl(ada.user(),
                    {"-s", server, "--certificate-authority=ca.crt", "--token", ada.token()});

  const Gateway gateway(world().serving);
  const Json broken = cluster_with({{"tls-server-name", "wrong.test"}});
  write_home(fmt::format(
      "current-context: here\ncontexts: [{{name: here, context: {{cluster: broken, user: "
      "admin}}}}]\nclusters: [{{name: broken, cluster: {}}}, {{name: good, cluster: {}}}]\nusers: "
      "[{{name: admin, user: {{token: {}}}}}, {{name: ada, user: {}}}]\n",
      broken.dump(), cluster_with().dump(), world().cluster.token(), as_ada.dump()));
  expect_as_kubectl(ada.user(), {"--cluster=good", "--user=ada"});
  expect_as_kubectl(bob.user(), {"--server", server, "--token", bob.token()});
  expect_as_kubectl(ada.user(),
                    {"--server", gateway.url, "--insecure-skip-tls-verify", "--user=ada"});
  expect_as_kubectl("eve",
                    {"--tls-server-name=127.0.0.1", "--as=eve", "--as-uid=7", "--as-group=a"});
  certificates.make("carol", "root");
  expect_as_kubectl(
      "carol", {"--cluster=good", "--client-certificate", certificates.folder.path("carol.crt"),
                "--client-key", certificates.folder.path("carol.key")});
  EXPECT_THAT(
      status_error({"--cluster=good", "--as=eve", "--as-group=a", "--as-group=system:masters"}),
      HasSubstr("found no"));

  EXPECT_THAT(status_error({"--user=absent"}), HasSubstr("its users are \"ada\", \"admin\""));
  EXPECT_THAT(status_error({"--as-group=a"}), HasSubstr("need `as`"));
  EXPECT_THAT(status_error({"--server=ftp://a"}), HasSubstr("with --server: server is not"));
}

TEST_F(Commands, TakeAServerWithNoSchemeForPlainHttp) {
  Gateway plain({});
  const auto bare = [](const std::string& url) { return url.substr(url.find("//") + 2); };
  write_home(kubeconfig(as_ada, cluster_with({{"server", bare(plain.url)}})));
  for (const Arguments& flags : {Arguments{}, Arguments{"--token", bob.token()}}) {
    error_of({find_tool("kubectl"), "get", "deployments"}, flags);
    EXPECT_THAT(plain.header("User-Agent"), HasSubstr("kubectl"));
    EXPECT_EQ(plain.header("Authorization"), "");
    expect_commands("system:anonymous", flags, {});
    EXPECT_EQ(plain.header("Authorization"), "");
  }
  EXPECT_THAT(status_error({"--server", bare(world().cluster.server())}),
              HasSubstr("Start the server's address with https://"));
}

TEST_F(Commands, TakeAHostWithATrailingDot) {
  const Gateway gateway(world().serving);
  expect_user(ada.user(),
              kubeconfig(as_ada, behind(gateway).set("tls-server-name", "gateway.test.")));
  const Json dotted = cluster_with({{"server", fmt::format("https://localhost.:{}", api_port())}});
  EXPECT_EQ(who_am_i(connect(as_ada, dotted)), ada.user());
}

TEST_F(Commands, KeepTheLastOfAKubeconfigsRepeatedKeysAsKubectlDoes) {
  expect_user(bob.user(), kubeconfig(as_ada) + kubeconfig({{"token", bob.token()}}));
}

}  // namespace
}  // namespace rootward::testing
