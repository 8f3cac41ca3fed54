#include "credentials.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <utility>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/http/failure.hpp"
#include "rootward/kube/log.hpp"

namespace rootward::detail {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration kFileLife = std::chrono::seconds(1);
constexpr Duration kPluginTime = std::chrono::minutes(1);
// Long enough to log in at a prompt or in a browser.
constexpr Duration kInteractiveTime = std::chrono::minutes(10);

std::string read_token(const std::string& path) {
  return std::string(trimmed(read_credential_file(path, "the token file")));
}

}  // namespace

Credentials::Credentials(const Config& config) : config_(config) {
  try {
    use_tls(config.tls);
  } catch (const http::Failure& failure) {
    throw bad_input("{}: {}", config.source, failure.what());
  }
  // A token stands in for a tokenFile that cannot be read.
  use_token(config.token.empty() && !config.token_file.empty() ? read_token(config.token_file)
                                                               : config.token);
}

void Credentials::use_tls(http::ClientTlsOptions tls) {
  if (login_ && tls.ca_pem == tls_.ca_pem && tls.identity == tls_.identity) return;
  http::Endpoint endpoint{
      .url = config_.server, .server_name = config_.server_name, .proxy = config_.proxy};
  if (config_.server.tls) endpoint.tls = http::TlsContext::client(tls);
  login_ = std::make_shared<const Login>(
      Login{http::Client(std::move(endpoint)), login_ ? login_->token : ""});
  tls_ = std::move(tls);
}

void Credentials::use_token(const std::string& token) {
  if (token == login_->token) return;
  login_ = std::make_shared<const Login>(Login{login_->connections, token});
}

// A file caught in mid-rotation changes nothing: what we have may still work.
std::vector<std::string> Credentials::reread_files() {
  std::vector<std::string> problems;
  const auto reread = [&](const std::string& path, const auto& use) {
    if (path.empty()) return;
    try {
      use();
      unusable_[path] = false;
    } catch (const std::runtime_error& error) {
      if (std::exchange(unusable_[path], true)) return;
      problems.push_back(
          fmt::format("keeping the credentials that we have, because {} cannot be used: {}",
                      in_quotes(path), error.what()));
    }
  };
  const auto content = [](const std::string& path, const std::string& otherwise) {
    return path.empty() ? otherwise : read_credential_file(path, "the file");
  };
  reread(config_.token_file, [&] { use_token(read_token(config_.token_file)); });
  reread(config_.ca_file,
         [&] { use_tls({content(config_.ca_file, ""), tls_.identity, tls_.verify}); });
  reread(config_.certificate_file.empty() ? config_.key_file : config_.certificate_file, [&] {
    const http::KeyPair identity{content(config_.certificate_file, tls_.identity.certificate_pem),
                                 content(config_.key_file, tls_.identity.key_pem)};
    use_tls({tls_.ca_pem, identity, tls_.verify});
  });
  next_read_ = Clock::now() + kFileLife;
  return problems;
}

void Credentials::ask_plugin(Duration timeout, const std::stop_token& stop) {
  std::optional<Error> failure;
  std::unique_lock lock(mutex_, std::defer_lock);
  try {
    const ExecCredential credential = run_plugin(*config_.exec, timeout, stop);
    lock.lock();
    use_tls({tls_.ca_pem, credential.identity, tls_.verify});
    use_token(credential.token);
    plugin_expiry_ = credential.expiry.value_or(Time::max());
  } catch (const Error& error) {
    failure = error;
  } catch (const std::exception& error) {
    failure.emplace(ErrorCode::Unauthorized,
                    fmt::format("{}: {}", config_.exec->title(), error.what()));
  }
  if (!lock.owns_lock()) lock.lock();
  plugin_error_ = failure;
  plugin_running_ = false;
  ++plugin_runs_;
  plugin_ended_.notify_all();
}

// All who wait share one run, and its failure too.
void Credentials::await_plugin(std::unique_lock<std::mutex>& lock, const Call& call) {
  const Duration timeout = config_.exec->interactive() ? kInteractiveTime : call.timeout;
  if (!plugin_running_ && !call.stop.stop_requested()) {
    plugin_thread_ = std::jthread([this, timeout](const std::stop_token& stop) {
      ask_plugin(std::max(timeout, kPluginTime), stop);
    });
    plugin_running_ = true;
  }
  const std::uint64_t before = plugin_runs_;
  if (!plugin_ended_.wait_for(lock, call.stop, timeout, [&] { return plugin_runs_ != before; })) {
    if (call.stop.stop_requested()) throw call.failure(ErrorCode::Stopped, "stopped");
    throw call.failure(ErrorCode::Timeout,
                       fmt::format("{} did not answer within {}", config_.exec->title(),
                                   format_duration(timeout)));
  }
  if (plugin_error_) throw call.failure(plugin_error_->code(), plugin_error_->what());
}

std::shared_ptr<const Login> Credentials::current(const Call& call) {
  std::unique_lock lock(mutex_);
  if (Clock::now() >= next_read_) {
    const std::vector<std::string> problems = reread_files();
    lock.unlock();
    for (const std::string& problem : problems) log::warning(problem);
    lock.lock();
  }
  if (config_.exec && std::chrono::system_clock::now() >= plugin_expiry_) await_plugin(lock, call);
  return login_;
}

void Credentials::expire_files() {
  const std::lock_guard lock(mutex_);
  next_read_ = {};
}

void Credentials::rejected(const std::shared_ptr<const Login>& login) {
  const std::lock_guard lock(mutex_);
  if (login != login_) return;  // another thread has already renewed them
  next_read_ = {};
  plugin_expiry_ = Time::min();
}

}  // namespace rootward::detail
