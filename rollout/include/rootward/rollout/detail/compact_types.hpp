// Small value types, for what is cached by the hundred thousand. As thread-safe as a std::string.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "rootward/kube/object.hpp"
#include "rootward/kube/time.hpp"

namespace rootward::rollout::detail {

// A UUID's 128 bits, or a hash of any other text. Zero stands for none.
struct Uid {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  static Uid of(std::string_view text);
  std::string text() const;  // the original, if that was a UUID, as an API server's always is

  explicit operator bool() const { return high != 0 || low != 0; }
  auto operator<=>(const Uid&) const = default;
};

struct UidHash {
  std::size_t operator()(const Uid& uid) const noexcept { return uid.high * 31 + uid.low; }
};

// An instant in whole seconds, as Kubernetes keeps them. Absent and 1970 both read as unknown.
class Stamp {
 public:
  Stamp() = default;
  explicit Stamp(Time time);

  Time time() const { return Time(std::chrono::seconds(seconds_)); }
  std::optional<Time> known() const { return *this ? std::optional(time()) : std::nullopt; }

  explicit operator bool() const { return seconds_ != 0; }
  auto operator<=>(const Stamp&) const = default;  // unknown comes first

 private:
  std::uint32_t seconds_ = 0;
};

// An optional value that costs one pointer while absent. Move-only.
template <class T>
class Boxed {
 public:
  Boxed() = default;
  explicit Boxed(T value) : value_(std::make_unique<const T>(std::move(value))) {}

  const T* get() const { return value_.get(); }
  const T& operator*() const { return *value_; }
  const T* operator->() const { return get(); }

  explicit operator bool() const { return value_ != nullptr; }
  bool operator==(const Boxed& other) const {
    return *this && other ? **this == *other : get() == other.get();
  }

 private:
  std::unique_ptr<const T> value_;
};

// An object's name in one pointer; a std::string would add 24 bytes and rarely hold it inline.
// Move-only.
class Name {
 public:
  Name() = default;
  explicit Name(std::string_view text);

  std::string_view view() const { return text_ ? text_.get() : ""; }
  bool operator==(const Name& other) const { return view() == other.view(); }

 private:
  std::unique_ptr<char[]> text_;
};

// Labels as one string, which costs one pointer while there are none. Move-only.
class PackedLabels {
 public:
  PackedLabels() = default;
  explicit PackedLabels(const Labels& labels);

  Labels unpack() const;
  std::optional<std::string_view> find(std::string_view key) const;
  bool operator==(const PackedLabels&) const = default;

 private:
  std::string_view bytes() const;

  Boxed<std::string> bytes_;
};

}  // namespace rootward::rollout::detail
