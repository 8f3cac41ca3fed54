// Unit tests for reconcilers, finalizers and webhooks, with no cluster and no test framework. The
// real Context runs on the caller's thread, and its requests are recorded. Nothing validates,
// defaults or collects objects as an API server would. Each call starts afresh.
#pragma once

#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rootward/kube/api_call.hpp"
#include "rootward/sdk/operator.hpp"

namespace rootward::testing {

// Registers your controllers and webhooks, as your main() does before run().
using Registration = std::function<void(Operator&)>;

using Verb = ApiCall::Verb;

// Makes requests fail. A field that is empty matches any request.
struct FailingCall {
  std::optional<Verb> verb{};
  Kind kind{};
  std::string name{};
  Error error{ErrorCode::ServerError, "the test made this call fail", 500};
  int times = 0;  // how many requests fail; 0: all
};

// What Context::rollouts says of one workload. The phase follows from the reason.
struct GivenRollout {
  Kind kind{};
  std::string name{};
  rollout::Reason reason = rollout::Reason::RolledOut;
  std::string message{};
  rollout::Replicas replicas{};
};

// Objects get a uid, versions and the namespace of the object under test, if they lack them.
struct Given {
  std::vector<Json> objects{};   // what the cache and the client find
  std::vector<Json> children{};  // the same, as if the controller had applied them earlier
  std::vector<GivenRollout> rollouts{};
  std::optional<Time> now{};  // empty: the real time
  std::vector<FailingCall> failures{};
  std::map<std::string, std::string> logs{};  // for Client::read_log, by the Pod's name
  std::vector<Kind> cluster_scoped{};         // besides built-in kinds and your own types
  bool planning = false;                      // as under --plan
  std::string controller{};                   // its name, if the kind has several
  std::vector<Trigger> triggers{};            // for Context::triggers; empty: Start
};

// The objects that a reconcile named, in order.
struct Named {
  Kind kind{};
  Key key{};

  bool operator==(const Named&) const = default;
};

struct Reconciled {
  Object object{};                // as it is afterwards, with its status and finalizers
  std::vector<Object> applied{};  // each other object that was applied, created or replaced
  std::vector<Named> pruned{};
  std::vector<Named> removed{};   // with the client, or by the finalizer of Owned::anywhere
  std::vector<Named> enqueued{};  // once for each controller that has the Enqueuer
  std::vector<Event> events{};
  std::vector<ApiCall> writes{};  // every write that succeeded

  std::optional<Duration> again_after{};  // empty after Next::on_change or CleanUp::done
  std::exception_ptr thrown{};
  std::string error{};    // the message of `thrown`
  bool terminal = false;  // it threw a TerminalError, so there is no retry

  Json status() const { return object["status"]; }
  Json condition(std::string_view type) const { return object.condition(type); }
  // The last of `applied` with this name. Throws Error (NotFound), which lists what there is.
  Object child(const Kind& kind, std::string_view name) const;
  template <KindType T>
  ReadAs<T> child(std::string_view name) const {
    return child(T::type(), name);
  }
};

struct ReviewOptions {
  std::optional<Json> old{};  // with this, the request is an update
  bool deletion = false;
  std::string subresource{};
  std::string user = "tester";
  std::vector<std::string> groups{};
  bool dry_run = false;
  Given given{};  // for a webhook that uses Operator::client
};

struct Reviewed {
  bool allowed = true;
  std::string message{};  // of the denial
  std::vector<std::string> warnings{};
  Object object{};  // after the mutators
  std::vector<ApiCall> writes{};
};

// Its calls throw Error (BadInput) for a test that cannot work, such as one of an unknown kind.
class Harness {
 public:
  // `options` gives the operator's name and namespaces. By default it is called "operator", and
  // works in every namespace.
  explicit Harness(Registration registration, OperatorOptions options = {});
  // For one reconciler, which may take a Resource. It may use Context::rollouts.
  Harness(Kind kind, Reconciler reconciler, ControllerOptions options = {});

  // Reconciles the object once, or cleans up if it has a deletionTimestamp.
  Reconciled reconcile(const Json& object, const Given& given = {}) const;
  // Marks the object as deleted, gives it the finalizer, and calls clean_up once.
  Reconciled clean_up(const Json& object, const Given& given = {}) const;
  // Calls the kind's mutators and then its validators, until one denies. It does not apply their
  // object_selector, and what they throw is not caught.
  Reviewed review(const Json& object, const ReviewOptions& options = {}) const;

 private:
  Reconciled run(const Json& object, const Given& given, bool deleting) const;

  Registration registration_;
  OperatorOptions options_;
};

}  // namespace rootward::testing
