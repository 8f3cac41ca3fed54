#include "http2.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <charconv>

#include "limits.hpp"

namespace rootward::http {
namespace {

// The server sends no more than this ahead of a stream's reader, and of all readers together.
constexpr std::int32_t kStreamWindow = 128 << 10;
constexpr std::int32_t kConnectionWindow = 1 << 20;
constexpr int kBatchBytes = kStreamWindow / 4;  // well before the server must wait for us

std::string_view as_text(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

// nghttp2 copies it.
std::uint8_t* as_octets(std::string_view text) {
  return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
}

void check_nghttp2(ssize_t result) {
  if (result >= 0) return;
  throw Failure(Failure::Type::Protocol,
                fmt::format("HTTP/2 failed: {}", nghttp2()->strerror(static_cast<int>(result))));
}

}  // namespace

// nghttp2 calls these under our mutex. A stream that its reader has given up is not found.
struct Http2Connection::Callbacks {
  static Http2Connection& self(void* data) { return *static_cast<Http2Connection*>(data); }

  static Http2Stream* find(void* data, std::int32_t id) {
    const auto found = self(data).streams_.find(id);
    return found == self(data).streams_.end() ? nullptr : found->second;
  }

  static int on_header(nghttp2_session*, const nghttp2_frame* frame, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                       std::uint8_t, void* data) noexcept {
    Http2Stream* stream = find(data, frame->hd.stream_id);
    if (stream == nullptr || stream->has_head_) return 0;  // trailers are of no use
    stream->head_bytes_ += name_size + value_size + sizeof(Headers::value_type);
    if (stream->head_bytes_ > kMaxAnswerHeadBytes) {
      stream->fail({Failure::Type::Protocol, "the answer's head is too long"});
      return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;  // resets the stream
    }
    const std::string_view text = as_text(value, value_size);
    if (as_text(name, name_size) == ":status") {
      std::from_chars(text.data(), text.data() + text.size(), stream->status_);
      stream->headers_.clear();     // those of an interim answer
      if (stream->status_ < 100) {  // nghttp2 takes any three digits
        stream->fail({Failure::Type::Protocol, "the answer's status is not valid"});
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
      }
    } else {
      stream->headers_.emplace_back(as_text(name, name_size), text);
    }
    return 0;
  }

  static int on_frame(nghttp2_session*, const nghttp2_frame* frame, void* data) noexcept {
    const nghttp2_frame_hd& head = frame->hd;
    if (head.type == NGHTTP2_SETTINGS) self(data).has_settings_ = true;
    Http2Stream* stream = find(data, head.stream_id);
    if (stream == nullptr || (head.type != NGHTTP2_HEADERS && head.type != NGHTTP2_DATA)) return 0;
    if (!stream->has_head_ && stream->status_ >= 200) {
      stream->has_head_ = true;
      --self(data).awaited_heads_;
      stream->changed_.notify_one();
    }
    if ((head.flags & NGHTTP2_FLAG_END_STREAM) != 0) {
      stream->ended_ = true;
      stream->notify();
    }
    return 0;
  }

  static int on_data(nghttp2_session* session, std::uint8_t, std::int32_t id,
                     const std::uint8_t* bytes, std::size_t size, void* data) noexcept {
    Http2Stream* stream = find(data, id);
    if (stream == nullptr) return self(data).library_.session_consume(session, id, size);
    if (stream->unread_.empty()) stream->notify();
    stream->unread_ += as_text(bytes, size);
    return 0;
  }

  static int on_close(nghttp2_session*, std::int32_t id, std::uint32_t code, void* data) noexcept {
    Http2Stream* stream = find(data, id);
    if (stream == nullptr) return 0;
    stream->open_ = false;
    stream->fail({Failure::Type::Network, fmt::format("the answer was cut short ({})",
                                                      self(data).library_.http2_strerror(code))});
    return 0;
  }
};

Http2Connection::Http2Connection(std::unique_ptr<Socket> socket,
                                 std::chrono::milliseconds ping_after, Wait& wait)
    : ping_after_(ping_after),
      wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      socket_(std::move(socket)) {
  if (wake_.get() < 0) fail_with_errno("cannot make an event descriptor", errno);
  start_session();
  take_output();
  try {
    socket_->write(std::exchange(output_, {}), wait);
  } catch (const Failure& failure) {
    // A server that rejects our certificate hangs up, and its alert says why.
    if (failure.type() != Failure::Type::Network) throw;
  }
  while (!has_settings_) {  // which say how many streams it takes
    std::array<char, 1024> piece;
    const std::size_t size = socket_->read(piece, wait);
    if (size == 0) throw Hangup("the connection closed with no answer");
    take_input({piece.data(), size});
    take_output();  // nghttp2 gives up only once its GOAWAY is taken
    if (!has_settings_ && library_.session_want_read(session_.get()) == 0) {
      throw Failure(Failure::Type::Protocol, "the answer is not valid HTTP/2");
    }
  }
  thread_ = std::thread([this] { run(); });
}

Http2Connection::~Http2Connection() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  eventfd_write(wake_.get(), 1);
  thread_.join();
}

void Http2Connection::start_session() {
  nghttp2_session_callbacks* callbacks = nullptr;
  check_nghttp2(library_.session_callbacks_new(&callbacks));
  const std::shared_ptr<void> free_callbacks(callbacks, library_.session_callbacks_del);
  library_.session_callbacks_set_on_header_callback(callbacks, Callbacks::on_header);
  library_.session_callbacks_set_on_frame_recv_callback(callbacks, Callbacks::on_frame);
  library_.session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::on_data);
  library_.session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::on_close);

  nghttp2_option* options = nullptr;
  check_nghttp2(library_.option_new(&options));
  const std::shared_ptr<void> free_options(options, library_.option_del);
  library_.option_set_no_auto_window_update(options, 1);  // only reading opens a window

  nghttp2_session* session = nullptr;
  check_nghttp2(library_.session_client_new2(&session, callbacks, this, options));
  session_ = {session, library_.session_del};
  const std::array<nghttp2_settings_entry, 2> settings{
      {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}, {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kStreamWindow}}};
  check_nghttp2(library_.submit_settings(session, 0, settings.data(), settings.size()));
  check_nghttp2(library_.session_set_local_window_size(session, 0, 0, kConnectionWindow));
}

