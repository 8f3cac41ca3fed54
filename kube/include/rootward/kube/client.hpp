// The Kubernetes client. Calls block, have a deadline, go straight to the server, and throw Error.
// Thread-safe and cheap to copy; copies share connections and discovery.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "rootward/kube/error.hpp"
#include "rootward/kube/object.hpp"
#include "rootward/kube/resource.hpp"
#include "rootward/kube/time.hpp"

namespace rootward {

namespace detail {
class Session;
class WriteHookSlot;
struct ClientAccess;
}  // namespace detail

// Each that is set replaces what the kubeconfig says, as kubectl's flag of that name does.
struct KubeconfigOverrides {
  std::string cluster{};
  std::string user{};
  std::string server{};
  std::string certificate_authority{};  // a file
  std::string tls_server_name{};
  bool insecure_skip_tls_verify = false;
  std::string token{};
  std::string client_certificate{};  // a file
  std::string client_key{};          // a file
  std::string as{};
  std::vector<std::string> as_groups{};
  std::string as_uid{};

  bool operator==(const KubeconfigOverrides&) const = default;
};

struct ConnectOptions {
  std::string kubeconfig{};  // else KUBECONFIG, else the Pod's account, else ~/.kube/config
  std::string context{};
  // Our name in managedFields, by which server-side apply knows our fields. Replicas share it.
  std::string field_manager = "rootward";
  Duration timeout = std::chrono::seconds(30);  // for each request
  // For a command that people run: in a Pod, choose the cluster and namespace as kubectl does.
  bool prefer_kubeconfig = false;
  KubeconfigOverrides overrides{};
};

struct GetOptions {
  bool metadata_only = false;  // fetch a PartialObjectMetadata: no spec, status or data
};

struct ListOptions {
  std::string ns{};  // empty: every namespace
  std::string label_selector{};
  std::string field_selector{};
  bool metadata_only = false;  // as in GetOptions
  int page_size = 500;         // the `limit` of each request; 0 asks for the whole list at once
};

struct WriteOptions {
  std::string subresource{};  // such as "status"
  bool dry_run = false;
};

struct ApplyOptions {
  std::string field_manager{};  // empty: the client's
  bool force = true;            // take fields over from other managers, as controllers should
  bool dry_run = false;
};

// JSON Merge Patch (RFC 7386), JSON Patch (RFC 6902), or a strategic merge patch, which custom
// resources do not support.
enum class PatchType { Merge, Json, Strategic };

struct PatchOptions {
  PatchType type = PatchType::Merge;
  std::string subresource{};
  bool dry_run = false;
};

// The propagationPolicy: whether dependents are deleted after their owner, before it, or never.
enum class Propagation { Background, Foreground, Orphan };

struct RemoveOptions {
  Propagation propagation = Propagation::Background;
  std::string uid{};  // if set, an object of that name with another uid is a Conflict
  std::optional<std::chrono::seconds> grace_period{};
};

struct ReadLogOptions {
  std::string container{};  // needed if the Pod has several
  bool previous = false;    // the run before the current one
  int tail_lines = 100;
  std::size_t limit_bytes = std::size_t{1} << 20;  // of those lines, from the first
};

class Client {
 public:
  // Reads credentials and makes no request. Throws Error (BadInput) naming what is wrong.
  static Client connect(const ConnectOptions& options = {});

  // Copies that differ in one setting.
  Client with_stop(std::stop_token stop) const;  // once it fires, calls throw Error (Stopped)
  Client with_timeout(Duration timeout) const;
  Client with_field_manager(std::string field_manager) const;

  // The Pod's or the context's namespace. It is used where a Key or an object names none.
  const std::string& default_namespace() const;
  const std::string& server() const;  // its URL
  std::stop_token stop_token() const { return stop_; }

  // Empty if the object does not exist.
  std::optional<Object> get(const Kind& kind, const Key& key, const GetOptions& options = {}) const;
  // Visits each object once, as it arrives; the list is never held whole.
  void list(const Kind& kind, const std::function<void(const Object&)>& visit,
            const ListOptions& options = {}) const;

  // Writes take the kind, name and namespace from the object, and return what the server stored.
  Object create(const Json& object, const WriteOptions& options = {}) const;
  Object replace(const Json& object, const WriteOptions& options = {}) const;
  Object apply(const Json& object, const ApplyOptions& options = {}) const;  // server-side apply
  Object apply_status(const Json& object, const ApplyOptions& options = {}) const;
  Object patch(const Kind& kind, const Key& key, const Json& patch,
               const PatchOptions& options = {}) const;
  // Posts a body of another kind to an object: an Eviction to a Pod's "eviction", say.
  Object create_subresource(const Kind& kind, const Key& key, std::string_view subresource,
                            const Json& body) const;
  // False if the object did not exist.
  bool remove(const Kind& kind, const Key& key, const RemoveOptions& options = {}) const;

  // The same calls, with a type in place of the Kind.
  template <KindType T>
  std::optional<ReadAs<T>> get(const Key& key) const {
    const std::optional<Object> found = get(T::type(), key);
    if (!found) return {};
    return ReadAs<T>(*found);
  }
  template <KindType T>
  void list(const std::function<void(const ReadAs<T>&)>& visit,
            const ListOptions& options = {}) const {
    list(T::type(), [&visit](const Object& object) { visit(object); }, options);
  }
  template <KindType T>
  ReadAs<T> patch(const Key& key, const Json& changes, const PatchOptions& options = {}) const {
    return patch(T::type(), key, changes, options);
  }
  template <KindType T>
  bool remove(const Key& key, const RemoveOptions& options = {}) const {
    return remove(T::type(), key, options);
  }

  // The end of a container's log; empty if the Pod has no node yet. It needs `get` on pods/log.
  std::string read_log(const Key& pod, const ReadLogOptions& options = {}) const;

  // Discovery. Answers are cached and misses are not, so a kind installed later is found.
  // The kind in its own version if that is served, else in another; empty if in none.
  std::optional<ApiResource> find_resource(const Kind& kind) const;
  // A name as kubectl takes it: "deploy", "Deployment", "deployments.apps", "deployments.v1.apps".
  std::optional<ApiResource> find_resource_named(std::string_view name) const;
  // Every kind that is served, in its preferred version.
  std::vector<ApiResource> resources() const;

 private:
  friend struct detail::ClientAccess;
  Client(std::shared_ptr<detail::Session> session, const ConnectOptions& options);

  std::shared_ptr<detail::Session> session_;
  std::shared_ptr<detail::WriteHookSlot> write_hooks_;
  std::stop_token stop_;
  Duration timeout_;
  std::string field_manager_;
  bool protobuf_ = false;
};

}  // namespace rootward
