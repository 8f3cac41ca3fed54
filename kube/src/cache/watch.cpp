#include "rootward/kube/watch.hpp"

#include <fmt/core.h>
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
        plan_(std::random_device()()) {
    plan_next();
    if (!options_.shared) {
      thread_ = std::thread([this] { run(); });
      return;
    }
    detail::WatchThreads& threads = session().watch_threads();
    reading_.emplace(threads.reader(), [this] { take_turn_to_read(); });
    requesting_.emplace(threads.requester(kind_), [this] { take_turn_to_request(); });
    requesting_->run_at(step_at_);
  }

  ~Impl() {
    stop_.request_stop();
    if (options_.shared) {
      requesting_->cancel();
      reading_->cancel();
    }
    if (thread_.joinable()) thread_.join();
  }

  WatchStatus status() const {
    const std::lock_guard lock(mutex_);
    return status_;
  }

 private:
  // A watch request that the server has accepted.
  struct Stream {
    detail::Call call;
    http::ClientResponse response;
    bool protobuf = detail::is_protobuf(response);
    detail::LineSplitter lines{};
    detail::FrameSplitter frames{};

    bool midway() const { return lines.midway() || frames.midway(); }
  };

  detail::Session& session() const { return detail::ClientAccess::session(client_); }

  // On a thread of our own.
  void run() {
    while (stream_ || detail::sleep_for(time_to_step(), stop_.get_token())) advance();
  }

  Duration time_to_step() const { return std::chrono::ceil<Duration>(step_at_ - Clock::now()); }

  void take_turn_to_request() {
    std::unique_lock turn(turn_);
    // A watch follows its list at once: behind other lists, the version might expire.
    do {
      if (stop_.stop_requested()) return;
      advance();
    } while (!stream_ && step_.delay == Duration(0));
    if (stream_ && !stream_->response.is_shared() && move_to_own_thread()) return;
    if (!stream_) requesting_->run_at(step_at_);
    turn.unlock();
    reading_->run_at(Clock::now());
  }

  // Without HTTP/2, reading blocks.
  bool move_to_own_thread() try {
    static std::once_flag said;
    std::call_once(said, [] {
      log::info(
          "each watch takes a connection and a thread, because the server does not offer "
          "HTTP/2 or libnghttp2 is not installed");
    });
    has_thread_ = true;
    thread_ = std::thread([this] { run(); });
    return true;
  } catch (const std::system_error& error) {
    has_thread_ = false;
    fail(stream_->call.failure(ErrorCode::Unreachable, error.what()));
    plan_next();
    return false;
  }

  // One piece at a time, so that a busy watch leaves time for the others.
  void take_turn_to_read() {
    const std::unique_lock turn(turn_, std::try_to_lock);
    if (!turn || has_thread_) return;  // after a request, we get another turn
    if (!stream_) return check_for_delay();
    if (!stream_->response.idle_until()) advance();
    if (!stream_) {
      requesting_->run_at(step_at_);
      return check_for_delay();
    }
    const std::optional<Clock::time_point> idle = stream_->response.idle_until();
    if (idle && !stream_->midway()) {  // hundreds of quiet watches must hold no buffers
      std::exchange(stream_->lines, {});
      std::exchange(stream_->frames, {});
    }
    reading_->run_at(idle.value_or(Clock::now()));
  }

  // While our next request waits behind others that hang, we must not pass for current.
  void check_for_delay() {
    if (stop_.stop_requested() || !status().current) return;
    const Duration patience = detail::ClientAccess::new_call(client_).timeout;
    if (-time_to_step() < patience) return reading_->run_at(step_at_ + patience);
    report(Error(ErrorCode::Timeout,
                 fmt::format("cannot watch {} in namespace {}: requests for other namespaces have "
                             "held it up for {}",
                             status().resource, detail::in_quotes(options_.ns),
                             format_duration(patience))),
           true);
  }

  // Reads one piece of the stream if there is one, or else takes the planned step.
  void advance() {
    try {
      stream_ ? read() : run_step();
    } catch (const Error& error) {
      fail(error);
    } catch (const std::exception& error) {
      fail(Error(ErrorCode::BadResponse, error.what()));
    }
    if (!stream_) plan_next();
  }

  void plan_next() {
    step_ = plan_.next(Clock::now());
    step_at_ = Clock::now() + step_.delay;
  }

  void run_step() {
    switch (step_.action) {
      case WatchStateMachine::Step::Action::List:
        return list();
      case WatchStateMachine::Step::Action::Check:
        return plan_.checked(detail::newest_version(client_, kind_, list_options()));
      case WatchStateMachine::Step::Action::Watch:
        return open(step_);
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
    if (const auto resource = session().discovery().exact(client_, kind_)) {
      const std::lock_guard lock(mutex_);
      status_.resource = resource->plural;
    }
    const auto start = [this] { start_list(); };
    start();
    std::string version = detail::list_items(
        client_, kind_, [this](const Item& item) { put(item); }, start, list_options(),
        detail::Pages::Growing);
    not_served_ = false;
    notify(handlers_.list_version, version);
    finish_list();
    plan_.listed(std::move(version), Clock::now());
    record_contact();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::NotServed) clear_if_crd_deleted();
    throw;
  }

  void open(const WatchStateMachine::Step& step) {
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
    if (options_.shared && !has_thread_) {
      call.on_readable = [this] { reading_->run_at(Clock::now()); };
    }
    try {
      http::ClientResponse response = session().open_watch(call);
      stream_.emplace(Stream{call, std::move(response)});
    } catch (...) {
      session().rethrow(call);
    }
    opened();
  }

  void read() {
    try {
      if (read_piece()) return;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::Timeout || error.status() != 0) throw;
      // Perhaps nothing has changed. If the server has frozen, the next request will show it.
      stream_.reset();
      reset_logged_errors();
      return plan_.timed_out(Clock::now());
    }
    if (stream_->midway()) {
      throw stream_->call.failure(ErrorCode::Unreachable, "it ended inside an event");
    }
    stream_.reset();
    reset_logged_errors();
    plan_.ended(Clock::now());
  }

  // False at the end.
  bool read_piece() try {
    Stream& stream = *stream_;
    const std::string_view piece = stream.response.read();
    if (piece.empty()) return false;
    if (stream.protobuf) {
      stream.frames.feed(piece, [&](auto frame) { read_protobuf_frame(stream.call, frame); });
    } else {
      stream.lines.feed(piece, [&](auto line) { read_line(stream.call, line); });
    }
    return true;
  } catch (...) {
    session().rethrow(stream_->call);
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
    stream_.reset();
    if (stop_.stop_requested()) return;
    // Load balancers cut long connections all day. It matters only if the next try fails too.
    const bool cut = reset_logged_errors() && error.code() == ErrorCode::Unreachable;
    plan_.failed(error.code(), Clock::now());
    report(error, cut || error.code() == ErrorCode::Expired);
  }

  void report(const Error& error, bool routine) {
    {
      const std::lock_guard lock(mutex_);
      status_.current = false;
      status_.refused = is_refusal(error);
    }
    if (!routine && !options_.quiet && logged_errors_.insert(error.code()).second) {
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
  // A shared watch moves between threads. Whichever holds `turn_` owns what `mutex_` does not
  // guard, until the watch has a thread of its own.
  std::optional<detail::TaskQueue::Task> reading_;
  std::optional<detail::TaskQueue::Task> requesting_;
  std::mutex turn_;
  bool has_thread_ = false;
  WatchStateMachine plan_;
  WatchStateMachine::Step step_;  // the next, once there is no stream
  Clock::time_point step_at_;
  std::optional<Stream> stream_;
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
