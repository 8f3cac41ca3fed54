#include "rootward/kube/client.hpp"

#include <algorithm>
#include <unordered_set>

#include "resource_call.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/kube/detail/listing.hpp"
#include "rootward/kube/detail/managed_fields.hpp"
#include "rootward/kube/text.hpp"

namespace rootward {
namespace {

using detail::ResourceCall;
using detail::ResourcePath;

ResourcePath require_name(std::string_view verb, ResourcePath path) {
  if (path.key.name.empty()) {
    throw bad_input("cannot {} a {} with no name", verb, printable(path.kind.name()));
  }
  return path;
}

ResourcePath path_of(const Json& object, std::string subresource) {
  const Json& metadata = object["metadata"];
  return {{object["apiVersion"].string_or(""), object["kind"].string_or("")},
          {metadata["namespace"].string_or(""), metadata["name"].string_or("")},
          std::move(subresource)};
}

struct Write {
  std::string_view method;
  std::string_view content_type;
  std::string_view field_manager;
  bool dry_run;
};

std::shared_ptr<const detail::WriteHooks> hooks_of(const Client& client) {
  const auto& slot = detail::ClientAccess::write_hooks(client);
  return slot ? slot->get() : nullptr;
}

Object send(const Client& client, ResourceCall& call, const std::string& name, const Write& write,
            const Json& body) {
  call.method = write.method;
  call.content_type = write.content_type;
  call.body = body.dump();
  call.add_query("fieldManager", write.field_manager);
  call.add_query("dryRun", write.dry_run ? "All" : "");
  const auto fetch = [&call] { return Object(call.fetch()); };
  const auto hooks = write.dry_run ? nullptr : hooks_of(client);
  return hooks ? hooks->write(call.kind, {call.access.ns, name}, write.method == "DELETE", fetch)
               : fetch();
}

std::string name_in(const Json& object) {
  return object["metadata"]["name"].string_or("");
}

Object apply_to(const Client& client, const std::string& subresource, const Json& object,
                const ApplyOptions& options, const std::string& default_manager) {
  std::vector<std::string> rights{"patch"};
  if (subresource.empty()) rights.insert(rights.begin(), "create");
  ResourceCall call(client, "apply", rights, require_name("apply", path_of(object, subresource)));
  call.add_query("force", options.force ? "true" : "");
  const std::string& manager =
      options.field_manager.empty() ? default_manager : options.field_manager;
  return send(client, call, name_in(object),
              {"PATCH", "application/apply-patch+yaml", manager, options.dry_run}, object);
}

// Whether each field of one fieldsV1 tree is in the other.
bool fields_within(const Json& some, const Json& all) {
  return std::all_of(some.members().begin(), some.members().end(), [&](const Json::Member& field) {
    return field.key == "." ||
           (all.contains(field.key) && fields_within(field.value, all[field.key]));
  });
}

// Fields that `former` shares would never be removed. It gives them up only if it has no others,
// so that this removes nothing.
Object transfer_status_fields(const Client& client, Object stored, const std::string& former,
                              const std::string& manager) {
  const Json* theirs = detail::applied_entry(stored, former, "status");
  const Json* ours = detail::applied_entry(stored, manager, "status");
  if (theirs == nullptr || ours == nullptr ||
      !fields_within((*theirs)["fieldsV1"], (*ours)["fieldsV1"])) {
    return stored;
  }
  const Json nothing = {{"apiVersion", stored["apiVersion"]},
                        {"kind", stored["kind"]},
                        {"metadata",
                         {{"name", stored.name()},
                          {"namespace", stored.ns()},
                          {"resourceVersion", stored.resource_version()}}}};
  try {
    return apply_to(client, "status", nothing, {}, former);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::Conflict) throw;
    return stored;  // the next apply tries again
  }
}

std::string_view content_type_of(PatchType type) {
  if (type == PatchType::Json) return "application/json-patch+json";
  return type == PatchType::Merge ? "application/merge-patch+json"
                                  : "application/strategic-merge-patch+json";
}

std::string_view name_of(Propagation propagation) {
  if (propagation == Propagation::Orphan) return "Orphan";
  return propagation == Propagation::Foreground ? "Foreground" : "Background";
}

Duration checked_timeout(Duration timeout) {
  if (timeout <= Duration(0)) throw bad_input("a client's timeout must be over zero");
  return std::min<Duration>(timeout, std::chrono::years(1));
}

}  // namespace

std::optional<Object> detail::cached_metadata(const Client& client, const Kind& kind,
                                              const Key& key) {
  const auto hooks = hooks_of(client);
  return hooks ? hooks->find(kind, key, client.stop_token()) : std::nullopt;
}

Client::Client(std::shared_ptr<detail::Session> session, const ConnectOptions& options)
    : session_(std::move(session)),
      write_hooks_(std::make_shared<detail::WriteHookSlot>()),
      timeout_(checked_timeout(options.timeout)),
      field_manager_(options.field_manager) {}

Client Client::connect(const ConnectOptions& options) {
  return {std::make_shared<detail::Session>(detail::find_config(options)), options};
}

