// A real Prometheus on loopback. It scrapes the process Pods that Services' endpoints list, and
// labels them with namespace, service, pod, job and endpoint, as prometheus-operator does.
// Thread-safe. It must not outlive its cluster.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rootward/testing/cluster.hpp"

namespace rootward::testing {

struct PrometheusOptions {
  std::string ns{};                        // empty: every namespace
  std::string port_name = "http-metrics";  // of the Service
  bool honor_labels = false;
  std::vector<std::string> rule_files{};
  Duration interval = std::chrono::seconds(1);  // of scrapes and rules
  Json job{};  // more fields of the scrape job, such as scheme, tls_config and authorization
};

struct Sample {
  Labels labels{};
  double value = 0;
};

class Prometheus {
 public:
  // Returns once it answers queries. New targets take up to about ten seconds to appear.
  explicit Prometheus(const Cluster& cluster, const PrometheusOptions& options = {});
  Prometheus(const Prometheus&) = delete;
  Prometheus& operator=(const Prometheus&) = delete;
  ~Prometheus();

  const std::string& url() const;  // http://127.0.0.1:PORT

  // An instant query. Throws Error (Invalid) with Prometheus' words for a bad one.
  std::vector<Sample> query(std::string_view promql) const;
  // The value of a query's only sample; empty if it has none or several.
  std::optional<double> value(std::string_view promql) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// promtool({"check", "metrics"}, text)
RunResult promtool(const Arguments& arguments, std::string_view input = {});

// The samples called `name` in the text of a scrape that have at least these labels.
std::vector<Sample> find_samples(std::string_view text, std::string_view name,
                                 const Labels& labels = {});
// The value of the only such sample; empty if there is none or there are several.
std::optional<double> sample_value(std::string_view text, std::string_view name,
                                   const Labels& labels = {});

}  // namespace rootward::testing
