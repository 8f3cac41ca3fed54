// Reading kubeconfigs, with kubectl as the oracle, and following their files as they rotate.
#include <fmt/core.h>
#include <sys/stat.h>

#include "rootward/kube/documents.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/watch.hpp"
#include "tests/kube/credentials_fixture.hpp"

namespace rootward::testing {
namespace {

using Kubeconfig = CredentialsTest;
using Rotation = CredentialsTest;

std::string replaced(std::string text, const Labels& changes) {
  for (const auto& [from, to] : changes) {
    for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
      text.replace(at, from.size(), to);
    }
  }
  return text;
}

Json inline_pair(const http::KeyPair& pair) {
  return {{"client-certificate-data", base64_encode(pair.certificate_pem)},
          {"client-key-data", base64_encode(pair.key_pem)}};
}

TEST_F(Kubeconfig, AsEachToolWritesIt) {
  const auto rsa = certificates.make("rsa-user", "root", false, {"genrsa", "-traditional"});
  const auto ec = certificates.make("ec-user", "middle");
  ASSERT_THAT(rsa.key_pem, HasSubstr("BEGIN RSA PRIVATE KEY"));
  ASSERT_THAT(ec.key_pem, HasSubstr("BEGIN EC PRIVATE KEY"));
  const std::string answer = fmt::format(
      R"(echo '{{"kind": "ExecCredential", "apiVersion": "client.authentication.k8s.io/v1beta1", "spec": {{}}, "status": {{"token": "{}"}}}}'
)",
      ada.token());
  for (const char* name : {"aws", "gke-gcloud-auth-plugin", "kubelogin"}) {
    ::chmod(folder.write(fmt::format("bin/{}", name), "#!/bin/sh\n" + answer).c_str(), 0700);
  }
  const Labels values{{"$SERVER", world().cluster.server()},
                      {"$CA_FILE", world().cluster.ca_file()},
                      {"$CA_DATA", base64_encode(world().ca)},
                      {"$FOLDER", certificates.folder.path()},
                      {"$RSA_CERTIFICATE", base64_encode(rsa.certificate_pem)},
                      {"$RSA_KEY", base64_encode(rsa.key_pem)},
                      {"$EC_CHAIN", base64_encode(ec.certificate_pem + world().middle)},
                      {"$EC_KEY", base64_encode(ec.key_pem)},
                      {"$TOKEN", ada.token()}};
  const Labels users{{"kind", "rsa-user"}, {"minikube", "rsa-user"}, {"k3s", "ec-user"},
                     {"eks", ada.user()},  {"gke", ada.user()},      {"aks", ada.user()},
                     {"oidc", ada.user()}};
  for (const auto& [tool, user] : users) {
    SCOPED_TRACE(tool);
    const std::string path = source_path("tests/kube/kubeconfigs/" + tool + ".yaml");
    expect_user(user, replaced(detail::read_file(path, "the sample"), values));
  }
}

TEST_F(Kubeconfig, WithPkcs8AndEd25519Keys) {
  for (const std::string algorithm : {"RSA", "ED25519"}) {
    const auto pair =
        certificates.make(algorithm, "root", false, {"genpkey", "-algorithm", algorithm});
    ASSERT_THAT(pair.key_pem, HasSubstr("BEGIN PRIVATE KEY"));
    expect_user(algorithm, kubeconfig(inline_pair(pair)));
  }
}

