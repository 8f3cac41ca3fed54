#include "rootward/ownerref/own_pod.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "rootward/base/environment.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/ownerref/detail/pod_identity.hpp"
#include "token_claims.hpp"

namespace rootward::ownerref {

using rootward::detail::environment;
using rootward::detail::in_quotes;

namespace {

constexpr std::string_view kManifestFix =
    "Set POD_NAME, POD_NAMESPACE and POD_UID in the container's env, with valueFrom.fieldRef of "
    "metadata.name, metadata.namespace and metadata.uid";

// Empty if there is none: a Pod need not mount its service account.
std::string account_file(std::string_view name) try {
  const std::string path = rootward::detail::service_account_file(name);
  return std::string(rootward::detail::trimmed(rootward::detail::read_file(path, name)));
} catch (const Error&) {
  return {};
}

std::string hostname() {
  if (std::string name = environment("HOSTNAME"); !name.empty()) return name;
  std::array<char, 256> buffer{};
  return ::gethostname(buffer.data(), buffer.size() - 1) == 0 ? buffer.data() : "";
}

std::string_view source_text(PodSource source) {
  switch (source) {
    case PodSource::Environment:
      return "POD_NAME";
    case PodSource::Token:
      return "the service account token";
    default:
      return "the hostname";
  }
}

// Why this Pod cannot be the one that `identity` means; empty if it can.
std::string mismatch(const PodIdentity& identity, const Object& pod) {
  // A static Pod is told the kubelet's own uid, which its mirror holds in an annotation.
  if (!identity.uid.empty() && identity.uid != pod.uid() &&
      identity.uid != pod.annotation("kubernetes.io/config.mirror")) {
    return fmt::format("has the uid {}, but {} says {}", pod.uid(),
                       identity.source == PodSource::Token ? "the token" : "POD_UID",
                       in_quotes(identity.uid));
  }
  if (identity.source == PodSource::Hostname) {
    const Json& spec = pod["spec"];
    const std::string its_own =
        spec[spec["hostNetwork"].bool_or(false) ? "nodeName" : "hostname"].string_or(pod.name());
    if (its_own != identity.name) {
      return fmt::format("has the hostname {}, so it is another Pod", in_quotes(its_own));
    }
  }
  return {};
}

}  // namespace

std::optional<PodIdentity> pod_identity() {
  const std::string account_ns = account_file("namespace");
  std::string ns = environment("POD_NAMESPACE");
  if (ns.empty()) ns = account_ns;
  if (std::string name = environment("POD_NAME"); !name.empty()) {
    return PodIdentity{ns, std::move(name), environment("POD_UID"), PodSource::Environment};
  }

  const std::string token = account_file("token");
  const Json claims = detail::kubernetes_claims(token);
  if (std::string name = claims["pod"]["name"].string_or(""); !name.empty()) {
    return PodIdentity{claims["namespace"].string_or(account_ns), std::move(name),
                       claims["pod"]["uid"].string_or(""), PodSource::Token};
  }

  if (token.empty() && account_ns.empty() && environment("KUBERNETES_SERVICE_HOST").empty()) {
    return std::nullopt;
  }
  // With setHostnameAsFQDN the domain follows, but such a Pod's own part is its spec.hostname.
  std::string name = hostname();
  if (const auto domain = name.find(fmt::format(".{}.svc.", ns)); domain != std::string::npos) {
    name.resize(name.find('.'));
  }
  if (name.empty()) return std::nullopt;
  return PodIdentity{ns, std::move(name), {}, PodSource::Hostname};
}

std::string own_namespace(const Client& client) {
  const auto pod = pod_identity();
  return pod && !pod->ns.empty() ? pod->ns : client.default_namespace();
}

Object own_pod(const Client& client) {
  const auto identity = pod_identity();
  if (!identity) {
    throw Error(
        ErrorCode::NotInPod,
        fmt::format("nothing shows that this process runs in a Pod. If it does: {}", kManifestFix));
  }
  const Key key{own_namespace(client), identity->name};
  auto pod = client.get({"v1", "Pod"}, key);
  const std::string fault = pod ? mismatch(*identity, *pod) : "does not exist";
  if (!fault.empty()) {
    throw Error(
        ErrorCode::NotInPod,
        fmt::format("cannot find our own Pod: {} names {}, which {}. {}",
                    source_text(identity->source), in_quotes(key.text()), fault, kManifestFix));
  }
  return std::move(*pod);
}

}  // namespace rootward::ownerref
