// From the bytes that an editor or a shell saved to valid UTF-8 with plain line ends.
#include <algorithm>
#include <boost/locale/utf.hpp>
#include <iterator>

#include "parsers.hpp"
#include "rootward/base/strings.hpp"

namespace rootward::detail {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::size_t kLongestCharacter = 4;  // in either encoding

[[noreturn]] void reject_text(TextPacker& earlier, std::string_view latest,
                              std::string_view cause) {
  earlier.append(latest);
  const LongText before = std::move(earlier).finish();
  throw syntax_error("text", before.blanks(0, before.size()), cause);
}

LongText from_utf16(const LongText& text, bool big_endian) {
  namespace utf = boost::locale::utf;
  TextPacker all(text.block_size());
  for (std::size_t at = 0; at < text.size();) {
    const std::string bytes = text.substr(at, text.block_size() + kLongestCharacter);
    std::u16string units;
    for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
      const unsigned char high = bytes[big_endian ? i : i + 1];
      const unsigned char low = bytes[big_endian ? i + 1 : i];
      units += static_cast<char16_t>(high << 8U | low);
    }
    std::string out;
    auto next = units.begin();
    const auto taken = [&] { return 2 * static_cast<std::size_t>(next - units.begin()); };
    while (taken() < std::min(bytes.size(), text.block_size())) {
      const utf::code_point point = utf::utf_traits<char16_t>::decode(next, units.end());
      if (point == utf::illegal) reject_text(all, out, "this is not valid UTF-16");
      if (point == utf::incomplete)
        reject_text(all, out, "the UTF-16 text ends inside a character");
      utf::utf_traits<char>::encode(point, std::back_inserter(out));
    }
    all.append(out);
    at += taken();
  }
  return std::move(all).finish();
}

// How much of the start of `text` needs no change.
std::size_t clean_length(std::string_view text) {
  std::size_t at = 0;
  while (at < text.size()) {
    const auto byte = static_cast<unsigned char>(text[at]);
    if ((byte >= 0x20 && byte < 0x80) || byte == '\n' || byte == '\t') {
      ++at;
      continue;
    }
    const std::string_view rest = text.substr(at);
    const std::size_t length = byte < 0x80 ? 0 : utf8_length(rest);
    if (length == 0 || rest.starts_with(kByteOrderMark)) break;
    at += length;
  }
  return at;
}

bool is_clean(const LongText& text) {
  for (std::size_t at = 0; at < text.size();) {
    std::size_t length = clean_length(text.piece(at));
    if (length == 0) length = clean_length(text.substr(at, kLongestCharacter));  // across blocks
    if (length == 0) return false;
    at += length;
  }
  return true;
}

// Files that were joined have a byte-order mark at the start of each.
LongText cleaned(const LongText& text) {
  TextPacker all(text.block_size());
  char last = '\n';
  const auto keep = [&](std::string_view bytes) {
    all.append(bytes);
    last = bytes.back();
  };
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view piece = text.piece(at);
    if (const std::size_t length = clean_length(piece); length != 0) {
      keep(piece.substr(0, length));
      at += length;
      continue;
    }
    const std::string next = text.substr(at, kLongestCharacter);
    const auto byte = static_cast<unsigned char>(next.front());
    const std::size_t length = byte < 0x80 ? 1 : utf8_length(next);
    if (length == 0) reject_text(all, {}, "this is not UTF-8; save the file as UTF-8");
    if (byte == '\r') {
      if (!next.starts_with("\r\n") && !next.starts_with("\r\r\n")) keep("\n");
    } else if (byte < 0x20) {
      reject_text(all, {}, "JSON and YAML cannot hold this control character");
    } else if (!next.starts_with(kByteOrderMark) || last != '\n') {
      keep(std::string_view(next).substr(0, length));
    }
    at += length;
  }
  return std::move(all).finish();
}

}  // namespace

std::optional<LongText> clean_copy(const LongText& bytes) {
  const std::string start = bytes.substr(0, 2);
  if (start == "\x1f\x8b")
    throw syntax_error("text", {}, "this is compressed; unpack it with gunzip first");
  // Without a byte-order mark, UTF-16 shows by the NUL in its first character.
  const bool long_enough = start.size() == 2;
  if (start == "\xff\xfe" || (long_enough && start[1] == 0))
    return cleaned(from_utf16(bytes, false));
  if (start == "\xfe\xff" || (long_enough && start[0] == 0))
    return cleaned(from_utf16(bytes, true));
  if (is_clean(bytes)) return std::nullopt;
  return cleaned(bytes);
}

}  // namespace rootward::detail