TEST_F(Kubeconfig, AsPeopleSaveIt) {
  const std::string plain = kubeconfig(as_ada);
  const std::string windows = replaced(plain, {{"\n", "\r\n"}});
  std::string utf16 = "\xff\xfe";
  for (const char letter : windows) utf16 += {letter, '\0'};
  const std::string anchored = "extensions:\n- name: x\n  extension: &login " + as_ada.dump() +
                               "\n" + replaced(plain, {{as_ada.dump(), "{<<: *login}"}});
  const Labels forms{
      {"CRLF", windows},
      {"a byte-order mark", "\xef\xbb\xbf" + plain},
      {"UTF-16", utf16},
      {"JSON", parse_documents(plain).front().dump(2)},
      {"comments", "# mine\n---\n" + replaced(plain, {{"\n", "  # why\n"}}) + "...\n"},
      {"a second document", plain + "---\n" + kubeconfig({{"token", bob.token()}})},
      {"anchors", anchored},
      {"no kind", replaced(plain, {{"apiVersion: v1\nkind: Config\n", ""}})},
      {"unknown keys", plain + "favourite: {colour: green}\n"}};
  for (const auto& [form, text] : forms) {
    SCOPED_TRACE(form);
    expect_user(ada.user(), text);
  }
}

TEST_F(Kubeconfig, NamesFilesSavedOnWindows) {
  const auto saved = [&](const char* name, const std::string& text) {
    return folder.write(name, "\xef\xbb\xbf" + replaced(text, {{"\n", "\r\n"}}));
  };
  const Json cluster = cluster_with({{"certificate-authority-data", nullptr},
                                     {"certificate-authority", saved("ca", world().ca)}});
  EXPECT_EQ(who_am_i(connect({{"tokenFile", saved("token", ada.token() + "\n")}}, cluster)),
            ada.user());
}

TEST_F(Kubeconfig, ListsMergeAndPathsFollowTheDefiningFile) {
  folder.write("first/token", ada.token() + "\n");
  folder.write("second/token", bob.token());
  folder.write("second/pki/ca.crt", world().ca);
  const auto first = folder.write("first/config", R"(
current-context: here
users: [{name: me, user: {tokenFile: token}}])");
  const Json cluster = cluster_with(
      {{"certificate-authority-data", nullptr}, {"certificate-authority", "pki/ca.crt"}});
  const auto second =
      folder.write("second/config", replaced(kubeconfig({{"tokenFile", "token"}}, cluster),
                                             {{"current-context: here", "current-context: gone"}}));
  const auto third = folder.write("third", "current-context: here");
  expect_user(ada.user(), "",
              {{"KUBECONFIG", fmt::format("{}::{}:{}:{}", folder.path("missing"),
                                          folder.path("config"), first, second)}});
  expect_user(bob.user(), "",
              {{"KUBECONFIG", fmt::format("{}:{}:{}:{}", third, second, first, second)}});
}

TEST_F(Kubeconfig, SourcesComeInOrder) {
  const auto pair = certificates.make("at-home", "root");
  folder.write("home/.kube/config", kubeconfig(inline_pair(pair)));
  expect_user("at-home", "", {{"KUBECONFIG", ""}});

  folder.write("account/token", bob.token());
  folder.write("account/ca.crt", world().root);
  folder.write("account/namespace", "shop\n");
  const Gateway gateway(world().serving);
  Environment pod{
      {"KUBERNETES_SERVICE_HOST", "127.0.0.1"},
      {"KUBERNETES_SERVICE_PORT", fmt::format("{}", http::Url::parse(gateway.url).address.port)},
      {"ROOTWARD_SERVICE_ACCOUNT_DIR", folder.path("account")}};
  EXPECT_THAT(status(kubeconfig(as_ada), pod).err, HasSubstr(ada.user()));
  EXPECT_THAT(run_with({built_program("rootward"), "status", "--kubeconfig", bob.kubeconfig()},
                       kubeconfig(as_ada), pod)
                  .err,
              HasSubstr(bob.user()));
  pod["KUBECONFIG"] = "";
  EXPECT_THAT(status("", pod).err, HasSubstr("at-home"));
  folder.write("home/.kube/config", "");
  EXPECT_THAT(status("", pod).err, ::testing::AllOf(HasSubstr(bob.user()), HasSubstr("\"shop\"")));
}

