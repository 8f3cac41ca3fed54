// rootward-soak: continuous rollouts and random faults, against two sidecars with the guard on,
// and two sample operators.
#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <random>
#include <thread>

#include "rootward/base/backoff.hpp"
#include "rootward/sdk/flags.hpp"
#include "tests/faults/sidecar.hpp"
#include "tests/soak/audit.hpp"
#include "tests/soak/operated_apps.hpp"
#include "tests/support/manifests.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

// Short, so that the faults outlast it and watches are opened again while they do.
constexpr Duration kRequestTimeout = 5s;

struct Settings {
  Duration duration = 30min;
  int seed = 1;
  int workloads = 24;
  std::string program = std::filesystem::canonical("/proc/self/exe").replace_filename("rootward");
  int apps = 8;
  std::string sample = std::filesystem::path(program).replace_filename("sample-operator");
};

struct Measure {
  const char* metric;
  double unit;
  const char* title;
  double allowed_growth;
};

constexpr std::array kMeasures{
    Measure{"process_resident_memory_bytes", 1024, "memory in KiB", 1024},
    Measure{"process_threads", 1, "threads", 1}, Measure{"process_open_fds", 1, "descriptors", 4}};

using Readings = std::array<std::vector<double>, kMeasures.size()>;

void add_readings(Readings& readings, std::string_view scrape) {
  for (std::size_t i = 0; i < kMeasures.size(); ++i) {
    readings.at(i).push_back(sample_value(scrape, kMeasures.at(i).metric).value_or(0) /
                             kMeasures.at(i).unit);
  }
}

int below(int limit, std::mt19937& random) {
  return static_cast<int>(random() % static_cast<unsigned>(limit));
}

class Soak {
 public:
  explicit Soak(Settings settings) : settings_(std::move(settings)) {}

  Complaints run() {
    std::mt19937 random(settings_.seed);
    for (int index = 0; index < settings_.workloads; ++index) roll(index, images::kHealthy, 1);
    for (auto& sidecar : sidecars_) start(sidecar);
    for (OperatedApps& each : operators_) each.start();
    {
      const std::jthread changer([this](std::stop_token stop) { keep_changing(stop); });
      const std::jthread app_changer([this](std::stop_token stop) { keep_changing_apps(stop); });
      const std::jthread scraper([this](std::stop_token stop) { keep_scraping(stop); });
      const Steady::time_point end = Steady::now() + settings_.duration;
      while (true) {
        const Steady::time_point next = Steady::now() + 20s + 1s * below(40, random);
        std::this_thread::sleep_until(std::min(next, end));
        if (next >= end) break;
        break_something(random);
      }
    }
    std::cout << changes_ << " changes, " << faults_ << " faults, " << scrapes_ << " scrapes\n";
    audit_gauges();
    audit_events();
    audit_guard();
    complain(operators_[0].audit("first operator"));
    complain(operators_[1].audit("second operator"));
    audit_use("first sidecar", sidecar_use_, sidecars_[0]->log());
    audit_use("first operator", operator_use_, operators_[0].log());
    return complaints_;
  }

 private:
  void complain(const Complaints& found) {
    complaints_.insert(complaints_.end(), found.begin(), found.end());
  }

  Arguments operator_command() const {
    return {settings_.sample, "--request-timeout", format_duration(kRequestTimeout)};
  }

  Rights rights() const {
    const std::vector<std::string> verbs{"get", "list", "watch", "create", "patch"};
    Rights all = sidecar_rights();
    all.ns = ns_;
    all.rules.push_back({{""}, {"secrets"}, verbs, {"soak-webhook"}});
    all.cluster_rules.push_back({{"admissionregistration.k8s.io"},
                                 {"validatingwebhookconfigurations"},
                                 verbs,
                                 {"soak-webhook." + ns_}});
    return all;
  }

  void start(std::optional<Sidecar>& sidecar) {
    // Both register the first one's address, as replicas share a Service.
    const bool first = &sidecar == sidecars_.data();
    sidecar.emplace(
        settings_.program, account_.kubeconfig(),
        Arguments{"--request-timeout", format_duration(kRequestTimeout), "--guard", "--name=soak",
                  "--webhook-url=https://" + guard_address_,
                  "--webhook-bind-address=" + (first ? guard_address_ : "127.0.0.1:0")});
    if (!wait_until([&] { return sidecar->ready(); }, 3min)) {
      throw Error(ErrorCode::Timeout, "a sidecar did not become ready:\n" + sidecar->log());
    }
  }

  Json manifest(int index, const WorkloadOptions& options) const {
    constexpr std::array kMakers{deployment, deployment, stateful_set, daemon_set};
    return kMakers.at(index % kMakers.size())(fmt::format("w{}", index), options)
        .set({"metadata", "namespace"}, ns_)
        .set({"metadata", "labels", "rootward.io/guard"}, index % 3 == 0 ? "deny" : "warn")
        .set({"metadata", "labels", "rootward.io/guard-group"}, fmt::format("g{}", index / 2));
  }

