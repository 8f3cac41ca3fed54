#include "rootward/http/failure.hpp"
#include "rootward/http/proxy.hpp"
#include "rootward/kube/detail/strings.hpp"
#include "rootward/kube/selector.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/sdk/flags.hpp"
#include "tests/fuzz/targets.hpp"

namespace rootward::fuzz {
namespace {

// What was read is written in a form that reads the same, and is safe to show.
template <class Value, class Refusal>
void has_one_spelling(std::string_view input) {
  std::string text;
  if (!accepts<Refusal>([&] { text = Value::parse(input).text(); })) return;
  require(Value::parse(text).text() == text, "a value's text reads as the same value");
  require(printable(text) == text, "a value's text is printable");
}

void read_flags(std::string_view input) {
  bool on = false;
  int number = 0;
  std::vector<std::string> names;
  ConnectOptions connection;
  Flags flags;
  flags.add("all", on, "", {'A'});
  flags.add("count", number, "", {'c'});
  flags.add("name", names, "", {'n'});
  add_connection_flags(flags, connection);
  const auto words = detail::split(input, ' ');
  try {
    flags.parse({words.begin(), words.end()});
  } catch (const Error& error) {
    require(printable(error.what()) == error.what(), "a flag's refusal is printable");
  }
}

}  // namespace

void values(std::string_view input) {
  has_one_spelling<LabelSelector, Error>(input);
  has_one_spelling<http::Url, http::Failure>(input);
  has_one_spelling<http::Address, http::Failure>(input);
  has_one_spelling<http::Proxy, http::Failure>(input);
  for (const char* host : {"api.example.com", "192.0.2.1", "2001:db8::1"}) {
    http::bypasses_proxy({host, 443}, input);
  }
  accepts(
      [&] { LabelSelector::parse(input).matches({{"app", std::string(input)}, {"shard", "7"}}); });
  if (const auto time = parse_time(input)) {
    require(parse_time(format_micro_time(*time)) ==
                std::chrono::floor<std::chrono::microseconds>(*time),
            "a time round-trips");
  }
  if (const auto duration = parse_duration(input)) {
    require(parse_duration(format_duration(*duration)) == duration, "a duration round-trips");
  }
  http::query_value(input, "a");
  require(http::query_value("a=" + http::percent_encode(input), "a") == input,
          "a query round-trips");
  accepts([&] { detail::base64_decode(input); });
  require(detail::base64_decode(detail::base64_encode(input)) == input, "base64 round-trips");

  const std::string shown = truncated(printable(input), 20);
  require(shown.size() <= 20 && printable(shown) == shown, "text that was cut stays printable");
  require(Json::parse(Json(shown).dump()) == shown, "printable text is UTF-8");
  read_flags(input);
}

}  // namespace rootward::fuzz