TEST_F(Kubeconfig, TokenFileBeatsTokenWhichBeatsExec) {
  const Json exec{{"apiVersion", "client.authentication.k8s.io/v1beta1"}, {"command", "absent"}};
  folder.write("token", bob.token());
  expect_user(bob.user(), kubeconfig({{"token", ada.token()}, {"tokenFile", "token"}}));
  expect_user(ada.user(), kubeconfig({{"token", ada.token()}, {"tokenFile", "missing"}}));
  expect_user(ada.user(), kubeconfig({{"token", ada.token()}, {"exec", exec}}));
  expect_user("serving", kubeconfig(inline_pair(world().serving).set("exec", exec)));
  expect_user(ada.user(),
              kubeconfig({{"token", ada.token()},
                          {"client-key-data", base64_encode(world().serving.key_pem)}}));
}

TEST_F(Kubeconfig, Impersonates) {
  const Json user{{"token", world().cluster.token()},
                  {"as", "eve"},
                  {"as-uid", "7"},
                  {"as-groups", Json::array({"red", "blue"})},
                  {"as-user-extra", {{"example.com/why", Json::array({"a test"})}}}};
  expect_user("eve", kubeconfig(user));
  const Object review = connect(user).create(
      {{"apiVersion", "authentication.k8s.io/v1"}, {"kind", "SelfSubjectReview"}});
  EXPECT_EQ(review["status"]["userInfo"], Json::parse(R"({"username": "eve", "uid": "7",
      "groups": ["red", "blue", "system:authenticated"], "extra": {"example.com/why": ["a test"]}})"));
}

TEST_F(Kubeconfig, SendsAPasswordOverTlsAndNoCredentialWithout) {
  Gateway secure(world().serving);
  Gateway plain({});
  for (const std::string& program : {find_tool("kubectl"), built_program("rootward")}) {
    const Arguments argv{program, program.ends_with("kubectl") ? "version" : "status"};
    run_with(argv, kubeconfig({{"username", "ada"}, {"password", "pa:ss"}}, behind(secure)), {});
    EXPECT_EQ(secure.header("Authorization"), "Basic YWRhOnBhOnNz");
    run_with(argv, kubeconfig({{"token", ada.token()}, {"as", "eve"}}, {{"server", plain.url}}),
             {});
    EXPECT_EQ(plain.header("Authorization"), "");
    EXPECT_EQ(plain.header("Impersonate-User"), "eve");
    for (Gateway* gateway : {&secure, &plain}) {
      EXPECT_THAT(gateway->header("User-Agent"),
                  ::testing::StartsWith(program.substr(program.rfind('/') + 1)));
    }
  }
}

TEST_F(Kubeconfig, KeepsAPathPrefix) {
  Gateway gateway(world().serving, "/k8s/clusters/c-1");
  expect_user(ada.user(), kubeconfig(as_ada, behind(gateway)));
  gateway.url += "/";
  expect_user(ada.user(), kubeconfig(as_ada, behind(gateway)));
}

TEST_F(Kubeconfig, VerifiesTheServer) {
  const Gateway gateway({certificates.make("leaf", "middle").certificate_pem + world().middle,
                         certificates.folder.read("leaf.key")},
                        "", "127.0.0.2");
  const auto named = [&](const std::string& name, const std::string& ca) {
    return kubeconfig(as_ada, behind(gateway, ca).set("tls-server-name", name));
  };
  expect_user(ada.user(), named("gateway.test", world().ca + world().root));
  expect_user(ada.user(), named("gateway.test", world().middle));  // a bundle that lacks the root
  expect_user(ada.user(),
              kubeconfig(as_ada, {{"server", gateway.url}, {"insecure-skip-tls-verify", true}}));
  expect_refusal("hostname mismatch", named("leaf", world().root));  // its common name
  expect_refusal("IP address mismatch", named("", world().root));
  expect_refusal("its certificate is not trusted", named("gateway.test", world().ca));
}

