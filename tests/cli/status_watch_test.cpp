// `rootward status --watch` on the real control plane, through pipes and a pseudo-terminal.
#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "cli/src/status/watch/watch.hpp"
#include "rootward/base/strings.hpp"
#include "tests/cli/watch_fixture.hpp"
#include "tests/faults/scripted_api.hpp"

namespace rootward::testing {
namespace {

using detail::contains;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

TEST_F(StatusWatch, WaitsForEachOfSeveralToAppearAndFinish) {
  const Process watch = start({"deploy/web", "sts/db", "ds/agent", "rs/lone"});
  ASSERT_TRUE(says(watch, "/web: waiting for it to be created\n"));
  apply(deployment("web", {.image = images::kNeverReady, .replicas = 2}));
  apply(deployment("other", {.image = images::kInvalid}));
  apply(stateful_set("db"));
  apply(daemon_set("agent"));
  apply(replica_set("lone"));
  for (const char* line :
       {"/db: complete\n", "/agent: complete\n", "/lone: complete\n",
        "/web: 2 of 2 new Pods created, 0 ready; waiting for health checks on 2\n"}) {
    ASSERT_TRUE(says(watch, line));
  }
  const std::string revision = list(kinds::kReplicaSet, "app=web").at(0).name();
  EXPECT_THAT(finish({"rs", revision}).err, HasSubstr("watch deployment/web"));
  EXPECT_TRUE(watch.running());
  release("web");
  EXPECT_EQ(watch.wait(), 0);
  EXPECT_THAT(watch.out(), AllOf(::testing::EndsWith("4 workloads: 4 complete\n"),
                                 Not(HasSubstr("\x1b")), Not(HasSubstr("other"))));
  EXPECT_EQ(watch.err(), "");
  EXPECT_EQ(
      finish({"deploy/web"}).out,
      fmt::format("Deployment {}/web: complete (RolledOut): 2 Pods updated and available\n", ns));
}

TEST_F(StatusWatch, EndsAtTheFirstFailureWithItsDiagnosis) {
  apply(stateful_set("slow", {.image = images::kNeverReady}));
  const Process watch = start({"-o", "json", "--log-lines=10", "--dependency-timeout=0s"});
  ASSERT_TRUE(says(watch, "/slow: "));
  apply(deployment("web", {.image = images::kCrashing,
                           .replicas = 2,
                           .pod_annotations = {{annotations::kLog, "one\ntwo\x1b[2J\n"}}}));
  ASSERT_EQ(watch.wait(), 1);
  const Json found = Json::parse(watch.out())["items"][0]["diagnosis"];
  ASSERT_EQ(found.size(), 1) << watch.out();
  EXPECT_EQ(found[0]["pods"].size(), 2);
  EXPECT_EQ(found[0]["exitCode"], 1);
  EXPECT_EQ(found[0]["log"], Json::array({"one", "two\x1b[2J"}));

  EXPECT_THAT(finish({"deploy/web", "--log-lines=1", "--watch=false"}).out,
              AllOf(HasSubstr("Container: main\n"), HasSubstr("Event:     BackOff"),
                    HasSubstr("    | two\\x1b[2J\n"), Not(HasSubstr("| one"))));
  EXPECT_THAT(finish({"deploy/web", "--log-lines=0"}).out, Not(HasSubstr("| two")));
  account = cluster.service_account(
      key("reader"), {.rules = {{{"", "apps"}, {"deployments", "replicasets", "pods"}, {"list"}}}});
  const RunResult blind = look({"deploy/web", "--log-lines=1"});
  EXPECT_EQ(blind.exit_code, 1);
  EXPECT_THAT(blind.out, AllOf(HasSubstr("exit code 1"), HasSubstr("Missing:"),
                               HasSubstr("pods/log"), HasSubstr("list events")));

  // The broken revision is not held against its fix.
  account.reset();
  apply(deployment("web", {.replicas = 2}));
  EXPECT_EQ(finish({"deploy/web"}).exit_code, 0);
}

TEST_F(StatusWatch, EachClockIsExit3AndNamesThePod) {
  apply(stateful_set("db", {.image = images::kNeverReady}));
  ASSERT_EVENTUALLY(get(kinds::kPod, "db-0")["status"]["phase"] == "Running");
  for (const auto& [flag, words] : {std::pair{"--health-check-timeout=1s", "HealthCheckTimeout"},
                                    std::pair{"--rollout-timeout=1s", "RolloutTimeout"},
                                    std::pair{"--timeout=3s", "--timeout 3s passed"}}) {
    const RunResult result = finish({"sts/db", flag});
    EXPECT_EQ(result.exit_code, 3) << flag;
    EXPECT_THAT(result.out + result.err, AllOf(HasSubstr(words), HasSubstr("Pod:       db-0\n"),
                                               HasSubstr("readiness probe")));
  }
}

TEST_F(StatusWatch, DoesNotWaitForAPersonOrForNothing) {
  EXPECT_EQ(finish({}).exit_code, 4);
  apply(deployment("web", {.spec = {{"paused", true}}}));
  EXPECT_EQ(finish({"deploy/web"}).exit_code, 4);
  EXPECT_EQ(finish({"deploy/web", "-l", "not=its"}).exit_code, 4);

  WorkloadOptions manual{.spec = {{"updateStrategy", {{"type", "OnDelete"}}}}};
  apply(stateful_set("db", manual));
  EXPECT_EQ(finish({"sts/db"}).exit_code, 0);
  manual.image += ":v2";
  apply(stateful_set("db", manual));
  const RunResult result = finish({"sts/db"});
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_THAT(result.err, HasSubstr("not fully rolled out"));
  EXPECT_EQ(finish({"sts/db", "--strict"}).exit_code, 4);

  for (const Arguments& wrong :
       {Arguments{"-f", "-"}, Arguments{"--now", "2030-01-01T00:00:00Z"},
        Arguments{"--log-lines=-1"}, Arguments{"--watch=false", "--rollout-timeout=1m"}}) {
    EXPECT_EQ(finish(wrong).exit_code, 2) << wrong.back();
  }
}

TEST_F(StatusWatch, AnOwnerMustHaveWorkloadsAndHaveBeenActedOn) {
  const Kind kind("watch.example.com/v1", "Stack");
  apply(crd(kind));
  const auto observe = [&](int generation) {
    client.patch(kind, key("prod"), {{"status", {{"observedGeneration", generation}}}},
                 {.subresource = "status"});
  };
  const Process first = start({"stack/prod"});
  ASSERT_TRUE(says(first, "/prod: waiting for it to be created"));
  const Object owner = apply(named(kind, "prod"));
  apply(deployment("stray", {.image = images::kInvalid}));
  apply(owned_by(deployment("web"), owner));
  EXPECT_EQ(first.wait(), 0) << first.out();

  // The last generation's failure does not count, and neither does the first of two workloads.
  apply(owned_by(deployment("web", {.image = images::kInvalid}), owner));
  observe(1);
  EXPECT_EQ(finish({"stack/prod"}).exit_code, 1);
  apply(named(kind, "prod").set("spec", {{"version", 2}}));
  const Process second = start({"stack/prod"});
  ASSERT_TRUE(says(second, "/prod to observe generation 2"));
  apply(owned_by(deployment("web"), owner));
  ASSERT_TRUE(says(second, "/web: complete\n"));
  apply(owned_by(stateful_set("db", {.image = images::kNeverReady}), owner));
  observe(2);
  ASSERT_TRUE(says(second, "waiting for health checks on 1\n"));
  release("db");
  EXPECT_EQ(second.wait(), 0);
  EXPECT_THAT(second.out(), HasSubstr("2 workloads: 2 complete"));
}

TEST_F(StatusWatch, NeedsOnlyItsTargetsRightsAndNamesThoseItLacks) {
  apply(owned_by(deployment("web", {.image = images::kNeverReady}),
                 apply(named(kinds::kConfigMap, "unread"))));
  account = cluster.service_account(key("narrow"));
  const auto expect_refusal = [&] {
    const RunResult result = finish({"deploy/web"});
    EXPECT_EQ(result.exit_code, 2);
    EXPECT_THAT(result.err, AllOf(HasSubstr("verbs"), HasSubstr("deployments"), HasSubstr(ns)));
  };
  expect_refusal();
  cluster.grant(*account, {.rules = {{{"apps"}, {"deployments"}, {"list", "watch"}, {"web"}}}});
  expect_refusal();

  cluster.grant(
      *account,
      {.rules = {{{"", "apps"}, {"deployments", "replicasets", "pods"}, {"list", "watch"}}}});
  const Process watch = start({"deploy/web"});
  ASSERT_TRUE(says(watch, "waiting for health checks on 1"));
  release("web");
  EXPECT_EQ(watch.wait(), 0);
  EXPECT_EQ(watch.err(), "");
}

TEST(StatusWatchOutage, IsSurvivedMidwayButNotAtTheStart) {
  Cluster cluster({.controllers = false, .nodes = 0});
  const Object set = cluster.apply_object(replica_set("lone", {.replicas = 0}));
  const Arguments command = watch_command(cluster.kubeconfig(), "default", {"rs/lone", "rs/late"});
  const Process watch(command);
  const Object late = cluster.apply_object(replica_set("late", {.replicas = 0}));
  const auto observe = [&](const Object& each) {
    cluster.client().patch(each.kind(), each.key(), {{"status", {{"observedGeneration", 1}}}},
                           {.subresource = "status"});
  };
  ASSERT_TRUE(says(watch, "/lone: waiting for its controller"));
  observe(set);
  ASSERT_TRUE(says(watch, "/lone: complete"));

  cluster.kill_api_server();
  EXPECT_EQ(run(command).exit_code, 2);
  ASSERT_TRUE(says(watch, "waiting for contact with " + cluster.server()));
  cluster.start_api_server();
  observe(late);
  EXPECT_EQ(watch.wait(), 0) << watch.err();
}

// What ends a wait for a Deployment, if contact is lost once it is watched. The command's own
// checks get `answers` in turn, and then the last again. Its watches get a 503.
std::string end_of_patience(const std::vector<std::string>& answers,
                            const cli::Patience& patience) {
  std::atomic<bool> lost = false;
  std::atomic<std::size_t> checks = 0;
  const ScriptedApi api([&](const ApiRequest& request, Wire& wire) {
    if (request.is_watch()) lost = true;
    if (lost && !request.query("labelSelector").empty()) {
      wire.send(answers.at(std::min(checks++, answers.size() - 1)));
    } else {
      wire.send(lost ? ScriptedApi::whole("", 503) : ScriptedApi::whole(scripted_list({}, 1)));
    }
  });
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> shown(std::tmpfile(), std::fclose);
  try {
    cli::watch_until_answered(api.client(), {cli::parse_targets({"deploy/web"}), {"a"}},
                              fileno(shown.get()), patience);
  } catch (const Error& error) {
    return fmt::format("{} at check {}", error.status(), checks.load());
  }
  return "nothing";
}

TEST(StatusWatchOutage, EndsOnceRefusalsOrTheOutageHaveLasted) {
  using namespace std::chrono_literals;
  const std::string down = ScriptedApi::whole("", 503);
  const std::string refused = scripted_refusal();
  const std::string well = ScriptedApi::whole(scripted_list({}, 1));
  const auto lasts = [](Duration least, const auto& call) {
    const auto began = std::chrono::steady_clock::now();
    std::string end = call();
    EXPECT_GE(std::chrono::steady_clock::now() - began, least);
    return end;
  };
  EXPECT_EQ(lasts(600ms, [&] { return end_of_patience({refused}, {600ms, 1h}); }),
            "403 at check 2");
  EXPECT_THAT(lasts(600ms, [&] { return end_of_patience({down}, {30ms, 600ms}); }),
              ::testing::StartsWith("503"));
  // A server that returns refuses everyone for a moment.
  EXPECT_EQ(end_of_patience({down, refused, well, refused, down, ScriptedApi::whole("", 401)},
                            {30ms, 1h}),
            "401 at check 7");
}

// A pseudo-terminal, and as much of a screen as the live view uses. It never wraps, so a line that
// is too long shows as one.
class Terminal {
 public:
  Terminal() : master_(::posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)) {
    if (master_ < 0 || ::unlockpt(master_) != 0) throw std::runtime_error("cannot open a terminal");
    held_ = ::open(::ptsname(master_), O_RDWR | O_NOCTTY | O_CLOEXEC);
    resize(120);
  }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() {
    ::close(held_);
    ::close(master_);
  }

