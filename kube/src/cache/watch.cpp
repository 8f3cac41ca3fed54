#include "rootward/kube/watch.hpp"

#include <random>
#include <set>
#include <thread>
#include <utility>

#include "client/resource_call.hpp"
#include "known_objects.hpp"
#include "rootward/base/stop_scope.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/base/thrown.hpp"
#include "rootward/kube/detail/field_table.hpp"
#include "rootward/kube/detail/listing.hpp"
#include "rootward/kube/detail/raw_json.hpp"
#include "rootward/kube/log.hpp"
#include "watch_state_machine.hpp"
#include "wire/json_framing.hpp"
#include "wire/protobuf.hpp"

namespace rootward {

using detail::WatchStateMachine;
using Clock = std::chrono::steady_clock;

// Bookmarks come about every minute. Without them, a quiet watch is merely opened again.
constexpr Duration kLongestSilence = std::chrono::seconds(90);

bool is_refusal(const Error& error) {
  return error.status() == 403 || error.code() == ErrorCode::NotServed;
}

class Watch::Impl {
 public:
  Impl(const Client& client, Kind kind, WatchHandlers handlers, WatchOptions options)
      : stop_(client.stop_token()),
        client_(client.with_stop(stop_.get_token())),
        kind_(std::move(kind)),
        handlers_(std::move(handlers)),
        options_(std::move(options)),
        plan_(std::random_device()()),
        thread_([this] { run(); }) {}

  ~Impl() {
    stop_.request_stop();
    thread_.join();
  }

  WatchStatus status() const {
    const std::lock_guard lock(mutex_);
    return status_;
  }

 private:
  void run() {
    while (true) {
      const WatchStateMachine::Step step = plan_.next(Clock::now());
      if (!detail::sleep_for(step.delay, stop_.get_token())) return;
      try {
        run_step(step);
      } catch (const Error& error) {
        fail(error);
      } catch (const std::exception& error) {
        fail(Error(ErrorCode::BadResponse, error.what()));
      }
    }
  }

  void run_step(const WatchStateMachine::Step& step) {
    switch (step.action) {
      case WatchStateMachine::Step::Action::List:
        return list();
      case WatchStateMachine::Step::Action::Check:
        return plan_.checked(detail::newest_version(client_, kind_, list_options()));
      case WatchStateMachine::Step::Action::Watch:
        return watch(step);
    }
  }

  ListOptions list_options() const {
    return {options_.ns, options_.label_selector, options_.field_selector, options_.metadata_only};
  }

  // Deleting a CRD deletes its objects, and our watch may have missed that. One stray 404 must not
  // empty a cache, so it takes two, from a server that does serve other kinds.
  void clear_if_crd_deleted() {
    if (!delivered_ || !std::exchange(not_served_, true) || client_.find_resource(kind_) ||
        !client_.find_resource_named("namespaces")) {
      return;
    }
    delivered_ = false;
    start_list();
    finish_list();
  }

  bool tracks_deletions() const { return handlers_.erase && !options_.handlers_sweep; }

  void start_list() {
    known_.start_list();
    notify(handlers_.list_started);
  }

  void finish_list() {
    for (const std::string& gone : known_.finish_list()) notify(handlers_.erase, Item(kind_, gone));
    notify(handlers_.list_finished);
  }

  void put(const Item& item) {
    delivered_ = true;
    if (const auto replaced = tracks_deletions() ? known_.put(item) : std::nullopt) {
      notify(handlers_.erase, Item(kind_, *replaced));
    }
    notify(handlers_.put, item);
  }

  void list() try {
    if (const auto resource =
            detail::ClientAccess::session(client_).discovery().exact(client_, kind_)) {
      const std::lock_guard lock(mutex_);
      status_.resource = resource->plural;
    }
    const auto start = [this] { start_list(); };
    start();
    std::string version = detail::list_items(
        client_, kind_, [this](const Item& item) { put(item); }, start, list_options());
    not_served_ = false;
    notify(handlers_.list_version, version);
    finish_list();
    plan_.listed(std::move(version), Clock::now());
    record_contact();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::NotServed) clear_if_crd_deleted();
    throw;
  }

  void watch(const WatchStateMachine::Step& step) {
    detail::ResourceCall call(client_, "watch", {"list", "watch"},
                              {.kind = kind_, .key = {.ns = options_.ns}, .all_namespaces = true});
    call.add_query("watch", "true");
    call.add_query("allowWatchBookmarks", "true");
    call.add_query("resourceVersion", step.version);
    call.add_query("timeoutSeconds", std::to_string(step.length.count()));
    call.select(list_options(), "PartialObjectMetadata");
    call.stream_time = step.length + call.timeout;  // a frozen server never keeps its own limit
    call.gather = options_.gather;
    call.silence_time = std::min(kLongestSilence, 3 * call.timeout);

    bool protobuf = false;
    detail::LineSplitter lines;
    detail::FrameSplitter frames;
    const detail::Visit each = [&](std::string_view event) {
      protobuf ? read_protobuf_frame(call, event) : read_line(call, event);
    };
    bool open = false;
    try {
      call.stream({.opened =
                       [&](bool in_protobuf) {
                         protobuf = in_protobuf;
                         open = true;
                         opened();
                       },
                   .piece =
                       [&](std::string_view piece) {
                         protobuf ? frames.feed(piece, each) : lines.feed(piece, each);
                       }});
    } catch (const Error& error) {
      if (!open || error.code() != ErrorCode::Timeout || error.status() != 0) throw;
      // Perhaps nothing has changed. If the server has frozen, the next request will show it.
      reset_logged_errors();
      return plan_.timed_out(Clock::now());
    }
    if (lines.midway() || frames.midway()) {
      throw call.failure(ErrorCode::Unreachable, "it ended inside an event");
    }
    reset_logged_errors();
    plan_.ended(Clock::now());
  }

