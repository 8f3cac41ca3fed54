#include "rootward/kube/long_text.hpp"

#include <zlib.h>

#include <algorithm>
#include <new>
#include <utility>

namespace rootward {
namespace {

constexpr std::size_t kPlainBlocks = 16;

// On our own data and with room for the result, zlib can fail only for want of memory.
std::string packed_block(const std::string& plain) {
  uLongf size = compressBound(plain.size());
  std::vector<Bytef> packed(size);
  if (compress2(packed.data(), &size, reinterpret_cast<const Bytef*>(plain.data()), plain.size(),
                Z_BEST_SPEED) != Z_OK) {
    throw std::bad_alloc();
  }
  return {reinterpret_cast<const char*>(packed.data()), size};
}

std::string unpacked_block(const std::string& packed, uLongf size) {
  std::string plain(size, '\0');
  if (uncompress(reinterpret_cast<Bytef*>(plain.data()), &size,
                 reinterpret_cast<const Bytef*>(packed.data()), packed.size()) != Z_OK) {
    throw std::bad_alloc();
  }
  return plain;
}

}  // namespace

LongText::LongText(std::size_t size, Read read, std::size_t block_size)
    : size_(size), read_(std::move(read)), block_size_(block_size) {}

LongText::LongText(std::string_view bytes, std::size_t block_size)
    : LongText(
          bytes.size(),
          [bytes](std::size_t at, std::size_t count) {
            return std::string(bytes.substr(at, count));
          },
          block_size) {}

std::string_view LongText::piece(std::size_t at) const {
  if (at >= size_) return {};
  const std::size_t index = at / block_size_;
  const std::size_t start = index * block_size_;
  Block& block = recent_[index % recent_.size()];
  if (block.index != index) block = {index, read_(start, std::min(block_size_, size_ - start))};
  return std::string_view(block.bytes).substr(at - start);
}

std::string LongText::substr(std::size_t at, std::size_t count) const {
  count = at < size_ ? std::min(count, size_ - at) : 0;
  std::string bytes;
  bytes.reserve(count);
  while (bytes.size() < count) bytes += piece(at + bytes.size()).substr(0, count - bytes.size());
  return bytes;
}

std::size_t LongText::find(std::string_view wanted, std::size_t at) const {
  while (at < size_) {
    const std::string_view rest = piece(at);
    if (const std::size_t found = rest.find(wanted); found != npos) return at + found;
    at += rest.size();
    const std::size_t seam = at - std::min(rest.size(), wanted.size());
    if (const std::size_t found = substr(seam, 2 * wanted.size()).find(wanted); found != npos)
      return seam + found;
  }
  return npos;
}

std::size_t LongText::find_first_not_of(std::string_view bytes, std::size_t at) const {
  for (std::string_view rest; !(rest = piece(at)).empty(); at += rest.size()) {
    if (const std::size_t found = rest.find_first_not_of(bytes); found != npos) return at + found;
  }
  return npos;
}

LongText LongText::between(std::string before, std::size_t start, std::size_t end,
                           std::string after) const {
  const std::size_t size = before.size() + (end - start) + after.size();
  auto read = [this, before = std::move(before), start, length = end - start,
               after = std::move(after)](std::size_t at, std::size_t count) {
    std::string bytes = before.substr(std::min(at, before.size()), count);
    at -= std::min(at, before.size());
    if (at < length) bytes += substr(start + at, std::min(count - bytes.size(), length - at));
    at -= std::min(at, length);
    bytes.append(after, at, count - bytes.size());
    return bytes;
  };
  return {size, std::move(read), block_size_};
}

std::string LongText::blanks(std::size_t start, std::size_t end) const {
  std::size_t lines = 0;
  std::size_t line_start = start;
  for (std::string_view rest; start < end; start += rest.size()) {
    rest = piece(start).substr(0, end - start);
    lines += std::ranges::count(rest, '\n');
    if (const std::size_t last = rest.rfind('\n'); last != npos) line_start = start + last + 1;
  }
  return std::string(lines, '\n').append(end - line_start, ' ');
}

void TextPacker::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view taken = bytes.substr(0, block_size_ - last_.size());
    last_ += taken;
    bytes.remove_prefix(taken.size());
    if (last_.size() < block_size_) return;
    full_.push_back(full_.size() < kPlainBlocks ? last_ : packed_block(last_));
    last_.clear();
  }
}

LongText TextPacker::finish() && {
  const std::size_t total = size();
  auto read = [block_size = block_size_, full = std::move(full_), last = std::move(last_)](
                  std::size_t at, std::size_t count) {
    const std::size_t index = at / block_size;
    if (index == full.size()) return last;
    return index < kPlainBlocks ? full[index] : unpacked_block(full[index], count);
  };
  return {total, std::move(read), block_size_};
}

}  // namespace rootward
