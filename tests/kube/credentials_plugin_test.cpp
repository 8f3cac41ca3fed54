// Credential plugins. Each is a shell script that notes its runs in a file.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "kube/src/config/exec_plugin.hpp"
#include "tests/kube/credentials_fixture.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;

constexpr const char* kV1 = "client.authentication.k8s.io/v1";

class Plugin : public CredentialsTest {
 protected:
  static std::string credential(const Json& status, const std::string& version = kV1) {
    return Json{{"apiVersion", version}, {"kind", "ExecCredential"}, {"status", status}}.dump();
  }

  void answer(const Json& status) const { folder.write("answer", credential(status)); }

  // The script runs in our folder, and by default prints the answer.
  Json exec(const std::string& script = "/bin/cat answer") const {
    folder.write("runs", "");
    const auto path = folder.write(
        "plugin", fmt::format("cd '{}'\nprintf x >> runs\n{}\n", folder.path(), script));
    return {{"apiVersion", kV1},
            {"interactiveMode", "Never"},
            {"command", "/bin/sh"},
            {"args", Json::array({path})}};
  }

  std::size_t runs() const { return folder.read("runs").size(); }

  // Of the process whose id the script wrote to "pid". An orphan may stay unreaped.
  bool ended() const {
    const std::string path = fmt::format("/proc/{}/stat", detail::trimmed(folder.read("pid")));
    return ::access(path.c_str(), F_OK) != 0 ||
           detail::contains(detail::read_file(path, "its state"), ") Z ");
  }
};

TEST_F(Plugin, GetsWhatKubectlGivesItAndNoShellComesBetween) {
  answer(as_ada);
  Json plugin = exec(R"(printf %s "$KUBERNETES_EXEC_INFO" > info
printf '%s|' "$@" "$ADDED" "$REPLACED" "$KEPT" > words
/bin/cat answer)");
  for (const char* word : {"two words", "$HOME; `id` *", ""}) plugin.edit("args").push_back(word);
  plugin.set(
      "env",
      Json::parse(R"([{"name": "ADDED", "value": "a=b"}, {"name": "REPLACED", "value": "new"}])"));
  const Json cluster =
      cluster_with(Json::parse(R"({"tls-server-name": "localhost", "disable-compression": true,
      "extensions": [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "shop"}}]})"));
  const Environment env{{"REPLACED", "old"}, {"KEPT", "ours"}};
  for (const bool provide : {false, true}) {
    const std::string text =
        kubeconfig({{"exec", plugin.set("provideClusterInfo", provide)}}, cluster);
    EXPECT_THAT(kubectl(text, env).err, HasSubstr(ada.user()));
    const Json kubectls = Json::parse(folder.read("info"));
    folder.write("info", "");
    folder.write("words", "");
    EXPECT_THAT(status(text, env).err, HasSubstr(ada.user()));
    EXPECT_EQ(Json::parse(folder.read("info")), kubectls);
    EXPECT_EQ(kubectls["spec"]["cluster"]["config"]["audience"] == "shop", provide);
    EXPECT_EQ(folder.read("words"), "two words|$HOME; `id` *||a=b|new|ours|");
  }
}

TEST_F(Plugin, WithASlashIsFoundBesideTheKubeconfigAndWithoutOnlyOnPath) {
  answer(as_ada);
  ASSERT_EQ(::symlink("/bin/sh", folder.path("shell").c_str()), 0);
  expect_user(ada.user(), kubeconfig({{"exec", exec().set("command", "./shell")}}));
  expect_refusal("\"shell\" was not found. Install it",
                 kubeconfig({{"exec", exec().set("command", "shell")}}));
}

TEST_F(Plugin, GetsTheTerminalOnlyIfItAsks) {
  answer(as_ada);
  const int terminal = ::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  ASSERT_EQ(::unlockpt(terminal), 0);
  const Labels modes{{"Never", "false"}, {"IfAvailable", "true"}, {"Always", "true"}};
  for (const auto& [mode, interactive] : modes) {
    Json plugin = exec(R"(printf %s "$KUBERNETES_EXEC_INFO" > info
if [ -t 0 ]; then printf true; else printf false; fi > terminal; /bin/cat answer)");
    const auto result = run_with(
        {"/bin/sh", "-c", R"("$0" status < "$1")", built_program("rootward"), ::ptsname(terminal)},
        kubeconfig({{"exec", plugin.set("interactiveMode", mode)}}), {});
    EXPECT_THAT(result.err, HasSubstr(ada.user()));
    EXPECT_EQ(folder.read("terminal"), interactive) << mode;
    EXPECT_EQ(Json::parse(folder.read("info"))["spec"]["interactive"].dump(), interactive) << mode;
  }
  ::close(terminal);
}

TEST_F(Plugin, RunsOnceForManyThreads) {
  answer(as_ada);
  const Client client = connect({{"exec", exec("/bin/sleep 0.2; /bin/cat answer")}});
  EXPECT_EQ(runs(), 0U);
  std::vector<std::future<std::string>> users(8);
  for (auto& user : users) user = std::async(std::launch::async, [&] { return who_am_i(client); });
  for (auto& user : users) EXPECT_EQ(user.get(), ada.user());
  EXPECT_EQ(runs(), 1U);
}