  void read_line(const detail::Call& call, std::string_view line) {
    if (detail::trimmed(line).empty()) return;
    const std::string type = detail::string_member(line, "type");
    const Item item(kind_, detail::raw_member(line, "object"));
    if (!item.bytes().starts_with('{') || !item.bytes().ends_with('}')) throw not_a_watch(call);
    if (type == "ERROR") throw_status(call, detail::parse_answer(call, item.bytes()));
    deliver(call, type, item);
  }

  void read_protobuf_frame(const detail::Call& call, std::string_view frame) {
    const detail::ProtobufEvent event = detail::read_frame(frame);
    if (event.type == "ERROR") throw_status(call, detail::protobuf_status(event.envelope));
    deliver(call, event.type, detail::ItemAccess::protobuf(kind_, event.object));
  }

  static Error not_a_watch(const detail::Call& call) {
    return call.failure(ErrorCode::BadResponse, "the answer is not a watch");
  }

  [[noreturn]] static void throw_status(const detail::Call& call, const Json& status) {
    throw detail::api_error(call, static_cast<int>(status["code"].int_or(500)), status.dump());
  }

  void deliver(const detail::Call& call, std::string_view type, const Item& item) {
    if (type == "ADDED" || type == "MODIFIED") {
      put(item);
    } else if (type == "DELETED") {
      if (tracks_deletions()) known_.erase(item.key());
      notify(handlers_.erase, item);
    } else if (type != "BOOKMARK") {
      throw not_a_watch(call);
    }
    plan_.advanced(item.resource_version());
    record_contact();
  }

  void opened() {
    plan_.opened(Clock::now());
    record_contact();
    notify(handlers_.watching);
    if (std::exchange(warned_, false)) log::info("watching again", identity());
  }

  // After a watch that stayed open for a while, each kind of failure is logged again.
  bool reset_logged_errors() {
    if (!plan_.lasted(Clock::now())) return false;
    logged_errors_.clear();
    return true;
  }

  void record_contact() {
    const std::lock_guard lock(mutex_);
    status_.synced = status_.current = true;
    status_.refused = false;
    status_.last_contact = std::chrono::system_clock::now();
  }

  void fail(const Error& error) {
    if (stop_.stop_requested()) return;
    // Load balancers cut long connections all day. It matters only if the next try fails too.
    const bool cut = reset_logged_errors() && error.code() == ErrorCode::Unreachable;
    plan_.failed(error.code(), Clock::now());
    {
      const std::lock_guard lock(mutex_);
      status_.current = false;
      status_.refused = is_refusal(error);
    }
    const bool routine = options_.quiet || cut || error.code() == ErrorCode::Expired;
    if (!routine && logged_errors_.insert(error.code()).second) {
      warned_ = true;
      log::warning(error.what());
    } else {
      log::debug(error.what());
    }
    notify(handlers_.failed, error);
  }

  // One object that a handler cannot take must not hide all the others.
  template <class Handler, class... Arguments>
  void notify(const Handler& handler, const Arguments&... arguments) {
    try {
      if (handler) handler(arguments...);
    } catch (...) {
      log_handler_error("a watch handler failed: " + detail::thrown());
    }
  }

  // A handler that fails for one object often fails for thousands.
  void log_handler_error(const std::string& message) {
    if (Clock::now() < next_handler_error_) return log::debug(message, identity());
    next_handler_error_ = Clock::now() + std::chrono::minutes(1);
    log::error(message, identity());
  }

  Json identity() const {
    Json fields = {{"kind", kind_.name()}};
    if (!options_.ns.empty()) fields.set("namespace", options_.ns);
    return fields;
  }

  detail::StopScope stop_;
  const Client client_;
  const Kind kind_;
  const WatchHandlers handlers_;
  const WatchOptions options_;
  WatchStateMachine plan_;
  detail::KnownObjects known_;
  std::set<ErrorCode> logged_errors_;  // since the last watch that lasted
  bool warned_ = false;                // since the last that opened
  bool delivered_ = false;             // the handlers may hold objects
  bool not_served_ = false;            // since the last list that finished
  Clock::time_point next_handler_error_;
  mutable std::mutex mutex_;
  WatchStatus status_{.resource = detail::lowercase(kind_.name())};
  std::thread thread_;
};

Watch::Watch(const Client& client, Kind kind, WatchHandlers handlers, WatchOptions options)
    : impl_(std::make_unique<Impl>(client, std::move(kind), std::move(handlers),
                                   std::move(options))) {}
Watch::Watch(Watch&&) noexcept = default;
Watch& Watch::operator=(Watch&&) noexcept = default;
Watch::~Watch() = default;

WatchStatus Watch::status() const {
  return impl_->status();
}

}  // namespace rootward
