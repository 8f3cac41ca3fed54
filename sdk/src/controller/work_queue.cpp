#include "work_queue.hpp"

#include <algorithm>
#include <utility>

#include "metric_family.hpp"

namespace rootward::detail {
namespace {

using Clock = std::chrono::steady_clock;
using Buckets = Histogram::BucketBoundaries;

// A key that keeps asking for less than this waits longer by a step each time, up to the longest.
constexpr Duration kImmediateRequeue(10);
constexpr Duration kPaceStep(5);
constexpr Duration kSlowestPace = std::chrono::seconds(1);
constexpr int kHotLoopTurns = 20;

double in_seconds(Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

// client-go's, rounding errors included: dashboards match on the text of `le`.
Buckets queue_buckets() {
  Buckets buckets{10e-9};
  while (buckets.size() < 12) buckets.push_back(buckets.back() * 10);
  return buckets;
}

Buckets reconcile_buckets() {
  return {0.005, 0.01, 0.025, 0.05, 0.1,  0.15, 0.2,  0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6,
          0.7,   0.8,  0.9,   1,    1.25, 1.5,  1.75, 2,    2.5, 3,    3.5, 4,    4.5, 5,
          6,     7,    8,     9,    10,   15,   20,   25,   30,  40,   50,  60};
}

}  // namespace

struct WorkQueue::Metrics {
  template <class Metric, class... More>
  Metric& make(const char* metric, const char* help, const prometheus::Labels& labels,
               const More&... more) {
    return family<Metric>(registry, metric, help).Add(labels, more...);
  }
  Counter& result(const char* label) {
    return make<Counter>("controller_runtime_reconcile_total", "Reconciles, by how they ended.",
                         {{"controller", name}, {"result", label}});
  }

  std::vector<Counter*> trigger_counters() {
    std::vector<Counter*> counters;
    counters.reserve(kTriggerNames.size());
    for (const std::string_view trigger : kTriggerNames) {
      counters.push_back(&make<Counter>("rootward_reconcile_triggers_total",
                                        "Reconciles, by what triggered them.",
                                        {{"controller", name}, {"trigger", std::string(trigger)}}));
    }
    return counters;
  }

  prometheus::Registry& registry;
  std::string name;
  prometheus::Labels controller{{"controller", name}};
  prometheus::Labels queue{{"controller", name}, {"name", name}};

