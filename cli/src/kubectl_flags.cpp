#include "kubectl_flags.hpp"

namespace rootward::cli {

void add_kubectl_flags(Flags& flags, ConnectOptions& options) {
  options.prefer_kubeconfig = true;
  add_connection_flags(flags, options);
  add_override_flags(flags, options.overrides);
}

void add_override_flags(Flags& flags, KubeconfigOverrides& overrides) {
  flags.add("cluster", overrides.cluster, "The kubeconfig's cluster to use", {0, "NAME"});
  flags.add("user", overrides.user, "The kubeconfig's user to use", {0, "NAME"});
  flags.add("server", overrides.server, "The API server's address", {'s', "URL"});
  flags.add("certificate-authority", overrides.certificate_authority,
            "The CA that the server's certificate must come from", {0, "FILE"});
  flags.add("tls-server-name", overrides.tls_server_name, "The name that it must bear",
            {0, "NAME"});
  flags.add("insecure-skip-tls-verify", overrides.insecure_skip_tls_verify,
            "Accept any certificate from the server");
  flags.add("token", overrides.token, "A bearer token to log in with", {0, "TOKEN"});
  flags.add("client-certificate", overrides.client_certificate, "A certificate to log in with",
            {0, "FILE"});
  flags.add("client-key", overrides.client_key, "Its key", {0, "FILE"});
  flags.add("as", overrides.as, "A user or service account to impersonate", {0, "USER"});
  flags.add("as-group", overrides.as_groups, "A group to impersonate; may be repeated",
            {0, "GROUP"});
  flags.add("as-uid", overrides.as_uid, "A uid to impersonate", {0, "UID"});
}

}  // namespace rootward::cli
