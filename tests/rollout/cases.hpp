// The captured cases of cases/, with their expected verdicts.
#pragma once

#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "rootward/base/strings.hpp"
#include "rootward/kube/json.hpp"
#include "tests/support/cluster_test.hpp"

namespace rootward::testing {

struct RolloutCase {
  std::string name;
  std::string target;  // Kind/name
  std::string now;
  std::string phase;
  std::string reason;
  std::string culprits;  // with commas between

  std::string path() const { return source_path("tests/rollout/cases/" + name + ".json"); }
  Json list() const {
    std::ostringstream text;
    text << std::ifstream(path()).rdbuf();
    return Json::parse(text.str());
  }
};

inline std::vector<RolloutCase> rollout_cases() {
  std::ifstream table(source_path("tests/rollout/cases/expected.tsv"));
  std::vector<RolloutCase> cases;
  std::string line;
  std::getline(table, line);
  while (std::getline(table, line)) {
    const auto parts = rootward::detail::split(line, '\t');
    const std::vector<std::string> row(parts.begin(), parts.end());
    cases.push_back({row[0], row[1], row[2], row[3], row[4], row[5] == "-" ? "" : row[5]});
  }
  EXPECT_EQ(cases.size(), 117U);
  return cases;
}

}  // namespace rootward::testing
