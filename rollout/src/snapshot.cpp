#include "rootward/rollout/snapshot.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <tuple>

#include "judge/traits.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/detail/listing.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/rollout/detail/access.hpp"
#include "rootward/rollout/detail/index.hpp"

namespace rootward::rollout {
namespace {

using detail::Source;

[[noreturn]] void refuse(std::string_view place, std::string_view cause) {
  throw Error(ErrorCode::BadInput, fmt::format("{}{}{}", place, place.empty() ? "" : ": ", cause));
}

Source workload_source(const Kind& kind) {
  const std::optional<Source> source = detail::source_of(kind);
  if (source && detail::is_workload(*source)) return *source;
  refuse({}, fmt::format("cannot judge the kind {} of {}: a workload is a Deployment, StatefulSet, "
                         "DaemonSet or ReplicaSet of apps/v1",
                         rootward::detail::in_quotes(kind.name()),
                         rootward::detail::in_quotes(kind.api_version())));
}

bool is_revision(const detail::Workload& workload) {
  return workload.source == Source::ReplicaSet && workload.controller &&
         detail::source_of(workload.controller->kind) == Source::Deployment;
}

std::string select_name(std::string_view name) {
  return name.empty() ? "" : rootward::detail::field_equals("metadata.name", name);
}

// Passing over a misspelt workload as "some other kind" could hide its failure.
void check_spelling(const Kind& kind) {
  if (kind.group() == "apps") {
    refuse({}, "the group apps has no such kind; check its spelling and capitals");
  }
  for (const Kind& known : workload_kinds()) {
    if (kind.group().empty() && kind.name() == known.name()) {
      refuse({}, "apiVersion must be " + known.api_version());
    }
  }
  if (kind.group().empty() && rootward::detail::lowercase(kind.name()) == "pod") {
    refuse({}, "kind must be spelled Pod");
  }
}

// The items of a raw list, such as a DeploymentList, have no kind: `implied` is theirs.
Kind kind_in(const Json& json, const Kind& implied, std::string_view place) {
  if (!json.is_object()) refuse(place, "this is not a Kubernetes object");
  for (const char* field : {"apiVersion", "kind"}) {
    if (!json[field].is_null() && !json[field].is_string()) {
      refuse(place, fmt::format("{} must be a string", field));
    }
  }
  Kind kind(json["apiVersion"].string_or(implied.api_version()),
            json["kind"].string_or(implied.name()));
  if (kind.name().empty()) {
    // kubectl writes a list's kind last, and YAML that is cut between lines is still YAML.
    refuse(place, json.contains("items") ? "this list has no kind, so it may be cut off"
                                         : "this has no kind, so it is not a Kubernetes object");
  }
  if (kind.api_version().empty() && kind.name() != "List") refuse(place, "this has no apiVersion");
  if (kind.same_as(Kind("meta.k8s.io/v1", "Table"))) {
    refuse(place, "this is a Table, not objects; save them with -o yaml or -o json");
  }
  if (kind == Kind("v1", "Status")) {
    refuse(place, "this is an API server's error: " + printable(json["message"].string_or("")));
  }
  return kind;
}

// What no API server would store.
void check_whole(const Json& object, Source source) {
  if (source == Source::Event) return;
  if (object["metadata"]["name"].string_or("").empty()) refuse({}, "metadata.name is missing");
  if (!detail::is_workload(source)) return;
  if (object["spec"].is_null()) refuse({}, "spec is missing, so it may be cut off");
  if (object["spec"]["replicas"].int_or(0) < 0) refuse({}, "spec.replicas must not be negative");
  const Json& status = object["status"];
  if (status["replicas"].is_null() &&
      (status["readyReplicas"].int_or(0) > 0 || status["availableReplicas"].int_or(0) > 0)) {
    refuse({}, "status counts ready Pods but has no replicas, so it may be cut off");
  }
}

std::optional<OwnerReference> controller_in(const Json& metadata) {
  return Object({{"metadata", {{"ownerReferences", metadata["ownerReferences"]}}}}).controller();
}

}  // namespace

class Snapshot::Impl {
 public:
  void take(const Client& client, const SnapshotOptions& options) {
    std::set<Source> named;
    for (const Kind& kind : options.kinds) named.insert(workload_source(kind));
    const auto wanted = [&](Source source) { return named.empty() || named.contains(source); };
    const auto found = [&](Source source) {
      return std::any_of(workloads_.begin(), workloads_.end(),
                         [&](const auto& entry) { return entry.second.source == source; });
    };
    const ListOptions all{.ns = options.ns};
    const ListOptions chosen{.ns = options.ns, .field_selector = select_name(options.name)};
    const auto put_all = [&](const Item& item) { put(item, false); };

    // Owners first: what a status reports then exists by the time that it is listed.
    for (const Source source : {Source::Deployment, Source::StatefulSet, Source::DaemonSet}) {
      if (wanted(source)) list(client, source, chosen, put_all);
    }
    detail::Gaps gaps;
    if (wanted(Source::ReplicaSet) || found(Source::Deployment)) {
      const bool required = named.contains(Source::ReplicaSet);
      const ListOptions& scope = found(Source::Deployment) ? all : chosen;
      const auto put_one = [&](const Item& item) { put(item, required); };
      if (required) {
        list(client, Source::ReplicaSet, scope, put_one);
      } else {
        gaps.replica_sets = !try_list(client, Source::ReplicaSet, scope, put_one);
      }
      std::erase_if(workloads_, [&](const auto& entry) {
        return !wanted(entry.second.source) ||
               (!options.name.empty() && entry.second.key.name != options.name);
      });
    }
    if (found(Source::StatefulSet) || found(Source::DaemonSet)) {
      gaps.controller_revisions = !try_list(client, Source::ControllerRevision, all, put_all);
    }
    if (!workloads_.empty()) gaps.pods = !try_list(client, Source::Pod, all, put_all);
    refused_ = gaps;
    if (some_is_unfinished()) take_events(client, all);
  }

