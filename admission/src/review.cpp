#include "rootward/admission/review.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/raw_json.hpp"
#include "rootward/kube/error.hpp"
#include "rootward/kube/text.hpp"
#include "webhook_impl.hpp"

namespace rootward::admission {

using rootward::detail::in_quotes;
using rootward::detail::raw_member;

namespace {

constexpr std::string_view kApiVersion = "admission.k8s.io/v1";
constexpr std::array<std::string_view, 4> kOperations{"CREATE", "UPDATE", "DELETE", "CONNECT"};
// The API server cuts every warning short once they come to 4 KiB together.
constexpr std::size_t kLongestWarning = 1024;
// All but the two objects. It is always read as a tree, which costs most for small values.
constexpr std::size_t kLongestEnvelope = std::size_t{256} << 10;
constexpr std::ptrdiff_t kMostEnvelopeValues = 8192;

std::vector<std::string> texts(const Json& list) {
  std::vector<std::string> all;
  for (const Json& item : list.items()) all.push_back(item.string_or(""));
  return all;
}

// The text of one of a review's objects. Most of a review is these, and a handler may need neither.
struct LazyObject {
  std::string_view text;
  std::optional<Object> tree;

  void find(std::string_view request, std::string_view key) {
    text = raw_member(request, key);
    if (!text.starts_with('{')) text = {};
  }
};

// `review`, with null in place of each of two parts of it.
std::string without(std::string_view review, std::string_view first, std::string_view second) {
  if (!first.empty() && !second.empty() && second.data() < first.data()) std::swap(first, second);
  std::string rest;
  for (const std::string_view part : {first, second}) {
    if (part.empty()) continue;
    const auto start = static_cast<std::size_t>(part.data() - review.data());
    rest.append(review.substr(0, start)).append("null");
    review.remove_prefix(start + part.size());
  }
  return rest.append(review);
}

}  // namespace

std::string_view to_string(Operation operation) {
  return kOperations.at(static_cast<std::size_t>(operation));
}

std::vector<std::string> User::groups() const {
  return texts(info_["groups"]);
}
std::vector<std::string> User::extra(std::string_view key) const {
  return texts(info_["extra"][key]);
}

struct Request::Data {
  std::string review;
  std::string uid;
  Operation operation = Operation::Create;
  Kind kind;
  std::string resource;
  std::string subresource;
  Key key;
  User user;
  bool dry_run = false;
  std::stop_source stop;

  std::mutex mutex;  // guards the trees
  LazyObject object;
  LazyObject old_object;

  void read();  // fills in the rest from `review`

