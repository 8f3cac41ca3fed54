#include "discovery.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <set>

#include "rootward/base/strings.hpp"
#include "session.hpp"

namespace rootward {
namespace detail {
namespace {

using Resources = std::vector<ApiResource>;

// Kubernetes 1.29 has only v2beta1.
constexpr std::string_view kAggregated =
    "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,"
    "application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

// Null if the path is not served.
Json read(const Client& client, const std::string& path,
          std::string_view accept = "application/json") {
  Call call = ClientAccess::new_call(client);
  call.target = path;
  call.accept = accept;
  call.action = "read the API's index " + path;
  try {
    return ClientAccess::session(client).fetch(call);
  } catch (const Error& error) {
    if (error.status() != 404) throw;
    return nullptr;
  }
}

ApiResource described(Kind kind, const Json& plural, const Json& singular, const Json& entry,
                      bool namespaced) {
  ApiResource resource{
      std::move(kind), plural.string_or(""), singular.string_or(""), {}, namespaced};
  for (const Json& name : entry["shortNames"].items())
    resource.short_names.push_back(name.string_or(""));
  resource.watchable = std::ranges::count(entry["verbs"].items(), Json("watch")) > 0;
  for (const Json& part : entry["subresources"].items()) {
    resource.has_status = resource.has_status || part["subresource"] == "status";
  }
  return resource;
}

Resources read_version(const Client& client, const std::string& api_version) {
  const Kind any(api_version, "");
  if (any.version().empty()) return {};
  return resources_of_version(api_version, read(client, version_path(any)));
}

// Every resource outside the core group, in the server's order of preference.
Resources read_groups(const Client& client) {
  const Json index = read(client, "/apis", kAggregated);
  Resources all = resources_of_index(index);
  // Kubernetes 1.29 can turn aggregated discovery off, and then lists only its groups.
  for (const Json& group : index["groups"].items()) {
    for (const std::string& api_version : versions_of(group)) {
      try {
        const Resources more = read_version(client, api_version);
        all.insert(all.end(), more.begin(), more.end());
      } catch (const Error& error) {
        if (error.status() == 0) throw;  // one broken group must not hide the others
      }
    }
  }
  return all;
}

std::optional<ApiResource> best_match(const Resources& all, const std::string& name,
                                      const std::string& qualifier) {
  std::optional<ApiResource> by_short_name;
  std::optional<ApiResource> by_group_prefix;
  for (const ApiResource& resource : all) {
    const std::string group(resource.kind.group());
    const bool spelled_out = name == resource.plural || name == resource.singular ||
                             name == lowercase(resource.kind.name());
    const bool shortened =
        std::count(resource.short_names.begin(), resource.short_names.end(), name) != 0;
    if (!spelled_out && !shortened) continue;
    if (qualifier.empty() || qualifier == group ||
        qualifier == fmt::format("{}.{}", resource.kind.version(), group)) {
      if (spelled_out) return resource;
      if (!by_short_name) by_short_name = resource;
    } else if (!by_group_prefix && group.starts_with(qualifier + ".")) {
      by_group_prefix = resource;
    }
  }
  return by_short_name ? by_short_name : by_group_prefix;
}

std::optional<Kind> closest_kind(const Resources& all, const Kind& kind) {
  const std::string name = lowercase(kind.name());
  const std::size_t most_typos = std::min<std::size_t>(2, (name.size() + 1) / 3);
  std::optional<Kind> closest;
  std::pair<std::size_t, std::size_t> least(most_typos + 1, 0);
  for (const ApiResource& resource : all) {
    const bool alias =
        name == resource.plural || std::ranges::count(resource.short_names, name) > 0;
    const std::pair distance(alias ? 0 : edit_distance(name, lowercase(resource.kind.name())),
                             edit_distance(kind.api_version(), resource.kind.api_version()));
    if (distance >= least || resource.kind == kind) continue;
    least = distance;
    closest = resource.kind;
  }
  return closest;
}

}  // namespace

std::vector<std::string> versions_of(const Json& group) {
  std::vector<std::string> versions;
  for (const Json& version : group["versions"].items()) {
    const bool preferred = version == group["preferredVersion"];
    versions.insert(preferred ? versions.begin() : versions.end(),
                    version["groupVersion"].string_or(""));
  }
  return versions;
}

Resources resources_of_version(const std::string& api_version, const Json& list) {
  Resources all;
  std::set<std::string> subresources;
  for (const Json& entry : list["resources"].items()) {
    if (contains(entry["name"].string_or(""), "/")) {
      subresources.insert(entry["name"].string_or(""));
      continue;
    }
    all.push_back(described({api_version, entry["kind"].string_or("")}, entry["name"],
                            entry["singularName"], entry, entry["namespaced"].bool_or(true)));
  }
  for (ApiResource& resource : all)
    resource.has_status = subresources.contains(resource.plural + "/status");
  return all;
}

Resources resources_of_index(const Json& index) {
  Resources all;
  for (const Json& group : index["items"].items()) {
    for (const Json& version : group["versions"].items()) {
      const std::string api_version =
          group["metadata"]["name"].string_or("") + "/" + version["version"].string_or("");
      for (const Json& entry : version["resources"].items()) {
        all.push_back(described({api_version, entry["responseKind"]["kind"].string_or("")},
                                entry["resource"], entry["singularResource"], entry,
                                entry["scope"] == "Namespaced"));
      }
    }
  }
  return all;
}

std::string version_path(const Kind& kind) {
  const std::string version = http::percent_encode(kind.version());
  if (kind.group().empty()) return "/api/" + version;
  return fmt::format("/apis/{}/{}", http::percent_encode(kind.group()), version);
}

std::optional<ApiResource> Discovery::known(const Kind& kind) {
  const std::lock_guard lock(mutex_);
  if (const auto found = known_.find(kind); found != known_.end()) return found->second;
  return {};
}

std::optional<ApiResource> Discovery::exact(const Client& client, const Kind& kind) {
  if (auto resource = known(kind)) return resource;
  if (const auto& stand_in = ClientAccess::session(client).interception();
      stand_in && stand_in->resource) {
    remember(stand_in->resource(kind));
    return known(kind);
  }
  for (ApiResource& resource : read_version(client, kind.api_version())) {
    if (resource.kind != kind) continue;
    const std::lock_guard lock(mutex_);
    return known_[kind] = std::move(resource);
  }
  return {};
}

// It reads the whole index, so the answer is kept: a watch asks again at every retry.
std::optional<Kind> Discovery::similar(const Client& client, const Kind& kind) try {
  constexpr std::size_t kMostKept = 64;
  std::unique_lock lock(mutex_);
  if (const auto found = similar_.find(kind); found != similar_.end()) return found->second;
  lock.unlock();
  Resources all = read_version(client, "v1");
  for (ApiResource& resource : read_groups(client)) all.push_back(std::move(resource));
  lock.lock();
  if (similar_.size() == kMostKept) similar_.clear();
  return similar_[kind] = closest_kind(all, kind);
} catch (const Error&) {
  return {};  // it is only a hint
}

void Discovery::remember(const ApiResource& resource) {
  const std::lock_guard lock(mutex_);
  known_[resource.kind] = resource;
}

void Discovery::forget(const Kind& kind) {
  const std::lock_guard lock(mutex_);
  known_.erase(kind);
}

}  // namespace detail

std::optional<ApiResource> Client::find_resource(const Kind& kind) const {
  detail::Discovery& discovery = session_->discovery();
  if (auto resource = discovery.exact(*this, kind)) return resource;
  const std::vector<std::string> versions =
      kind.group().empty()
          ? std::vector<std::string>{"v1"}
          : detail::versions_of(detail::read(*this, "/apis/" + http::percent_encode(kind.group())));
  for (const std::string& api_version : versions) {
    if (api_version == kind.api_version()) continue;
    if (auto resource = discovery.exact(*this, {api_version, kind.name()})) return resource;
  }
  return {};
}

std::vector<ApiResource> Client::resources() const {
  std::vector<ApiResource> all = detail::read_version(*this, "v1");
  std::set<std::string> seen;
  for (ApiResource& resource : detail::read_groups(*this)) {
    if (seen.insert(resource.qualified_name()).second) all.push_back(std::move(resource));
  }
  for (const ApiResource& resource : all) session_->discovery().remember(resource);
  return all;
}

std::optional<ApiResource> Client::find_resource_named(std::string_view name) const {
  const std::size_t dot = std::min(name.find('.'), name.size());
  const std::string bare = detail::lowercase(name.substr(0, dot));
  const std::string qualifier = detail::lowercase(name.substr(std::min(dot + 1, name.size())));
  if (bare.empty()) return {};
  // The core group comes first in any case, and is a small part of the whole index.
  const auto in_core = detail::best_match(detail::read_version(*this, "v1"), bare, qualifier);
  return in_core ? in_core : detail::best_match(detail::read_groups(*this), bare, qualifier);
}

}  // namespace rootward
