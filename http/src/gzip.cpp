#include "rootward/http/gzip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include "rootward/base/strings.hpp"
#include "rootward/http/failure.hpp"

namespace rootward::http {
namespace {

constexpr int kGzipWindow = 15 + 16;  // 32 KB, with gzip's framing
// zlib rewrites its whole hash table for each window. Metrics repeat so much that a small one
// compresses them as well as the default of 8.
constexpr int kMemoryLevel = 5;
constexpr std::size_t kPieceBytes = std::size_t{64} << 10;

std::shared_ptr<z_stream> new_stream(int (*end)(z_streamp)) {
  return {new z_stream{}, [end](z_stream* stream) {
            end(stream);
            delete stream;
          }};
}

void set_input(z_stream& stream, std::string_view input) {
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
}

// Runs one step of zlib, which appends up to `room` bytes to `out`.
int step(int (*run)(z_streamp, int), z_stream& stream, int flush, std::string& out,
         std::size_t room) {
  out.resize(out.size() + room);
  stream.next_out = reinterpret_cast<Bytef*>(out.data() + out.size() - room);
  stream.avail_out = static_cast<uInt>(room);
  const int result = run(&stream, flush);
  out.resize(out.size() - stream.avail_out);
  return result;
}

}  // namespace

bool accepts_gzip(std::string_view accept_encoding) {
  for (const std::string_view part : detail::split(accept_encoding, ',')) {
    std::string choice(part);
    std::erase(choice, ' ');
    if (choice == "gzip") return true;
    if (choice.starts_with("gzip;q="))
      return choice.find_first_of("123456789") != std::string::npos;
  }
  return false;
}

BodyStream gzip(BodyStream plain) {
  auto stream = new_stream(deflateEnd);
  if (deflateInit2(stream.get(), 1, Z_DEFLATED, kGzipWindow, kMemoryLevel, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    throw std::bad_alloc();
  }
  return [stream, plain = std::move(plain), piece = std::string()](std::string& out) mutable {
    piece.clear();
    const bool more = plain(piece);
    set_input(*stream, piece);
    do {
      step(deflate, *stream, more ? Z_NO_FLUSH : Z_FINISH, out, kPieceBytes / 4);
    } while (stream->avail_out == 0);
    return more;
  };
}

Gunzip::Gunzip() : stream_(new_stream(inflateEnd)) {
  if (inflateInit2(stream_.get(), kGzipWindow) != Z_OK) throw std::bad_alloc();
}

std::string_view Gunzip::inflate(std::string_view& input) {
  output_.clear();
  if (finished_) {
    input = {};
    return {};
  }
  set_input(*stream_, input);
  const int result = step(::inflate, *stream_, Z_NO_FLUSH, output_, kPieceBytes);
  if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
    throw Failure(Failure::Type::Protocol, "the answer's gzip data is corrupt");
  }
  finished_ = result == Z_STREAM_END;
  input.remove_prefix(input.size() - stream_->avail_in);
  return output_;
}

}  // namespace rootward::http
