// A word belongs here only if unrelated controllers use it, and in one sense.
#include "status/vocabulary.hpp"

#include <algorithm>
#include <array>

#include "rootward/base/strings.hpp"

namespace rootward::rollout::detail {
namespace {

constexpr std::size_t kMostWords = 16;
constexpr std::size_t kMostWordedBytes = 256;

constexpr std::string_view kBadWords =
    "failed failure failures failing fail error errors errored err exception invalid degraded "
    "stalled unhealthy denied rejected refused forbidden unauthorized fatal terminal crash crashed "
    "broken unreachable aborted exceeded timeout timed lost faulted conflict conflicted "
    "misconfigured unsupported unrecoverable canceled cancelled red";
constexpr std::string_view kPausedWords = "paused suspended hibernated hibernation stopped";
constexpr std::string_view kBusyWords =
    "pending progressing progress inprogress provisioning creating updating upgrading reconciling "
    "initializing initialising installing starting waiting deploying scaling issuing restarting "
    "stopping deleting terminating migrating syncing processing queued building restoring rolling "
    "resizing preparing configuring applying unavailable unready notready partially yellow";
// Not "running" or "created", which are the end for some kinds and the start for others.
constexpr std::string_view kGoodWords =
    "ready healthy available succeeded success successful successfully complete completed active "
    "bound established deployed installed provisioned synced synchronized reconciled valid ok "
    "green operational online done finished applied programmed accepted admitted";

bool is_listed(std::string_view word, std::string_view list) {
  for (std::size_t at = list.find(word); at != std::string_view::npos;
       at = list.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

bool is_capital_letter(char c) {
  return c >= 'A' && c <= 'Z';
}

bool is_small_letter(char c) {
  return c >= 'a' && c <= 'z';
}

}  // namespace

Wording::Wording(std::string_view text) {
  text = text.substr(0, kMostWordedBytes);
  bool in_word = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool capital = is_capital_letter(text[i]);
    if (!capital && !is_small_letter(text[i])) {
      in_word = false;
      continue;
    }
    // "DNSReady" is two words.
    const bool before_small = i + 1 < text.size() && is_small_letter(text[i + 1]);
    if (!in_word || (capital && (is_small_letter(text[i - 1]) || before_small))) {
      if (words_.size() == kMostWords) return;
      words_.emplace_back();
    }
    in_word = true;
    words_.back() += capital ? static_cast<char>(text[i] - 'A' + 'a') : text[i];
  }
}

Tone Wording::tone_at(std::size_t index) const {
  const std::string& word = words_[index];
  const auto denies = [&](std::size_t back) {
    return index >= back && is_listed(words_[index - back], "no not non without never");
  };
  const bool denied = denies(1) || denies(2);
  if (is_listed(word, kGoodWords)) return denied ? Tone::Busy : Tone::Good;
  if (denies(1)) return is_listed(word, "allowed permitted supported") ? Tone::Bad : Tone::None;
  if (is_listed(word, kBadWords)) return Tone::Bad;
  if (is_listed(word, kPausedWords)) return Tone::Paused;
  return is_listed(word, kBusyWords) ? Tone::Busy : Tone::None;
}

Tone Wording::tone() const {
  Tone tone = Tone::None;
  for (std::size_t i = 0; i < words_.size(); ++i) tone = std::max(tone, tone_at(i));
  return tone;
}

Tone Wording::tone_of_ending() const {
  if (words_.empty()) return Tone::None;
  const Tone last = tone_at(words_.size() - 1);
  if (last == Tone::Good && has("partially")) return Tone::Busy;
  return starts_with("failed error invalid") ? Tone::Bad : last;
}

bool Wording::sounds_ongoing() const {
  return !has("running serving") && std::ranges::any_of(words_, [](const std::string& word) {
    return word.size() > 5 && word.ends_with("ing");
  });
}

bool Wording::has(std::string_view list) const {
  return std::ranges::any_of(words_, [&](const auto& word) { return is_listed(word, list); });
}

bool Wording::starts_with(std::string_view list) const {
  return !words_.empty() && is_listed(words_.front(), list);
}

bool Wording::ends_with(std::string_view list) const {
  return !words_.empty() && is_listed(words_.back(), list);
}

bool often_passes(std::string_view reason, std::string_view message) {
  const Wording words(reason);
  if (words.has("invalid terminal fatal deadline")) return false;
  if (words.has("conflict timeout throttled dependency dependencies transient temporary "
                "scheduling")) {
    return true;
  }
  static constexpr auto kPhrases = std::to_array<std::string_view>(
      {"has been modified", "timeout", "timed out", "context deadline exceeded", "rate limit",
       "ratelimit", "too many requests", "throttl", "not ready", "connection refused", "try again",
       "temporar", "referenced"});
  const std::string text =
      rootward::detail::lowercase(std::string(reason) + " " + std::string(message.substr(0, 1024)));
  return std::ranges::any_of(
      kPhrases, [&](std::string_view part) { return rootward::detail::contains(text, part); });
}

}  // namespace rootward::rollout::detail
