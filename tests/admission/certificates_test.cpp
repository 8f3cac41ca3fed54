// Rotation, on a clock of the test's own.
#include <random>
#include <set>

#include "rootward/certificates/mounted.hpp"
#include "tests/admission/fixture.hpp"

namespace rootward::testing {
namespace {

using namespace std::chrono_literals;
using certificates::Keyring;
using certificates::MountedCertificates;
using certificates::Rotation;
using std::chrono::days;

const Time kStart = *parse_time("2030-01-01T00:00:00Z");
constexpr const char* kHost = "op-webhook.shop.svc";

bool trusts(const std::string& bundle, const http::KeyPair& pair, Time now) {
  return http::verification_error(pair.certificate_pem, bundle, now).empty();
}

class Rotating : public ::testing::Test {
 protected:
  // One pass of a replica. True if it wrote the Secret.
  bool pass(Rotation& replica, bool may_publish = true) {
    const Json before = secret;
    const Keyring ring = replica.advance(Keyring::from(secret), kHost, request, now);
    secret = ring.data();
    replica.adopt(ring);
    if (may_publish) published = ring.bundle();
    replica.publication.saw(published == ring.bundle() ? published : "", now);
    return secret != before;
  }
  Keyring stored() const { return Keyring::from(secret); }

  Rotation one{{}};
  Json secret;
  std::string request;
  std::string published;
  Time now = kStart;
};

TEST_F(Rotating, MakesOnePairAndThenLeavesItUntilItsLastThird) {
  EXPECT_TRUE(pass(one));
  const Keyring first = stored();
  EXPECT_TRUE(http::serves_host(first.serving.certificate_pem, kHost));
  EXPECT_TRUE(trusts(published, first.serving, now - 30min));  // another machine's clock
  now += days(59);
  EXPECT_FALSE(pass(one));
  now += days(2);
  EXPECT_TRUE(pass(one));
  EXPECT_NE(stored().serving.key_pem, first.serving.key_pem);
  EXPECT_EQ(published, first.bundle());
}

TEST_F(Rotating, PublishesBothThenSwapsThenDropsTheOld) {
  pass(one);
  const Keyring old = stored();
  request = "leak";
  EXPECT_TRUE(pass(one, false));
  now += 1h;
  EXPECT_FALSE(pass(one));  // time counts only once the bundle is out
  now += 9s;
  EXPECT_FALSE(pass(one));
  EXPECT_EQ(stored().serving.key_pem, old.serving.key_pem);

  const std::string both = published;
  now += 1s;
  EXPECT_TRUE(pass(one));
  EXPECT_EQ(published, both);
  EXPECT_FALSE(trusts(old.bundle(), stored().serving, now));
  now += 59min;
  EXPECT_FALSE(pass(one));
  EXPECT_TRUE(trusts(published, old.serving, now));
  now += 1min;
  EXPECT_TRUE(pass(one));
  EXPECT_FALSE(trusts(published, old.serving, now));
  EXPECT_TRUE(trusts(published, stored().serving, now));
  EXPECT_FALSE(pass(one));  // the request has been honoured
}

TEST_F(Rotating, MetricsShareTheCaAndKeepToTheOldOneUntilScrapersHaveTheNew) {
  Rotation metrics({}, certificates::Server::Metrics);
  pass(one);
  const Keyring alone = stored();
  EXPECT_THAT(alone.for_scrapers, IsEmpty());
  EXPECT_TRUE(pass(metrics));
  EXPECT_FALSE(pass(one));
  const Keyring old = stored();
  EXPECT_EQ(old.serving.key_pem, alone.serving.key_pem);
  EXPECT_NE(old.metrics.key_pem, old.serving.key_pem);
  EXPECT_EQ(old.for_scrapers, alone.bundle());

  request = "leak";
  pass(one);
  now += 10s;
  pass(one);
  ASSERT_NE(stored().authority.key_pem, old.authority.key_pem);
  const std::string both = stored().for_scrapers;
  now += 29min;
  EXPECT_FALSE(pass(metrics));
  EXPECT_TRUE(trusts(old.for_scrapers, stored().metrics, now));
  now += 2min;
  EXPECT_TRUE(pass(metrics));
  EXPECT_FALSE(trusts(old.for_scrapers, stored().metrics, now));
  EXPECT_TRUE(trusts(both, stored().metrics, now));
  now += 30min;
  pass(one);
  EXPECT_EQ(stored().for_scrapers, stored().authority.certificate_pem);
  EXPECT_FALSE(pass(metrics));
}

TEST_F(Rotating, ADeletedSecretIsPutBackAndRotated) {
  pass(one);
  const Keyring old = stored();
  secret = Json();
  pass(one);
  EXPECT_EQ(stored().serving.key_pem, old.serving.key_pem);
  EXPECT_THAT(stored().next.key_pem, Not(IsEmpty()));
}

TEST_F(Rotating, AnyDamagedOrExpiredPartIsReplaced) {
  pass(one);
  const Json good = secret;
  for (const auto& [key, value] : good.members()) {
    for (const Json& damage : {Json(nullptr), Json("anVuaw=="), good["tls.key"], good["tls.crt"]}) {
      secret = good;
      secret.set(key, damage);
      Rotation restarted({});
      pass(restarted);
      EXPECT_THAT(certificates::pair_problem(stored().serving), IsEmpty()) << key;
      EXPECT_TRUE(trusts(published, stored().serving, now)) << key;
      EXPECT_FALSE(pass(restarted)) << key;
    }
  }
  now += days(1000);
  pass(one);
  EXPECT_TRUE(trusts(published, stored().serving, now));
}

TEST_F(Rotating, ReplicasReachedByDifferentNamesShareOneCertificate) {
  pass(one);
  for (const char* host : {"127.0.0.1", "::1"}) {
    secret = one.advance(stored(), host, "", now).data();
    EXPECT_TRUE(http::serves_host(stored().serving.certificate_pem, host));
  }
  EXPECT_FALSE(pass(one));
  EXPECT_EQ(one.advance(stored(), "127.0.0.1", "", now).data(), secret);
}

// Replicas take turns at random, restart, fail to publish and are asked to rotate. An API server is
// up to the propagation time behind, and a replica up to the overlap.
TEST_F(Rotating, WhatAnyReplicaServesIsAlwaysTrusted) {
  const certificates::Options options{
      .ca_lifetime = 60min, .lifetime = 30min, .propagation = 1min, .overlap = 8min};
  std::mt19937 random(5);
  std::vector<Rotation> replicas(3, Rotation(options));
  std::vector<Time> last_pass(3, now);
  for (Rotation& replica : replicas) pass(replica);
  std::map<Time, std::string> history{{now - 1h, published}};
  std::set<std::string> authorities;
  for (int step = 0; step < 400; ++step) {
    now += std::chrono::seconds(random() % 60);
    if (step > 200 && random() % 20 == 0) request = std::to_string(step);
    for (std::size_t i = 0; i < replicas.size(); ++i) {
      if (random() % (2 + 4 * i) != 0 && now - last_pass[i] < 6min) continue;
      if (random() % 10 == 0) replicas[i] = Rotation(options);
      pass(replicas[i], random() % 5 != 0);
      last_pass[i] = now;
    }
    history[now] = published;
    authorities.insert(stored().authority.certificate_pem);
    const std::string& lagging = std::prev(history.upper_bound(now - options.propagation))->second;
    for (const Rotation& replica : replicas) {
      ASSERT_TRUE(trusts(published, replica.adopted().serving, now)) << step;
      ASSERT_TRUE(trusts(lagging, replica.adopted().serving, now)) << step;
    }
  }
  EXPECT_GT(authorities.size(), 6U);
}

TEST(Mounted, ANewCaIsPublishedBeforeItsCertificateIsServed) {
  const TempDir folder;
  const Issued old(kStart);
  const Issued next(kStart);
  old.mount(folder);
  MountedCertificates files({.path = folder.path()}, kStart);
  EXPECT_FALSE(files.changed());
  next.mount(folder);
  EXPECT_TRUE(files.changed());
  EXPECT_THAT(files.reload("127.0.0.1", kStart), IsEmpty());
  EXPECT_EQ(files.serving().key_pem, old.pair.key_pem);
  const std::string both = files.bundle();
  EXPECT_TRUE(trusts(both, old.pair, kStart) && trusts(both, next.pair, kStart));

  files.publication.saw(both, kStart);
  files.reload("127.0.0.1", kStart + 10s);
  EXPECT_EQ(files.serving().key_pem, next.pair.key_pem);
  EXPECT_EQ(files.bundle(), both);
  files.reload("127.0.0.1", kStart + 2h);
  EXPECT_EQ(files.bundle(), next.ca.certificate_pem);
}

TEST(Mounted, EachKindOfBadPairLeavesTheOldOne) {
  const TempDir folder;
  const Issued good(kStart);
  good.mount(folder);
  MountedCertificates files({.path = folder.path()}, kStart);
  const auto problem_with = [&](const http::KeyPair& pair) {
    folder.write("tls.crt", pair.certificate_pem);
    folder.write("tls.key", pair.key_pem);
    return files.reload("127.0.0.1", kStart);
  };
  const auto issue = [&](Time time, const char* host) {
    return http::issue(Issued::subject(time, {host}), good.ca);
  };
  EXPECT_THAT(problem_with({"", ""}), HasSubstr("no PEM certificate"));
  EXPECT_THAT(problem_with(issue(kStart - days(9), "127.0.0.1")), HasSubstr("expired"));
  EXPECT_THAT(problem_with(issue(kStart + days(1), "127.0.0.1")), HasSubstr("not yet valid"));
  EXPECT_THAT(problem_with(issue(kStart, "other")), HasSubstr("alternative name \"127.0.0.1\""));
  EXPECT_THAT(problem_with(Issued(kStart).pair), HasSubstr("would reject"));
  EXPECT_EQ(files.serving().key_pem, good.pair.key_pem);

  const http::KeyPair renewed = issue(kStart, "127.0.0.1");
  EXPECT_THAT(problem_with(renewed), IsEmpty());
  EXPECT_EQ(files.serving().key_pem, renewed.key_pem);
  unlink(folder.path("ca.crt").c_str());
  EXPECT_THAT(problem_with(renewed), IsEmpty());
  EXPECT_THAT(files.bundle(), IsEmpty());  // left to whoever injects it
}

}  // namespace
}  // namespace rootward::testing
