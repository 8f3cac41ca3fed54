#include "rootward/managed/names.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/name_syntax.hpp"

namespace rootward::managed {

namespace {

constexpr std::size_t kLongestLabel = 63;
constexpr std::size_t kHashDigits = 8;

bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}

// A DNS label of at most `room` characters that starts with a letter.
std::string to_dns_label(std::string_view name, std::size_t room) {
  std::string stem = rootward::detail::lowercase(name);
  std::ranges::replace_if(stem, [](char c) { return !is_lower(c) && (c < '0' || c > '9'); }, '-');
  if (stem.empty() || !is_lower(stem.front())) stem = fmt::format("x{}", stem);
  stem.resize(std::min(stem.size(), room - kHashDigits - 1));
  stem.resize(stem.find_last_not_of('-') + 1);
  // FNV's high bits hardly depend on the last characters, so take the low ones.
  const std::string hash = rootward::detail::hex(rootward::detail::stable_hash(name));
  return fmt::format("{}-{}", stem, hash.substr(hash.size() - kHashDigits));
}

}  // namespace

std::string service_name(std::string_view name, std::string_view purpose) {
  std::string plain = fmt::format("{}-{}", name, purpose);
  if (detail::is_dns_label(plain) && is_lower(plain.front())) return plain;
  return fmt::format("{}-{}", to_dns_label(name, kLongestLabel - purpose.size() - 1), purpose);
}

Labels managed_labels(std::string_view name) {
  const bool valid = detail::is_label_value(name);
  return {{kManagedByLabel, "rootward"},
          {kNameLabel, valid ? std::string(name) : to_dns_label(name, kLongestLabel)}};
}

bool has_labels(const Labels& labels, const Labels& wanted) {
  return std::ranges::includes(labels, wanted);
}

std::string labels_text(const Labels& labels) {
  std::string text;
  for (const auto& [key, value] : labels)
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", key, value);
  return text;
}

Key Installation::key(const Kind& kind) const {
  const std::string stem = service_name(name, "webhook");
  return kind.group().empty() ? Key{ns, stem} : Key{"", fmt::format("{}.{}", stem, ns)};
}

Labels Installation::labels() const {
  Labels all = managed_labels(name);
  all["rootward.io/service"] = "webhook";
  all["rootward.io/namespace"] = ns;
  return all;
}

Object Installation::empty_object(const Kind& kind) const {
  const Key where = key(kind);
  Json metadata{{"name", where.name}, {"labels", labels()}};
  if (!where.ns.empty()) metadata.set("namespace", where.ns);
  return Object(
      Json{{"apiVersion", kind.api_version()}, {"kind", kind.name()}, {"metadata", metadata}});
}

}  // namespace rootward::managed