TEST_F(Kubeconfig, ReachesIpv6) {
  folder.write("account/token", bob.token());
  folder.write("account/ca.crt", world().root);
  Environment pod{{"KUBECONFIG", ""},
                  {"KUBERNETES_SERVICE_HOST", "::1"},
                  {"KUBERNETES_SERVICE_PORT", fmt::format("{}", free_port())},
                  {"ROOTWARD_SERVICE_ACCOUNT_DIR", folder.path("account")}};
  std::optional<Gateway> gateway;
  try {
    gateway.emplace(world().serving, "", "::1");
  } catch (const std::runtime_error&) {
    // Containers often have no ::1. The address can still be seen to be put together rightly.
    expect_refusal("at https://[::1]:" + pod["KUBERNETES_SERVICE_PORT"] + ": cannot", "", pod);
    return;
  }
  expect_user(ada.user(), kubeconfig(as_ada, behind(*gateway)));
  pod["KUBERNETES_SERVICE_PORT"] = fmt::format("{}", http::Url::parse(gateway->url).address.port);
  EXPECT_THAT(status("", pod).err, HasSubstr(bob.user()));
}

TEST_F(Kubeconfig, EachBadOneIsRefusedAsByKubectlAndNoSecretIsShown) {
  const std::string secret = "s3cr3t-s3cr3t";
  const std::string good = kubeconfig(as_ada);
  const auto edited = [&](const std::string& from, const std::string& to) {
    return replaced(good, {{from, to}});
  };
  const auto cluster = [&](const Json& changes) {
    return kubeconfig(as_ada, cluster_with(changes));
  };
  const auto exec = [&](const char* key, const Json& value) {
    Json plugin{{"apiVersion", "client.authentication.k8s.io/v1beta1"}, {"command", "absent"}};
    return kubeconfig({{"exec", plugin.set(key, value)}});
  };
  const http::KeyPair& pair = world().serving;
  const auto stranger = certificates.make("stranger");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"invalid YAML at line 13", good + "\ttoken: " + secret},
      {"invalid YAML at line", good.substr(0, good.size() - 20)},
      {"invalid YAML at line", edited(as_ada.dump(), "{token: *" + secret + "}")},
      {"not a kubeconfig: its kind is \"Pod\"", edited("kind: Config", "kind: Pod")},
      {"Remove any text above those", "exported\n"},
      {"a shell prompt", "$ cat .kube/config\n" + good},
      {"it has no context \"gone\"; its contexts are \"here\"",
       edited("current-context: here", "current-context: gone")},
      {"it has no user \"you\"; its users are \"me\"", edited("user: me", "user: you")},
      {"users must be a list", edited("users:\n- name: me\n ", "users:\n ")},
      {"user \"me\": it is defined twice", good + "- name: me\n  user: {}\n"},
      {"user must be a mapping", edited(as_ada.dump(), secret)},
      {"server is not a usable URL", cluster({{"server", "https://127.0.0.1:port"}})},
      {"give certificate-authority or certificate-authority-data, not both",
       cluster({{"certificate-authority", world().cluster.ca_file()}})},
      {"or insecure-skip-tls-verify, not both", cluster({{"insecure-skip-tls-verify", true}})},
      {"insecure-skip-tls-verify must be true or false",
       cluster({{"insecure-skip-tls-verify", "yes"}})},
      {"certificate-authority-data: it is not base64",
       cluster({{"certificate-authority-data", "%%%"}})},
      {"the CA bundle holds no PEM certificate", cluster({{"certificate-authority-data", "YWJj"}})},
      {"Save it again with --raw", cluster({{"certificate-authority-data", "DATA+OMITTED"}})},
      {"proxy-url is not a usable proxy: it must start with",
       cluster({{"proxy-url", "ftp://me:" + secret + "@127.0.0.1:1"}})},
      {"Save it again with --raw", kubeconfig({{"token", "REDACTED"}})},
      {"does not accept the credentials of kubeconfig", kubeconfig({{"token", secret}})},
      {"Authorization header holds a control character",
       kubeconfig({{"token", secret + "\nHost: x"}})},
      {"token must be a string", kubeconfig({{"token", Json::array({secret})}})},
      {"cannot read the token file", kubeconfig({{"tokenFile", "missing"}})},
      {"is empty", kubeconfig({{"tokenFile", folder.write("blank", "\n")}})},
      {"give a token or a username and password",
       kubeconfig({{"token", ada.token()}, {"username", "a"}, {"password", secret}})},
      {"need `as`", kubeconfig({{"token", ada.token()}, {"as-groups", Json::array({"red"})}})},
      {"as-groups must be a list",
       kubeconfig({{"token", ada.token()}, {"as", "eve"}, {"as-groups", "red"}})},
      {"has no client-key", kubeconfig(inline_pair({pair.certificate_pem, ""}))},
      {"has no client-certificate", kubeconfig(inline_pair({"", pair.key_pem}))},
      {"key does not belong to its certificate",
       kubeconfig(inline_pair({pair.certificate_pem, stranger.key_pem}))},
      {"key is not an unencrypted PEM", kubeconfig(inline_pair({pair.certificate_pem, secret}))},
      {"must be the PEM text in base64",
       kubeconfig(inline_pair(pair).set("client-key-data", pair.key_pem))},
      {"client-key must name a file",
       kubeconfig(
           inline_pair({pair.certificate_pem, ""}).set("client-key", base64_encode(pair.key_pem)))},
      {"does not accept the credentials", kubeconfig(inline_pair(stranger).set("token", secret))},
      {"Use an exec plugin", kubeconfig({{"auth-provider", {{"name", "gcp"}}}})},
      {"it has no id-token", kubeconfig({{"auth-provider", {{"name", "oidc"}}}})},
      {"exec: it has no command", exec("command", "")},
      {"exec: apiVersion must be", exec("apiVersion", "client.authentication.k8s.io/v1alpha1")},
      {"exec: set interactiveMode", exec("apiVersion", "client.authentication.k8s.io/v1")},
      {"exec: set interactiveMode", exec("interactiveMode", "Sometimes")},
      {"exec: args must be a list", exec("args", secret)},
      {"exec: each of env needs a name", exec("env", Json::array({{{"value", secret}}}))}};
  for (const auto& [words, text] : cases) {
    SCOPED_TRACE(words);
    const std::string said = expect_refusal(words, text).err;
    for (const std::string& hidden :
         {secret, ada.token().substr(60, 20), pair.key_pem.substr(40, 20),
          base64_encode(pair.key_pem).substr(60, 20)}) {
      EXPECT_THAT(said, Not(HasSubstr(hidden)));
    }
    const RunResult oracle = kubectl(text);
    EXPECT_NE(oracle.exit_code, 0);
    EXPECT_THAT(oracle.err, Not(HasSubstr("localhost:8080")));
    EXPECT_THAT(oracle.err, Not(HasSubstr("\" cannot list")));
  }
}

