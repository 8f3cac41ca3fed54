// Where a TLS server gets its certificate: from a mounted folder, or from the one CA that an
// installation's servers and replicas share through a Secret.
//
// tls(), expiry() and reload_errors() are thread-safe. The rest belongs to one thread at a time.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "rootward/certificates/mounted.hpp"
#include "rootward/managed/change_waiter.hpp"
#include "rootward/managed/syncer.hpp"

namespace rootward::certificates {

// Every server's Source::reload_errors() is one series of this counter.
extern const char* const kErrorsMetric;
extern const char* const kErrorsHelp;

// NAME-webhook, whichever servers use it. Clusters and RBAC rules hold this name.
Key secret_key(std::string_view ns, std::string_view name);

class Source {
 public:
  // What the loop that keeps an installation's objects lends to keep_secret().
  struct Keeper {
    const Client& client;
    managed::Syncer& syncer;  // it must know the installation's name
    managed::ChangeWaiter& waiter;
    std::string ns;
  };

  explicit Source(const Options& options);  // throws Error (BadInput) for bad mounted files

  // Each is empty until there is a certificate.
  std::optional<http::TlsContext> tls() const;
  std::optional<Time> expiry() const;
  // Attempts to read the files, or to keep the Secret, that failed.
  std::uint64_t reload_errors() const { return reload_errors_; }

  bool mounted() const { return mounted_.has_value(); }
  bool files_changed() const { return mounted_ && mounted_->changed(); }
  // Returns what is wrong with the files, if there are any. `host` is empty while unknown.
  std::string reload_files(const std::string& host);

  // Unless mounted, reads the Secret and makes or renews what `host` needs. Problems go to the
  // keeper's syncer, and the last certificate stays in use; then it returns false.
  bool keep_secret(const Keeper& keeper, const std::string& host);

  // The CAs that clients should trust; empty if unknown.
  std::string bundle() const;
  // Clients have been given this bundle, or none of ours if it is empty. A new CA waits for that.
  void published(const std::string& bundle);

 private:
  std::optional<Object> secret_to_fill(const Keeper& keeper);
  bool fill_secret(const Keeper& keeper, const std::string& host);
  void serve(const http::KeyPair& pair);

  const Server server_;
  std::optional<MountedCertificates> mounted_;
  Rotation rotation_;
  managed::ObjectWriter secret_;
  std::string served_;  // the certificate behind tls_
  std::atomic<std::uint64_t> reload_errors_ = 0;

  mutable std::mutex mutex_;
  std::optional<http::TlsContext> tls_;
  std::optional<Time> expiry_;
};

// Encrypts, but no client can verify it.
http::TlsContext self_signed();

}  // namespace rootward::certificates
