// Where a TLS server gets its certificate, and how it is reloaded: from a mounted folder, or from
// the one CA that an installation's servers and replicas share through a Secret.
//
// tls(), expiry(), reload_errors() and poll_files() are thread-safe. The rest belongs to one thread
// at a time.
#pragma once

#include <atomic>
#include <mutex>

#include "rootward/certificates/mounted.hpp"
#include "rootward/managed/names.hpp"
#include "rootward/managed/syncer.hpp"

namespace rootward::certificates {

// Every server's Source::reload_errors() is one series of this counter.
inline constexpr const char* kErrorsMetric = "rootward_certificate_reload_errors_total";
inline constexpr const char* kErrorsHelp = "Attempts to reload a server's certificate that failed.";

// Needed unless the certificate is mounted.
detail::Right secret_right(const managed::Installation& installation);

class Source {
 public:
  Source(const Options& options, Server server);  // throws Error (BadInput) for bad mounted files

  // Each is empty until there is a certificate.
  std::optional<http::TlsContext> tls() const;
  std::optional<Time> expiry() const;
  // Failed attempts to read the files or to sync the Secret.
  std::uint64_t reload_errors() const { return reload_errors_; }

  bool mounted() const { return mounted_.has_value(); }
  bool files_changed() const { return mounted_ && mounted_->changed(); }
  // Returns what is wrong with the files, if there are any. `host` is empty while unknown.
  std::string reload_files(const std::string& host);
  // For a server that has no sync loop: reloads at most once a second, and logs each new problem.
  void poll_files();

  // Unless mounted, reads the Secret in `ns`, and issues or renews what `host` needs. `syncer` must
  // know our name. On a problem it is told, the last certificate stays, and this returns false.
  bool sync_secret(managed::Syncer& syncer, const std::string& ns, const std::string& host);

  // The CAs that clients should trust; empty if unknown.
  std::string bundle() const;
  // Clients have been given this bundle, or none of ours if it is empty. A new CA waits for that.
  void published(const std::string& bundle);

 private:
  std::optional<Object> secret_to_fill(managed::Syncer& syncer, const std::string& ns);
  bool fill_secret(managed::Syncer& syncer, const std::string& ns, const std::string& host);
  void serve(const http::KeyPair& pair);

  const Server server_;
  std::optional<MountedCertificates> mounted_;
  Rotation rotation_;
  managed::ObjectWriter secret_;
  std::string served_;  // the certificate behind tls_
  std::atomic<std::uint64_t> reload_errors_ = 0;

  std::mutex poll_mutex_;
  std::chrono::steady_clock::time_point next_poll_;
  std::string logged_problem_;

  mutable std::mutex mutex_;
  std::optional<http::TlsContext> tls_;
  std::optional<Time> expiry_;
};

// Encrypts, but no client can verify it.
http::TlsContext self_signed();

}  // namespace rootward::certificates
