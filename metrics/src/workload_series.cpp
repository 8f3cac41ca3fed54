#include "workload_series.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <limits>
#include <utility>

#include "rootward/kube/detail/strings.hpp"

namespace rootward::metrics {
namespace {

using rollout::Rollout;
using Value = std::optional<std::int64_t>;
using Label = std::pair<std::string_view, std::string_view>;
using Labels3 = std::array<Label, 3>;

constexpr std::size_t kPieceBytes = std::size_t{60} << 10;
constexpr std::size_t kUsualLabelBytes = 256;
constexpr std::size_t kMostDigits = 20;
constexpr std::size_t kMostBesidesLabels = 1024;  // of a sample, with its family's comments
constexpr std::int64_t kNoValue = std::numeric_limits<std::int64_t>::min();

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

static_assert(std::all_of(kSeries.begin(), kSeries.end(), [](const Series& series) {
  return 3 * series.name.size() + series.help.size() < kMostBesidesLabels / 2;
}));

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

// The format wants each family's series together, which takes a pass over the workloads for each.
// Rollouts lie all over the heap, so one pass first copies what the others need into columns.
class SeriesWriter {
 public:
  explicit SeriesWriter(const std::vector<Rollout>& rollouts) {
    text_.reserve(rollouts.size() * kUsualLabelBytes);
    workloads_.reserve(rollouts.size());
    for (std::size_t i = 0; i < kSeries.size(); ++i) {
      Column& column = columns_.at(i);
      kSeries.at(i).labels != nullptr ? column.labels.reserve(rollouts.size())
                                      : column.values.reserve(rollouts.size());
    }
    for (const Rollout& rollout : rollouts) {
      add_labels(workloads_, '{', workload_labels(rollout));
      for (std::size_t i = 0; i < kSeries.size(); ++i) {
        const Series& series = kSeries.at(i);
        if (series.labels != nullptr) {
          add_labels(columns_.at(i).labels, ',', series.labels(rollout));
        } else {
          columns_.at(i).values.push_back(series.value(rollout).value_or(kNoValue));
        }
      }
    }
  }

  bool operator()(std::string& out) {
    const std::size_t start = out.size();
    out.resize(start + kPieceBytes + 2 * scratch_.size() + kMostBesidesLabels);
    char* at = out.data() + start;
    const char* full = at + kPieceBytes;
    while (family_ < kSeries.size() && at < full) {
      at = put_samples(at, full);
      if (workload_ < workloads_.size()) break;
      ++family_;
      workload_ = 0;
      described_ = false;
    }
    out.resize(static_cast<std::size_t>(at - out.data()));
    return family_ < kSeries.size();
  }

 private:
  struct Span {
    std::uint32_t start = 0;
    std::uint32_t size = 0;
  };
  // A family with labels of its own is always 1.
  struct Column {
    std::vector<Span> labels;
    std::vector<std::int64_t> values;
  };

  std::string_view text_of(Span span) const { return {text_.data() + span.start, span.size}; }

  void add_labels(std::vector<Span>& spans, char opening, const Labels3& labels) {
    if (const std::size_t room = room_for(labels); room > scratch_.size()) scratch_.resize(room);
    const std::string_view text(scratch_.data(), put_labels(scratch_.data(), opening, labels));
    if (!spans.empty() && text_of(spans.back()) == text) return spans.push_back(spans.back());
    spans.push_back(
        {static_cast<std::uint32_t>(text_.size()), static_cast<std::uint32_t>(text.size())});
    text_ += text;
  }

  char* put_samples(char* at, const char* full) {
    const Series& series = kSeries.at(family_);
    const Column& column = columns_.at(family_);
    for (; workload_ < workloads_.size() && at < full; ++workload_) {
      const std::int64_t value = series.labels != nullptr ? 1 : column.values[workload_];
      if (value == kNoValue) continue;
      if (!std::exchange(described_, true)) {
        at = put(at, detail::concat("# HELP ", series.name, ' ', series.help, "\n# TYPE ",
                                    series.name, " gauge\n"));
      }
      at = put(put(at, series.name), text_of(workloads_[workload_]));
      if (series.labels != nullptr) at = put(at, text_of(column.labels[workload_]));
      at = put(at, "} ");
      at = put(std::to_chars(at, at + kMostDigits, value).ptr, "\n");
    }
    return at;
  }

  std::string scratch_;  // as long as the longest labels
  std::string text_;
  std::vector<Span> workloads_;
  std::array<Column, kSeries.size()> columns_;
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

http::BodyStream stream_workload_series(const std::vector<Rollout>& rollouts) {
  return SeriesWriter(rollouts);
}

}  // namespace rootward::metrics
