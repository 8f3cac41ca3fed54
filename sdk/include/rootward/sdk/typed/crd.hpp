// What a CustomResourceDefinition says besides the fields. A spec gives it, if it wants to, from
// `static CrdOptions crd()`. Plain values.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace rootward {

// A column of `kubectl get`.
struct Column {
  std::string name{};
  std::string path{};  // a JSONPath, such as ".spec.replicas"
  std::string type{};  // empty: the field's
  std::string doc{};
  bool wide = false;  // only for `-o wide`
};

// The fields behind `kubectl scale` and autoscalers.
struct ScalePaths {
  std::string spec_replicas = ".spec.replicas";
  std::string status_replicas = ".status.replicas";
  std::string selector{};  // a label selector as text, which a HorizontalPodAutoscaler needs
};

struct NameLimits {
  std::optional<int> max_length{};
  std::string pattern{};
};

struct CrdOptions {
  struct Rule {
    std::string rule{};
    std::string message{};
  };

  std::string doc{};
  std::string plural{};  // empty: by the regular rules of English
  std::vector<std::string> short_names{};
  std::vector<std::string> categories{};
  bool cluster_scoped = false;
  NameLimits name{};  // for metadata.name
  std::vector<Column> columns{};
  std::optional<ScalePaths> scale{};
  std::vector<Rule> rules{};  // in CEL, where `self` is the whole object
};

}  // namespace rootward
