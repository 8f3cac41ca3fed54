#include "report/event_names.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "kinds/registry.hpp"
#include "model/private_access.hpp"
#include "rootward/base/strings.hpp"

namespace rootward::rollout::detail {
namespace {

using rootward::detail::hex;
using rootward::detail::stable_hash;

std::string prefix_with(const Rollout& rollout, bool digest_as_mark) {
  std::string name = rollout.key().name.substr(0, 150);
  name.erase(name.find_last_not_of(".-") + 1);
  const RevisionState& state = data_of(rollout).state;
  std::string mark;
  if (state.revision == 0 || state.refused) {
    mark = digest_as_mark ? "-" + hex(stable_hash(hex(state.template_digest))).substr(10)
                          : fmt::format("-g{:04}", state.generation);
  }
  return fmt::format("{}.{}.{:04}{}.", name, hex(stable_hash(rollout.uid())).substr(8),
                     std::max<std::int64_t>(state.revision, 0), mark);
}

}  // namespace

// A digest depends on the encoding, so it serves only for kinds that are always read as JSON.
std::string prefix_of(const Rollout& rollout) {
  const TrackedKind* type = find_kind(rollout.kind());
  return prefix_with(rollout, type == nullptr || !type->protobuf);
}

std::string format_1_prefix_of(const Rollout& rollout) {
  return prefix_with(rollout, true);
}

std::string without_mark(std::string name) {
  const std::size_t step = name.rfind('.');
  const std::size_t mark = name.find_last_of(".-", step - 1);
  if (mark != std::string::npos && name[mark] == '-') name.erase(mark, step - mark);
  return name;
}

}  // namespace rootward::rollout::detail
