// Decides who may scrape, by TokenReview and SubjectAccessReview. Whatever is not allowed is
// denied, and no token is logged. Thread-safe.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "rootward/kube/client.hpp"
#include "rootward/kube/detail/rights.hpp"

namespace rootward::metrics {

// The non-resource rule that a scraper needs.
inline constexpr std::string_view kScrapePath = "/metrics";
inline constexpr std::string_view kScrapeVerb = "get";

rootward::detail::Rights authorizer_rights();  // our own

enum class AuthResult {
  Allowed,
  Unauthenticated,
  Forbidden,
  Busy,     // too many unknown tokens are under review
  Unknown,  // the API server gave no answer
};

// Empty unless the Authorization header holds something that could be a token.
std::string bearer_token(std::string_view header);

struct AuthorizerTimes {
  Duration fresh = std::chrono::seconds(10);  // an answer is reused for this long
  Duration grace = std::chrono::hours(1);     // an "allowed" stands in for no answer for this long
  Duration pause = std::chrono::milliseconds(250);  // a known scraper's wait for a new answer
  Duration review = std::chrono::seconds(5);        // for each of the two requests
};

class Authorizer {
 public:
  // At most this many callers of admit() wait for the review of an unknown token.
  static constexpr int kMostNewTokens = 4;

  explicit Authorizer(const Client& client, const AuthorizerTimes& times = {});
  ~Authorizer() { stop(); }

  AuthResult admit(std::string_view authorization);  // the header's value
  void stop() { stop_.request_stop(); }              // ends every wait

 private:
  using Clock = std::chrono::steady_clock;

  struct Answer {
    AuthResult result = AuthResult::Unknown;
    Clock::time_point given{};
    Clock::time_point asked{};  // later than `given` if that brought no answer
    bool renewing = false;
  };
  using Answers = std::map<std::string, Answer>;  // by the token's digest

  AuthResult ask(const std::string& token) const;
  AuthResult review(const std::string& token);
  void remember(const std::string& digest, AuthResult result);
  AuthResult admit_known(std::unique_lock<std::mutex>& lock, const std::string& digest,
                         const std::string& token);
  void renew();

  const AuthorizerTimes times_;
  std::stop_source stop_;
  const Client client_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  // Separate, so that no number of bad tokens can push out a good one.
  Answers allowed_;
  Answers denied_;
  std::deque<std::pair<std::string, std::string>> to_renew_;  // digest and token
  int new_tokens_ = 0;
  Clock::time_point next_warning_;
  std::jthread renewer_;
};

}  // namespace rootward::metrics
