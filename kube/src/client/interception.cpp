#include "rootward/kube/detail/interception.hpp"

#include <algorithm>
#include <array>

#include "rootward/base/strings.hpp"
#include "rootward/http/url.hpp"
#include "rootward/kube/text.hpp"
#include "session.hpp"
#include "wire/protobuf.hpp"

namespace rootward {

std::string ApiCall::text() const {
  constexpr std::array kWords{"get",   "list",  "read the", "create", "replace",
                              "apply", "apply", "patch",    "remove"};
  std::string words = kWords.at(static_cast<std::size_t>(verb));
  if (!subresource.empty()) words += " " + subresource + " of";
  words += " " + kind.name();
  if (!key.name.empty()) words += " " + key.text();
  return printable(words);
}

namespace detail {
namespace {

ApiCall::Verb verb_of(const Call& call, const std::string& subresource) {
  using Verb = ApiCall::Verb;
  if (call.method == "GET") {
    if (call.object_name.empty()) return Verb::List;
    return subresource == "log" ? Verb::ReadLog : Verb::Get;
  }
  if (call.method == "POST") return Verb::Create;
  if (call.method == "PUT") return Verb::Replace;
  if (call.method == "DELETE") return Verb::Remove;
  if (!contains(call.content_type, "apply-patch")) return Verb::Patch;
  return subresource == "status" ? Verb::ApplyStatus : Verb::Apply;
}

ApiCall as_recorded(const Call& call) {
  const auto after = [](const std::string& text, char separator) {
    const std::size_t at = text.find(separator);
    return at == std::string::npos ? std::string() : text.substr(at + 1);
  };
  const std::string query = after(call.target, '?');
  const auto value = [&](const char* name) { return http::query_value(query, name).value_or(""); };
  const std::string subresource = after(call.access.resource, '/');
  ApiCall recorded{.verb = verb_of(call, subresource),
                   .kind = call.kind,
                   .key = {call.access.ns, call.object_name},
                   .subresource = subresource,
                   .field_manager = value("fieldManager"),
                   .label_selector = value("labelSelector"),
                   .field_selector = value("fieldSelector"),
                   .dry_run = !value("dryRun").empty()};
  if (!call.body.empty()) recorded.body = Json::parse(call.body);
  if (call.object_name.empty()) recorded.key.name = recorded.body["metadata"]["name"].string_or("");
  if (contains(call.content_type, "json-patch")) recorded.patch_type = PatchType::Json;
  if (contains(call.content_type, "strategic")) recorded.patch_type = PatchType::Strategic;
  return recorded;
}

// Others, such as `proxy` and `exec`, would act whatever the request said.
bool honours_dry_run(std::string_view subresource) {
  constexpr std::array<std::string_view, 10> kKnown{
      "",         "status",   "scale",  "eviction", "binding",
      "approval", "finalize", "resize", "token",    "ephemeralcontainers"};
  return std::ranges::find(kKnown, subresource) != kKnown.end();
}

void make_dry_run(Call& call, const ApiCall& recorded) {
  if (!honours_dry_run(recorded.subresource)) {
    throw call.failure(ErrorCode::BadInput,
                       "that subresource has no dry run. Skip this call if Context::planning()");
  }
  if (!recorded.dry_run) call.add_query("dryRun", "All");
  // The server ignores the query of a deletion that has a body.
  if (call.method == "DELETE") {
    call.body = Json::parse(call.body).set("dryRun", Json::array({"All"})).dump();
  }
}

Error no_server(const Call& call) {
  return call.failure(ErrorCode::NotServed, "this client has no server", 404);
}

}  // namespace

http::ClientResponse Session::open_watch(const Call& call) {
  if (interception_ && interception_->resource) throw no_server(call);
  return open(call);
}

void Session::stream(const Call& call, const BodyReader& reader) {
  if (!interception_) return stream_from_server(call, reader);
  const auto send = [this](const Call& sent, const BodyReader& to) {
    if (!interception_->resource) return stream_from_server(sent, to);
    throw no_server(sent);
  };
  if (call.method == "GET" && (call.kind == Kind() || call.accept.starts_with(kProtobufType))) {
    return send(call, reader);
  }
  const ApiCall recorded = as_recorded(call);
  const bool is_log = recorded.verb == ApiCall::Verb::ReadLog;
  const Json answer = interception_->answer(recorded, [&](const Json& body) {
    Call sent = call;
    if (recorded.writes()) sent.body = body.dump();
    if (recorded.writes() && interception_->dry_run) make_dry_run(sent, recorded);
    std::string text;
    send(sent, {.piece = [&text](std::string_view piece) { text += piece; }});
    return is_log ? Json(text) : parse_answer(sent, text);
  });
  if (reader.opened) reader.opened(false);
  reader.piece(is_log ? answer.string_or("") : answer.dump());
}

Client intercepted(const Client& client, Interception interception) {
  Client copy = client;
  ClientAccess::session_pointer(copy) =
      std::make_shared<Session>(ClientAccess::session(client).config(),
                                std::make_shared<const Interception>(std::move(interception)));
  ClientAccess::write_hooks(copy) = std::make_shared<WriteHookSlot>();
  return copy;
}

Client serverless_client(const std::string& ns, const std::string& field_manager,
                         Interception interception) {
  Config config{.source = "a test", .ns = ns};
  config.server.tls = false;  // a TLS context takes longer to make than a test does to run
  return ClientAccess::make(
      std::make_shared<Session>(std::move(config),
                                std::make_shared<const Interception>(std::move(interception))),
      {.field_manager = field_manager});
}

}  // namespace detail
}  // namespace rootward