  void add(const Json& json, const Kind& implied, const std::string& place) {
    const Kind kind = kind_in(json, implied, place);
    const std::string& name = kind.name();
    // A custom kind's name may end in "List" too, but then it has a name of its own.
    if (name.ends_with("List") && json["metadata"]["name"].is_null()) {
      if (!json["items"].is_array() && !json["items"].is_null()) {
        refuse(place, "items must be a list");
      }
      const Kind of_items(kind.api_version(), name.substr(0, name.size() - 4));
      add_all(json["items"], of_items, fmt::format("{}{}items", place, place.empty() ? "" : "."));
      last_page_of_[name] = json["metadata"]["continue"].string_or("").empty();
      return;
    }
    const Key key{json["metadata"]["namespace"].string_or(""),
                  json["metadata"]["name"].string_or("")};
    try {
      add_object(json, kind, key.ns);
    } catch (const Error& error) {
      const std::string object = printable(rootward::detail::trimmed(name + " " + key.text()));
      refuse(place.empty() ? object : fmt::format("{} ({})", place, object), error.what());
    }
  }

  void add_all(const Json& items, const Kind& implied, std::string_view place) {
    for (std::size_t i = 0; i < items.size(); ++i)
      add(items[i], implied, fmt::format("{}[{}]", place, i));
  }

  std::vector<Workload> workloads() const {
    std::vector<Workload> all;
    for (const auto& [identity, workload] : workloads_) {
      Workload& shown = all.emplace_back();
      shown.kind_ = detail::kind_of(workload.source);
      shown.key_ = workload.key;
      shown.labels_ = workload.labels.unpack();
      shown.owners_ = owners_from(workload.controller.get());
      shown.top_level_ = !is_revision(workload);
    }
    return all;
  }

  Verdict assess(Source source, const Key& key, Time now, const AssessOptions& options) const {
    const auto found = workloads_.find(identity_of(source, key));
    const detail::Evidence evidence =
        found == workloads_.end()
            ? detail::Evidence{.source = source}
            : indexes_.at(key.ns).evidence(found->second, gaps_of(found->second));
    detail::Judgement judgement = detail::judge(evidence, now, options);
    const bool numbered = judgement.revision && evidence.workload->observed;
    const std::int64_t revision = numbered ? detail::revision_number(evidence, judgement) : 0;
    return detail::Access::verdict(detail::kind_of(source), key, revision, std::move(judgement));
  }

  const std::vector<std::string>& warnings() const { return warnings_; }

  std::set<std::string> other_kinds() const {
    std::set<std::string> kinds = other_kinds_;
    for (const auto& [controller, kind] : children_) {
      if (!versions_.contains(controller)) kinds.insert(fmt::format("{} without its owner", kind));
    }
    return kinds;
  }

