#include "rootward/rollout/detail/compact_types.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "rootward/base/strings.hpp"

namespace rootward::rollout::detail {
namespace {

constexpr std::array<std::size_t, 4> kUuidDashes{8, 13, 18, 23};

// A table, since a branch on a random digit is mispredicted every other time.
constexpr auto kHexDigits = [] {
  std::array<std::uint8_t, 256> values{};
  values.fill(0xff);
  for (std::uint8_t value = 0; value < 16; ++value) values.at("0123456789abcdef"[value]) = value;
  return values;
}();

std::optional<Uid> parse_uuid(std::string_view text) {
  const auto is_dash = [text](std::size_t at) { return text[at] == '-'; };
  if (text.size() != 36 || !std::all_of(kUuidDashes.begin(), kUuidDashes.end(), is_dash)) return {};
  unsigned bits_seen = 0;
  const auto digits = [&](std::size_t at, std::size_t count) {
    std::uint64_t number = 0;
    for (const unsigned char digit : text.substr(at, count)) {
      bits_seen |= kHexDigits.at(digit);
      number = number << 4U | kHexDigits.at(digit);
    }
    return number;
  };
  const Uid uid{digits(0, 8) << 32U | digits(9, 4) << 16U | digits(14, 4),
                digits(19, 4) << 48U | digits(24, 12)};
  return bits_seen < 16 ? std::optional(uid) : std::nullopt;
}

}  // namespace

Uid Uid::of(std::string_view text) {
  if (text.empty()) return {};
  if (const auto uuid = parse_uuid(text); uuid && *uuid) return *uuid;
  return {rootward::detail::stable_hash(text), std::hash<std::string_view>()(text)};
}

std::string Uid::text() const {
  std::string digits = rootward::detail::hex(high) + rootward::detail::hex(low);
  for (const std::size_t dash : kUuidDashes) digits.insert(dash, 1, '-');
  return digits;
}

Stamp::Stamp(Time time) {
  constexpr std::int64_t kStartOf1971 = std::int64_t{365} * 24 * 3600;
  constexpr std::int64_t kLatest = std::numeric_limits<std::uint32_t>::max();
  const std::int64_t seconds =
      std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count();
  if (seconds >= kStartOf1971) seconds_ = static_cast<std::uint32_t>(std::min(seconds, kLatest));
}

Name::Name(std::string_view text) : text_(std::make_unique<char[]>(text.size() + 1)) {
  text.copy(text_.get(), text.size());
}

// Each key and value goes as "LENGTH:TEXT", since a file's labels may hold any byte.
PackedLabels::PackedLabels(const Labels& labels) {
  std::string bytes;
  for (const auto& [key, value] : labels) {
    bytes += fmt::format("{}:{}{}:{}", key.size(), key, value.size(), value);
  }
  if (!bytes.empty()) bytes_ = Boxed(std::move(bytes));
}

std::string_view PackedLabels::bytes() const {
  return bytes_ ? std::string_view(*bytes_) : std::string_view();
}

namespace {

// Takes "LENGTH:TEXT" off the front.
std::string_view take_packed(std::string_view& bytes) {
  std::size_t length = 0;
  const char* colon = std::from_chars(bytes.data(), bytes.data() + bytes.size(), length).ptr;
  const std::string_view text(colon + 1, length);
  bytes.remove_prefix(static_cast<std::size_t>(text.data() - bytes.data()) + length);
  return text;
}

}  // namespace

Labels PackedLabels::unpack() const {
  Labels labels;
  for (std::string_view rest = bytes(); !rest.empty();) {
    const std::string_view key = take_packed(rest);
    labels.emplace(key, take_packed(rest));
  }
  return labels;
}

std::optional<std::string_view> PackedLabels::find(std::string_view key) const {
  for (std::string_view rest = bytes(); !rest.empty();) {
    const bool found = take_packed(rest) == key;
    const std::string_view value = take_packed(rest);
    if (found) return value;
  }
  return {};
}

}  // namespace rootward::rollout::detail
