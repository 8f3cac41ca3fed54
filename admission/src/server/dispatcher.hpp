// Turns HTTP requests into calls of handlers. Each webhook has workers of its own, so that a
// handler that overruns still gets an answer sent, and delays no other webhook. Thread-safe.
#pragma once

#include <map>
#include <memory>

#include "rootward/admission/server.hpp"
#include "rootward/http/server.hpp"
#include "webhook_impl.hpp"

namespace rootward::admission::detail {

class Dispatcher {
 public:
  // Both must outlive it.
  Dispatcher(const std::vector<Hook>& hooks, const ServerOptions& options);
  ~Dispatcher();  // waits for running handlers

  http::ServerResponse answer(http::ServerRequest& request);  // it takes the body
  // Ends every wait for a handler, now and later.
  void stop() { stop_.request_stop(); }

 private:
  class Workers;

  Workers* workers_for(std::string_view path) const;
  http::ServerResponse review(Workers& workers, http::ServerRequest& sent, Answer& answer);
  http::ServerResponse convert(const http::ServerRequest& sent, Answer& answer) const;

  const ServerOptions& options_;
  std::stop_source stop_;
  std::map<std::string, std::unique_ptr<Workers>> by_path_;
};

}  // namespace rootward::admission::detail
