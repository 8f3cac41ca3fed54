// Registering a metric with prometheus-cpp.
#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

namespace rootward::detail {

using prometheus::Counter;
using prometheus::Gauge;
using prometheus::Histogram;

// Returns the existing family if the registry has one of this name.
template <class Metric>
prometheus::Family<Metric>& family(prometheus::Registry& registry, const char* name,
                                   const char* help) {
  return prometheus::detail::Builder<Metric>().Name(name).Help(help).Register(registry);
}

}  // namespace rootward::detail
