#include "rootward/testing/unit.hpp"

#include <algorithm>
#include <list>
#include <mutex>

#include "causes/reason_table.hpp"
#include "controller/finalizers.hpp"
#include "controller/single_pass.hpp"
#include "model/private_access.hpp"
#include "recorder.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/base/thrown.hpp"
#include "rootward/kube/detail/current_time.hpp"
#include "webhook_impl.hpp"

namespace rootward::testing {
namespace {

// An Operator whose client is a CallRecorder's. Handlers may hold on to that client.
struct RecordedOperator {
  RecordedOperator(const Registration& registration, const OperatorOptions& options,
                   const Json& object, const Given& given)
      : time(given.now.value_or(std::chrono::system_clock::now())),
        recorder(std::make_shared<CallRecorder>(
            given, object["metadata"]["namespace"].string_or(
                       options.namespaces.empty() ? "default" : options.namespaces.front()))),
        app(options) {
    detail::OperatorAccess::set_client(app, CallRecorder::client_of(recorder, options.name));
    registration(app);
    settings = detail::OperatorAccess::settings(app);
    for (const auto& [kind, crd] : settings.definitions) {
      if (crd["spec"]["scope"] == "Cluster") recorder->note_cluster_scoped(kind);
    }
    for (const auto& [name, crd] : settings.versioned_definitions) {
      const Json& spec = crd["spec"];
      if (spec["scope"] != "Cluster") continue;
      recorder->note_cluster_scoped(
          {spec["group"].as_string() + "/" + spec["versions"][0]["name"].as_string(),
           spec["names"]["kind"].as_string()});
    }
    for (const admission::Conversion& each : settings.conversions) recorder->note_conversion(each);
    for (const Json& each : given.objects) recorder->add(each);
  }

  const detail::FixedTime time;
  const std::shared_ptr<CallRecorder> recorder;
  Operator app;
  detail::Settings settings;
};

// Notes what each controller's Enqueuer is given, for as long as it lives.
class EnqueuedKeys {
 public:
  EnqueuedKeys(const std::vector<detail::ControllerSpec>& controllers, std::vector<Named>& noted) {
    for (const detail::ControllerSpec& spec : controllers) {
      if (!spec.options.enqueuer) continue;
      links_.emplace_back(*spec.options.enqueuer, [this, &noted, &spec](const Key& key) {
        const std::lock_guard lock(mutex_);
        noted.push_back({spec.kind, key});
      });
    }
  }

