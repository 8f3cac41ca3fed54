#include "follow.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <set>
#include <utility>

#include "owner_lag.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/rollout/snapshot.hpp"
#include "rootward/rollout/tracker.hpp"
#include "terminal.hpp"

namespace rootward::cli {
namespace {

using namespace std::chrono_literals;
using rollout::Phase;
using Clock = std::chrono::steady_clock;

constexpr auto kTick = 100ms;
// One watch can be ahead of another, and for that long a fix can look like the failure it replaces.
constexpr auto kLongestSkew = 300ms;
// An owner that lags may be about to mend a failure. But some catch up only on success.
constexpr auto kPatienceWithOwner = 15s;
constexpr auto kOwnerPoll = 500ms;

bool is_stuck(const Survey& survey) {
  const ExitCode code = exit_code(survey.verdicts, true);
  return code == kFailed || code == kTimedOut;
}

// Whether nothing is left that would change without a person.
bool is_settled(const Survey& survey) {
  const auto moving = [](const rollout::Verdict& verdict) {
    return verdict.phase() == Phase::Progressing || verdict.phase() == Phase::Terminating;
  };
  return survey.childless.empty() &&
         std::none_of(survey.verdicts.begin(), survey.verdicts.end(), moving);
}

// What the tracker's threads have for ours. It takes over the log, which would tear the live view.
class Inbox {
 public:
  Inbox() {
    log::set_sink([this](const log::Record& record) {
      const std::lock_guard lock(mutex_);
      if (record.level >= log::Level::Warning) warnings_.push_back(record.message);
    });
  }
  ~Inbox() { log::set_sink({}); }

  void note_change() {
    const std::lock_guard lock(mutex_);
    changed_ = true;
    news_.notify_one();
  }

  bool await_change(Duration limit) {
    std::unique_lock lock(mutex_);
    news_.wait_for(lock, limit, [this] { return changed_; });
    return std::exchange(changed_, false);
  }

