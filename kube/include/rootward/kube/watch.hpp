// Follows the objects of one kind on a thread of its own, as client-go's reflector does. It lists
// them, watches for changes, resumes after a disconnection, and lists again (a relist) when it
// cannot resume. It logs each new failure once, backs off, and never gives up. Thread-safe.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "rootward/kube/client.hpp"
#include "rootward/kube/item.hpp"

namespace rootward {

// All run on the watch's thread, in order, and each is optional.
struct WatchHandlers {
  std::function<void()> list_started{};    // may come again before a list finishes
  std::function<void(const Item&)> put{};  // listed, added or modified
  // Deleted, or no longer matching the selectors. An object that went while we were not watching
  // is reported by the next list, with only its name, namespace, uid, labels and owners.
  std::function<void(const Item&)> erase{};
  std::function<void()> list_finished{};
  std::function<void(const Error&)> failed{};  // it will retry
  std::function<void()> watching{};            // a watch has opened, after a list or to resume
  // The list's resourceVersion, just before `list_finished`.
  std::function<void(const std::string&)> list_version{};
};

struct WatchOptions {
  std::string ns{};  // empty: every namespace
  std::string label_selector{};
  std::string field_selector{};
  bool metadata_only = false;  // watch PartialObjectMetadata: no spec, status or data
  bool quiet = false;          // leave it to `failed` to report failures
  // Batches events to save CPU: while they arrive less than this far apart, each may be delayed by
  // up to this long. Zero delivers each at once.
  Duration gather{};
  // The handlers mark what `put` delivers after `list_started`, and drop the rest at
  // `list_finished`. The Watch then need not remember each object for `erase`.
  bool handlers_sweep = false;
  // For dozens of watches or more. A client's shared watches have a few threads and HTTP/2
  // connections between them. Each one's handlers still run in order, but on any of those threads,
  // so a handler that blocks holds up the other watches.
  bool shared = false;
};

struct WatchStatus {
  bool synced = false;   // a list has finished, now or earlier
  bool refused = false;  // the last request got a 403, or the kind is not served
  bool current = false;  // synced, and nothing has failed since the server last answered
  std::optional<Time> last_contact{};
  std::string resource{};  // the plural; until discovery has answered, the kind in lower case
};

// True for a 403, or a kind that is not served. Retrying cannot fix these: someone must grant an
// RBAC rule or install a CRD.
bool is_refusal(const Error& error);

class Watch {
 public:
  Watch(const Client& client, Kind kind, WatchHandlers handlers, WatchOptions options = {});
  Watch(Watch&&) noexcept;
  Watch& operator=(Watch&&) noexcept;
  ~Watch();  // stops and joins, so never destroy it from a handler

  WatchStatus status() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rootward
