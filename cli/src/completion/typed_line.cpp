#include "completion/typed_line.hpp"

#include <algorithm>

namespace rootward::cli {
namespace {

struct TypedFlag {
  const FlagDescription* flag = nullptr;
  std::size_t value_at = std::string::npos;  // in the same word
};

// Of several letters, only the last can have a value.
TypedFlag flag_in(const std::string& word, const std::vector<FlagDescription>& table) {
  if (word.starts_with("--")) {
    const std::size_t equals = word.find('=');
    const auto found =
        std::ranges::find(table, word.substr(0, equals).substr(2), &FlagDescription::name);
    if (found == table.end()) return {};
    return {&*found, equals == std::string::npos ? equals : equals + 1};
  }
  for (std::size_t at = 1; at < word.size(); ++at) {
    const auto found = std::ranges::find_if(
        table, [&](const auto& flag) { return flag.options.letter == word[at]; });
    if (found == table.end()) return {};
    if (at + 1 == word.size()) return {&*found};
    if (word[at + 1] == '=') return {&*found, at + 2};
    if (found->takes_value) return {&*found, at + 1};
  }
  return {};
}

}  // namespace

TypedLine read_typed_line(std::span<const std::string> words,
                          const std::vector<FlagDescription>& table) {
  TypedLine line;
  bool flags_ended = false;
  for (const std::string& word : words.first(words.size() - 1)) {
    if (line.flag) {
      line.flags.emplace_back(line.flag->name, word);
      line.flag.reset();
    } else if (flags_ended || !word.starts_with('-')) {
      line.targets.push_back(word);
    } else if (word == "--") {
      flags_ended = true;
    } else if (const auto [flag, value_at] = flag_in(word, table); flag != nullptr) {
      if (value_at == std::string::npos && flag->takes_value) {
        line.flag = *flag;
      } else {
        line.flags.emplace_back(flag->name,
                                value_at == std::string::npos ? "true" : word.substr(value_at));
      }
    }
  }
  line.word = words.back();
  if (line.flag || flags_ended || !line.word.starts_with('-')) return line;
  const auto [flag, value_at] = flag_in(line.word, table);
  line.wants_flag = value_at == std::string::npos;
  if (line.wants_flag) return line;
  line.flag = *flag;
  if (line.word[value_at - 1] != '=') line.attached = line.word.substr(0, value_at);
  line.word.erase(0, value_at);
  return line;
}

}  // namespace rootward::cli
