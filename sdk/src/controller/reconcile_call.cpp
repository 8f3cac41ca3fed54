#include "reconcile_call.hpp"

#include <fmt/core.h>
#include <exception>

#include "finalizers.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::detail {

bool handling_failure() {
  return std::current_exception() != nullptr || std::uncaught_exceptions() > 0;
}

Json empty_object(const Kind& kind, const Key& key) {
  Json object = {{"apiVersion", kind.api_version()},
                 {"kind", kind.name()},
                 {"metadata", {{"name", key.name}}}};
  if (!key.ns.empty()) object.set({"metadata", "namespace"}, key.ns);
  return object;
}

std::string described(const Kind& kind, const Key& key) {
  return fmt::format("{} {}", printable(kind.name()), in_quotes(key.text()));
}

ReconcileCall::ReconcileCall(const Dependencies& deps, const ControllerCache& readers,
                             const CacheReader& own, Object object)
    : deps_(deps),
      client_(without_write_hooks(deps.client)),
      readers_(readers),
      own_(own),
      object_(std::move(object)) {}

std::optional<Object> ReconcileCall::read_self() const {
  std::optional<Object> live = own_.read(client_, object_.key());
  if (!live || live->uid() != object_.uid()) return {};
  return live;
}

void ReconcileCall::event(EventType type, std::string_view reason, std::string_view message) const {
  Event event{.subject = {object_.kind(), object_.name(), object_.uid()},
              .ns = object_.ns(),
              .type = type,
              .reason = std::string(reason),
              .message = std::string(message)};
  if (deps_.pass == nullptr) return deps_.recorder->record(std::move(event));
  if (deps_.pass->event) deps_.pass->event(event);
}

void ReconcileCall::record_selector(const std::string& annotation,
                                    const std::string& selector) try {
  if (selector.empty() || recorded_selector_matches(object_, annotation)) return;
  const Key key = object_.key();
  const Json patch = {{"metadata",
                       {{"resourceVersion", object_.resource_version()},
                        {"annotations", {{annotation, selector}}}}}};
  object_ = own_.write(client_, key, object_.resource_version(),
                       [&] { return client_.patch(own_.kind(), key, patch); });
} catch (const Error& error) {
  // A conflict brings another reconcile, and a policy against annotations must not stop the work.
  if (error.status() < 400 || error.status() >= 500) throw;
  log::debug(error.what());
}

bool ReconcileCall::set_finalizer(const std::string& name, bool present) {
  const Key key = object_.key();
  for (int tries = 1; has_finalizer(object_, name) != present; ++tries) {
    if (present && object_.deleting()) return false;
    try {
      object_ = own_.write(client_, key, object_.resource_version(), [&] {
        return client_.patch(own_.kind(), key, finalizer_patch(object_, name, present),
                             {.type = PatchType::Json});
      });
      break;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::NotFound) return false;
      if (error.code() != ErrorCode::Invalid && error.code() != ErrorCode::Conflict) throw;
      std::optional<Object> live = read_self();
      if (!live) return false;
      if (live->resource_version() == object_.resource_version() || tries == kMostWriteTries) throw;
      object_ = std::move(*live);
    }
  }
  object_.edit("metadata").erase("managedFields");
  return !(present && object_.deleting());
}

}  // namespace rootward::detail