  std::vector<Counter*> triggers = trigger_counters();
  Counter& success = result("success");
  Counter& requeue_after = result("requeue_after");
  Counter& requeue = result("requeue");
  Counter& error = result("error");
  Counter& errors = make<Counter>("controller_runtime_reconcile_errors_total",
                                  "Reconciles that threw.", controller);
  Counter& terminal_errors =
      make<Counter>("controller_runtime_terminal_reconcile_errors_total",
                    "Reconciles that threw an error that is not retried.", controller);
  Histogram& time = make<Histogram>("controller_runtime_reconcile_time_seconds",
                                    "How long a reconcile takes.", controller, reconcile_buckets());
  Gauge& active = make<Gauge>("controller_runtime_active_workers",
                              "Workers that are reconciling now.", controller);
  Gauge& workers =
      make<Gauge>("controller_runtime_max_concurrent_reconciles", "Workers in all.", controller);
  Gauge& depth = make<Gauge>("workqueue_depth", "Keys that wait for a worker.", queue);
  Counter& adds =
      make<Counter>("workqueue_adds_total", "Keys that were added and not yet waiting.", queue);
  Counter& retries =
      make<Counter>("workqueue_retries_total", "Keys that were put back with a delay.", queue);
  Histogram& waited = make<Histogram>("workqueue_queue_duration_seconds",
                                      "How long a key waits for a worker.", queue, queue_buckets());
  Histogram& worked = make<Histogram>("workqueue_work_duration_seconds",
                                      "How long a worker holds a key.", queue, queue_buckets());
  Gauge& unfinished = make<Gauge>("workqueue_unfinished_work_seconds",
                                  "The ages of the reconciles under way, summed.", queue);
  Gauge& longest = make<Gauge>("workqueue_longest_running_processor_seconds",
                               "The age of the oldest reconcile under way.", queue);
};

WorkQueue::WorkQueue(Schedule schedule, const std::string& name, int workers,
                     prometheus::Registry& registry)
    : metrics_(std::make_unique<Metrics>(registry, name)), schedule_(std::move(schedule)) {
  metrics_->workers.Set(workers);
}

WorkQueue::~WorkQueue() = default;

void WorkQueue::add(const Key& key, Wake wake, Cause cause) {
  cause.own_status = wake == Wake::OwnStatus;
  const Lane lane = cause.type == TriggerType::Start || cause.listed ? Lane::Backlog : Lane::Fresh;
  const std::lock_guard lock(mutex_);
  add_cause(causes_[key], std::move(cause));
  wake == Wake::OwnStatus ? schedule_.add_unless_failing(key, Clock::now(), lane)
                          : schedule_.add(key, Clock::now(), lane);
  if (schedule_.depth() > 0) changed_.notify_one();
}

std::optional<WorkQueue::Turn> WorkQueue::take(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const Instant now = Clock::now();
    if (std::optional<Schedule::Turn> turn = schedule_.take(now)) {
      metrics_->waited.Observe(in_seconds(now - turn->due));
      running_.emplace(turn->key, now);
      Causes causes;
      if (auto waiting = causes_.extract(turn->key)) causes = std::move(waiting.mapped());
      if (deferred_.erase(turn->key) == 0 && turn->timer) {
        add_cause(causes, {turn->after_failure ? TriggerType::Retry : TriggerType::Timer});
      }
      // Workers are woken one at a time, so each passes on whatever work or timer is left.
      if (schedule_.depth() > 0 || schedule_.next_timer()) changed_.notify_one();
      return Turn{std::move(turn->key), std::move(causes)};
    }
    const std::optional<Instant> timer = schedule_.next_timer();
    changed_.wait_until(lock, stop, timer.value_or(now + std::chrono::hours(24)),
                        [&] { return schedule_.depth() > 0 || schedule_.next_timer() != timer; });
  }
  return {};
}

void WorkQueue::defer(const Turn& turn, Duration wait) {
  const std::lock_guard lock(mutex_);
  for (Cause& later : std::exchange(causes_[turn.key], turn.causes)) {
    add_cause(causes_[turn.key], std::move(later));
  }
  deferred_.insert(turn.key);
  running_.erase(turn.key);
  schedule_.deferred(turn.key, wait, Clock::now());
}

void WorkQueue::count_triggers(const Causes& causes) {
  std::array<bool, kTriggerNames.size()> counted{};
  for (const Cause& cause : causes) {
    const auto type = static_cast<std::size_t>(cause.type);
    if (!std::exchange(counted.at(type), true)) metrics_->triggers[type]->Increment();
  }
}

bool WorkQueue::busy() {
  const std::lock_guard lock(mutex_);
  return !running_.empty();
}

bool WorkQueue::idle() {
  const std::lock_guard lock(mutex_);
  return running_.empty() && schedule_.depth() == 0;
}

std::optional<Duration> WorkQueue::slowed_down(const Key& key, std::optional<Duration> again) {
  if (!again || *again >= kImmediateRequeue) {
    immediate_requeues_.erase(key);
    return again;
  }
  return std::max(*again, std::min(immediate_requeues_[key]++ * kPaceStep, kSlowestPace));
}

bool WorkQueue::succeeded(const Key& key, std::optional<Duration> again) {
  const std::lock_guard lock(mutex_);
  const Instant now = Clock::now();
  (again ? metrics_->requeue_after : metrics_->success).Increment();
  if (again) metrics_->retries.Increment();
  end_turn(key, now);
  schedule_.succeeded(key, slowed_down(key, again), now);
  const auto requeues = immediate_requeues_.find(key);
  return requeues != immediate_requeues_.end() && requeues->second == kHotLoopTurns;
}

void WorkQueue::gave_up(const Key& key) {
  metrics_->error.Increment();
  metrics_->errors.Increment();
  metrics_->terminal_errors.Increment();
  const std::lock_guard lock(mutex_);
  const Instant now = Clock::now();
  end_turn(key, now);
  immediate_requeues_.erase(key);
  schedule_.gave_up(key, now);
}

Duration WorkQueue::failed(const Key& key) {
  metrics_->error.Increment();
  metrics_->errors.Increment();
  return back_off(key, Duration::max());
}

Duration WorkQueue::postponed(const Key& key) {
  metrics_->requeue.Increment();
  // What it waits for may be another object's rollout, whose end does not wake it.
  return back_off(key, std::chrono::seconds(5));
}

Duration WorkQueue::back_off(const Key& key, Duration at_most) {
  const std::lock_guard lock(mutex_);
  const Instant now = Clock::now();
  metrics_->retries.Increment();
  end_turn(key, now);
  return schedule_.failed(key, now, at_most);
}

void WorkQueue::end_turn(const Key& key, Instant now) {
  const double took = in_seconds(now - running_.extract(key).mapped());
  metrics_->time.Observe(took);
  metrics_->worked.Observe(took);
}

void WorkQueue::update_gauges() {
  const std::lock_guard lock(mutex_);
  const Instant now = Clock::now();
  double unfinished = 0;
  double longest = 0;
  for (const auto& [key, since] : running_) {
    unfinished += in_seconds(now - since);
    longest = std::max(longest, in_seconds(now - since));
  }
  metrics_->unfinished.Set(unfinished);
  metrics_->longest.Set(longest);
  metrics_->active.Set(static_cast<double>(running_.size()));
  metrics_->depth.Set(static_cast<double>(schedule_.depth()));
  const std::uint64_t counted = std::exchange(adds_counted_, schedule_.adds());
  metrics_->adds.Increment(static_cast<double>(adds_counted_ - counted));
}

}  // namespace rootward::detail
