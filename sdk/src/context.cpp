#include "rootward/sdk/context.hpp"

#include "pass.hpp"
#include "rootward/kube/detail/condition.hpp"

namespace rootward {

const Client& Context::client() const {
  return pass_->tools().client;
}
std::stop_token Context::stop_token() const {
  return client().stop_token();
}
const Cache& Context::cache() const {
  return pass_->cache();
}
Applied Context::apply_owned(Json object, const OwnedOptions& options) {
  return pass_->apply_owned(std::move(object), options);
}
std::vector<Key> Context::owned(const Kind& kind) const {
  return pass_->owned(kind);
}
bool Context::keep(const Kind& kind, Key key) {
  return pass_->keep(kind, std::move(key));
}
void Context::prune() {
  pass_->prune();
}
void Context::apply_status(const Json& status) {
  pass_->apply_status(status);
}
rollout::Summary Context::rollouts() const {
  return pass_->rollouts();
}

Json Context::condition(std::string_view type, bool status, std::string_view reason,
                        std::string_view message) const {
  return detail::condition(pass_->object(), type, status, reason, message);
}

void Context::event(EventType type, std::string_view reason, std::string_view message) {
  const Object& object = pass_->object();
  pass_->tools().recorder->record({.subject = {object.kind(), object.name(), object.uid()},
                                   .ns = object.ns(),
                                   .type = type,
                                   .reason = std::string(reason),
                                   .message = std::string(message)});
}

}  // namespace rootward