std::unique_ptr<Http2Stream> Http2Connection::open(const Headers& fields,
                                                   const ClientRequest& request) {
  std::vector<nghttp2_nv> pairs;
  for (const auto& [name, value] : fields) {
    pairs.push_back({as_octets(name), as_octets(value), name.size(), value.size(), 0});
  }
  // Before the lock, which it takes as it is made and destroyed.
  auto stream = std::make_unique<Http2Stream>(shared_from_this(), request);
  const std::lock_guard lock(mutex_);
  nghttp2_session* session = session_.get();
  if (why_closed_ || library_.session_check_request_allowed(session) == 0 ||
      streams_.size() >=
          library_.session_get_remote_settings(session, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS)) {
    return nullptr;
  }
  const std::int32_t id =
      library_.submit_request(session, nullptr, pairs.data(), pairs.size(), nullptr, nullptr);
  check_nghttp2(id);
  streams_[id] = stream.get();
  stream->id_ = id;
  ++awaited_heads_;
  gather_ = std::min(gather_.value_or(request.gather), request.gather);
  wake_to_write();
  return stream;
}

std::optional<Failure> Http2Connection::why_closed() const {
  const std::lock_guard lock(mutex_);
  return why_closed_;
}

void Http2Connection::wake_to_write() const {
  if (library_.session_want_write(session_.get()) != 0) eventfd_write(wake_.get(), 1);
}

void Http2Connection::run() {
  Failure why(Failure::Type::Network, "the connection closed before the answer ended");
  try {
    while (exchange()) {
    }
  } catch (const Failure& failure) {
    why = failure;
  } catch (const std::exception& error) {
    why = {Failure::Type::Network, error.what()};
  }
  socket_.reset();
  const std::lock_guard lock(mutex_);
  why_closed_ = why;
  for (const auto& [id, stream] : streams_) stream->fail(why);
}

// Writes and reads what it can, or else sleeps. False once the connection has no more use.
bool Http2Connection::exchange() {
  {
    const std::lock_guard lock(mutex_);
    if (output_.empty()) take_output();  // TLS must be given the same bytes until it takes them
    // After a GOAWAY, nghttp2 wants to read until the streams that it spared have ended.
    if (closing_ || library_.session_want_read(session_.get()) == 0) return false;
    if (streams_.empty() && Clock::now() - used_at_ > kIdleLife) return false;
  }
  Channel::Step sent;
  if (!output_.empty()) sent = socket_->try_write(output_);
  output_.erase(0, sent.bytes);

  std::array<char, 16384> piece;  // one TLS record
  const Channel::Step got = socket_->try_read(piece);
  if (got.state == Channel::State::Closed || sent.state == Channel::State::Closed) return false;
  if (got.bytes > 0) {
    heard_at_ = Clock::now();
    pinged_at_.reset();
    const std::lock_guard lock(mutex_);
    take_input({piece.data(), got.bytes});
  } else if (sent.bytes == 0) {
    const bool blocked =
        sent.state == Channel::State::WantsWrite || got.state == Channel::State::WantsWrite;
    sleep(blocked ? POLLIN | POLLOUT : POLLIN, check_health());
  }
  return true;
}

void Http2Connection::take_output() {
  const std::uint8_t* bytes = nullptr;
  while (const ssize_t size = library_.session_mem_send(session_.get(), &bytes)) {
    check_nghttp2(size);
    output_ += as_text(bytes, static_cast<std::size_t>(size));
  }
}

void Http2Connection::take_input(std::string_view bytes) {
  check_nghttp2(library_.session_mem_recv(session_.get(), as_octets(bytes), bytes.size()));
}

