#include <fmt/core.h>
#include "cli/src/completion/typed_line.hpp"
#include "cli/src/status/targets.hpp"
#include "kube/src/client/call.hpp"
#include "metrics/src/endpoint/authorizer.hpp"
#include "metrics/src/gauges/proc_files.hpp"
#include "ownerref/src/token_claims.hpp"
#include "report/log_lines.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/http/proxy.hpp"
#include "rootward/kube/detail/name_syntax.hpp"
#include "rootward/kube/selector.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/managed/names.hpp"
#include "rootward/rollout/status_rule.hpp"
#include "rootward/sdk/quantity.hpp"
#include "sdk/src/controller/field_selector.hpp"
#include "sdk/src/settings.hpp"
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

void read_flags(const Texts& words) {
  bool on = false;
  int number = 0;
  std::vector<std::string> names;
  ConnectOptions connection;
  detail::Overrides overrides;
  Flags flags;
  flags.add("all", on, "", {'a'});
  flags.add("count", number, "", {'c'});
  flags.add("word", names, "", {'w'});
  add_connection_flags(flags, connection);
  detail::add_operator_flags(flags, overrides);
  require(words.back().ends_with(cli::read_typed_line(words, flags.describe()).word),
          "what is completed is the end of the last word");
  accepts_or_explains([&] {
    flags.parse(words);
    detail::effective({}, overrides);
  });
}

void read_command_line(std::string_view input) {
  const auto parts = detail::split(input, ' ');
  const Texts words(parts.begin(), parts.end());
  if (input.starts_with('-')) read_flags(words);  // their table is slow to build
  if (words.size() > 64) return;                  // each kind goes with each name
  accepts([&] {
    for (const cli::Target& target : cli::parse_targets(words)) {
      require(!target.spelling.empty(), "a target has a kind");
    }
  });
}

void read_status_test(std::string_view input) {
  static const Object object(Json::parse(R"({"metadata": {"generation": 2}, "status": {"a.b": [1],
    "phase": "Up", "conditions": [{"type": "Ready", "status": "True"}, 7, null]}})"));
  accepts_or_explains([&] {
    const auto test = rollout::StatusTest::parse(input);
    require(rollout::StatusTest::parse(test.text()).passes(object) == test.passes(object),
            "a test's text reads as the same test");
  });
  accepts_or_explains([&] { rollout::StatusRule::parse(input, &rollout::StatusRule::ready_when); });
}

void read_field_selector(std::string_view input) {
  const Kind pod("v1", "Pod");
  std::string sent;
  accepts_or_explains([&] {
    const auto selector = detail::FieldSelector::parse(input);
    selector.matches({{"metadata", {{"name", "a"}}}, {"spec", {{"priority", 7}}}});
    sent = selector.for_server(pod);
  });
  require(detail::FieldSelector::parse(sent).for_server(pod) == sent,
          "the server's part of a field selector reads as itself");
}

void read_header(std::string_view input) {
  const std::string token = metrics::bearer_token(input);
  require(printable(token) == token && !detail::contains(token, " "), "a token is one plain word");
  detail::warning_text(input);
  std::string quoted;
  for (const char byte : input)
    quoted += byte == '"' || byte == '\\' ? std::string{'\\', byte} : std::string{byte};
  require(detail::warning_text("299 - \"" + quoted + '"') == input, "a warning round-trips");
}

void read_identity(std::string_view input) {
  ownerref::detail::kubernetes_claims(input);
  ownerref::detail::kubernetes_claims("head." + detail::base64_encode(input) + ".signature");
  require(detail::is_dns_label(managed::service_name(input, "metrics")),
          "a Service's name is valid");
  for (const auto& [key, value] : managed::managed_labels(input)) {
    require(detail::is_label_key(key) && detail::is_label_value(value), "our labels are valid");
  }
  detail::is_label_key(input);
}

void read_proc_file(std::string_view input) {
  require(metrics::boot_time(input) >= 0 && metrics::process_field(input, 24) >= 0,
          "a count is not negative");
  require(metrics::process_field(fmt::format("1 ({}) S 7", input), 4) == 7,
          "a program's name shifts no field");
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
  if (const auto quantity = Quantity::parse(input)) {
    require(Quantity::parse(quantity->text()) == quantity, "a quantity round-trips");
  }
  http::query_value(input, "a");
  require(http::query_value("a=" + http::percent_encode(input), "a") == input,
          "a query round-trips");
  accepts([&] { detail::base64_decode(input); });
  require(detail::base64_decode(detail::base64_encode(input)) == input, "base64 round-trips");

  const std::string shown = truncated(printable(input), 20);
  require(shown.size() <= 20 && printable(shown) == shown, "text that was cut stays printable");
  require(Json::parse(Json(shown).dump()) == shown, "printable text is UTF-8");
  require(detail::join(rollout::detail::last_lines(input, 40), "\n").size() <= 40,
          "a log's end keeps to its size");
  read_command_line(input);
  read_status_test(input);
  read_field_selector(input);
  read_header(input);
  read_identity(input);
  read_proc_file(input);
}

}  // namespace rootward::fuzz
