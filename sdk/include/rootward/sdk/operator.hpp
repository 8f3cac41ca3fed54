// An operator's process: say what it should do, then run it. Set it up from one thread, before
// run(); client(), registry() and collectable() may then be called from any.
#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "rootward/admission/guard.hpp"
#include "rootward/metrics/endpoint.hpp"
#include "rootward/sdk/controller.hpp"
#include "rootward/sdk/flags.hpp"
#include "rootward/sdk/options.hpp"

namespace prometheus {
class Registry;
}

namespace rootward {

namespace detail {
struct OperatorAccess;
template <class T>
struct TypedHandlers;  // in rootward/typed.hpp
}  // namespace detail

class Versions;  // in rootward/typed.hpp

class Operator {
 public:
  explicit Operator(OperatorOptions options = {});
  Operator(Operator&&) noexcept;
  Operator& operator=(Operator&&) noexcept;
  ~Operator();

  // Serves /metrics, and keeps a Service for it that our root owner owns.
  void expose_metrics(MetricsOptions options = {});
  // Judges the workloads in our namespaces, for the gauges, Events and Context::rollouts.
  void track_rollouts(RolloutOptions options = {});
  // Calls `reconciler` for each object of `kind`, at the start and whenever it may be needed. The
  // kind need not be installed yet. Throws Error (BadInput) for a bad option.
  void reconcile(Kind kind, Reconciler reconciler, ControllerOptions options = {});

  // Webhooks for objects of `kind` in our namespaces, which every replica serves and registers. The
  // kind need not be installed yet. They throw Error (BadInput) for a bad option.
  void validate(const Kind& kind, admission::Validator validator,
                admission::WebhookOptions options = {});
  void mutate(const Kind& kind, admission::Mutator mutator, admission::WebhookOptions options = {});

  // The same three, with a type in place of the Kind. For a Resource, the handlers are
  //   Next reconcile(const T&, Context&)
  //   Decision validate(const T&, const Request&), or with `const T* old` before the Request
  //   Decision mutate(T&, const Request&)
  // and for a type that is only for writing, they are those above.
  template <KindType T, class Handler>
  void reconcile(Handler handler, ControllerOptions options = {}) {
    static_assert(std::is_invocable_r_v<Next, Handler&, const ReadAs<T>&, Context&>,
                  "rootward: the reconciler must be callable as Next(const T&, Context&)");
    define<T>();
    const auto read = [](const Object& object) { static_cast<void>(ReadAs<T>(object)); };
    const auto call = [own = std::move(handler)](const Object& object, Context& context) mutable {
      const ReadAs<T>& typed = object;
      return own(typed, context);
    };
    add_controller(T::type(), call, std::move(options), read);
  }
  template <KindType T, class Handler>
  void validate(Handler handler, const admission::WebhookOptions& options = {}) {
    define<T>();
    if constexpr (std::is_same_v<ReadAs<T>, Object>) {
      validate(T::type(), std::move(handler), options);
    } else {
      validate(T::type(), detail::TypedHandlers<T>::validator(std::move(handler), options),
               options);
    }
  }
  template <KindType T, class Handler>
  void mutate(Handler handler, const admission::WebhookOptions& options = {}) {
    define<T>();
    if constexpr (std::is_same_v<ReadAs<T>, Object>) {
      mutate(T::type(), std::move(handler), options);
    } else {
      mutate(T::type(), detail::TypedHandlers<T>::mutator(std::move(handler), options), options);
    }
  }

  // Serves the conversion webhook of one kind on every replica, and keeps its CRD pointing at it.
  // Throws Error (BadInput) if the versions do not go together.
  void convert(const Versions& versions);

  // Serves the rollout guard, for workloads that are labelled rootward.io/guard.
  void guard_rollouts(admission::GuardOptions options = {});

  // /healthz or /readyz fails, naming the check, while it returns false or throws. It runs on the
  // probes' thread, on standbys too.
  void add_health_check(std::string name, std::function<bool()> passes);
  void add_readiness_check(std::string name, std::function<bool()> passes);

  // Those of `rootward sidecar`. Add your own before parse_flags(). Yours takes the name or letter
  // from one of ours, so that no flag of a later release can clash with it.
  Flags& flags();
  // False if it printed the help instead, with `about` as its first lines: return 0 then.
  // Call it before client(). Throws Error (BadInput).
  [[nodiscard]] bool parse_flags(int argc, const char* const* argv, std::string_view about = {});
  // True if the flags ask run() to print manifests and return. client() then sends nothing, so skip
  // any requests of your own.
  bool prints_manifests() const;

  // What client() will connect with, for flags of your own to set.
  ConnectOptions& connection();
  // Connects on first use. Throws Error (BadInput) if there are no usable credentials.
  const Client& client();
  // For your own metrics, which /metrics serves beside ours.
  prometheus::Registry& registry();
  // All that /metrics serves, for an Exposer of your own. Ours are in it while run() runs.
  metrics::CollectablePtr collectable() const;

  // Returns once `stop` fires and every thread has ended. Throws Error (BadInput) at the start for
  // a bad setting, and Error (Conflict) if it has controllers and loses its Lease. Nothing else in
  // the cluster ends it. If a reconciler does not return in time after either, the process exits.
  // Under --plan it prints the plan and ends the process.
  void run(std::stop_token stop);
  // Whether the flags ask for a plan. Every write of client() is then a dry run.
  bool planning() const;

 private:
  friend struct detail::OperatorAccess;
  template <class T>
  void define() {
    if constexpr (requires { T::crd(); }) add_definition(T::type(), T::crd());
  }
  void add_definition(const Kind& kind, const Json& crd);
  void add_controller(Kind kind, Reconciler reconciler, ControllerOptions options,
                      void (*check_fit)(const Object&));

  class Impl;
  std::unique_ptr<Impl> impl_;
};

// Fires on SIGTERM or SIGINT; a second one ends the process. The first call installs the handlers.
std::stop_token stop_on_signals();

}  // namespace rootward