// TCP's keepalive cannot tell a quiet server from a frozen one, or see past a proxy. Returns when
// to check again.
Http2Connection::Clock::time_point Http2Connection::check_health() {
  const auto now = Clock::now();
  if (now >= pinged_at_.value_or(heard_at_) + ping_after_) {
    if (pinged_at_) throw Failure(Failure::Type::Network, "the server does not answer a ping");
    pinged_at_ = now;
    const std::lock_guard lock(mutex_);
    check_nghttp2(library_.submit_ping(session_.get(), 0, nullptr));
    wake_to_write();
  }
  return pinged_at_.value_or(heard_at_) + ping_after_;
}

// A busy connection is read in batches, as in Wait, unless someone waits for a head.
void Http2Connection::sleep(short events, Clock::time_point until) {
  std::unique_lock lock(mutex_);
  const auto gather = awaited_heads_ == 0 ? gather_.value_or(std::chrono::milliseconds(0))
                                          : std::chrono::milliseconds(0);
  lock.unlock();
  const auto began = Clock::now();
  const bool batch = std::exchange(busy_, false) && gather.count() > 0;
  const auto time = batch ? gather : std::chrono::ceil<std::chrono::milliseconds>(until - began);
  std::array<pollfd, 2> watched{{{socket_->descriptor(), events, 0}, {wake_.get(), POLLIN, 0}}};
  if (batch) set_low_water(socket_->descriptor(), kBatchBytes);
  const int timeout = static_cast<int>(std::max<std::int64_t>(time.count(), 0));
  if (::poll(watched.data(), watched.size(), timeout) < 0 && errno != EINTR) {
    fail_with_errno("cannot wait for the server", errno);
  }
  if (batch) set_low_water(socket_->descriptor(), 1);
  busy_ = batch ? heard_at_ + gather > began  // the last batch was not empty
                : watched[0].revents != 0 && Clock::now() < began + gather;
  eventfd_t wakes = 0;
  if (watched[1].revents != 0) eventfd_read(wake_.get(), &wakes);
}

Http2Stream::Http2Stream(std::shared_ptr<Http2Connection> connection, const ClientRequest& request)
    : connection_(std::move(connection)),
      head_timeout_(std::min(request.head_timeout, kLongestTimeout)),
      body_timeout_(std::min(request.body_timeout, kLongestTimeout)),
      silence_timeout_(request.silence_timeout.count() > 0
                           ? std::min(request.silence_timeout, body_timeout_)
                           : body_timeout_),
      on_readable_(request.on_readable),
      stop_(request.stop),
      on_stop_(stop_, [this] {
        const std::lock_guard lock(connection_->mutex_);
        notify();
      }) {}

Http2Stream::~Http2Stream() {
  Http2Connection& connection = *connection_;
  const std::lock_guard lock(connection.mutex_);
  if (connection.streams_.erase(id_) == 0) return;
  connection.used_at_ = Clock::now();
  if (!has_head_) --connection.awaited_heads_;
  nghttp2_session* session = connection.session_.get();
  if (open_) connection.library_.submit_rst_stream(session, 0, id_, NGHTTP2_CANCEL);
  connection.library_.session_consume(session, id_, unread_.size());
  connection.wake_to_write();
}

void Http2Stream::notify() {
  changed_.notify_one();
  if (has_head_) on_readable_();
}

void Http2Stream::fail(const Failure& failure) {
  if (ended_ || failure_) return;
  failure_ = failure;
  notify();
}

void Http2Stream::throw_if_stopped() const {
  if (stop_.stop_requested()) throw Failure(Failure::Type::Stopped, "stopped");
}

void Http2Stream::await_head() {
  std::unique_lock lock(connection_->mutex_);
  changed_.wait_for(lock, head_timeout_, [this] { return has_head_ || readable(); });
  throw_if_stopped();
  if (!has_head_) throw failure_.value_or(timed_out("answer", head_timeout_));
  head_at_ = read_at_ = Clock::now();
}

bool Http2Stream::readable() const {
  return !unread_.empty() || ended_ || failure_ || stop_.stop_requested();
}

Http2Stream::Clock::time_point Http2Stream::deadline() const {
  return std::min(head_at_ + body_timeout_, read_at_ + silence_timeout_);
}

std::string_view Http2Stream::read() {
  Http2Connection& connection = *connection_;
  std::unique_lock lock(connection.mutex_);
  if (!changed_.wait_until(lock, deadline(), [this] { return readable(); })) {
    const bool silent = deadline() < head_at_ + body_timeout_;
    throw timed_out("end to the answer", silent ? silence_timeout_ : body_timeout_);
  }
  throw_if_stopped();
  if (unread_.empty() && failure_) throw Failure(*failure_);
  piece_.clear();
  piece_.swap(unread_);
  read_at_ = Clock::now();
  check_nghttp2(connection.library_.session_consume(connection.session_.get(), id_, piece_.size()));
  connection.wake_to_write();
  return piece_;
}

std::optional<Http2Stream::Clock::time_point> Http2Stream::idle_until() {
  const std::lock_guard lock(connection_->mutex_);
  if (readable() || Clock::now() >= deadline()) return std::nullopt;
  // Hundreds of quiet streams must hold no buffers.
  std::string().swap(piece_);
  std::string().swap(unread_);
  return deadline();
}

}  // namespace rootward::http
