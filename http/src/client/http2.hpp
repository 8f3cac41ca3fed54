// An HTTP/2 connection that many GETs with long answers share. Only its own thread touches the
// socket, and one mutex guards nghttp2 and every stream.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "nghttp2.hpp"
#include "rootward/http/client.hpp"
#include "rootward/http/failure.hpp"
#include "socket.hpp"

namespace rootward::http {

class Http2Stream;

// Thread-safe.
class Http2Connection : public std::enable_shared_from_this<Http2Connection> {
 public:
  // `socket` has agreed on h2. Waits for the server's settings. Throws Failure.
  Http2Connection(std::unique_ptr<Socket> socket, std::chrono::milliseconds ping_after, Wait& wait);
  ~Http2Connection();

  // `fields` start with the pseudo-headers. Null if the connection is full, closing or closed.
  std::unique_ptr<Http2Stream> open(const Headers& fields, const ClientRequest& request);
  std::optional<Failure> why_closed() const;  // empty while its thread runs

 private:
  friend class Http2Stream;
  struct Callbacks;
  using Clock = std::chrono::steady_clock;

  void start_session();
  void run();
  bool exchange();
  void take_output();
  void take_input(std::string_view bytes);
  Clock::time_point check_health();
  void sleep(short events, Clock::time_point until);
  void wake_to_write() const;

  const Nghttp2& library_ = *nghttp2();
  const std::chrono::milliseconds ping_after_;
  const Descriptor wake_;

  // The thread's own.
  std::unique_ptr<Socket> socket_;
  std::string output_;
  Clock::time_point heard_at_ = Clock::now();
  std::optional<Clock::time_point> pinged_at_;  // since then
  bool busy_ = false;                           // bytes arrive less than `gather_` apart

  mutable std::mutex mutex_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_{nullptr, nullptr};
  std::map<std::int32_t, Http2Stream*> streams_;
  std::size_t awaited_heads_ = 0;
  Clock::time_point used_at_ = Clock::now();         // when a stream was last given up
  std::optional<std::chrono::milliseconds> gather_;  // the least that a request has asked for
  bool has_settings_ = false;
  bool closing_ = false;
  std::optional<Failure> why_closed_;

  std::thread thread_;
};

// One request and its answer. Belongs to one thread at a time. See ClientResponse.
class Http2Stream {
 public:
  Http2Stream(std::shared_ptr<Http2Connection> connection, const ClientRequest& request);
  ~Http2Stream();

  void await_head();
  int status() const { return status_; }
  const Headers& headers() const { return headers_; }

  std::string_view read();
  std::optional<std::chrono::steady_clock::time_point> idle_until();

 private:
  friend class Http2Connection;
  using Clock = std::chrono::steady_clock;

  // All under the connection's mutex.
  bool readable() const;
  Clock::time_point deadline() const;
  void throw_if_stopped() const;
  void notify();
  void fail(const Failure& failure);

  const std::shared_ptr<Http2Connection> connection_;
  const std::chrono::milliseconds head_timeout_;
  const std::chrono::milliseconds body_timeout_;
  const std::chrono::milliseconds silence_timeout_;
  const std::function<void()> on_readable_;
  const std::stop_token stop_;
  std::string piece_;  // what read() last returned
  Clock::time_point head_at_;
  Clock::time_point read_at_;

  // Guarded by the connection's mutex. The head no longer changes once `has_head_` is set.
  std::condition_variable changed_;
  std::int32_t id_ = 0;  // zero until it is sent
  int status_ = 0;
  Headers headers_;
  std::size_t head_bytes_ = 0;
  std::string unread_;  // flow control bounds it
  bool has_head_ = false;
  bool ended_ = false;  // the whole body has arrived
  bool open_ = true;    // as nghttp2 sees it
  std::optional<Failure> failure_;

  const std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace rootward::http
