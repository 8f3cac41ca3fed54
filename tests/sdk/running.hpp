// An Operator that runs on a thread of the test, and what tests of controllers share.
#pragma once

#include <prometheus/collectable.h>
#include <prometheus/text_serializer.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "rootward/rootward.hpp"
#include "rootward/testing/prometheus.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {

inline const Kind kWidget("tests.rootward.io/v1", "Widget");
inline const Kind kFleet("tests.rootward.io/v1", "Fleet");  // cluster-scoped

// Declare it after all that its reconcilers use, so that it stops first.
class Running {
 public:
  Running(OperatorOptions options, const std::function<void(Operator&)>& set_up)
      : app_(std::move(options)) {
    set_up(app_);
    thread_ = std::jthread([this](const std::stop_token& stop) {
      try {
        app_.run(stop);
      } catch (const Error& error) {
        const std::lock_guard lock(mutex_);
        failure_ = error;
      }
    });
  }

  std::optional<Error> failure() const {
    const std::lock_guard lock(mutex_);
    return failure_;
  }
  std::string scrape() const {
    return prometheus::TextSerializer().Serialize(app_.collectable()->Collect());
  }
  double sum(std::string_view metric, const Labels& labels = {}) const {
    double total = 0;
    for (const Sample& sample : find_samples(scrape(), metric, labels)) total += sample.value;
    return total;
  }
  double reconciles() const { return sum("controller_runtime_reconcile_total"); }
  double errors() const { return sum("controller_runtime_reconcile_errors_total"); }
  double writes() const {
    double total = 0;
    for (const Sample& sample : find_samples(scrape(), "rest_client_requests_total")) {
      if (sample.labels.at("method") != "GET") total += sample.value;
    }
    return total;
  }

 private:
  Operator app_;
  mutable std::mutex mutex_;
  std::optional<Error> failure_;
  std::jthread thread_;
};

// What happened to each name, from any thread.
class Tally {
 public:
  int add(const std::string& name) {
    const std::lock_guard lock(mutex_);
    return ++counts_[name];
  }
  int operator[](const std::string& name) {
    const std::lock_guard lock(mutex_);
    return counts_[name];
  }

 private:
  std::mutex mutex_;
  std::map<std::string, int> counts_;
};

class OperatorTest : public ClusterTest {
 protected:
  static void SetUpTestSuite() {
    if (shared_cluster().client().find_resource(kFleet)) return;
    shared_cluster().apply(crd(kWidget).dump() + "\n" + crd(kFleet, Scope::Cluster).dump());
  }

  OperatorOptions options() const {
    return {.name = "tester",
            .namespaces = {ns},
            .health_probe_bind_address = "0",
            .connection = {.kubeconfig = cluster.kubeconfig()},
            .lease_namespace = ns};
  }
  Running start(const Reconciler& reconciler, const ControllerOptions& controller = {}) const {
    return {options(), [&](Operator& app) { app.reconcile(kWidget, reconciler, controller); }};
  }
  Object widget(std::string_view name, Json spec = {}) const {
    return apply(named(kWidget, name).set("spec", std::move(spec)));
  }
  // As a real CRD has it: a closed schema, in which conditions are keyed by their type.
  static Kind strict_kind() {
    Kind kind("tests.rootward.io/v1", "Database");
    if (shared_cluster().client().find_resource(kind)) return kind;
    Json definition = crd(kind);
    definition.edit("spec")
        .edit("versions")
        .edit(0)
        .set({"schema", "openAPIV3Schema"}, parse_documents(R"(
type: object
properties:
  spec: {type: object, properties: {size: {type: integer}}}
  status:
    type: object
    properties:
      bucket: {type: string}
      error: {type: string}
      migration: {type: object, properties: {done: {type: boolean}, job: {type: string}}}
      conditions:
        type: array
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [type]
        items:
          type: object
          required: [type]
          x-kubernetes-preserve-unknown-fields: true
          properties: {type: {type: string}}
)")
                                                .front());
    shared_cluster().apply_object(definition);
    return kind;
  }
  Object annotate(const Kind& kind, std::string_view name, std::string_view value) const {
    return client.patch(kind, key(name), {{"metadata", {{"annotations", {{"poke", value}}}}}});
  }
};

}  // namespace rootward::testing