  bool lacks_pages() const {
    return std::ranges::any_of(last_page_of_, [](const auto& list) { return !list.second; });
  }

 private:
  using Identity = std::tuple<std::string, std::string_view, std::string>;
  using Visit = std::function<void(const Item&)>;

  static Identity identity_of(Source source, const Key& key) {
    return {key.ns, detail::kind_of(source).name(), key.name};
  }

  void list(const Client& client, Source source, const ListOptions& options, const Visit& visit) {
    const auto restart = [&] {
      for (auto& [ns, index] : indexes_) index.sweep(source, {}, 1);  // nothing has that mark
      std::erase_if(workloads_, [&](const auto& entry) { return entry.second.source == source; });
    };
    // The other kinds' templates are compared with those of objects that came as JSON.
    const Client reader = source == Source::Pod ? rootward::detail::with_protobuf(client) : client;
    rootward::detail::list_items(reader, detail::kind_of(source), visit, restart, options);
  }

  bool try_list(const Client& client, Source source, const ListOptions& options,
                const Visit& visit) {
    try {
      list(client, source, options, visit);
      return true;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::Forbidden && error.code() != ErrorCode::Denied) throw;
      warnings_.emplace_back(error.what());
      return false;
    }
  }

  bool some_is_unfinished() const {
    return std::any_of(workloads_.begin(), workloads_.end(), [&](const auto& entry) {
      const detail::Workload& workload = entry.second;
      return assess(workload.source, workload.key, std::chrono::system_clock::now(), {}).phase() !=
             Phase::Complete;
    });
  }

  // For some kinds they only add detail, and a diagnosis says why that is missing.
  void take_events(const Client& client, const ListOptions& options) try {
    const auto put_note = [&](const Item& item) { put(item, false); };
    rootward::detail::list_items(
        rootward::detail::with_protobuf(client), detail::kind_of(Source::Event), put_note, [] {},
        options);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::Stopped) throw;
    const auto needs_them = [](const auto& entry) {
      return detail::traits_of(entry.second.source).refusals_in_events;
    };
    if (std::ranges::any_of(workloads_, needs_them)) {
      warnings_.push_back(fmt::format("rollouts are judged without Events: {}", error.what()));
    }
  }

  void put(const Item& item, bool every_replica_set) {
    detail::Projection projection = detail::project(item);
    detail::Index& index = indexes_[projection.ns];
    if (auto* workload = std::get_if<detail::Workload>(&projection.value)) {
      index.erase(projection.uid);  // an earlier copy may have been a Deployment's
      keep(std::move(*workload));
      return;
    }
    if (every_replica_set && projection.source == Source::ReplicaSet) {
      keep(detail::project_workload(item));
    }
    index.put(std::move(projection));
  }

  // Of namesakes, the one created last.
  void keep(detail::Workload workload) {
    const auto [entry, added] = workloads_.try_emplace(identity_of(workload.source, workload.key));
    const detail::Workload& other = entry->second;
    if (added || std::tie(workload.created, workload.uid) >= std::tie(other.created, other.uid)) {
      entry->second = std::move(workload);
    }
  }

  void add_object(const Json& object, const Kind& kind, const std::string& ns) {
    const Json& metadata = object["metadata"];
    const std::string uid = metadata["uid"].string_or("");
    const std::optional<Source> source = detail::source_of(kind);
    if (!uid.empty() && !note_version(fmt::format("{}/{}", ns, uid), metadata)) return;
    const std::optional<OwnerReference> controller = controller_in(metadata);
    if (controller && source != Source::Pod) controllers_[uid] = *controller;
    if (controller && (source == Source::Pod ||
                       (source == Source::ReplicaSet && detail::source_of(controller->kind)))) {
      children_.emplace(detail::Uid::of(fmt::format("{}/{}", ns, controller->uid)), kind.name());
    }
    const bool bare_pod = source == Source::Pod && !controller;
    if (bare_pod || (!source && !kind.same_as({"v1", "Node"}))) {
      // Other projects have a StatefulSet too.
      const bool namesake = !bare_pod && detail::source_of({"apps/v1", kind.name()});
      other_kinds_.insert(namesake ? fmt::format("{}.{}", kind.name(), kind.group()) : kind.name());
    }
    if (!source) return check_spelling(kind);
    put(Item(kind, object.dump()), true);
    check_whole(object, *source);
    seen_.emplace(*source, ns);
  }

  // False if a newer copy is here already.
  bool note_version(const std::string& id, const Json& metadata) {
    const std::string text = metadata["resourceVersion"].string_or("");
    std::uint64_t version = 0;
    std::from_chars(text.data(), text.data() + text.size(), version);
    std::uint64_t& newest = versions_[detail::Uid::of(id)];
    newest = std::max(newest, version);
    return newest == version;
  }

  std::vector<OwnerReference> owners_from(const OwnerReference* owner) const {
    std::vector<OwnerReference> owners;
    std::set<std::string_view> visited{""};
    while (owner != nullptr && visited.insert(owner->uid).second) {
      owners.push_back(*owner);
      const auto next = controllers_.find(owner->uid);
      owner = next == controllers_.end() ? nullptr : &next->second;
    }
    return owners;
  }

  // By namespace, so that adding one namespace's file never changes another's verdicts.
  detail::Gaps gaps_of(const detail::Workload& workload) const {
    if (refused_) return *refused_;
    const auto lacks = [&](Source source) { return !seen_.contains({source, workload.key.ns}); };
    return {.pods = lacks(Source::Pod) && workload.replicas > 0,
            .replica_sets = lacks(Source::ReplicaSet),
            .controller_revisions = lacks(Source::ControllerRevision)};
  }

  // Outside the index, where a ReplicaSet cannot be both a workload and a revision.
  std::map<Identity, detail::Workload> workloads_;
  // By namespace, since a file that was copied to another one keeps its uids.
  std::map<std::string, detail::Index> indexes_;

  // From a cluster.
  std::optional<detail::Gaps> refused_;
  std::vector<std::string> warnings_;

  // From documents.
  std::set<std::pair<Source, std::string>> seen_;
  std::set<std::string> other_kinds_;
  std::set<std::pair<detail::Uid, std::string>> children_;  // each controller, and a child's kind
  std::map<std::string, bool> last_page_of_;                // by the kind of the list
  std::map<std::string, OwnerReference> controllers_;       // by the uid of what they control
  std::map<detail::Uid, std::uint64_t> versions_;
};

