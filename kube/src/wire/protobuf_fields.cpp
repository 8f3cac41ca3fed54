// Fills a record from protobuf by its field table, stepping over all that the table does not name.
#include <algorithm>
#include <cstring>
#include <protozero/pbf_reader.hpp>

#include "protobuf.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/field_table.hpp"
#include "template_digest.hpp"

namespace rootward::detail {
namespace {

using Reader = protozero::pbf_reader;
using Type = Field::Type;
using Wire = protozero::pbf_wire_type;

// The bounds of parse_time.
constexpr std::chrono::sys_seconds kEarliest =
    std::chrono::sys_days(std::chrono::year(1900) / 1 / 1);
constexpr std::chrono::sys_seconds kLatest = std::chrono::sys_days(std::chrono::year(2150) / 1 / 1);

std::string_view bytes_of(Reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

Reader reader_of(std::string_view message) {
  return {message.data(), message.size()};
}

// Where a Pod template holds what its digest must not take as it is. All else, known to us or not,
// is hashed as bytes: the server writes fields and keys in one order.
enum class Part : std::uint8_t {
  Opaque,
  Template,
  Metadata,
  Label,
  Spec,
  Container,
  Requirements,
  Amount,
  Quantity,
  Variable,
  VariableSource,
  ResourceField,
  Volume,
  VolumeSource,
  EmptyDir,
  Files,
  File,
  Projected,
  Projection,
  Ephemeral,
  Claim,
  ClaimSpec,
};

constexpr std::uint64_t path(Part parent, std::uint32_t number) {
  return std::uint64_t{number} << 8U | static_cast<std::uint8_t>(parent);
}

Part part_at(Part parent, std::uint32_t number) {
  using enum Part;
  // clang-format off
  switch (path(parent, number)) {
    case path(Template, 1): return Metadata;
    case path(Template, 2): return Spec;
    case path(Metadata, 11): return Label;
    case path(Spec, 1): return Volume;
    case path(Spec, 2): case path(Spec, 20): return Container;
    case path(Spec, 40): case path(Container, 8): case path(ClaimSpec, 2): return Requirements;
    case path(Spec, 32): case path(Requirements, 1): case path(Requirements, 2): return Amount;
    case path(Amount, 2): case path(ResourceField, 3): case path(EmptyDir, 2): return Quantity;
    case path(Container, 7): return Variable;
    case path(Variable, 3): return VariableSource;
    case path(VariableSource, 2): case path(File, 3): return ResourceField;
    case path(Volume, 2): return VolumeSource;
    case path(VolumeSource, 2): return EmptyDir;
    case path(VolumeSource, 16): case path(Projection, 2): return Files;
    case path(VolumeSource, 26): return Projected;
    case path(VolumeSource, 29): return Ephemeral;
    case path(Files, 1): return File;
    case path(Projected, 1): return Projection;
    case path(Ephemeral, 1): return Claim;
    case path(Claim, 2): return ClaimSpec;
    default: return Opaque;
  }
  // clang-format on
}

std::uint64_t hash_bytes(std::uint64_t hash, std::string_view bytes) {
  hash += bytes.size();
  std::uint64_t word = 0;
  for (; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    hash = mix(hash, word);
  }
  word = 0;
  for (const unsigned char byte : bytes) word = word << 8U | byte;
  return mix(hash, word);
}

std::uint64_t digest_of(Part part, std::string_view message) {
  if (part == Part::Quantity) return quantity_digest(protobuf_member(message, 1));
  std::uint64_t hash = 0;
  Reader reader = reader_of(message);
  while (reader.length() != 0) {
    const char* start = reader.data().data();
    reader.next();
    const Part inner =
        reader.wire_type() == Wire::length_delimited ? part_at(part, reader.tag()) : Part::Opaque;
    if (inner == Part::Opaque) {
      reader.skip();
      hash = hash_bytes(hash, {start, reader.data().data()});
      continue;
    }
    const std::uint32_t number = reader.tag();
    const std::string_view content = bytes_of(reader);
    if (inner == Part::Label && protobuf_member(content, 1) == "pod-template-hash") continue;
    hash = mix(hash + number, digest_of(inner, content));
  }
  return hash;
}

// An unset time is an empty message, where JSON has null.
Time time_in(std::string_view message) {
  std::chrono::sys_seconds seconds;
  std::chrono::nanoseconds fraction{};
  for (Reader reader = reader_of(message); reader.next();) {
    if (reader.tag_and_type() == protozero::tag_and_type(1, Wire::varint)) {
      seconds = std::chrono::sys_seconds(std::chrono::seconds(reader.get_int64()));
    } else if (reader.tag_and_type() == protozero::tag_and_type(2, Wire::varint)) {
      fraction = std::chrono::nanoseconds(reader.get_int32());
    } else {
      reader.skip();
    }
  }
  return std::clamp(seconds, kEarliest, kLatest) + fraction;
}

bool is_ascii(std::string_view text) {
  std::uint64_t seen = 0;
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    seen |= word;
  }
  for (const unsigned char byte : text) seen |= byte;
  return (seen & 0x8080808080808080) == 0;
}

// Protobuf carries any bytes. The server's JSON has U+FFFD for each one that is not UTF-8.
void store_text(const Field& field, std::string_view text, void* record) {
  if (is_ascii(text)) return field.store(record, {.text = text});
  std::string valid;
  while (!text.empty()) {
    const std::size_t size = utf8_length(text);
    valid += size == 0 ? "\xef\xbf\xbd" : text.substr(0, size);
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  field.store(record, {.text = valid});
}

void read_message(std::string_view message, std::span<const Field> fields, void* record);

void read_field(const Field& field, Reader& reader, void* record) {
  const bool numeric = field.type == Type::Integer || field.type == Type::Flag;
  if (reader.wire_type() != (numeric ? Wire::varint : Wire::length_delimited)) {
    throw bad_input("{} has the wrong protobuf type", field.name);
  }
  if (numeric) return field.store(record, {.number = reader.get_int64()});

  const std::string_view bytes = bytes_of(reader);
  const std::span children(field.children, field.child_count);
  if (field.type == Type::Text) {
    store_text(field, bytes, record);
  } else if (field.type == Type::Timestamp) {
    if (!bytes.empty()) field.store(record, {.time = time_in(bytes)});
  } else if (field.type == Type::TextMap) {
    field.store(record, {.key = protobuf_member(bytes, 1), .text = protobuf_member(bytes, 2)});
  } else if (field.type == Type::Digest) {
    field.store(record, {.number = static_cast<std::int64_t>(digest_of(Part::Template, bytes))});
  } else if (!field.holds_json) {
    read_message(bytes, children, field.enter(record));
  } else if (const std::string_view json = protobuf_member(bytes, 1); !json.empty()) {
    decode_json(json, children, field.enter(record));
  }
}

void read_message(std::string_view message, std::span<const Field> fields, void* record) {
  for (Reader reader = reader_of(message); reader.next();) {
    const auto field = std::ranges::find(fields, reader.tag(), &Field::number);
    if (field == fields.end()) {
      reader.skip();
    } else {
      read_field(*field, reader, record);
    }
  }
}

}  // namespace

void decode_protobuf(std::string_view bytes, std::span<const Field> fields, void* record) try {
  read_message(bytes, fields, record);
} catch (const protozero::exception& error) {
  throw bad_input("the item is not valid protobuf: {}", error.what());
}

}  // namespace rootward::detail
