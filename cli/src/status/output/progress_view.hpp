// The progress of `rootward status --watch`, as plain lines and as a live view. Pure: verdicts and
// the time go in, and text that is safe to print comes out.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "status/output/report.hpp"

namespace rootward::cli {

struct Canvas {
  int columns = 80;
  int rows = 24;
  bool colour = false;
  bool unicode = false;

  bool operator==(const Canvas&) const = default;
};

class ProgressView {
 public:
  // `notes` say what else is being waited for. Returns a line for each change.
  Lines update(const Verdicts& verdicts, const Lines& notes, Duration elapsed);
  // For when the verdicts are as they were: moves the clock on, or returns false if update() has
  // something to say all the same.
  bool advance(const Lines& notes, Duration elapsed);

  // Leaves the last column and row free, so that it can neither wrap nor scroll out of reach.
  Lines frame(const Canvas& canvas) const;

 private:
  struct Row {
    rollout::Verdict verdict;
    std::string headline{};
    Duration since{};           // when the headline last changed
    std::string explanation{};  // of a headline that has stood still for a while
  };

  static Lines draw(const Row& row, const std::string& name, int name_width, int count_width,
                    const Canvas& canvas);
  std::vector<const Row*> rows_that_fit(int room) const;

  std::map<Identity, Row> rows_;
  Lines notes_;
  Duration elapsed_{};
  Duration next_stall_{};
  bool begun_ = false;
};

}  // namespace rootward::cli
