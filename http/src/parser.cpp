#include "parser.hpp"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <limits>
#include <variant>

namespace rootward::http {
namespace {

namespace beast = boost::beast;
using Text = beast::string_view;

template <bool is_request>
class MessageParser final : public beast::http::basic_parser<is_request> {
 public:
  MessageParser(Message& message, std::size_t max_head_bytes) : message_(message) {
    this->header_limit(static_cast<std::uint32_t>(max_head_bytes));
    this->body_limit(std::numeric_limits<std::uint64_t>::max());  // callers have their own
  }

 private:
  void on_request_impl(beast::http::verb, Text method, Text target, int version,
                       beast::error_code&) override {
    message_.method.assign(method.data(), method.size());
    message_.target.assign(target.data(), target.size());
    message_.http_1_0 = version < 11;
  }
  void on_response_impl(int status, Text, int, beast::error_code&) override {
    message_.status = status;
  }
  void on_field_impl(beast::http::field, Text name, Text value, beast::error_code&) override {
    if (this->is_header_done()) return;  // a trailer
    message_.headers.emplace_back(std::string(name.data(), name.size()),
                                  std::string(value.data(), value.size()));
  }
  void on_header_impl(beast::error_code&) override {
    if (const auto length = this->content_length()) message_.content_length = *length;
  }
  std::size_t on_body_impl(Text bytes, beast::error_code&) override {
    message_.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, Text bytes, beast::error_code& error) override {
    return on_body_impl(bytes, error);
  }
  void on_body_init_impl(const boost::optional<std::uint64_t>&, beast::error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, beast::error_code&) override {}
  void on_finish_impl(beast::error_code&) override {}

  Message& message_;
};

}  // namespace

class Parser::Impl {
 public:
  Impl(Of what, std::size_t head_limit)
      : max_head_bytes(head_limit), parser(std::in_place_index<0>, message, head_limit) {
    if (what == Of::Response) parser.emplace<1>(message, head_limit);
  }

  Message message;
  std::size_t max_head_bytes;
  std::size_t head_bytes = 0;
  std::variant<MessageParser<true>, MessageParser<false>> parser;
};

Parser::Parser(Of what, std::size_t max_head_bytes)
    : impl_(std::make_unique<Impl>(what, max_head_bytes)) {}
Parser::~Parser() = default;

Parser::Problem Parser::feed(std::string& input) {
  const bool had_head = has_head();
  beast::error_code error;
  std::size_t used = 0;
  while (used < input.size() && !error && !done() && has_head() == had_head) {
    const boost::asio::const_buffer rest(input.data() + used, input.size() - used);
    used += std::visit([&](auto& parser) { return parser.put(rest, error); }, impl_->parser);
  }
  input.erase(0, used);
  if (!had_head) impl_->head_bytes += used;

  // Beast's own limit misses a head that arrives in pieces, and a chunk header that never ends.
  const bool starved = error == beast::http::error::need_more;
  const std::size_t held = (had_head ? 0 : impl_->head_bytes) + (starved ? input.size() : 0);
  if (error == beast::http::error::header_limit || held > impl_->max_head_bytes) {
    return Problem::HeadTooLarge;
  }
  return error && !starved ? Problem::Malformed : Problem::None;
}

bool Parser::feed_end() {
  if (!has_head()) return false;
  beast::error_code error;
  std::visit([&](auto& parser) { parser.put_eof(error); }, impl_->parser);
  return !error;
}

bool Parser::has_head() const {
  return std::visit([](const auto& parser) { return parser.is_header_done(); }, impl_->parser);
}

bool Parser::done() const {
  return std::visit([](const auto& parser) { return parser.is_done(); }, impl_->parser);
}

bool Parser::keep_alive() const {
  return has_head() &&
         std::visit([](const auto& parser) { return parser.keep_alive(); }, impl_->parser);
}

Message& Parser::message() {
  return impl_->message;
}

std::string_view status_text(int status) {
  const Text text = beast::http::obsolete_reason(beast::http::int_to_status(status));
  return {text.data(), text.size()};
}

}  // namespace rootward::http
