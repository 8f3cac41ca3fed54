#include "rootward/sdk/migrate.hpp"

#include <algorithm>
#include <set>

#include "rootward/base/backoff.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"

namespace rootward {
namespace {

constexpr int kMostRewriteTries = 8;

struct MigrationPlan {
  Kind storage;
  Kind through;  // a served version, which is the storage version if possible
  std::set<std::string> served;

  explicit MigrationPlan(const Json& crd) {
    for (const Json& version : crd["spec"]["versions"].items()) {
      const Kind kind(crd["spec"]["group"].as_string() + "/" + version["name"].as_string(),
                      crd["spec"]["names"]["kind"].as_string());
      if (version["storage"] == true) storage = kind;
      if (version["served"] != true) continue;
      if (served.empty() || kind == storage) through = kind;
      served.insert(kind.api_version());
    }
    if (served.empty()) throw bad_input("no version is served, so no object can be rewritten");
  }
};

// Server-side apply converts an object to the version of each of its managers, and fails once one
// has left the definition. A relabelled entry still owns the fields whose paths have not changed.
Json managers_in_served_versions(const Json& entries, const MigrationPlan& plan) {
  Json kept = Json::array();
  std::vector<Json> retired;
  for (const Json& entry : entries.items()) {
    if (plan.served.contains(entry["apiVersion"].string_or(""))) {
      kept.push_back(entry);
    } else {
      retired.emplace_back(entry).set("apiVersion", plan.through.api_version());
    }
  }
  for (const Json& entry : retired) {
    const auto same_manager = [&](const Json& other) {
      return other["manager"] == entry["manager"] && other["operation"] == entry["operation"] &&
             other["subresource"] == entry["subresource"] &&
             other["apiVersion"] == entry["apiVersion"];
    };
    if (std::ranges::none_of(kept.items(), same_manager)) kept.push_back(entry);
  }
  return kept;
}

// The server applies an empty patch to the latest object, so it cannot undo another's write. It
// stores the result only if the bytes differ, which they do in another version.
void rewrite_object(const Client& client, const MigrationPlan& plan, const Key& key, bool dry_run) {
  const Object live = client.patch(plan.through, key, Json(), {.dry_run = dry_run});
  const Json& entries = live["metadata"]["managedFields"];
  const Json wanted = managers_in_served_versions(entries, plan);
  if (entries.empty() || wanted == entries || dry_run) return;
  client.patch(
      plan.through, key,
      {{"metadata", {{"resourceVersion", live.resource_version()}, {"managedFields", wanted}}}});
}

void pause_migration(const Client& client, Duration time) {
  if (detail::sleep_for(time, client.stop_token())) return;
  throw Error(ErrorCode::Stopped, "the migration was stopped. Run it again to finish");
}

// Returns why this object cannot be rewritten. Throws if no other could be either.
std::string rewrite_with_retries(const Client& client, const MigrationPlan& plan, const Key& key,
                                 bool dry_run) {
  detail::Backoff pause(Duration(20), Duration(2000));
  for (int tries = 1;; ++tries) {
    try {
      rewrite_object(client, plan, key, dry_run);
      return {};
    } catch (const Error& error) {
      const ErrorCode code = error.code();
      if (code == ErrorCode::NotFound) return {};
      if (code == ErrorCode::Invalid || code == ErrorCode::Denied) return error.what();
      if (code == ErrorCode::Forbidden || code == ErrorCode::Stopped) throw;
      if (tries == kMostRewriteTries) {
        if (code == ErrorCode::Conflict || code == ErrorCode::ServerError) return error.what();
        throw;
      }
    }
    pause_migration(client, pause.next());
  }
}

}  // namespace

Migration migrate(const Client& client, const std::string& crd, const MigrateOptions& options) {
  const Kind definitions("apiextensions.k8s.io/v1", "CustomResourceDefinition");
  const auto read = [&]() -> Object {
    if (auto found = client.get(definitions, {"", crd})) return *found;
    throw Error(ErrorCode::NotFound,
                fmt::format("there is no CustomResourceDefinition {}. Give its whole name, such "
                            "as websites.example.com",
                            detail::in_quotes(crd)));
  };
  const Object before = read();
  const MigrationPlan plan(before);
  if (!options.dry_run) pause_migration(client, options.settle);

  // All the keys first, so that slow writes cannot outlast the list's continue token. An object
  // that is created later is in the storage version already.
  std::vector<Key> keys;
  client.list(plan.through, [&](const Object& object) { keys.push_back(object.key()); },
              {.metadata_only = true});
  Migration result{.storage_version = std::string(plan.storage.version()), .objects = keys.size()};
  for (std::size_t i = 0; i < keys.size(); ++i) {
    std::string failure = rewrite_with_retries(client, plan, keys[i], options.dry_run);
    if (!failure.empty()) result.failures.push_back(keys[i].text() + ": " + failure);
    if (options.on_progress) options.on_progress(i + 1, keys.size());
  }
  if (!result.failures.empty() || options.dry_run) return result;

  // Only the generation shows a storage version that was changed and changed back.
  const Object after = read();
  if (after.uid() != before.uid() || after.generation() != before.generation()) {
    throw Error(ErrorCode::Conflict,
                fmt::format("{} was changed during the migration, so its storedVersions stay as "
                            "they are. Run the migration again",
                            crd));
  }
  client.patch(definitions, after.key(),
               {{"metadata", {{"resourceVersion", after.resource_version()}}},
                {"status", {{"storedVersions", Json::array({result.storage_version})}}}},
               {.subresource = "status"});
  return result;
}

}  // namespace rootward
