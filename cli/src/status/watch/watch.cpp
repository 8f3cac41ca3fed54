#include "status/watch/watch.hpp"

#include <algorithm>
#include <set>
#include <thread>
#include <utility>

#include "rootward/base/bad_input.hpp"
#include "status/autoscalers.hpp"
#include "status/choose.hpp"
#include "status/output/terminal.hpp"
#include "status/owner_generation.hpp"
#include "status/reading_plan.hpp"
#include "status/resolve.hpp"
#include "status/watch/dependency_wait.hpp"
#include "status/watch/earlier_failures.hpp"
#include "status/watch/followed_objects.hpp"
#include "status/watch/pinned_revisions.hpp"

namespace rootward::cli {
namespace {

using namespace std::chrono_literals;
using rollout::Phase;
using Clock = std::chrono::steady_clock;

constexpr auto kTick = 100ms;
constexpr auto kTimeToList = 1s;
constexpr auto kSurveyPeriod = 500ms;  // while a clock of ours runs
// One watch can be ahead of another, and for that long a fix can look like the failure it replaces.
constexpr auto kLongestSkew = 300ms;
// An owner that lags may be about to fix a failure. But some catch up only on success.
constexpr auto kPatienceWithOwner = 15s;
constexpr auto kOwnerPoll = 500ms;
constexpr auto kAutoscalerPoll = 2s;
// An owner whose kind has no status may yet get workloads.
constexpr auto kTimeToFirstWorkload = 5s;
// A status that says nothing so far may be a controller's first draft.
constexpr auto kPatienceWithUnknown = 5s;

// Whether nothing is left that would change without a person.
bool is_settled(const Survey& survey) {
  const auto moving = [](const rollout::Verdict& verdict) {
    return verdict.phase() == Phase::Progressing || verdict.phase() == Phase::Terminating ||
           is_stuck(verdict);
  };
  return std::ranges::none_of(survey.verdicts, moving);
}

class Watcher {
 public:
  Watcher(const Client& client, const Query& query, int descriptor, const Patience& patience,
          const std::function<void(const Verdicts&)>& on_look)
      : client_(client),
        query_(query),
        patience_(patience),
        on_look_(on_look),
        display_(descriptor),
        dependencies_(patience.dependencies) {}

  Answer run() {
    // A plain look first: it ends a finished rollout at once, and says exactly what we may not
    // read.
    look_at_owners();
    const Look first_look = look_at_cluster(client_, query_);
    survey_ = survey_of(first_look, query_);
    check_namespaces(client_, query_, survey_);
    floors_ = autoscaler_floors(client_, query_);
    earlier_failures_ = EarlierFailures(survey_.verdicts, patience_.old_failure);
    after_survey();
    bool cut_short = false;
    was_lagging_ = is_lagging();
    if (was_lagging_ || !(has_failed() || is_done())) try {
        if (!query_.follow_latest) revisions_.pin(survey_);
        check_no_target_is_a_revision();
        cut_short = !track(first_look);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::Stopped) throw;
        cut_short = true;
      }
    std::erase_if(survey_.warnings,
                  [this](const std::string& text) { return warned_.contains(text); });
    return {survey_, cut_short, cut_short ? notes() : awaited_pods(floors_, survey_.verdicts)};
  }

 private:
  // Or timed out. An owner that follows a workload leaves that to the workload.
  bool has_failed() const {
    return std::ranges::any_of(survey_.verdicts, [this](const rollout::Verdict& verdict) {
      return is_stuck(verdict) && verdict.because().empty() &&
             !earlier_failures_.excuses(verdict) && !dependencies_.excuses(verdict);
    });
  }

  bool is_done() const {
    return is_settled(survey_) && !awaits_first_workload() &&
           Clock::now() >= unknown_until_.value_or(Clock::time_point()) &&
           (Clock::now() - started_ >= patience_.autoscaler ||
            awaited_pods(floors_, survey_.verdicts).empty());
  }

  bool awaits_first_workload() const {
    return survey_.newest_bare_owner && Clock::now() - started_ < kPatienceWithOwner &&
           std::chrono::system_clock::now() < *survey_.newest_bare_owner + kTimeToFirstWorkload;
  }

  bool is_lagging() const {
    return !lagging_.empty() ||
           std::ranges::any_of(survey_.verdicts, [](const rollout::Verdict& verdict) {
             return verdict.reason() == rollout::Reason::NotObserved && !verdict.silent() &&
                    verdict.because().empty() && rollout::is_custom_resource(verdict.kind());
           });
  }

