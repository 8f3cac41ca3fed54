#include "definitions.hpp"

#include <algorithm>

#include "rootward/admission/detail/conversion_config.hpp"
#include "rootward/base/bad_input.hpp"
#include "rootward/http/url.hpp"
#include "rootward/managed/names.hpp"

namespace rootward::detail {

void add_versions(Settings& settings, const Versions& versions) {
  const Json crd = versions.bare_crd();
  admission::Conversion conversion{.crd = crd["metadata"]["name"].as_string()};
  if (!settings.versioned_definitions.emplace(conversion.crd, crd).second) {
    throw bad_input("call convert() once for {}, with all of its versions", conversion.crd);
  }
  for (const Json& version : crd["spec"]["versions"].items()) {
    conversion.api_versions.push_back(crd["spec"]["group"].as_string() + "/" +
                                      version["name"].as_string());
  }
  if (conversion.api_versions.size() < 2) return;
  conversion.kind = {conversion.api_versions.front(), crd["spec"]["names"]["kind"].as_string()};
  conversion.convert = std::bind_front(&Versions::converted, versions);
  settings.conversions.push_back(std::move(conversion));
}

std::vector<Json> finished_crds(const Settings& settings, const std::string& name,
                                const std::string& ns) {
  std::map<std::string, Json> by_name = settings.versioned_definitions;
  for (const auto& [kind, own] : settings.definitions) {
    const Json& crd = by_name.emplace(own["metadata"]["name"].as_string(), own).first->second;
    if (crd["spec"]["names"]["kind"] != kind.name()) {
      throw bad_input("{} and {} both have the CRD {}. Give them different plurals", kind.name(),
                      crd["spec"]["names"]["kind"].as_string(),
                      own["metadata"]["name"].as_string());
    }
    const Json version = kind.version();
    if (std::ranges::none_of(crd["spec"]["versions"].items(),
                             [&](const Json& entry) { return entry["name"] == version; })) {
      throw bad_input("{} is used in several versions, so give convert() one that reaches {}",
                      kind.name(), kind.version());
    }
  }
  const admission::ServingOptions& serving = settings.general.webhooks;
  for (const admission::Conversion& conversion : settings.conversions) {
    const bool usual = serving.bind_address.empty() || serving.bind_address == "0";
    const int port = usual ? 9443 : http::Address::parse(serving.bind_address).port;
    const std::string url =
        serving.url.empty() ? "" : "https://" + http::Url::parse(serving.url).address.text();
    const Key service = managed::Installation{name, ns}.key(managed::kServiceKind);
    by_name.at(conversion.crd)
        .set({"spec", "conversion"}, admission::detail::conversion_stanza(service, port, url));
  }
  std::vector<Json> all;
  all.reserve(by_name.size());
  for (auto& entry : by_name) all.push_back(std::move(entry.second));
  return all;
}

Rights conversion_rights(const Settings& settings) {
  Rights rights;
  if (!settings.general.webhooks.register_webhooks) return rights;
  for (const admission::Conversion& conversion : settings.conversions) {
    rights.push_back(admission::detail::crd_right(conversion.crd));
  }
  return rights;
}

}  // namespace rootward::detail
