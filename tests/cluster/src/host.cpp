#include "rootward/testing/host.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <thread>

#include "rootward/base/environment.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/http/client.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/kube/error.hpp"
#include "system.hpp"

namespace rootward::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr Duration kPatience = 180s;  // a loaded machine may be starting several clusters

std::optional<std::string> program_in(std::string_view folder, std::string_view name) {
  if (folder.empty()) return std::nullopt;
  const auto path = fs::absolute(fmt::format("{}/{}", folder, name));
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored) || access(path.c_str(), X_OK) != 0) return std::nullopt;
  return path.string();
}

// Where scripts/setup leaves what it fetched.
std::string tools_cache() {
  auto base = detail::environment("XDG_CACHE_HOME");
  if (const auto home = detail::environment("HOME"); base.empty() && !home.empty()) {
    base = home + "/.cache";
  }
  auto version = detail::environment("ROOTWARD_KUBERNETES_VERSION");
  if (version.starts_with('v')) version.erase(0, 1);
  if (base.empty()) return {};
  return fmt::format("{}/rootward/tools-{}", base, version.empty() ? "1.34" : version);
}

std::optional<std::string> search_tool(std::string_view name) {
  if (auto path = program_in(detail::environment("ROOTWARD_TOOLS_DIR"), name)) return path;
  if (auto path = find_on_path(name)) return path;
  return program_in(tools_cache(), name);
}

bool can_listen(std::uint16_t port) {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return bind(probe.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
}

bool leads_to_a_cluster(std::string_view name) {
  return name.starts_with("KUBE") || name.starts_with("POD_") || name == "HOME" ||
         name == "WATCH_NAMESPACE" || name == "OPERATOR_NAME" ||
         detail::lowercase(name).ends_with("_proxy");
}

}  // namespace

void throw_errno(std::string_view attempt) {
  throw Error(ErrorCode::BadInput,
              fmt::format("cannot {}: {}", attempt, std::generic_category().message(errno)));
}

std::optional<std::string> find_on_path(std::string_view name) {
  const auto folders = detail::environment("PATH");
  for (const auto folder : detail::split(folders, ':')) {
    if (auto path = program_in(folder, name)) return path;
  }
  return std::nullopt;
}

