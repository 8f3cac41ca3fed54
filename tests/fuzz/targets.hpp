// Each target gives any bytes to a family of parsers. It throws if a parser breaks a promise, or
// refuses with anything but its documented exception. Seeds are in seeds/TARGET.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "rootward/kube/error.hpp"
#include "rootward/kube/text.hpp"

namespace rootward::fuzz {

// docs/contributors/testing.md lists the parsers of each.
void json(std::string_view input);
void protobuf(std::string_view input);
void documents(std::string_view input);
void values(std::string_view input);
void admission(std::string_view input);
void exchange(std::string_view input);
void http2(std::string_view input);
void typed(std::string_view input);
void objects(std::string_view input);

using Texts = std::vector<std::string>;

inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("it is not so that ") + promise);
}

// False if the parser refused.
template <class Refusal = Error, class Function>
bool accepts(const Function& parse) {
  try {
    parse();
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

// The same, of a parser whose refusals are shown as they are.
template <class Refusal = Error, class Function>
bool accepts_or_explains(const Function& parse) {
  try {
    parse();
    return true;
  } catch (const Refusal& refusal) {
    require(printable(refusal.what()) == refusal.what(), "a refusal is printable");
    return false;
  }
}

// Calls `feed` with pieces of `size` bytes, each in memory of its own so that overruns show.
template <class Function>
void in_pieces(std::string_view input, std::size_t size, const Function& feed) {
  for (std::size_t at = 0; at < input.size(); at += size) feed(std::string(input.substr(at, size)));
}

// What a splitter visits before it ends or refuses, which must not depend on the pieces.
template <class Splitter>
Texts split(std::string_view input) {
  const auto in_pieces_of = [&](std::size_t size) {
    Texts parts;
    Splitter splitter;
    const auto keep = [&](std::string_view part) { parts.emplace_back(part); };
    accepts([&] {
      in_pieces(input, size, [&](const std::string& piece) { splitter.feed(piece, keep); });
      if constexpr (requires { splitter.finish(); }) splitter.finish();
    });
    return parts;
  };
  Texts parts = in_pieces_of(input.size());
  require(parts == in_pieces_of(1 + input.size() % 61), "a stream's pieces do not matter");
  return parts;
}

}  // namespace rootward::fuzz
