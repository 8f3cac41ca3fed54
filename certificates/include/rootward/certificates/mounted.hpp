// Certificates that are mounted into a folder, as from cert-manager. A bad new pair leaves the old
// one in use, and one under a new CA waits until that CA is published. One thread at a time.
#pragma once

#include "rootward/certificates/rotation.hpp"

namespace rootward::certificates {

class MountedCertificates {
 public:
  // Throws Error (BadInput) unless the folder holds a good pair. One for metrics may be out of
  // date, which is not worth ending the program for.
  MountedCertificates(Options options, Time now, Server server = Server::Webhook);

  bool changed() const;  // since the last reload
  // Returns what is wrong with the files, if anything. `host` is empty while unknown.
  std::string reload(const std::string& host, Time now);

  const http::KeyPair& serving() const { return current_.pair; }
  std::string bundle() const;  // empty if the files name no CA

  Publication publication;

 private:
  struct Files {
    http::KeyPair pair{};
    std::string ca{};

    std::string text() const { return pair.certificate_pem + pair.key_pem + ca; }
  };

  Files read() const;
  std::string current_text() const;
  std::string verification_problem(Files& files, const std::string& host, Time now) const;
  Files checked(const std::string& host, std::optional<Time> now) const;

  Options options_;
  Server server_;
  std::string seen_;
  Files current_;
  std::optional<Files> incoming_;
  Time incoming_since_{};
  std::string previous_;
  Time previous_until_{};
};

}  // namespace rootward::certificates
