// What the http layer throws. Layers above turn it into rootward::Error.
#pragma once

#include <stdexcept>
#include <string>

namespace rootward::http {

class Failure : public std::runtime_error {
 public:
  enum class Type {
    BadSetting,  // an address, certificate or header that cannot be used
    Network,     // refused, reset or cut short
    Tls,
    Timeout,
    Stopped,
    Protocol,  // the peer's bytes are not HTTP, or pass a limit
  };

  Failure(Type type, const std::string& message) : std::runtime_error(message), type_(type) {}
  Type type() const { return type_; }

 private:
  Type type_;
};

// `throw bad_setting("its port must be a number")`. The caller adds which setting it was.
inline Failure bad_setting(const std::string& why) {
  return {Failure::Type::BadSetting, why};
}

// The peer accepted the connection, and then reset or closed it without sending anything.
class Hangup : public Failure {
 public:
  explicit Hangup(const std::string& message) : Failure(Type::Network, message) {}
};

}  // namespace rootward::http
