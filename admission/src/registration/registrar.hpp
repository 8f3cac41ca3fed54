// The thread that syncs the certificates, the Service and the webhook configurations. Thread-safe.
#pragma once

#include <list>
#include <mutex>
#include <set>
#include <thread>

#include "configurations.hpp"
#include "conversion/crd_keeper.hpp"
#include "reachability.hpp"
#include "rootward/admission/server.hpp"
#include "rootward/base/stop_scope.hpp"
#include "rootward/certificates/source.hpp"
#include "upgrade_progress.hpp"

namespace rootward::admission::detail {

class Registrar {
 public:
  struct Status {
    bool tried = false;
    bool registered = false;
    std::vector<std::string> problems{};
    std::optional<bool> reachable{};
  };

  // `hooks` and `options` must outlive it. Throws Error (BadInput) for bad mounted files.
  Registrar(const Client& client, const std::vector<Hook>& hooks, const ServerOptions& options);
  ~Registrar() { stop(); }

  void start(int port);
  void stop() { stop_.request_stop(); }

  const certificates::Source& certificate() const { return certificate_; }

  Status status() const {
    const std::lock_guard lock(mutex_);
    return status_;
  }

 private:
  using ObjectWriter = managed::ObjectWriter;

  void run();
  bool register_all();
  void check_reachability();
  Route route() const;
  std::string host() const;
  std::string bundle() const { return certificate_.bundle(); }

  std::optional<Object> fetch(const Kind& kind);
  void follow(const Kind& kind, const std::optional<Object>& object);
  bool sync_secret();
  bool sync_service();
  bool written_by_newer_replica(const std::optional<Object>& live);
  bool overwritten_by_older_replica(const std::optional<ObjectWriter::Outcome>& outcome);
  void add_hook(Json& webhooks, const Hook& hook, const Json& live);
  void add_served_version(Json& webhooks, const Hook& hook, const ApiResource& served);
  Json entries(const Kind& kind, const Json& live);
  bool sync_configuration(const Kind& kind, ObjectWriter& writer, bool routed);
  bool sync_definition(CrdKeeper& keeper, bool routed);

  const std::vector<Hook>& hooks_;
  const ServerOptions& options_;
  rootward::detail::StopScope stop_;
  const Client client_;
  const bool in_pod_;

  Installation installation_;
  int port_ = 0;
  std::optional<int> service_port_;  // it stays as it is when ours changes
  managed::Syncer syncer_;
  certificates::Source certificate_;
  Upgrade upgrade_;
  Reachability reachability_;
  std::set<std::string> registered_paths_;        // that we have seen in a configuration
  std::map<std::string, Exclusions> exclusions_;  // last kept, by the configuration's kind
  std::optional<bool> checkable_;  // the check's entry is in place; empty while an upgrade holds it
  bool complete_ = true;           // this sync has left no webhook out
  ObjectWriter service_;
  ObjectWriter mutating_;
  ObjectWriter validating_;
  std::list<CrdKeeper> definitions_;

  mutable std::mutex mutex_;
  Status status_;
  std::jthread thread_;  // last, so that it is joined first
};

}  // namespace rootward::admission::detail