  const Object& tree_of(LazyObject& lazy) {
    const std::lock_guard lock(mutex);
    if (!lazy.tree) lazy.tree.emplace(lazy.text.empty() ? Json(nullptr) : Json::parse(lazy.text));
    return *lazy.tree;
  }
};

void Request::Data::read() {
  const std::string_view request_text = raw_member(review, "request");
  object.find(request_text, "object");
  old_object.find(request_text, "oldObject");
  if (review.size() - object.text.size() - old_object.text.size() > kLongestEnvelope) {
    throw bad_input("it is over 256 KiB without its objects");
  }
  const std::string rest = without(review, object.text, old_object.text);
  const auto starts_value = [](char c) { return c == ',' || c == '[' || c == '{'; };
  if (std::ranges::count_if(rest, starts_value) > kMostEnvelopeValues) {
    throw bad_input("it has over {} values without its objects", kMostEnvelopeValues);
  }
  const Json envelope = Json::parse(rest);
  if (envelope["apiVersion"] != Json(kApiVersion) || envelope["kind"] != "AdmissionReview") {
    throw bad_input("it is not an AdmissionReview of {}", kApiVersion);
  }

  const Json& request = envelope["request"];
  uid = request["uid"].string_or("");
  if (uid.empty()) throw bad_input("it has no request.uid");
  const std::string verb = request["operation"].string_or("");
  const auto* known = std::ranges::find(kOperations, verb);
  if (known == kOperations.end()) {
    throw bad_input("request.operation is {}, not CREATE, UPDATE, DELETE or CONNECT",
                    in_quotes(truncated(verb, 40)));
  }
  operation = static_cast<Operation>(known - kOperations.begin());
  const bool update = operation == Operation::Update;
  if (object.text.empty() && (update || operation == Operation::Create)) {
    throw bad_input("request.object is not an object");
  }
  if (old_object.text.empty() && update) throw bad_input("request.oldObject is not an object");

  const Json& named = request["kind"];
  const std::string group = named["group"].string_or("");
  kind =
      Kind(fmt::format("{}{}{}", group, group.empty() ? "" : "/", named["version"].string_or("")),
           named["kind"].string_or(""));
  resource = request["resource"]["resource"].string_or("");
  subresource = request["subResource"].string_or("");
  key = {request["namespace"].string_or(""), request["name"].string_or("")};
  user = User(request["userInfo"]);
  dry_run = request["dryRun"].bool_or(false);
}

Request Request::parse(std::string review) {
  return detail::RequestAccess::take(review);
}

const std::string& Request::uid() const {
  return data_->uid;
}
Operation Request::operation() const {
  return data_->operation;
}
const Kind& Request::kind() const {
  return data_->kind;
}
const std::string& Request::subresource() const {
  return data_->subresource;
}
const Key& Request::key() const {
  return data_->key;
}
const Object& Request::object() const {
  return data_->tree_of(data_->object);
}
const Object& Request::old_object() const {
  return data_->tree_of(data_->old_object);
}
const User& Request::user() const {
  return data_->user;
}
bool Request::dry_run() const {
  return data_->dry_run;
}
std::stop_token Request::stop_token() const {
  return data_->stop.get_token();
}

Decision Decision::deny(std::string message, const DenyOptions& options) {
  if (options.status < 400 || options.status > 599) {
    throw bad_input("a denial's status must be from 400 to 599, not {}", options.status);
  }
  Decision decision;
  decision.status_ = options.status;
  decision.message_ = std::move(message);
  return decision;
}

Decision Decision::with_warning(std::string warning) const {
  Decision copy = *this;
  if (!warning.empty()) copy.warnings_.push_back(std::move(warning));
  return copy;
}

Decision Decision::with_audit_annotation(const std::string& key, std::string value) const {
  Decision copy = *this;
  copy.audit_[key] = std::move(value);
  return copy;
}

namespace detail {

Request RequestAccess::take(std::string& review) {
  auto data = std::make_shared<Request::Data>();
  data->review.swap(review);
  try {
    data->read();
  } catch (const Error&) {
    data->review.swap(review);
    throw;
  }
  return Request(std::move(data));
}

std::string_view RequestAccess::object_text(const Request& request) {
  return request.data_->object.text;
}
std::string_view RequestAccess::old_object_text(const Request& request) {
  return request.data_->old_object.text;
}
const std::string& RequestAccess::resource(const Request& request) {
  return request.data_->resource;
}
void RequestAccess::abandon(const Request& request) {
  request.data_->stop.request_stop();
}

std::string uid_in(std::string_view review) try {
  return rootward::detail::string_member(raw_member(review, "request"), "uid");
} catch (const Error&) {
  return {};
}

std::string response_text(const std::string& uid, const Decision& decision, const Json& patch) {
  Json response{{"uid", uid}, {"allowed", decision.allowed()}};
  if (!decision.allowed()) {
    response.set("status", {{"code", decision.status()}, {"message", decision.message()}});
  } else if (!patch.empty()) {
    response.set("patchType", "JSONPatch");
    response.set("patch", rootward::detail::base64_encode(patch.dump()));
  }
  // The API server drops a warning that holds a control character.
  for (const std::string& warning : decision.warnings()) {
    response.edit("warnings").push_back(truncated(printable(warning), kLongestWarning));
  }
  if (!decision.audit_annotations().empty()) {
    response.set("auditAnnotations", decision.audit_annotations());
  }
  return Json{{"apiVersion", kApiVersion}, {"kind", "AdmissionReview"}, {"response", response}}
      .dump();
}

}  // namespace detail
}  // namespace rootward::admission
