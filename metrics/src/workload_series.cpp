#include "workload_series.hpp"

#include <array>
#include <charconv>
#include <cstring>
#include <utility>

#include "rootward/kube/detail/strings.hpp"

namespace rootward::metrics {
namespace {

using rollout::Rollout;
using Value = std::optional<std::int64_t>;
using Label = std::pair<std::string_view, std::string_view>;
using Labels3 = std::array<Label, 3>;

constexpr std::size_t kPieceBytes = std::size_t{60} << 10;
constexpr std::size_t kSpareBytes = 2048;  // for the sample that fills a piece
constexpr std::size_t kUsualLabelBytes = 128;
constexpr std::size_t kMostPunctuation = 64;  // of a sample, its value and its family's comments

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

bool needs_escape(char byte) {
  return byte == '\\' || byte == '"' || byte == '\n';
}

// These write at `at`, which has room, and return the end. Appending to a string would check
// and call for every part.
char* put(char* at, std::string_view text) {
  std::memcpy(at, text.data(), text.size());
  return at + text.size();
}

char* put_labels(char* at, char opening, const Labels3& labels) {
  for (const auto& [name, value] : labels) {
    *at++ = std::exchange(opening, ',');
    at = put(put(at, name), "=\"");
    for (const char byte : value) {
      if (needs_escape(byte)) {
        *at++ = '\\';
        *at++ = byte == '\n' ? 'n' : byte;
      } else {
        *at++ = byte;
      }
    }
    *at++ = '"';
  }
  return at;
}

std::size_t room_for(const Labels3& labels) {
  std::size_t room = 0;
  for (const auto& [name, value] : labels) room += name.size() + 2 * value.size() + 4;
  return room;
}

// The format wants each family's series together, so this passes over the workloads once for each.
class SeriesWriter {
 public:
  explicit SeriesWriter(std::vector<Rollout> rollouts) : rollouts_(std::move(rollouts)) {
    label_ends_.reserve(rollouts_.size() + 1);
    label_ends_.push_back(0);
    labels_.reserve(rollouts_.size() * kUsualLabelBytes);
    std::string scratch;
    for (const Rollout& rollout : rollouts_) {
      const Labels3 labels = workload_labels(rollout);
      scratch.resize(std::max(scratch.size(), room_for(labels)));
      labels_.append(scratch.data(), put_labels(scratch.data(), '{', labels) - scratch.data());
      label_ends_.push_back(labels_.size());
    }
  }

  bool operator()(std::string& out) {
    std::size_t used = out.size();
    const std::size_t full = used + kPieceBytes;
    out.resize(full + kSpareBytes);
    while (family_ < kSeries.size() && used < full) {
      const Series& series = kSeries.at(family_);
      for (; workload_ < rollouts_.size() && used < full; ++workload_) {
        used = write_sample(series, out, used);
      }
      if (workload_ < rollouts_.size()) break;
      ++family_;
      workload_ = 0;
      described_ = false;
    }
    out.resize(used);
    return family_ < kSeries.size();
  }

 private:
  // Returns how much of `out` is then used.
  std::size_t write_sample(const Series& series, std::string& out, std::size_t used) {
    const Rollout& rollout = rollouts_[workload_];
    const Value value = series.value(rollout);
    if (!value) return used;
    const std::string_view own(labels_.data() + label_ends_[workload_],
                               label_ends_[workload_ + 1] - label_ends_[workload_]);
    const auto start = [&](std::size_t more) {
      const std::size_t most =
          used + 3 * series.name.size() + series.help.size() + own.size() + more + kMostPunctuation;
      if (most > out.size()) out.resize(most);
      char* at = out.data() + used;
      if (!std::exchange(described_, true)) {
        at = put(at, detail::concat("# HELP ", series.name, ' ', series.help, "\n# TYPE ",
                                    series.name, " gauge\n"));
      }
      return put(put(at, series.name), own);
    };
    char* at = nullptr;
    if (series.labels == nullptr) {
      at = start(0);
    } else {
      const Labels3 labels = series.labels(rollout);
      at = put_labels(start(room_for(labels)), ',', labels);
    }
    at = std::to_chars(put(at, "} "), out.data() + out.size(), *value).ptr;
    *at++ = '\n';
    return static_cast<std::size_t>(at - out.data());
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
