#include "status/output/progress_view.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <bit>

#include "rootward/base/wording.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/rollout/kinds.hpp"

namespace rootward::cli {
namespace {

using rollout::Phase;
using rollout::Reason;
using rollout::Verdict;

// A verdict's message follows every passing state of a Pod, so it is shown only during a stall.
constexpr auto kStall = std::chrono::seconds(5);
constexpr int kRoomForHeadline = 60;

constexpr std::string_view kRed = "31";
constexpr std::string_view kGreen = "32";
constexpr std::string_view kYellow = "33";
constexpr std::string_view kFaint = "2";

template <class Container>
int size_of(const Container& container) {
  return static_cast<int>(container.size());
}

std::string headline_of(const Verdict& verdict) {
  const Reason reason = verdict.reason();
  if (verdict.phase() == Phase::Complete) return "complete";
  if (verdict.phase() != Phase::Progressing) {
    return fmt::format("{} ({})", to_string(verdict.phase()), to_string(reason));
  }
  if (reason == Reason::NotFound) return "waiting for it to be created";
  if (reason == Reason::NotObserved) return "waiting for its controller";
  if (!rollout::is_judged_by_pods(verdict.kind())) return printable(verdict.message());
  // These have no old and new Pods. What follows the semicolon is about a Pod's passing state.
  if (verdict.kind().name() == "Job")
    return printable(verdict.message().substr(0, verdict.message().find("; ")));
  if (verdict.kind().name() == "Pod") {
    if (reason == Reason::Stabilizing) return "waiting to see that it stays up";
    return reason == Reason::Running ? "waiting for it to end" : "waiting for it to be ready";
  }

  const rollout::Progress& progress = verdict.progress();
  const int desired = verdict.replicas().desired;
  Lines parts{progress.created > desired
                  ? fmt::format("scaling down from {} to {}", progress.created, desired)
                  : fmt::format("{} of {} created, {} ready", progress.created,
                                detail::count_of(desired, "new Pod"), progress.ready)};
  if (progress.health_checking > 0) {
    parts.push_back(fmt::format("waiting for health checks on {}", progress.health_checking));
  }
  if (progress.old_running > 0)
    parts.push_back(detail::count_of(progress.old_running, "old Pod") + " running");
  if (progress.old_terminating > 0) {
    parts.push_back(detail::count_of(progress.old_terminating, "old Pod") + " terminating");
  }
  if (reason == Reason::CreateBlocked || reason == Reason::BlockedByOldPod) {
    parts.emplace_back(to_string(reason));
  }
  if (reason == Reason::Stabilizing) parts.emplace_back("waiting to see that they stay up");
  return detail::join(parts, "; ");
}

std::string explanation_of(const Verdict& verdict) {
  return fmt::format("{}{}{}", verdict.message(),
                     verdict.event().empty() ? "" : "; Event: ", verdict.event());
}

std::string clock_text(Duration elapsed) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(elapsed).count();
  return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
}

// Terminals disagree on the width of characters beyond ASCII, so each counts as two. The text is
// UTF-8, where a character's first byte gives its length.
std::size_t bytes_that_fit(std::string_view text, int width) {
  std::size_t end = 0;
  while (end < text.size()) {
    const std::size_t length = std::max(std::countl_one(static_cast<unsigned char>(text[end])), 1);
    width -= length == 1 ? 1 : 2;
    if (width < 0) break;
    end += length;
  }
  return end;
}

std::string fitted(const std::string& text, int width) {
  if (bytes_that_fit(text, width) == text.size()) return text;
  if (width < 6) return text.substr(0, bytes_that_fit(text, width));
  return text.substr(0, bytes_that_fit(text, width - 2)) + "..";
}

// Indented, and broken at spaces; the last line takes what it can.
Lines wrapped(std::string text, int width, int most_lines) {
  Lines lines;
  while (size_of(lines) + 1 < most_lines) {
    const std::size_t fits = bytes_that_fit(text, width - 2);
    const std::size_t space = text.rfind(' ', fits);
    if (fits == text.size() || space == std::string::npos) break;
    lines.push_back("  " + text.substr(0, space));
    text.erase(0, space + 1);
  }
  lines.push_back(fitted("  " + text, width));
  return lines;
}

// A name's end tells it from its neighbours, so its start is what goes.
std::string padded_name(std::string name, int width) {
  std::replace_if(name.begin(), name.end(), [](char byte) { return (byte & 0x80) != 0; }, '?');
  if (size_of(name) > width) name = ".." + name.substr(name.size() - std::max(width - 2, 0));
  name.resize(width, ' ');
  return name;
}

std::string painted(const std::string& text, std::string_view colour, const Canvas& canvas) {
  if (!canvas.colour || colour.empty() || text.empty()) return text;
  return fmt::format("\x1b[{}m{}\x1b[0m", colour, text);
}

std::string_view colour_of(Phase phase) {
  if (phase == Phase::Progressing) return {};
  if (phase == Phase::Complete) return kGreen;
  return phase == Phase::Failed || phase == Phase::TimedOut ? kRed : kYellow;
}

// Ready Pods, then those that are only created, then those to come.
std::string bar(const Verdict& verdict, int width, const Canvas& canvas) {
  const std::int64_t desired = verdict.replicas().desired;
  const auto cells = [&](int count) {
    if (verdict.phase() == Phase::Complete) return width;
    if (desired <= 0) return 0;
    return static_cast<int>(std::clamp<std::int64_t>(count, 0, desired) * width / desired);
  };
  const auto run = [&](int length, const char* block, const char* plain, std::string_view colour) {
    std::string text;
    for (int i = 0; i < length; ++i) text += canvas.unicode ? block : plain;
    return painted(text, colour, canvas);
  };
  const int ready = cells(verdict.progress().ready);
  const int created = std::max(cells(verdict.progress().created), ready);
  return run(ready, "█", "#", kGreen) +
         run(created - ready, "▒", "+", colour_of(verdict.phase()) == kRed ? kRed : kYellow) +
         run(width - created, "░", "-", kFaint);
}

std::string ready_count(const Verdict& verdict) {
  if (verdict.reason() == Reason::NotFound) return "-";
  if (!rollout::is_judged_by_pods(verdict.kind()) && verdict.replicas().desired == 0) return "-";
  return fmt::format("{}/{}", verdict.progress().ready, verdict.replicas().desired);
}

}  // namespace

