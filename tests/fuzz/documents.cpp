#include "rootward/kube/documents.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "cli/src/status/files/manifests.hpp"
#include "cli/src/status/files/saved_objects.hpp"
#include "kube/src/config/config.hpp"
#include "kube/src/config/exec_plugin.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/document_parts.hpp"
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

// The path of a file in memory.
std::string saved(std::string_view input) {
  static const int file = memfd_create("input", MFD_CLOEXEC);
  require(
      ftruncate(file, 0) == 0 && pwrite(file, input.data(), input.size(), 0) == std::ssize(input),
      "the input can be saved");
  return fmt::format("/proc/self/fd/{}", file);
}

void read_plugin_output(std::string_view output) {
  const detail::ExecPlugin plugin{"client.authentication.k8s.io/v1", "plugin"};
  try {
    const detail::ExecCredential credential = detail::credential_in(plugin, output);
    require(!credential.token.empty() || !credential.identity.key_pem.empty(),
            "a credential holds a token or a key");
  } catch (const Error& error) {
    require(error.code() == ErrorCode::Unauthorized && !detail::contains(error.what(), "s3cr3t"),
            "a plugin's output is not quoted");
  }
}

// The documents, with each list put together again, or the error.
std::string read_in_blocks(std::string_view input, std::size_t block_size,
                           RepeatedKeys repeated) try {
  Json all = Json::array();
  each_document_part(LongText(input, block_size), repeated, [&](DocumentPart& part) {
    if (part.first_item == 0) all.push_back(std::move(part.json));
    require(part.document == all.size(), "documents are numbered in order");
    if (part.first_item == 0) return;
    Json& list = all.edit(all.size() - 1);
    Json& items = list.is_array() ? list : list.edit("items");
    require(part.first_item == items.size(), "a part says where its items belong");
    for (const Json& item : (list.is_array() ? part.json : part.json["items"]).items())
      items.push_back(item);
  });
  return all.dump();
} catch (const Error& error) {
  return error.what();
}

void read_in_parts(std::string_view input) {
  const auto repeated = input.size() % 3 == 0 ? RepeatedKeys::KeepLast : RepeatedKeys::Refuse;
  // Packing a block takes as long however small it is.
  const std::size_t block_size = 1 + input.size() % 23 + input.size() / 40;
  require(read_in_blocks(input, block_size, repeated) ==
              read_in_blocks(input, LongText::kOneBlock, repeated),
          "the size of a text's blocks does not matter");
}

}  // namespace

void documents(std::string_view input) {
  read_in_parts(input);
  read_plugin_output(input);
  const std::string path = saved(input);
  std::vector<Json> all;
  accepts([&] { all = parse_documents(input); });
  if (!all.empty() && all[0].contains("contexts") &&
      std::none_of(all.begin(), all.end(), names_a_file)) {
    accepts([&] { detail::read_kubeconfigs({path}, {}); });  // this dials and runs nothing
  }
  accepts([&] {
    cli::Query query;
    cli::read_manifests({path}, "default", query);
    require(!query.targets.empty(), "manifests never come to mean a whole namespace");
    for (const cli::Target& target : query.targets)
      require(target.kind && !target.name.empty(), "a manifest names one object");
  });
  rollout::Snapshot snapshot({.every_kind = true});
  accepts([&] { cli::add_saved_objects(path, snapshot); });
  for (const rollout::Snapshot::Workload& workload : snapshot.workloads()) {
    const Time now(std::chrono::seconds(1'800'000'000));
    require(!snapshot.assess(workload.kind(), workload.key(), now).message().empty(),
            "a verdict says why");
  }
}

}  // namespace rootward::fuzz