// kubectl would try localhost:8080 for these.
TEST_F(Kubeconfig, NoServerIsGuessed) {
  const std::string good = kubeconfig(as_ada);
  expect_refusal("it has no current-context. Pass --context; it defines no contexts", "");
  expect_refusal("it has no cluster \"gone\"",
                 replaced(good, {{"cluster: there", "cluster: gone"}}));
  expect_refusal("it has no server", kubeconfig(as_ada, {}));
  expect_refusal("KUBECONFIG names no file that exists", "",
                 {{"KUBECONFIG", folder.path("missing")}});
  expect_refusal("Is a directory", "", {{"KUBECONFIG", folder.path()}});
  expect_refusal("found no kubeconfig", "", {{"KUBECONFIG", ""}});
}

TEST_F(Kubeconfig, ATokenThatAGatewayEchoesIsHidden) {
  Gateway gateway(world().serving, "/prefix");
  gateway.url = replaced(gateway.url, {{"/prefix", ""}});
  const auto said = expect_refusal("Bearer [hidden]", kubeconfig(as_ada, behind(gateway))).err;
  EXPECT_THAT(said, Not(HasSubstr(ada.token())));
}

TEST_F(Rotation, OfATokenFile) {
  const Client client = connect({{"tokenFile", folder.write("token", "expired")}});
  EXPECT_THAT(who_am_i(client), HasSubstr("HTTP 401"));
  folder.write("token", ada.token());
  EXPECT_EQ(who_am_i(client), ada.user());  // at once, since the old one is refused
  folder.write("token", bob.token());
  EXPECT_EVENTUALLY_EQ(who_am_i(client), bob.user());
}