const std::vector<Kind>& workload_kinds() {
  static const std::vector<Kind> kinds = [] {
    std::vector<Kind> all(detail::kWorkloadSources.size());
    std::transform(detail::kWorkloadSources.begin(), detail::kWorkloadSources.end(), all.begin(),
                   detail::kind_of);
    return all;
  }();
  return kinds;
}

Snapshot::Snapshot() : impl_(std::make_unique<Impl>()) {}
Snapshot::Snapshot(Snapshot&&) noexcept = default;
Snapshot& Snapshot::operator=(Snapshot&&) noexcept = default;
Snapshot::~Snapshot() = default;

Snapshot Snapshot::take(const Client& client, const SnapshotOptions& options) {
  Snapshot snapshot;
  snapshot.impl_->take(client, options);
  return snapshot;
}

void Snapshot::add(const Json& document) {
  if (document.is_array()) {
    impl_->add_all(document, {}, {});
  } else {
    impl_->add(document, {}, {});
  }
}

std::vector<Snapshot::Workload> Snapshot::workloads() const {
  return impl_->workloads();
}

Verdict Snapshot::assess(const Kind& kind, const Key& key, Time now,
                         const AssessOptions& options) const {
  return impl_->assess(workload_source(kind), key, now, options);
}

const std::vector<std::string>& Snapshot::warnings() const {
  return impl_->warnings();
}

std::set<std::string> Snapshot::other_kinds() const {
  return impl_->other_kinds();
}

bool Snapshot::lacks_pages() const {
  return impl_->lacks_pages();
}

Verdict assess(const Object& workload, const std::vector<Object>& owned, Time now,
               const AssessOptions& options) {
  const Source source = workload_source(workload.kind());
  Snapshot snapshot;
  snapshot.add(workload);
  for (const Object& object : owned) {
    // Another copy of the workload must not stand in for the one given.
    if (detail::source_of(object.kind()) != source) snapshot.add(object);
  }
  return snapshot.assess(workload.kind(), workload.key(), now, options);
}

}  // namespace rootward::rollout
