// Building prometheus-cpp's metric families, and the way round them for the largest.
#pragma once

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <string>
#include <vector>

#include "rootward/http/server.hpp"
#include "rootward/kube/object.hpp"

namespace rootward::metrics {

using Families = std::vector<prometheus::MetricFamily>;
using LabelList = std::vector<prometheus::ClientMetric::Label>;

// A Collectable that can write most of its series straight to text. Building them as families
// costs a hundred times as much.
class Streamable : public prometheus::Collectable {
 public:
  // Adds the rest of what Collect() gives to `rest`.
  virtual http::BodyStream stream(Families& rest) const = 0;
};

inline prometheus::MetricFamily& add_family(
    Families& families, std::string_view name, std::string_view help,
    prometheus::MetricType type = prometheus::MetricType::Gauge) {
  return families.emplace_back(
      prometheus::MetricFamily{std::string(name), std::string(help), type, {}});
}

// For a gauge or a counter.
inline void add_sample(prometheus::MetricFamily& family, LabelList labels, double value) {
  prometheus::ClientMetric& sample = family.metric.emplace_back();
  sample.label = std::move(labels);
  sample.gauge.value = value;
  sample.counter.value = value;
}

inline LabelList root_labels(const OwnerReference& root) {
  return {{"root_owner_group", std::string(root.kind.group())},
          {"root_owner_kind", root.kind.name()},
          {"root_owner_name", root.name}};
}

}  // namespace rootward::metrics
