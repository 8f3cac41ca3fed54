#include "index/object_index.hpp"
#include "kinds/event.hpp"
#include "kinds/registry.hpp"
#include "kube/src/client/call.hpp"
#include "kube/src/client/discovery.hpp"
#include "kube/src/wire/json_framing.hpp"
#include "rootward/kube/text.hpp"
#include "tests/fuzz/targets.hpp"
#include "tracker/history.hpp"

namespace rootward::fuzz {
namespace {

namespace model = rollout::detail;

void read_discovery(const Json& tree) {
  std::vector<ApiResource> all = detail::resources_of_index(tree);
  for (const ApiResource& resource : detail::resources_of_version("v1", tree)) {
    require(resource.plural.find('/') == std::string::npos, "a subresource is no resource");
    all.push_back(resource);
  }
  for (const Json& group : tree["groups"].items()) {
    for (const std::string& version : detail::versions_of(group)) all.push_back({{version, ""}});
  }
  for (const ApiResource& resource : all) {
    const std::string path = detail::version_path(resource.kind);
    require(printable(path) == path && path.find_first_of(" ?#") == std::string::npos,
            "a group's path is escaped");
  }
}

void read_tree(std::string_view input) {
  Json tree;
  if (!accepts([&] { tree = Json::parse(input); })) return;
  require(Json::parse(tree.dump(input.size() % 2 == 0 ? 0 : 2)) == tree, "JSON round-trips");
  read_discovery(tree);
}

// As a tracker would, over a day.
void track(const Texts& objects) {
  model::Index index;
  for (const std::string& bytes : objects) {
    accepts([&] {
      const Kind kind(detail::string_member(bytes, "apiVersion"),
                      detail::string_member(bytes, "kind"));
      const Item item(kind, bytes);
      item.key();
      item.resource_version();
      if (kind.name() == "Event") model::read_event(item);
      index.put(model::project(item));
    });
  }
  index.each_workload([&](const model::Workload& workload) {
    const model::Evidence evidence = index.evidence(workload);
    const Time start = workload.created.time();
    model::History history = model::History::infer(evidence, start, {});
    for (const int seconds : {30, 86400}) {
      history.advance(evidence, start + std::chrono::seconds(seconds), {});
    }
  });
  for (const model::TrackedKind* type : model::built_in_kinds()) index.sweep(*type, "", 1);
  index.each_workload([](const model::Workload&) { require(false, "a sweep leaves no workload"); });
}

}  // namespace

void json(std::string_view input) {
  read_tree(input);
  split<detail::LineSplitter>(input);
  track(split<detail::ListSplitter>(input));
  const std::string message = detail::api_error({.action = "get"}, 403, input).what();
  require(printable(message) == message, "a refusal is printable");
}

}  // namespace rootward::fuzz
