// Quantities, passwords, digests, and descriptions that cannot make a CRD.
#include <gmock/gmock.h>

#include "rootward/typed.hpp"
#include "tests/support/errors.hpp"

namespace rootward::testing::helpers {
namespace {

using ::testing::HasSubstr;

TEST(Quantities, PrintInCanonicalForm) {
  for (const auto& [given, printed] : Labels{{"0Gi", "0"},
                                             {"1.5Gi", "1536Mi"},
                                             {"1024Mi", "1Gi"},
                                             {"0.5", "500m"},
                                             {"1000", "1k"},
                                             {"+1.", "1"},
                                             {"-.5Ki", "-512"},
                                             {"0.1Ki", "102400m"},
                                             {"12e6", "12e6"},
                                             {"1E4", "10e3"},
                                             {"2E", "2E"},
                                             {"0.1n", "1n"},
                                             {"1e-999", "1e-9"},
                                             {"0e999", "0"},
                                             {"7Ei", "7Ei"},
                                             {"1500u", "1500u"}}) {
    EXPECT_EQ(Quantity(given).text(), printed) << given;
  }
  for (const char* bad :
       {"", ".", "Gi", "1K", "1 ", "1ki", "1.2.3", "1e", "1e+-1", "--1", "1e999"}) {
    EXPECT_FALSE(Quantity::parse(bad)) << bad;
  }
}

TEST(Quantities, CompareAndAdd) {
  EXPECT_LT(Quantity("1G"), Quantity("1Gi"));
  EXPECT_LT(Quantity("-500m"), Quantity("-1m"));
  EXPECT_EQ((Quantity() + Quantity("1Gi") + Quantity("512Mi") * 3).text(), "2560Mi");
  EXPECT_EQ((Quantity("1") - Quantity("1250m")).milli_value(), -250);
  EXPECT_EQ(Quantity("1001m").value(), 2);
  EXPECT_THAT(refusal_of([] { Quantity("7Ei") * 2; }), HasSubstr("below 8Ei"));
}

TEST(Secrets, DataAndPasswords) {
  const Json secret = {{"data", secret_data({{"key", std::string("a\0b", 3)}})}};
  EXPECT_EQ(secret["data"]["key"], "YQBi");
  EXPECT_EQ(secret_value(secret, "key"), std::string("a\0b", 3));
  EXPECT_FALSE(secret_value(secret, "other"));
  EXPECT_THAT(random_password(), ::testing::MatchesRegex("[A-Za-z0-9]{32}"));
  EXPECT_NE(random_password(), random_password());
  EXPECT_THAT(refusal_of([] { random_password(8, "aab"); }), HasSubstr("each given once"));

  // A plain modulo would give the first 56 of 100 characters 66% of the draws, and not 56%.
  std::string alphabet;
  for (char letter = 0; letter < 100; ++letter) alphabet += letter;
  int low = 0;
  for (const char letter : random_password(4096, alphabet)) low += letter < 56 ? 1 : 0;
  EXPECT_NEAR(low / 4096.0, 0.56, 0.05);
}

TEST(Secrets, TheDigestFollowsOnlyTheData) {
  const auto digest = [](const char* uid, const char* version, const char* value) {
    return config_digest({{{"kind", "Secret"},
                           {"metadata", {{"uid", uid}, {"resourceVersion", version}}},
                           {"data", {{"key", value}}}}});
  };
  EXPECT_EQ(digest("u", "1", "YQ=="), digest("u", "2", "YQ=="));
  EXPECT_NE(digest("u", "1", "YQ=="), digest("u", "1", "Yg=="));
  EXPECT_NE(digest("u", "1", "YQ=="), digest("v", "1", "YQ=="));
  EXPECT_THAT(refusal_of([&] { digest("", "", "YQ=="); }), HasSubstr("no uid"));
  // From `printf 'o2:s1:av1;s1:bs1:x' | sha256sum`. If it changes, an upgrade restarts Pods.
  EXPECT_EQ(config_digest({Json{{"b", "x"}, {"a", 1}}}), "96baa74f2ba961cee3fcec818444aa3e");
}

template <int Fault>
struct Faulty {
  struct Item {
    std::string id;
    static constexpr void fields(auto field) { field("id", &Item::id, {.immutable = Fault == 0}); }
  };
  std::vector<Item> items;
  int port = 0;

  static constexpr void fields(auto field) {
    field("items", &Faulty::items, {.keys = {Fault == 1 ? "di" : "id"}});
    field("port", &Faulty::port, {.min = Fault == 2 ? 1 : 0});
  }
  static CrdOptions crd() {
    return {.columns = {{"Port", Fault == 3 ? ".spec.prot" : ".spec.port"}}};
  }
};
template <int Fault>
using Policy = Resource<"example.com/v1", "Policy", Faulty<Fault>>;

TEST(Definitions, SayWhatCannotWork) {
  EXPECT_THAT(refusal_of(Policy<0>::crd), HasSubstr("spec.items.id is immutable, so each list"));
  EXPECT_THAT(refusal_of(Policy<1>::crd), HasSubstr("its items have no such field"));
  EXPECT_THAT(refusal_of(Policy<2>::crd), HasSubstr("the default of spec.port is 0"));
  EXPECT_THAT(refusal_of(Policy<3>::crd), HasSubstr("\".spec.prot\" names no field"));
  EXPECT_EQ(Policy<4>::crd()["metadata"]["name"], "policies.example.com");
}

}  // namespace
}  // namespace rootward::testing::helpers
