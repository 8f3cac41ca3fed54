#include "rootward/kube/event_recorder.hpp"

#include <fmt/core.h>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "held_events.hpp"
#include "rootward/base/backoff.hpp"
#include "rootward/base/stop_scope.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/rights.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"

namespace rootward {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kStandbyPoll = 250ms;
// Inside the hour for which Events are kept, so that its name still prevents a duplicate.
constexpr auto kHeldFor = 45min;
constexpr auto kWarningHeldFor = 24h;
constexpr auto kHandover = 1min;  // longer than a leader takes to be replaced

Json event_object(const Event& event, const Key& key, int count, const std::string& component) {
  const std::string when = format_time(*event.time);
  Json subject = {{"apiVersion", event.subject.kind.api_version()},
                  {"kind", printable(event.subject.kind.name())},
                  {"name", printable(event.subject.name)},
                  {"uid", event.subject.uid}};
  if (!event.ns.empty()) subject.set("namespace", event.ns);
  // kubectl prints these as they are.
  Labels annotations = event.annotations;
  for (auto& [name, value] : annotations) value = printable(value);
  return {{"apiVersion", "v1"},
          {"kind", "Event"},
          {"metadata", {{"name", key.name}, {"namespace", key.ns}, {"annotations", annotations}}},
          {"involvedObject", std::move(subject)},
          {"type", event.type == EventType::Warning ? "Warning" : "Normal"},
          {"reason", truncated(printable(event.reason), 128)},
          {"message", truncated(printable(event.message), 1024)},
          {"source", {{"component", component}}},
          {"reportingComponent", component},
          {"firstTimestamp", when},
          {"lastTimestamp", format_time(event.sort_time.value_or(*event.time))},
          {"count", count}};
}

bool is_outage(const Error& error) {
  return error.code() == ErrorCode::Unreachable || error.code() == ErrorCode::Timeout ||
         error.code() == ErrorCode::Throttled || error.status() == 503;
}

// Someone may yet fix RBAC, credentials, admission or the server. An invalid Event stays invalid.
bool is_retryable(const Error& error) {
  return error.code() != ErrorCode::Invalid && error.code() != ErrorCode::BadInput &&
         error.code() != ErrorCode::NotFound && error.reason() != "NamespaceTerminating";
}

}  // namespace

class EventRecorder::Impl {
 public:
  Impl(const Client& client, RecorderOptions options)
      : stop_(client.stop_token()),
        client_(client.with_stop(stop_.get_token())),
        component_(std::move(options.component)),
        enabled_(std::move(options.enabled)),
        queue_(std::max<std::size_t>(options.capacity, 1)),
        held_(std::max<std::size_t>(options.capacity, 1)),
        thread_([this] { run(); }) {}

  ~Impl() {
    stop_.request_stop();
    thread_.join();
  }

  void record(Event event) {
    if (!event.time) event.time = std::chrono::system_clock::now();
    std::unique_lock lock(mutex_);
    const bool first_drop = !queue_.push(std::move(event)) && !std::exchange(dropped_, true);
    changed_.notify_all();
    lock.unlock();
    if (first_drop)
      log::warning("Events come faster than they can be written, so minor ones are dropped");
  }

  bool flush(Duration timeout) {
    std::unique_lock lock(mutex_);
    const auto now = Clock::now();
    held_.retry_all_at(now);
    changed_.notify_all();
    return changed_.wait_for(lock, stop_.get_token(), timeout, [&] {
      return queue_.empty() && !writing_ &&
             held_.next_due().value_or(Clock::time_point::max()) > now;
    });
  }

 private:
  bool enabled() const { return !enabled_ || enabled_(); }

  void run() {
    std::unique_lock lock(mutex_);
    while (!stop_.stop_requested()) {
      const auto due = held_.next_due();
      if (queue_.empty() && (!due || *due > Clock::now())) {
        changed_.wait_until(lock, stop_.get_token(), due.value_or(Clock::now() + 24h),
                            [&] { return !queue_.empty() || held_.next_due() != due; });
        continue;
      }
      std::optional<Event> event = queue_.empty() ? std::nullopt : std::optional(queue_.pop());
      writing_ = true;
      lock.unlock();
      try {
        event ? deliver_new(std::move(*event)) : deliver_held();
      } catch (const std::exception& error) {
        log::error(fmt::format("cannot write an Event: {}", error.what()));
      }
      lock.lock();
      writing_ = false;
      changed_.notify_all();
    }
  }