TEST_F(Rotation, OfTheCa) {
  Gateway gateway(world().serving);
  const Client client = connect(
      as_ada,
      {{"server", gateway.url}, {"certificate-authority", folder.write("ca", world().root)}});
  ASSERT_EQ(who_am_i(client), ada.user());
  const std::string next = certificates.make("next-root").certificate_pem;
  gateway.present(certificates.make("next-serving", "next-root"));
  EXPECT_EVENTUALLY(detail::contains(who_am_i(client), "its certificate is not trusted"));
  folder.write("ca", next);
  EXPECT_FALSE(client.find_resource({"example.com/v1", "Absent"}));  // a read goes again at once
  EXPECT_EQ(who_am_i(client), ada.user());
  gateway.present(world().serving);
  EXPECT_EVENTUALLY(detail::contains(who_am_i(client), "its certificate is not trusted"));
}

// Only the old certificate may watch. A new watch on the old connection would be let in.
TEST_F(Rotation, OfAClientCertificateGivesSharedWatchesANewConnection) {
  const auto present = [&](const http::KeyPair& pair) {
    return Json{{"client-certificate", folder.write("crt", pair.certificate_pem)},
                {"client-key", folder.write("key", pair.key_pem)}};
  };
  const auto let = [](const std::string& user, const char* verb) {
    const std::string name = user + "-" + verb;
    const RunResult made =
        world().cluster.kubectl({"create", "role", name, "--verb", verb, "--resource=secrets"});
    EXPECT_EQ(made.err, "");
    world().cluster.kubectl({"create", "rolebinding", name, "--role", name, "--user", user});
  };
  let("outgoing", "list");
  let("outgoing", "watch");
  let("incoming", "list");
  const Client client = connect(present(certificates.make("outgoing", "root")));
  const WatchOptions options{.ns = "default", .quiet = true, .shared = true};
  std::atomic<bool> open = false;
  const Watch before(client, {"v1", "Secret"}, {.watching = [&] { open = true; }}, options);
  ASSERT_EVENTUALLY(open);

  present(certificates.make("incoming", "root"));
  ASSERT_EVENTUALLY_EQ(who_am_i(client), "incoming");
  std::atomic<bool> forbidden = false;
  const auto note = [&](const Error& error) {
    if (detail::contains(error.what(), "\"incoming\" may not watch")) forbidden = true;
  };
  const Watch after(client, {"v1", "Secret"}, {.failed = note}, options);
  EXPECT_EVENTUALLY(forbidden);
}

TEST_F(Rotation, OfAClientCertificateOneFileAtATime) {
  const auto next = certificates.make("successor", "root");
  const Client client =
      connect({{"client-certificate", folder.write("crt", world().serving.certificate_pem)},
               {"client-key", folder.write("key", world().serving.key_pem)}});
  const auto logged = std::make_shared<std::vector<std::string>>();
  log::set_sink([logged](const log::Record& record) { logged->push_back(record.message); });
  folder.write("crt", next.certificate_pem);
  EXPECT_EVENTUALLY(who_am_i(client) == "serving" && !logged->empty());
  folder.write("key", next.key_pem);
  EXPECT_EVENTUALLY_EQ(who_am_i(client), "successor");
  log::set_sink({});
  EXPECT_THAT(*logged, ::testing::ElementsAre(HasSubstr("key does not belong to its certificate")));
}

}  // namespace
}  // namespace rootward::testing
