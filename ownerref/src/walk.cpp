#include "rootward/ownerref/walk.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <utility>

#include "rootward/kube/detail/client_hooks.hpp"
#include "rootward/ownerref/detail/cached_walk.hpp"
#include "rootward/ownerref/detail/find_workload.hpp"

namespace rootward::ownerref {

namespace {

constexpr std::size_t kMostLinks = 32;

// One step up: the owner as far as it is known, and why the walk ends there, if it does.
struct Hop {
  Link link;
  std::optional<Ending> ending{};
  std::string why{};
};

enum class Source { Server, CacheFirst };

Hop read_owner(const Client& client, OwnerReference owner, std::string ns, Source source) {
  const auto dead_end = [&](Ending ending, std::string_view why) {
    return Hop{Link(owner, ns), ending, std::string(why)};
  };
  constexpr std::string_view kNotServed = "is of a kind that this cluster does not serve";
  // The server stores any text in a reference, even what no object could be called.
  if (owner.name.empty() || owner.name == "." || owner.name == ".." ||
      owner.name.find_first_of("/%") != std::string::npos) {
    return dead_end(Ending::OwnerGone, "has a name that no object can have");
  }
  try {
    const auto resource = client.find_resource(owner.kind);
    if (!resource) return dead_end(Ending::NotServed, kNotServed);
    // The garbage collector ignores a reference in a version that is not served.
    owner.kind = resource->kind;
    if (!resource->namespaced) {
      ns.clear();
    } else if (ns.empty()) {
      return dead_end(Ending::OwnerGone, "is namespaced, so cannot own a cluster-scoped object");
    }
    if (source == Source::CacheFirst) {
      const auto cached = rootward::detail::cached_metadata(client, owner.kind, {ns, owner.name});
      if (cached && cached->uid() == owner.uid) return {Link(*cached)};
    }
    const auto object = client.get(owner.kind, {ns, owner.name}, {.metadata_only = true});
    if (!object) return dead_end(Ending::OwnerGone, "does not exist");
    if (object->uid() != owner.uid) {
      return dead_end(Ending::OwnerGone, "is gone: the object of that name has another uid");
    }
    return {Link(*object)};
  } catch (const Error& error) {
    if (error.code() == ErrorCode::NotServed) return dead_end(Ending::NotServed, kNotServed);
    if (error.code() != ErrorCode::Forbidden && error.code() != ErrorCode::Denied) throw;
    return dead_end(Ending::Refused,
                    fmt::format("is unverified, and any owner above it unknown: {}", error.what()));
  }
}

Chain climb(const Client& client, Link start, const WalkOptions& options, Source source) {
  std::vector<Link> links;
  links.push_back(std::move(start));
  const auto end = [&](Ending ending, std::string message = {}) {
    return Chain(std::move(links), ending, std::move(message));
  };
  for (;;) {
    const Link& top = links.back();
    if (!top.controller()) return end(Ending::Root);
    if (kind_matches(options.stop_at_kind, top.kind())) return end(Ending::StopKind);
    const OwnerReference& owner = *top.controller();
    if (owner.kind.same_as({"v1", "Node"})) return end(Ending::Node);

    const std::string subject =
        fmt::format("{}, the controller of {}, ", Link(owner, {}).text(), top.text());
    if (std::ranges::count(links, owner.uid, &Link::uid) != 0) {
      return end(Ending::Cycle, subject + "closes a cycle of owner references");
    }
    if (links.size() == kMostLinks) {
      return end(Ending::TooDeep,
                 fmt::format("{}is over the limit of {} links", subject, kMostLinks));
    }
    Hop hop = read_owner(client, owner, top.ns(), source);
    if (!hop.ending || hop.ending == Ending::Refused) links.push_back(std::move(hop.link));
    if (hop.ending) return end(*hop.ending, subject + hop.why);
  }
}

Chain climb_from(const Client& client, const OwnerReference& owner, std::string_view ns,
                 const WalkOptions& options, Source source) {
  Hop hop = read_owner(client, owner, std::string(ns), source);
  if (!hop.ending) return climb(client, std::move(hop.link), options, source);
  return Chain({hop.link}, *hop.ending, fmt::format("{} {}", hop.link.text(), hop.why));
}

}  // namespace

rootward::detail::Rights detail::walk_rights(const std::string& deployment) {
  // Pods and ReplicaSets get new names with each upgrade, so a rule cannot name them.
  return {{"", "pods", {"get"}},
          {"apps", "replicasets", {"get"}},
          {"apps", "deployments", {"get"}, deployment}};
}

Chain walk(const Client& client, const Object& object, const WalkOptions& options) {
  return climb(client, Link(object), options, Source::Server);
}

Chain walk_from(const Client& client, const OwnerReference& owner, std::string_view ns,
                const WalkOptions& options) {
  return climb_from(client, owner, ns, options, Source::Server);
}

Chain detail::walk_through_cache(const Client& client, const OwnerReference& owner,
                                 std::string_view ns, const WalkOptions& options) {
  return climb_from(client, owner, ns, options, Source::CacheFirst);
}

std::string resolve_kind(const Client& client, std::string_view spelling) {
  if (spelling.empty()) return {};
  const auto resource = client.find_resource_named(spelling);
  // A bare kind stays bare, since several groups may have one of that name.
  if (!resource || kind_matches(spelling, resource->kind)) return std::string(spelling);
  return fmt::format("{}.{}", resource->kind.name(), resource->kind.group());
}

}  // namespace rootward::ownerref