Lines ProgressView::update(const Verdicts& verdicts, const Lines& notes, Duration elapsed) {
  Lines news;
  const auto tell = [&](const std::string& text) {
    news.push_back(fmt::format("[{}] {}", clock_text(elapsed), printable(text)));
  };
  std::map<Identity, Row> rows;
  next_stall_ = Duration::max();
  for (const Verdict& verdict : verdicts) {
    auto known = rows_.extract(identity(verdict));
    Row row = known ? std::move(known.mapped()) : Row{verdict};
    row.verdict = verdict;
    const bool complete = verdict.phase() == Phase::Complete;
    if (std::string headline = headline_of(verdict); headline != row.headline) {
      if (begun_ || !complete) tell(title(verdict) + ": " + headline);
      row = {verdict, std::move(headline), elapsed};
    } else if (!complete && elapsed - row.since >= kStall &&
               row.explanation != explanation_of(verdict)) {
      row.explanation = explanation_of(verdict);
      tell(title(verdict) + ": still waiting: " + row.explanation);
    }
    if (!complete && elapsed - row.since < kStall)
      next_stall_ = std::min<Duration>(next_stall_, row.since + kStall);
    rows.emplace(identity(verdict), std::move(row));
  }
  for (const auto& [id, row] : rows_) tell(title(row.verdict) + ": gone");
  for (const std::string& note : notes) {
    if (std::find(notes_.begin(), notes_.end(), note) == notes_.end()) tell(note);
  }
  rows_ = std::move(rows);
  notes_ = notes;
  elapsed_ = elapsed;
  begun_ = true;
  return news;
}

bool ProgressView::advance(const Lines& notes, Duration elapsed) {
  if (elapsed >= next_stall_ || notes != notes_) return false;
  elapsed_ = elapsed;
  return true;
}