TEST_F(Plugin, RunsAgainOnExpiry) {
  answer({{"token", ada.token()}, {"expirationTimestamp", "2001-01-01T00:00:00Z"}});
  const Client client = connect({{"exec", exec()}});
  EXPECT_EQ(who_am_i(client), ada.user());
  answer({{"token", bob.token()},
          {"expirationTimestamp", format_time(std::chrono::system_clock::now() + 1h)}});
  EXPECT_EQ(who_am_i(client), bob.user());
  answer(as_ada);
  EXPECT_EQ(who_am_i(client), bob.user());
}

TEST_F(Plugin, RunsAgainOn401AndAfterFailing) {
  answer({{"token", "revoked"}});
  const Client client = connect({{"exec", exec()}});
  EXPECT_THAT(who_am_i(client), HasSubstr("HTTP 401"));
  folder.write("answer", "");
  EXPECT_THAT(who_am_i(client), HasSubstr("did not print an ExecCredential"));
  answer({{"token", "revoked"}});
  exec("/bin/cat answer; /bin/cp next answer");
  folder.write("next", credential(as_ada));
  EXPECT_EQ(who_am_i(client), ada.user());
  EXPECT_EQ(runs(), 2U);
}

TEST_F(Plugin, ANewCertificateGetsANewConnection) {
  const Client client = connect({{"exec", exec()}});
  for (const char* name : {"first", "second"}) {
    const auto pair = certificates.make(name, "root");
    answer({{"clientCertificateData", pair.certificate_pem},
            {"clientKeyData", pair.key_pem},
            {"expirationTimestamp", "2001-01-01T00:00:00Z"}});
    EXPECT_EQ(who_am_i(client), name);
  }
  answer(as_ada);
  EXPECT_EQ(who_am_i(client), ada.user());
}

TEST_F(Plugin, ASlowOneOutlastsImpatientCallers) {
  answer(as_ada);
  const Client client =
      connect({{"exec", exec("until [ -e go ]; do /bin/sleep 0.02; done; /bin/cat answer")}});
  EXPECT_THAT(who_am_i(client.with_timeout(50ms)), HasSubstr("did not answer within 50ms"));
  folder.write("go", "");
  EXPECT_EQ(who_am_i(client), ada.user());
  EXPECT_EQ(runs(), 1U);
}

TEST_F(Plugin, AHungOneHoldsUpNoStopAndEndsWithTheClient) {
  {
    std::stop_source stop;
    const Client client =
        connect({{"exec", exec("echo $$ > pid; exec /bin/sleep 600")}}).with_stop(stop.get_token());
    auto user = std::async(std::launch::async, [&] { return who_am_i(client); });
    EXPECT_EVENTUALLY(!folder.read("pid").empty());
    stop.request_stop();
    EXPECT_THAT(user.get(), HasSubstr("stopped"));
    EXPECT_FALSE(ended());
  }
  EXPECT_TRUE(ended());
}

TEST_F(Plugin, AHungOneIsKilledAtItsDeadline) {
  const detail::ExecPlugin plugin{.command = "/bin/sleep", .arguments = {"600"}};
  EXPECT_THAT([&] { detail::run_plugin(plugin, 50ms, {}); },
              ::testing::ThrowsMessage<Error>(HasSubstr("did not finish within 50ms")));
}

TEST_F(Plugin, AnAgentThatItLeavesRunningIsNotWaitedFor) {
  answer(as_ada);
  ASSERT_EQ(who_am_i(connect(
                {{"exec", exec("/bin/sleep 100 2>/dev/null & echo $! > pid; /bin/cat answer")}})),
            ada.user());
  ASSERT_FALSE(ended());
  ::kill(std::stoi(folder.read("pid")), SIGKILL);
}

TEST_F(Plugin, EachFailureIsExplainedWithoutItsOutput) {
  const std::string secret = "s3cr3t-s3cr3t";
  const auto refuses = [&](const std::string& words, const Json& plugin) {
    SCOPED_TRACE(words);
    EXPECT_THAT(expect_refusal(words, kubeconfig({{"exec", plugin}})).err, Not(HasSubstr(secret)));
  };
  const std::vector<std::pair<std::string, std::string>> outputs{
      {"did not print an ExecCredential", secret},
      {"did not print an ExecCredential", R"({"status": {"token": ")" + secret},
      {"did not answer in client.authentication.k8s.io/v1.",
       credential({{"token", secret}}, fmt::format("{}beta1", kV1))},
      {"gave neither a token nor a client certificate", credential({})},
      {"gave only one of", credential({{"clientKeyData", secret}})},
      {"holds no PEM certificate",
       credential({{"clientCertificateData", secret}, {"clientKeyData", secret}})},
      {"expirationTimestamp", credential({{"token", secret}, {"expirationTimestamp", secret}})},
      {"HTTP 401", credential({{"token", secret}})}};
  for (const auto& [words, output] : outputs) {
    folder.write("answer", output);
    refuses(words, exec());
  }
  refuses("your session has expired\n",
          exec("/bin/cat answer; echo your session has expired >&2; exit 3"));
  refuses("failed with exit code 3", exec("/bin/cat answer; exit 3"));
  refuses("was ended by signal 9", exec("kill -9 $$"));
  refuses("printed over 1 MiB", exec("exec /bin/cat /dev/zero"));
  refuses("standard input is not a terminal", exec().set("interactiveMode", "Always"));
  refuses("cannot be run: Permission denied", exec().set("command", "./plugin"));
  refuses("was not found. Get it. Then log in\\x1b",
          exec().set("command", "absent").set("installHint", "\nGet it.\n\nThen log in\x1b"));
}

}  // namespace
}  // namespace rootward::testing
