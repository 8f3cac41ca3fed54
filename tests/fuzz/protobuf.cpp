#include "kube/src/wire/protobuf.hpp"

#include "rollout/src/read/seen_event.hpp"
#include "rootward/kube/detail/fields.hpp"
#include "rootward/rollout/detail/model.hpp"
#include "tests/fuzz/targets.hpp"

namespace rootward::fuzz {
namespace {

namespace model = rollout::detail;

// Nothing in an item says its kind, so it is read as each.
void decode(std::string_view bytes) {
  for (int source = 0; source < static_cast<int>(model::Source::Custom); ++source) {
    const Kind& kind = model::kind_of(static_cast<model::Source>(source));
    accepts([&] { model::project(detail::ItemAccess::protobuf(kind, bytes)); });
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
