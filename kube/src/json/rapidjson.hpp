// RapidJSON's SAX reader, in a namespace of our own so that it cannot clash with an author's copy.
// Never include its document.h: 1.1.0's does not compile on clang 19.
#pragma once

#include <cstddef>

#define RAPIDJSON_NAMESPACE rootward::rapidjson
#define RAPIDJSON_NAMESPACE_BEGIN namespace rootward::rapidjson {
#define RAPIDJSON_NAMESPACE_END }

// RapidJSON 1.1.0 adds to a null pointer before its stack's first use, which clang's UBSan reports.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

namespace rootward::detail {

constexpr std::size_t kMaxJsonDepth = 256;

// Iterative, or deep input overflows the stack. Numbers come as text, since its own misround.
constexpr unsigned kSaxFlags =
    rapidjson::kParseIterativeFlag | rapidjson::kParseNumbersAsStringsFlag;

}  // namespace rootward::detail