  bool track(const Look& first_look) {
    FollowedObjects followed(client_, query_, first_look, patience_);
    for (bool ready = false; !client_.stop_token().stop_requested();) {
      if (followed.await_change(ready ? kTick : kTick / 10)) survey_due_ = {};
      const Clock::time_point now = Clock::now();
      const Lines warnings = followed.take_warnings();
      ready = followed.check(now);
      contact_lost_ = followed.is_lost();
      for (const std::string& text : warnings) warn_once(text);
      const bool surveys = ready && now >= survey_due_;
      if (surveys) {
        take_survey(followed.state(now));
        survey_due_ = followed.polls() || has_running_clock() ? now + kSurveyPeriod
                                                              : Clock::time_point::max();
      }
      if (ready && is_over(now, followed)) return true;
      // The first look knows no graces, so it may call failed what the tracker is about to bear.
      if (ready || now - started_ >= kTimeToList)
        show_progress(std::chrono::floor<Duration>(now - started_), surveys);
      // However large and busy the release, this takes only a share of a core.
      std::this_thread::sleep_for(std::min<Clock::duration>((Clock::now() - now) * 4, 500ms));
    }
    return false;
  }

  // The tracker announces what its own clocks change. These change a survey with nothing to wake
  // us.
  bool has_running_clock() const {
    return !absent_since_.empty() || revisions_.awaits_number() ||
           !earlier_failures_.notes().empty() || !dependencies_.notes().empty() ||
           !awaited_pods(floors_, survey_.verdicts).empty();
  }

  void show_progress(Duration elapsed, bool has_new_verdicts) {
    const Lines awaited = notes();
    const bool unchanged = !has_new_verdicts && view_.advance(awaited, elapsed);
    display_.show(view_, unchanged ? Lines() : view_.update(survey_.verdicts, awaited, elapsed));
  }

  // The last check before a success. If it fails, the next survey has the verdicts.
  bool is_all_still_there(FollowedObjects& followed) {
    try {
      if (!followed.find_deletions()) return true;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::Stopped) throw;
      warn_once(std::string("cannot check that nothing has been deleted: ") + error.what());
      return true;
    }
    survey_due_ = {};
    return false;
  }

  void take_survey(FollowedObjects::State state) {
    std::map<Identity, Time> absent;
    const Time now = std::chrono::system_clock::now();
    const Survey before = std::move(survey_);
    rollouts_ = std::move(state.rollouts);
    survey_ = choose(state.objects, query_, [&](const Target& target, const Key& key) {
      const Identity id = identity(*target.kind, key);
      const Time since = absent_since_.try_emplace(id, now).first->second;
      absent.try_emplace(id, since);
      return judge_absent(*target.kind, key, query_, since);
    });
    absent_since_ = std::move(absent);
    if (!query_.follow_latest) {
      revisions_.apply(state.completed, rollouts_, survey_);
      owner_pins_.apply(survey_);
    }
    ended_runs_.clear();
    for (Judged& object : state.objects) {
      if (object.verdict.ended()) ended_runs_.push_back(std::move(object));
    }
    warn_of_vanished(before);
    earlier_failures_.update(survey_.verdicts);
    after_survey();
    if (Clock::now() >= floors_due_ && !awaited_pods(floors_, survey_.verdicts).empty()) {
      floors_ = autoscaler_floors(client_, query_);
      floors_due_ = Clock::now() + kAutoscalerPoll;
    }
  }

  void after_survey() {
    dependencies_.update(survey_.verdicts, Clock::now());
    if (std::ranges::count(survey_.verdicts, Phase::Unknown, &rollout::Verdict::phase) == 0) {
      unknown_until_.reset();
    } else if (!unknown_until_) {
      unknown_until_ = Clock::now() + kPatienceWithUnknown;
    }
    if (on_look_) on_look_(survey_.verdicts);
  }

  // What an owner wrote before it caught up may not have reached our watches yet.
  bool confirm_by_listing() {
    Look look = look_at_cluster(client_, query_);
    std::set<Identity> present;
    for (const Judged& object : look.objects) present.insert(identity(object.verdict));
    for (const Judged& run : ended_runs_) {
      if (!present.contains(identity(run.verdict))) look.objects.push_back(run);
    }
    Survey fresh = survey_of(look, query_);
    if (!is_settled(fresh)) return false;
    if (!query_.follow_latest) revisions_.keep_endings(fresh);
    survey_ = std::move(fresh);
    return true;
  }