// An abstract socket has the same scope as a port, and the kernel frees it however we end.
std::optional<Descriptor> reserve(std::string_view name) {
  Descriptor holder(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (holder.get() < 0) throw_errno("make a socket");
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  fmt::format("rootward/{}", name).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  if (bind(holder.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) return {};
  return holder;
}

std::string_view tail(std::string_view text, std::size_t count) {
  if (count == 0) return {};
  for (auto index = text.size(); index-- > 1;) {
    if (text[index - 1] == '\n' && --count == 0) return text.substr(index);
  }
  return text;
}

void await_server(std::string_view name, const Process& server,
                  const std::function<bool()>& ready) {
  const bool in_time = wait_until([&] { return !server.running() || ready(); }, kPatience);
  const auto code = server.wait(0s);
  if (in_time && !code) return;
  throw Error(ErrorCode::Unreachable, fmt::format("{}{}. Its log ends:\n{}", name,
                                                  code ? fmt::format(" exited with code {}", *code)
                                                       : " did not become ready",
                                                  tail(server.out(), 25)));
}

void retry_taken_ports(const std::function<void()>& start) {
  for (int tries_left = 4;; --tries_left) {
    try {
      return start();
    } catch (const Error& error) {
      if (tries_left == 0 || !detail::contains(error.what(), "address already in use")) throw;
    }
  }
}

void await(std::string_view what, const std::function<bool()>& condition) {
  if (!wait_until(condition, kPatience)) {
    throw Error(ErrorCode::Timeout, fmt::format("gave up waiting for {}", what));
  }
}

TempDir::TempDir() : path_(fs::absolute(fs::temp_directory_path() / "rootward-XXXXXX")) {
  if (mkdtemp(path_.data()) == nullptr) throw_errno("make the folder " + path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TempDir::path(std::string_view name) const {
  return fmt::format("{}/{}", path_, name);
}

std::string TempDir::write(std::string_view name, std::string_view content) const {
  auto target = path(name);
  const auto draft = fmt::format("{}.draft{}", target, gettid());
  fs::create_directories(fs::path(target).parent_path());
  if (!(std::ofstream(draft, std::ios::binary) << content << std::flush)) {
    throw_errno("write " + target);
  }
  fs::rename(draft, target);
  return target;
}

std::string TempDir::read(std::string_view name) const {
  return detail::read_file(path(name), "the file");
}

// Below the kernel's range for outgoing connections, one of which could otherwise take the port.
std::uint16_t free_port() {
  constexpr int kFirst = 15000;
  constexpr int kCount = 14000;
  static std::mutex mutex;
  static std::vector<Descriptor> held;
  static int next = getpid() % 700 * 20;
  const std::lock_guard lock(mutex);
  for (int tried = 0; tried < kCount; ++tried) {
    const auto port = static_cast<std::uint16_t>(kFirst + next++ % kCount);
    if (auto holder = reserve(fmt::format("port/{}", port)); holder && can_listen(port)) {
      held.push_back(std::move(*holder));
      return port;
    }
  }
  throw Error(ErrorCode::Unreachable, "cannot find a free port on 127.0.0.1");
}

std::string find_tool(std::string_view name) {
  // A kubectl from elsewhere may be a wrapper, or too many versions away from the server.
  if (const auto server = name == "kubectl" ? search_tool("kube-apiserver") : std::nullopt) {
    if (auto path = program_in(fs::path(*server).parent_path().string(), name)) return *path;
  }
  if (auto path = search_tool(name)) return *path;
  throw Error(
      ErrorCode::BadInput,
      fmt::format("cannot find {} in ROOTWARD_TOOLS_DIR, on PATH or in rootward's cache: run "
                  "./scripts/setup, or set ROOTWARD_TOOLS_DIR to a folder that holds it",
                  detail::in_quotes(name)));
}

void scrub_environment() {
  // The tools' cache must stay findable without HOME.
  if (const auto home = detail::environment("HOME");
      !home.empty() && detail::environment("XDG_CACHE_HOME").empty()) {
    setenv("XDG_CACHE_HOME", (home + "/.cache").c_str(), 1);
  }
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    names.emplace_back(text.substr(0, text.find('=')));
  }
  for (const auto& name : names) {
    if (leads_to_a_cluster(name)) unsetenv(name.c_str());
  }
  // Unset, this would mean the real account of a Pod that runs the tests.
  setenv("ROOTWARD_SERVICE_ACCOUNT_DIR", "/nonexistent", 1);
}

bool wait_until(const std::function<bool()>& condition, Duration timeout) {
  const auto start = std::chrono::steady_clock::now();
  for (Duration pause = 4ms; !condition();) {
    const auto waited = std::chrono::floor<Duration>(std::chrono::steady_clock::now() - start);
    if (waited >= timeout) return false;
    std::this_thread::sleep_for(pause);
    // Most conditions cost the API server a request, so a long wait asks less often.
    pause = std::min(pause * 3 / 2, std::clamp<Duration>(waited / 10, 100ms, 250ms));
  }
  return true;
}

HttpResponse http_get(std::string_view url, const HttpOptions& options) {
  constexpr std::string_view kScheme = "http://";
  const auto slash = std::min(url.find('/', kScheme.size()), url.size());
  http::Endpoint endpoint{.connect_timeout = options.timeout};
  try {
    if (url.starts_with(kScheme)) endpoint.url = http::Url::parse(url.substr(0, slash));
  } catch (const http::Failure& failure) {
    throw Error(ErrorCode::BadInput, failure.what());
  }
  if (!endpoint.url.address.is_ip() || !endpoint.url.address.is_loopback()) {
    throw Error(ErrorCode::BadInput, fmt::format("will not get {}: give http://127.x.y.z:PORT/",
                                                 detail::in_quotes(url)));
  }
  try {
    auto response = http::Client(endpoint).send(
        {.target = slash == url.size() ? "/" : std::string(url.substr(slash)),
         .headers = {options.headers.begin(), options.headers.end()},
         .head_timeout = options.timeout,
         .body_timeout = options.timeout});
    HttpResponse result{.status = response.status()};
    for (const auto& [name, value] : response.headers()) {
      result.headers[detail::lowercase(name)] = value;
    }
    result.body = response.read_all(std::size_t{1} << 30);
    return result;
  } catch (const http::Failure& failure) {
    return {.body = failure.what()};
  }
}

}  // namespace rootward::testing