  void roll(int index, const std::string& image, int replicas) {
    cluster_.client().apply(manifest(index, {.image = fmt::format("{}:{}", image, ++tags_),
                                             .replicas = replicas,
                                             .spec = {{"revisionHistoryLimit", 2}}}));
  }

  void change_something(std::mt19937& random) {
    const int index = below(settings_.workloads, random);
    const int choice = below(20, random);
    const int replicas = 1 + below(3, random);
    const Object workload(manifest(index, {}));
    if (choice < 2) {
      cluster_.client().remove(workload.kind(), workload.key());
    } else if (choice < 5 && workload["spec"].contains("replicas")) {
      cluster_.client().patch(workload.kind(), workload.key(),
                              {{"spec", {{"replicas", replicas - 1}}}});
    } else {
      constexpr std::array kOddImages{images::kCrashing, images::kUnpullable, images::kSlow,
                                      images::kSlow};
      roll(index, choice < 16 ? images::kHealthy : kOddImages.at(choice - 16), replicas);
    }
  }

  void keep_changing(const std::stop_token& stop) {
    std::mt19937 random(settings_.seed + 1);
    while (detail::sleep_for(1s + 1ms * below(1000, random), stop)) {
      try {
        change_something(random);
        ++changes_;
      } catch (const std::exception&) {
        continue;  // a fault is under way, the workload was deleted, or the guard objects
      }
    }
  }

  void keep_changing_apps(const std::stop_token& stop) {
    std::mt19937 random(settings_.seed + 2);
    while (detail::sleep_for(500ms + 1ms * below(500, random), stop)) {
      try {
        operators_.at(below(2, random)).change_something(random);
      } catch (const Error&) {
        continue;  // a fault is under way, or there is no such object
      }
    }
  }

  // The first sidecar and the first operator are never paused or replaced, so they must answer
  // through every fault.
  void keep_scraping(const std::stop_token& stop) {
    while (detail::sleep_for(2s, stop)) {
      ++scrapes_;
      if (const std::string text = sidecars_[0]->scrape();
          sidecars_[0]->ready() && !find_samples(text, "rootward_rollout_status").empty()) {
        add_readings(sidecar_use_, text);
      } else {
        complain({fmt::format("scrape {} found no verdicts, or no readiness", scrapes_)});
      }
      if (const std::string text = operators_[0].scrape();
          operators_[0].ready() && sample_value(text, "process_threads")) {
        add_readings(operator_use_, text);
      } else {
        complain({fmt::format("scrape {} found the operator gone, or not ready", scrapes_)});
      }
    }
  }

  struct Fault {
    const char* title;
    std::function<void()> begin;
    std::function<void()> end;
  };

  std::vector<Fault> repertoire() {
    const auto kill = [this] { cluster_.kill_api_server(); };
    const auto restart = [this] { cluster_.start_api_server(); };
    const auto signal = [this](int number) { sidecars_[1]->process().signal(number); };
    return {{"API server killed", kill, restart},
            {"API server killed, etcd compacted", kill,
             [=, this] {
               cluster_.compact_etcd();
               restart();
             }},
            {"API server frozen", [this] { cluster_.freeze_api_server(); },
             [this] { cluster_.thaw_api_server(); }},
            {"etcd frozen", [this] { cluster_.freeze_etcd(); }, [this] { cluster_.thaw_etcd(); }},
            {"rights revoked", [this] { cluster_.revoke_all(account_); },
             [this] { cluster_.grant(account_, rights()); }},
            {"second sidecar paused", [=] { signal(SIGSTOP); }, [=] { signal(SIGCONT); }},
            {"second sidecar killed", [this] { sidecars_[1].reset(); },
             [this] { start(sidecars_[1]); }},
            {"second operator killed", [this] { operators_[1].kill(); },
             [this] { operators_[1].start(); }}};
  }

  // Deals from a shuffled deck, so that even a short run meets many kinds.
  void break_something(std::mt19937& random) {
    if (deck_.empty()) {
      deck_ = repertoire();
      std::shuffle(deck_.begin(), deck_.end(), random);
    }
    const Duration length = 2s + 1s * below(28, random);
    std::cout << format_time(std::chrono::system_clock::now()) << ' ' << deck_.back().title
              << " for " << format_duration(length) << '\n'
              << std::flush;
    deck_.back().begin();
    std::this_thread::sleep_for(length);
    deck_.back().end();
    deck_.pop_back();
    ++faults_;
  }

  void audit_gauges() {
    Complaints found;
    std::size_t workloads = 0;
    // Rollouts are still ending, so the two can agree only once the cluster is still.
    wait_until(
        [&] {
          std::this_thread::sleep_for(2s);
          const Json status = Json::parse(testing::run({settings_.program, "status", "-ojson",
                                                        "--kubeconfig", account_.kubeconfig()})
                                              .out);
          workloads = status["items"].size();
          found = differences(sidecars_[0]->scrape(), status);
          if (found.empty()) found = differences(sidecars_[1]->scrape(), status);
          return found.empty();
        },
        3min);
    std::cout << "gauges: " << found.size() << " differences in " << workloads << " workloads\n";
    complain(found);
  }