  Lines take_warnings() {
    const std::lock_guard lock(mutex_);
    return std::exchange(warnings_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable news_;
  bool changed_ = false;
  Lines warnings_;
};

class Follower {
 public:
  Follower(const Client& client, const Query& query, int descriptor, const Patience& patience)
      : client_(client),
        query_(query),
        patience_(patience),
        owners_(owner_kinds(client, query)),
        display_(descriptor) {}

  Followed run() {
    // A plain look first: it ends a finished rollout at once, and says exactly what we may not
    // read.
    look_at_owners();
    survey_ = survey_cluster(client_, query_);
    if (lagging_.empty() && (is_stuck(survey_) || is_settled(survey_))) return {survey_};
    survey_.warnings.clear();  // the tracker has its own
    try {
      refuse_revisions();
      if (track()) return {survey_};
    } catch (const Error& error) {
      if (error.code() != ErrorCode::Stopped) throw;
    }
    return {survey_, true, notes()};
  }

 private:
  bool track() {
    Inbox inbox;
    const rollout::Tracker tracker(client_, {.namespaces = query_.namespaces,
                                             .label_selector = query_.selector.text(),
                                             .stop_at_kind = query_.stop_at_kind,
                                             .limits = query_.judging.limits,
                                             .kinds = kinds_needed(query_),
                                             .settle = 1ms,  // someone is waiting
                                             .find_owners = !owners_.empty()});
    const auto subscription =
        tracker.subscribe([&](const rollout::Change&) { inbox.note_change(); });
    Clock::time_point survey_due;
    while (!client_.stop_token().stop_requested()) {
      if (inbox.await_change(tracker.ready() ? kTick : kTick / 10)) survey_due = {};
      const Clock::time_point now = Clock::now();
      const Lines warnings = inbox.take_warnings();
      const bool ready = tracker.ready();
      const bool sees_all = check_contact(tracker, now);
      for (const std::string& text : warnings) warn_once(text);
      if (ready && sees_all) {
        if (now >= survey_due) {
          take_survey(tracker);
          survey_due = now + 1s;  // an absent workload's clock runs with no change to wake us
        }
        if (is_over(now)) return true;
      }
      const Clock::time_point drawing = Clock::now();
      const auto elapsed = std::chrono::floor<Duration>(now - started_);
      display_.show(board_, board_.update(survey_.verdicts, notes(), elapsed));
      // However large and busy the fleet, this takes only a share of a core.
      std::this_thread::sleep_for(std::min<Clock::duration>((Clock::now() - drawing) * 4, 500ms));
    }
    return false;
  }

  void take_survey(const rollout::Tracker& tracker) {
    std::map<std::pair<Kind, Key>, Time> absent;
    const Time now = std::chrono::system_clock::now();
    survey_ =
        survey_rollouts(tracker.rollouts(), query_, owners_, [&](const Kind& kind, const Key& key) {
          const Time since = absent_since_.try_emplace({kind, key}, now).first->second;
          absent.try_emplace({kind, key}, since);
          return rollout::Snapshot().assess(
              kind, key, now, {.limits = query_.judging.limits, .observed_start = since});
        });
    absent_since_ = std::move(absent);
  }

  bool is_over(Clock::time_point now) {
    const bool stuck = is_stuck(survey_);
    if (!stuck) stuck_since_.reset();
    if (stuck && !stuck_since_) stuck_since_ = now;
    const bool ending = stuck ? now - *stuck_since_ >= kLongestSkew : is_settled(survey_);
    if (owners_.empty()) return ending;
    if ((!ending && lagging_.empty()) || now < owners_due_) return false;
    owners_due_ = now + kOwnerPoll;
    try {
      const bool lagged = !lagging_.empty();
      look_at_owners();
      if (!lagging_.empty()) return stuck && now - *stuck_since_ >= kPatienceWithOwner;
      if (lagged) stuck_since_.reset();
      if (stuck || !ending) return ending && !lagged;
      // What an owner wrote before it caught up may not have reached our watches yet.
      Survey fresh = survey_cluster(client_, query_);
      if (!is_settled(fresh)) return false;
      survey_ = std::move(fresh);
      return true;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::Stopped) throw;
      warn_once(error.what());
      return false;
    }
  }

  void look_at_owners() {
    OwnerLag lag = owner_lag(client_, query_, owners_);
    for (const std::string& warning : lag.warnings) warn_once(warning);
    lagging_ = std::move(lag.awaited);
  }

  // The tracker has no verdict on these, so we would wait for them to appear.
  void refuse_revisions() const {
    for (const Target& target : query_.targets) {
      if (!target.workload || target.workload->name() != "ReplicaSet" || target.name.empty())
        continue;
      const auto check = [&](const Object& set) {
        const std::optional<OwnerReference> owner = set.controller();
        if (set.name() != target.name || !owner || !owner->kind.same_as({"apps/v1", "Deployment"}))
          return;
        throw Error(ErrorCode::BadInput,
                    concat(target.text(), " is a revision of a Deployment: watch deployment/",
                           owner->name));
      };
      for (const std::string& ns : scopes(query_)) {
        client_.list(*target.workload, check, {.ns = ns, .metadata_only = true});
      }
    }
  }

  // Watches retry for ever, so it is we who give up, with the error of a list like theirs. Returns
  // whether each kind of workload has been listed.
  bool check_contact(const rollout::Tracker& tracker, Clock::time_point now) {
    std::vector<Kind> kinds = kinds_needed(query_);
    if (kinds.empty()) {
      kinds = rollout::workload_kinds();
      std::erase(kinds, Kind("apps/v1", "ReplicaSet"));  // verdicts can do without
    }
    std::optional<Kind> lost;
    bool denied = false;
    out_of_touch_ = false;
    for (const WatchStatus& status : tracker.watches()) {
      for (const Kind& kind : kinds) {
        if (status.current || !spells(status.resource, kind)) continue;
        if (!denied) lost = kind;
        denied = denied || (status.refused && !status.synced);
        out_of_touch_ = out_of_touch_ || (status.synced && !status.refused);
      }
    }
    if (!lost) note_contact(now);
    out_of_touch_ = out_of_touch_ && now - heard_ >= 2s;
    const Duration pause = patience_.refusal / 3;
    if (now < probe_due_ || (!denied && now - heard_ < patience_.refusal - pause)) return !denied;
    try {
      for (const std::string& ns : scopes(query_)) {
        client_.list(*lost, [](const Object&) {},
                     {.ns = ns, .label_selector = "rootward.io/matches=nothing"});
      }
      note_contact(now);
    } catch (const Error& error) {
      // A server that has just started gives false refusals, however long it was away.
      const bool refused = is_refusal(error) || error.code() == ErrorCode::Unauthorized;
      const bool refused_before = std::exchange(probe_refused_, refused);
      if ((refused && (denied || refused_before)) || now - heard_ >= patience_.outage) throw;
    }
    probe_due_ = Clock::now() + pause;
    return !denied;
  }

  void note_contact(Clock::time_point now) {
    heard_ = now;
    probe_refused_ = false;
  }

  Lines notes() const {
    Lines notes;
    if (out_of_touch_) notes.push_back("waiting for contact with " + client_.server());
    for (const std::string& owner : survey_.childless)
      notes.push_back("waiting for a workload under " + owner);
    for (const std::string& what : lagging_) notes.push_back("waiting for " + what);
    return notes;
  }

  void warn_once(const std::string& text) {
    if (!warned_.insert(text).second) return;
    display_.clear();
    warn({text});
  }

  const Clock::time_point started_ = Clock::now();
  const Client& client_;
  const Query& query_;
  const Patience patience_;
  const OwnerKinds owners_;
  Display display_;
  Board board_;
  std::set<std::string> warned_;

  Survey survey_;
  std::map<std::pair<Kind, Key>, Time> absent_since_;
  std::optional<Clock::time_point> stuck_since_;

  Lines lagging_;
  Clock::time_point owners_due_;

  bool out_of_touch_ = false;
  Clock::time_point heard_ = started_;
  Clock::time_point probe_due_;
  bool probe_refused_ = false;
};

}  // namespace

Followed follow(const Client& client, const Query& query, int descriptor,
                const Patience& patience) {
  return Follower(client, query, descriptor, patience).run();
}

}  // namespace rootward::cli
