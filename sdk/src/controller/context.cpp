#include "rootward/sdk/context.hpp"

#include "children.hpp"
#include "rootward/kube/detail/condition.hpp"
#include "rootward/kube/detail/current_time.hpp"
#include "status_writer.hpp"
#include "typed/shape.hpp"

namespace rootward {

using Existing = detail::Children::Existing;

const Client& Context::client() const {
  return call_->deps().client;
}
std::stop_token Context::stop_token() const {
  return client().stop_token();
}
const Cache& Context::cache() const {
  return call_->readers().cache();
}
Time Context::now() const {
  return detail::current_time();
}
bool Context::planning() const {
  return call_->deps().planning();
}
std::vector<Trigger> Context::triggers() const {
  return call_->triggers();
}
void Context::event(EventType type, std::string_view reason, std::string_view message) {
  call_->event(type, reason, message);
}

Applied Context::apply_owned(Json object, const OwnedOptions& options) {
  return children_->write(Object(std::move(object)), options, Existing::Update);
}
Applied Context::create_owned(Json object, const OwnedOptions& options) {
  return children_->write(Object(std::move(object)), options, Existing::Leave);
}
std::vector<Key> Context::owned(const Kind& kind) const {
  return children_->owned(kind);
}
bool Context::keep(const Kind& kind, Key key) {
  return children_->keep(kind, std::move(key));
}
void Context::prune() {
  children_->prune();
}
void Context::prune(const Kind& kind) {
  children_->prune({&call_->readers().owned(kind)});
}
rollout::Summary Context::rollouts() const {
  return children_->rollouts();
}

void Context::apply_status(const Json& status) {
  status_->apply(status);
}
void Context::apply_typed_status(const detail::Shape& shape, const void* status) {
  status_->keep_fields_unknown_to(shape);
  status_->apply(detail::write_value(shape, status));
}
void Context::set_condition(Json condition) {
  status_->set_condition(std::move(condition));
}
void Context::set_condition(std::string_view type, ConditionStatus status, std::string_view reason,
                            std::string_view message) {
  set_condition(condition(type, status, reason, message));
}
void Context::set_condition(std::string_view type, bool status, std::string_view reason,
                            std::string_view message) {
  set_condition(condition(type, status, reason, message));
}

Json Context::condition(std::string_view type, bool status, std::string_view reason,
                        std::string_view message) const {
  return detail::condition(call_->object(), type, status, reason, message);
}

Json Context::condition(std::string_view type, ConditionStatus status, std::string_view reason,
                        std::string_view message) const {
  std::optional<bool> known;
  if (status != ConditionStatus::Unknown) known = status == ConditionStatus::True;
  return detail::condition(call_->object(), type, known, reason, message);
}

}  // namespace rootward
