// The part of Runtime that depends on leading: the election, running the controllers, and stopping.
#include <fmt/core.h>
#include <algorithm>
#include <thread>

#include "election/lease_name.hpp"
#include "rootward/base/backoff.hpp"
#include "rootward/base/process_limits.hpp"
#include "rootward/base/stop_scope.hpp"
#include "rootward/kube/detail/client_hooks.hpp"
#include "rootward/ownerref/detail/pod_identity.hpp"
#include "runtime.hpp"

namespace rootward::detail {
namespace {

// Releasing the Lease may take a second, so this keeps a stop under two seconds.
constexpr Duration kEventFlushTime = std::chrono::milliseconds(900);
// Enough for a reconciler that checks its stop token, when another replica may lead already.
constexpr Duration kTimeToReturn = std::chrono::milliseconds(100);

void await_stop(const std::stop_token& stop) {
  while (sleep_for(std::chrono::hours(24), stop)) {
  }
}

}  // namespace

// Another thread calls it only during run(), so it needs no lock against the destructor.
void Runtime::start_shutdown_timer() {
  if (shutdown_timer_) return;
  const Duration timeout = settings_.general.graceful_shutdown_timeout;
  shutdown_timer_.emplace(
      timeout,
      fmt::format("exiting, since a reconciler or another callback still runs {} after the stop. "
                  "Have it heed its stop token, or raise --graceful-shutdown-timeout",
                  format_duration(timeout)));
}

void Runtime::run(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { start_shutdown_timer(); });
  // A replica that led with empty caches would hold the Lease and do nothing.
  if (!controllers_->empty() && !await_caches(stop)) return;
  if (settings_.general.leader_elect && !join_election(stop)) return;
  if (controllers_->empty()) {
    if (await_caches(stop)) await_stop(stop);
    return;
  }

  const std::optional<std::stop_token> term =
      election_ ? election_->await_term(stop) : std::stop_token();
  if (term) reconcile_during(*term, stop);
  if (stop.stop_requested()) return;
  throw Error(ErrorCode::Conflict,
              "lost the Lease, so another replica may be reconciling. Exit, and start again");
}

bool Runtime::await_caches(const std::stop_token& stop) const {
  const Duration longest(controllers_->empty() ? 1000 : 20);  // only controllers wait for this
  for (Backoff pause(Duration(5), longest); !caches_ready();) {
    if (!sleep_for(pause.next(), stop)) return false;
  }
  release_free_memory();  // what the first lists needed
  return true;
}

bool Runtime::join_election(const std::stop_token& stop) {
  const OperatorOptions& wanted = settings_.general;
  const std::optional<std::string> name = await_lease_name(client_.with_stop(stop), wanted);
  if (!name) return false;
  const Key lease{
      wanted.lease_namespace.empty() ? ownerref::own_namespace(client_) : wanted.lease_namespace,
      *name};
  lease_ = lease.text();
  election_ = std::make_shared<Election>(
      client_, lease,
      ElectionOptions{.timing = wanted.lease_timing, .rejoin = controllers_->empty()});
  leader_status_->follow(election_);
  metrics_->export_leader_status(lease.name, leading());
  return true;
}

void Runtime::reconcile_during(const std::stop_token& term, const std::stop_token& stop) {
  StopScope ending(stop);
  auto lose = [ending = ending.source(), writes = lease_lost_]() mutable {
    ending.request_stop();
    writes.request_stop();
  };
  // A reconciler may be writing outside the cluster, where the token cannot stop it.
  std::optional<ExitTimer> exit_timer;
  const std::stop_callback on_loss(term, [&] {
    exit_timer.emplace(std::max(election_->time_left() / 2, kTimeToReturn),
                       "lost the Lease, and a reconciler has not returned. Exiting, so that it "
                       "cannot run beside the next leader",
                       [this] { return std::ranges::any_of(*controllers_, &Controller::busy); });
    lose();
  });
  // After a pause of the whole process, a worker may run before the election's timer does.
  const auto check_lease = [leading = leading(), lose]() mutable {
    if (!leading()) lose();
  };
  set_request_hooks(client_, {check_lease, metrics_->request_counter(client_.server())});

  recorder_.emplace(client_.with_stop(lease_lost_.get_token()),
                    RecorderOptions{.component = component()});
  const Dependencies deps{client_.with_stop(ending.get_token()), &*recorder_,
                          tracker_ ? &*tracker_ : nullptr, lease_};
  const auto join = [&] {
    ending.request_stop();
    for (Controller& controller : *controllers_) controller.join();
  };
  try {
    for (Controller& controller : *controllers_) controller.start(deps);
    for (Backoff pause(Duration(100), Duration(1000));
         sleep_for(pause.next(), ending.get_token()) &&
         !std::ranges::all_of(*controllers_, &Controller::idle);) {
    }
    release_free_memory();  // what the queues needed to hold every object at once
    await_stop(ending.get_token());
  } catch (...) {
    join();
    throw;
  }
  join();
}

// The reconcilers have been joined. Rollout Events have names, so a successor cannot repeat them,
// and they need not hold up the Lease.
void Runtime::step_down() {
  set_request_hooks(client_, {.after = metrics_->request_counter(client_.server())});
  const std::jthread last_reports([this] { reporter_.reset(); });
  if (recorder_ && !lease_lost_.stop_requested()) recorder_->flush(kEventFlushTime);
  recorder_.reset();
  if (election_) election_->resign();
}

}  // namespace rootward::detail