Client Client::with_stop(std::stop_token stop) const {
  Client copy = *this;
  copy.stop_ = std::move(stop);
  return copy;
}

Client Client::with_timeout(Duration timeout) const {
  Client copy = *this;
  copy.timeout_ = checked_timeout(timeout);
  return copy;
}

Client Client::with_field_manager(std::string field_manager) const {
  Client copy = *this;
  copy.field_manager_ = std::move(field_manager);
  return copy;
}

const std::string& Client::default_namespace() const {
  return session_->config().ns;
}
const std::string& Client::server() const {
  return session_->server();
}

std::optional<Object> Client::get(const Kind& kind, const Key& key,
                                  const GetOptions& options) const {
  ResourceCall call(*this, "get", {"get"}, require_name("get", {kind, key}));
  if (options.metadata_only) call.accept_metadata("PartialObjectMetadata");
  try {
    Object object(call.fetch());
    if (object.name().empty()) {
      throw call.failure(ErrorCode::BadResponse, "the answer is not an object");
    }
    object.set("apiVersion", kind.api_version()).set("kind", kind.name());
    return object;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::NotFound) throw;
    return {};
  }
}

void Client::list(const Kind& kind, const std::function<void(const Object&)>& visit,
                  const ListOptions& options) const {
  // A visit cannot be taken back, so a list that starts again passes over what it has given.
  std::unordered_set<std::string> visited;
  const auto visit_once = [&](const Item& item) {
    const Object object = item.object();
    if (visited.insert(object.key().text()).second) visit(object);
  };
  detail::list_items(*this, kind, visit_once, [] {}, options);
}

Object Client::create(const Json& object, const WriteOptions& options) const {
  ResourcePath path = path_of(object, options.subresource);
  if (options.subresource.empty()) path.key.name.clear();
  ResourceCall call(*this, "create", {"create"}, path);
  return send(*this, call, name_in(object),
              {"POST", "application/json", field_manager_, options.dry_run}, object);
}

Object Client::replace(const Json& object, const WriteOptions& options) const {
  ResourceCall call(*this, "update", {"update"},
                    require_name("update", path_of(object, options.subresource)));
  return send(*this, call, name_in(object),
              {"PUT", "application/json", field_manager_, options.dry_run}, object);
}

Object Client::apply(const Json& object, const ApplyOptions& options) const {
  return apply_to(*this, "", object, options, field_manager_);
}

Object Client::apply_status(const Json& object, const ApplyOptions& options) const {
  const auto hooks = options.field_manager.empty() ? hooks_of(*this) : nullptr;
  if (!hooks || !hooks->applies_status(path_of(object, "").kind, field_manager_)) {
    return apply_to(*this, "status", object, options, field_manager_);
  }
  // Under one field manager, this and the controller would remove each other's fields.
  const std::string manager = field_manager_ + ":client";
  Object stored = apply_to(*this, "status", object, options, manager);
  if (options.dry_run) return stored;
  return transfer_status_fields(*this, std::move(stored), field_manager_, manager);
}

Object Client::create_subresource(const Kind& kind, const Key& key, std::string_view subresource,
                                  const Json& body) const {
  ResourceCall call(*this, "create", {"create"},
                    require_name("create", {kind, key, std::string(subresource)}));
  return send(*this, call, key.name, {"POST", "application/json", field_manager_, false}, body);
}

Object Client::patch(const Kind& kind, const Key& key, const Json& patch,
                     const PatchOptions& options) const {
  ResourceCall call(*this, "patch", {"patch"},
                    require_name("patch", {kind, key, options.subresource}));
  return send(*this, call, key.name,
              {"PATCH", content_type_of(options.type), field_manager_, options.dry_run}, patch);
}

bool Client::remove(const Kind& kind, const Key& key, const RemoveOptions& options) const {
  ResourceCall call(*this, "delete", {"delete"}, require_name("delete", {kind, key}));
  Json body = {{"apiVersion", "v1"},
               {"kind", "DeleteOptions"},
               {"propagationPolicy", name_of(options.propagation)}};
  if (!options.uid.empty()) body.set({"preconditions", "uid"}, options.uid);
  if (options.grace_period) body.set("gracePeriodSeconds", options.grace_period->count());
  try {
    send(*this, call, key.name, {"DELETE", "application/json", "", false}, body);
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::NotFound) throw;
    return false;
  }
}

std::string Client::read_log(const Key& pod, const ReadLogOptions& options) const {
  ResourceCall call(*this, "get", {"get"}, require_name("get", {{"v1", "Pod"}, pod, "log"}));
  call.accept = "application/json, */*";  // the server refuses text/plain, which is what it sends
  call.add_query("container", options.container);
  call.add_query("previous", options.previous ? "true" : "");
  call.add_query("tailLines", std::to_string(options.tail_lines));
  call.add_query("limitBytes", std::to_string(options.limit_bytes));
  std::string log;
  call.stream({.piece = [&](std::string_view piece) {
    log += piece.substr(0, options.limit_bytes - log.size());
  }});
  return log;
}

}  // namespace rootward
