// What a webhook is asked, and what it answers: the two halves of an AdmissionReview. A Request is
// immutable, thread-safe and cheap to copy; the others are plain values.
#pragma once

#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "rootward/kube/object.hpp"

namespace rootward::admission {

namespace detail {
struct RequestAccess;
}

// This list may grow.
enum class Operation { Create, Update, Delete, Connect };

std::string_view to_string(Operation operation);  // "CREATE"

class User {
 public:
  explicit User(Json user_info = {}) : info_(std::move(user_info)) {}

  std::string name() const { return info_["username"].string_or(""); }
  std::string uid() const { return info_["uid"].string_or(""); }
  std::vector<std::string> groups() const;
  std::vector<std::string> extra(std::string_view key) const;

 private:
  Json info_;
};

class Request {
 public:
  // From the text of an AdmissionReview, as for testing a handler. Throws Error (BadInput).
  static Request parse(std::string review);

  const std::string& uid() const;  // of this review, not of the object
  Operation operation() const;
  const Kind& kind() const;  // of object(): under the subresource "scale", it is Scale
  const std::string& subresource() const;
  const Key& key() const;  // the name is empty while generateName has yet to make one

  // Each is parsed on first use. object() is null for Delete, and old_object() for Create.
  const Object& object() const;
  const Object& old_object() const;

  const User& user() const;
  bool dry_run() const;  // nothing will be stored, so change nothing elsewhere
  // Fires when the answer is no longer awaited. Give it to Client::with_stop.
  std::stop_token stop_token() const;

 private:
  friend struct detail::RequestAccess;
  struct Data;
  explicit Request(std::shared_ptr<Data> data) : data_(std::move(data)) {}

  std::shared_ptr<Data> data_;
};

struct DenyOptions {
  int status = 403;  // what the user's request gets; from 400 to 599
};

class Decision {
 public:
  static Decision allow() { return {}; }
  static Decision deny(std::string message, const DenyOptions& options = {});

  // Copies that say one thing more. kubectl prints a warning, whether or not the change is allowed.
  [[nodiscard]] Decision with_warning(std::string warning) const;
  [[nodiscard]] Decision with_audit_annotation(const std::string& key, std::string value) const;

  bool allowed() const { return status_ == 200; }
  int status() const { return status_; }
  const std::string& message() const { return message_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  const std::map<std::string, std::string>& audit_annotations() const { return audit_; }

 private:
  Decision() = default;

  int status_ = 200;
  std::string message_;
  std::vector<std::string> warnings_;
  std::map<std::string, std::string> audit_;
};

}  // namespace rootward::admission
