// The API server's protobuf encoding: envelopes, and cutting lists and watches into items as their
// bytes arrive. Whatever is malformed throws Error (BadResponse). Each object belongs to one
// thread.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "json_framing.hpp"
#include "rootward/kube/json.hpp"

namespace rootward::detail {

inline constexpr std::string_view kProtobufType = "application/vnd.kubernetes.protobuf";

// Every whole body, and the object of every watch event, comes in an envelope.
bool has_envelope(std::string_view body);
// A Status in its envelope, as its JSON would read.
Json protobuf_status(std::string_view body);

// Cuts a list into items, holding at most one at a time.
class ProtobufListSplitter {
 public:
  void feed(std::string_view bytes, const Visit& visit);
  // The list's kind and metadata, as their JSON would read. Throws if it was cut short.
  Json finish() const;

 private:
  std::size_t take(std::string_view bytes, const Visit& visit);

  std::string unread_;
  std::string type_;
  std::string metadata_;
  std::uint64_t left_in_list_ = 0;
  bool in_envelope_ = false;
  bool list_began_ = false;
};

// Cuts a watch into its frames. A last frame that is not whole is never visited.
class FrameSplitter {
 public:
  void feed(std::string_view bytes, const Visit& visit);
  bool midway() const { return !unread_.empty(); }

 private:
  std::string unread_;
};

// Views of a watch's frame.
struct ProtobufEvent {
  std::string_view type{};
  std::string_view envelope{};
  std::string_view object{};  // what the envelope holds
};

ProtobufEvent read_frame(std::string_view frame);

// The content of a message's length-delimited field; empty if there is none.
std::string_view protobuf_member(std::string_view message, std::uint32_t number);

}  // namespace rootward::detail
