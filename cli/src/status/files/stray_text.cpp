#include "status/files/stray_text.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <utility>

#include "rootward/base/strings.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::cli {
namespace {

using detail::contains;
using detail::kSpace;

// A terminal's own control characters come with a pasted prompt.
bool is_binary(unsigned char byte) {
  return byte < ' ' && !contains("\a\b\t\n\r\x1b", std::string(1, static_cast<char>(byte)));
}

// Gives `cause_in` the start of the first line that is not blank, and of each later one that is not
// indented, until it returns a cause or the bytes are not text.
template <class CauseIn>
std::optional<std::string> first_stray_line(const LongText& bytes, const CauseIn& cause_in) {
  bool first = true;
  for (std::size_t number = 1, next = 0; next < bytes.size(); ++number) {
    const std::size_t start = next;
    const bool indented = bytes.piece(start).starts_with(' ');
    next = std::min(bytes.find("\n", start), bytes.size() - 1) + 1;
    if (indented && !first) continue;
    std::string line = bytes.substr(start, std::min<std::size_t>(next - start, 400));
    // Without byte-order marks and UTF-16's NULs, any encoding that we read shows its ASCII.
    std::erase(line, '\0');
    line.erase(0, line.find_first_not_of("\xef\xbb\xbf\xfe\xff"));
    line.erase(line.find_last_not_of(kSpace) + 1);
    if (line.empty()) continue;
    if (std::ranges::any_of(line, is_binary)) break;
    first = false;
    if (const std::string cause = cause_in(line); !cause.empty()) {
      return fmt::format("line {}: {}", number, cause);
    }
  }
  return std::nullopt;
}

std::string_view first_word(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(kSpace), line.size()));
  return line.substr(0, line.find_first_of(kSpace));
}

bool is_prompt_or_command(std::string_view line) {
  if (contains(" \t#-\"'{}", line.substr(0, 1))) return false;  // JSON's or YAML's own
  constexpr std::array<std::string_view, 12> kOpenings{"$", "%", ">",       "+", "PS", "❯",
                                                       "➜", "λ", "kubectl", "k", "oc", "helm"};
  const std::string_view word = first_word(line);
  if (std::find(kOpenings.begin(), kOpenings.end(), word) != kOpenings.end()) return true;
  if (word.ends_with(':') && !contains(word, "@")) return false;  // a key
  constexpr std::array<std::string_view, 4> kEndings{"$ ", "# ", "% ", "> "};
  const std::string spaced = fmt::format("{} ", line);
  return contains(line, "kubectl ") ||
         std::any_of(kEndings.begin(), kEndings.end(),
                     [&](std::string_view ending) { return contains(spaced, ending); });
}

}  // namespace

std::optional<std::string> text_for_people_in(const LongText& bytes) {
  bool first = true;
  return first_stray_line(bytes, [&](std::string_view line) -> std::string {
    if (line.starts_with("Error from server") || line.starts_with("error: ")) {
      return "this is an error that kubectl printed, so objects may be missing: " +
             printable(truncated(line, 200));
    }
    if (!std::exchange(first, false)) return {};
    const std::string_view word = first_word(line);
    if (word == "NAME" || word == "NAMESPACE" || word == "Name:") {
      return fmt::format(
          "this is kubectl's {} output; save objects with `kubectl get ... -o yaml` or `-o json`",
          word == "Name:" ? "describe" : "table");
    }
    if (word.starts_with("```")) return "remove the Markdown fence around the objects";
    return word.starts_with("//") ? "JSON and YAML have no // comments" : "";
  });
}

// The line is not quoted, since a command may hold a token.
std::optional<std::string> shell_prompt_in(const LongText& bytes) {
  return first_stray_line(bytes, [](std::string_view line) -> std::string {
    return is_prompt_or_command(line)
               ? "this is a shell prompt or command, not part of the objects; remove the line"
               : "";
  });
}

}  // namespace rootward::cli
