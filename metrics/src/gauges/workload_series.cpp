#include "gauges/workload_series.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <utility>

#include "gauges/latest_runs.hpp"

namespace rootward::metrics {
namespace {

using rollout::Replicas;
using rollout::Rollout;
using Value = std::optional<std::int64_t>;
using Label = std::pair<std::string_view, std::string_view>;
using Labels3 = std::array<Label, 3>;

constexpr std::size_t kPieceBytes = std::size_t{60} << 10;
constexpr std::size_t kMostDigits = 20;
// A sample's name, verdict and value, its family's comments, and a block.
constexpr std::size_t kMostBesidesLabels = 1024;
constexpr std::size_t kUsualLabelBytes = 128;
constexpr std::size_t kBlockBytes = 48;
constexpr std::size_t kFetchedAhead = 8;

// Rollouts lie all over the heap, and waiting for each on every family's pass would be half of a
// scrape's time. So what the series read is first copied into rows that lie together.
struct Row {
  const Kind* root_kind;
  const std::string* root_name;
  rollout::Phase phase;
  rollout::Reason reason;
  rollout::Cause cause;
  Replicas replicas;
  std::uint32_t started;  // in seconds since 1970; 0 if unknown
  std::uint32_t last_progress;
  std::uint32_t completed;
  bool active;
};

Row row_of(const Rollout& rollout) {
  const auto seconds = [](std::optional<Time> time) {
    return static_cast<std::uint32_t>(std::chrono::system_clock::to_time_t(time.value_or(Time())));
  };
  const rollout::Verdict& verdict = rollout.verdict();
  const std::vector<OwnerReference>& owners = rollout.owners();
  return {.root_kind = owners.empty() ? &verdict.kind() : &owners.back().kind,
          .root_name = owners.empty() ? &verdict.key().name : &owners.back().name,
          .phase = verdict.phase(),
          .reason = verdict.reason(),
          .cause = verdict.cause(),
          .replicas = verdict.replicas(),
          .started = seconds(rollout.started()),
          .last_progress = seconds(rollout.last_progress()),
          .completed = seconds(rollout.completed()),
          .active = rollout.active()};
}

// A rollout's verdict, owners and times lie together, in that order.
void prefetch(const Rollout& rollout) {
  const auto* first = reinterpret_cast<const char*>(&rollout.verdict());
  for (const int offset : {0, 64, 128, 160}) __builtin_prefetch(first + offset);
}

struct Series {
  std::string_view name;
  std::string_view help;
  Value (*value)(const Row&);
  Labels3 (*labels)(const Row&) = nullptr;  // besides the workload's
};

Labels3 workload_labels(const Rollout& rollout) {
  return {{{"workload_namespace", rollout.key().ns},
           {"workload_kind", shown_kind(rollout).name()},
           {"workload", shown_name(rollout)}}};
}

Labels3 status_labels(const Row& row) {
  return {{{"phase", to_string(row.phase)},
           {"reason", to_string(row.reason)},
           {"cause", to_string(row.cause)}}};
}

Labels3 owner_labels(const Row& row) {
  return {{{"root_owner_group", row.root_kind->group()},
           {"root_owner_kind", row.root_kind->name()},
           {"root_owner_name", *row.root_name}}};
}

Value one(const Row&) {
  return 1;
}
Value active(const Row& row) {
  return row.active ? 1 : 0;
}

template <int Replicas::* count>
Value replicas(const Row& row) {
  return row.replicas.*count;
}

template <std::uint32_t Row::* when>
Value timestamp(const Row& row) {
  return row.*when != 0 ? Value(row.*when) : std::nullopt;
}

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
     timestamp<&Row::started>},
    {"rootward_rollout_last_progress_timestamp_seconds",
     "When the current revision last made progress.", timestamp<&Row::last_progress>},
    {"rootward_rollout_completion_timestamp_seconds", "When the current revision first completed.",
     timestamp<&Row::completed>},
}};

static_assert(std::ranges::all_of(kSeries, [](const Series& series) {
  return 3 * series.name.size() + series.help.size() < kMostBesidesLabels / 2;
}));

// These write at `at`, which has room, and return the end. Appending to a string would check
// and call for every part.
char* put(char* at, std::string_view text) {
  std::memcpy(at, text.data(), text.size());
  return at + text.size();
}

// With no call, but it may read and write up to a block too much.
[[gnu::always_inline]] inline char* put_in_blocks(char* at, std::string_view text) {
  for (std::size_t done = 0; done < text.size(); done += kBlockBytes) {
    std::memcpy(at + done, text.data() + done, kBlockBytes);
  }
  return at + text.size();
}

[[gnu::always_inline]] inline char* put_number(char* at, std::int64_t number) {
  if (!std::in_range<std::uint32_t>(number)) return std::to_chars(at, at + kMostDigits, number).ptr;
  if (number > 9)
    return std::to_chars(at, at + kMostDigits, static_cast<std::uint32_t>(number)).ptr;
  *at = static_cast<char>('0' + number);
  return at + 1;
}

