// The steps from an object's bytes to a scrape's, and the controllers' queue. data/ holds one of
// system/workloads.py's workloads, as an API server encoded it.
#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "admission/src/guard/rules.hpp"
#include "admission/src/webhook_impl.hpp"
#include "index/object_index.hpp"
#include "kinds/registry.hpp"
#include "metrics/src/gauges/workload_series.hpp"
#include "model/private_access.hpp"
#include "review.hpp"
#include "rootward/base/environment.hpp"
#include "rootward/http/gzip.hpp"
#include "rootward/kube/detail/field_table.hpp"
#include "sdk/src/controller/schedule.hpp"
#include "tracker/history.hpp"

namespace rootward {
namespace {

namespace model = rollout::detail;
const Kind kPod("v1", "Pod");
const Kind kReplicaSet("apps/v1", "ReplicaSet");
const Kind kDeployment("apps/v1", "Deployment");

std::string sample(const Kind& kind, bool protobuf) {
  return detail::read_file(
      fmt::format("{}{}{}", ROOTWARD_BENCH_DATA "/", kind.name(), protobuf ? ".protobuf" : ".json"),
      "a sample");
}

model::Projection project(const Kind& kind, std::string_view bytes, bool protobuf) {
  return model::project(protobuf ? detail::ItemAccess::protobuf(kind, bytes) : Item(kind, bytes));
}

void decoding(benchmark::State& state, const Kind& kind) {
  const bool protobuf = state.range(0) != 0;
  const std::string bytes = sample(kind, protobuf);
  while (state.KeepRunning()) benchmark::DoNotOptimize(project(kind, bytes, protobuf));
  state.SetBytesProcessed(state.iterations() * std::ssize(bytes));
}
BENCHMARK_CAPTURE(decoding, pod, kPod)->ArgName("protobuf")->DenseRange(0, 1);
BENCHMARK_CAPTURE(decoding, replica_set, kReplicaSet)->ArgName("protobuf")->DenseRange(0, 1);
BENCHMARK_CAPTURE(decoding, deployment, kDeployment)->ArgName("protobuf")->DenseRange(0, 1);

// A Deployment whose rollout is complete.
class Scene {
 public:
  explicit Scene(int pods) {
    model::Projection deployment = project(kDeployment, sample(kDeployment, true), true);
    auto& workload = std::get<model::Workload>(deployment.value);
    workload.wanted = workload.replicas = workload.updated = workload.ready = workload.available =
        pods;
    uid_ = workload.uid;
    index_.put(std::move(deployment));
    index_.put(project(kReplicaSet, sample(kReplicaSet, true), true));
    const std::string bytes = sample(kPod, true);
    for (int i = 0; i < pods; ++i) {
      model::Projection pod = project(kPod, bytes, true);
      pod.uid = std::get<model::Pod>(pod.value).uid = model::Uid::of(fmt::format("pod-{}", i));
      index_.put(std::move(pod));
    }
  }

  model::Judgement judge() const {
    return model::judge(index_.evidence(*index_.find(uid_)), now_, {});
  }

 private:
  model::Index index_;
  model::Uid uid_;
  Time now_ = std::chrono::system_clock::now();
};

void verdict(benchmark::State& state) {
  const Scene scene(static_cast<int>(state.range(0)));
  if (scene.judge().progress.ready != state.range(0)) state.SkipWithError("Pods are missing");
  while (state.KeepRunning()) benchmark::DoNotOptimize(scene.judge());
}
BENCHMARK(verdict)->ArgName("pods")->Arg(3)->Arg(500)->Arg(5000);

void exposition(benchmark::State& state) {
  constexpr int kWorkloads = 5000;
  const rollout::Verdict complete = model::Access::verdict(kDeployment, {}, 1, Scene(3).judge());
  const model::Stamp stamp(std::chrono::system_clock::now());
  std::vector<rollout::Rollout> rollouts;
  for (int i = 0; i < kWorkloads; ++i) {
    const rollout::Verdict judged = model::Access::verdict_like(
        complete, {fmt::format("team-{}", i / 100), fmt::format("service-{}", i)}, 1);
    rollouts.push_back(model::Access::rollout(
        {{}, judged, nullptr, {.started = stamp, .completed = stamp}, stamp, 1}));
  }
  std::string piece;
  while (state.KeepRunning()) {
    http::BodyStream stream = metrics::stream_workload_series(rollouts);
    if (state.range(0) != 0) stream = http::gzip(std::move(stream));
    while (stream(piece)) piece.clear();
  }
  state.SetItemsProcessed(state.iterations() * kWorkloads);
}
BENCHMARK(exposition)->ArgName("gzip")->DenseRange(0, 1)->Unit(benchmark::kMillisecond);

// One turn of one key, while the others wait.
void work_queue(benchmark::State& state) {
  detail::Schedule schedule(Duration(5), Duration(60'000), 1);
  const detail::Instant now = std::chrono::steady_clock::now();
  for (int i = 0; i < state.range(0); ++i)
    schedule.add({"shop", fmt::format("service-{}", i)}, now);
  while (state.KeepRunning()) {
    const Key key = schedule.take(now).value_or(detail::Schedule::Turn()).key;
    schedule.succeeded(key, {}, now);
    schedule.add(key, now);
  }
}
BENCHMARK(work_queue)->ArgName("keys")->Arg(1000)->Arg(10'000);

// From a review's bytes to the guard's rule. guard-bench adds TLS and the caches.
void admission_review(benchmark::State& state) {
  namespace guard = admission::detail;
  const std::string bytes = review_of(Object(Json::parse(sample(kDeployment, false))));
  while (state.KeepRunning()) {
    const auto review = admission::Request::parse(bytes);
    const guard::Edit edit = guard::compare(
        model::project_workload(Item(review.kind(), guard::RequestAccess::old_object_text(review))),
        model::project_workload(Item(review.kind(), guard::RequestAccess::object_text(review))));
    benchmark::DoNotOptimize(guard::decide(edit, {.own = guard::Activity::Rolling}));
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(bytes));
}
BENCHMARK(admission_review);

}  // namespace
}  // namespace rootward
