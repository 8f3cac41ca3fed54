#include "protobuf.hpp"

#include <fmt/core.h>
#include <optional>
#include <protozero/pbf_reader.hpp>

#include "rootward/kube/detail/field_table.hpp"
#include "rootward/kube/error.hpp"

namespace rootward::detail {
namespace {

using Wire = protozero::pbf_wire_type;

constexpr std::string_view kMagic("k8s\0", 4);
constexpr std::uint32_t kEnvelopeType = 1;
constexpr std::uint32_t kEnvelopeContent = 2;
constexpr std::uint32_t kListMetadata = 1;
constexpr std::uint32_t kListItem = 2;
constexpr std::size_t kMostIdleBytes = std::size_t{64} << 10;

[[noreturn]] void malformed(std::string_view why) {
  throw Error(ErrorCode::BadResponse, fmt::format("the answer is not valid protobuf: {}", why));
}

void check_size(std::uint64_t size) {
  if (size <= kMaxItemBytes) return;
  throw Error(ErrorCode::BadResponse,
              fmt::format("an object in the answer is over {} MiB", kMaxItemBytes >> 20U));
}

// These two take from the front of `bytes`, and give nothing if that ends too soon.
std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; !bytes.empty(); shift += 7) {
    if (shift > 63) malformed("a number has no end");
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return {};
}

struct Head {
  std::uint64_t number = 0;  // zero unless the field is length-delimited
  std::uint64_t size = 0;    // of what follows
};

std::optional<Head> take_head(std::string_view& bytes) {
  const std::optional<std::uint64_t> key = take_varint(bytes);
  if (!key) return {};
  const auto wire = static_cast<Wire>(*key & 7U);
  if (wire == Wire::fixed32 || wire == Wire::fixed64) {
    return Head{.size = wire == Wire::fixed32 ? 4U : 8U};
  }
  if (wire != Wire::varint && wire != Wire::length_delimited) malformed("a field has no type");
  const std::optional<std::uint64_t> value = take_varint(bytes);
  if (!value) return {};
  return wire == Wire::varint ? Head() : Head{*key >> 3U, *value};
}

// `take` says how much it used of what it is shown, or zero if it needs more. Only what it leaves
// is copied, unless something was left before.
template <class Take>
void take_all(std::string& unread, std::string_view bytes, const Take& take) {
  const bool joined = !unread.empty();
  if (joined) bytes = unread.append(bytes);
  while (const std::size_t used = take(bytes)) bytes.remove_prefix(used);
  if (joined) {
    unread.erase(0, unread.size() - bytes.size());
  } else {
    unread = bytes;
  }
  if (unread.empty() && unread.capacity() > kMostIdleBytes) unread.shrink_to_fit();
}

std::string_view content_of(std::string_view envelope) {
  if (!has_envelope(envelope)) malformed("an object has no envelope");
  return protobuf_member(envelope.substr(kMagic.size()), kEnvelopeContent);
}

struct Status {
  struct Cause {
    std::string reason;
  };
  std::string message;
  std::string reason;
  std::int64_t code = 0;
  std::string name;
  std::string kind;
  std::vector<Cause> causes;
};

constexpr std::array kCause{text<&Status::Cause::reason>("reason", 1)};
constexpr std::array kDetails{text<&Status::name>("name", 1), text<&Status::kind>("kind", 3),
                              each<&Status::causes>("causes", 4, kCause)};
constexpr std::array kStatus{text<&Status::message>("message", 3),
                             text<&Status::reason>("reason", 4), group("details", 5, kDetails),
                             integer<&Status::code>("code", 6)};

}  // namespace

std::string_view protobuf_member(std::string_view message, std::uint32_t number) try {
  protozero::pbf_reader reader(message.data(), message.size());
  if (!reader.next(number, Wire::length_delimited)) return {};
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
} catch (const protozero::exception& error) {
  malformed(error.what());
}

bool has_envelope(std::string_view body) {
  return body.starts_with(kMagic);
}

Json protobuf_status(std::string_view body) {
  Status status;
  decode(ItemAccess::protobuf(Kind(), content_of(body)), kStatus, status);
  Json json = {{"message", status.message}, {"reason", status.reason}};
  if (status.code != 0) json.set("code", status.code);
  if (!status.name.empty()) json.set({"details", "name"}, status.name);
  if (!status.kind.empty()) json.set({"details", "kind"}, status.kind);
  Json causes = Json::array();
  for (const Status::Cause& cause : status.causes) causes.push_back({{"reason", cause.reason}});
  if (!causes.empty()) json.set({"details", "causes"}, std::move(causes));
  return json;
}

void ProtobufListSplitter::feed(std::string_view bytes, const Visit& visit) {
  take_all(unread_, bytes, [&](std::string_view rest) { return take(rest, visit); });
}

std::size_t ProtobufListSplitter::take(std::string_view bytes, const Visit& visit) {
  if (!in_envelope_) {
    if (bytes.size() < kMagic.size()) return 0;
    if (!has_envelope(bytes)) malformed("a list has no envelope");
    in_envelope_ = true;
    return kMagic.size();
  }
  std::string_view rest = bytes;
  const std::optional<Head> head = take_head(rest);
  if (!head) return 0;
  const std::size_t head_size = bytes.size() - rest.size();
  const bool in_list = left_in_list_ != 0;
  if (!in_list && head->number == kEnvelopeContent) {
    list_began_ = true;
    left_in_list_ = head->size;
    return head_size;
  }

  check_size(head->size);
  const std::size_t size = head_size + head->size;
  if (in_list && size > left_in_list_) malformed("an item is longer than its list");
  if (bytes.size() < size) return 0;
  const std::string_view content = rest.substr(0, head->size);
  if (in_list) {
    left_in_list_ -= size;
    if (head->number == kListMetadata) metadata_ = content;
    if (head->number == kListItem) visit(content);
  } else if (head->number == kEnvelopeType) {
    type_ = content;
  }
  return size;
}

Json ProtobufListSplitter::finish() const {
  if (!list_began_ || left_in_list_ != 0 || !unread_.empty()) malformed("the list is cut short");
  return {{"kind", protobuf_member(type_, 2)},
          {"metadata",
           {{"resourceVersion", protobuf_member(metadata_, 2)},
            {"continue", protobuf_member(metadata_, 3)}}}};
}

void FrameSplitter::feed(std::string_view bytes, const Visit& visit) {
  take_all(unread_, bytes, [&](std::string_view rest) -> std::size_t {
    constexpr std::size_t kLengthBytes = 4;
    if (rest.size() < kLengthBytes) return 0;
    std::size_t size = 0;
    for (const unsigned char byte : rest.substr(0, kLengthBytes)) size = size << 8U | byte;
    check_size(size);
    if (rest.size() < kLengthBytes + size) return 0;
    visit(rest.substr(kLengthBytes, size));
    return kLengthBytes + size;
  });
}

ProtobufEvent read_frame(std::string_view frame) {
  const std::string_view envelope = protobuf_member(protobuf_member(frame, 2), 1);
  return {protobuf_member(frame, 1), envelope, content_of(envelope)};
}

}  // namespace rootward::detail