// The first line stands alone; the others are for when there is room.
Lines ProgressView::draw(const Row& row, const std::string& name, int name_width, int count_width,
                         const Canvas& canvas) {
  const int width = canvas.columns - 1;
  const std::string count = ready_count(row.verdict);
  const int spare = width - name_width - count_width - 4;
  if (spare < 4)
    return {fitted(padded_name(name, std::max(width - count_width - 1, 0)) + " " + count, width)};

  const int bar_width = std::min(std::clamp(width / 6, 10, 30), spare);
  Lines lines{fmt::format("{}  {}  {:>{}}", padded_name(name, name_width),
                          bar(row.verdict, bar_width, canvas), count, count_width)};
  const std::string_view colour = colour_of(row.verdict.phase());
  const int room = spare - bar_width - 2;
  if (size_of(row.headline) <= room &&
      (room >= kRoomForHeadline || row.verdict.phase() != Phase::Progressing)) {
    lines.front() += "  " + painted(row.headline, colour, canvas);
  } else if (row.verdict.phase() != Phase::Complete) {
    for (const std::string& line : wrapped(row.headline, width, 3)) {
      lines.push_back(painted(line, colour, canvas));
    }
  }
  if (row.explanation.empty()) return lines;
  for (const std::string& line : wrapped(printable(row.explanation), width, 4)) {
    lines.push_back(painted(line, kFaint, canvas));
  }
  return lines;
}

// Rows keep their places, unless some must go: then the complete ones go first.
std::vector<const ProgressView::Row*> ProgressView::rows_that_fit(int room) const {
  std::vector<const Row*> rows;
  rows.reserve(rows_.size());
  for (const auto& [id, row] : rows_) rows.push_back(&row);
  if (size_of(rows) <= room) return rows;
  // clang warns inside libstdc++ 12's std::stable_partition.
  const auto complete = [](const Row* row) { return row->verdict.phase() == Phase::Complete; };
  std::erase_if(rows, complete);
  for (const auto& [id, row] : rows_) {
    if (complete(&row)) rows.push_back(&row);
  }
  rows.resize(room);
  return rows;
}

Lines ProgressView::frame(const Canvas& canvas) const {
  const int width = std::max(canvas.columns - 1, 0);
  const int room = std::max(canvas.rows - 2, 0);  // above the summary
  const int notes = std::min(size_of(notes_), (room + 1) / 2);
  const std::vector<const Row*> rows = rows_that_fit(room - notes);

  const bool one_namespace =
      rows_.empty() || std::get<0>(rows_.begin()->first) == std::get<0>(rows_.rbegin()->first);
  Lines names;
  int name_width = 0;
  int count_width = 0;
  for (const Row* row : rows) {
    const Verdict& verdict = row->verdict;
    names.push_back(printable(one_namespace ? short_title(verdict) : title(verdict)));
    name_width = std::max(name_width, std::min(size_of(names.back()), std::max(width / 2, 8)));
    count_width = std::max(count_width, size_of(ready_count(verdict)));
  }

  Lines lines;
  int spare = room - notes - size_of(rows);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Lines drawn = draw(*rows[i], names[i], name_width, count_width, canvas);
    const int extra = std::min(size_of(drawn) - 1, spare);
    lines.insert(lines.end(), drawn.begin(), drawn.begin() + 1 + extra);
    spare -= extra;
  }
  for (int i = 0; i < notes; ++i) {
    lines.push_back(painted(fitted(printable(notes_[i]), width), kYellow, canvas));
  }
  const auto complete = std::count_if(rows_.begin(), rows_.end(), [](const auto& entry) {
    return entry.second.verdict.phase() == Phase::Complete;
  });
  std::string summary =
      fmt::format("[{}] {} of {} complete", clock_text(elapsed_), complete, rows_.size());
  if (rows.size() < rows_.size())
    summary += fmt::format(", {} not shown", rows_.size() - rows.size());
  lines.push_back(painted(fitted(summary, width), kFaint, canvas));
  return lines;
}

}  // namespace rootward::cli