 private:
  std::mutex mutex_;
  std::list<detail::EnqueuerLink> links_;
};

rollout::Rollout rollout_from(const GivenRollout& given, const Object& owner) {
  namespace inner = rollout::detail;
  const inner::Judgement judgement{
      .phase = inner::phase_of(given.reason),
      .reason = given.reason,
      .cause = inner::cause_of(given.reason),
      .message = given.message.empty() ? std::string(to_string(given.reason)) : given.message,
      .replicas = given.replicas,
      .authors_words = true};
  return inner::Access::rollout(
      {.uid = {},
       .verdict = inner::Access::verdict(given.kind, {owner.ns(), given.name}, 1, judgement),
       .owners = std::make_shared<const std::vector<OwnerReference>>(
           1, OwnerReference{owner.kind(), owner.name(), owner.uid()}),
       .state = {.revision = 1, .active = judgement.phase != rollout::Phase::Complete},
       .last_progress = {},
       .generation = 1});
}

// A given verdict holds whatever the reconcile has just applied.
rollout::Summary summary_from(const Given& given, const Object& owner,
                              rollout::SummaryOptions options) {
  std::vector<rollout::Rollout> rollouts;
  for (const GivenRollout& each : given.rollouts) {
    rollouts.push_back(rollout_from(each, owner));
    std::erase_if(options.expected, [&](const Object& expected) {
      return expected.kind().same_as(each.kind) && expected.name() == each.name;
    });
  }
  return rollout::Summary(std::move(rollouts), options);
}

detail::Controller& controller_for(detail::SinglePass& pass, const CallRecorder& recorder,
                                   const Kind& kind, const std::string& name) {
  for (detail::Controller& controller : pass.controllers()) {
    if (recorder.filed_under(controller.spec().kind) != recorder.filed_under(kind)) continue;
    if (name.empty() || controller.spec().options.name == name) return controller;
  }
  throw bad_input("the operator has no controller{} for the kind {} of {}",
                  name.empty() ? "" : " called " + detail::in_quotes(name),
                  detail::in_quotes(kind.name()), detail::in_quotes(kind.api_version()));
}

Object marked_as_deleted(Object object, const Finalizer& finalizer) {
  if (!finalizer.clean_up) {
    throw bad_input("the controller of {} has no finalizer to test", object.kind().name());
  }
  if (!detail::has_finalizer(object, finalizer.name)) {
    object.edit("metadata").edit("finalizers").push_back(finalizer.name);
  }
  if (object.deleting()) return object;
  object.set({"metadata", "deletionTimestamp"}, format_time(detail::current_time()));
  return object;
}

void sort_writes(Reconciled& result, const Named& self) {
  for (const ApiCall& write : result.writes) {
    const Named named{write.kind, write.key};
    if (write.dry_run || !write.subresource.empty()) continue;
    if (write.verb == Verb::Remove) {
      if (std::ranges::count(result.pruned, named) == 0) result.removed.push_back(named);
    } else if (write.verb != Verb::Patch && named != self) {
      Object& object = result.applied.emplace_back(write.body);
      object.erase({"metadata", "resourceVersion"});  // these two are only preconditions
      object.erase({"metadata", "uid"});
    }
  }
}

admission::Request request_for(const Object& object, const Json& old,
                               const ReviewOptions& options) {
  const Kind kind = object.kind();
  Json groups = Json::array();
  for (const std::string& group : options.groups) groups.push_back(group);
  const Json request = {
      {"uid", "review"},
      {"kind", {{"group", kind.group()}, {"version", kind.version()}, {"kind", kind.name()}}},
      {"subResource", options.subresource},
      {"namespace", object.ns()},
      {"name", object.name()},
      {"operation", options.deletion ? "DELETE"
                    : options.old    ? "UPDATE"
                                     : "CREATE"},
      {"userInfo", {{"username", options.user}, {"groups", groups}}},
      {"object", options.deletion ? Json(nullptr) : Json(object)},
      {"oldObject", options.deletion ? Json(object) : old},
      {"dryRun", options.dry_run}};
  const Json review = {
      {"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"request", request}};
  return admission::Request::parse(review.dump());
}

}  // namespace

Object Reconciled::child(const Kind& kind, std::string_view name) const {
  std::vector<std::string> names;
  for (auto each = applied.rbegin(); each != applied.rend(); ++each) {
    if (each->kind().same_as(kind) && each->name() == name) return *each;
    names.insert(names.begin(), each->kind().name() + "/" + each->name());
  }
  throw Error(ErrorCode::NotFound,
              fmt::format("the reconcile applied no {}/{}. It applied {}{}", kind.name(), name,
                          names.empty() ? "nothing" : detail::join(names, ", "),
                          thrown ? ", and threw: " + error : ""));
}

Harness::Harness(Registration registration, OperatorOptions options)
    : registration_(std::move(registration)), options_(std::move(options)) {
  if (options_.name.empty()) options_.name = "operator";
  if (options_.all_namespaces) options_.namespaces.clear();
}

Harness::Harness(Kind kind, Reconciler reconciler, ControllerOptions options)
    : Harness([kind = std::move(kind), reconciler = std::move(reconciler),
               options = std::move(options)](Operator& app) {
        app.track_rollouts();
        app.reconcile(kind, reconciler, options);
      }) {}

Reconciled Harness::reconcile(const Json& object, const Given& given) const {
  return run(object, given, false);
}

Reconciled Harness::clean_up(const Json& object, const Given& given) const {
  return run(object, given, true);
}

Reconciled Harness::run(const Json& object, const Given& given, bool deleting) const {
  RecordedOperator made(registration_, options_, object, given);
  detail::SinglePass pass(made.settings.controllers, made.app.client(), options_.namespaces);
  Object subject(object);
  detail::Controller& controller =
      controller_for(pass, *made.recorder, subject.kind(), given.controller);
  subject = made.recorder->in_version(subject, controller.spec().kind);
  const ControllerOptions& options = controller.spec().options;
  if (deleting) subject = marked_as_deleted(subject, options.finalizer);
  subject = made.recorder->add_reconciled(subject, options.field_manager);
  for (const Json& child : given.children) {
    made.recorder->add_child(child, subject, options.field_manager);
  }
  const std::vector<Error> unlisted = pass.fill_caches();
  if (!controller.selects(subject.key())) {
    throw bad_input("the controller would never see {}: {}",
                    detail::described(subject.kind(), subject.key()),
                    unlisted.empty() ? "it is outside its selectors or the operator's namespaces"
                                     : "the test fails the list of its kind. Name a verb");
  }

  Reconciled result;
  detail::PassHooks hooks{
      .planning = given.planning,
      .event = [&](const Event& event) { result.events.push_back(event); },
      .pruned = [&](const Kind& kind, const Key& key) { result.pruned.push_back({kind, key}); },
      .triggers = given.triggers};
  if (made.settings.tracks_rollouts) {
    hooks.rollouts = std::bind_front(summary_from, std::cref(given), subject);
  }
  try {
    const EnqueuedKeys listener(made.settings.controllers, result.enqueued);
    result.again_after = pass.reconcile(controller, subject.key(), hooks);
  } catch (const TerminalError& error) {
    result.thrown = std::current_exception();
    result.error = error.what();
    result.terminal = true;
  } catch (...) {
    result.thrown = std::current_exception();
    result.error = detail::thrown();
  }
  result.object = made.recorder->find(subject.kind(), subject.key());
  result.object.erase({"metadata", "managedFields"});
  result.writes = made.recorder->writes();
  sort_writes(result, {subject.kind(), subject.key()});
  return result;
}

Reviewed Harness::review(const Json& object, const ReviewOptions& options) const {
  using admission::detail::Hook;
  RecordedOperator made(registration_, options_, object, options.given);
  Reviewed result{.object = Object(object)};
  const CallRecorder& recorder = *made.recorder;
  const Kind kind = result.object.kind();
  std::vector<const Hook*> hooks;
  for (const admission::Webhook& webhook : made.settings.webhooks) {
    const Hook& hook = Hook::of(webhook);
    if (recorder.filed_under(hook.kind) == recorder.filed_under(kind)) hooks.push_back(&hook);
  }
  if (hooks.empty()) {
    throw bad_input("the operator has no webhook for the kind {} of {}",
                    detail::in_quotes(result.object.kind().name()),
                    detail::in_quotes(result.object.kind().api_version()));
  }
  const Client& client = made.app.client();
  if (result.object.ns().empty() && client.find_resource(result.object.kind()).value().namespaced) {
    result.object.set({"metadata", "namespace"}, client.default_namespace());
  }
  // Mutators go first, each in its order. clang warns inside libstdc++ 12's std::stable_partition.
  for (const Hook* hook : std::vector(hooks)) {
    if (hook->mutator != nullptr) continue;
    std::erase(hooks, hook);
    hooks.push_back(hook);
  }
  for (const Hook* hook : hooks) {
    Json old = nullptr;
    if (options.old) old = recorder.in_version(Object(*options.old), hook->kind);
    const admission::Request request =
        request_for(recorder.in_version(result.object, hook->kind), old, options);
    if (hook->options.subresource != options.subresource ||
        std::ranges::count(hook->options.operations, request.operation()) == 0) {
      continue;
    }
    Object edited = request.object();
    const admission::Decision decision =
        hook->mutator ? hook->mutator(edited, request) : hook->validator(request);
    std::ranges::copy(decision.warnings(), std::back_inserter(result.warnings));
    result.allowed = decision.allowed();
    result.message = decision.message();
    if (!result.allowed) break;
    if (!options.deletion && edited != request.object()) {
      result.object = recorder.in_version(edited, kind);
    }
  }
  result.writes = made.recorder->writes();
  return result;
}

}  // namespace rootward::testing
