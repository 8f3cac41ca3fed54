#include "authorizer.hpp"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <utility>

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
    throw Error(ErrorCode::BadInput, "OpenSSL cannot compute SHA-256");
  }
  return {digest.begin(), digest.end()};
}

// What the server says of a TokenReview may repeat the token, so only our own words are kept.
std::string explained(const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  if (error == nullptr || error->status() == 0 || error->code() == ErrorCode::Forbidden ||
      error->code() == ErrorCode::Unauthorized) {
    return failure.what();
  }
  return fmt::format("the API server answered HTTP {}", error->status());
}

}  // namespace

std::string bearer_token(std::string_view header) {
  constexpr std::string_view kScheme = "bearer ";
  if (rootward::detail::lowercase(header.substr(0, kScheme.size())) != kScheme) return {};
  const std::string_view token = rootward::detail::trimmed(header.substr(kScheme.size()));
  const auto visible = [](char byte) { return byte > ' ' && byte <= '~'; };
  return std::all_of(token.begin(), token.end(), visible) ? std::string(token) : "";
}

Authorizer::Authorizer(const Client& client, const AuthorizerTimes& times)
    : times_(times),
      client_(client.with_stop(stop_.get_token()).with_timeout(times.review)),
      renewer_([this] { renew(); }) {}

Entry Authorizer::ask(const std::string& token) const {
  const Json identity = client_.create({{"apiVersion", "authentication.k8s.io/v1"},
                                        {"kind", "TokenReview"},
                                        {"spec", {{"token", token}}}})["status"];
  if (!identity["authenticated"].bool_or(false)) return Entry::Unauthenticated;

  const Json& user = identity["user"];
  const Json question{{"user", user["username"]},
                      {"uid", user["uid"]},
                      {"groups", user["groups"]},
                      {"extra", user["extra"]},
                      {"nonResourceAttributes", {{"path", "/metrics"}, {"verb", "get"}}}};
  const Json access = client_.create({{"apiVersion", "authorization.k8s.io/v1"},
                                      {"kind", "SubjectAccessReview"},
                                      {"spec", question}})["status"];
  if (access["allowed"].bool_or(false)) return Entry::Allowed;
  log::debug("a scraper lacks `get` on the non-resource URL /metrics",
             {{"user", user["username"]}});
  return Entry::Forbidden;
}

Entry Authorizer::review(const std::string& token) try {
  return ask(token);
} catch (const std::exception& failure) {
  std::unique_lock lock(mutex_);
  if (stop_.stop_requested() || Clock::now() < next_warning_) return Entry::Unknown;
  next_warning_ = Clock::now() + std::chrono::minutes(5);
  lock.unlock();
  log::warning("cannot check scrapers, so only those lately allowed get metrics: " +
               explained(failure));
  return Entry::Unknown;
}

void Authorizer::remember(const std::string& digest, Entry entry) {
  if (entry == Entry::Unknown) return;
  allowed_.erase(digest);
  denied_.erase(digest);
  Answers& answers = entry == Entry::Allowed ? allowed_ : denied_;
  if (answers.size() >= kMostAnswers) {
    answers.erase(
        std::min_element(answers.begin(), answers.end(), [](const auto& left, const auto& right) {
          return left.second.asked < right.second.asked;
        }));
  }
  const auto now = Clock::now();
  answers[digest] = {.entry = entry, .given = now, .asked = now};
}

// On a thread of its own, so that a slow API server holds up no scrape, and a slow "no" still
// counts.
void Authorizer::renew() {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop_.get_token(), [&] { return !to_renew_.empty(); })) {
    const auto [digest, token] = std::move(to_renew_.front());
    to_renew_.pop_front();
    lock.unlock();
    const Entry entry = review(token);
    lock.lock();
    if (const auto known = allowed_.find(digest); known != allowed_.end())
      known->second.renewing = false;
    remember(digest, entry);
    changed_.notify_all();
  }
}

Entry Authorizer::admit_known(std::unique_lock<std::mutex>& lock, const std::string& digest,
                              const std::string& token) {
  Answer& answer = allowed_.at(digest);
  if (answer.renewing || Clock::now() - answer.asked < times_.fresh) return Entry::Allowed;
  answer.asked = Clock::now();
  answer.renewing = true;
  to_renew_.emplace_back(digest, token);
  changed_.notify_all();
  changed_.wait_for(lock, stop_.get_token(), times_.pause, [&] {
    const auto known = allowed_.find(digest);
    return known == allowed_.end() || !known->second.renewing;
  });
  if (allowed_.contains(digest)) return Entry::Allowed;
  const auto denial = denied_.find(digest);
  return denial != denied_.end() ? denial->second.entry : Entry::Unknown;
}

Entry Authorizer::admit(std::string_view authorization) {
  const std::string token = bearer_token(authorization);
  if (token.empty()) return Entry::Unauthenticated;
  const std::string digest = digest_of(token);

  std::unique_lock lock(mutex_);
  const auto now = Clock::now();
  if (const auto known = allowed_.find(digest);
      known != allowed_.end() && now - known->second.given < times_.grace) {
    return admit_known(lock, digest, token);
  }
  if (const auto denial = denied_.find(digest);
      denial != denied_.end() && now - denial->second.given < times_.fresh) {
    return denial->second.entry;
  }
  if (strangers_ == kMostStrangers) return Entry::Busy;
  ++strangers_;
  lock.unlock();
  const Entry entry = review(token);
  lock.lock();
  --strangers_;
  remember(digest, entry);
  return entry;
}

}  // namespace rootward::metrics
