// The cases of field-cases/, through the binary.
#include <fstream>
#include <regex>

#include "rootward/base/strings.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {
namespace {

TEST(FieldCases, EachRowHolds) {
  std::ifstream table(source_path("tests/cli/field-cases/expected.tsv"));
  std::string line;
  std::getline(table, line);
  int rows = 0;
  for (; std::getline(table, line); ++rows) {
    const auto parts = detail::split(line, '\t');
    const std::vector<std::string> row(parts.begin(), parts.end());
    Arguments command{built_program("rootward"), "status", "--now", row.at(1), "-f"};
    command.push_back(source_path("tests/cli/field-cases/" + row[0] + ".json"));
    const std::string text = run(command).out;
    const auto says = [&](const std::string& pattern) {
      return std::regex_search(text, std::regex(pattern, std::regex::icase));
    };
    SCOPED_TRACE(row[0] + ":\n" + text);
    EXPECT_TRUE(row.at(3) == "-" || says(row[3]));
    EXPECT_TRUE(row.at(4) == "-" || !says(row[4]));

    command.emplace_back("-ojson");
    const Json items = Json::parse(run(command).out)["items"];
    ASSERT_EQ(items.size(), 1U);
    EXPECT_TRUE(std::regex_match(items[0]["phase"].as_string(), std::regex(row[2])));
  }
  EXPECT_EQ(rows, 13);
}

}  // namespace
}  // namespace rootward::testing
