// One request and its response on the server's side, as bytes in and bytes out. It does no I/O,
// and belongs to one thread at a time.
#pragma once

#include <optional>
#include <string>

#include "parser.hpp"
#include "rootward/http/server.hpp"

namespace rootward::http {

class Exchange {
 public:
  enum class Need {
    MoreInput,
    Continue,  // send "100 Continue", then read on
    Answer,
  };

  explicit Exchange(const ServerOptions& options);

  // Takes this request's bytes from the front of `input`.
  Need feed(std::string& input);

  // The most that the body may come to, as far as is known yet.
  std::size_t body_size();
  void reserve_body();
  bool too_large() const { return error_status_ == 413; }
  void make_last() { last_ = true; }  // the answer will close the connection

  // Replaces `out` with the next bytes to send. It runs the handler, so it belongs on the pool.
  void produce(const Server::Handler& handler, std::string& out);
  bool answered() const { return answered_; }
  bool more_to_produce() const { return static_cast<bool>(stream_); }
  bool keep_alive() const { return keep_alive_; }

 private:
  ServerResponse respond(const Server::Handler& handler);
  void append_head(const ServerResponse& response, std::string& out) const;
  void append_piece(std::string& out);

  Parser parser_;
  std::size_t max_body_bytes_;
  int error_status_ = 0;
  bool continued_ = false;
  bool last_ = false;
  bool answered_ = false;
  bool keep_alive_ = false;
  bool chunked_ = false;
  BodyStream stream_;
};

}  // namespace rootward::http
