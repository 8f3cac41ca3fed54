#include "template_digest.hpp"

#include <array>
#include <charconv>

#include "rootward/base/strings.hpp"

namespace rootward::detail {
namespace {

constexpr std::array kPowersOf1000{1e-9, 1e-6, 1e-3, 1.0, 1e3, 1e6, 1e9, 1e12, 1e15, 1e18};
constexpr std::array kPowersOf1024{0x1p-30, 0x1p-20, 0x1p-10, 1.0,    0x1p10,
                                   0x1p20,  0x1p30,  0x1p40,  0x1p50, 0x1p60};

// One spelling for "1Gi", "1024Mi" and "1073741824", between which no rollout starts.
std::string plain_quantity(std::string_view text) {
  double number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string_view suffix = text.substr(static_cast<std::size_t>(end - text.data()));
  if (failure != std::errc()) return std::string(text);
  if (!suffix.empty()) {
    const bool binary = suffix.size() == 2 && suffix.back() == 'i';
    const std::size_t step = std::string_view(binary ? "    KMGTPE" : "num kMGTPE").find(suffix[0]);
    if (step == std::string_view::npos) return std::string(text);
    number *= (binary ? kPowersOf1024 : kPowersOf1000).at(step);
  }
  std::array<char, 32> digits{};
  const auto written =
      std::to_chars(digits.begin(), digits.end(), number, std::chars_format::scientific, 13);
  return {digits.data(), written.ptr};
}

}  // namespace

std::uint64_t quantity_digest(std::string_view text) {
  return stable_hash(plain_quantity(text));
}

void TemplateDigest::open(bool list) {
  levels_.push_back({.list = list, .hash = list ? 1U : 2U});
}

bool TemplateDigest::at_quantity() const {
  if (levels_.size() < 2) return false;
  const std::string& name = levels_.back().key;
  const std::string& parent = levels_[levels_.size() - 2].key;
  return parent == "limits" || parent == "requests" || parent == "overhead" ||
         (parent == "emptyDir" && name == "sizeLimit") ||
         (parent == "resourceFieldRef" && name == "divisor");
}

void TemplateDigest::scalar(std::string_view text, bool quoted) {
  // A ControllerRevision keeps its template as a patch, with this directive in it.
  if (levels_.size() == 1 && levels_[0].key == "$patch") return;
  if (levels_.size() == 3 && levels_[2].key == "pod-template-hash" && levels_[1].key == "labels") {
    return;
  }
  add(at_quantity() ? quantity_digest(text) : mix(stable_hash(text), quoted ? 1 : 0));
}

void TemplateDigest::close() {
  const std::uint64_t hash = levels_.back().hash;
  levels_.pop_back();
  if (levels_.empty()) {
    value_ = hash;
  } else {
    add(hash);
  }
}

void TemplateDigest::add(std::uint64_t hash) {
  Level& level = levels_.back();
  // A sum does not depend on the order of an object's keys.
  level.hash = level.list ? mix(level.hash, hash) : level.hash + mix(stable_hash(level.key), hash);
}

}  // namespace rootward::detail
