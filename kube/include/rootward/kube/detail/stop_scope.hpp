// What stops an object's own threads: the object itself, or the token of the client that it was
// given. Thread-safe.
#pragma once

#include <stop_token>

#include "rootward/kube/client.hpp"

namespace rootward::detail {

class StopScope {
 public:
  explicit StopScope(const Client& client) : on_outer_stop_(client.stop_token(), Relay{source_}) {}

  std::stop_token get_token() const { return source_.get_token(); }
  bool stop_requested() const { return source_.stop_requested(); }
  void request_stop() { source_.request_stop(); }

 private:
  struct Relay {
    std::stop_source source;
    void operator()() { source.request_stop(); }
  };

  std::stop_source source_;
  const std::stop_callback<Relay> on_outer_stop_;
};

}  // namespace rootward::detail
