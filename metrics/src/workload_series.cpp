#include "workload_series.hpp"

#include <array>
#include <charconv>

#include "rootward/kube/detail/strings.hpp"

namespace rootward::metrics {
namespace {

using rollout::Rollout;
using Value = std::optional<std::int64_t>;
using Label = std::pair<std::string_view, std::string_view>;
using Labels3 = std::array<Label, 3>;

constexpr std::size_t kPieceBytes = std::size_t{60} << 10;

struct Series {
  std::string_view name;
  std::string_view help;
  Value (*value)(const Rollout&);
  Labels3 (*labels)(const Rollout&) = nullptr;  // besides the workload's
};

Labels3 workload_labels(const Rollout& rollout) {
  return {{{"workload_namespace", rollout.key().ns},
           {"workload_kind", rollout.kind().name()},
           {"workload", rollout.key().name}}};
}

Labels3 status_labels(const Rollout& rollout) {
  const rollout::Verdict& verdict = rollout.verdict();
  return {{{"phase", to_string(verdict.phase())},
           {"reason", to_string(verdict.reason())},
           {"cause", to_string(verdict.cause())}}};
}

Labels3 owner_labels(const Rollout& rollout) {
  const bool owned = !rollout.owners().empty();
  const Kind& kind = owned ? rollout.owners().back().kind : rollout.kind();
  return {{{"root_owner_group", kind.group()},
           {"root_owner_kind", kind.name()},
           {"root_owner_name", owned ? rollout.owners().back().name : rollout.key().name}}};
}

Value one(const Rollout&) {
  return 1;
}
Value active(const Rollout& rollout) {
  return rollout.active() ? 1 : 0;
}

template <int rollout::Replicas::* count>
Value replicas(const Rollout& rollout) {
  return rollout.verdict().replicas().*count;
}

template <std::optional<Time> (Rollout::*when)() const>
Value timestamp(const Rollout& rollout) {
  const std::optional<Time> time = (rollout.*when)();
  if (!time) return {};
  return std::chrono::floor<std::chrono::seconds>(time->time_since_epoch()).count();
}

using rollout::Replicas;

constexpr std::array<Series, 11> kSeries{{
    {"rootward_rollout_status", "Always 1; the labels give the verdict on the workload's rollout.",
     one, status_labels},
    {"rootward_rollout_info", "Always 1; the labels name the workload's root owner.", one,
     owner_labels},
    {"rootward_rollout_active", "1 until the workload's current revision first completes.", active},
    {"rootward_rollout_desired_replicas", "Pods that the workload wants.",
     replicas<&Replicas::desired>},
    {"rootward_rollout_updated_replicas", "Pods of the current revision.",
     replicas<&Replicas::updated>},
    {"rootward_rollout_ready_replicas", "Ready Pods, of any revision.", replicas<&Replicas::ready>},
    {"rootward_rollout_available_replicas", "Available Pods, of any revision.",
     replicas<&Replicas::available>},
    {"rootward_rollout_old_replicas", "Pods of earlier revisions that have yet to go.",
     replicas<&Replicas::old>},
    {"rootward_rollout_start_timestamp_seconds", "When the current revision began to roll out.",
     timestamp<&Rollout::started>},
    {"rootward_rollout_last_progress_timestamp_seconds",
     "When the current revision last made progress.", timestamp<&Rollout::last_progress>},
    {"rootward_rollout_completion_timestamp_seconds", "When the current revision first completed.",
     timestamp<&Rollout::completed>},
}};

void append_labels(std::string& out, char opening, const Labels3& labels) {
  for (const auto& [name, value] : labels) {
    out += std::exchange(opening, ',');
    out += name;
    out += "=\"";
    for (const char byte : value) {
      if (byte == '\\' || byte == '"' || byte == '\n') out += '\\';
      out += byte == '\n' ? 'n' : byte;
    }
    out += '"';
  }
}

// The format wants each family's series together, so this passes over the workloads once for each.
class SeriesWriter {
 public:
  explicit SeriesWriter(std::vector<Rollout> rollouts) : rollouts_(std::move(rollouts)) {
    label_ends_.reserve(rollouts_.size() + 1);
    label_ends_.push_back(0);
    for (const Rollout& rollout : rollouts_) {
      append_labels(labels_, '{', workload_labels(rollout));
      label_ends_.push_back(labels_.size());
    }
  }

  bool operator()(std::string& out) {
    out.reserve(out.size() + kPieceBytes + 2048);
    const std::size_t full = out.size() + kPieceBytes;
    for (; family_ < kSeries.size(); ++family_, workload_ = 0, described_ = false) {
      for (; workload_ < rollouts_.size(); ++workload_) {
        if (out.size() >= full) return true;
        append_sample(kSeries.at(family_), out);
      }
    }
    return false;
  }

 private:
  void append_sample(const Series& series, std::string& out) {
    const Rollout& rollout = rollouts_[workload_];
    const Value value = series.value(rollout);
    if (!value) return;
    if (!std::exchange(described_, true)) {
      out += detail::concat("# HELP ", series.name, ' ', series.help, "\n# TYPE ", series.name,
                            " gauge\n");
    }
    out += series.name;
    out.append(labels_, label_ends_[workload_],
               label_ends_[workload_ + 1] - label_ends_[workload_]);
    if (series.labels != nullptr) append_labels(out, ',', series.labels(rollout));
    std::array<char, 24> tail{'}', ' '};
    char* end = std::to_chars(tail.data() + 2, tail.data() + tail.size() - 1, *value).ptr;
    *end++ = '\n';
    out.append(tail.data(), static_cast<std::size_t>(end - tail.data()));
  }

  std::vector<Rollout> rollouts_;
  std::string labels_;
  std::vector<std::size_t> label_ends_;
  std::size_t family_ = 0;
  std::size_t workload_ = 0;
  bool described_ = false;
};

}  // namespace

void add_workload_families(const std::vector<Rollout>& rollouts, Families& families) {
  for (const Series& series : kSeries) {
    prometheus::MetricFamily& family = add_family(families, series.name, series.help);
    for (const Rollout& rollout : rollouts) {
      const Value value = series.value(rollout);
      if (!value) continue;
      LabelList labels;
      for (const auto labeller : {workload_labels, series.labels}) {
        if (labeller == nullptr) continue;
        for (const auto& [name, text] : labeller(rollout))
          labels.push_back({std::string(name), std::string(text)});
      }
      add_sample(family, std::move(labels), static_cast<double>(*value));
    }
    if (family.metric.empty()) families.pop_back();
  }
}

http::BodyStream stream_workload_series(std::vector<Rollout> rollouts) {
  return SeriesWriter(std::move(rollouts));
}

}  // namespace rootward::metrics
