#include "json_path.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "rootward/kube/text.hpp"

namespace rootward::detail {
namespace {

constexpr std::size_t kNotes = 32;
constexpr std::size_t kLongestPath = 112;
// A missing child is one of these nulls, whose index is the low part of its note's number.
constexpr std::size_t kNulls = 16 * kNotes;

// Plain bytes, since a Json may be read after a thread's destructors have run.
struct PathNote {
  std::uint64_t number;
  std::size_t size;
  std::array<char, kLongestPath> text;
};
thread_local std::array<PathNote, kNotes> path_notes;
thread_local std::uint64_t last_path_note = 0;

const Json* shared_nulls() {
  static const auto* const nulls = [] {
    auto* made = new std::array<Json, kNulls>();
    for (Json& each : *made) each = nullptr;
    return made;
  }();
  return nulls->data();
}

}  // namespace

// It is written from the end, so that a path that is too long loses its start.
class JsonPath::Text {
 public:
  void prepend(std::string_view part) {
    const std::size_t size = std::min(part.size(), start_);
    start_ -= size;
    std::copy_n(part.end() - size, size, bytes_.begin() + start_);
  }
  void prepend_key(std::string_view key) {
    prepend(key);
    prepend(".");
  }
  void prepend_index(std::size_t index) {
    prepend("]");
    prepend(std::to_string(index));
    prepend("[");
  }
  std::string_view view() const { return {bytes_.data() + start_, bytes_.size() - start_}; }

 private:
  std::array<char, kLongestPath> bytes_{};
  std::size_t start_ = kLongestPath;
};

std::uint64_t JsonPath::number_of(const Json& root) {
  const Json* nulls = shared_nulls();
  if (std::less()(&root, nulls) || !std::less()(&root, nulls + kNulls)) return root.place_;
  const auto index = static_cast<std::size_t>(&root - nulls);
  const std::uint64_t number = path_notes[index % kNotes].number;
  return number % kNulls == index ? number : 0;
}

void JsonPath::prepend_path(const Json& json, Text& text) {
  const Json* at = &json;
  for (; at->parent_ != nullptr; at = at->parent_) {
    if (at->parent_->is_array()) {
      text.prepend_index(at->place_);
    } else {
      text.prepend_key(at->parent_->members()[at->place_].key);
    }
  }
  const std::uint64_t number = number_of(*at);
  const PathNote& note = path_notes[number % kNotes];
  if (note.number == number) text.prepend({note.text.data(), note.size});
}

std::uint64_t JsonPath::keep(const Text& text) {
  // Each thread counts from a start of its own, so that it takes no other's note for its own.
  static std::atomic<std::uint64_t> threads = 0;
  if (last_path_note == 0) last_path_note = ++threads * ((std::uint64_t{1} << 40U) + kNotes + 1);
  PathNote& note = path_notes[++last_path_note % kNotes];
  note.size = text.view().copy(note.text.data(), note.text.size());
  return note.number = last_path_note;
}

const Json& JsonPath::null_for(const Json& parent, Text& text) {
  prepend_path(parent, text);
  return shared_nulls()[keep(text) % kNulls];
}

const Json& JsonPath::missing(const Json& parent, std::string_view key) {
  Text text;
  text.prepend_key(key);
  return null_for(parent, text);
}

const Json& JsonPath::missing(const Json& parent, std::size_t index) {
  Text text;
  text.prepend_index(index);
  return null_for(parent, text);
}

std::uint64_t JsonPath::note(const Json& json) {
  if (json.parent_ == nullptr) return number_of(json);
  Text text;
  prepend_path(json, text);
  return keep(text);
}

std::string JsonPath::of(const Json& json) {
  Text text;
  prepend_path(json, text);
  return printable(text.view().substr(text.view().starts_with('.') ? 1 : 0));
}

}  // namespace rootward::detail
