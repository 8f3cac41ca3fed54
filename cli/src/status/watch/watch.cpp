#include "status/watch/watch.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <set>
#include <utility>

#include "rootward/base/bad_input.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/rollout/snapshot.hpp"
#include "rootward/rollout/tracker.hpp"
#include "status/autoscalers.hpp"
#include "status/output/terminal.hpp"
#include "status/owner_generation.hpp"
#include "status/unjudged.hpp"
#include "status/watch/cluster_contact.hpp"
#include "status/watch/earlier_failures.hpp"
#include "status/watch/pinned_revisions.hpp"

namespace rootward::cli {
namespace {

using namespace std::chrono_literals;
using rollout::Phase;
using Clock = std::chrono::steady_clock;

constexpr auto kTick = 100ms;
// One watch can be ahead of another, and for that long a fix can look like the failure it replaces.
constexpr auto kLongestSkew = 300ms;
// An owner that lags may be about to fix a failure. But some catch up only on success.
constexpr auto kPatienceWithOwner = 15s;
constexpr auto kOwnerPoll = 500ms;
constexpr auto kAutoscalerPoll = 2s;

// Whether nothing is left that would change without a person.
bool is_settled(const Survey& survey) {
  const auto moving = [](const rollout::Verdict& verdict) {
    return verdict.phase() == Phase::Progressing || verdict.phase() == Phase::Terminating ||
           is_stuck(verdict);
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

  void add_change(const rollout::Change& change) {
    const std::lock_guard lock(mutex_);
    if (change.type() == rollout::Change::Type::Finished &&
        change.outcome() == rollout::Outcome::Complete) {
      completed_.push_back(change.rollout());
    }
    changed_ = true;
    news_.notify_one();
  }

  bool await_change(Duration limit) {
    std::unique_lock lock(mutex_);
    news_.wait_for(lock, limit, [this] { return changed_; });
    return std::exchange(changed_, false);
  }

  // One may be replaced before we next look.
  std::vector<rollout::Rollout> take_completed() {
    const std::lock_guard lock(mutex_);
    return std::exchange(completed_, {});
  }

  Lines take_warnings() {
    const std::lock_guard lock(mutex_);
    return std::exchange(warnings_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable news_;
  bool changed_ = false;
  std::vector<rollout::Rollout> completed_;
  Lines warnings_;
};

class Watcher {
 public:
  Watcher(const Client& client, const Query& query, int descriptor, const Patience& patience)
      : client_(client),
        query_(query),
        patience_(patience),
        owners_(owner_kinds(client, query)),
        display_(descriptor),
        contact_(client, query, patience) {}

  Answer run() {
    // A plain look first: it ends a finished rollout at once, and says exactly what we may not
    // read.
    look_at_owners();
    survey_ = survey_cluster(client_, query_);
    check_namespaces(client_, query_, survey_);
    const Lines left_out = warnings_of_jobs(client_, query_);
    floors_ = autoscaler_floors(client_, query_);
    earlier_failures_ = EarlierFailures(survey_.verdicts, patience_.old_failure);
    bool cut_short = false;
    if (!lagging_.empty() || !(has_failed() || is_done())) try {
        survey_.warnings.clear();  // the tracker has its own
        if (!query_.follow_latest) revisions_.pin(survey_);
        check_no_target_is_a_revision();
        cut_short = !track();
      } catch (const Error& error) {
        if (error.code() != ErrorCode::Stopped) throw;
        cut_short = true;
      }
    survey_.warnings.insert(survey_.warnings.end(), left_out.begin(), left_out.end());
    return {survey_, cut_short, cut_short ? notes() : awaited_pods(floors_, survey_.verdicts)};
  }

 private:
  // Or timed out.
  bool has_failed() const {
    return std::any_of(survey_.verdicts.begin(), survey_.verdicts.end(),
                       [this](const auto& verdict) {
                         return is_stuck(verdict) && !earlier_failures_.excuses(verdict);
                       });
  }

  bool is_done() const {
    return is_settled(survey_) && (Clock::now() - started_ >= patience_.autoscaler ||
                                   awaited_pods(floors_, survey_.verdicts).empty());
  }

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
        tracker.subscribe([&](const rollout::Change& change) { inbox.add_change(change); });
    Clock::time_point survey_due;
    while (!client_.stop_token().stop_requested()) {
      if (inbox.await_change(tracker.ready() ? kTick : kTick / 10)) survey_due = {};
      const Clock::time_point now = Clock::now();
      const Lines warnings = inbox.take_warnings();
      const bool ready = tracker.ready();
      const bool sees_all = contact_.check(tracker, now);
      for (const std::string& text : warnings) warn_once(text);
      if (ready && sees_all) {
        if (now >= survey_due) {
          take_survey(tracker, inbox.take_completed());
          survey_due = now + 500ms;  // some clocks of ours run with no change to wake us
        }
        if (is_over(now)) return true;
      }
      const Clock::time_point drawing = Clock::now();
      const auto elapsed = std::chrono::floor<Duration>(now - started_);
      display_.show(view_, view_.update(survey_.verdicts, notes(), elapsed));
      // However large and busy the fleet, this takes only a share of a core.
      std::this_thread::sleep_for(std::min<Clock::duration>((Clock::now() - drawing) * 4, 500ms));
    }
    return false;
  }

  void take_survey(const rollout::Tracker& tracker,
                   const std::vector<rollout::Rollout>& completed) {
    std::map<std::pair<Kind, Key>, Time> absent;
    const Time now = std::chrono::system_clock::now();
    const Survey before = std::move(survey_);
    rollouts_ = tracker.rollouts();
    survey_ = survey_rollouts(rollouts_, query_, owners_, [&](const Kind& kind, const Key& key) {
      const Time since = absent_since_.try_emplace({kind, key}, now).first->second;
      absent.try_emplace({kind, key}, since);
      return rollout::Snapshot().assess(kind, key, now,
                                        {.limits = query_.judging.limits, .observed_start = since});
    });
    absent_since_ = std::move(absent);
    if (!query_.follow_latest) {
      revisions_.apply(completed, rollouts_, survey_);
      owner_pins_.apply(survey_);
    }
    warn_of_vanished(before);
    earlier_failures_.update(survey_.verdicts);
    if (Clock::now() >= floors_due_ && !awaited_pods(floors_, survey_.verdicts).empty()) {
      floors_ = autoscaler_floors(client_, query_);
      floors_due_ = Clock::now() + kAutoscalerPoll;
    }
  }

  // An operator may rightly replace a workload, so that is no failure.
  void warn_of_vanished(const Survey& before) {
    for (const rollout::Verdict& verdict : before.verdicts) {
      const Identity id = identity(verdict);
      if (verdict.phase() != Phase::Complete && before.through_owners.contains(id) &&
          !survey_.through_owners.contains(id)) {
        warn_once(title(verdict) + " was deleted, or left its owner, before it had completed");
      }
    }
  }

  bool is_over(Clock::time_point now) {
    if (owner_pins_.has_ended()) {
      owner_pins_.apply(survey_);
      return true;
    }
    const bool stuck = has_failed();
    if (!stuck) stuck_since_.reset();
    if (stuck && !stuck_since_) stuck_since_ = now;
    const bool ending = stuck ? now - *stuck_since_ >= kLongestSkew : is_done();
    if (owners_.empty()) return ending;
    // Once it is ending, someone is waiting.
    const bool just_ending = !std::exchange(was_ending_, ending) && ending;
    if (now < owners_due_ && !just_ending) return false;
    owners_due_ = now + kOwnerPoll;
    try {
      const bool lagged = !lagging_.empty();
      look_at_owners();
      if (owner_pins_.has_ended()) return false;  // the next round says so
      if (!lagging_.empty()) return stuck && now - *stuck_since_ >= kPatienceWithOwner;
      if (lagged) stuck_since_.reset();
      if (stuck || !ending) return ending && !lagged;
      // What an owner wrote before it caught up may not have reached our watches yet.
      Survey fresh = survey_cluster(client_, query_);
      if (!is_settled(fresh)) return false;
      if (!query_.follow_latest) revisions_.keep_endings(fresh);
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
    // One that we may not read would seem to be gone.
    if (!query_.follow_latest && lag.warnings.empty()) owner_pins_.update(lag.owners, rollouts_);
    lagging_ = std::move(lag.awaited);
  }

  // The tracker has no verdict on these, so we would wait for them to appear.
  void check_no_target_is_a_revision() const {
    for (const Target& target : query_.targets) {
      if (!target.workload || target.workload->name() != "ReplicaSet" || target.name.empty())
        continue;
      const auto check = [&](const Object& set) {
        const std::optional<OwnerReference> owner = set.controller();
        if (set.name() != target.name || !owner || !owner->kind.same_as({"apps/v1", "Deployment"}))
          return;
        throw bad_input("{} is a revision of a Deployment: watch deployment/{}", target.text(),
                        owner->name);
      };
      for (const std::string& ns : scopes(query_)) {
        client_.list(*target.workload, check, {.ns = ns, .metadata_only = true});
      }
    }
  }

  Lines notes() const {
    Lines notes;
    if (contact_.is_lost()) notes.push_back("waiting for contact with " + client_.server());
    for (const std::string& owner : survey_.childless)
      notes.push_back("waiting for a workload under " + owner);
    for (const std::string& what : lagging_) notes.push_back("waiting for " + what);
    for (const Lines& more : {awaited_pods(floors_, survey_.verdicts), earlier_failures_.notes()}) {
      notes.insert(notes.end(), more.begin(), more.end());
    }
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
  ProgressView view_;
  std::set<std::string> warned_;

  ClusterContact contact_;

  std::vector<rollout::Rollout> rollouts_;
  Survey survey_;
  std::map<std::pair<Kind, Key>, Time> absent_since_;
  std::optional<Clock::time_point> stuck_since_;
  RevisionPins revisions_;
  EarlierFailures earlier_failures_;

  OwnerPins owner_pins_;
  Lines lagging_;
  Clock::time_point owners_due_;
  bool was_ending_ = false;

  Floors floors_;
  Clock::time_point floors_due_;
};

}  // namespace

Answer watch_until_answered(const Client& client, const Query& query, int descriptor,
                            const Patience& patience) {
  return Watcher(client, query, descriptor, patience).run();
}

}  // namespace rootward::cli
