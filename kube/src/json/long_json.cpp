// Parsing a JSON value that may be a long list. kubectl writes a list's kind after its items, so
// one pass finds where the items can be cut, and a second parses them a run at a time.
#include <algorithm>

#include "parsers.hpp"

namespace rootward::detail {
namespace {

struct Outline {
  std::size_t end = 0;  // just past the value
  // Between each two is a run of items, each with its comma. The last item is in no run.
  std::vector<std::size_t> cuts{};
};

// It checks nothing: the parser finds what is wrong with each part.
class Outliner {
 public:
  Outliner(bool is_array, std::size_t run_size)
      : items_depth_(is_array ? 1 : 2), run_size_(run_size) {}

  Outline of(const LongText& text, std::size_t at) {
    bool in_string = false;
    bool escaped = false;
    while (at < text.size()) {
      for (const char byte : text.piece(at)) {
        ++at;
        if (in_string) {
          in_string = escaped || byte != '"';
          escaped = !escaped && byte == '\\';
        } else if (byte != ' ') {
          in_string = byte == '"';
          if (!take(byte, at)) return finish(at);
        }
      }
    }
    return finish(at);
  }

 private:
  // False at the value's end. `next` is the place after the byte.
  bool take(char byte, std::size_t next) {
    if (byte == '{' || byte == '[') {
      if (++depth_ != items_depth_) return true;
      in_array_ = byte == '[';
      if (in_array_ && ++arrays_ == 1) cuts_.push_back(last_comma_ = next);
    } else if (byte == '}' || byte == ']') {
      return --depth_ != 0;
    } else if (byte == ',' && depth_ == items_depth_ && in_array_) {
      // At the comma before this one, so that a stray last comma stays beside its bracket.
      if (last_comma_ - cuts_.back() >= run_size_) cuts_.push_back(last_comma_);
      last_comma_ = next;
    }
    return true;
  }

  // Of two arrays, either could be the items.
  Outline finish(std::size_t end) {
    if (arrays_ != 1 || cuts_.size() < 2) cuts_.clear();
    return {end, std::move(cuts_)};
  }

  std::size_t items_depth_;
  std::size_t run_size_;
  std::size_t depth_ = 0;
  std::size_t arrays_ = 0;
  bool in_array_ = false;
  std::size_t last_comma_ = 0;
  std::vector<std::size_t> cuts_;
};

class LongValue {
 public:
  LongValue(const LongText& text, std::size_t start, RepeatedKeys repeated)
      : text_(text), start_(start), repeated_(repeated), opening_(text.piece(start).front()) {
    outline_ = opening_ == '{' || opening_ == '['
                   ? Outliner(opening_ == '[', text.block_size()).of(text, start)
                   : Outline{text.size()};
  }

  std::size_t end() const { return outline_.end; }

  void each_part(const VisitPart& visit) const {
    if (outline_.cuts.empty()) return visit(whole(), 0);
    Json list = without_runs();
    if (!is_list(list) || !(list.is_array() || list["items"].is_array())) return visit(whole(), 0);
    Json last = std::move(list.is_array() ? list : list.edit("items"));
    std::size_t first_item = 0;
    const auto visit_items = [&](Json items) {
      const std::size_t count = items.size();
      visit(opening_ == '[' ? std::move(items) : Json(list).set("items", std::move(items)),
            first_item);
      first_item += count;
    };
    for (std::size_t run = 0; run < runs(); ++run) visit_items(items_of(run));
    visit_items(std::move(last));
  }

 private:
  std::size_t runs() const { return outline_.cuts.size() - 1; }
  std::string range(std::size_t from, std::size_t to) const {
    return text_.substr(from, to - from);
  }
  std::string head() const { return range(start_, outline_.cuts.front()); }
  std::string tail() const { return range(outline_.cuts.back(), end()); }
  std::string run_text(std::size_t run) const {
    return range(outline_.cuts[run], outline_.cuts[run + 1]);
  }

  // Parses what has failed again, in its own place, so that the message counts lines from the very
  // start. Call it in a handler.
  [[noreturn]] void throw_in_place(const std::string& value) const {
    parse_json(text_.blanks(0, start_) + value, repeated_);
    throw;
  }

  Json whole() const {
    const std::string value = range(start_, end());
    try {
      return parse_json(value, repeated_);
    } catch (const Error&) {
      if (start_ == 0) throw;
      throw_in_place(value);
    }
  }

  Json without_runs() const try {
    return parse_json(head() + tail(), repeated_);
  } catch (const Error&) {
    for (std::size_t run = 0; run < runs(); ++run) items_of(run);  // an earlier fault comes first
    throw_in_place(head() + text_.blanks(outline_.cuts.front(), outline_.cuts.back()) + tail());
  }

  // They are parsed as deep as they stand, and a 0 follows the last comma.
  Json items_of(std::size_t run) const try {
    const bool bare = opening_ == '[';
    Json wrapped =
        parse_json((bare ? "[" : "[[") + run_text(run) + (bare ? "0]" : "0]]"), repeated_);
    Json items = std::move(bare ? wrapped : wrapped.edit(std::size_t{0}));
    items.erase(items.size() - 1);
    return items;
  } catch (const Error&) {
    throw_in_place(head() + text_.blanks(outline_.cuts.front(), outline_.cuts[run]) +
                   run_text(run) + tail());
  }

  const LongText& text_;
  std::size_t start_;
  RepeatedKeys repeated_;
  char opening_;
  Outline outline_;
};

}  // namespace

std::size_t each_json_part(const LongText& text, std::size_t start, RepeatedKeys repeated,
                           const VisitPart& visit) {
  const LongValue value(text, start, repeated);
  value.each_part(visit);
  return value.end();
}

}  // namespace rootward::detail
