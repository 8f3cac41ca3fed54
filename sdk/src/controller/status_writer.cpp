#include "status_writer.hpp"

#include <algorithm>

#include "rootward/base/bad_input.hpp"
#include "rootward/kube/detail/client_hooks.hpp"
#include "status_merge.hpp"
#include "typed/shape.hpp"

namespace rootward::detail {

void ConditionOwners::note_ours(const Json& conditions) {
  const std::lock_guard lock(mutex_);
  for (const Json& condition : conditions.items()) ours_.insert(condition["type"].string_or(""));
}

bool ConditionOwners::any_is_ours(const Json& conditions) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(conditions.items(), [this](const Json& condition) {
    return ours_.contains(condition["type"].string_or(""));
  });
}

bool ConditionOwners::belongs_to_another(const std::string& type, bool by_another) {
  const std::lock_guard lock(mutex_);
  if (ours_.contains(type)) return false;
  if (by_another) theirs_.insert(type);
  return kind_is_shared_ || theirs_.contains(type);
}

void StatusWriter::apply(const Json& status) {
  if (!status.is_object()) throw bad_input("a status must be a JSON object");
  owners_.note_ours(status["conditions"]);
  // A catch block reports a failure, and does not know the rest of the status.
  whole_.reset();
  if (handling_failure()) return add(status);

  Json whole = status;
  if (!conditions_.empty()) {
    whole.set("conditions", conditions_["conditions"]);
    for (const Json& condition : status["conditions"].items()) put_condition(whole, condition);
  }
  try {
    add(whole);
  } catch (const Error& error) {
    // The schema may forbid the new fields beside the old ones.
    if (error.code() != ErrorCode::Invalid || has_fields(whole, latest()["status"])) throw;
    write(whole, Omitted::Remove);
  }
  whole_ = std::move(whole);
}

void StatusWriter::set_condition(Json condition) {
  if (condition["type"].string_or("").empty()) {
    throw bad_input("a condition needs a type, such as \"Ready\"");
  }
  const Json& stored = latest().condition(condition["type"].as_string());
  if (stored["status"] == condition["status"] && stored.contains("lastTransitionTime")) {
    condition.set("lastTransitionTime", stored["lastTransitionTime"]);
  }
  const Json part = {{"conditions", Json::array({condition})}};
  owners_.note_ours(part["conditions"]);
  add(part);
  put_condition(conditions_, condition);
  if (whole_) put_condition(*whole_, condition);
}

void StatusWriter::finish() {
  if (whole_ && !is_applied(*whole_)) write(*whole_, Omitted::Remove);
}

// The cache has the answers to our requests, so it is never behind what this reconcile has seen.
const Object& StatusWriter::latest() {
  const Object& known = latest_ ? *latest_ : call_.object();
  const EntryPtr cached = call_.own().get(known.key());
  if (!cached || cached->uid != known.uid() || cached->version == known.resource_version()) {
    return known;
  }
  return latest_.emplace(call_.own().object(*cached));
}

bool StatusWriter::is_applied(const Json& status) {
  const std::uint64_t digest = digest_of(status);
  return digest == applied_ || call_.own().has_applied(call_.object().key(), digest) ||
         latest()["status"] == status;
}

void StatusWriter::add(const Json& part) {
  if (!is_applied(part) && !has_values(latest()["status"], part)) write(part, Omitted::Keep);
}

bool StatusWriter::read() {
  std::optional<Object> live = call_.read_self();
  if (!live) return false;
  latest_ = std::move(live);
  return true;
}

Json StatusWriter::body_for(const Json& status, Omitted omitted) {
  const std::string& manager = field_manager_of(call_.client());
  const bool by_another = another_wrote_conditions(*latest_, manager);
  Json body = status;
  if (omitted == Omitted::Keep) add_own_fields(body, *latest_, manager);
  if (shape_ != nullptr) {
    Json ours;
    add_own_fields(ours, *latest_, manager);
    add_unknown_fields(*shape_, ours, body);
  }
  // Leaving the list out would not take our last condition from a list that another now manages.
  if (omitted == Omitted::Remove && by_another && !body.contains("conditions") &&
      owners_.any_is_ours((*latest_)["status"]["conditions"])) {
    body.set("conditions", Json::array());
  }
  // A writer with no conditions of its own has no reason to touch the list.
  if (body.contains("conditions") || (omitted == Omitted::Remove && !by_another)) {
    add_conditions(body, *latest_, [&](const std::string& type) {
      return owners_.belongs_to_another(type, by_another) || omitted == Omitted::Keep;
    });
  }
  return body;
}

void StatusWriter::write(const Json& status, Omitted omitted) {
  for (int tries = 1;; ++tries) {
    // A retry has just read the object. Who owns what is not cached, and is needed only if
    // something would be left out.
    const Object& known = tries == 1 ? latest() : *latest_;
    const bool complete = has_fields(status, known["status"]);
    if (!complete && !known["metadata"].contains("managedFields") && !read()) return;
    const Json body = complete ? status : body_for(status, omitted);
    try {
      send(body, tries <= kTriesWithVersion);
      applied_ = omitted == Omitted::Remove || body == status ? digest_of(status) : 0;
      return call_.own().note_applied(*latest_, applied_);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::Conflict && error.status() != 404) throw;
      if (!read()) return;
      if (error.status() == 404) {
        throw bad_input(
            "cannot write the status of {}: its kind has no status subresource. Add "
            "`subresources: {{status: {{}}}}` to its CustomResourceDefinition",
            described(latest_->kind(), latest_->key()));
      }
      if (tries == kMostWriteTries) throw;
    }
  }
}

void StatusWriter::send(const Json& status, bool with_version) {
  const Object& known = latest_ ? *latest_ : call_.object();
  const Key key = known.key();
  Json body = empty_object(known.kind(), key).set("status", status);
  std::optional<std::string> basis;
  if (with_version) body.set({"metadata", "resourceVersion"}, *(basis = known.resource_version()));
  latest_ = call_.own().write(call_.client(), key, basis,
                              [&] { return call_.client().apply_status(body); });
}

}  // namespace rootward::detail
