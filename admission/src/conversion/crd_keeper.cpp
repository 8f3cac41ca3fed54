#include "crd_keeper.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "rootward/admission/detail/conversion_config.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/log.hpp"

namespace rootward::admission::detail {
namespace {

const Kind kDefinitionKind("apiextensions.k8s.io/v1", "CustomResourceDefinition");
// A URL does not say whose it is, and ours may differ from one run to the next.
constexpr const char* kConvertedBy = "rootward.io/converted-by";

const Json& conversion_client(const Json& definition) {
  return definition["spec"]["conversion"]["webhook"]["clientConfig"];
}

std::string converter_name(const Installation& installation) {
  return Key{installation.ns, installation.name}.text();
}

bool calls_another(const Object& live, const Installation& installation, const Route& route) {
  const Json& config = conversion_client(live);
  if (config.contains("service")) {
    return installation.key(kServiceKind) != Key{config["service"]["namespace"].string_or(""),
                                                 config["service"]["name"].string_or("")};
  }
  return config.contains("url") && config["url"] != route.url + kConversionPath &&
         live.annotation(kConvertedBy) != converter_name(installation);
}

}  // namespace

Json conversion_stanza(const Key& service, int port, const std::string& url) {
  Json config;
  if (url.empty()) {
    config.set("service", {{"namespace", service.ns},
                           {"name", service.name},
                           {"port", port},
                           {"path", kConversionPath}});
  } else {
    config.set("url", url + kConversionPath);
  }
  return {
      {"strategy", "Webhook"},
      {"webhook", {{"conversionReviewVersions", Json::array({"v1"})}, {"clientConfig", config}}}};
}

rootward::detail::Right crd_right(const std::string& crd) {
  return {"apiextensions.k8s.io",
          "customresourcedefinitions",
          {"get", "list", "watch", "patch"},
          crd,
          rootward::detail::Right::Scope::Cluster};
}

void CrdKeeper::watch() {
  if (watch_) return;
  watch_.emplace(
      syncer_.client(), kDefinitionKind,
      WatchHandlers{.put = [this](const Item&) { changed_ = true; },
                    .erase = [this](const Item&) { changed_ = true; }},
      WatchOptions{.field_selector = "metadata.name=" + conversion_.crd, .metadata_only = true});
}

std::optional<Object> CrdKeeper::fetch(const Installation& installation, const Route& route) {
  std::optional<Object> live = syncer_.client().get(kDefinitionKind, {"", conversion_.crd});
  watch();  // only now, or it would log the same missing right
  if (!live) {
    syncer_.report(fmt::format("the conversion webhook waits for the CustomResourceDefinition {}",
                               conversion_.crd));
    return {};
  }
  const auto& versions = (*live)["spec"]["versions"].items();
  if (versions.size() < 2 && conversion_client(*live).is_null()) return {};
  if (calls_another(*live, installation, route)) {
    syncer_.report(fmt::format(
        "the CustomResourceDefinition {} names another conversion webhook, so it is left alone. "
        "If this operator should convert, apply a definition that names its Service or URL",
        conversion_.crd));
    return {};
  }
  for (const Json& version : versions) {
    const std::string name =
        fmt::format("{}/{}", conversion_.kind.group(), version["name"].string_or(""));
    if (std::ranges::count(conversion_.api_versions, name) != 0) continue;
    syncer_.report(fmt::format(
        "the CustomResourceDefinition {} has the version {}, which this operator cannot convert. "
        "Upgrade the operator, or retire that version",
        conversion_.crd, rootward::detail::in_quotes(name)));
  }
  return live;
}

bool CrdKeeper::trusts(const Object& live, const std::string& bundle) {
  return bundle.empty() ||
         conversion_client(live)["caBundle"] == rootward::detail::base64_encode(bundle);
}

bool CrdKeeper::sync(const Object& live, const Installation& installation, const Route& route) {
  const Json& stored = conversion_client(live);
  Json stanza = conversion_stanza(installation.key(kServiceKind), route.port, route.url);
  Json& config = stanza.edit("webhook").edit("clientConfig");
  if (!route.ca_bundle.empty()) {
    config.set("caBundle", rootward::detail::base64_encode(route.ca_bundle));
  } else if (stored.contains("caBundle")) {
    config.set("caBundle", stored["caBundle"]);
  }
  if (config == stored) return true;

  const auto now = managed::RepairBackoff::Clock::now();
  if (config == written_ &&
      !repairs_.may_repair(rootward::detail::stable_hash(stored.dump()), now)) {
    syncer_.report(fmt::format(
        "another writer keeps changing spec.conversion of the CustomResourceDefinition {}, so "
        "repairs are slowed down. Have it leave the clientConfig alone",
        conversion_.crd));
    return false;
  }
  const Json wanted = config;
  config.set(route.url.empty() ? "url" : "service", nullptr);
  // Unlike an apply, a patch owns only what it changes, so the installer's next one has no
  // conflict.
  Json patch = {{"metadata", {{"resourceVersion", live.resource_version()}}},
                {"spec", {{"conversion", stanza}}}};
  if (!route.url.empty()) {
    patch.set({"metadata", "annotations", kConvertedBy}, converter_name(installation));
  }
  syncer_.client().patch(kDefinitionKind, live.key(), patch);
  written_ = wanted;
  repairs_.wrote(now);
  log::info("registered the conversion webhook", {{"crd", conversion_.crd}});
  return true;
}

}  // namespace rootward::admission::detail
