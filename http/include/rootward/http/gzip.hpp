// Streaming gzip. Each object belongs to one thread at a time.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "rootward/http/server.hpp"

struct z_stream_s;

namespace rootward::http {

// Whether an Accept-Encoding value allows gzip.
bool accepts_gzip(std::string_view accept_encoding);

// Compresses a body as it is produced, at the fastest level: compression dominates a scrape.
BodyStream gzip(BodyStream plain);

class Gunzip {
 public:
  Gunzip();

  // Consumes from the front of `input` and returns at most 64 KB, valid until the next call.
  // Empty when it needs more input.
  std::string_view inflate(std::string_view& input);
  bool finished() const { return finished_; }

 private:
  std::shared_ptr<z_stream_s> stream_;
  std::string output_;
  bool finished_ = false;
};

}  // namespace rootward::http
