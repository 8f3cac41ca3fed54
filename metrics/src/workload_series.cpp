#include "workload_series.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <utility>

#include "rootward/kube/detail/strings.hpp"
#include "rootward/rollout/detail/access.hpp"

namespace rootward::metrics {
namespace {

using rollout::Replicas;
using rollout::Rollout;
using rollout::detail::Access;
using rollout::detail::RolloutData;
using rollout::detail::Stamp;
using rollout::detail::Story;
using Value = std::optional<std::int64_t>;
using Label = std::pair<std::string_view, std::string_view>;
using Labels3 = std::array<Label, 3>;

constexpr std::size_t kPieceBytes = std::size_t{60} << 10;
constexpr std::size_t kMostDigits = 20;
constexpr std::size_t kMostBesidesNames = 1024;  // of a sample, with its family's comments
constexpr std::size_t kFetchedAhead = 8;

struct Series {
  std::string_view name;
  std::string_view help;
  Value (*value)(const RolloutData&);
  Labels3 (*labels)(const RolloutData&) = nullptr;  // besides the workload's
};

Labels3 workload_labels(const RolloutData& rollout) {
  return {{{"workload_namespace", rollout.verdict.key().ns},
           {"workload_kind", Access::of(rollout.verdict).kind.name()},
           {"workload", rollout.verdict.key().name}}};
}

Labels3 status_labels(const RolloutData& rollout) {
  const auto& judgement = Access::of(rollout.verdict).judgement;
  return {{{"phase", to_string(judgement.phase)},
           {"reason", to_string(judgement.reason)},
           {"cause", to_string(judgement.cause)}}};
}

Labels3 owner_labels(const RolloutData& rollout) {
  const bool owned = rollout.owners && !rollout.owners->empty();
  const Kind& kind = owned ? rollout.owners->back().kind : Access::of(rollout.verdict).kind;
  return {{{"root_owner_group", kind.group()},
           {"root_owner_kind", kind.name()},
           {"root_owner_name", owned ? rollout.owners->back().name : rollout.verdict.key().name}}};
}

Value one(const RolloutData&) {
  return 1;
}
Value active(const RolloutData& rollout) {
  return rollout.story.active ? 1 : 0;
}

template <int Replicas::* count>
Value replicas(const RolloutData& rollout) {
  return Access::of(rollout.verdict).judgement.replicas.*count;
}

Value seconds_of(Stamp stamp) {
  if (!stamp) return {};
  return std::chrono::floor<std::chrono::seconds>(stamp.time().time_since_epoch()).count();
}

template <Stamp Story::* when>
Value timestamp(const RolloutData& rollout) {
  return seconds_of(rollout.story.*when);
}

Value last_progress(const RolloutData& rollout) {
  return seconds_of(rollout.last_progress);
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
     timestamp<&Story::started>},
    {"rootward_rollout_last_progress_timestamp_seconds",
     "When the current revision last made progress.", last_progress},
    {"rootward_rollout_completion_timestamp_seconds", "When the current revision first completed.",
     timestamp<&Story::completed>},
}};

static_assert(std::all_of(kSeries.begin(), kSeries.end(), [](const Series& series) {
  return 3 * series.name.size() + series.help.size() < kMostBesidesNames / 2;
}));

// These write at `at`, which has room, and return the end. Appending to a string would check
// and call for every part.
char* put(char* at, std::string_view text) {
  std::memcpy(at, text.data(), text.size());
  return at + text.size();
}

bool needs_escape(char byte) {
  return byte == '\\' || byte == '"' || byte == '\n';
}

char* put_escaped(char* at, std::string_view text) {
  for (const char byte : text) {
    if (needs_escape(byte)) *at++ = '\\';
    *at++ = byte == '\n' ? 'n' : byte;
  }
  return at;
}

// The format wants each family's series together, so this makes a pass over the workloads for each.
// It copies nothing of them, which keeps a scrape's memory to one piece.
class SeriesWriter {
 public:
  explicit SeriesWriter(std::vector<Rollout> rollouts) : rollouts_(std::move(rollouts)) {
    for (std::size_t i = 0; i < rollouts_.size(); ++i) {
      const RolloutData& rollout = visit(i);
      survey(workload_labels(rollout));
      survey(owner_labels(rollout));
    }
  }

  bool operator()(std::string& out) {
    const std::size_t start = out.size();
    // A sample has six names, and an escape doubles a byte.
    out.resize(start + kPieceBytes + 6 * 2 * longest_name_ + kMostBesidesNames);
    char* at = out.data() + start;
    const char* full = at + kPieceBytes;
    while (family_ < kSeries.size() && at < full) {
      at = put_samples(at, full);
      if (workload_ < rollouts_.size()) break;
      ++family_;
      workload_ = 0;
      described_ = false;
    }
    out.resize(static_cast<std::size_t>(at - out.data()));
    return family_ < kSeries.size();
  }

 private:
  // Rollouts lie all over the heap, and waiting for each would be half of a scrape's time.
  const RolloutData& visit(std::size_t place) const {
    if (place + kFetchedAhead < rollouts_.size()) {
      const RolloutData& later = Access::of(rollouts_[place + kFetchedAhead]);
      __builtin_prefetch(&later.verdict);
      __builtin_prefetch(&later.owners);
      __builtin_prefetch(&later.last_progress);
    }
    return Access::of(rollouts_[place]);
  }

  void survey(const Labels3& labels) {
    for (const auto& [name, value] : labels) {
      longest_name_ = std::max(longest_name_, value.size());
      escapes_ = escapes_ || std::any_of(value.begin(), value.end(),
                                         [](char byte) { return needs_escape(byte); });
    }
  }

  [[gnu::always_inline]] char* put_label(char* at, char opening, const Label& label) const {
    *at++ = opening;
    at = put(put(at, label.first), "=\"");
    return put(escapes_ ? put_escaped(at, label.second) : put(at, label.second), "\"");
  }

  [[gnu::always_inline]] char* put_labels(char* at, char opening, const Labels3& labels) const {
    return put_label(put_label(put_label(at, opening, labels[0]), ',', labels[1]), ',', labels[2]);
  }

  char* put_samples(char* at, const char* full) {
    const Series& series = kSeries.at(family_);
    for (; workload_ < rollouts_.size() && at < full; ++workload_) {
      const RolloutData& rollout = visit(workload_);
      const Value value = series.value(rollout);
      if (!value) continue;
      if (!std::exchange(described_, true)) {
        at = put(at, detail::concat("# HELP ", series.name, ' ', series.help, "\n# TYPE ",
                                    series.name, " gauge\n"));
      }
      at = put_labels(put(at, series.name), '{', workload_labels(rollout));
      if (series.labels != nullptr) at = put_labels(at, ',', series.labels(rollout));
      at = put(at, "} ");
      at = put(std::to_chars(at, at + kMostDigits, *value).ptr, "\n");
    }
    return at;
  }

  std::vector<Rollout> rollouts_;
  std::size_t longest_name_ = 0;
  bool escapes_ = false;  // some name needs one
  std::size_t family_ = 0;
  std::size_t workload_ = 0;
  bool described_ = false;
};

}  // namespace

void add_workload_families(const std::vector<Rollout>& rollouts, Families& families) {
  for (const Series& series : kSeries) {
    prometheus::MetricFamily& family = add_family(families, series.name, series.help);
    for (const Rollout& each : rollouts) {
      const RolloutData& rollout = Access::of(each);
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