  void deliver_new(Event event) {
    detail::EventSeries::Occurrence once{.name = event.name, .count = 1};
    auto* occurrence = event.name.empty() ? series_.admit(event, Clock::now()) : &once;
    if (occurrence == nullptr) return;
    if (occurrence->name.empty()) {
      const auto instant =
          static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch().count());
      occurrence->name =
          fmt::format("{}.{}", event.subject.name.substr(0, 200), detail::hex(instant));
    }
    if (occurrence->count > 1) {
      const std::lock_guard lock(mutex_);
      held_.forget(occurrence->name);
    }
    if (deliver({std::move(event), *occurrence})) occurrence->written = true;
  }

  void deliver_held() {
    const bool may_write = enabled();
    std::unique_lock lock(mutex_);
    if (!may_write) {
      held_.expire(Clock::now());
      return held_.retry_all_at(Clock::now() + kStandbyPoll);
    }
    std::optional<detail::PendingEvent> pending = held_.take(Clock::now());
    lock.unlock();
    if (!pending || !deliver(std::move(*pending))) return;
    lock.lock();
    if (!held_.next_due()) logged_errors_.clear();  // log the next failure again
  }

  // Returns whether it was written. An outage stops every write, so that is waited out here.
  bool deliver(detail::PendingEvent pending) {
    for (detail::Backoff backoff(200ms, 10s); enabled();) {
      try {
        write(pending.event, pending.occurrence);
        const std::lock_guard lock(mutex_);
        held_.wrote(pending.event.ns, Clock::now());
        return true;
      } catch (const Error& error) {
        if (error.code() == ErrorCode::Stopped) return false;
        if (!is_outage(error)) {
          log_error(error);
          if (is_retryable(error)) hold(std::move(pending), true);
          return false;
        }
        last_outage_ = Clock::now();
      }
      if (!detail::sleep_for(backoff.next(), stop_.get_token())) return false;
    }
    // The leader may go without writing it. Only a name keeps it from being written twice.
    if (!pending.event.name.empty()) hold(std::move(pending), false);
    return false;
  }

  bool after_outage() const { return last_outage_ && Clock::now() < *last_outage_ + 30s; }

  Duration time_to_hold(const Event& event, bool rejected) const {
    if (rejected && event.essential && event.type == EventType::Warning) return kWarningHeldFor;
    return rejected || event.essential || after_outage() ? kHeldFor : kHandover;
  }

  void hold(detail::PendingEvent pending, bool rejected) {
    const auto now = Clock::now();
    const std::string ns = pending.event.ns;
    if (!pending.expiry) pending.expiry = now + time_to_hold(pending.event, rejected);
    std::unique_lock lock(mutex_);
    const bool fits = held_.hold(std::move(pending), now);
    if (!rejected) return;
    held_.failed(ns, now);
    const bool first_drop = !fits && !std::exchange(dropped_, true);
    lock.unlock();
    if (first_drop) log::warning("too many Events are being refused, so minor ones are dropped");
  }

  bool is_cluster_scoped(const Kind& kind) const try {
    const std::optional<ApiResource> resource = client_.find_resource(kind);
    return resource && !resource->namespaced;
  } catch (const Error& error) {
    if (error.status() < 500) throw;
    return false;  // one broken aggregated API must not hold up every Event behind this one
  }

  void write(Event event, const detail::EventSeries::Occurrence& occurrence) {
    // The server takes Events about a cluster-scoped object only in "default".
    if (is_cluster_scoped(event.subject.kind)) {
      if (event.message_elsewhere && !event.ns.empty() && event.ns != "default") {
        if (event.message_elsewhere->empty()) return;
        event.message = *event.message_elsewhere;
      }
      event.ns.clear();
    }
    const Key key{event.ns.empty() ? "default" : event.ns, occurrence.name};
    const auto raise_count = [&] {
      client_.patch({"v1", "Event"}, key,
                    {{"count", occurrence.count}, {"lastTimestamp", format_time(*event.time)}});
    };
    try {
      if (occurrence.written) return raise_count();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::NotFound) throw;  // else it has expired
    }
    try {
      client_.create(event_object(event, key, occurrence.count, component_));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::AlreadyExists) throw;
      if (occurrence.count > 1) raise_count();  // an earlier one was held, and written since
    }
  }

  void log_error(const Error& error) {
    // A server that has just restarted answers 403 to everyone until it has read its RBAC rules.
    const bool routine = error.reason() == "NamespaceTerminating" ||
                         error.code() == ErrorCode::NotFound ||
                         (error.code() == ErrorCode::Forbidden && after_outage());
    if (!routine && logged_errors_.insert(error.code()).second) {
      log::warning(error.what());
    } else {
      log::debug(error.what());
    }
  }

  detail::StopScope stop_;
  const Client client_;
  const std::string component_;
  const std::function<bool()> enabled_;

  // Used only on the thread.
  detail::EventSeries series_;
  std::set<ErrorCode> logged_errors_;
  std::optional<Clock::time_point> last_outage_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  detail::EventQueue queue_;
  detail::HeldEvents held_;
  bool writing_ = false;
  bool dropped_ = false;
  std::thread thread_;
};

detail::Right detail::event_right(bool counts_repeats) {
  Right right{"", "events", {"create"}, "", Right::Scope::Watched};
  if (counts_repeats) right.verbs.emplace_back("patch");
  return right;
}

EventRecorder::EventRecorder(const Client& client, RecorderOptions options)
    : impl_(std::make_unique<Impl>(client, std::move(options))) {}
EventRecorder::EventRecorder(EventRecorder&&) noexcept = default;
EventRecorder& EventRecorder::operator=(EventRecorder&&) noexcept = default;
EventRecorder::~EventRecorder() = default;

void EventRecorder::record(Event event) const {
  impl_->record(std::move(event));
}
bool EventRecorder::flush(Duration timeout) const {
  return impl_->flush(timeout);
}

}  // namespace rootward
