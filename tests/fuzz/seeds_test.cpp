// Runs each fuzz target on its seeds, and on each of them cut short and damaged.
#include <filesystem>
#include <map>
#include <random>

#include "rootward/base/environment.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::fuzz {
namespace {

using Folder = std::filesystem::directory_iterator;

TEST(Fuzz, EveryTargetKeepsItsPromisesOnItsSeeds) {
  std::map<std::string, void (*)(std::string_view)> targets{
      {"json", json},           {"admission", admission}, {"protobuf", protobuf},
      {"documents", documents}, {"values", values},       {"exchange", exchange},
      {"typed", typed},         {"objects", objects},     {"http2", http2}};
  std::mt19937 random(1);
  for (const auto& folder : Folder(testing::source_path("tests/fuzz/seeds"))) {
    const auto target = targets.extract(folder.path().filename());
    ASSERT_FALSE(target.empty()) << folder;
    for (const auto& file : Folder(folder)) {
      const std::string seed = detail::read_file(file.path(), "a seed");
      EXPECT_NO_THROW(target.mapped()(seed)) << file;
      for (int round = 0; round < 20; ++round) {
        std::string damaged = seed;
        const std::size_t at = random() % seed.size();
        damaged[at] = static_cast<char>(random());
        EXPECT_NO_THROW(target.mapped()(damaged)) << ::testing::PrintToString(damaged);
        EXPECT_NO_THROW(target.mapped()(seed.substr(0, at))) << file << " cut at " << at;
      }
    }
  }
  EXPECT_TRUE(targets.empty()) << "a target has no seeds";
}

}  // namespace
}  // namespace rootward::fuzz
