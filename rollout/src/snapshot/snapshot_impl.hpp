// What a Snapshot holds. from_cluster.cpp and from_documents.cpp fill it.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "index/object_index.hpp"
#include "kinds/registry.hpp"
#include "rootward/rollout/snapshot.hpp"

namespace rootward::rollout {

class Snapshot::Impl {
 public:
  explicit Impl(SnapshotOptions options);

 private:
  friend class Snapshot;
  // The namespace, kind, name and group.
  using Identity = std::tuple<std::string, std::string_view, std::string, std::string_view>;

  void take(const Client& client);
  // `implied` is the kind of a raw list's items, which have none. `place` is for messages.
  void add(const Json& json, const Kind& implied, const std::string& place,
           std::size_t first_item = 0);
  void add_all(const Json& items, const Kind& implied, std::string_view place,
               std::size_t first_item);
  Verdict assess(const detail::TrackedKind& type, const Key& key, Time now,
                 const AssessOptions& options) const;

  // Null unless the options ask for a verdict on such objects.
  const detail::TrackedKind* judged_kind(const Kind& kind);
  const detail::TrackedKind* known_kind(const Kind& kind) const;
  bool is_named(const Kind& kind) const;
  // With `parts_too`, a Deployment's ReplicaSet or a workload's Pod also gets a verdict of its own.
  void put(const detail::TrackedKind& type, const Item& item, bool parts_too);
  void keep(detail::Workload workload);
  std::optional<Time> start_of(const detail::Workload& workload) const;
  detail::Evidence evidence_of(const detail::Workload& workload) const;
  detail::MissingKinds missing_for(const detail::Workload& workload) const;

  void list(const Client& client, const detail::TrackedKind& type, ListOptions options,
            bool parts_too);
  void take_other_kinds(const Client& client, const ListOptions& options);
  void take_events(const Client& client, const ListOptions& options);

  void add_object(const Json& object, const Kind& kind, const std::string& ns);
  void add_definition(const Object& definition);
  bool record_version(const std::string& id, const Json& metadata);

  const SnapshotOptions options_;
  std::set<const detail::TrackedKind*> wanted_;
  // The kinds that are not built in, by group and name.
  std::map<std::pair<std::string, std::string>, detail::TrackedKind> described_;

  // Outside the index, where a ReplicaSet cannot be both a workload and a revision.
  std::map<Identity, detail::Workload> workloads_;
  // By namespace, since a file that was copied to another one keeps its uids.
  std::map<std::string, detail::Index> indexes_;

  // From a cluster.
  std::optional<detail::MissingKinds> refused_;
  std::vector<std::string> warnings_;
  std::map<Kind, Error> refused_kinds_;

  // From documents.
  std::set<std::pair<const detail::TrackedKind*, std::string>> seen_;
  std::set<std::string> other_kinds_;
  std::set<std::pair<detail::Uid, std::string>> children_;  // each controller, and a child's kind
  std::map<std::string, bool> last_page_of_;                // by the kind of the list
  std::map<std::string, OwnerReference> controllers_;       // by the uid of what they control
  std::map<detail::Uid, std::uint64_t> versions_;
  std::map<detail::Uid, std::string> odd_uids_;  // those that are no UUID, as typed
};

}  // namespace rootward::rollout
