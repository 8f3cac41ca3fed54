#include "rootward/kube/documents.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "kube/src/config.hpp"
#include "rootward/kube/detail/strings.hpp"
#include "rootward/rollout/snapshot.hpp"
#include "tests/fuzz/targets.hpp"

namespace rootward::fuzz {
namespace {

// A kubeconfig may name any file, and a fuzzer must not wander about the machine.
bool names_a_file(const Json& value) {
  const auto is_path = [](const Json::Member& member) {
    return member.key == "tokenFile" || member.key == "client-key" ||
           member.key == "client-certificate" || member.key == "certificate-authority" ||
           names_a_file(member.value);
  };
  return std::any_of(value.members().begin(), value.members().end(), is_path) ||
         std::any_of(value.items().begin(), value.items().end(), names_a_file);
}

// Reading one connects to nothing and runs no plugin.
void read_kubeconfig(std::string_view input) {
  static const int file = memfd_create("kubeconfig", MFD_CLOEXEC);
  require(
      ftruncate(file, 0) == 0 && pwrite(file, input.data(), input.size(), 0) == std::ssize(input),
      "the input can be saved");
  accepts([] { detail::read_kubeconfigs({detail::concat("/proc/self/fd/", file)}, ""); });
}

}  // namespace

void documents(std::string_view input) {
  std::vector<Json> all;
  if (!accepts([&] { all = parse_documents(input); })) return;
  if (!all.empty() && all[0].contains("contexts") &&
      std::none_of(all.begin(), all.end(), names_a_file)) {
    read_kubeconfig(input);
  }
  rollout::Snapshot snapshot;
  for (const Json& document : all) accepts([&] { snapshot.add(document); });
  for (const rollout::Snapshot::Workload& workload : snapshot.workloads()) {
    const Time now(std::chrono::seconds(1'800'000'000));
    require(!snapshot.assess(workload.kind(), workload.key(), now).message().empty(),
            "a verdict says why");
  }
}

}  // namespace rootward::fuzz