  // An operator may rightly replace a workload, so that is no failure.
  void warn_of_vanished(const Survey& before) {
    for (const rollout::Verdict& verdict : before.verdicts) {
      const Identity id = identity(verdict);
      if (verdict.phase() != Phase::Complete && !verdict.ended() &&
          before.through_owners.contains(id) && !survey_.through_owners.contains(id)) {
        warn_once(title(verdict) + " was deleted, or left its owner, before it had completed");
      }
    }
  }

  bool is_over(Clock::time_point now, FollowedObjects& followed) {
    if (owner_pins_.has_ended()) {
      owner_pins_.apply(survey_);
      return true;
    }
    const bool stuck = has_failed();
    if (!stuck) stuck_since_.reset();
    if (stuck && !stuck_since_) stuck_since_ = now;
    const bool ending = stuck ? now - *stuck_since_ >= kLongestSkew : is_done();
    if (!needs_owners(query_)) return ending && (stuck || is_all_still_there(followed));
    // Once it is ending, someone is waiting.
    const bool just_ending = !std::exchange(was_ending_, ending) && ending;
    if (now < owners_due_ && !just_ending) return false;
    owners_due_ = now + kOwnerPoll;
    try {
      const bool lagged = std::exchange(was_lagging_, false);
      look_at_owners();
      if (owner_pins_.has_ended()) return false;  // the next round says so
      was_lagging_ = is_lagging();
      if (was_lagging_) return stuck && now - *stuck_since_ >= kPatienceWithOwner;
      if (lagged) stuck_since_.reset();
      if (stuck || !ending) return ending && !lagged;
      return is_all_still_there(followed) && confirm_by_listing();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::Stopped) throw;
      warn_once(error.what());
      return false;
    }
  }

  void look_at_owners() {
    OwnerLag lag = owner_lag(client_, query_);
    for (const std::string& warning : lag.warnings) warn_once(warning);
    // One that we may not read would seem to be gone.
    if (!query_.follow_latest && lag.warnings.empty()) owner_pins_.update(lag.owners, rollouts_);
    lagging_ = std::move(lag.awaited);
  }

  // The tracker has no verdict on these, so we would wait for them to appear.
  void check_no_target_is_a_revision() const {
    for (const Target& target : query_.targets) {
      if (target.kind != Kind("apps/v1", "ReplicaSet") || target.name.empty()) continue;
      const auto check = [&](const Object& set) {
        const std::optional<OwnerReference> owner = set.controller();
        if (set.name() != target.name || !owner || !owner->kind.same_as({"apps/v1", "Deployment"}))
          return;
        throw bad_input("{} is a revision of a Deployment: watch deployment/{}", target.text(),
                        owner->name);
      };
      for (const std::string& ns : query_.scopes()) {
        client_.list(*target.kind, check, {.ns = ns, .metadata_only = true});
      }
    }
  }

  Lines notes() const {
    Lines notes;
    if (contact_lost_) notes.push_back("waiting for contact with " + client_.server());
    if (awaits_first_workload())
      notes.emplace_back("waiting for a workload under an owner that is new, in case it gets one");
    for (const std::string& what : lagging_) notes.push_back("waiting for " + what);
    for (const Lines& more : {awaited_pods(floors_, survey_.verdicts), earlier_failures_.notes(),
                              dependencies_.notes()}) {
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
  const std::function<void(const Verdicts&)>& on_look_;
  Display display_;
  ProgressView view_;
  std::set<std::string> warned_;
  bool contact_lost_ = false;

  std::vector<rollout::Rollout> rollouts_;
  Survey survey_;
  Clock::time_point survey_due_;
  std::vector<Judged> ended_runs_;  // which may be deleted by now
  std::map<Identity, Time> absent_since_;
  std::optional<Clock::time_point> unknown_until_;
  std::optional<Clock::time_point> stuck_since_;
  RevisionPins revisions_;
  EarlierFailures earlier_failures_;
  DependencyWait dependencies_;

  OwnerPins owner_pins_;
  Lines lagging_;
  Clock::time_point owners_due_;
  bool was_lagging_ = false;
  bool was_ending_ = false;

  Floors floors_;
  Clock::time_point floors_due_;
};

}  // namespace

Answer watch_until_answered(const Client& client, const Query& query, int descriptor,
                            const Patience& patience,
                            const std::function<void(const Verdicts&)>& on_look) {
  return Watcher(client, query, descriptor, patience, on_look).run();
}

}  // namespace rootward::cli
