#include "rootward/rollout/rollout.hpp"

#include "model/rollout_data.hpp"

namespace rootward::rollout {

std::string Rollout::uid() const {
  return data_->uid.text();
}

std::int64_t Rollout::generation() const {
  return data_->generation;
}

const std::vector<OwnerReference>& Rollout::owners() const {
  static const std::vector<OwnerReference> none;
  return data_->owners ? *data_->owners : none;
}

OwnerReference Rollout::root() const {
  return owners().empty() ? OwnerReference{kind(), key().name, uid()} : owners().back();
}

const Verdict& Rollout::verdict() const {
  return data_->verdict;
}
bool Rollout::active() const {
  return data_->state.active;
}
std::int64_t Rollout::revision() const {
  return data_->state.revision;
}
int Rollout::sequence() const {
  return data_->state.sequence;
}
bool Rollout::rollback() const {
  return data_->state.rollback;
}
std::optional<Time> Rollout::started() const {
  return data_->state.started.known();
}
std::optional<Time> Rollout::last_progress() const {
  return data_->last_progress.known();
}
std::optional<Time> Rollout::completed() const {
  return data_->state.completed.known();
}

std::string_view to_string(Outcome outcome) {
  if (outcome == Outcome::Complete) return "complete";
  return outcome == Outcome::Superseded ? "superseded" : "rolled_back";
}

}  // namespace rootward::rollout
