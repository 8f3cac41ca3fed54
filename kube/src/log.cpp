#include "rootward/kube/log.hpp"

#include <fmt/core.h>
#include <array>
#include <atomic>
#include <cstdio>
#include <memory>
#include <mutex>

#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/log_level.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::log {
namespace {

using Sink = std::function<void(const Record&)>;

std::atomic<Level> least_level = Level::Info;
std::atomic<Format> line_format = Format::Text;
std::mutex sink_mutex;
std::shared_ptr<const Sink> current_sink;
thread_local Json scope_fields;

std::string_view name_of(Level level) {
  constexpr std::array<std::string_view, 4> kNames{"debug", "info", "warning", "error"};
  return kNames.at(static_cast<std::size_t>(level));
}

std::string timestamp(Time time) {
  return format_micro_time(time).substr(0, 23) + "Z";
}

std::string text_line(const Record& record) {
  std::string line = fmt::format("{} {} {}", timestamp(record.time), name_of(record.level),
                                 printable(record.message));
  for (const Json::Member& field : record.fields.members()) {
    const std::string text = field.value.string_or("");
    const bool bare = !text.empty() && text.find_first_of(" \"=") == std::string::npos;
    line += printable(fmt::format(" {}={}", field.key, bare ? text : field.value.dump()));
  }
  return line;
}

std::string json_line(const Record& record) {
  Json line = {{"time", timestamp(record.time)},
               {"level", name_of(record.level)},
               {"message", record.message}};
  for (const Json::Member& field : record.fields.members()) {
    line.set(line.contains(field.key) ? "field." + field.key : field.key, field.value);
  }
  return line.dump();
}

void add_fields(Json& target, const Json& fields) {
  for (const Json::Member& field : fields.members()) target.set(field.key, field.value);
}

void write(Level level, std::string_view message, const Json& fields) {
  if (level < least_level) return;
  Record record{std::chrono::system_clock::now(), level, std::string(message), scope_fields};
  add_fields(record.fields, fields);

  std::unique_lock lock(sink_mutex);
  const std::shared_ptr<const Sink> sink = current_sink;
  lock.unlock();
  if (sink) {
    try {
      (*sink)(record);
      return;
    } catch (const std::exception& failure) {
      record.fields.set("sink_error", failure.what());  // the record must not be lost with it
    }
  }
  const std::string line = (line_format == Format::Json ? json_line : text_line)(record) + "\n";
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace

void set_level(Level level) {
  least_level = level;
}
void set_format(Format format) {
  line_format = format;
}

void set_sink(Sink sink) {
  auto shared = sink ? std::make_shared<const Sink>(std::move(sink)) : nullptr;
  const std::lock_guard lock(sink_mutex);
  current_sink.swap(shared);
}

void debug(std::string_view message, const Json& fields) {
  write(Level::Debug, message, fields);
}
void info(std::string_view message, const Json& fields) {
  write(Level::Info, message, fields);
}
void warning(std::string_view message, const Json& fields) {
  write(Level::Warning, message, fields);
}
void error(std::string_view message, const Json& fields) {
  write(Level::Error, message, fields);
}

Scope::Scope(const Json& fields) : outer_(scope_fields) {
  add_fields(scope_fields, fields);
}
Scope::~Scope() {
  scope_fields = std::move(outer_);
}

}  // namespace rootward::log

bool rootward::detail::logs_debug() {
  return log::least_level == log::Level::Debug;
}
