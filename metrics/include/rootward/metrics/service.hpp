// The metrics Service and its ServiceMonitor, owned by our Pod's root owner. Thread-safe.
// A sync reads both and writes what differs. ensure_service syncs once, and ServiceKeeper for as
// long as it lives.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "rootward/kube/client.hpp"
#include "rootward/ownerref/chain.hpp"

namespace rootward::metrics {

struct ServicePort {
  std::string name{};
  int port = 0;        // on the Service and on the Pod
  bool scrape = true;  // list it in the ServiceMonitor
};

struct ServiceOptions {
  std::string name{};  // the Service is NAME-metrics; empty: ownerref::workload_name
  int port = 8383;
  std::vector<ServicePort> extra_ports{};
  Labels labels{};
  bool monitor = true;  // keep a ServiceMonitor too, wherever that kind is served
  Labels monitor_labels{};
  bool adopt = false;          // take over objects of our name that are not ours
  std::string stop_at_kind{};  // the owner is the first of this kind, spelled as kubectl takes it
  bool secure = false;         // the port is named "https", and is scraped that way
  // When secure: a Secret in our namespace whose ca.crt the ServiceMonitor verifies us with, as
  // NAME-metrics.NAMESPACE.svc. Empty: our own CA, given KeeperOptions::endpoint; else it cannot
  // verify, which is logged.
  std::string monitor_ca_secret{};

  // Last changes, made on every sync, so give the same result each time. The name, the namespace,
  // the owner and the labels that mark the object as ours are put back afterwards. If one throws,
  // its object is left as it is, and the sync reports that.
  std::function<void(Object&)> edit_service{};
  std::function<void(Object&)> edit_monitor{};
};

// This list may grow.
enum class SyncState {
  InSync,
  Skipped,     // turned off, its kind is not served, or it waits for the Service
  Foreign,     // an object of that name is not ours, and is left alone
  Superseded,  // a replica that started later wrote something else, as during an upgrade
  OwnerGoing,  // our Pod, one of its owners or the namespace is being deleted
  Failed,
};

class ServiceResult {
 public:
  SyncState state() const { return state_; }
  bool in_sync() const { return state_ == SyncState::InSync; }
  SyncState monitor_state() const { return monitor_state_; }

  const Key& key() const { return key_; }  // of both objects; empty if the sync did not get so far
  const std::optional<OwnerReference>& owner() const { return owner_; }  // if the Service is ours
  // What is wrong or only approximate, each with its fix.
  const std::vector<std::string>& problems() const { return problems_; }

 private:
  friend class ServiceSync;

  SyncState state_ = SyncState::Skipped;
  SyncState monitor_state_ = SyncState::Skipped;
  Key key_;
  std::optional<OwnerReference> owner_;
  std::vector<std::string> problems_;
};

// `chain` starts at our Pod. It is walked afresh, since an owner that has gone meanwhile would get
// the Service deleted. Failures are logged and returned; only bad arguments throw Error (BadInput).
ServiceResult ensure_service(const Client& client, const ownerref::Chain& chain,
                             const ServiceOptions& options = {});

}  // namespace rootward::metrics
