// Verdicts in the formats that scripts and CI systems read. Each text ends its last line. No I/O.
#pragma once

#include "status/output/report.hpp"

namespace rootward::cli {

std::string as_json(const Verdicts& verdicts, const Diagnoses& diagnoses, Output output);

// One line for each verdict that is new, or differs from the last line about its object.
class JsonLines {
 public:
  explicit JsonLines(Output output) : output_(output) {}
  std::string update(const Verdicts& verdicts, const Diagnoses& diagnoses = {});

 private:
  Output output_;
  std::map<Identity, std::string> last_;
};

// What the command concluded besides the verdicts.
struct Conclusion {
  bool strict = false;
  Lines complaints{};  // each keeps the exit code from being 0
  Duration elapsed{};
};

std::string as_junit(const Verdicts& verdicts, const Diagnoses& diagnoses, Output output,
                     const Conclusion& conclusion);
std::string as_github_annotations(const Verdicts& verdicts, const Diagnoses& diagnoses,
                                  const Conclusion& conclusion);

}  // namespace rootward::cli
