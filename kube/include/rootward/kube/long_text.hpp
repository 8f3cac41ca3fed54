// Bytes that may be too many to hold, of which any part can be read again. Not thread-safe.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace rootward {

class LongText {
 public:
  static constexpr std::size_t npos = std::string_view::npos;
  static constexpr std::size_t kBlockSize = std::size_t{128} << 10;
  static constexpr std::size_t kOneBlock = npos / 4;  // a block size that no text reaches

  // Asked for one block at a time.
  using Read = std::function<std::string(std::size_t at, std::size_t count)>;

  LongText(std::size_t size, Read read, std::size_t block_size = kBlockSize);
  // `bytes` must outlive it.
  explicit LongText(std::string_view bytes, std::size_t block_size = kBlockSize);

  std::size_t size() const { return size_; }
  std::size_t block_size() const { return block_size_; }

  // From `at` to the end of its block; empty past the end. It lasts until the next read.
  std::string_view piece(std::size_t at) const;
  std::string substr(std::size_t at, std::size_t count) const;
  std::size_t find(std::string_view wanted, std::size_t at) const;
  std::size_t find_first_not_of(std::string_view bytes, std::size_t at = 0) const;

  // The bytes from `start` to `end`, between two other texts. This one must outlive the result.
  LongText between(std::string before, std::size_t start, std::size_t end, std::string after) const;
  // Line ends and spaces that lead to the same line and column as the bytes from `start` to `end`.
  std::string blanks(std::size_t start, std::size_t end) const;

 private:
  struct Block {
    std::size_t index = npos;
    std::string bytes{};
  };

  std::size_t size_;
  Read read_;
  std::size_t block_size_;
  mutable std::array<Block, 2> recent_{};  // two, since a value often lies across a boundary
};

// Collects bytes that come only once, and compresses all but the first few blocks.
class TextPacker {
 public:
  explicit TextPacker(std::size_t block_size = LongText::kBlockSize) : block_size_(block_size) {}

  void append(std::string_view bytes);
  std::size_t size() const { return full_.size() * block_size_ + last_.size(); }
  LongText finish() &&;

 private:
  std::size_t block_size_;
  std::vector<std::string> full_;
  std::string last_;
};

}  // namespace rootward