  void audit_events() {
    std::vector<Object> events;
    std::map<std::string, int> counts;
    cluster_.client().list(kinds::kEvent,
                           [&](const Object& event) {
                             if (!event.annotation("rootward.io/workload")) return;
                             events.push_back(event);
                             ++counts[event["reason"].as_string()];
                           },
                           {.ns = ns_});
    const Complaints found = doubled_events(events, tags_);
    std::cout << "Events: " << found.size() << " doubled in " << events.size();
    for (const auto& [reason, count] : counts) std::cout << ", " << count << ' ' << reason;
    std::cout << '\n';
    complain(found);
  }

  void audit_guard() {
    const Sidecar& first = *sidecars_[0];
    if (!wait_until([&] { return first.value("rootward_webhook_reachable") == 1; }, 2min)) {
      complaints_.emplace_back("the API server cannot call the guard");
    }
    std::map<std::string, double> decisions;
    for (Sample& sample : find_samples(first.scrape(), "rootward_admission_decisions_total")) {
      decisions[sample.labels["decision"]] += sample.value;
    }
    std::cout << "guard: " << decisions["allow"] << " allowed, " << decisions["warn"] << " warned, "
              << decisions["deny"] << " denied\n";
    if (decisions["allow"] == 0) complaints_.emplace_back("the guard was never asked");
    if (first.value("controller_runtime_webhook_panics_total") != 0) {
      complaints_.emplace_back("the guard threw");
    }
  }

  void audit_use(std::string_view whose, const Readings& readings, const std::string& log) {
    std::cout << whose << ":\n";
    for (std::size_t i = 0; i < kMeasures.size(); ++i) {
      const Trend trend = trend_of(readings.at(i));
      std::cout << "  " << kMeasures.at(i).title << ": " << trend.early << " early, " << trend.late
                << " late, " << std::ranges::max(readings.at(i)) << " at most\n";
      if (trend.late > trend.early + kMeasures.at(i).allowed_growth)
        complain({fmt::format("the {}'s {} grew", whose, kMeasures.at(i).title)});
    }
    std::cout << "  log: " << std::ranges::count(log, '\n') << " lines\n";
    if (!complaints_.empty()) std::cerr << log;
  }

  const Settings settings_;
  Cluster cluster_;
  const std::string ns_ = cluster_.create_namespace("soak");
  const Account account_ = cluster_.certificate_user("soak", rights());
  const std::string guard_address_ = fmt::format("127.0.0.1:{}", free_port());
  std::array<std::optional<Sidecar>, 2> sidecars_;
  std::array<OperatedApps, 2> operators_{{{cluster_, operator_command(), settings_.apps},
                                          {cluster_, operator_command(), settings_.apps}}};
  std::vector<Fault> deck_;
  int faults_ = 0;

  // The changer's, until it ends.
  int tags_ = 0;
  int changes_ = 0;
  // The scraper's, until it ends.
  int scrapes_ = 0;
  Readings sidecar_use_;
  Readings operator_use_;
  Complaints complaints_;
};

int soak(const Arguments& arguments) {
  Settings settings;
  Flags flags;
  flags.add("duration", settings.duration, "How long to go on; at least 1m");
  flags.add("seed", settings.seed, "Chooses the changes and the faults");
  flags.add("workloads", settings.workloads, "How many to roll");
  flags.add("rootward", settings.program, "The program to try", {.value_name = "FILE"});
  flags.add("apps", settings.apps, "How many each operator keeps");
  flags.add("operator", settings.sample, "The sample operator to try", {.value_name = "FILE"});
  const auto rest = flags.parse(arguments);
  if (!rest) {
    std::cout << "Usage: scripts/soak [flags]\n\nChanges workloads and Apps through random faults, "
                 "and then "
                 "checks two sidecars and two operators.\n\n"
              << flags.help();
    return 0;
  }
  if (!rest->empty() || settings.duration < 1min || settings.workloads < 4 || settings.apps < 4) {
    throw Error(ErrorCode::BadInput,
                "give only flags, at least 1m and at least 4 workloads and Apps");
  }
  const Complaints complaints = Soak(settings).run();
  for (const std::string& complaint : complaints) std::cout << "FAILED: " << complaint << '\n';
  if (complaints.empty()) std::cout << "passed\n";
  return complaints.empty() ? 0 : 1;
}

}  // namespace
}  // namespace rootward::testing

int main(int argc, char** argv) {
  try {
    rootward::testing::scrub_environment();
    return rootward::testing::soak({argv + 1, argv + argc});
  } catch (const std::exception& failure) {
    std::cerr << "soak: " << failure.what() << '\n';
    return 2;
  }
}