  Process start(Arguments command, Environment env) const {
    command.insert(command.begin(), {"sh", "-c", R"(exec "$@" >"$0" 2>&1)", ::ptsname(master_)});
    return Process(command, {.env = std::move(env)});
  }

  void resize(unsigned short columns) const {
    const winsize size{24, columns, 0, 0};
    ::ioctl(master_, TIOCSWINSZ, &size);
  }

  bool echoes() const {
    termios modes{};
    return ::tcgetattr(held_, &modes) == 0 && (modes.c_lflag & ECHO) != 0;
  }

  bool cursor_shown() { return bytes().rfind("\x1b[?25h") + 1 >= bytes().rfind("\x1b[?25l") + 1; }

  const std::string& bytes() {
    std::array<char, 4096> buffer{};
    for (ssize_t got = 0; (got = ::read(master_, buffer.data(), buffer.size())) > 0;) {
      bytes_.append(buffer.data(), static_cast<std::size_t>(got));
    }
    return bytes_;
  }

  std::string screen() {
    const std::string& all = bytes();
    std::vector<std::string> lines(1);
    std::size_t row = 0;
    std::size_t column = 0;
    for (std::size_t at = 0; at < all.size(); ++at) {
      if (all[at] == '\r') {
        column = 0;
      } else if (all[at] == '\n') {
        lines.resize(std::max(lines.size(), ++row + 1));
      } else if (all[at] != '\x1b') {
        lines.at(row).replace(column++, 1, 1, all[at]);
      } else {
        const std::size_t end = all.find_first_of("AJKhlm", at);
        if (all.at(end) == 'A') row -= std::stoul(all.substr(at + 2, end - at - 2));
        if (all[end] == 'J') lines.resize(row + 1);
        if (all[end] == 'J' || all[end] == 'K') lines.at(row).resize(column);
        at = end;
      }
    }
    return detail::join(lines, "\n");
  }

