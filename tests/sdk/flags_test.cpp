#include "rootward/sdk/flags.hpp"

#include <gmock/gmock.h>

#include "rootward/sdk/operator.hpp"
#include "tests/support/errors.hpp"

namespace rootward {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class FlagsTest : public ::testing::Test {
 protected:
  FlagsTest() {
    flags.add("all", all, "Everything", {'A'});
    flags.add("service", service, "Keep one");
    flags.add("namespace", namespaces, "Where", {'n', "NAME"});
    flags.add("timeout", timeout, "How long");
    flags.add("workers", workers, "How many");
  }

  std::string refusal(const std::vector<std::string>& arguments) const {
    return testing::refusal_of([&] { flags.parse(arguments); });
  }

  Flags flags;
  bool all = false;
  bool service = true;
  std::vector<std::string> namespaces;
  Duration timeout = 90s;
  int workers = 0;
};

TEST_F(FlagsTest, TakesEverySpellingThatKubectlDoes) {
  const auto others =
      flags.parse({"-n", "a", "one", "-nb", "-n=c", "--namespace", "d", "--namespace=e", "-An", "f",
                   "--service=false", "--timeout", "1m", "-", "--", "--workers"});
  EXPECT_THAT(others.value(), ElementsAre("one", "-", "--workers"));
  EXPECT_THAT(namespaces, ElementsAre("a", "b", "c", "d", "e", "f"));
  EXPECT_TRUE(all);
  EXPECT_FALSE(service);
  EXPECT_EQ(timeout, 1min);
}

TEST_F(FlagsTest, AMistakeIsNamedWithItsFix) {
  EXPECT_EQ(refusal({"--namspace=a"}), "unknown flag \"--namspace\". Did you mean --namespace?");
  EXPECT_EQ(refusal({"-x"}), "unknown flag \"-x\". See --help");
  EXPECT_EQ(refusal({"-n"}), "--namespace needs a value: NAME");
  EXPECT_THAT(refusal({"--timeout=90"}),
              HasSubstr("--timeout: \"90\" is not a duration such as 90s"));
  EXPECT_THAT(refusal({"--workers=2x"}), HasSubstr("not a whole number"));
  EXPECT_THAT(refusal({"--service=maybe"}), HasSubstr("neither true nor false"));
  EXPECT_THAT(testing::refusal_of([&] { flags.add("any", all, "", {'A'}); }),
              HasSubstr("clashes with --all"));
}

TEST(OperatorFlags, GiveWayToTheAuthors) {
  Operator app;
  int name = 0;
  std::vector<std::string> zones{"default"};
  app.flags().add("name", name, "");
  app.flags().add("zone", zones, "", {'n'});
  const std::vector<const char*> argv{"op", "--name=7", "-n", "a", "-n", "b", "--namespace=shop"};
  EXPECT_TRUE(app.parse_flags(static_cast<int>(argv.size()), argv.data()));
  EXPECT_EQ(name, 7);
  EXPECT_THAT(zones, ::testing::ElementsAre("a", "b"));
  EXPECT_THROW(app.flags().add("zone", name, ""), Error);
}

TEST_F(FlagsTest, HelpShowsDefaults) {
  EXPECT_FALSE(flags.parse({"-A", "--help"}));
  EXPECT_THAT(flags.help(),
              ::testing::ContainsRegex("--timeout DURATION +How long \\(default: 1m30s\\)"));
}

}  // namespace
}  // namespace rootward
