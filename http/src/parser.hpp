// Beast's HTTP/1.1 parser, fed by hand. It is the only part of Beast that we need, and keeping it
// in one file keeps builds short. Belongs to one thread at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "rootward/http/headers.hpp"

namespace rootward::http {

struct Message {
  std::string method{};  // of a request
  std::string target{};
  int status = 0;  // of a response
  bool http_1_0 = false;
  Headers headers{};
  std::optional<std::uint64_t> content_length{};
  std::string body{};  // grows as it is parsed; a streaming reader clears it
};

class Parser {
 public:
  enum class Of { Request, Response };
  enum class Problem { None, Malformed, HeadTooLarge };

  Parser(Of what, std::size_t max_head_bytes);
  ~Parser();

  // Takes what it can from the front of `input`. It stops after the head and after the message.
  Problem feed(std::string& input);
  // The peer closed. False if that cut the message short.
  bool feed_end();

  bool has_head() const;
  bool done() const;
  bool keep_alive() const;
  Message& message();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

std::string_view status_text(int status);

}  // namespace rootward::http