 private:
  const int master_;
  int held_ = -1;  // so that the modes and the output outlast the program
  std::string bytes_;
};

TEST_F(StatusWatch, DrawsInPlaceOnATerminalAndLeavesOnlyTheReport) {
  apply(deployment("web", {.image = images::kNeverReady, .replicas = 2}));
  Terminal terminal;
  const Process watch = terminal.start(command({}), {{"TERM", "xterm"}});
  ASSERT_EVENTUALLY(
      contains(terminal.screen(),
               "+++  0/2  2 of 2 new Pods created, 0 ready; waiting for health checks on 2\n"))
      << terminal.screen();
  EXPECT_THAT(terminal.bytes(), HasSubstr("\x1b[33m+"));
  EXPECT_FALSE(terminal.echoes() || terminal.cursor_shown());

  terminal.resize(36);
  ASSERT_EVENTUALLY(terminal.screen().starts_with(
      "Deployment/web  ++++++++++  0/2\n  2 of 2 new Pods created, 0 ready;\n"))
      << terminal.screen();
  release("web");
  EXPECT_EQ(watch.wait(), 0);
  EXPECT_EQ(
      terminal.screen(),
      fmt::format("Deployment {}/web: complete (RolledOut): 2 Pods updated and available\n", ns));
  EXPECT_TRUE(terminal.echoes() && terminal.cursor_shown());
}

TEST_F(StatusWatch, AWarningOrASignalLeavesTheTerminalWhole) {
  account =
      cluster.service_account(key("narrow"), {.rules = {{{"apps"}, {"*"}, {"list", "watch"}}}});
  for (const int number : {SIGINT, SIGTERM}) {
    Terminal terminal;
    const Process watch =
        terminal.start(command({"deploy/web"}), {{"NO_COLOR", "1"}, {"LANG", "C.UTF-8"}});
    ASSERT_EVENTUALLY(contains(terminal.screen(), "\nDeployment/web  ░░░")) << terminal.screen();
    watch.signal(number);
    EXPECT_EQ(watch.wait(), 128 + number);
    // Someone who presses Ctrl-C wants no report.
    EXPECT_THAT(terminal.screen(),
                ::testing::MatchesRegex(fmt::format("rootward: warning: [^\n]*pods[^\n]*\n{}",
                                                    number == SIGTERM ? "Deployment .*" : "")));
    EXPECT_THAT(terminal.bytes(), Not(HasSubstr("\x1b[0m")));
    EXPECT_TRUE(terminal.echoes() && terminal.cursor_shown());
  }
}

TEST_F(StatusWatch, ADumbTerminalGetsPlainLines) {
  Terminal terminal;
  const Process watch = terminal.start(command({"deploy/web"}), {{"TERM", "dumb"}});
  ASSERT_EVENTUALLY(contains(terminal.bytes(), "waiting for it to be created\r\n"));
  EXPECT_THAT(terminal.bytes(), Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace rootward::testing
