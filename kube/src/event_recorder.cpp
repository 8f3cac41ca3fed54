#include "rootward/kube/event_recorder.hpp"

#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "event_policy.hpp"
#include "rootward/kube/detail/backoff.hpp"
#include "rootward/kube/detail/stop_scope.hpp"
#include "rootward/kube/detail/strings.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"

namespace rootward {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int kMostTries = 4;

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

}  // namespace

class EventRecorder::Impl {
 public:
  Impl(const Client& client, RecorderOptions options)
      : stop_(client),
        client_(client.with_stop(stop_.get_token())),
        component_(std::move(options.component)),
        enabled_(std::move(options.enabled)),
        queue_(std::max<std::size_t>(options.capacity, 1)),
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
    return changed_.wait_for(lock, stop_.get_token(), timeout,
                             [this] { return queue_.empty() && !writing_; });
  }

 private:
  void run() {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop_.get_token(), [this] { return !queue_.empty(); }) &&
           !stop_.stop_requested()) {
      Event event = queue_.pop();
      writing_ = true;
      lock.unlock();
      try {
        deliver(event);
      } catch (const std::exception& error) {
        log::error(detail::concat("cannot write an Event: ", error.what()));
      }
      lock.lock();
      writing_ = false;
      changed_.notify_all();
    }
  }

  void deliver(Event& event) {
    detail::EventSeries::Occurrence once{.name = event.name, .count = 1};
    auto* occurrence = event.name.empty() ? series_.admit(event, Clock::now()) : &once;
    if (occurrence == nullptr) return;
    if (occurrence->name.empty()) {
      const auto instant =
          static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch().count());
      occurrence->name =
          detail::concat(event.subject.name.substr(0, 200), '.', detail::hex(instant));
    }
    detail::Backoff backoff(200ms, 10s);
    for (int tries = 1; !enabled_ || enabled_(); ++tries) {
      try {
        return write(event, *occurrence);
      } catch (const Error& error) {
        if (error.code() == ErrorCode::Stopped) return;
        if (!worth_retrying(error, event, tries)) return report(error);
      }
      if (!detail::sleep_for(backoff.next(), stop_.get_token())) return;
    }
  }

  bool worth_retrying(const Error& error, const Event& event, int tries) {
    if (is_outage(error)) {
      last_outage_ = Clock::now();
      return !event.name.empty() || tries < kMostTries;
    }
    // A server that has just restarted refuses everyone until it has read its RBAC rules. If we had
    // nothing to write meanwhile, we did not see it go.
    if (error.code() == ErrorCode::Forbidden) {
      return (last_outage_ && Clock::now() < *last_outage_ + 30s) ||
             (!reported_.contains(ErrorCode::Forbidden) && tries < kMostTries);
    }
    return (error.status() >= 500 || error.status() == 401) && tries < kMostTries;
  }

  bool is_cluster_scoped(const Kind& kind) const try {
    const std::optional<Resource> resource = client_.find_resource(kind);
    return resource && !resource->namespaced;
  } catch (const Error& error) {
    if (error.status() < 500) throw;
    return false;  // one broken aggregated API must not hold up every Event behind this one
  }

  void write(Event& event, detail::EventSeries::Occurrence& occurrence) {
    // The server takes Events about a cluster-scoped object only in "default".
    if (is_cluster_scoped(event.subject.kind)) {
      if (event.message_elsewhere && !event.ns.empty() && event.ns != "default") {
        if (event.message_elsewhere->empty()) return;
        event.message = *event.message_elsewhere;
      }
      event.ns.clear();
    }
    const Key key{event.ns.empty() ? "default" : event.ns, occurrence.name};
    try {
      if (occurrence.written) {
        client_.patch({"v1", "Event"}, key,
                      {{"count", occurrence.count}, {"lastTimestamp", format_time(*event.time)}});
        return;
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::NotFound) throw;  // else it has expired
    }
    try {
      client_.create(event_object(event, key, occurrence.count, component_));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::AlreadyExists) throw;
    }
    occurrence.written = true;
  }

  void report(const Error& error) {
    const bool routine =
        error.reason() == "NamespaceTerminating" || error.code() == ErrorCode::NotFound;
    if (!routine && reported_.insert(error.code()).second) {
      log::warning(error.what());
    } else {
      log::debug(error.what());
    }
  }

  detail::StopScope stop_;
  const Client client_;
  const std::string component_;
  const std::function<bool()> enabled_;

  // The thread's alone.
  detail::EventSeries series_;
  std::set<ErrorCode> reported_;
  std::optional<Clock::time_point> last_outage_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  detail::EventQueue queue_;
  bool writing_ = false;
  bool dropped_ = false;
  std::thread thread_;
};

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