[[gnu::always_inline]] inline char* put_label(char* at, char opening, const Label& label) {
  *at++ = opening;
  at = put(put(at, label.first), "=\"");
  for (char byte : label.second) {
    if (byte == '\\' || byte == '"' || byte == '\n') [[unlikely]] {
      *at++ = '\\';
      if (byte == '\n') byte = 'n';
    }
    *at++ = byte;
  }
  return put(at, "\"");
}

[[gnu::always_inline]] inline char* put_labels(char* at, char opening, const Labels3& labels) {
  return put_label(put_label(put_label(at, opening, labels[0]), ',', labels[1]), ',', labels[2]);
}

// An escape doubles a byte.
std::size_t room_for(const Labels3& labels) {
  std::size_t bytes = 0;
  for (const auto& [name, value] : labels) bytes += name.size() + 2 * value.size() + 4;
  return bytes;
}

// The format wants each family's series together, so this makes a pass over the workloads for each.
// The labels that all of a workload's series share are written once, and copied.
class SeriesWriter {
 public:
  explicit SeriesWriter(std::vector<Rollout> rollouts) : rollouts_(std::move(rollouts)) {
    labels_.reserve(rollouts_.size() * kUsualLabelBytes);
    starts_.reserve(rollouts_.size() + 1);
    rows_.reserve(rollouts_.size());
    std::string scratch;
    for (std::size_t i = 0; i < rollouts_.size(); ++i) {
      if (i + kFetchedAhead < rollouts_.size()) prefetch(rollouts_[i + kFetchedAhead]);
      const Row& row = rows_.emplace_back(row_of(rollouts_[i]));
      const Labels3 shared = workload_labels(rollouts_[i]);
      longest_labels_ = std::max(longest_labels_, room_for(shared) + room_for(owner_labels(row)));
      scratch.resize(longest_labels_);
      starts_.push_back(labels_.size());
      labels_.append(scratch.data(), put_labels(scratch.data(), '{', shared));
    }
    starts_.push_back(labels_.size());
    labels_.append(kBlockBytes, ' ');
  }

  bool operator()(std::string& out) {
    const std::size_t start = out.size();
    out.resize(start + kPieceBytes + longest_labels_ + kMostBesidesLabels);
    char* at = out.data() + start;
    at = put_families(at, at + kPieceBytes);
    out.resize(static_cast<std::size_t>(at - out.data()));
    return family_ < kSeries.size();
  }

 private:
  // Each family gets a loop of its own, in which its name and functions are constants.
  template <std::size_t kFamily = 0>
  char* put_families(char* at, const char* full) {
    if constexpr (kFamily < kSeries.size()) {
      if (family_ == kFamily) at = put_samples<kFamily>(at, full);
      return put_families<kFamily + 1>(at, full);
    } else {
      return at;
    }
  }

  template <std::size_t kFamily>
  char* put_samples(char* at, const char* full) {
    static constexpr Series kOwn = kSeries[kFamily];
    constexpr auto kValue = kOwn.value;  // g++ inlines no call through a member
    constexpr auto kLabels = kOwn.labels;
    const std::size_t count = rollouts_.size();
    // Locals, since a write through `at` might change any member for all that the compiler knows.
    const Row* const rows = rows_.data();
    const char* const labels = labels_.data();
    const std::size_t* const starts = starts_.data();
    std::size_t i = workload_;
    for (; i < count && at < full; ++i) {
      const Value value = kValue(rows[i]);
      if (!value) continue;
      if (!described_) at = describe(at, kOwn);
      at = put_in_blocks(put(at, kOwn.name), {labels + starts[i], starts[i + 1] - starts[i]});
      if constexpr (kLabels != nullptr) at = put_labels(at, ',', kLabels(rows[i]));
      at = put(put_number(put(at, "} "), *value), "\n");
    }
    workload_ = i;
    if (i == count) {
      ++family_;
      workload_ = 0;
      described_ = false;
    }
    return at;
  }

  char* describe(char* at, const Series& series) {
    described_ = true;
    return put(
        at, fmt::format("# HELP {} {}\n# TYPE {} gauge\n", series.name, series.help, series.name));
  }

  std::vector<Rollout> rollouts_;  // rows_ point into them
  std::vector<Row> rows_;
  std::string labels_;
  std::vector<std::size_t> starts_;  // of each rollout's in labels_, and then their end
  std::size_t longest_labels_ = 0;
  std::size_t family_ = 0;
  std::size_t workload_ = 0;
  bool described_ = false;
};

}  // namespace

void add_workload_families(const std::vector<Rollout>& rollouts, Families& families) {
  for (const Series& series : kSeries) {
    prometheus::MetricFamily& family = add_family(families, series.name, series.help);
    for (const Rollout& rollout : rollouts) {
      const Row row = row_of(rollout);
      const Value value = series.value(row);
      if (!value) continue;
      LabelList labels;
      const auto add = [&labels](const Labels3& more) {
        for (const auto& [name, text] : more)
          labels.push_back({std::string(name), std::string(text)});
      };
      add(workload_labels(rollout));
      if (series.labels != nullptr) add(series.labels(row));
      add_sample(family, std::move(labels), static_cast<double>(*value));
    }
    if (family.metric.empty()) families.pop_back();
  }
}

http::BodyStream stream_workload_series(std::vector<Rollout> rollouts) {
  return SeriesWriter(std::move(rollouts));
}

}  // namespace rootward::metrics
