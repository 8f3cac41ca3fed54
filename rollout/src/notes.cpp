#include "rootward/rollout/detail/notes.hpp"

#include <algorithm>
#include <tuple>

namespace rootward::rollout::detail {
namespace {

constexpr int kMostCounted = 8;

bool is_counted(Topic topic) {
  return topic == Topic::Rejected || topic == Topic::Recreated;
}

// Total, so that the order of arrival does not matter.
bool is_earlier(const Note& a, const Note& b) {
  return std::tie(a.last, a.count, a.message, a.uid) < std::tie(b.last, b.count, b.message, b.uid);
}

Uid subject_key(const Uid& subject, std::size_t ns) {
  return {subject.high, subject.low ^ ns};
}

}  // namespace

std::size_t hash_namespace(std::string_view ns) {
  return std::hash<std::string_view>()(ns);
}

bool Notes::put(const Uid& subject, std::size_t ns, Note note) {
  Subject& entry = subjects_[subject_key(subject, ns)];
  entry.uid = subject;
  std::vector<Note>& notes = entry.notes;
  Note* oldest = nullptr;
  int alike = 0;
  for (Note& known : notes) {
    if (known.topic != note.topic) continue;
    if (is_counted(note.topic) ? known.uid == note.uid : known.about == note.about) {
      // Repeats whose words differ are separate Events, yet one fault.
      const Stamp first = std::min(known.first, note.first);
      const bool news = first != known.first || is_earlier(known, note);
      if (is_earlier(known, note)) known = std::move(note);
      known.first = first;
      return news;
    }
    ++alike;
    if (oldest == nullptr || is_earlier(known, *oldest)) oldest = &known;
  }
  if (oldest == nullptr || alike < kMostCounted) {
    notes.push_back(std::move(note));
    ++size_;
    return true;
  }
  if (is_earlier(note, *oldest)) return false;
  *oldest = std::move(note);
  return true;
}

std::span<const Note> Notes::about(const Uid& subject, std::string_view ns) const {
  if (subjects_.empty()) return {};
  const auto found = subjects_.find(subject_key(subject, hash_namespace(ns)));
  return found == subjects_.end() ? std::span<const Note>() : found->second.notes;
}

void Notes::erase_if(const std::function<bool(const Uid&, const Note&)>& test) {
  for (auto at = subjects_.begin(); at != subjects_.end();) {
    Subject& entry = at->second;
    size_ -= std::erase_if(entry.notes, [&](const Note& note) { return test(entry.uid, note); });
    at = entry.notes.empty() ? subjects_.erase(at) : std::next(at);
  }
}

}  // namespace rootward::rollout::detail
