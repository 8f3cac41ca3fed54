#include "rootward/kube/watch.hpp"

#include <random>
#include <thread>

#include "json_framing.hpp"
#include "resource_call.hpp"
#include "rootward/kube/detail/listing.hpp"
#include "rootward/kube/detail/strings.hpp"
#include "rootward/kube/log.hpp"
#include "watch_plan.hpp"

namespace rootward {

using detail::WatchPlan;
using Clock = std::chrono::steady_clock;

bool is_refusal(const Error& error) {
  return error.status() == 403 || error.code() == ErrorCode::NotServed;
}

class Watch::Impl {
 public:
  Impl(const Client& client, Kind kind, WatchHandlers handlers, WatchOptions options)
      : client_(client.with_stop(stop_.get_token())),
        on_outer_stop_(client.stop_token(), [this] { stop_.request_stop(); }),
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

  WatchReport report() const {
    const std::lock_guard lock(mutex_);
    return {resource_, status_};
  }

 private:
  void run() {
    while (true) {
      const WatchPlan::Step step = plan_.next(Clock::now());
      if (!detail::sleep_for(step.delay, stop_.get_token())) return;
      try {
        step.action == WatchPlan::Step::Action::List ? list() : watch(step);
      } catch (const Error& error) {
        fail(error);
      } catch (const std::exception& error) {
        fail(Error(ErrorCode::BadResponse, error.what()));
      }
    }
  }

  void list() {
    if (const auto resource =
            detail::ClientAccess::session(client_).discovery().exact(client_, kind_)) {
      const std::lock_guard lock(mutex_);
      resource_ = resource->plural;
    }
    const auto start = [this] { notify(handlers_.list_started); };
    start();
    std::string version = detail::list_items(
        client_, kind_, [this](const Item& item) { notify(handlers_.put, item); }, start,
        {options_.ns, options_.label_selector, options_.field_selector, options_.metadata_only});
    notify(handlers_.list_finished);
    plan_.listed(std::move(version), Clock::now());
    heard();
  }

  void watch(const WatchPlan::Step& step) {
    detail::ResourceCall call(client_, "watch", {"list", "watch"},
                              {.kind = kind_, .key = {.ns = options_.ns}, .all_namespaces = true});
    call.add_query("watch", "true");
    call.add_query("allowWatchBookmarks", "true");
    call.add_query("resourceVersion", step.version);
    call.add_query("timeoutSeconds", std::to_string(step.length.count()));
    call.select(options_.label_selector, options_.field_selector);
    if (options_.metadata_only) call.accept_metadata("PartialObjectMetadata");
    call.stream_time = step.length + call.timeout;  // a frozen server never keeps its own limit

    detail::LineSplitter lines;
    const detail::Visit each = [&](std::string_view line) { deliver(call, line); };
    call.stream({.opened = [this] { opened(); },
                 .piece = [&](std::string_view piece) { lines.feed(piece, each); }});
    plan_.ended(Clock::now());
  }

  void deliver(const detail::Call& call, std::string_view line) {
    if (detail::trimmed(line).empty()) return;
    const std::string type = detail::string_member(line, "type");
    const Item item(kind_, detail::raw_member(line, "object"));
    if (type == "ERROR") {
      const auto status = detail::parse_answer(call, item.bytes())["code"].int_or(500);
      throw detail::refusal(call, static_cast<int>(status), item.bytes());
    }
    if (type == "ADDED" || type == "MODIFIED") {
      notify(handlers_.put, item);
    } else if (type == "DELETED") {
      notify(handlers_.erase, item);
    } else if (type != "BOOKMARK") {
      throw Error(ErrorCode::BadResponse, "cannot " + call.action + ": the answer is not a watch");
    }
    plan_.advanced(item.resource_version());
    heard();
  }

  void opened() {
    plan_.opened(Clock::now());
    heard();
    notify(handlers_.watching);
    if (reported_.empty()) return;
    reported_.clear();
    log::info("watching again", identity());
  }

  void heard() {
    const std::lock_guard lock(mutex_);
    status_ = {.synced = true, .current = true, .last_contact = std::chrono::system_clock::now()};
  }

  void fail(const Error& error) {
    if (stop_.stop_requested()) return;
    plan_.failed(error.code(), Clock::now());
    {
      const std::lock_guard lock(mutex_);
      status_.current = false;
      status_.refused = is_refusal(error);
    }
    const bool routine = options_.quiet || error.code() == ErrorCode::Expired;
    if (!routine && reported_.insert(error.code()).second) {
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
    } catch (const std::exception& error) {
      log::error(detail::concat("a watch handler failed: ", error.what()), identity());
    } catch (...) {
      log::error("a watch handler failed", identity());
    }
  }

  Json identity() const {
    Json fields = {{"kind", kind_.name()}};
    if (!options_.ns.empty()) fields.set("namespace", options_.ns);
    return fields;
  }

  std::stop_source stop_;
  const Client client_;
  const std::stop_callback<std::function<void()>> on_outer_stop_;
  const Kind kind_;
  const WatchHandlers handlers_;
  const WatchOptions options_;
  WatchPlan plan_;
  std::set<ErrorCode> reported_;  // since the last watch that opened
  mutable std::mutex mutex_;
  WatchStatus status_;
  std::string resource_ = detail::lowercase(kind_.name());
  std::thread thread_;
};

Watch::Watch(const Client& client, Kind kind, WatchHandlers handlers, WatchOptions options)
    : impl_(std::make_unique<Impl>(client, std::move(kind), std::move(handlers),
                                   std::move(options))) {}
Watch::Watch(Watch&&) noexcept = default;
Watch& Watch::operator=(Watch&&) noexcept = default;
Watch::~Watch() = default;

WatchReport Watch::report() const {
  return impl_->report();
}

WatchStatus Watch::status() const {
  return impl_->status();
}

}  // namespace rootward
