#include "node_stand_in.hpp"

#include <fmt/core.h>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <set>
#include <thread>

#include "pod_events.hpp"
#include "pod_queue.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/http/server.hpp"
#include "rootward/kube/watch.hpp"
#include "scheduling.hpp"
#include "system.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;

constexpr int kWorkers = 6;
constexpr const char* kScheduler = "default-scheduler";
constexpr const char* kNodeLabel = "testing.rootward.io/stand-in";

// 127.BLOCK.0.0/16 is this cluster's alone while it holds the descriptor.
std::pair<int, Descriptor> reserve_address_block() {
  for (int block = 100; block < 255; ++block) {
    if (auto holder = reserve(fmt::format("addresses/{}", block)))
      return {block, std::move(*holder)};
  }
  throw Error(ErrorCode::Conflict, "cannot start another cluster: too many are running");
}

// The last two numbers of an address, never ending in 0 or 255.
std::string host_part(unsigned serial) {
  return fmt::format("{}.{}", serial / 254 % 256, serial % 254 + 1);
}

void register_node(const Client& client, const std::string& name, std::uint16_t port) {
  const auto now = format_time(Time::clock::now());
  const Json room{{"cpu", "1000"}, {"memory", "1000Gi"}, {"pods", "100000"}};
  const Json ready{{"type", "Ready"},
                   {"status", "True"},
                   {"reason", "KubeletReady"},
                   {"lastHeartbeatTime", now},
                   {"lastTransitionTime", now}};
  const Json labels{
      {kNodeLabel, "true"}, {"kubernetes.io/hostname", name}, {"kubernetes.io/os", "linux"}};
  const auto node = client.create(
      {{"apiVersion", "v1"},
       {"kind", "Node"},
       {"metadata", {{"name", name}, {"labels", labels}}},
       {"status",
        {{"addresses", Json::array({{{"type", "InternalIP"}, {"address", "127.0.0.1"}}})},
         {"daemonEndpoints", {{"kubeletEndpoint", {{"Port", port}}}}},
         {"capacity", room},
         {"conditions", Json::array({ready})}}}});
  // Admission taints a new Node as not ready, and the controller that would undo it is off.
  client.patch(node.kind(), node.key(), {{"spec", {{"taints", nullptr}}}});
}

http::ServerResponse log_response(const Container& container, const std::string& pod,
                                  std::string_view query) {
  const bool previous = http::query_value(query, "previous") == "true";
  const auto* run = previous ? container.previous_run() : &container.run;
  const auto which = fmt::format("container \"{}\" in pod \"{}\"", container.name, pod);
  if (run == nullptr) {
    return {.status = 400, .body = fmt::format("previous terminated {} not found", which)};
  }
  if (container.runs == 0) {
    return {.status = 400,
            .body = fmt::format("{} is waiting to start: {}", which, container.reason)};
  }
  const auto limit = [&](std::string_view name) -> std::size_t {
    const auto value = http::query_value(query, name);
    return value ? std::strtoull(value->c_str(), nullptr, 10) : std::string::npos;
  };
  return {.body =
              std::string(tail(run->output(), limit("tailLines")).substr(0, limit("limitBytes")))};
}

// Everything that is kept about one Pod. Only the worker that has taken the Pod touches it.
struct PodRecord {
  PodRecord(std::string pod_uid, std::string ip) : uid(std::move(pod_uid)), model(std::move(ip)) {}
  ~PodRecord() {
    for (const auto& container : model.containers()) {
      if (container.run.process) container.run.process->signal(SIGKILL);
    }
  }

  std::string uid;
  PodModel model;
  std::optional<PodProcesses> processes;
  bool bound = false;
  bool reported_failure = false;
  std::uint64_t written_status = 0;  // its hash; what others write stays until the Pod changes
  PodEventWriter events;
};

struct Reboot {
  RebootOptions options;
  std::set<Key> pods;  // whose status does not show it yet
};

