#include "authorizer.hpp"

#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <utility>

#include "rootward/base/bad_input.hpp"
#include "rootward/base/strings.hpp"
#include "rootward/kube/log.hpp"

namespace rootward::metrics {
namespace {

constexpr std::size_t kMostAnswers = 256;  // of each sort

// Answers are kept by this, so that the time that a look-up takes says nothing of known tokens.
std::string digest_of(const std::string& token) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data()) ==
      nullptr) {
    throw bad_input("OpenSSL cannot compute SHA-256");
  }
  return {digest.begin(), digest.end()};
}

// What the server says of a TokenReview may repeat the token, so only our own words are kept.
std::string safe_message(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  if (error == nullptr || error->status() == 0 || error->code() == ErrorCode::Forbidden ||
      error->code() == ErrorCode::Unauthorized) {
    return failure.what();
  }
  return fmt::format("the API server answered HTTP {}", error->status());
}

}  // namespace

rootward::detail::Rights authorizer_rights() {
  constexpr auto kCluster = rootward::detail::Right::Scope::Cluster;
  return {{"authentication.k8s.io", "tokenreviews", {"create"}, "", kCluster},
          {"authorization.k8s.io", "subjectaccessreviews", {"create"}, "", kCluster}};
}

std::string bearer_token(std::string_view header) {
  constexpr std::string_view kScheme = "bearer ";
  if (rootward::detail::lowercase(header.substr(0, kScheme.size())) != kScheme) return {};
  const std::string_view token = rootward::detail::trimmed(header.substr(kScheme.size()));
  const auto visible = [](char byte) { return byte > ' ' && byte <= '~'; };
  return std::ranges::all_of(token, visible) ? std::string(token) : "";
}

Authorizer::Authorizer(const Client& client, const AuthorizerTimes& times)
    : times_(times),
      client_(client.with_stop(stop_.get_token()).with_timeout(times.review)),
      renewer_([this] { renew(); }) {}

AuthResult Authorizer::ask(const std::string& token) const {
  const Json identity = client_.create({{"apiVersion", "authentication.k8s.io/v1"},
                                        {"kind", "TokenReview"},
                                        {"spec", {{"token", token}}}})["status"];
  if (!identity["authenticated"].bool_or(false)) return AuthResult::Unauthenticated;

  const Json& user = identity["user"];
  const Json question{{"user", user["username"]},
                      {"uid", user["uid"]},
                      {"groups", user["groups"]},
                      {"extra", user["extra"]},
                      {"nonResourceAttributes", {{"path", kScrapePath}, {"verb", kScrapeVerb}}}};
  const Json status = client_.create({{"apiVersion", "authorization.k8s.io/v1"},
                                      {"kind", "SubjectAccessReview"},
                                      {"spec", question}})["status"];
  if (status["allowed"].bool_or(false)) return AuthResult::Allowed;
  log::debug(
      fmt::format("a scraper lacks `{}` on the non-resource URL {}", kScrapeVerb, kScrapePath),
      {{"user", user["username"]}});
  return AuthResult::Forbidden;
}

AuthResult Authorizer::review(const std::string& token) try {
  return ask(token);
} catch (const std::exception& failure) {
  std::unique_lock lock(mutex_);
  if (stop_.stop_requested() || Clock::now() < next_warning_) return AuthResult::Unknown;
  next_warning_ = Clock::now() + std::chrono::minutes(5);
  lock.unlock();
  log::warning("cannot check scrapers, so only those lately allowed get metrics: " +
               safe_message(failure));
  return AuthResult::Unknown;
}

void Authorizer::remember(const std::string& digest, AuthResult result) {
  if (result == AuthResult::Unknown) return;
  allowed_.erase(digest);
  denied_.erase(digest);
  Answers& answers = result == AuthResult::Allowed ? allowed_ : denied_;
  if (answers.size() >= kMostAnswers) {
    answers.erase(
        std::ranges::min_element(answers, {}, [](const auto& each) { return each.second.asked; }));
  }
  const auto now = Clock::now();
  answers[digest] = {.result = result, .given = now, .asked = now};
}

// On a thread of its own, so that a slow API server holds up no scrape, and a slow "no" still
// counts.
void Authorizer::renew() {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop_.get_token(), [&] { return !to_renew_.empty(); })) {
    const auto [digest, token] = std::move(to_renew_.front());
    to_renew_.pop_front();
    lock.unlock();
    const AuthResult result = review(token);
    lock.lock();
    if (const auto known = allowed_.find(digest); known != allowed_.end())
      known->second.renewing = false;
    remember(digest, result);
    changed_.notify_all();
  }
}

AuthResult Authorizer::admit_known(std::unique_lock<std::mutex>& lock, const std::string& digest,
                                   const std::string& token) {
  Answer& answer = allowed_.at(digest);
  if (answer.renewing || Clock::now() - answer.asked < times_.fresh) return AuthResult::Allowed;
  answer.asked = Clock::now();
  answer.renewing = true;
  to_renew_.emplace_back(digest, token);
  changed_.notify_all();
  changed_.wait_for(lock, stop_.get_token(), times_.pause, [&] {
    const auto known = allowed_.find(digest);
    return known == allowed_.end() || !known->second.renewing;
  });
  if (allowed_.contains(digest)) return AuthResult::Allowed;
  const auto denial = denied_.find(digest);
  return denial != denied_.end() ? denial->second.result : AuthResult::Unknown;
}

AuthResult Authorizer::admit(std::string_view authorization) {
  const std::string token = bearer_token(authorization);
  if (token.empty()) return AuthResult::Unauthenticated;
  const std::string digest = digest_of(token);

  std::unique_lock lock(mutex_);
  const auto now = Clock::now();
  if (const auto known = allowed_.find(digest);
      known != allowed_.end() && now - known->second.given < times_.grace) {
    return admit_known(lock, digest, token);
  }
  if (const auto denial = denied_.find(digest);
      denial != denied_.end() && now - denial->second.given < times_.fresh) {
    return denial->second.result;
  }
  if (new_tokens_ == kMostNewTokens) return AuthResult::Busy;
  ++new_tokens_;
  lock.unlock();
  const AuthResult result = review(token);
  lock.lock();
  --new_tokens_;
  remember(digest, result);
  return result;
}

}  // namespace rootward::metrics
