// What --plan has found so far: the dry runs of its client, by object. Thread-safe.
//
// A dry run stores nothing, so the plan remembers each answer and gives it to later reads. Without
// that, a reconciler that reads back a ConfigMap to roll its Pods would seem to restart nothing.
#pragma once

#include <mutex>

#include "writes.hpp"

namespace rootward::detail {

class Plan {
 public:
  explicit Plan(Client real) : real_(std::move(real)) {}

  // Each of its writes is a dry run, which `plan` records.
  static Client client_of(const std::shared_ptr<Plan>& plan);

  bool has_changes() const;
  std::string text() const;
  std::string without_secrets(const std::string& message) const;

 private:
  struct Effect {
    FieldChanges fields{};
    bool new_template = false;
  };
  struct Planned {
    Object stored{};  // empty if it does not exist yet
    Object wanted{};  // empty if it would be deleted
    bool replaced = false;
    // An apply takes the place of the last by its manager, and any other write adds to the rest.
    std::map<std::string, Effect> effects{};
    std::set<std::string> other_writes{};  // whose effect a dry run does not show

    FieldChanges fields() const;
    bool new_template() const;
    std::string_view action() const;  // empty if nothing would happen
  };

  Json read(const ApiCall& call, const Forward& forward);
  Json write(const ApiCall& call, const Forward& forward);
  RecordedWrite dry_run(const ApiCall& call, const Forward& forward) const;
  Json write_unstored(const ApiCall& call, Planned& planned);
  Json note(const ApiCall& call, RecordedWrite write);
  Object with_new_version(Object object);

  const Client real_;
  mutable std::mutex mutex_;
  std::map<std::pair<Kind, Key>, Planned> objects_;
  SecretValues secrets_;
  std::int64_t writes_ = 0;
};

}  // namespace rootward::detail
