// The process-wide log, on standard error unless an author's sink replaces it. Thread-safe.
#pragma once

#include <functional>
#include <string_view>

#include "rootward/kube/json.hpp"
#include "rootward/kube/time.hpp"

namespace rootward::log {

enum class Level { Debug, Info, Warning, Error };
enum class Format { Text, Json };

struct Record {
  Time time{};
  Level level = Level::Info;
  std::string message{};
  Json fields{};
};

void set_level(Level level);
void set_format(Format format);
// Sends records to your own logger, from any thread. An empty function restores standard error.
void set_sink(std::function<void(const Record&)> sink);

// log::info("created the Service", {{"service", name}})
void debug(std::string_view message, const Json& fields = {});
void info(std::string_view message, const Json& fields = {});
void warning(std::string_view message, const Json& fields = {});
void error(std::string_view message, const Json& fields = {});

// Adds fields to all that this thread logs while it lives.
class Scope {
 public:
  explicit Scope(const Json& fields);
  explicit Scope(std::initializer_list<Json::Member> fields) : Scope(Json(fields)) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

 private:
  Json outer_;
};

}  // namespace rootward::log
