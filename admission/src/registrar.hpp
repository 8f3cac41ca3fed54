// The thread that keeps the certificates, the Service and the configurations. Thread-safe.
#pragma once

#include <mutex>
#include <thread>

#include "registration.hpp"
#include "rootward/admission/server.hpp"
#include "rootward/certificates/source.hpp"
#include "rootward/kube/detail/stop_scope.hpp"
#include "rootward/ownerref/detail/lookout.hpp"
#include "rootward/ownerref/detail/upkeep.hpp"

namespace rootward::admission::detail {

class Registrar {
 public:
  struct Findings {
    bool tried = false;
    bool registered = false;
    std::vector<std::string> problems{};
  };

  // `hooks` and `options` must outlive it. Throws Error (BadInput) for bad mounted files.
  Registrar(const Client& client, const std::vector<Hook>& hooks, const ServerOptions& options);
  ~Registrar();

  void start(int port);

  const certificates::Source& certificate() const { return certificate_; }

  template <class Value>
  Value read(Value Findings::* field) const {
    const std::lock_guard lock(mutex_);
    return findings_.*field;
  }

 private:
  using OwnedObject = ownerref::detail::OwnedObject;

  void run();
  bool register_all();
  std::string host() const;
  std::string bundle() const { return certificate_.bundle(); }

  std::optional<Object> fetch(const Kind& kind);
  void saw(const Kind& kind, const std::optional<Object>& object);
  void note_clash(const Object& live);
  bool keep_secret();
  bool keep_service();
  Json entries(const Kind& kind);
  bool keep_configuration(const Kind& kind, OwnedObject& kept, bool reachable);

  const std::vector<Hook>& hooks_;
  const ServerOptions& options_;
  rootward::detail::StopScope stop_;
  const Client client_;
  const bool in_pod_;

  Installation installation_;
  int port_ = 0;
  ownerref::detail::Upkeep upkeep_;
  ownerref::detail::Lookout lookout_;
  certificates::Source certificate_;
  bool whole_ = true;  // this pass has left no webhook out
  OwnedObject service_;
  OwnedObject mutating_;
  OwnedObject validating_;

  mutable std::mutex mutex_;
  Findings findings_;
  std::thread thread_;
};

}  // namespace rootward::admission::detail
