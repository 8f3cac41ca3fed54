#include "kube/src/wire/protobuf.hpp"

#include "kinds/event.hpp"
#include "kinds/registry.hpp"
#include "rootward/kube/detail/field_table.hpp"
#include "tests/fuzz/targets.hpp"

namespace rootward::fuzz {
namespace {

namespace model = rollout::detail;

// Nothing in an item says its kind, so it is read as each.
void decode(std::string_view bytes) {
  for (const model::TrackedKind* type : model::built_in_kinds()) {
    accepts([&] { model::project(detail::ItemAccess::protobuf(type->kind, bytes)); });
  }
  const Kind event("v1", "Event");
  const Item item = detail::ItemAccess::protobuf(event, bytes);
  accepts([&] { model::read_event(item); });
  accepts([&] { item.key(); });
  accepts([&] { item.resource_version(); });
}

}  // namespace

void protobuf(std::string_view input) {
  decode(input);
  accepts([&] { detail::protobuf_status(input); });
  for (const std::string& item : split<detail::ProtobufListSplitter>(input)) decode(item);
  for (const std::string& frame : split<detail::FrameSplitter>(input)) {
    accepts([&] { decode(detail::read_frame(frame).object); });
  }
}

}  // namespace rootward::fuzz
