// A stop source that also fires when an outer token does. An object gives its token to its own
// threads, which then end when the object is destroyed or when the caller stops. Thread-safe.
#pragma once

#include <stop_token>

namespace rootward::detail {

class StopScope {
 public:
  explicit StopScope(const std::stop_token& outer) : on_outer_stop_(outer, Relay{source_}) {}

  std::stop_token get_token() const { return source_.get_token(); }
  bool stop_requested() const { return source_.stop_requested(); }
  void request_stop() { source_.request_stop(); }
  std::stop_source source() const { return source_; }  // for a callback that may outlive this

 private:
  struct Relay {
    std::stop_source source;
    void operator()() { source.request_stop(); }
  };

  std::stop_source source_;
  const std::stop_callback<Relay> on_outer_stop_;
};

}  // namespace rootward::detail