struct PodView {
  std::string address;
  std::vector<Container> containers;
};

}  // namespace

class NodeStandIn::Impl {
 public:
  Impl(const Client& client, const ControlPlane& plane, const ClusterOptions& options)
      : client_(client.with_field_manager("kubelet").with_timeout(15s)),
        plane_(plane),
        write_events_(options.pod_events),
        log_server_([this](const http::ServerRequest& request) { return serve_log(request); },
                    {.tls = [tls = http::TlsContext::server(plane.authority().issue("kubelet"))] {
                      return tls;
                    }}) {
    for (int number = 1; number <= options.nodes; ++number) {
      register_node(client, fmt::format("node-{}", number), log_server_.port());
    }
    watch_nodes();
    await("the Nodes", [this] { return watches_.back().status().synced; });
    watches_.emplace_back(
        client_, pod_kind_,
        WatchHandlers{.list_started = [this] { queue_.start_list(); },
                      .put = [this](const Item& item) { queue_.put(item.key(), item.bytes()); },
                      .erase = [this](const Item& item) { queue_.put(item.key(), ""); },
                      .list_finished = [this] { queue_.finish_list(); }},
        WatchOptions{.quiet = true});
    for (int count = 0; count < kWorkers; ++count) {
      workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
  }

  PodView view(const Key& pod) const {
    const std::lock_guard lock(mutex_);
    const auto found = views_.find(pod);
    return found == views_.end() ? PodView() : found->second;
  }

  std::optional<Container> container(const Key& pod, std::string_view name) const {
    for (auto& each : view(pod).containers) {
      if (name.empty() ? each.role == Container::Role::App : each.name == name) return each;
    }
    return std::nullopt;
  }

  void reboot(const std::string& node, const RebootOptions& options) {
    Reboot reboot{options, {}};
    client_.list(pod_kind_, [&](const Object& pod) { reboot.pods.insert(pod.key()); },
                 {.field_selector = "spec.nodeName=" + node});
    std::unique_lock lock(mutex_);
    std::erase_if(reboot.pods, [this](const Key& key) { return !records_.contains(key); });
    reboots_[node] = std::move(reboot);
    lock.unlock();
    queue_.wake_all();
    await(fmt::format("the Pods of {} to show its reboot", node), [&] {
      const std::lock_guard guard(mutex_);
      return reboots_[node].pods.empty();
    });
  }

 private:
  void watch_nodes() {
    const auto update = [this](const Item& item, bool exists) {
      auto node = item.object();
      {
        const std::lock_guard lock(mutex_);
        nodes_.erase(node.name());
        if (exists) nodes_.emplace(item.key().name, std::move(node));
      }
      queue_.wake_all();
    };
    watches_.emplace_back(
        client_, Kind("v1", "Node"),
        WatchHandlers{.put = [update](const Item& item) { update(item, true); },
                      .erase = [update](const Item& item) { update(item, false); }},
        WatchOptions{.label_selector = kNodeLabel, .quiet = true});
  }

  http::ServerResponse serve_log(const http::ServerRequest& request) const {
    const auto parts = detail::split(request.path, '/');
    if (parts.size() == 5 && parts[1] == "containerLogs") {
      const Key pod{std::string(parts[2]), std::string(parts[3])};
      if (const auto found = container(pod, parts[4])) {
        return log_response(*found, pod.name, request.query);
      }
    }
    return {.status = 404, .body = "the node stand-in serves only the logs of its own Pods"};
  }

  void work(const std::stop_token& stop) {
    const auto client = client_.with_stop(stop);
    while (const auto task = queue_.take(stop)) {
      auto again = kNever;
      std::shared_ptr<PodRecord> record;
      try {
        const auto pod = task->pod.empty() ? Object() : Item(pod_kind_, task->pod).object();
        record = record_of(task->key, pod.uid());
        if (record) again = sync(client, pod, *record);
      } catch (const std::exception& failure) {
        again = Time::clock::now() + 500ms;
        // Races with deletion and a stopped server are normal. A refused write needs a reader.
        const auto* error = dynamic_cast<const Error*>(&failure);
        const bool refused = error == nullptr || error->code() == ErrorCode::BadInput ||
                             (error->code() == ErrorCode::Invalid &&
                              !detail::contains(error->what(), "metadata.uid"));
        if (refused && record && !std::exchange(record->reported_failure, true)) {
          std::cerr << fmt::format("node stand-in: {}: {}\n", task->key.text(), failure.what());
        }
      }
      queue_.done(task->key, again);
    }
  }

  // Drops the record of a Pod that is gone (it has no uid), or was replaced by a namesake.
  std::shared_ptr<PodRecord> record_of(const Key& key, const std::string& uid) {
    std::shared_ptr<PodRecord> ended;  // destroyed after the lock is released
    const std::lock_guard lock(mutex_);
    if (const auto found = records_.find(key); found != records_.end()) {
      if (found->second->uid == uid) return found->second;
      ended = std::move(records_.extract(found).mapped());
      if (!ended->processes) views_.erase(key);
      for (auto& [node, reboot] : reboots_) reboot.pods.erase(key);
    }
    if (uid.empty()) return nullptr;
    views_.erase(key);
    // 198.18.0.0/15 is set aside for benchmarks, and leads nowhere.
    return records_[key] = std::make_shared<PodRecord>(uid, "198.18." + host_part(next_ip_++));
  }

  Time sync(const Client& client, const Object& pod, PodRecord& record) {
    const auto now = Time::clock::now();
    const auto node = pod["spec"]["nodeName"].string_or("");
    if (node.empty()) {
      schedule(client, pod, record, now);
      return kNever;
    }
    std::unique_lock lock(mutex_);
    const auto found = nodes_.find(node);
    if (found == nodes_.end()) return kNever;
    const bool lost = found->second.condition("Ready")["status"] == "Unknown";
    const auto& reboot = reboots_[node];
    const auto rebooted =
        reboot.pods.contains(pod.key()) ? std::optional(reboot.options) : std::nullopt;
    lock.unlock();

    auto again = kNever;
    if (lost) {
      mark_not_ready(client, pod, record, now);
    } else {
      again = run_pod(client, pod, record, now, rebooted);
    }
    if (rebooted) {
      lock.lock();
      reboots_[node].pods.erase(pod.key());
    }
    return again;
  }

  // No kubelet answers for the Pod, so its containers stay as they were, and so does its deletion.
  void mark_not_ready(const Client& client, const Object& pod, PodRecord& record, Time now) const {
    if (pod.condition("Ready")["status"] != "True") return;
    if (write_status(client, pod, record, record.model.lost_status(pod, now))) {
      write_event(client, pod, record,
                  {true, "NodeNotReady", "Node is not ready", "", "node-controller"});
    }
  }

  Time run_pod(const Client& client, const Object& pod, PodRecord& record, Time now,
               const std::optional<RebootOptions>& reboot) {
    // A Pod that someone has declared finished is never brought back.
    const auto& phase = pod["status"]["phase"];
    const bool finished = phase == "Succeeded" || phase == "Failed";
    auto again = kNever;
    if (!finished && reboot) {
      record.model.reboot(pod, now, *reboot);
      write_status(client, pod, record, record.model.status(pod, now));
    }
    if (!finished || !record.model.stopped()) {
      again = record.model.advance(pod, now, [&](Container& container, const Json& spec) {
        if (!record.processes) {
          const auto address = fmt::format("127.{}.{}", block_.first, host_part(next_address_++));
          record.processes.emplace(client, plane_, pod, address, record.model.ip());
        }
        return record.processes->step(pod, container, spec, now);
      });
      // Logs and Events come first, so that whoever sees the status can rely on them.
      const auto events = record.model.take_events();
      publish(pod.key(), record);
      for (const auto& event : events) write_event(client, pod, record, event);
      if (!finished) write_status(client, pod, record, record.model.status(pod, now));
    }
    if (pod.deleting() && record.model.stopped() &&
        pod["metadata"]["deletionGracePeriodSeconds"] != 0) {
      client.remove(pod_kind_, pod.key(), {.uid = pod.uid(), .grace_period = 0s});
    }
    return again;
  }

  void publish(const Key& key, const PodRecord& record) {
    PodView view{record.processes ? record.processes->address() : "", record.model.containers()};
    const std::lock_guard lock(mutex_);
    std::swap(views_[key], view);
  }

  void schedule(const Client& client, const Object& pod, PodRecord& record, Time now) {
    if (record.bound || pod.deleting() || !pod["spec"]["schedulingGates"].empty() ||
        pod["spec"]["schedulerName"] != kScheduler) {
      return;
    }
    std::unique_lock lock(mutex_);
    const auto [candidates, message] = place(pod, nodes_);
    lock.unlock();

    if (candidates.empty()) {
      if (record.written_status == 0) {
        write_event(client, pod, record, {true, "FailedScheduling", message, "", kScheduler});
      }
      write_status(client, pod, record, record.model.unschedulable_status(pod, now, message));
      return;
    }
    const auto& node = candidates[next_node_++ % candidates.size()];
    client.create_subresource(pod_kind_, pod.key(), "binding",
                              {{"apiVersion", "v1"},
                               {"kind", "Binding"},
                               {"metadata", {{"name", pod.name()}, {"uid", pod.uid()}}},
                               {"target", {{"kind", "Node"}, {"name", node}}}});
    record.bound = true;
    write_event(
        client, pod, record,
        {false, "Scheduled", fmt::format("Successfully assigned {} to {}", pod.key().text(), node),
         "", kScheduler});
  }

  // Returns whether there was anything to write.
  bool write_status(const Client& client, const Object& pod, PodRecord& record,
                    const Json& status) const {
    const auto hash = detail::stable_hash(status.dump());
    if (status.empty() || hash == record.written_status) return false;
    client.patch(pod_kind_, pod.key(), {{"metadata", {{"uid", pod.uid()}}}, {"status", status}},
                 {.type = PatchType::Strategic, .subresource = "status"});
    record.written_status = hash;
    return true;
  }

  void write_event(const Client& client, const Object& pod, PodRecord& record,
                   const PodEvent& event) const {
    if (write_events_) record.events.write(client, pod, event);
  }

  const Kind pod_kind_{"v1", "Pod"};
  const Client client_;
  const ControlPlane& plane_;
  const bool write_events_;
  const std::pair<int, Descriptor> block_ = reserve_address_block();
  std::atomic<unsigned> next_address_ = 0;
  std::atomic<unsigned> next_node_ = 0;
  PodQueue queue_;

  mutable std::mutex mutex_;
  unsigned next_ip_ = 0;
  std::map<std::string, Object> nodes_;
  std::map<Key, std::shared_ptr<PodRecord>> records_;
  std::map<Key, PodView> views_;
  std::map<std::string, Reboot> reboots_;  // the latest of each node

  // Last, so that their threads stop first.
  http::Server log_server_;
  std::vector<Watch> watches_;
  std::vector<std::jthread> workers_;
};

NodeStandIn::NodeStandIn(const Client& client, const ControlPlane& plane,
                         const ClusterOptions& options)
    : impl_(options.nodes > 0 ? std::make_unique<Impl>(client, plane, options) : nullptr) {}
NodeStandIn::~NodeStandIn() = default;

void NodeStandIn::reboot(const std::string& node, const RebootOptions& options) {
  if (impl_) impl_->reboot(node, options);
}

std::string NodeStandIn::address(const Key& pod) const {
  return impl_ ? impl_->view(pod).address : "";
}

std::optional<Container> NodeStandIn::container(const Key& pod, std::string_view name) const {
  return impl_ ? impl_->container(pod, name) : std::nullopt;
}

}  // namespace rootward::testing
