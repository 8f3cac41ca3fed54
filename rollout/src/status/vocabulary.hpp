// What the words of a state, a reason or a condition's type mean to most controllers. Pure.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rootward::rollout::detail {

// Of several in one text, the later one here decides.
enum class Tone { None, Good, Busy, Paused, Bad };

// A text's first words in lower case, split at capitals and punctuation.
class Wording {
 public:
  explicit Wording(std::string_view text);

  Tone tone() const;
  // For a type, whose other words name its subject: "ScalingActive" is good, and not busy.
  Tone tone_of_ending() const;
  // "Unpacking". Weaker than Tone::Busy, since a steady state may be "Serving".
  bool sounds_ongoing() const;

  // `list` is of words, with spaces between.
  bool has(std::string_view list) const;
  bool starts_with(std::string_view list) const;
  bool ends_with(std::string_view list) const;
  bool is(std::string_view list) const { return words_.size() == 1 && has(list); }
  std::size_t size() const { return words_.size(); }

 private:
  Tone tone_at(std::size_t index) const;

  std::vector<std::string> words_;
};

// Whether a failure with this reason and message often passes by itself.
bool often_passes(std::string_view reason, std::string_view message);

}  // namespace rootward::rollout::detail
