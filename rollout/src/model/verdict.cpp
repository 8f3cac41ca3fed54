#include "rootward/rollout/verdict.hpp"

#include "model/private_access.hpp"

namespace rootward::rollout {

const Kind& Verdict::kind() const {
  return data_->kind;
}
const Progress& Verdict::progress() const {
  return data_->judgement.progress;
}
Phase Verdict::phase() const {
  return data_->judgement.phase;
}
Reason Verdict::reason() const {
  return data_->judgement.reason;
}
Cause Verdict::cause() const {
  return data_->judgement.cause;
}
const std::string& Verdict::message() const {
  return data_->judgement.message;
}
const std::vector<std::string>& Verdict::culprits() const& {
  return data_->judgement.culprits;
}
const Replicas& Verdict::replicas() const {
  return data_->judgement.replicas;
}
const std::string& Verdict::event() const {
  return data_->judgement.event;
}
bool Verdict::retried() const {
  return data_->judgement.retried;
}
std::optional<Time> Verdict::last_failed_try() const {
  return data_->judgement.last_failed_try.known();
}
std::optional<Time> Verdict::next_try() const {
  return data_->judgement.next_try.known();
}
const std::string& Verdict::because() const {
  return data_->judgement.because;
}
bool Verdict::silent() const {
  return data_->judgement.silent;
}
std::optional<Time> Verdict::ended() const {
  return data_->judgement.ended.known();
}
bool Verdict::asks_to_be_skipped() const {
  return data_->judgement.skipped;
}
std::optional<Time> Verdict::valid_until() const {
  return data_->judgement.valid_until;
}

}  // namespace rootward::rollout
