// One object that a test writes out, judged through a Snapshot.
#pragma once

#include <gmock/gmock.h>

#include "rootward/base/time.hpp"
#include "rootward/rollout/snapshot.hpp"

namespace rootward::rollout {

class OneObject {
 public:
  static constexpr const char* kCreated = "2025-01-01T00:00:00Z";

  // `members` is JSON without its outer braces.
  explicit OneObject(const std::string& members, const Kind& kind = {"example.com/v1", "Widget"})
      : object(Json::parse("{" + members + "}")) {
    object.set("apiVersion", kind.api_version()).set("kind", kind.name());
    object.set("metadata",
               {{"name", "x"}, {"uid", "u"}, {"generation", 2}, {"creationTimestamp", kCreated}});
  }

  OneObject& annotate(std::string_view name, std::string_view value) {
    object.set({"metadata", "annotations", name}, value);
    return *this;
  }
  OneObject& event(const char* type, const char* reason, const char* message) {
    return beside({{"apiVersion", "v1"},
                   {"kind", "Event"},
                   {"metadata", {{"name", reason}}},
                   {"involvedObject", {{"kind", object["kind"]}, {"uid", "u"}}},
                   {"type", type},
                   {"reason", reason},
                   {"message", message},
                   {"lastTimestamp", kCreated}});
  }
  OneObject& beside(Json other) {
    others_.push_back(std::move(other));
    return *this;
  }
  OneObject& rule(StatusRule one) {
    rules_.push_back(std::move(one));
    return *this;
  }

  Verdict verdict(int age_in_seconds = 0) const {
    Snapshot snapshot({.status_rules = rules_, .every_kind = true});
    for (const Json& other : others_) snapshot.add(other);
    snapshot.add(object);
    return snapshot.assess(object.kind(), object.key(),
                           *parse_time(kCreated) + std::chrono::seconds(age_in_seconds));
  }
  std::string reason(int age_in_seconds = 0) const {
    return std::string(to_string(verdict(age_in_seconds).reason()));
  }
  std::string message() const { return verdict().message(); }

  Object object;

 private:
  std::vector<Json> others_;
  std::vector<StatusRule> rules_;
};

// A status from each condition's type, status, reason and message.
inline std::string status_with(std::initializer_list<std::vector<std::string>> conditions) {
  Json list = Json::array();
  for (std::vector<std::string> one : conditions) {
    one.resize(4);
    list.push_back({{"type", one[0]}, {"status", one[1]}, {"reason", one[2]}, {"message", one[3]}});
  }
  return R"("status":{"conditions":)" + list.dump() + "}";
}

}  // namespace rootward::rollout
