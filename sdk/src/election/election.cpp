#include "rootward/sdk/election.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

#include "lease_state_machine.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/stop_scope.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/client_hooks.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/ownerref/detail/pod_identity.hpp"

namespace rootward {
namespace {

using Clock = std::chrono::steady_clock;
using detail::Instant;
using Action = detail::LeaseStateMachine::Action;

constexpr Duration kReleaseTime = std::chrono::seconds(1);

const Kind& lease_kind() {
  static const Kind kind("coordination.k8s.io/v1", "Lease");
  return kind;
}

std::uint64_t random_number() {
  std::random_device device;
  return std::uint64_t{device()} << 32U | device();
}

// A restarted container has the same Pod, and must not take its predecessor's term for its own.
std::string unique_identity() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const std::optional<ownerref::PodIdentity> pod = ownerref::pod_identity();
  return fmt::format("{}_{}", pod ? pod->name : host.data(), detail::hex(random_number()));
}

Key checked(Key lease, const Client& client, const LeaseTiming& timing) {
  detail::check(timing);
  if (lease.name.empty()) throw bad_input("an election's Lease needs a name");
  if (lease.ns.empty()) lease.ns = client.default_namespace();
  check_namespace(lease.ns);
  return lease;
}

}  // namespace

class Election::Impl {
 public:
  Impl(const Client& client, Key lease, ElectionOptions options)
      : key_(checked(std::move(lease), client, options.timing)),
        identity_(options.identity.empty() ? unique_identity() : std::move(options.identity)),
        rejoin_(options.rejoin),
        margin_(options.timing.lease_duration - options.timing.renew_deadline),
        lease_duration_(options.timing.lease_duration),
        stop_(client.stop_token()),
        // The timeout is short enough that one dead connection does not cost the term.
        client_(detail::with_own_connections(client)
                    .with_timeout(options.timing.renew_deadline / 2)
                    .with_stop(stop_.get_token())),
        plan_(key_, identity_, options.timing, random_number()),
        watchdog_([this] { enforce_deadline(); }),
        lease_thread_([this] { run_lease_loop(); }) {}

  ~Impl() { resign(); }

