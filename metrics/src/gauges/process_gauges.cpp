// The metrics that describe this process rather than the cluster.
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "gauges/families.hpp"
#include "gauges/proc_files.hpp"
#include "rootward/base/environment.hpp"
#include "rootward/kube/version.hpp"
#include "rootward/metrics/detail/gauges.hpp"

namespace rootward::metrics {
namespace {

class Computed final : public prometheus::Collectable {
 public:
  explicit Computed(std::function<void(Families&)> fill) : fill_(std::move(fill)) {}

  Families Collect() const override {
    Families families;
    fill_(families);
    std::erase_if(families, [](const auto& family) { return family.metric.empty(); });
    return families;
  }

 private:
  std::function<void(Families&)> fill_;
};

double open_descriptors() {
  std::error_code failure;
  const std::filesystem::directory_iterator entries("/proc/self/fd", failure);
  // One of them is the folder's own.
  return failure ? 0 : static_cast<double>(std::distance(entries, {}) - 1);
}

void add_process_families(Families& families, double booted) {
  const auto add = [&](std::string_view name, std::string_view help, double value) {
    const bool counter = name.ends_with("_total");
    add_sample(
        add_family(families, name, help,
                   counter ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge),
        {}, value);
  };
  const std::string stat = detail::read_file("/proc/self/stat", "the process's statistics");
  const auto field = [&](std::size_t number) { return process_field(stat, number); };
  const auto ticks = static_cast<double>(::sysconf(_SC_CLK_TCK));
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);

  add("process_cpu_seconds_total", "User and system CPU time used, in seconds.",
      (field(14) + field(15)) / ticks);
  add("process_resident_memory_bytes", "Resident memory, in bytes.",
      field(24) * static_cast<double>(::sysconf(_SC_PAGESIZE)));
  add("process_virtual_memory_bytes", "Virtual memory, in bytes.", field(23));
  add("process_start_time_seconds", "When the process started, in seconds since 1970.",
      booted + field(22) / ticks);
  add("process_threads", "Threads in the process.", field(20));
  add("process_open_fds", "Open file descriptors.", open_descriptors());
  add("process_max_fds", "The limit on open file descriptors.",
      static_cast<double>(descriptors.rlim_cur));
}

}  // namespace

CollectablePtr watch_gauges(std::function<std::vector<WatchStatus>()> watches) {
  return std::make_shared<Computed>([watches = std::move(watches)](Families& families) {
    // Of one resource's watches, the stalest counts. One that never had contact gives 0, so
    // that an alert on its age fires.
    std::map<std::string, Time> contacts;
    for (const WatchStatus& report : watches()) {
      const Time heard = report.last_contact.value_or(Time());
      Time& stalest = contacts.try_emplace(report.resource, heard).first->second;
      stalest = std::min(stalest, heard);
    }
    auto& family = add_family(families, "rootward_watch_last_contact_timestamp_seconds",
                              "When the API server last spoke on a resource's watch; 0 if never.");
    for (const auto& [resource, heard] : contacts) {
      const auto seconds = std::chrono::floor<std::chrono::seconds>(heard.time_since_epoch());
      add_sample(family, {{"resource", resource}}, static_cast<double>(seconds.count()));
    }
  });
}

CollectablePtr operator_gauges(std::shared_ptr<const ServiceKeeper> keeper) {
  return std::make_shared<Computed>([keeper = std::move(keeper)](Families& families) {
    const std::optional<ownerref::Chain> chain = keeper ? keeper->chain() : std::nullopt;
    LabelList labels = root_labels(chain ? chain->root().reference() : OwnerReference());
    labels.insert(labels.begin(), {"version", std::string(version())});
    add_sample(add_family(families, "rootward_operator_info",
                          "Always 1; the labels give rootward's version and our own root owner."),
               std::move(labels), 1);
    if (keeper && keeper->keeps_service()) {
      add_sample(add_family(families, "rootward_metrics_service_synced",
                            "1 while the metrics Service is as we want it."),
                 {}, keeper->in_sync() ? 1 : 0);
    }
  });
}

CollectablePtr process_metrics() {
  if (::access("/proc/self/stat", R_OK) != 0 || ::access("/proc/stat", R_OK) != 0) {
    return std::make_shared<Computed>([](Families&) {});  // as in a chroot
  }
  const double booted = boot_time(detail::read_file("/proc/stat", "the kernel's statistics"));
  return std::make_shared<Computed>(
      [booted](Families& families) { add_process_families(families, booted); });
}

}  // namespace rootward::metrics
