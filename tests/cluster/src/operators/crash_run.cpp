#include "crash_run.hpp"

#include <algorithm>
#include <deque>
#include <mutex>
#include <thread>

#include "controller/single_pass.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/thrown.hpp"
#include "rootward/base/wording.hpp"
#include "rootward/kube/detail/current_time.hpp"
#include "typed/password_observer.hpp"

namespace rootward::testing {
namespace {

void replace_everywhere(std::string& text, const std::string& from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

// "status.seeded" is under "status", but not under "status.seed".
bool is_under(const std::string& path, const std::string& parent) {
  return path == parent || path.starts_with(parent + ".") || path.starts_with(parent + "[");
}

class CutOperator {
 public:
  CutOperator(const CrashScenario& scenario, std::optional<CrashCut> cut)
      : scenario_(scenario),
        admin_(scenario.cluster.client()),
        ns_(scenario.cluster.create_namespace("crash-check")),
        cut_(cut) {}

  CrashRun run() {
    const detail::PasswordObserver passwords(
        [this](const std::string& drawn) { hide(Json().set({"stringData", "drawn"}, drawn)); });
    for (Json object : scenario_.objects) {
      object.erase({"metadata", "namespace"});
      hide_if_secret(Object(object));
      track(scenario_.cluster.apply_object(object, ns_), true);
    }
    start();
    bool settled = settle();
    for (const auto& step : scenario_.options.then) {
      if (!settled) break;
      step(admin_, ns_);
      settled = settle();
    }
    // Nothing is left to cut, and what this last start writes must not count as progress.
    cut_.reset();
    if (settled) collect();
    if (settled) check_quiet_after_restart();
    remove_leftovers();
    return std::move(result_);
  }

 private:
  struct Tracked {
    Kind kind;
    Key key;
    std::string label;
    bool ours;  // this run made it
    std::map<std::string, int> rewrites{};
  };

  struct LastWrite {
    std::string call{};
    Kind kind{};
    std::optional<std::pair<std::string, detail::FieldChange>> change{};  // the first, by its path
  };

  // A new process: nothing in memory survives.
  void start() {
    pass_.reset();
    alive_ = std::stop_source();
    OperatorOptions options = scenario_.options.options;
    if (options.name.empty()) options.name = "operator";
    const Client client =
        detail::intercepted(admin_, {.answer = std::bind_front(&CutOperator::answer, this)})
            .with_field_manager(options.name)
            .with_stop(alive_.get_token());
    app_.emplace(options);
    detail::OperatorAccess::set_client(*app_, client);
    scenario_.registration(*app_);
    const detail::Settings settings = detail::OperatorAccess::settings(*app_);
    tracks_rollouts_ = settings.tracks_rollouts;
    pass_.emplace(settings.controllers, client, std::vector{ns_});
  }

  [[noreturn]] void kill(std::string how) {
    if (!alive_.stop_requested()) result_.cut = std::move(how);
    cut_.reset();
    alive_.request_stop();
    throw Error(ErrorCode::Stopped, "the crash check has killed the operator");
  }

  // Takes a Secret, a list of them, or a patch of one.
  void hide(const Json& secrets) {
    const std::lock_guard lock(mutex_);
    result_.secrets.note(secrets);
    for (const Json& item : secrets["items"].items()) result_.secrets.note(item);
    for (const Json& step : secrets.items()) {
      const Json& value = step["value"];
      const Json values = value.is_object() ? value : Json().set("value", value);
      for (const std::string field : {"data", "stringData"}) {
        if (!step["path"].string_or("").starts_with("/" + field)) continue;
        result_.secrets.note(Json().set(field, values));
      }
    }
  }

  void hide_if_secret(const Object& object) {
    if (detail::is_secret(object.kind())) hide(object);
  }

  Json answer(const ApiCall& call, const detail::Forward& forward) {
    // First, since a value that is never stored may still be copied.
    if (detail::is_secret(call.kind)) hide(call.body);
    if (!call.writes() || call.dry_run || call.kind.name() == "Event") {
      Json answered = forward(call.body);
      if (detail::is_secret(call.kind)) hide(answered);
      return answered;
    }
    const std::lock_guard lock(mutex_);
    const std::string what = plain(call.text());
    if (alive_.stop_requested() ||
        (cut_ && !cut_->answer_lost && cut_->after_writes == result_.writes)) {
      kill(fmt::format("before write {} ({})", result_.writes + 1, what));
    }
    const detail::RecordedWrite write =
        detail::record_write(admin_, call, [&](const Object&) { return forward(call.body); });
    if (!note(call, write)) return write.answer;
    if (++result_.writes == (cut_ && cut_->answer_lost ? cut_->after_writes : 0)) {
      kill(fmt::format("after write {} ({}) was stored, and before its answer", result_.writes,
                       what));
    }
    return write.answer;
  }

  // Returns whether it changed anything.
  bool note(const ApiCall& call, const detail::RecordedWrite& write) {
    if (call.verb == Verb::Remove || write.answer.kind() != call.kind) {
      track(write.before, false);
      if (write.before.deleting() || call.subresource == "token") return false;
      last_write_ = {plain(call.text())};
      return true;
    }
    if (write.answer.uid().empty()) return false;  // a review
    Tracked& tracked = track(write.answer, write.before.empty());
    // The write that removes the last finalizer deletes the object, and gives it no new version.
    if (write.before.deleting() && !read(tracked)) return true;
    if (call.subresource == "status") statuses_written_.insert(call.kind);
    if (write.before.resource_version() == write.answer.resource_version()) return false;
    const detail::Leaves after = comparable(write.answer);
    const detail::FieldChanges changes = detail::changes_between(comparable(write.before), after);
    // What it held before it was deleted and made again has been replaced too.
    for (const auto& [path, value] : after) {
      const auto [known, added] = last_values_[tracked.label].try_emplace(path, value);
      if (std::exchange(known->second, value) != value) ++tracked.rewrites[path];
    }
    if (changes.empty()) return false;  // someone else wrote between the read and the write
    last_write_ = {plain(call.text()), call.kind};
    if (!write.before.empty()) last_write_.change = *changes.begin();
    return true;
  }

  // Put into words only now, since a value may be copied before it is given to a Secret.
  std::string last_write() const {
    const auto& [call, kind, change] = last_write_;
    if (!change) return call;
    return call + ", which changes " +
           result_.secrets.describe(kind, change->first, change->second);
  }

  Tracked& track(const Object& object, bool ours) {
    const auto known = std::ranges::find_if(tracked_, [&](const Tracked& each) {
      return each.kind.same_as(object.kind()) && each.key == object.key();
    });
    if (known != tracked_.end()) return *known;
    const std::string stem = object["metadata"]["generateName"].string_or("");
    std::string label = object.kind().name() + "/" + (stem.empty() ? object.name() : stem + "*");
    if (!object.ns().empty() && object.ns() != ns_) label += " in " + object.ns();
    if (!stem.empty()) label += fmt::format(" (number {})", ++generated_names_[label]);
    uids_.insert(object.uid());
    return tracked_.emplace_back(Tracked{object.kind(), object.key(), plain(label), ours});
  }

  // Without what is bound to differ from run to run.
  std::string plain(std::string text) const {
    replace_everywhere(text, " " + ns_ + "/", " ");
    replace_everywhere(text, ns_, "NAMESPACE");
    for (const std::string& uid : uids_) {
      if (!uid.empty()) replace_everywhere(text, uid, "UID");
    }
    return text;
  }

  detail::Leaves comparable(Object object) {
    if (detail::is_secret(object.kind())) result_.secrets.note(object);
    // Other controllers write these, at their own pace.
    const auto reconciles = [&](auto& one) { return one.spec().kind.same_as(object.kind()); };
    if (std::ranges::none_of(pass_->controllers(), reconciles) &&
        !statuses_written_.contains(object.kind())) {
      object.erase("status");
    }
    object.erase({"metadata", "annotations", "deployment.kubernetes.io/revision"});
    object.erase({"metadata", "creationTimestamp"});
    if (object["metadata"]["annotations"].empty()) object.erase({"metadata", "annotations"});
    if (object["metadata"].contains("generateName")) object.erase({"metadata", "name"});
    detail::Leaves leaves = detail::leaves_of(object);
    std::erase_if(leaves, [&](const auto& leaf) {
      return std::ranges::any_of(scenario_.options.ignore, std::bind_front(is_under, leaf.first));
    });
    return leaves;
  }

  FinalObject final_state(const Kind& kind, const Object& object) {
    FinalObject state{kind, comparable(object)};
    for (auto& [path, value] : state.leaves) {
      if (!value.is_string()) continue;
      const bool encoded = detail::is_secret(kind) && path.starts_with("data.");
      const std::string text =
          encoded ? detail::base64_decode(value.as_string()) : value.as_string();
      value = parse_time(text) ? "TIME" : plain(text);
    }
    return state;
  }

  void collect() {
    for (const Tracked& each : tracked_) {
      if (const std::optional<Object> live = read(each)) {
        (result_.objects[each.label] = final_state(each.kind, *live)).rewrites = each.rewrites;
      }
    }
    if (const auto& outside = scenario_.options.outside) {
      result_.objects["the state outside"] = final_state({}, Object({{"outside", outside(ns_)}}));
    }
  }

  std::optional<Object> read(const Tracked& tracked) const {
    return tracked.key.name.empty() ? std::nullopt : admin_.get(tracked.kind, tracked.key);
  }

  // What Kubernetes is still working on; empty if nothing.
  std::string pending_work() const {
    std::vector<Object> live;
    for (const Tracked& each : tracked_) {
      if (std::optional<Object> object = read(each)) live.push_back(std::move(*object));
    }
    const std::vector<rollout::Rollout> rollouts = scenario_.tracker.rollouts();
    for (const Object& object : live) {
      const std::string owner = object.controller().value_or(OwnerReference()).uid;
      const auto is_owner = [&](const Object& other) { return other.uid() == owner; };
      const auto has_ended = [&](const rollout::Rollout& one) {
        return one.uid() == object.uid() && one.generation() >= object.generation() &&
               one.verdict().phase() != rollout::Phase::Progressing;
      };
      const bool collected =
          !owner.empty() && uids_.contains(owner) && std::ranges::none_of(live, is_owner);
      const bool rolling = std::ranges::count(scenario_.tracker.kinds(), object.kind()) > 0 &&
                           std::ranges::none_of(rollouts, has_ended);
      const bool running =
          object.kind() == Kind("batch/v1", "Job") && object["spec"]["suspend"] != true &&
          object.condition("Complete").is_null() && object.condition("Failed").is_null();
      if (object.deleting() || collected || rolling || running) {
        return object.kind().name() + "/" + object.name();
      }
    }
    const auto& done = scenario_.options.done;
    return !done || done(admin_, ns_) ? "" : "CrashCheckOptions::done";
  }

  // Reconciles each object once. Returns the last failure, if any.
  std::string reconcile_all() {
    if (const std::vector<Error> errors = pass_->fill_caches(); !errors.empty()) {
      throw Error(errors.front());
    }
    std::string failure;
    const detail::PassHooks hooks{.wanted = std::bind_front(&CutOperator::hide_if_secret, this)};
    for (detail::Controller& controller : pass_->controllers()) {
      for (const Key& key : controller.keys()) {
        const auto is_it = [&](const Tracked& each) { return each.key == key; };
        if (key.ns != ns_ && std::ranges::none_of(tracked_, is_it)) continue;
        try {
          ++reconciles_;
          pass_->reconcile(controller, key, hooks, tracks_rollouts_ ? &scenario_.tracker : nullptr);
        } catch (...) {
          failure = plain(result_.secrets.hidden_in(detail::thrown()));
        }
        if (!alive_.stop_requested()) continue;
        start();
        return "it was killed";
      }
    }
    if (reconciles_ == 0)
      throw bad_input("no controller reconciles any of the crash check's objects");
    return failure;
  }

  bool settle() {
    constexpr int kMostRounds = 25;  // that wait for nothing, and still write or fail
    const auto deadline = std::chrono::steady_clock::now() + scenario_.options.timeout;
    for (int rounds = 0;;) {
      // Asked first, so that the reconciler has seen whatever this finds finished.
      const std::string pending = pending_work();
      const int writes = result_.writes;
      const std::string failure = reconcile_all();
      const bool wrote = result_.writes != writes;
      if (pending.empty() && !wrote && failure.empty()) return true;
      rounds = pending.empty() ? rounds + 1 : 0;
      if (rounds == kMostRounds || std::chrono::steady_clock::now() > deadline) {
        result_.trouble = !failure.empty() ? "it keeps failing: " + failure
                          : wrote ? "it never stops writing. The last write is " + last_write()
                                  : "it still waits for " + pending;
        return false;
      }
      if (!wrote) std::this_thread::sleep_for(Duration(25));
    }
  }

  void check_quiet_after_restart() {
    // A timestamp that each reconcile renews shows only once a second has passed.
    const detail::FixedTime later(std::chrono::system_clock::now() + std::chrono::seconds(2));
    const int writes = result_.writes;
    start();
    const std::string failure = reconcile_all();
    if (!failure.empty()) result_.trouble = "it settles, but fails after a restart: " + failure;
    if (std::exchange(result_.writes, writes) == writes) return;
    result_.trouble = "it settles, but writes again after a restart: " + last_write();
  }

  // The next run would find what is outside the namespace, and Pods would slow it down.
  void remove_leftovers() const {
    for (const Tracked& each : tracked_) {
      const std::optional<Object> live = each.ours ? read(each) : std::nullopt;
      if (!live) continue;
      try {
        if (!(*live)["metadata"]["finalizers"].empty()) {
          admin_.patch(each.kind, each.key, {{"metadata", {{"finalizers", nullptr}}}});
        }
        admin_.remove(each.kind, each.key);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::NotFound) throw;
      }
    }
  }

  const CrashScenario& scenario_;
  const Client& admin_;
  const std::string ns_;
  std::optional<CrashCut> cut_;
  CrashRun result_;

  std::mutex mutex_;  // a reconciler may write from several threads
  std::deque<Tracked> tracked_;
  std::set<std::string> uids_;
  std::set<Kind> statuses_written_;
  std::map<std::string, int> generated_names_;
  std::map<std::string, detail::Leaves> last_values_;
  LastWrite last_write_;
  int reconciles_ = 0;

  std::stop_source alive_;
  bool tracks_rollouts_ = false;
  std::optional<Operator> app_;
  std::optional<detail::SinglePass> pass_;
};

}  // namespace

CrashRun run_with_cut(const CrashScenario& scenario, std::optional<CrashCut> cut) {
  return CutOperator(scenario, cut).run();
}

}  // namespace rootward::testing