  std::optional<std::stop_token> await_term(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [this] { return term_ || !candidate_; });
    if (!term_ || stop.stop_requested()) return {};
    return term_->get_token();
  }

  // It reads the clock itself: after a pause of the whole process, the watchdog may not be first.
  bool leading() {
    end_term_unless([this] { return Clock::now() < deadline_; });
    const std::lock_guard lock(mutex_);
    return term_.has_value();
  }

  Duration time_left() {
    const std::lock_guard lock(mutex_);
    return std::max(std::chrono::floor<Duration>(expiry_ - Clock::now()), Duration::zero());
  }

  std::optional<LeaseTerm> term() {
    const std::lock_guard lock(mutex_);
    return latest_term_;
  }

  void resign() {
    stop_.request_stop();
    std::call_once(resigned_, [this] {
      lease_thread_.join();
      watchdog_.join();
      clear_expiry();
      release();
    });
  }

 private:
  void run_lease_loop() {
    const log::Scope scope({{"lease", key_.text()}});
    log::info("standing for election", {{"identity", identity_}});
    while (detail::sleep_for(std::chrono::ceil<Duration>(plan_.due() - Clock::now()),
                             stop_.get_token())) {
      const Instant sent = Clock::now();
      try {
        step(sent);
      } catch (const Error& error) {
        fail(error, sent);
      } catch (const std::exception& error) {
        fail(Error(ErrorCode::BadResponse, error.what()), sent);
      }
      update_term();
    }
  }

  void step(Instant sent) {
    if (plan_.action() == Action::Read) {
      const std::string before = plan_.holder();
      std::optional<Object> lease = client_.get(lease_kind(), key_);
      if (lease) note_renewal((*lease)["spec"]);
      plan_.read(std::move(lease), Clock::now());
      const std::string holder = plan_.holder();
      if (holder != before && !holder.empty() && holder != identity_) {
        log::info("standing by", {{"leader", holder}});
      }
      return;
    }
    const Json claim = plan_.claim(std::chrono::system_clock::now());
    claimed_ = true;
    plan_.wrote(plan_.action() == Action::Create ? client_.create(claim) : client_.replace(claim),
                sent);
    reported_.reset();
    const std::lock_guard lock(mutex_);
    latest_term_ = {others_renewed_, sent};
  }

  // A renewal that we see happen is recent, whatever the other machine's clock says.
  void note_renewal(const Json& spec) {
    const std::optional<Time> renewed = parse_time(spec["renewTime"].string_or(""));
    if (!renewed || spec["holderIdentity"] == identity_ || renewed == renewal_seen_) return;
    const Duration oldest = renewal_seen_ ? lease_duration_ : std::chrono::hours(24);
    const auto age = std::chrono::system_clock::now() - *renewed;
    others_renewed_ = Clock::now() - std::clamp<Clock::duration>(age, {}, oldest);
    renewal_seen_ = renewed;
  }

  void fail(const Error& error, Instant sent) {
    plan_.failed(error.code(), sent, Clock::now());
    const bool routine = error.status() == 409 || error.code() == ErrorCode::Stopped;
    const bool is_new = !routine && std::exchange(reported_, error.code()) != error.code();
    (is_new ? log::warning : log::debug)(error.what(), {});
  }

  void clear_expiry() {
    const std::lock_guard lock(mutex_);
    expiry_ = {};
  }

  void update_term() {
    const std::optional<Instant> until = plan_.leads_until();
    if (!until) clear_expiry();
    // A renewal that is answered after the deadline begins a new term: the old one is over.
    end_term_unless([&] { return until && Clock::now() < deadline_; });
    std::unique_lock lock(mutex_);
    if (!until || *until <= Clock::now() || !candidate_) return;
    deadline_ = *until;
    expiry_ = deadline_ + margin_;
    if (term_) return;
    term_.emplace();
    changed_.notify_all();
    lock.unlock();
    log::info("became the leader");
  }

  template <class Condition>
  void end_term_unless(const Condition& holds) {
    std::unique_lock lock(mutex_);
    if (!term_ || holds()) return;
    std::stop_source ended = *std::exchange(term_, std::nullopt);
    const bool lost = candidate_;
    if (!rejoin_) candidate_ = false;
    changed_.notify_all();
    lock.unlock();
    ended.request_stop();
    if (!rejoin_) stop_.request_stop();
    if (lost) log::warning("lost the Lease", {{"lease", key_.text()}});
  }

  // On a thread of its own, since the other may be stuck in a request or a name look-up.
  void enforce_deadline() {
    const std::stop_token stop = stop_.get_token();
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return term_.has_value(); }) &&
           !stop.stop_requested()) {
      changed_.wait_until(lock, stop, Instant(deadline_), [] { return false; });
      lock.unlock();
      leading();
      lock.lock();
    }
    candidate_ = false;
    changed_.notify_all();
    lock.unlock();
    end_term_unless([] { return false; });
  }

  // It reads first: a claim that was cut short may have gone through.
  void release() try {
    if (!claimed_) return;
    std::stop_source out_of_time;
    const std::jthread timer([&out_of_time](const std::stop_token& finished) {
      if (detail::sleep_for(kReleaseTime, finished)) out_of_time.request_stop();
    });
    const Client client = client_.with_stop(out_of_time.get_token());
    while (true) {
      plan_.read(client.get(lease_kind(), key_), Clock::now());
      const std::optional<Json> freed = plan_.release(std::chrono::system_clock::now());
      if (!freed) return;
      try {
        client.replace(*freed);
        return log::info("released the Lease", {{"lease", key_.text()}});
      } catch (const Error& error) {
        if (error.code() != ErrorCode::Conflict) throw;
      }
    }
  } catch (const std::exception& error) {
    log::warning("the Lease was not released, so the next leader must wait for it to expire",
                 {{"lease", key_.text()}, {"error", error.what()}});
  }

  const Key key_;
  const std::string identity_;
  const bool rejoin_;
  const Duration margin_;
  const Duration lease_duration_;
  detail::StopScope stop_;
  const Client client_;

  // Only the Lease's thread uses these, until it is joined.
  detail::LeaseStateMachine plan_;
  bool claimed_ = false;
  std::optional<ErrorCode> reported_;
  std::optional<Time> renewal_seen_;
  std::optional<Instant> others_renewed_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<std::stop_source> term_;
  std::optional<LeaseTerm> latest_term_;
  Instant deadline_{};
  Instant expiry_{};  // of our last renewal, as others count
  bool candidate_ = true;

  std::once_flag resigned_;
  std::thread watchdog_;
  std::thread lease_thread_;
};

Election::Election(const Client& client, Key lease, ElectionOptions options)
    : impl_(std::make_unique<Impl>(client, std::move(lease), std::move(options))) {}
Election::Election(Election&&) noexcept = default;
Election& Election::operator=(Election&&) noexcept = default;
Election::~Election() = default;

std::optional<std::stop_token> Election::await_term(const std::stop_token& stop) const {
  return impl_->await_term(stop);
}
bool Election::leading() const {
  return impl_->leading();
}
Duration Election::time_left() const {
  return impl_->time_left();
}
std::optional<LeaseTerm> Election::term() const {
  return impl_->term();
}
void Election::resign() {
  impl_->resign();
}

}  // namespace rootward
