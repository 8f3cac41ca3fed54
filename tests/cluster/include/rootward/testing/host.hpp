// What tests need of the machine: folders, ports, tools, waiting, and HTTP on loopback.
// Thread-safe.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "rootward/kube/time.hpp"

namespace rootward::testing {

// A new private folder, removed with all that it holds.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }
  std::string path(std::string_view name) const;
  // Creates or atomically replaces a file, with its parent folders, and returns its path.
  std::string write(std::string_view name, std::string_view content) const;
  std::string read(std::string_view name) const;

 private:
  std::string path_;
};

// A port of 127.0.0.1 that nobody listens on, and that no other caller on this machine is given
// while this process lives.
std::uint16_t free_port();

// The path of etcd, kube-apiserver, kube-controller-manager, kubectl, prometheus or promtool: from
// ROOTWARD_TOOLS_DIR, else PATH, else the cache of scripts/setup. kubectl comes from beside
// kube-apiserver if it is there. Throws Error (BadInput), saying how to get the tool.
std::string find_tool(std::string_view name);

// Removes from this process the variables that could lead it to a real cluster: KUBERNETES_*,
// KUBECONFIG, HOME, POD_*, proxies and the like. Call it before starting threads.
void scrub_environment();

// Polls until `condition` holds; false if it never did.
bool wait_until(const std::function<bool()>& condition,
                Duration timeout = std::chrono::seconds(60));

struct HttpOptions {
  std::map<std::string, std::string> headers{};
  Duration timeout = std::chrono::seconds(30);
};

struct HttpResponse {
  int status = 0;                                // 0 if there was no answer
  std::string body{};                            // or why there was none
  std::map<std::string, std::string> headers{};  // names in lower case
};

// GET of "http://127.x.y.z:PORT/path?query". Throws Error (BadInput) for any other kind of URL.
HttpResponse http_get(std::string_view url, const HttpOptions& options = {});

}  // namespace rootward::testing
